"""`howdah import` of a database: an `Import` that is exact or leaves out, and that can be repeated.

Unlike a follower, it chooses its tables itself, and reads them over several connections.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import starmap
from typing import Any, LiteralString

from ..values.errors import SqlError, SqlState
from . import introspection
from .client import Connection, set_locally
from .first_copy import SETTINGS, SOURCE_SETTINGS, Progress, Report, copy_statements
from .importing import Import
from .introspection import SchemaStep, SourceColumn, SourceTable, SourceView
from .locales import SUBSTITUTE, take_locale
from .parallel_copy import TableCopy, copy_tables, sharing_snapshot
from .refreshing import Refresh
from .reshaping import reshape
from .settings import copy_settings

_RELATIONS = """
SELECT r.oid::int8, name, nspname::text, relname::text, relispartition,
       ARRAY(SELECT inhparent::int8 FROM pg_inherits WHERE inhrelid = r.oid)
FROM relations r JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p')
"""
_NAMES = """
SELECT name FROM relations
UNION ALL SELECT oid::regprocedure::text FROM pg_proc WHERE oid >= 16384
UNION ALL SELECT oid::regtype::text FROM pg_type WHERE typtype IN ('e', 'd', 'r') AND oid >= 16384
UNION ALL SELECT format('%%s.%%I', collnamespace::regnamespace, collname) FROM pg_collation
"""
_COMPUTING = """
SELECT 'function ' || refobjid::regprocedure FROM pg_depend
WHERE refclassid = 'pg_proc'::regclass AND (classid, objid) IN (
    SELECT d.tableoid, d.oid FROM pg_attrdef d
    JOIN columns ON (adrelid, adnum) = (attrelid, attnum) AND attgenerated <> ''
    UNION ALL SELECT 'pg_class'::regclass, oid FROM tables
    UNION ALL SELECT tableoid, oid FROM pg_type WHERE typtype = 'd'
    UNION ALL SELECT tableoid, oid FROM pg_constraint WHERE contypid <> 0)
"""
"""The functions that a domain, a generated column or a partition key calls."""
_COMMENTS = """
SELECT format('COMMENT ON %%s %%s IS %%L', replace(o.type, 'table constraint', 'constraint'),
              o.identity, description)
FROM pg_description, pg_identify_object(classoid, objoid, objsubid) o
WHERE objoid >= 16384 AND coalesce(o.schema, o.name) IN (SELECT name FROM schemas)
  AND o.type IN ('schema', 'type', 'index', 'sequence', 'function', 'procedure', 'collation',
                 'table constraint', 'aggregate')
UNION ALL
SELECT format('COMMENT ON %%s %%s IS %%L', o.type, o.identity, description)
FROM pg_description, pg_identify_object(classoid, objoid, objsubid) o
WHERE classoid IN ('pg_trigger'::regclass, 'pg_policy'::regclass) AND objoid IN (
    SELECT oid FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM relations)
    UNION ALL SELECT oid FROM pg_policy WHERE polrelid IN (SELECT oid FROM relations))
"""
"""Those on tables, views and columns come with them."""
_DUPLICATES = ("already exists", "multiple primary keys")


@dataclass(frozen=True, slots=True)
class Choices:
    schemas: Sequence[str] = ()
    """No names mean all of them."""
    excluded: Sequence[str] = ()
    """Patterns of tables' names, with or without the schema."""
    unknown_as_text: bool = False
    collation: str | None = None
    """What may stand in for one that cannot be had exactly."""
    jobs: int = 4


def import_database(
    source: Connection,
    connect: Callable[[], Connection],
    target: Connection,
    choices: Choices,
    progress: Progress,
) -> Report:
    """`connect` gives another connection like `source`."""
    source.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    refresh = Refresh(source, target, choices.schemas)
    refresh.add_labels()
    with target.transaction():
        if choices.collation:
            set_locally(target, {SUBSTITUTE: choices.collation})
        locale, settings = take_locale(source, target), copy_settings(source, target)
        set_locally(target, settings | SETTINGS | {"check_function_bodies": "off"})
        set_locally(source, SOURCE_SETTINGS)
        report = Report(is_refresh=not refresh.is_first, notes=[locale] if locale else [])
        report.notes += (f"Set the database's {it} to {value}." for it, value in settings.items())
        refresh.take_off()
        _ExactImport(source, connect, target, choices, progress, report, refresh).run()
    return report


