"""TPC-H or TPC-DS, query by query: Howdah over the wire beside DuckDB on its own tables."""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from .measure import compare
from .peers import Peer, duck, howdah

NAMES = {"tpch": "TPC-H", "tpcds": "TPC-DS"}
CACHE = Path(__file__).resolve().parent.parent / ".cache"


def generated(benchmark: str, scale: str) -> Path:
    """The folder of CSV files for this scale, made on first use."""
    folder = CACHE / f"{benchmark}-{scale}"
    if not folder.exists():
        CACHE.mkdir(exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=CACHE))
        program = Path(sys.executable).with_name("tpcgen-cli")
        subprocess.run(
            [program, benchmark, "csv", "-s", scale, "--output-dir", scratch], check=True
        )
        scratch.rename(folder)
    return folder


def load(peer: Peer, schema: Path, data: Path) -> float:
    """Create and fill the tables, and return the seconds that it took."""
    start = time.perf_counter()
    peer.run(schema.read_text())
    for table in re.findall(r"create table (\w+)", schema.read_text(), re.IGNORECASE):
        peer.load(table, data / f"{table}.csv")
    return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.tpc", description=__doc__)
    parser.add_argument("--queries", type=Path, required=True, help="has schema.sql and q*.sql")
    parser.add_argument("--benchmark", choices=NAMES, default="tpch")
    parser.add_argument("--scale", default="1")
    parser.add_argument("--runs", type=int, default=5, help="timed runs, after one to warm up")
    options = parser.parse_args()
    schema, queries = options.queries / "schema.sql", sorted(options.queries.glob("q*.sql"))
    if not queries or not schema.exists():
        parser.error(f"{options.queries} does not hold schema.sql and queries named q*.sql")

    data = generated(options.benchmark, options.scale)
    with howdah() as ours, duck() as theirs:
        loading = [load(peer, schema, data) for peer in (ours, theirs)]
        title = NAMES[options.benchmark]
        print(f"{title} at scale {options.scale}, the median of {options.runs} warm runs")
        print("loaded in {:.1f} s by Howdah and {:.1f} s by DuckDB".format(*loading))
        texts = {query.stem: query.read_text() for query in queries}
        return 0 if compare(ours, theirs, texts, options.runs) else 1


if __name__ == "__main__":
    sys.exit(main())
