"""TPC-H, query by query: Howdah over the wire beside DuckDB on its own tables."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from .measure import agree, median_milliseconds
from .peers import Peer, duck, howdah

CACHE = Path(__file__).resolve().parent.parent / ".cache"


def generated(scale: str) -> Path:
    """The folder of CSV files for this scale, made on first use."""
    folder = CACHE / f"tpch-{scale}"
    if not folder.exists():
        CACHE.mkdir(exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=CACHE))
        program = Path(sys.executable).with_name("tpcgen-cli")
        subprocess.run([program, "tpch", "csv", "-s", scale, "--output-dir", scratch], check=True)
        scratch.rename(folder)
    return folder


def load(peer: Peer, schema: Path, data: Path) -> float:
    """Create and fill the tables, and return the seconds that it took."""
    start = time.perf_counter()
    peer.run(schema.read_text())
    for csv in sorted(data.glob("*.csv")):
        peer.load(csv.stem, csv)
    return time.perf_counter() - start


def compare(ours: Peer, theirs: Peer, queries: list[Path], runs: int) -> bool:
    """Print a line for each query, and say whether all answers agreed."""
    print(f"{'query':8}{'Howdah ms':>11}{'DuckDB ms':>11}{'ratio':>8}")
    timings: list[list[float]] = []
    all_agree = True
    for query in queries:
        actions = [partial(peer.run, query.read_text()) for peer in (ours, theirs)]
        same = agree(*(action() for action in actions))
        all_agree &= same
        timings.append(median_milliseconds(actions, runs))
        _print_line(query.stem, *timings[-1], note="" if same else "  THE ANSWERS DIFFER")
    means = [statistics.geometric_mean(each) for each in zip(*timings, strict=True)]
    _print_line("geomean", *means, note="")
    return all_agree


def _print_line(name: str, ours: float, theirs: float, *, note: str) -> None:
    print(f"{name:8}{ours:11.1f}{theirs:11.1f}{ours / theirs:8.2f}{note}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.tpch", description=__doc__)
    parser.add_argument("--queries", type=Path, required=True, help="has schema.sql and q*.sql")
    parser.add_argument("--scale", default="1")
    parser.add_argument("--runs", type=int, default=5, help="timed runs, after one to warm up")
    options = parser.parse_args()
    schema, queries = options.queries / "schema.sql", sorted(options.queries.glob("q*.sql"))
    if not queries or not schema.exists():
        parser.error(f"{options.queries} does not hold schema.sql and queries named q*.sql")

    data = generated(options.scale)
    with howdah() as ours, duck() as theirs:
        loading = [load(peer, schema, data) for peer in (ours, theirs)]
        print(f"TPC-H at scale {options.scale}, the median of {options.runs} warm runs")
        print("loaded in {:.1f} s by Howdah and {:.1f} s by DuckDB".format(*loading))
        return 0 if compare(ours, theirs, queries, options.runs) else 1


if __name__ == "__main__":
    sys.exit(main())
