"""Lake tables beside the same Parquet files, and results as frames beside DuckDB's."""

import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from howdah.server import start

from ..figures import Figure, Findings
from ..measure import Failure, median_milliseconds
from ..options import Options

_LAKE_ROWS, _LAKE_FILES = 10_000_000, 20
_FRAME_ROWS = 1_000_000
_REPORT = (
    "select city, count(*), sum(price), max(day) from {} where n % 3 > 0 group by 1 order by 1"
)


def _sales(start: int, count: int) -> pa.Table:
    random = np.random.default_rng(start)
    cents = pa.array(random.integers(0, 100_000, count)).cast(pa.decimal128(20, 0))
    return pa.table(
        {
            "n": np.arange(start, start + count),
            "city": pa.array([f"city {each}" for each in range(200)]).take(
                random.integers(0, 200, count)
            ),
            "day": pa.array(random.integers(19_000, 20_000, count, np.int32), pa.date32()),
            "price": cents.view(pa.decimal128(12, 2)),
            "weight": random.random(count),
        }
    )


class Files:
    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._options = options
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

    def lakes(self) -> Findings:
        from deltalake import write_deltalake
        from pyiceberg.catalog.sql import SqlCatalog

        count, folder = int(_LAKE_ROWS * self._options.scale) // _LAKE_FILES, self._folder
        catalog = SqlCatalog("bench", uri="sqlite://", warehouse=folder.as_uri())
        catalog.create_namespace("lake")
        iceberg = catalog.create_table("lake.iceberg", _sales(0, 1).schema)
        for at in range(_LAKE_FILES):
            iceberg.append(rows := _sales(at * count, count))
            write_deltalake(folder / "lake/delta", rows, mode="append")
        return Findings([it for name in ("delta", "iceberg") for it in self._lake(name)])

    def frames(self) -> Findings:
        sales = _sales(0, int(_FRAME_ROWS * self._options.scale))
        with start() as server, duckdb.connect() as peer:
            server.register_table("given", sales)
            server.sql("create table sales as table given")
            peer.register("given", sales).execute("create table sales as from given")
            query = "select * from sales"
            if server.sql(query).to_arrow() != peer.sql(query).to_arrow_table():
                raise Failure("the two results differ")
            forms = {
                "Arrow": ("to_arrow", "to_arrow_table"),
                "pandas": ("to_pandas", "df"),
                "Polars": ("to_polars", "pl"),
            }

            def convert(engine: object, method: str) -> object:
                return getattr(engine.sql(query), method)()

            figures = []
            for name, (ours, theirs) in forms.items():
                actions = [partial(convert, server, ours), partial(convert, peer, theirs)]
                times = median_milliseconds(actions, self._options.runs)
                figures.append(Figure(f"a million rows as {name}", *times, "ms", "DuckDB", 2))
        return Findings(figures)

    def _lake(self, name: str) -> list[Figure]:
        table, plain = self._folder / "lake" / name, self._folder / f"plain_{name}"
        plain.mkdir()
        for each in table.rglob("*.parquet"):
            (plain / each.name).hardlink_to(each)

        def first(location: Path) -> object:
            with start() as server:
                [served] = server.register_files(location)
                return server.sql(_REPORT.format(served)).rows()

        if first(table) != first(plain):
            raise Failure(f"the {name} table and its files give different answers")
        runs = self._options.runs
        cold = median_milliseconds([partial(first, each) for each in (table, plain)], runs)
        with start() as server:
            queries = [_REPORT.format(each) for each in server.register_files(table, plain)]
            warm = median_milliseconds([partial(server.sql, each) for each in queries], runs)
        return [
            Figure(f"{which} report on {name.title()}", *times, "ms", "plain Parquet", 1.2)
            for which, times in (("the first", cold), ("a later", warm))
        ]
