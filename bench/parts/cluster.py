"""TPC-H at scale 10 on one Ray worker and on two, each pinned to a core of its own."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from .. import servers
from ..figures import Figure, Findings, Timings
from ..measure import Failure, mean_figure, median_milliseconds, require_agreement
from ..nodes import ray_cluster
from ..options import Options
from ..peers import Wire, connect, duck_on_parquet
from .tpch import load

_NODE_MEMORY = 7 << 30
_OBJECT_MEMORY = 2 << 30
_VALUE_BYTES = 8


class Cluster:
    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._runs = options.runs
        self._data = options.tpc("tpch", 10)
        self._directory = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "data"
        with self._served() as client:
            load(client, self._data)

    def workers(self) -> Findings:
        """The two clusters do not fit into memory together, so they do not take turns."""
        times: dict[str, list[float]] = {name: [] for name in self._data.queries}
        handled = Counter[str]()
        with duck_on_parquet(self._data) as judge:
            answers = {name: judge.run(query) for name, query in self._data.queries.items()}
        for count in (2, 1):
            nodes = ray_cluster(count, memory=_NODE_MEMORY, objects=_OBJECT_MEMORY, pinned=True)
            with nodes as (address, _), self._served("--ray", address) as client:
                client.run("set howdah.distribute = always")
                for name, query in self._data.queries.items():
                    ask = partial(client.run, query)
                    require_agreement(name, [ask, partial(answers.__getitem__, name)])
                    times[name] += median_milliseconds([ask], self._runs)
                    if count > 1:
                        handled += _bytes_of(name, query, client)
        timings = Timings(["two workers", "one worker"], times)
        server, scanned = handled["server"] / 1e6, handled["scanned"] / 1e6
        figures = [
            mean_figure("TPC-H at scale 10, on two workers", timings, "one worker", 1 / 1.6),
            Figure("the bytes that its server handles", server, scanned, "MB", "scanned", 0.05),
        ]
        return Findings(figures, timings)

    @contextmanager
    def _served(self, *options: str) -> Iterator[Wire]:
        server = servers.Howdah(self._directory, ["--memory", "2GB", *options])
        try:
            server.start()
            with connect(server.dsn) as client:
                yield client
        finally:
            server.stop()


def _bytes_of(name: str, query: str, client: Wire) -> Counter[str]:
    """A scan counts for 8 bytes of each column that it passes on, in each row that it reads."""
    [[[explained]]] = client.run(f"explain (analyze, verbose, format json) {query}")
    found = Counter[str]()

    def visit(node: Mapping, on_server: bool) -> None:
        if node["Node Type"] == "Gather":
            is_servers = not node["Workers Planned"]
            found["server"] += node.get("Bytes Exchanged", 0) * (on_server != is_servers)
            found["nodes"] = max(found["nodes"], node.get("Nodes", 0))
            on_server = is_servers
        elif node["Node Type"] == "Seq Scan":
            rows = node["Actual Rows"] + node.get("Rows Removed by Filter", 0)
            size = rows * node["Actual Loops"] * len(node.get("Output", ())) * _VALUE_BYTES
            found.update(scanned=size, server=size * on_server)
        for child in node.get("Plans", ()):
            visit(child, on_server)

    visit(explained["Plan"], True)
    if found["nodes"] < 2:
        raise Failure(f"{name} did not run on both nodes")
    return found
