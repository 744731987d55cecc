"""Whether a plan goes to the cluster, and in what stages."""

from ...catalog.reader import CatalogReader
from ...planner.plan.operators import Plan
from ...planner.plan.tree import memoized
from ...planner.stages import Staged, StagingPolicy, cut
from ...planner.stages.exchanges import row_bytes
from ...planner.stages.stage import Intake, scans_in

_MOST_GATHERED = 0.25
"""Of the bytes scanned. To bring more to the server is slower than to read them there."""


def stages_of(plan: Plan, catalog: CatalogReader, workers: int, *, always: bool) -> Staged | None:
    known = _cuts(plan)
    if workers not in known:
        known[workers] = cut(plan, catalog, StagingPolicy(workers))
    staged = known[workers]
    return staged if staged and (always or _pays(staged, catalog)) else None


@memoized
def _cuts(plan: Plan) -> dict[int, Staged | None]:
    """By the number of workers. A cut is right whatever the statistics have since become."""
    return {}


def _pays(staged: Staged, catalog: CatalogReader) -> bool:
    scanned = gathered = 0.0
    for plan, on_server in [(staged.root, True), *((s.plan, s.on_server) for s in staged.stages)]:
        for scan in scans_in(plan):
            origin = scan.relation.origin if isinstance(scan.relation, Intake) else None
            if isinstance(origin, int):
                source = staged.stages[origin]
                gathered += source.rows * source.row_bytes * (on_server and not source.on_server)
            elif origin and not on_server:
                scanned += catalog.statistics(origin.oid).row_count * row_bytes(scan.columns)
    return gathered <= scanned * _MOST_GATHERED
