"""Sends a plan to the cluster, as far as `howdah.distribute` asks for that."""

from collections.abc import Generator
from contextlib import contextmanager

from ...planner.plan.operators import Plan
from ...planner.plan.properties import is_volatile
from ...planner.stages import Staged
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
            return stages_of(plan, context.catalog, cluster.connect()[1], always=always)
    except SqlError as error:
        if always or error.state is not _UNREACHABLE:
            raise
        context.notify(Notice(error.message, error.state, "WARNING", "The server does the work."))
        return None


def distributed(
    staged: Staged, context: PlanContext, cluster: Cluster, profile: operators.Profile | None
) -> Batches:
    runtime, storage = PlanRuntime(context), context.transaction.store.folder.place.location
    has_effects = is_volatile(staged.root)

    def batches() -> Batches:
        with reaching(cluster):
            publisher, _ = cluster.connect()
            yield from run_staged(
                staged, runtime, publisher, storage, profile, has_effects=has_effects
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
