"""Plans a query or a write, through the cache."""

from operator import is_

from ...planner.parse import syntax as s
from ...planner.plan.operators import Plan
from ...planner.validate import validate
from ...values.types import Type
from .execution import Execution
from .plan_cache import PLANNING_SETTINGS, PlanKey, Planned


def plan_statement(
    command: s.Query | s.Write,
    text: str,
    parameter_types: tuple[Type | None, ...],
    execution: Execution,
) -> Planned:
    """Validate `command`, which `text` spells. A parameter's type is inferred where it is None."""
    cache, key = execution.state.engine.plans, _key(text, parameter_types, execution)
    if planned := cache.get(key):
        return planned
    validated = validate(
        command, execution.catalog, execution, parameter_types, infer_parameters=False
    )
    planned = Planned(validated)
    cache.put(key, planned)
    if validated.parameter_types != parameter_types:
        cache.put(key._replace(parameter_types=validated.parameter_types), planned)
    return planned


def plan_prepared(command: s.Query | s.Write, execution: Execution) -> Planned:
    """Of the execution's own statement. It spares the cache's key while nothing has changed."""
    prepared, catalog = execution.prepared, execution.transaction.snapshot.catalog
    circumstances = (catalog, execution.state.authority, execution.settings)
    for known, planned in prepared.recent:
        if all(map(is_, known, circumstances)):
            return planned
    assert prepared.statement is not None
    planned = plan_statement(command, prepared.statement.text, prepared.parameter_types, execution)
    prepared.recent[:] = [(circumstances, planned)] * planned.validated.cacheable
    return planned


def optimized_plan(planned: Planned, execution: Execution) -> Plan:
    """The joins are ordered again once a table has doubled or halved."""
    accesses = planned.validated.accesses
    sizes: tuple[int, ...] = ()
    if len(accesses) > 1:
        statistics = execution.catalog.statistics
        sizes = tuple([statistics(each.oid).row_count.bit_length() for each in accesses])
    optimized = planned.optimized
    if optimized is None or optimized[1] != sizes:
        optimized = planned.optimized = (execution.optimize(planned.validated.plan).plan, sizes)
    return optimized[0]


def _key(text: str, parameter_types: tuple[Type | None, ...], execution: Execution) -> PlanKey:
    state, settings, authority = execution.state, execution.settings, execution.state.authority
    catalog = execution.transaction.snapshot.catalog
    temporary = catalog.schema(state.database.oid, state.backend.temporary_name)
    return PlanKey(
        text,
        parameter_types,
        catalog.version,
        (authority.role_oid, authority.catalog.version),
        state.database.oid,
        temporary and temporary.oid,
        tuple([settings[name] for name in PLANNING_SETTINGS]),
    )
