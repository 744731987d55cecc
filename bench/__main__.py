"""Runs the benchmark, or some parts of it, and writes the figures into docs/performance.md."""

import argparse
import itertools
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

import psycopg

from .figures import Findings, read_kept, write_kept
from .measure import Failure
from .options import Options
from .page import publish
from .parts.application import Application
from .parts.cluster import Cluster
from .parts.collations import Collations
from .parts.events import Events
from .parts.files import Files
from .parts.following import Following
from .parts.functions import Helpers
from .parts.importing import Imports
from .parts.rules import Visits
from .parts.storage import Loads, Storage
from .parts.threads import Threads
from .parts.tpcds import Tpcds
from .parts.tpch import Tpch
from .parts.wire import Wires
from .tables import details, summary

PARTS: Mapping[str, tuple[type, Callable[..., Findings]]] = {
    "tpch": (Tpch, Tpch.warm),
    "planning": (Tpch, Tpch.planning),
    "restart": (Tpch, Tpch.restart),
    "start": (Tpch, Tpch.start),
    "copy": (Tpch, Tpch.copy),
    "scale": (Tpch, Tpch.scale),
    "tpcds": (Tpcds, Tpcds.warm),
    "app": (Application, Application.reports),
    "threads": (Threads, Threads.tpch),
    "app-threads": (Threads, Threads.application),
    "dashboard": (Events, Events.warm),
    "clients": (Events, Events.clients),
    "transfer": (Wires, Wires.transfer),
    "latency": (Wires, Wires.latency),
    "rules": (Visits, Visits.rules),
    "functions": (Helpers, Helpers.inlining),
    "collations": (Collations, Collations.sorts),
    "import": (Imports, Imports.growth),
    "load": (Loads, Loads.beside_duckdb),
    "disk": (Storage, Storage.disk),
    "index": (Storage, Storage.index),
    "wide": (Storage, Storage.wide),
    "follow": (Following, Following.figures),
    "lakes": (Files, Files.lakes),
    "frames": (Files, Files.frames),
    "cluster": (Cluster, Cluster.workers),
}
"""Neighbours of one class share its servers and their data."""


def main() -> int:
    parser = _parser()
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}: the parts are {', '.join(PARTS)}")
    if given.scale <= 0 or given.runs <= 0:
        parser.error("--scale and --runs must be positive")
    options = Options(given.queries, given.scale, given.runs, given.postgresql)
    parts = [each for each in PARTS if each in (given.parts or PARTS)]
    found: dict[str, Findings] = {}
    for part, findings in _run(parts, options):
        found[part] = findings
        if options.scale == 1 and not given.dry_run:
            _record(part, findings)
    print(summary(figure for each in found.values() for figure in each.figures))
    if failed := [each for each in parts if each not in found]:
        print(f"\nThese parts failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    add(
        "--queries",
        type=Path,
        default=Path("../shared/yardstick/queries"),
        metavar="DIR",
        help="has tpch/ and tpcds/, each with schema.sql and q01.sql onwards",
    )
    add("--postgresql", type=Path, metavar="DIR", help="has initdb and postgres, if PATH has not")
    add("--scale", type=float, default=1, help="multiplies all data; only 1 is written down")
    add("--runs", type=int, default=5, help="timed runs, after one to warm up")
    add("--dry-run", action="store_true", help="print the figures, and write nothing")
    return parser


def _run(parts: Sequence[str], options: Options) -> Iterator[tuple[str, Findings]]:
    """The findings of each part that does not fail."""
    for body, neighbours in itertools.groupby(parts, lambda part: PARTS[part][0]):
        with ExitStack() as stack:
            loaded = cache(partial(body, options, stack))
            for part in neighbours:
                print(f"## {part}\n", flush=True)
                start = time.monotonic()
                try:
                    findings = PARTS[part][1](loaded())
                except (Failure, psycopg.Error) as failure:
                    print(f"FAILED: {failure}\n", file=sys.stderr, flush=True)
                    continue
                if findings.timings:
                    print(details(findings.timings), end="\n\n")
                if findings.figures:
                    print(summary(findings.figures), end="\n\n")
                print(f"That took {time.monotonic() - start:.0f} s.\n", flush=True)
                yield part, findings


def _record(part: str, findings: Findings) -> None:
    kept = read_kept() | {part: findings}
    write_kept({each: kept[each] for each in PARTS if each in kept})
    publish(read_kept())


if __name__ == "__main__":
    sys.exit(main())
