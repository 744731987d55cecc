"""Imports a PostgreSQL database from one snapshot, which it only reads."""

from collections import defaultdict
from collections.abc import Sequence

import psycopg

from ..failure import CommandError
from ..progress import counted, progress
from ..target import Connection, flush, one_line, reporting
from . import introspection
from .introspection import SourceColumn, ask

_BYTES_AT_ONCE = 1 << 20
_SETTINGS = {
    "search_path": "",
    "datestyle": "ISO, MDY",
    "intervalstyle": "postgres",
    "extra_float_digits": "3",
    "standard_conforming_strings": "on",
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
}
_CONTEXTUAL_TYPES = ("reg", "xml", "aclitem", "pg_")
"""Howdah has these, but their values would not mean the same or cannot be read."""


def import_database(source: Connection, target: Connection, schemas: Sequence[str]) -> list[str]:
    """What to tell the user. A table and its rows come, or nothing does. The rest is tried."""
    source.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
    # An error is better than only the rows that a policy lets through.
    source.execute("SET LOCAL row_security = off")
    with target.transaction():
        for connection in (source, target):
            for setting in _SETTINGS.items():
                connection.execute("SELECT pg_catalog.set_config(%s, %s, true)", setting)
        work = _Import(source, target, schemas)
        work.run()
    lines = [f"Imported {counted(rows, 'row')} into {name}." for name, rows in work.counts.items()]
    summary = counted(len(work.counts), "table"), counted(sum(work.counts.values()), "row")
    lines.append("Imported {} with {}, and {}.".format(*summary, counted(work.views, "view")))
    if work.left:
        lines += ["", "Not imported:", *(f"  {what}: {why}" for what, why in work.left)]
    return lines


class _Import:
    def __init__(self, source: Connection, target: Connection, schemas: Sequence[str]) -> None:
        self._source, self._target, self._schemas = source, target, schemas
        self._known_types: dict[str, bool] = {}
        self.counts: dict[str, int] = {}
        self.views = 0
        self.left: list[tuple[str, str]] = []

    def run(self) -> None:
        source, schemas = self._source, self._schemas
        for each in schemas:
            if not ask(source, introspection.SCHEMAS, [each]):
                raise CommandError(f'PostgreSQL has no schema "{each}"')
        tables = ask(source, introspection.TABLES, schemas)
        if tables:
            # TRUNCATE and ALTER TABLE pay no heed to a snapshot.
            names = ", ".join(name for name, *_ in tables)
            source.execute(f"LOCK {names} IN ACCESS SHARE MODE".encode())
        for _, statement in ask(source, introspection.SCHEMAS, schemas):
            self._target.execute(statement.encode())
        self._try_all(ask(source, introspection.BEFORE_TABLES, schemas))
        columns: defaultdict[str, list[SourceColumn]] = defaultdict(list)
        for row in ask(source, introspection.COLUMNS, schemas):
            columns[row[0]].append(SourceColumn(*row))
        for name, is_partitioned, estimate in tables:
            with reporting(f"{name}: "):
                copied = self._create(name, columns[name])
                self.counts[name] = self._copy(name, copied, is_partitioned, estimate)
        self._try_all(ask(source, introspection.AFTER_ROWS, schemas))
        self.left += ask(source, introspection.OUT_OF_SCOPE, schemas)

    def _create(self, table: str, columns: Sequence[SourceColumn]) -> list[str]:
        """The columns to copy. If Howdah cannot compute the generated ones, they are among them."""
        plain = [f"{it.name} {self._type(it)}{' NOT NULL' * it.not_null}" for it in columns]
        if any(each.generated for each in columns):
            computed = (
                f"{text} GENERATED ALWAYS AS ({it.generated}) STORED" if it.generated else text
                for text, it in zip(plain, columns, strict=True)
            )
            if (why := self._refusal(f"CREATE TABLE {table} ({', '.join(computed)})")) is None:
                return [each.name for each in columns if not each.generated]
            self.left.append((f"the expressions of the generated columns of {table}", why))
        self._target.execute(f"CREATE TABLE {table} ({', '.join(plain)})".encode())
        return [each.name for each in columns]

    def _type(self, column: SourceColumn) -> str:
        is_contextual = column.type.startswith(_CONTEXTUAL_TYPES) and "." not in column.type
        if not is_contextual and self._has_type(column.type):
            return column.type
        what = f"the type {column.type} of {column.table}.{column.name}"
        self.left.append((what, "its values are kept as text"))
        return "text[]" if column.type.endswith("[]") and column.type != "box[]" else "text"

    def _has_type(self, type: str) -> bool:
        if type not in self._known_types:
            self._known_types[type] = self._refusal(f"SELECT NULL::{type}") is None
        return self._known_types[type]

    def _copy(self, table: str, columns: Sequence[str], is_partitioned: bool, estimate: int) -> int:
        names = ", ".join(columns)
        read = f"COPY (SELECT {names} FROM {'' if is_partitioned else 'ONLY'} {table}) TO STDOUT"
        write = f"COPY {table} {f'({names})' if names else ''} FROM STDIN"
        with self._target.cursor() as cursor, progress(table, estimate or None, " rows") as advance:
            with (
                self._source.cursor().copy(read.encode()) as rows,
                cursor.copy(write.encode()) as copy,
            ):
                held = bytearray()
                for row in rows:
                    held += row
                    if len(held) >= _BYTES_AT_ONCE:
                        advance(held.count(b"\n"))
                        copy.write(bytes(held))
                        flush(self._target)
                        held.clear()
                copy.write(bytes(held))
            return cursor.rowcount

    def _try_all(self, steps: Sequence[tuple[str, str]]) -> None:
        """Again and again while some succeed, because a view may need a later one."""
        while steps:
            refused: list[tuple[tuple[str, str], str]] = [
                (it, why) for it in steps if (why := self._refusal(it[1])) is not None
            ]
            if len(refused) == len(steps):
                self.left += [(what, why) for (what, _), why in refused]
                return
            done = set(steps) - {step for step, _ in refused}
            self.views += sum(what.startswith(("view ", "materialized view ")) for what, _ in done)
            steps = [step for step, _ in refused]

    def _refusal(self, statement: str) -> str | None:
        try:
            with self._target.transaction():
                self._target.execute(statement.encode())
        except psycopg.OperationalError:
            raise
        except psycopg.Error as error:
            return one_line(error)
        return None
