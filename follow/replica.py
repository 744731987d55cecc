"""The follower's session on Howdah: SQL as for any client, and the little that SQL cannot do."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import psycopg

from ..catalog.objects import (
    CatalogObject,
    InstalledExtension,
    Role,
    Routine,
    Schema,
    Subscription,
    Table,
)
from ..catalog.state import Catalog
from ..exec.commands.ddl.lookup import kind_of
from ..exec.session import Engine
from ..exec.transactions.state import Counter
from ..exec.transactions.transaction import Transaction
from ..planner.parse import quote_identifier
from .client import Connection, flush
from .layout import PublishedSchema
from .source import SESSION_SETTINGS, ask, configure

_SETTINGS = {"session_replication_role": "replica", "check_function_bodies": "off"}


class Replica:
    """The session is idle between two statements, so this thread may then use its transaction."""

    def __init__(
        self, engine: Engine, connection: Connection, oid: int, check_cancelled: Callable[[], None]
    ) -> None:
        self.connection, self._oid, self._check_cancelled = connection, oid, check_cancelled
        self._store, self.budget = engine.store, engine.store.budget
        [self._session] = [it for it in engine.states() if it.pid == connection.info.backend_pid]
        self._session.backend.subscription_oid = oid
        self.database_oid = self._session.database.oid
        self._stages: dict[tuple[int, tuple[str, ...]], str] = {}
        configure(connection, SESSION_SETTINGS | _SETTINGS)

    @property
    def position(self) -> int:
        """That of the last commit. It is 0 until the first copy is whole."""
        counter = self._store.state.counters.get(self._oid)
        return counter.value if counter else 0

    @property
    def layout(self) -> PublishedSchema:
        return PublishedSchema.decode(self._store.catalog.require(self._oid, Subscription).layout)

    @property
    def catalog(self) -> Catalog:
        return self._transaction.snapshot.catalog

    def begin(self) -> None:
        if self._session.block.status == "I":
            self.run("BEGIN; SET CONSTRAINTS ALL DEFERRED")

    def commit(self, position: int, layout: PublishedSchema | None = None) -> None:
        """The position and the rows become durable and visible together."""
        self.begin()
        if layout:
            self.put(replace(self.catalog.require(self._oid, Subscription), layout=layout.encode()))
        transaction = self._transaction
        transaction.changes = transaction.changes.with_counter(Counter(self._oid, position, True))
        self.run("COMMIT")

    def reset(self) -> None:
        """Undo what is not committed, and drop the tables that `stage` made."""
        if self._session.block.status != "I":
            self.run("ROLLBACK")
        self.run("DISCARD TEMP")
        self._stages.clear()

    def run(self, statement: str) -> int:
        return self.connection.execute(statement.encode()).rowcount

    def attempt(self, statement: str) -> bool:
        """False if other objects depend on what it would change."""
        try:
            with self.connection.transaction():
                self.run(statement)
        except psycopg.errors.DependentObjectsStillExist:
            return False
        return True

    def try_dropping(self, object: CatalogObject, name: str | None = None) -> bool:
        return self.attempt(f"DROP {kind_of(object)} {name or self.name(object)}")

    def rename(self, kind: str, names: Mapping[int, str]) -> None:
        """By way of spare names, because two may have swapped theirs."""

        def name_of(oid: int) -> str:
            return self.name(self.catalog.require(oid, CatalogObject))

        moved = {oid: name for oid, name in names.items() if name_of(oid) != name}
        for oid in moved:
            self.run(f"ALTER {kind} {name_of(oid)} RENAME TO renamed_{oid}")
        for oid, name in moved.items():
            [(parts,)] = ask(self.connection, "SELECT pg_catalog.parse_ident(%s)", name)
            schema, last = map(quote_identifier, parts)
            self.run(f"CREATE SCHEMA IF NOT EXISTS {schema}")
            if name_of(oid) != f"{schema}.renamed_{oid}":
                self.run(f"ALTER {kind} {name_of(oid)} SET SCHEMA {schema}")
            self.run(f"ALTER {kind} {name_of(oid)} RENAME TO {last}")

    def load(self, table: str, columns: Iterable[str], lines: Iterable[bytes]) -> None:
        names = ", ".join(columns)
        statement = f"COPY {table} {f'({names})' if names else ''} FROM STDIN"
        with self.connection.cursor().copy(statement.encode()) as copy:
            for each in lines:
                copy.write(each)
                flush(self.connection)

    def stage(self, table: Table, columns: tuple[str, ...], lines: Iterable[bytes]) -> str:
        """The name of a temporary table that has these rows, in some of `table`'s columns."""
        if name := self._stages.get((table.oid, columns)):
            self.run(f"TRUNCATE {name}")
        else:
            name = self._stages[table.oid, columns] = f"pg_temp.stage_{len(self._stages)}"
            query = f"SELECT {', '.join(columns)} FROM {self.name(table)}"
            self.run(f"CREATE TEMP TABLE {name} AS {query} WITH NO DATA")
        self.load(name, columns, lines)
        return name

    def put(self, object: CatalogObject) -> None:
        self._transaction.put(object)

    def allow_new_labels(self) -> None:
        """They must commit together with the rows that have them."""
        self._transaction.added_labels.clear()

    def table(self, oid: int) -> Table:
        return self.catalog.require(oid, Table)

    def name(self, object: CatalogObject) -> str:
        if isinstance(object, Routine):
            return ask(self.connection, "SELECT %s::oid::regprocedure::text", object.oid)[0][0]
        if isinstance(object, Role | Schema | InstalledExtension):
            return quote_identifier(object.name)
        schema = self.catalog.require(object.parent_oid, Schema)
        return f"{quote_identifier(schema.name)}.{quote_identifier(object.name)}"

    def find(self, name: str, kind: str = "regclass") -> CatalogObject | None:
        [(oid,)] = ask(self.connection, f"SELECT pg_catalog.to_{kind}(%s)::oid::int8", name)
        return self.catalog.get(oid) if oid else None

    def owns(self, object: CatalogObject | None) -> bool:
        return object is not None and object.subscription_oid == self._oid

    def adopt(self, table: Table) -> None:
        self.put(replace(table, subscription_oid=self._oid))

    def objects(self) -> list[CatalogObject]:
        """Those that the subscription has made, the newest first."""
        return sorted(filter(self.owns, self.catalog.objects()), key=lambda it: -it.oid)

    @property
    def _transaction(self) -> Transaction:
        transaction = self._session.block.transaction
        assert transaction is not None
        transaction.start_statement(self._check_cancelled)
        return transaction
