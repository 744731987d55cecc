"""Howdah and PostgreSQL behind one interface: load tables, and answer a query."""

from abc import ABC, abstractmethod
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from traceback import format_exception
from unittest.mock import patch

import psycopg
from psycopg import pq

from howdah.values.errors import SqlError
from tests.fuzz.kinds import DEFINITIONS, quoted
from tests.fuzz.modes import STORING

TIMED_OUT = "57014"
_FIRST_USER_OID = 16384


@dataclass(frozen=True)
class Outcome:
    types: tuple = ()
    rows: tuple = ()
    """Those of each statement, with an empty tuple between them."""
    state: str | None = None
    message: str = ""


class Refused(Exception):
    """Its arguments are a SQLSTATE and a message, then any more that is known."""


class Engine(ABC):
    keeps_views = False

    def __init__(self):
        self._loaded = None
        for statement in DEFINITIONS.values():
            self.run(statement)
        self.run("set search_path = fuzz, public")

    @abstractmethod
    def run(self, statement):
        """The OIDs of the result's types, and its rows as text."""

    def load(self, database):
        if database == self._loaded:
            return
        self._loaded = None
        self.run("drop schema if exists fuzz cascade")
        self.run("create schema fuzz")
        self.run(f"set timezone = '{database.zone}'")
        for statement in database.definitions(keeps_views=self.keeps_views):
            self._prepare(statement)
        for write in database.writes:
            self._prepare(str(write), write.fails)
        self._loaded = database

    def _prepare(self, statement, may_fail=()):
        try:
            self.run(statement)
        except Refused as refusal:
            if not refusal.args[0].startswith(may_fail):
                raise Refused(*refusal.args, type(self).__name__, statement[:2000]) from refusal

    def answer(self, query):
        first, *rest = query.statements()
        try:
            results = [self.run(first)]
            if rest:
                try:
                    results = [self.run(each) for each in rest]
                finally:
                    self.run("rollback" if first == "begin" else "deallocate q")
        except Refused as refusal:
            return Outcome((), (), *refusal.args)
        rows = []
        for _, each in results:
            rows += [(), *(each if query.ordered else sorted(each, key=repr))]
        types = (min(oid, _FIRST_USER_OID) for oids, _ in results for oid in oids)
        return Outcome(tuple(types), tuple(rows[1:]))


class Howdah(Engine):
    keeps_views = True

    def __init__(self, session, store):
        self._session, self._store = session, store
        super().__init__()
        self.run("set statement_timeout = '60s'")

    def load(self, database):
        # Compaction in the background would take the deleted rows away, and at no fixed time.
        with patch.object(self._store.maintenance, "consider"), self.running_in(STORING):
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
            raise Refused("XX000", "".join(format_exception(fault, limit=-3))) from fault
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
        self.run("set jit = off; set client_min_messages = error")

    def load(self, database):
        self.run("set statement_timeout = 0")
        super().load(database)
        self.run("set statement_timeout = '2s'")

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
