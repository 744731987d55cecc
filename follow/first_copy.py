"""Copies a PostgreSQL database from one snapshot, which it only reads.

Every table comes with its rows, or nothing does. Each other object comes only if it would mean the
same on Howdah, and is reported otherwise.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import starmap
from typing import Any, LiteralString, TypeAlias

import psycopg

from ..planner.parse import quote_identifier, quote_literal
from ..values.errors import SqlError, SqlState
from . import introspection
from .client import Connection, flush, one_line
from .introspection import SchemaStep, SourceColumn, SourceTable, SourceView
from .locales import DEFAULT
from .stored_sql import Portability

Progress: TypeAlias = Callable[[str, int | None], AbstractContextManager[Callable[[int], None]]]
"""Takes a table's name and its estimated rows, and gives what is told of each batch of them."""

_BYTES_AT_ONCE = 1 << 20
SETTINGS = {
    "search_path": "",
    "datestyle": "ISO, MDY",
    "intervalstyle": "postgres",
    "extra_float_digits": "3",
    "standard_conforming_strings": "on",
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
}
SOURCE_SETTINGS = SETTINGS | {"row_security": "off", "jit": "off"}
"""An error is better than only the rows that a policy lets through."""
_CONTEXTUAL_TYPES = ("reg", "aclitem", "pg_")
"""Howdah has these, but their values would not mean the same or cannot be read."""
_DOLLARS = "SELECT WHERE (-1234.5)::money::text = '-$1,234.50'"
"""Has a row if the source's locale writes money as Howdah does."""
_DOMAIN_VALUE = re.compile(r"""'[^']*'|"[^"]*"|\b(VALUE)\b""")


@dataclass(slots=True)
class Report:
    rows: dict[str, int] = field(default_factory=dict[str, int])
    """By table."""
    views: int = 0
    is_refresh: bool = False
    notes: list[str] = field(default_factory=list[str])
    """Sentences on what the target's database took from the source, or in place of it."""
    left_out: list[tuple[str, str]] = field(default_factory=list[tuple[str, str]])
    """What, and why."""


def copy_statements(table: str, columns: Sequence[str], rows: str, options: str) -> tuple[str, str]:
    """For the source, and for the target."""
    names = ", ".join(columns)
    read = f"COPY (SELECT {names} FROM {rows}) TO STDOUT"
    return read, f"COPY {table} {f'({names})' if names else ''} FROM STDIN {options}"


def _not_null(column: SourceColumn) -> str:
    name = f" CONSTRAINT {column.not_null_name}" if column.not_null_name else ""
    return f"{name} NOT NULL" if column.not_null else ""


