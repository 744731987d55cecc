"""`howdah compare`: the same queries on PostgreSQL and on Howdah, with both answers and times."""

import argparse
import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from ..follow.compare.comparison import Agreement, QueryVerdict, ServerComparison
from ..follow.compare.queries import ComparedQuery, read_queries
from ..follow.locales import DEFAULT, Collations
from ..follow.settings import differences
from .failure import CommandError, printable, tell
from .options import duration
from .progress import counted
from .target import client, connected, declare_target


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
    queries, outcomes = read_queries(arguments.queries), list[QueryVerdict]()
    width = max(len(each.name) for each in [*queries, ComparedQuery("query", "")])
    with client(arguments.source, "PostgreSQL") as source, connected(arguments) as target:
        for name, (theirs, ours) in differences(source, target).items():
            tell(f"{name} is {theirs} on PostgreSQL, and {ours or 'not set'} on Howdah")
        if uses := Collations(source, target).differences(DEFAULT):
            tell(f"the database's collation {min(uses)} in another way on Howdah")
        comparison = ServerComparison(source, target, arguments.timeout)
        if not arguments.json:
            print(f"{'query':{width}}  {'answer':9}  {'PostgreSQL':>12}  {'Howdah':>12}")
        for query in queries:
            outcome = comparison.run(query)
            outcomes.append(outcome)
            print(
                json.dumps(asdict(outcome)) if arguments.json else printable(_line(outcome, width)),
                flush=True,
            )
    verdicts = Counter(each.verdict for each in outcomes)
    if not arguments.json:
        counts = ", ".join(f"{verdicts[each]:,} {each}" for each in Agreement)
        print(f"\n{counted(len(outcomes), 'query')}: {counts}.")
    if verdicts[Agreement.SKIPPED] == len(outcomes):
        raise CommandError("no query could be compared")
    return int(bool(verdicts[Agreement.DIFFERENT] or verdicts[Agreement.REFUSED]))


def _line(outcome: QueryVerdict, width: int) -> str:
    times = (outcome.postgresql_ms, outcome.howdah_ms)
    shown = "".join(f"  {'' if each is None else f'{each:,.1f} ms':>12}" for each in times)
    return f"{outcome.name:{width}}  {outcome.verdict:9}{shown}  {outcome.remark}".rstrip()
