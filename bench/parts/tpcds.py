"""TPC-DS, warm, beside DuckDB on its own tables."""

from contextlib import ExitStack

from ..figures import Findings
from ..measure import mean_figure, take_turns
from ..options import Options
from ..peers import duck, howdah


class Tpcds:
    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._options = options
        self._data = data = options.tpc("tpcds")
        self._peers = {
            "Howdah": stack.enter_context(howdah()),
            "DuckDB": stack.enter_context(duck()),
        }
        for peer in self._peers.values():
            peer.run(data.schema)
            for table in data.tables:
                peer.load(table, data.csv(table))

    def warm(self) -> Findings:
        timings = take_turns(self._peers, self._data.queries, self._options.runs)
        return Findings([mean_figure("TPC-DS, warm", timings, "DuckDB", 0.7)], timings)