class DatabaseCopy:
    def __init__(
        self,
        source: Connection,
        target: Connection,
        schemas: Sequence[str],
        progress: Progress,
        report: Report,
    ) -> None:
        self._source, self._target, self._schemas = source, target, schemas
        self._progress, self._report, self._left_out = progress, report, report.left_out
        self._portability = Portability(source, target)
        self._has_other_collations = False
        self._known_types: dict[str, bool] = {}
        self._columns: defaultdict[str, list[SourceColumn]] = defaultdict(list)
        self._domains: dict[tuple[str, str], str] = {}
        """By table and column: the domain, or the array of one, that it keeps."""

    def run(self) -> None:
        for each in self._schemas:
            if not introspection.ask(self._source, introspection.SCHEMAS, [each]):
                raise SqlError(SqlState.INVALID_SCHEMA_NAME, f'PostgreSQL has no schema "{each}"')
        if names := ", ".join(name for (name,) in self._ask(introspection.TABLE_NAMES)):
            # TRUNCATE and ALTER TABLE pay no heed to a snapshot.
            self._source.execute(f"LOCK {names} IN ACCESS SHARE MODE".encode())
        for (name,) in self._ask(introspection.SCHEMAS):
            self._target.execute(f"CREATE SCHEMA IF NOT EXISTS {name}".encode())
        self._try_each(starmap(SchemaStep, self._ask(introspection.BEFORE_TABLES)))
        self._before_tables()
        tables = [*starmap(SourceTable, self._ask(introspection.TABLES))]
        positions = [*starmap(self._sequence_position, self._ask(introspection.SEQUENCES))]
        for column in starmap(SourceColumn, self._ask(introspection.COLUMNS)):
            self._columns[column.table].append(column)
        for table in tables:
            self._copy_table(table.name, table.estimated_rows, only=not table.is_partitioned)
            if table.name_without_children:
                reason = f"it reads {table.name}, which other tables inherit from"
                self._portability.relations[table.oid] = reason
        self._before_rules()
        self._try_each(starmap(SchemaStep, self._ask(introspection.AFTER_ROWS)))
        self._try_each([*positions, *self._domain_rules()])
        self._before_views()
        self._create_views([*starmap(SourceView, self._ask(introspection.VIEWS))])
        self._try_each(starmap(SchemaStep, self._ask(introspection.AFTER_VIEWS)))
        for table in tables:
            self._rename_parent(table)
        self._left_out += self._ask(introspection.OUT_OF_SCOPE)
        self._finish()

    def _before_tables(self) -> None:
        """This and the next three are where an import brings more."""

    def _before_rules(self) -> None:
        """The rows are there, but no default or constraint yet."""

    def _before_views(self) -> None:
        """The tables are complete."""

    def _finish(self) -> None:
        """All that holds rows or reads them is there."""

    def _partition_clause(self, table: str) -> str:
        return ""

    def _ask(self, query: LiteralString) -> list[Any]:
        return introspection.ask(self._source, query, self._schemas)

    def _sequence_position(self, name: str, may_read: bool, last_given: int | None) -> SchemaStep:
        """A role that may only use a sequence sees its position once a value has been given."""
        if may_read:
            [(value, called)] = self._source.execute(
                f"SELECT last_value, is_called FROM {name}".encode()
            )
        elif last_given is not None:
            value, called = last_given, True
        else:
            raise SqlError(
                SqlState.INSUFFICIENT_PRIVILEGE,
                f"this role cannot read the position of sequence {name}",
                hint="Grant it SELECT on the sequences, or the role pg_read_all_data.",
            )
        statement = f"SELECT pg_catalog.setval({quote_literal(name)}, {value}, {called})"
        return SchemaStep(f"the value of {name}", statement)

    def _copy_table(self, name: str, estimated_rows: int, *, only: bool = True) -> None:
        try:
            columns, rows = self._create_table(name, self._columns[name]), f"{'ONLY' * only} {name}"
            self._report.rows[name] = self._copy_rows(name, columns, estimated_rows, rows=rows)
        except psycopg.Error as error:
            raise SqlError(SqlState.DATA_EXCEPTION, f"{name}: {one_line(error)}") from None

    def _create_table(self, table: str, columns: Sequence[SourceColumn]) -> list[str]:
        """Gives the columns to copy, with the generated ones that Howdah cannot compute."""
        definitions = {it: f"{it.name} {self._type(it)}{_not_null(it)}" for it in columns}
        computed: list[SourceColumn] = []
        for column in (each for each in columns if each.generated):
            generated = f"{definitions[column]} GENERATED ALWAYS AS ({column.generated}) STORED"
            trial = (
                f"CREATE TABLE {table} ({', '.join((definitions | {column: generated}).values())})"
            )
            why = self._portability.types.get(column.type_oid) or self._refusal(
                trial, column.tree, undo=True
            )
            if why:
                what = f"the expression of {table}.{column.name}, whose values are copied"
                self._left_out.append((what, why))
            else:
                definitions[column] = generated
                computed.append(column)
        listed, partitioning = ", ".join(definitions.values()), self._partition_clause(table)
        self._target.execute(f"CREATE TABLE {table} ({listed}) {partitioning}".encode())
        return [each.name for each in columns if each not in computed]

    def _type(self, column: SourceColumn) -> str:
        """With its collation."""
        where = f"{column.table}.{column.name}"
        if not self._has_base_type(column):
            self._domains.pop((column.table, column.name), None)
            self._keep_as_text(f"the type {column.type} of {where}")
            for oid in (column.type_oid, column.row_type_oid):
                self._portability.types[oid] = f"it uses a {column.type}, which is kept as text"
            return "text[]" if column.type.endswith("[]") and column.type != "box[]" else "text"
        collation, what = self._collation_of(column), f"the collation {column.collation} of {where}"
        if collation is None:
            self._has_other_collations = True
            self._left_out.append((what, "it cannot be had exactly, so the database's holds"))
        elif collation and collation != column.collation:
            self._report.notes.append(f"Took the collation {collation} in place of {what}.")
        name = self._domains.get((column.table, column.name), column.type)
        return name + (f" COLLATE {collation}" if collation else "")

    def _keep_as_text(self, what: str) -> None:
        self._left_out.append((what, "its values are kept as text, and compare as text"))

    def _collation_of(self, column: SourceColumn) -> str | None:
        """Empty if it needs none, and None if there is none that will do."""
        collations, name = self._portability.collations, column.collation
        if not name or name == DEFAULT or not collations.differences(name):
            return name or ""
        return quote_identifier(collations.substitute) if collations.has_substitute(name) else None

    def _has_base_type(self, column: SourceColumn) -> bool:
        is_contextual = column.type.startswith(_CONTEXTUAL_TYPES) and "." not in column.type
        return not is_contextual and self._has_type(column.type)

    def _has_type(self, type: str) -> bool:
        if type not in self._known_types:
            is_alike = not type.startswith("money") or self._source.execute(_DOLLARS).fetchall()
            # A table's row is a type, but no column may have it.
            trial = f"CREATE TEMP TABLE trial (c {type})" if "." in type else f"SELECT NULL::{type}"
            self._known_types[type] = bool(is_alike) and not self._refusal(trial, undo=True)
        return self._known_types[type]

    def _copy_rows(
        self, table: str, columns: Sequence[str], estimate: int, *, rows: str, options: str = ""
    ) -> int:
        """`rows` is what follows FROM in the query of the source."""
        read, write = copy_statements(table, columns, rows, options)
        with self._target.cursor() as cursor, self._progress(table, estimate or None) as advance:
            with (
                self._source.cursor().copy(read.encode()) as lines,
                cursor.copy(write.encode()) as copy,
            ):
                held = bytearray()
                for line in lines:
                    held += line
                    if len(held) >= _BYTES_AT_ONCE:
                        advance(held.count(b"\n"))
                        copy.write(bytes(held))
                        flush(self._target)
                        held.clear()
                copy.write(bytes(held))
            return cursor.rowcount

    def _domain_rules(self) -> Iterable[SchemaStep]:
        """A column that cannot keep its domain takes that one's default and constraints."""
        for table, column, *step in self._ask(introspection.DOMAIN_RULES):
            if (table, column) not in self._domains:
                yield SchemaStep(*step)
        for table, column, domain, is_array, type_oid, check, tree in self._ask(
            introspection.DOMAIN_CHECKS
        ):
            if (table, column) in self._domains:
                continue
            what = f"a check of domain {domain} on {table}.{column}"
            why = "it is on an array" if is_array else self._portability.types.get(type_oid)
            if why:
                self._left_out.append((what, why))
            else:
                check = _DOMAIN_VALUE.sub(lambda it, name=column: name if it[1] else it[0], check)
                yield SchemaStep(what, f"ALTER TABLE {table} ADD CHECK ({check})", tree)

    def _create_views(self, views: Sequence[SourceView]) -> None:
        """Round after round, because a view may need a later one."""
        while views:
            refused = {view: why for view in views if (why := self._create_view(view))}
            if len(refused) == len(views):
                stored = next((it for it in views if it.is_materialized and it.is_populated), None)
                if stored is None:
                    self._left_out += [(f"view {it.name}", why) for it, why in refused.items()]
                    return
                self._copy_stored_rows(stored, refused.pop(stored))
            views = list(refused)

    def _copy_stored_rows(self, view: SourceView, why: str) -> None:
        what = f"the query of materialized view {view.name}, which becomes a table"
        self._left_out.append((what, why))
        self._copy_table(view.name, view.estimated_rows)

    def _create_view(self, view: SourceView) -> str | None:
        """Gives the reason if it cannot. A materialized view keeps the rows that it had."""
        if why := self._refusal(view.statement, view.tree):
            return why
        if view.is_materialized and view.is_populated:
            names = [each.name for each in self._columns[view.name]]
            self._copy_rows(
                view.name, names, view.estimated_rows, rows=view.name, options="(RESTORE)"
            )
        self._report.views += 1
        return None

    def _rename_parent(self, table: SourceTable) -> None:
        """Under its own name, a query of it would silently lack the rows of its children."""
        if name := table.name_without_children:
            self._target.execute(f"ALTER TABLE {table.name} RENAME TO {name}".encode())
            why = f"other tables inherit from it; its own rows are in {name}"
            self._left_out.append((f"the name {table.name}", why))

    def _portable_functions(self) -> list[SchemaStep]:
        """A body that is a string shows no types, so it comes only if none could mislead it."""
        is_doubtful = self._portability.types or self._portability.relations
        steps = [*starmap(SchemaStep, self._ask(introspection.FUNCTIONS))]
        if is_doubtful or self._has_other_collations:
            why = "its body may use a type, a table or a collation that is not as in PostgreSQL"
            self._left_out += [(each.what, why) for each in steps if not each.tree]
            return [each for each in steps if each.tree]
        return steps

    def _rounds(self, steps: Sequence[SchemaStep]) -> dict[SchemaStep, str]:
        """Each may need a later one. Gives those that are refused for good."""
        refused = {it: why for it in steps if (why := self._refusal(it.statement, it.tree))}
        return refused if len(refused) == len(steps) else self._rounds([*refused])

    def _try_each(self, steps: Iterable[SchemaStep]) -> None:
        for step in steps:
            if why := self._refusal(step.statement, step.tree):
                self._left_out.append((step.what, why))

    def _refusal(
        self, statement: str, tree: str | None = None, *, undo: bool = False
    ) -> str | None:
        """Run `statement` on the target, or say why it cannot or must not run."""
        if why := self._portability.objection(tree):
            return why
        try:
            with self._target.transaction(force_rollback=undo):
                self._target.execute(statement.encode())
        except psycopg.OperationalError:
            raise
        except psycopg.Error as error:
            return one_line(error)
        return None