class _ExactImport(Import):
    def __init__(
        self,
        source: Connection,
        connect: Callable[[], Connection],
        target: Connection,
        choices: Choices,
        progress: Progress,
        report: Report,
        refresh: Refresh,
    ) -> None:
        super().__init__(source, target, choices.schemas, progress, report)
        self._connect, self._choices, self._refresh = connect, choices, refresh
        self._waiting: list[TableCopy] | None = []
        """The tables' rows are copied together, once all of the tables are there."""
        self._relations = introspection.ask(source, _RELATIONS, choices.schemas)
        self._chosen = {oid for oid, *_ in self._relations}
        self._exclude()

    def _ask(self, query: LiteralString) -> list[Any]:
        return introspection.ask(
            self._source,
            query,
            self._schemas,
            families=self._has_families,
            tables=[*self._chosen],
        )

    # Choosing tables.

    def _exclude(self) -> None:
        excluded: set[int] = set()
        for pattern in self._choices.excluded:
            found = {
                oid
                for oid, _, schema, name, _, _ in self._relations
                if fnmatchcase(name, pattern) or fnmatchcase(f"{schema}.{name}", pattern)
            }
            if not found:
                raise SqlError(SqlState.UNDEFINED_TABLE, f'no table to import matches "{pattern}"')
            excluded |= found
        while more := {
            oid
            for oid, _, _, _, is_partition, parents in self._relations
            if is_partition and oid not in excluded and excluded.intersection(parents)
        }:
            excluded |= more
        self._chosen -= excluded
        for oid in excluded:
            self._leave_out(oid, None)

    def _leave_out(self, oid: int, why: str | None) -> None:
        """With the tables above it, which would lack its rows."""
        name, parents = next((it[1], it[-1]) for it in self._relations if it[0] == oid)
        self._chosen.discard(oid)
        self._portability.absent[oid] = f"it reads {name}, which is left out"
        if why:
            self._left_out.append((f"table {name}", why))
        for each in self._chosen.intersection(parents):
            self._leave_out(each, f"it has the rows of {name}, which is left out")

    def _computing_functions(self) -> list[SchemaStep]:
        needed = [] if self._choices.unknown_as_text else self._ask(_COMPUTING)
        steps = starmap(SchemaStep, self._ask(introspection.FUNCTIONS)) if needed else ()
        return [each for each in steps if (each.what,) in needed]

    def _before_tables(self) -> None:
        super()._before_tables()
        oids = {name: oid for oid, name, *_ in self._relations}
        flaws: dict[int, str] = {}
        for column in starmap(SourceColumn, self._ask(introspection.COLUMNS)):
            if column.table in oids and (why := self._flaw(column)):
                flaws.setdefault(oids[column.table], why)
        for oid, _, _, _, is_partition, parents in self._relations:
            if is_partition and oid not in flaws and (above := flaws.keys() & parents):
                flaws[oid] = flaws[min(above)]
        self._chosen -= flaws.keys()
        for oid, why in flaws.items():
            self._leave_out(oid, why)

    def _flaw(self, column: SourceColumn) -> str | None:
        if not self._has_base_type(column) and not self._choices.unknown_as_text:
            what = f"Howdah lacks the type {column.type} of its column {column.name}"
            return f"{what}; --unknown-as-text brings that as text"
        if self._collation_of(column) is None:
            what = f"the collation {column.collation} of its column {column.name}"
            return f"{what} cannot be had exactly; --collation names a substitute"
        return None

    def _keep_as_text(self, what: str) -> None:
        self._report.notes.append(f"Kept {what} as text, which compares as text.")

    def _copy_stored_rows(self, view: SourceView, why: str) -> None:
        if flaw := next(filter(None, map(self._flaw, self._columns[view.name])), None):
            self._left_out.append((f"view {view.name}", flaw))
        else:
            super()._copy_stored_rows(view, why)

    # Rows.

    def _copy_rows(
        self, table: str, columns: Sequence[str], estimate: int, *, rows: str, options: str = ""
    ) -> int:
        """A stored generated column keeps its values, even if its expression now gives others."""
        stored = [each.name for each in self._columns[table] if not each.is_virtual]
        if not options and not set(stored) <= set(columns):
            columns, options = [*dict.fromkeys([*columns, *stored])], "(RESTORE)"
        if self._waiting is None:
            return super()._copy_rows(table, columns, estimate, rows=rows, options=options)
        if not self._partition_clause(table):
            statements = copy_statements(table, columns, rows, options)
            self._waiting.append(TableCopy(table, estimate, *statements))
        return 0

    def _before_rules(self) -> None:
        copies, self._waiting = self._waiting or [], None
        tables, count = [each.table for each in copies], min(self._choices.jobs, len(copies))
        with sharing_snapshot(self._source, self._connect, tables, count) as readers:
            self._report.rows |= copy_tables(copies, readers, self._target, self._progress)
        super()._before_rules()

    # What an earlier import has left in place.

    def _create_table(self, table: str, columns: Sequence[SourceColumn]) -> list[str]:
        create = super()._create_table
        if table not in self._refresh.held:
            return create(table, columns)
        return reshape(self._target, table, lambda: create(table, columns))

    def _refusal(
        self, statement: str, tree: str | None = None, *, undo: bool = False
    ) -> str | None:
        held = self._refresh.held
        for kind, verb in (("VIEW", "CREATE OR REPLACE"), ("SEQUENCE", "ALTER")):
            if any(statement.startswith(f"CREATE {kind} {name} ") for name in held):
                statement = verb + statement.removeprefix("CREATE")
        why = super()._refusal(statement, tree, undo=undo)
        if why and any(it in why for it in _DUPLICATES) and self._refresh.is_in_place(statement):
            why = None
        if not why:
            self._refresh.note(statement)
        return why

    def _local_roles(self) -> set[object]:
        return super()._local_roles() - self._refresh.own_roles

    def _finish(self) -> None:
        super()._finish()
        for (statement,) in self._ask(_COMMENTS):
            self._refusal(statement)  # If its object was left out, that has been said.
        wanted = {name for (name,) in self._ask(_NAMES)}
        tables = starmap(SourceTable, self._ask(introspection.TABLES))
        wanted |= {it.name.rpartition(".")[0] + f".{it.name_without_children}" for it in tables}
        refused = {what.partition(" ")[2]: why for what, why in self._left_out}
        self._refresh.finish(wanted, refused)
