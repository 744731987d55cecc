"""Sends a plan to the cluster, as far as `howdah.distribute` asks for that."""

from collections.abc import Generator
from contextlib import contextmanager

from ...catalog.objects import Table
from ...formats.external import scan_of
from ...planner.plan.operators import Plan
from ...planner.plan.properties import is_volatile
from ...planner.stages import Staged
from ...planner.stages.stage import scans_in
from ...values.errors import Notice, SqlError, SqlState
from .. import operators
from ..cluster.choice import stages_of
from ..cluster.coordinator import run_staged
from ..cluster.link import Cluster
from ..cluster.messages import Unreachable
from ..commands.results import Batches
from .plan_runtime import PlanContext, PlanRuntime

_UNREACHABLE = SqlState.SYSTEM_ERROR
"""Not of class 08, which would tell a driver that its own connection is broken."""


def planned_stages(plan: Plan, context: PlanContext, cluster: Cluster) -> Staged | None:
    always = context.settings["howdah.distribute"] == "always"
    try:
        with reaching(cluster):
            (publisher, workers), runtime = cluster.connect(), PlanRuntime(context)
            relations = (each.relation for each in scans_in(plan))
            shared = frozenset(
                each.oid
                for each in relations
                if isinstance(each, Table)
                and each.source
                and (scan := scan_of(runtime.pieces(each)))
                and publisher.workers_see(scan, workers)
            )
            return stages_of(plan, context.catalog, workers, shared, always=always)
    except SqlError as error:
        if always or error.state is not _UNREACHABLE:
            raise
        context.notify(Notice(error.message, error.state, "WARNING", "The server does the work."))
        return None


def distributed(
    staged: Staged, context: PlanContext, cluster: Cluster, profile: operators.Profile | None
) -> Batches:
    runtime, transaction = PlanRuntime(context), context.transaction
    has_effects = is_volatile(staged.root)

    def batches() -> Batches:
        with reaching(cluster):
            publisher, _ = cluster.connect()
            yield from run_staged(
                staged, runtime, publisher, transaction, profile, has_effects=has_effects
            )

    return batches()


@contextmanager
def reaching(cluster: Cluster) -> Generator[None]:
    try:
        yield
    except Unreachable as cause:
        message = f'no Ray cluster is reachable at "{cluster.address}": {cause}'
        hint = "With howdah.distribute set to never, the server does all the work."
        raise SqlError(_UNREACHABLE, message, hint=hint) from None
