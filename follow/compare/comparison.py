"""Runs one query on both servers, and gives the verdict."""

import time
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

import psycopg
from psycopg.pq import ExecStatus

from ..client import Connection, TextResult, one_line, set_locally
from .answers import compared
from .queries import ComparedQuery
from .safety import reason_to_skip, volatile_functions


class Agreement(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    REFUSED = "refused"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class QueryVerdict:
    name: str
    verdict: Agreement
    remark: str = ""
    postgresql_ms: float | None = None
    howdah_ms: float | None = None


class ServerComparison:
    """Each server keeps its own time zone and search path, as it would for any client."""

    def __init__(self, source: Connection, target: Connection, timeout: float) -> None:
        source.execute("SET default_transaction_read_only = on")
        self._volatile = volatile_functions(source)
        self._source, self._target = _Server(source, timeout), _Server(target, timeout)

    def run(self, query: ComparedQuery) -> QueryVerdict:
        if reason := reason_to_skip(query.text, self._volatile):
            return QueryVerdict(query.name, Agreement.SKIPPED, reason)
        theirs, their_time = self._source.answer(query)
        if isinstance(theirs, str):
            return QueryVerdict(query.name, Agreement.SKIPPED, f"PostgreSQL says: {theirs}")
        ours, our_time = self._target.answer(query)
        if isinstance(ours, str):
            return QueryVerdict(query.name, Agreement.REFUSED, ours, their_time)
        headings = self._source.heading(theirs), self._target.heading(ours)
        if headings[0] != headings[1]:
            is_same, remark = False, "the columns are ({}) and ({})".format(*headings)
        else:
            is_same, remark = compared(query.text, theirs, ours)
        verdict = Agreement.SAME if is_same else Agreement.DIFFERENT
        return QueryVerdict(query.name, verdict, remark, their_time, our_time)


class _Server:
    def __init__(self, connection: Connection, timeout: float) -> None:
        self._connection = connection
        self._type_name = cache(self._ask_type_name)
        self._fixed = {
            "client_encoding": "UTF8",
            "statement_timeout": str(round(timeout * 1000)),
            "extra_float_digits": "1",
            # The check for volatile calls has read the query's strings this way.
            "standard_conforming_strings": "on",
            "transaction_read_only": "on",
        }

    def answer(self, query: ComparedQuery) -> tuple[TextResult | str, float]:
        """The rows or the error, and the milliseconds."""
        connection = self._connection
        connection.execute("BEGIN READ ONLY")
        try:
            cursor = psycopg.RawCursor(connection)
            # A pipeline takes one statement at a time, so no text can hide a COMMIT and go on.
            with connection.pipeline():
                for setting in query.settings:
                    cursor.execute(setting.encode())
                set_locally(connection, self._fixed)
            start = time.perf_counter()
            with connection.pipeline():
                cursor.execute(query.text.encode(), query.parameters)
            elapsed = round((time.perf_counter() - start) * 1000, 3)
            result = cursor.pgresult
            assert result is not None and result.status == ExecStatus.TUPLES_OK
            return TextResult.of(result), elapsed
        except psycopg.Error as error:
            if connection.closed:
                raise
            return f"{error.sqlstate} {one_line(error)}", 0
        finally:
            if not connection.closed:
                connection.execute("ROLLBACK")

    def heading(self, result: TextResult) -> str:
        columns = zip(result.names, result.oids, strict=True)
        return ", ".join(f"{name} {self._type_name(oid)}" for name, oid in columns)

    def _ask_type_name(self, oid: int) -> str:
        """Without its schema, whose absence would only show that the search paths differ."""
        [(name,)] = self._connection.execute("SELECT pg_catalog.format_type(%s::oid, NULL)", [oid])
        return str(name).rpartition(".")[2]
