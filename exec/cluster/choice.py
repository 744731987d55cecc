"""Whether a plan goes to the cluster, and in what stages."""

from dataclasses import replace

from ...catalog.reader import CatalogReader
from ...planner.plan.operators import Plan
from ...planner.plan.tree import memoized
from ...planner.stages import Staged, StagingPolicy, cut
from ...planner.stages.exchanges import row_bytes
from ...planner.stages.stage import Intake, scans_in

_MOST_GATHERED = 0.25
"""Of the bytes scanned. To bring more to the server is slower than to read them there."""


def stages_of(
    plan: Plan, catalog: CatalogReader, workers: int, shared: frozenset[int], *, always: bool
) -> Staged | None:
    """`shared` has the OIDs of the tables of files that the workers can read."""
    known = _cuts(plan)
    if (workers, shared) not in known:
        known[workers, shared] = cut(
            plan, catalog, replace(StagingPolicy(workers), shared_files=shared)
        )
    staged = known[workers, shared]
    return staged if staged and (always or _pays(staged, catalog)) else None


@memoized
def _cuts(plan: Plan) -> dict[tuple[int, frozenset[int]], Staged | None]:
    """A cut is right whatever the statistics have since become."""
    return {}


def _pays(staged: Staged, catalog: CatalogReader) -> bool:
    scanned = gathered = 0.0
    plans = [(each.plan, each.on_server) for each in staged.stages]
    for plan, on_server in [(staged.root, staged.load is None), *plans]:
        for scan in scans_in(plan):
            origin = scan.relation.origin if isinstance(scan.relation, Intake) else None
            if isinstance(origin, int):
                source = staged.stages[origin]
                gathered += source.rows * source.row_bytes * (on_server and not source.on_server)
            elif origin and not on_server:
                scanned += catalog.statistics(origin.oid).row_count * row_bytes(scan.columns)
    return gathered <= scanned * _MOST_GATHERED
