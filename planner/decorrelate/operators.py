"""Walks a plan from the top, and rids each operator of the subqueries that need a join."""

from dataclasses import replace

from ...values.errors import unsupported
from ..plan.build import selected
from ..plan.copy import renew
from ..plan.expressions import TRUE, Expr, Literal, Not, Or, Subquery, SubqueryKind, map_fixed_parts
from ..plan.operators import (
    ONE_ROW,
    Aggregate,
    Binding,
    Filter,
    Join,
    JoinKind,
    Limit,
    Plan,
    Project,
    Sort,
    Unary,
    Union,
    Values,
    Window,
    With,
)
from ..plan.properties import (
    conjunction,
    conjuncts,
    free_columns,
    is_lateral,
    is_volatile,
    node_kinds,
)
from ..plan.tree import memoized
from .building import SharedPlans, as_left_join, extend, named
from .existence import for_existence
from .expressions import SubqueryRemover, needs_join, subqueries_of
from .lateral import unnest_lateral
from .links import with_subquery_as_key
from .ordering import Ordered, expose_order, in_input_order, needs_ordered_input
from .outer import Outer
from .push import as_projection


def decorrelate(plan: Plan) -> Plan:
    """`plan` without ANY subqueries, correlated subqueries, and the lateral joins that can go."""
    return _decorrelate(plan, is_ordered=True)


def _decorrelate(plan: Plan, *, is_ordered: bool) -> Plan:
    """`is_ordered` says whether the order of the rows can show in the result."""
    if node_kinds(plan).isdisjoint((Subquery, Join)):
        return plan
    while (unnested := _unnest(plan, is_ordered)) is not plan:
        plan = unnested
    if subqueries_of(plan):
        plan = plan.map_parts(Expr, _inside_subqueries)
    if isinstance(plan, With):
        input, body = _decorrelate(plan.input, is_ordered=is_ordered), decorrelate(plan.body)
        return plan.map_parts(Plan, lambda each: input if each is plan.input else body)
    is_ordered = needs_ordered_input(plan, is_ordered)
    return plan.map_parts(Plan, lambda input: _decorrelate(input, is_ordered=is_ordered))


def _inside_subqueries(expression: Expr) -> Expr:
    if isinstance(expression, Subquery):
        return _decorrelated(expression)
    if not subqueries_of(expression):
        return expression
    return expression.map_parts(Expr, _inside_subqueries)


@memoized
def _decorrelated(subquery: Subquery) -> Subquery:
    """Remembered, because the executor runs a subquery once for all places that share the node."""
    return subquery.map_parts(Plan, decorrelate)


def _unnest(plan: Plan, is_ordered: bool) -> Plan:
    match plan:
        case Join() if is_lateral(plan) and not needs_join(plan, plan.inputs):
            return unnest_lateral(plan)
        case Limit() if deferred := _with_subqueries_after(plan):
            return deferred
        case Window() | Aggregate() if (apart := _with_fixed_parts_apart(plan)) is not plan:
            return apart
        case Aggregate() if needs_join(plan, [plan.input, plan]):
            return _aggregate(plan)
        case _ if not needs_join(plan, plan.inputs):
            return plan
        case Join() | Filter(Join()) if linked := with_subquery_as_key(plan):
            return linked
        case Join():
            return selected(_join(plan), plan.output)
        case Values():
            return as_projection(plan)
        case Limit():
            return plan.map_parts(Expr, _as_scalar_subquery)
        case Unary(input):
            keeps_order = needs_ordered_input(plan, is_ordered)
            rows = expose_order(input, of_unions=False) if keeps_order else Ordered(input)
            return _filter(plan, rows) if isinstance(plan, Filter) else _unary(plan, rows)
        case _:
            raise AssertionError(f"a subquery in {type(plan).__name__}")


def _with_fixed_parts_apart(plan: Window | Aggregate) -> Plan:
    """A join under the operator would give its value to rows, where these parts do not look."""

    def apart(part: Expr) -> Expr:
        is_constant = free_columns(part).isdisjoint(plan.output)
        return _as_scalar_subquery(part) if is_constant and needs_join(part, ()) else part

    return plan.map_parts(Expr, lambda call: map_fixed_parts(call, apart))


def _unary(plan: Unary, input: Ordered) -> Plan:
    outer = Outer(input.plan)
    rewritten = plan.map_parts(Expr, SubqueryRemover(outer).remove)
    rewritten = replace(rewritten, input=input.sort(outer.plan))
    return outer.shared.around(selected(rewritten, plan.output))


