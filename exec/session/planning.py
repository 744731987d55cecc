"""Plans a query or a write, through the cache."""

from operator import is_

from ...catalog.objects import Table, type_home
from ...planner.parse import syntax as s
from ...planner.plan.operators import Aggregate, Plan
from ...planner.plan.properties import node_kinds
from ...planner.validate import Constants, validate
from ...values.types import Type
from .execution import Execution
from .plan_cache import PLANNING_SETTINGS, PlanKey, Planned
from .prepared import Prepared, PreparedLiterals


def plan_statement(
    command: s.Query | s.Write,
    text: str,
    parameter_types: tuple[Type | None, ...],
    execution: Execution,
    fixed: Constants = (),
) -> Planned:
    """Validate `command`, which `text` spells. A parameter's type is inferred where it is None."""
    cache, key = execution.state.engine.plans, _key(text, parameter_types, fixed, execution)
    if planned := cache.get(key):
        return planned
    validated = validate(
        command,
        execution.catalog,
        execution,
        parameter_types,
        infer_parameters=False,
        fixed=fixed,
        variables=execution.prepared.variables,
    )
    planned = Planned(validated)
    cache.put(key, planned)
    if validated.parameter_types != parameter_types:
        cache.put(_key(text, validated.parameter_types, fixed, execution), planned)
    return planned


def plan_prepared(command: s.Query | s.Write, execution: Execution) -> Planned:
    """Plans the execution's own statement, without a cache lookup while nothing has changed."""
    prepared, circumstances = execution.prepared, _circumstances(execution)
    for known, planned in prepared.recent:
        if all(map(is_, known, circumstances)):
            return planned
    assert prepared.statement is not None
    text, reader, settings = prepared.statement.text, execution.catalog, execution.settings
    prepared.refresh_types(reader)
    fixed = prepared.reading.fixed(reader, settings) if prepared.keeps_literals else ()
    planned = plan_statement(command, text, prepared.parameter_types, execution, fixed)
    remember(planned, prepared, execution)
    return planned


def remember(planned: Planned, prepared: Prepared, execution: Execution) -> None:
    validated = planned.validated
    prepared.reading = PreparedLiterals.of(validated, execution.catalog, execution.settings)
    prepared.recent[:] = [(_circumstances(execution), planned)] * validated.cacheable


def _circumstances(execution: Execution) -> tuple[object, ...]:
    return execution.transaction.snapshot.catalog, execution.state.authority, execution.settings


def optimized_plan(planned: Planned, execution: Execution) -> Plan:
    """It is made again once a table has doubled or halved, or other views can answer."""
    oids = [each.oid for each in planned.validated.accesses]
    sizes: tuple[int, ...] = ()
    if Aggregate in node_kinds(planned.validated.plan):
        views = execution.catalog.views_on(oids)
        oids += [it.oid for kept, obstacle in views if not obstacle for it in kept.layers]
        sizes = tuple([bool(obstacle) for _, obstacle in views])
    if planned.has_indexes is None:
        planned.has_indexes = any(_has_more_than_keys(execution, each) for each in oids)
    if len(oids) > 1 or planned.has_indexes:
        statistics = execution.catalog.statistics
        sizes += tuple([statistics(each).row_count.bit_length() for each in oids])
    optimized = planned.optimized
    if optimized is None or optimized[1] != sizes:
        optimized = planned.optimized = (execution.optimize(planned.validated.plan).plan, sizes)
    return optimized[0]


def _has_more_than_keys(execution: Execution, oid: int) -> bool:
    """Whether a table has an index that the planner uses only while the table is large."""
    table = execution.catalog.object(oid)
    keys = [it for it in table.keys if len(it.columns) == 1] if isinstance(table, Table) else []
    return len(execution.catalog.indexes(oid)) > len(keys)


def _key(
    text: str, parameter_types: tuple[Type | None, ...], fixed: Constants, execution: Execution
) -> PlanKey:
    state, settings, authority = execution.state, execution.settings, execution.state.authority
    catalog = execution.transaction.snapshot.catalog
    temporary = catalog.schema(state.database.oid, state.backend.temporary_name)
    return PlanKey(
        text,
        parameter_types,
        tuple([each and type_home(each) for each in parameter_types]),
        catalog.version,
        (authority.role_oid, authority.catalog.version),
        state.database.oid,
        temporary and temporary.oid,
        tuple([settings[name] for name in PLANNING_SETTINGS]),
        fixed,
        execution.prepared.variables,
    )
