"""ORDER BY, LIMIT and OFFSET inside a subquery. Joins keep no order, so it becomes columns."""

from dataclasses import dataclass, replace

from ...values.functions import builtin
from ...values.types import BOOL, INT8
from ..plan.expressions import (
    TRUE,
    AggregateCall,
    Call,
    Case,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    Literal,
    Ref,
    SortKey,
    When,
)
from ..plan.operators import (
    ONE_ROW,
    Aggregate,
    Binding,
    Filter,
    Join,
    Limit,
    LockRows,
    Plan,
    Project,
    ProjectSet,
    SetOperation,
    Sort,
    Unary,
    Union,
    Values,
    Window,
    With,
)
from ..plan.properties import disjunction
from .building import exists, extend, is_not_false, named, numbered, passing_also, with_positions

_ORDER_SENSITIVE = ("array_agg", "string_agg", "json_", "jsonb_")
"""How the names of the aggregates start whose result shows the order of their input."""


@dataclass(frozen=True, slots=True)
class Ordered:
    """The rows of a plan in any order, with the columns to sort by to get their order back."""

    plan: Plan
    columns: tuple[Column, ...] = ()
    keys: tuple[SortKey, ...] = ()

    def sort(self, plan: Plan) -> Plan:
        return Sort(plan, self.keys) if self.keys else plan

    def then_by(self, plan: Plan, *columns: Column) -> "Ordered":
        keys = (SortKey(Ref(column)) for column in columns)
        return Ordered(plan, (*self.columns, *columns), (*self.keys, *keys))


def expose_order(plan: Plan, *, of_unions: bool = True) -> Ordered:
    """The order of an ORDER BY, a set-returning call, VALUES, or the branches of UNION ALL.

    SQL promises only the first, but queries such as `ARRAY(SELECT unnest(a))` count on the others.
    """
    match plan:
        case Sort(input, keys):
            bindings = [_sort_column(key.expression, input) for key in keys]
            columns = tuple(each.column for each in bindings)
            exposed = (replace(k, expression=Ref(c)) for k, c in zip(keys, columns, strict=True))
            return Ordered(extend(input, dict.fromkeys(bindings)), columns, tuple(exposed))
        case Values(_, rows) if len(rows) > 1:
            return Ordered(plan).then_by(*with_positions(plan))
        case Union() if of_unions:
            return _of_union(plan)
        case Project() | Filter() | With() | Limit() | LockRows() | ProjectSet():
            return _through(plan, expose_order(plan.input, of_unions=of_unions))
        case _:
            return Ordered(plan)


def in_input_order(input: Plan, calls: tuple[Binding, ...]) -> tuple[Plan, tuple[Binding, ...]]:
    """Aggregate calls that state the order which they would get from `input`, and their input."""
    if not any(_follows_input(each.expression) for each in calls):
        return input, calls
    ordered = expose_order(input)

    def with_order(call: Expr) -> Expr:
        return replace(call, order=ordered.keys) if _follows_input(call) else call

    return ordered.plan, tuple(each.map_parts(Expr, with_order) for each in calls)


def needs_ordered_input(plan: Plan, is_observed: bool) -> bool:
    """Whether the order of the input of `plan` can show, given whether that of its rows can."""
    match plan:
        case Join() | Sort() | SetOperation():
            return False
        case Aggregate():
            return any(map(_follows_input, plan.expressions))
        case Window(order=order):
            return not order
        case _:
            return is_observed or isinstance(plan, Limit)


def is_one_row(plan: Plan) -> bool:
    """Whether `plan` is a query without FROM or WHERE."""
    while isinstance(plan, Project):
        plan = plan.input
    return isinstance(plan, Values) and len(plan.rows) == 1


def _follows_input(call: Expr) -> bool:
    return (
        isinstance(call, AggregateCall)
        and call.function.name.startswith(_ORDER_SENSITIVE)
        and not (call.order or call.distinct)
    )


def _sort_column(expression: Expr, input: Plan) -> Binding:
    if isinstance(expression, Ref) and expression.column in input.output:
        return Binding.passing(expression.column)
    return named("sort_key", expression)


def _through(plan: Unary, below: Ordered) -> Ordered:
    match plan:
        case ProjectSet() if below.keys or is_one_row(plan.input):
            ordinality = plan.ordinality or Column.new("ordinality", INT8)
            return below.then_by(replace(plan, input=below.plan, ordinality=ordinality), ordinality)
        case _ if not below.keys:
            return Ordered(plan)
        case Project():
            return replace(below, plan=passing_also(plan, below.plan, below.columns))
        case Limit():
            return replace(below, plan=replace(plan, input=below.sort(below.plan)))
        case _:
            return replace(below, plan=replace(plan, input=below.plan))


def _of_union(union: Union) -> Ordered:
    def placed(number: int, branch: Plan) -> Plan:
        ordered = expose_order(branch)
        plan, place = ordered.plan, Literal(0, INT8)
        if ordered.keys:
            plan, column = numbered(plan, order=ordered.keys)
            place = Ref(column)
        added = named("branch", Literal(number, INT8)), named("position", place)
        return Project(plan, (*map(Binding.passing, branch.output), *added))

    columns = Column.new("branch", INT8), Column.new("position", INT8)
    branches = tuple(placed(number, branch) for number, branch in enumerate(union.branches))
    return Ordered(union).then_by(Union((*union.columns, *columns), branches), *columns)


_ZERO = Literal(0, INT8)


def within_limit(limit: Limit, number: Column) -> list[Expr]:
    """The conditions under which `limit` keeps the row with this `number`, counted from 1."""
    match limit.count, limit.offset or _ZERO:
        case Literal(int(count)), Literal(int(offset)) if (
            min(count, offset) >= 0 and count + offset < 2**63
        ):
            last = Compare(Comparison.LE, Ref(number), Literal(count + offset, INT8))
            first = Compare(Comparison.GT, Ref(number), Literal(offset, INT8))
            return [last, first] if offset else [last]
        case count, offset:
            skipped = Coalesce((offset, _ZERO), INT8)
            conditions = [_is_valid(limit), Compare(Comparison.GT, Ref(number), skipped)]
            if count is not None:
                place = Call(builtin("-", INT8, INT8), (Ref(number), skipped), INT8)
                conditions.append(is_not_false(Compare(Comparison.LE, place, count)))
            return conditions


def _is_valid(limit: Limit) -> Expr:
    """True, or else the error that `limit` itself raises for a negative number."""
    numbers = filter(None, [limit.count, limit.offset])
    is_negative = disjunction(Compare(Comparison.LT, each, _ZERO) for each in numbers)
    error = exists(Limit(ONE_ROW, limit.count, limit.offset))
    return Case((When(is_negative, error),), TRUE, BOOL)