def _aggregate(plan: Aggregate) -> Plan:
    keys = [each.column for each in plan.keys]
    if any(not free_columns(each).isdisjoint(keys) for each in subqueries_of(plan)):
        raise unsupported("a correlated subquery in a direct argument of an ordered-set aggregate")
    input, calls = in_input_order(plan.input, plan.calls)
    return _unary(replace(plan, calls=calls), Ordered(input))


def _with_subqueries_after(limit: Limit) -> Plan | None:
    """Moves the subqueries of a select list above its LIMIT, so that they run for few rows."""
    sort = limit.input if isinstance(limit.input, Sort) else None
    select = sort.input if sort else limit.input
    if not isinstance(select, Project):
        return None
    keys = free_columns(conjunction(sort.expressions if sort else ()))
    late = {
        each.column: each
        for each in select.bindings
        if needs_join(each.expression, [select.input])
        and not (each.column in keys or is_volatile(each))
    }
    if not late:
        return None
    rows = extend(select.input, (each for each in select.bindings if each.column not in late))
    limited = replace(limit, input=replace(sort, input=rows) if sort else rows)
    return selected(extend(limited, late.values()), limit.output)


def _as_scalar_subquery(expression: Expr) -> Expr:
    """An expression that reads no input, with an operator of its own to put joins under."""
    select = Project(ONE_ROW, (named("value", expression),))
    return Subquery(SubqueryKind.SCALAR, select, expression.type)


def _filter(plan: Filter, input: Ordered) -> Plan:
    """As in PostgreSQL, the plain conditions come first. Each subquery sees only what is left."""
    outer = Outer(input.plan)
    conditions = conjuncts(plan.condition)
    outer.filter(each for each in conditions if not needs_join(each, [plan.input]))
    joined = [each for each in conditions if needs_join(each, [plan.input])]
    for each in sorted(joined, key=lambda condition: not _tests_rows(condition)):
        _require(each, outer)
    return outer.shared.around(selected(input.sort(outer.plan), plan.output))


def _tests_rows(condition: Expr) -> bool:
    """Whether it is EXISTS, ANY or a negation of those, which makes a semi or an anti join."""
    tested = condition.operand if isinstance(condition, Not) else condition
    return isinstance(tested, Subquery) and tested.kind is not SubqueryKind.SCALAR


def _require(condition: Expr, outer: Outer) -> None:
    remover = SubqueryRemover(outer)
    match condition:
        case Subquery(SubqueryKind.ANY):
            _require(remover.expand_any(condition, TRUE, null_is_false=True), outer)
        case Not(Subquery(SubqueryKind.ANY) as subquery):
            found = remover.expand_any(subquery, TRUE, null_is_false=False)
            for each in found.operands if isinstance(found, Or) else [found]:
                _require(Not(each), outer)
        case Not(Not(operand)):
            _require(operand, outer)
        case Subquery(SubqueryKind.EXISTS, subplan) if outer.is_read_by(subplan):
            outer.join(JoinKind.SEMI, for_existence(subplan))
        case Not(Subquery(SubqueryKind.EXISTS, subplan)) if outer.is_read_by(subplan):
            outer.join(JoinKind.ANTI, for_existence(subplan))
        case _:
            outer.filter([remover.remove(condition, null_is_false=True)])


def _join(join: Join) -> Plan:
    """Moves a join's condition to a filter, whose input can then be joined to the subqueries."""
    match join.kind:
        case JoinKind.INNER:
            return Filter(replace(join, condition=TRUE), join.condition)
        case JoinKind.RIGHT:
            return _join(as_left_join(join))
        case JoinKind.FULL:
            return _full_join(join)
        case _:
            conditions = conjuncts(join.condition)
            joined = [each for each in conditions if needs_join(each, join.inputs)]
            if not free_columns(conjunction(joined)).isdisjoint(join.left.output):
                # The join becomes lateral, and the other conditions keep its pairs few.
                joined = conditions
            rest = conjunction(each for each in conditions if each not in joined)
            return Join(join.kind, join.left, Filter(join.right, conjunction(joined)), rest)


def _full_join(join: Join) -> Plan:
    shared = SharedPlans()
    left, right = shared.share(join.left, "left_rows"), shared.share(join.right, "right_rows")
    nulls = (named(each.name, Literal(None, each.type)) for each in join.left.output)
    unmatched = Join(JoinKind.ANTI, right, left, join.condition)
    branches = (
        selected(Join(JoinKind.LEFT, left, right, join.condition), join.output),
        Project(unmatched, (*nulls, *map(Binding.passing, join.right.output))),
    )
    return shared.around(Union(join.output, tuple(map(renew, branches))))
