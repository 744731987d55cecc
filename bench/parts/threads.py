"""What a second thread gains, beside what it gains DuckDB."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial

from .. import parcels
from ..figures import Figure, Findings
from ..measure import Peer, mean_figure, means, take_turns
from ..options import Options
from ..peers import duck, howdah
from . import tpch

_SPEEDUP = 1.8


class Threads:
    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._options = options

    def tpch(self) -> Findings:
        data = self._options.tpc("tpch")
        return self._compare("TPC-H", partial(tpch.load, data=data), data.queries)

    def application(self) -> Findings:
        load = partial(parcels.load, parcels=self._options.rows(parcels.PARCELS))
        return self._compare("an application's reports", load, parcels.REPORTS)

    def _compare(
        self, name: str, load: Callable[[Peer], None], queries: Mapping[str, str]
    ) -> Findings:
        with howdah(2) as two, howdah(1) as one, duck(2) as duck_two, duck(1) as duck_one:
            peers = {"two threads": two, "one thread": one}
            peers |= {"DuckDB, two": duck_two, "DuckDB, one": duck_one}
            for peer in peers.values():
                load(peer)
            timings = take_turns(peers, queries, self._options.runs)
        ours_two, ours_one, theirs_two, theirs_one = means(timings)
        ours, theirs = 100 * ours_two / ours_one, 100 * theirs_two / theirs_one
        figures = [
            mean_figure(f"{name}, on two threads", timings, "one thread", round(1 / _SPEEDUP, 3)),
            Figure("that time as a share of one thread's", ours, theirs, "%", "DuckDB"),
        ]
        return Findings(figures, timings)
