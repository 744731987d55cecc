"""The schemas, queries and rows of the benchmarks. Rows are generated once, and kept in .cache."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import duckdb

from .measure import Failure

CACHE = Path(__file__).resolve().parent.parent / ".cache"


@dataclass(frozen=True)
class Tpc:
    """TPC-H or TPC-DS at one scale."""

    name: str
    scale: float
    texts: Path
    """A folder with schema.sql and q*.sql."""

    @cached_property
    def schema(self) -> str:
        if not (path := self.texts / "schema.sql").exists():
            raise Failure(f"there is no {path}: name the folder of the TPC queries with --queries")
        return path.read_text()

    @cached_property
    def queries(self) -> dict[str, str]:
        return {each.stem: each.read_text() for each in sorted(self.texts.glob("q*.sql"))}

    @property
    def tables(self) -> list[str]:
        return re.findall(r"create table (\w+)", self.schema, re.IGNORECASE)

    def csv(self, table: str) -> Path:
        folder = CACHE / f"{self.name}-{self.scale:g}"
        if not folder.exists():
            program = Path(sys.executable).with_name("tpcgen-cli")
            with made(folder) as scratch:
                options = ["--scale-factor", f"{self.scale:g}", "--output-dir", scratch]
                subprocess.run([program, self.name, "csv", *options], check=True)
        return folder / f"{table}.csv"

    def parquet(self, table: str) -> Path:
        """As DuckDB writes it by default, with the schema's types."""
        folder = CACHE / f"{self.name}-{self.scale:g}-parquet"
        if not folder.exists():
            with made(folder) as scratch, duckdb.connect() as database:
                database.execute("set enable_progress_bar = false").execute(self.schema)
                for each in self.tables:
                    empty = database.table(each)
                    types = dict(zip(empty.columns, map(str, empty.types), strict=True))
                    rows = database.read_csv(str(self.csv(each)), header=True, columns=types)
                    rows.write_parquet(str(scratch / f"{each}.parquet"))
        return folder / f"{table}.parquet"


@contextmanager
def made(folder: Path) -> Iterator[Path]:
    """A folder to fill, which gets its name only once it is whole."""
    CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as parent:
        scratch = Path(parent) / folder.name
        scratch.mkdir()
        yield scratch
        scratch.rename(folder)
