"""`howdah compare`: the same queries on PostgreSQL and on Howdah, with both answers and times."""

import argparse
import json
import time
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

import psycopg
from psycopg.pq import ExecStatus

from ..failure import CommandError, printable
from ..options import duration
from ..printing import Table
from ..progress import counted
from ..target import Connection, client, connected, declare_target, one_line
from .answers import compared
from .queries import Query, read_queries
from .safety import reason_to_skip, volatile_functions

_SHARED_SETTINGS = ("TimeZone", "DateStyle", "IntervalStyle", "search_path", "bytea_output")
_VERDICTS = ("same", "different", "refused", "skipped")


@dataclass(frozen=True, slots=True)
class _Outcome:
    name: str
    verdict: str
    remark: str = ""
    postgresql_ms: float | None = None
    howdah_ms: float | None = None


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="URL", help="the PostgreSQL server; it is only read")
    about = "a folder of .sql files, one such file, or a PostgreSQL log"
    parser.add_argument("queries", type=Path, metavar="QUERIES", help=about)
    about = "for each query on each server (default: 5min)"
    parser.add_argument("--timeout", type=duration, default=300, metavar="TIME", help=about)
    parser.add_argument("--json", action="store_true", help="print a JSON object for each query")
    declare_target(parser)
    parser.epilog = "It exits with 1 if an answer differs or Howdah refuses a query."


def run(arguments: argparse.Namespace) -> int:
    queries, outcomes = read_queries(arguments.queries), list[_Outcome]()
    width = max(len(each.name) for each in [*queries, Query("query", "")])
    with client(arguments.source, "PostgreSQL") as source, connected(arguments) as target:
        _align(source, target, arguments.timeout)
        volatile = volatile_functions(source)
        if not arguments.json:
            print(f"{'query':{width}}  {'answer':9}  {'PostgreSQL':>12}  {'Howdah':>12}")
        for query in queries:
            reason = reason_to_skip(query.text, volatile)
            outcome = (
                _Outcome(query.name, "skipped", reason)
                if reason
                else _compare(query, source, target)
            )
            outcomes.append(outcome)
            print(
                json.dumps(asdict(outcome)) if arguments.json else printable(_line(outcome, width)),
                flush=True,
            )
    verdicts = Counter(each.verdict for each in outcomes)
    if not arguments.json:
        counts = ", ".join(f"{verdicts[each]:,} {each}" for each in _VERDICTS)
        print(f"\n{counted(len(outcomes), 'query')}: {counts}.")
    if verdicts["skipped"] == len(outcomes):
        raise CommandError("no query could be compared")
    return int(bool(verdicts["different"] or verdicts["refused"]))


def _align(source: Connection, target: Connection, timeout: float) -> None:
    source.execute("SET default_transaction_read_only = on")
    settings = {"statement_timeout": str(round(timeout * 1000)), "extra_float_digits": "1"}
    for name in _SHARED_SETTINGS:
        [(value,)] = source.execute("SELECT pg_catalog.current_setting(%s)", [name])
        settings[name] = str(value)
    for connection in (source, target):
        for setting in settings.items():
            connection.execute("SELECT pg_catalog.set_config(%s, %s, false)", setting)


def _compare(query: Query, source: Connection, target: Connection) -> _Outcome:
    theirs, their_time = _answer(query, source)
    if isinstance(theirs, str):
        return _Outcome(query.name, "skipped", f"PostgreSQL says: {theirs}")
    ours, our_time = _answer(query, target)
    if isinstance(ours, str):
        return _Outcome(query.name, "refused", ours, their_time)
    is_same, remark = compared(query.text, theirs, ours)
    return _Outcome(query.name, "same" if is_same else "different", remark, their_time, our_time)


def _answer(query: Query, connection: Connection) -> tuple[Table | str, float]:
    """The rows or the error, and the milliseconds."""
    connection.execute("BEGIN READ ONLY")
    try:
        start, cursor = time.perf_counter(), psycopg.RawCursor(connection)
        # A pipeline takes one statement at a time, so no text can hide a COMMIT and go on.
        with connection.pipeline():
            cursor.execute(query.text.encode(), query.parameters)
        elapsed = round((time.perf_counter() - start) * 1000, 3)
        result = cursor.pgresult
        assert result is not None and result.status == ExecStatus.TUPLES_OK
        return Table.of(result), elapsed
    except psycopg.Error as error:
        if connection.closed:
            raise
        return f"{error.sqlstate} {one_line(error)}", 0
    finally:
        if not connection.closed:
            connection.execute("ROLLBACK")


def _line(outcome: _Outcome, width: int) -> str:
    times = (outcome.postgresql_ms, outcome.howdah_ms)
    shown = "".join(f"  {'' if each is None else f'{each:,.1f} ms':>12}" for each in times)
    return f"{outcome.name:{width}}  {outcome.verdict:9}{shown}  {outcome.remark}".rstrip()
