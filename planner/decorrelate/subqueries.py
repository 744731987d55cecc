"""One scalar, EXISTS or ARRAY subquery, as an expression over columns joined to the outer side."""

from ...values.datum import Array
from ...values.functions import builtin
from ...values.types import ANYARRAY, ANYNONARRAY
from ..facts.nulls import is_null_given
from ..plan.expressions import (
    TRUE,
    AggregateCall,
    Call,
    Coalesce,
    Expr,
    IsNull,
    Literal,
    Not,
    Ref,
    Subquery,
    SubqueryKind,
)
from ..plan.operators import ONE_ROW, Aggregate, Filter, Plan, Project
from ..plan.properties import free_columns, has_subquery, is_volatile, substitute
from .building import count_rows, extend, named, only_if
from .empty import or_empty_value
from .existence import for_existence
from .outer import Outer


def join_subquery(subquery: Subquery, outer: Outer, guard: Expr) -> Expr:
    """The value of `subquery`. It may hold subqueries that were nested in the select list."""
    match subquery.kind:
        case SubqueryKind.EXISTS:
            count = count_rows()
            outer.summarize(for_existence(subquery.plan), (count,), guard)
            return Not(IsNull(Ref(count.column)))
        case SubqueryKind.ARRAY:
            return _array(subquery, outer, guard)
        case _:
            return _scalar(subquery.plan, outer, guard)


def _array(subquery: Subquery, outer: Outer, guard: Expr) -> Expr:
    element = Ref(subquery.plan.output[0])
    function = builtin("array_agg", ANYARRAY if element.type.element else ANYNONARRAY)
    elements = named("array", AggregateCall(function, (element,), subquery.type))
    outer.summarize(subquery.plan, (elements,), guard)
    return Coalesce((Ref(elements.column), Literal(Array(), subquery.type)), subquery.type)


def _scalar(plan: Plan, outer: Outer, guard: Expr) -> Expr:
    rows, value = _without_projections(plan, Ref(plan.output[0]))
    match rows:
        case _ if rows == ONE_ROW:
            return value
        case Filter(input, condition) if input == ONE_ROW:
            return only_if(condition, value)
        case Aggregate(keys=(), grouping_sets=None):
            return _aggregated(rows, value, outer, guard)
        case _:
            return _looked_up(rows, value, outer, guard) or _checked(plan, outer, guard)


def _without_projections(plan: Plan, value: Expr) -> tuple[Plan, Expr]:
    """The operator under the projections at the top of `plan`, and `value` in its terms."""
    if isinstance(plan, Project) and (isinstance(value, Ref) or _can_be_repeated(plan)):
        definitions = {each.column: each.expression for each in plan.bindings}
        return _without_projections(plan.input, substitute(value, definitions))
    return plan, value


def _can_be_repeated(project: Project) -> bool:
    return not any(is_volatile(each) or has_subquery(each) for each in project.expressions)


def _aggregated(aggregate: Aggregate, value: Expr, outer: Outer, guard: Expr) -> Expr:
    results = {each.column: or_empty_value(each, each.column) for each in aggregate.calls}
    total = substitute(value, results)
    is_per_group = free_columns(value).issubset(results) and not is_volatile(value)
    if is_per_group and total == value and is_null_given(value, results.keys()):
        # There are fewer groups than outer rows, and no group means NULL as it should.
        result = named("value", value)
        outer.summarize(aggregate.input, aggregate.calls, guard, then=(result,))
        return Ref(result.column)
    outer.summarize(aggregate.input, aggregate.calls or (count_rows(),), guard)
    return total


def _looked_up(rows: Plan, value: Expr, outer: Outer, guard: Expr) -> Expr | None:
    if isinstance(value, Ref) and value.column in rows.output:
        return value if outer.look_up(rows, guard) else None
    found = named("found", TRUE)
    if outer.look_up(extend(rows, [found]), guard):
        return only_if(Ref(found.column), value)
    return None


def _checked(plan: Plan, outer: Outer, guard: Expr) -> Expr:
    """The error for a second row is raised where the value is used, so only if a row gets there."""
    column = plan.output[0]
    count = count_rows()
    value = named(column.name, AggregateCall(builtin("any_value"), (Ref(column),), column.type))
    outer.summarize(plan, (count, value), guard)
    return Call(builtin("$check_single"), (Ref(count.column), Ref(value.column)), column.type)
