"""The settings of a database that change what its queries mean."""

from psycopg import sql

from ..values.errors import SqlError, SqlState
from ..values.settings.definition import split_names
from .client import Connection, current_setting

_MEANINGFUL = ("TimeZone", "search_path", "DateStyle", "IntervalStyle", "bytea_output")
_CUSTOM = """
SELECT DISTINCT split_part(setting, '=', 1)
FROM pg_catalog.pg_db_role_setting, unnest(setconfig) setting
WHERE setdatabase = (SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())
  AND setrole = 0 AND split_part(setting, '=', 1) LIKE '%.%'
  AND split_part(setting, '=', 1) NOT IN (SELECT name FROM pg_catalog.pg_settings)
"""
_HAS_RELATIONS = """
SELECT FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' LIMIT 1
"""


def differences(source: Connection, target: Connection) -> dict[str, tuple[str, str | None]]:
    """By name, the source's value and the target's. Both sessions are as they started."""
    custom = [str(name) for (name,) in source.execute(_CUSTOM)]
    values = {
        name: (current_setting(source, name) or "", current_setting(target, name))
        for name in (*_MEANINGFUL, *custom)
    }
    return {name: pair for name, pair in values.items() if not _are_alike(name, *pair)}


def copy_settings(source: Connection, target: Connection) -> dict[str, str]:
    """Make new sessions of the target's database start as the source's do. Gives what changed."""
    different = differences(source, target)
    database, is_in_use = target.info.dbname, bool(target.execute(_HAS_RELATIONS).rowcount)
    for name, (theirs, ours) in different.items():
        values = split_names(theirs) or [""] if name == "search_path" else [theirs]
        statement = sql.SQL("ALTER DATABASE {} SET {} = {}").format(
            sql.Identifier(database),
            sql.Identifier(*name.split(".")),
            sql.SQL(", ").join(map(sql.Literal, values)),
        )
        if is_in_use and ours is not None:
            raise SqlError(
                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                f'{name} is {theirs} on PostgreSQL, but {ours} for the tables in "{database}"',
                hint=f"Import into an empty database, or first run: {statement.as_string()}",
            )
        target.execute(statement)
    return {name: theirs for name, (theirs, _) in different.items()}


def _are_alike(name: str, theirs: str, ours: str | None) -> bool:
    if ours is not None and name == "TimeZone":
        return theirs.removeprefix("Etc/") == ours.removeprefix("Etc/")
    if ours is not None and name == "search_path":
        return split_names(theirs) == split_names(ours)
    return theirs == ours
