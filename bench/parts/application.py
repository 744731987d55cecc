"""An ordinary application's reports, first and warm, beside DuckDB on its own tables."""

from contextlib import ExitStack

from .. import parcels
from ..figures import Findings, Timings
from ..measure import mean_figure, medians, time_once, worst_figure
from ..options import Options
from ..peers import duck, howdah


class Application:
    def __init__(self, options: Options, stack: ExitStack) -> None:
        self._options = options
        self._peers = [stack.enter_context(howdah()), stack.enter_context(duck())]
        for peer in self._peers:
            parcels.load(peer, options.rows(parcels.PARCELS))

    def reports(self) -> Findings:
        first, warm = (Timings(["Howdah", "DuckDB"], {}) for _ in range(2))
        for name, query in parcels.REPORTS.items():
            runs = [time_once(name, self._peers, query) for _ in range(self._options.runs + 1)]
            first.queries[name], warm.queries[name] = runs[0], medians(runs[1:])
        figures = [
            mean_figure("an application's reports, warm", warm, "DuckDB", 0.6),
            worst_figure(warm, 2),
            mean_figure("their first runs", first, "DuckDB", 1.5),
        ]
        return Findings(figures, warm)
