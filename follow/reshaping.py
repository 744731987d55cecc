"""Empties a table and gives it the columns that a new one would have, keeping as many as it can."""

from collections.abc import Callable
from itertools import starmap
from typing import Any, NamedTuple, TypeVar, cast

from ..values.errors import SqlError, SqlState
from .client import Connection

T = TypeVar("T")

_COLUMNS = """
SELECT quote_ident(attname), format_type(atttypid, atttypmod) ||
       CASE WHEN attcollation <> typcollation
            THEN format(' COLLATE %%s.%%I', collnamespace::regnamespace, collname) ELSE '' END,
       CASE WHEN attgenerated <> '' THEN pg_get_expr(adbin, adrelid) END
FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
LEFT JOIN pg_collation c ON c.oid = attcollation
LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
_KEY = "SELECT %s::regclass::oid, pg_get_partkeydef(%s::regclass)"
_NOT_NULL = """
SELECT quote_ident(attname) FROM pg_attribute
WHERE attrelid = %s::regclass AND attnum > 0 AND attnotnull
"""


class _Column(NamedTuple):
    name: str
    type: str
    generated: str | None


def reshape(target: Connection, table: str, create: Callable[[], T]) -> T:
    """`create` makes the new one, which is only looked at. This gives what that gives."""
    [(oid, key)] = target.execute(_KEY, [table, table])
    with target.transaction(force_rollback=True):
        target.execute(f"ALTER TABLE {table} RENAME TO reshaped_{oid}".encode())
        result, wanted = create(), columns_of(target, table)
        [(_, new_key)] = target.execute(_KEY, [table, table])
        required = [name for (name,) in target.execute(_NOT_NULL, [table])]
    if key != new_key:
        message = f"{table} is partitioned in another way now, and something built here needs it"
        raise SqlError(SqlState.DEPENDENT_OBJECTS_STILL_EXIST, message)
    if not key:
        target.execute(f"TRUNCATE ONLY {table}".encode())
    alter_columns(target, table, wanted)
    for name in required:
        target.execute(f"ALTER TABLE {table} ALTER {name} SET NOT NULL".encode())
    return result


def columns_of(target: Connection, table: str) -> list[_Column]:
    return [*starmap(_Column, cast(Any, target.execute(_COLUMNS, [table])))]


def alter_columns(target: Connection, table: str, wanted: list[_Column]) -> None:
    """Of an empty table."""
    present, kept = columns_of(target, table), dict[str, _Column]()
    rest = iter(present)
    for column in wanted:
        found = next((each for each in rest if each.name == column.name), None)
        if found is None or found.generated != column.generated:
            break
        kept[found.name] = found
    actions = [f"DROP {it.name}" for it in reversed(present) if it.name not in kept]
    for it in wanted:
        if it.name not in kept:
            generated = f"GENERATED ALWAYS AS ({it.generated}) STORED" if it.generated else ""
            actions.append(f"ADD {it.name} {it.type} {generated}")
        elif kept[it.name] != it:
            actions.append(f"ALTER {it.name} TYPE {it.type}{' USING NULL' * (not it.generated)}")
    for each in actions:
        target.execute(f"ALTER TABLE {table} {each}".encode())
