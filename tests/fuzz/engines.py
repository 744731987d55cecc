"""Howdah and PostgreSQL behind one interface: load tables, and answer a query."""

from abc import ABC, abstractmethod
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from unittest.mock import patch

import psycopg
from psycopg import pq

from howdah.values.errors import SqlError
from tests.fuzz.kinds import DEFINITIONS, quoted

TIMED_OUT = "57014"
_FIRST_USER_OID = 16384


@dataclass(frozen=True)
class Outcome:
    types: tuple = ()
    rows: tuple = ()
    """Of a query with parameters, those of both runs, with an empty tuple between them."""
    state: str | None = None
    message: str = ""


class Refused(Exception):
    """Its arguments are a SQLSTATE and a message."""


class Engine(ABC):
    def __init__(self):
        self._loaded = {}
        for statement in DEFINITIONS.values():
            self.run(statement)

    @abstractmethod
    def run(self, statement):
        """The OIDs of the result's types, and its rows as text."""

    def load(self, database):
        self.run(f"set timezone = '{database.zone}'")
        stale = [each for each in database.tables if self._loaded.get(each.name) != each]
        if not stale and self._loaded.get("views") == database.views:
            return
        for name, _ in reversed(self._loaded.pop("views", ())):
            self.run(f"drop view if exists {name}")
        for table in stale:
            self._loaded.pop(table.name, None)
            self.run(f"drop table if exists {table.name}")
            for statement in table.statements():
                self.run(statement)
            self._loaded[table.name] = table
        self._loaded["views"] = database.views
        for statement in database.view_statements():
            self.run(statement)

    def answer(self, query):
        first, *executions = query.statements()
        try:
            results = [self.run(first)]
            if executions:
                try:
                    results = [self.run(each) for each in executions]
                finally:
                    self.run("deallocate q")
        except Refused as refusal:
            return Outcome((), (), *refusal.args)
        rows = []
        for _, each in results:
            rows += [(), *(each if query.ordered else sorted(each, key=repr))]
        return Outcome(tuple(min(oid, _FIRST_USER_OID) for oid in results[0][0]), tuple(rows[1:]))


class Howdah(Engine):
    def __init__(self, session, store):
        self._session, self._store = session, store
        super().__init__()
        self.run("set statement_timeout = '60s'")

    def load(self, database):
        # Compaction in the background would take the deleted rows away, and at no fixed time.
        with patch.object(self._store.maintenance, "consider"):
            super().load(database)

    def run(self, statement):
        try:
            if statement.startswith("vacuum"):
                # Every file counts as full, so that none is merged with another.
                with patch.object(self._store.folder, "segment_bytes", 1):
                    [answer] = self._session.sql(statement)
            else:
                [answer] = self._session.sql(statement)
        except SqlError as error:
            raise Refused(str(error.state), error.message) from error
        except Exception as fault:
            raise Refused("XX000", repr(fault)) from fault
        return [it.listed_type_oid or it.type.oid for it in answer.columns or ()], answer.rows

    @contextmanager
    def running_in(self, mode):
        with ExitStack() as stack:
            for name, setting in mode.settings.items():
                self.run(f"set {name} = {quoted(setting)}")
                stack.callback(self.run, f"reset {name}")
            for name, constant in mode.patches.items():
                stack.enter_context(patch(name, constant))
            yield


class Postgres(Engine):
    def __init__(self, dsn):
        self._connection = psycopg.connect(dsn, autocommit=True)
        super().__init__()
        self.run("set jit = off; set statement_timeout = '2s'; set client_min_messages = error")

    def run(self, statement):
        result = self._connection.pgconn.exec_(statement.encode())
        if result.status == pq.ExecStatus.FATAL_ERROR:
            fields = pq.DiagnosticField.SQLSTATE, pq.DiagnosticField.MESSAGE_PRIMARY
            raise Refused(*(result.error_field(each).decode() for each in fields))
        places = range(result.nfields)
        cells = ([result.get_value(row, at) for at in places] for row in range(result.ntuples))
        rows = [tuple(None if cell is None else cell.decode() for cell in row) for row in cells]
        return [result.ftype(at) for at in places], rows

    def close(self):
        self._connection.close()
