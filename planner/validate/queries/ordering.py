"""ORDER BY, DISTINCT and DISTINCT ON."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ....values.errors import SqlError, SqlState
from ....values.functions import overloads
from ....values.functions.declare import Kind
from ....values.types import INT8, UNKNOWN
from ...parse import syntax as s
from ...plan.expressions import Column, Compare, Comparison, Expr, Literal, Ref, SortKey, WindowCall
from ...plan.operators import Aggregate, Binding, Filter, Plan, Project, Sort, Window
from ...plan.properties import is_volatile, output_set
from ..building import can_repeat, column_for
from ..expressions.set_calls import set_call_depth
from ..expressions.sort_keys import sort_key
from ..names.clauses import Clause
from ..provenance import position_of
from ..types.coercion import resolved
from ..types.comparisons import check_groupable
from .select_list import OrderByScope, SelectList
from .set_returning import with_set_calls


@dataclass(frozen=True, slots=True)
class Ordering:
    """It knows values by their places in the select list."""

    keys: dict[int, SortKey]
    distinct: bool
    distinct_on: tuple[int, ...]
    width: int
    """How many of the values are shown. DISTINCT does not see the others."""

    def sort_keys(self, values: Sequence[Expr]) -> tuple[SortKey, ...]:
        return tuple(replace(key, expression=values[at]) for at, key in self.keys.items())

    def apply(self, plan: Plan, values: list[Expr]) -> tuple[Plan, list[Expr]]:
        if self.distinct:
            plan, values = _distinct(*with_set_calls(plan, values[: self.width]))
        elif self.keys or self.distinct_on:
            plan, values = computed(plan, values, self._postponed(values))
        if self.distinct_on:
            plan = self._first_of_each(plan, values)
        return (Sort(plan, self.sort_keys(values)) if self.keys else plan), values

    def _postponed(self, values: Sequence[Expr]) -> set[int]:
        """Volatile and set-returning items are computed after the sort, in its order."""
        if self.distinct_on:
            return set()
        sorts_by_sets = any(set_call_depth(values[at]) for at in self.keys)
        return {
            at
            for at, each in enumerate(values)
            if at not in self.keys
            and (not sorts_by_sets if set_call_depth(each) else is_volatile(each))
        }

    def _first_of_each(self, plan: Plan, values: Sequence[Expr]) -> Plan:
        partition = tuple(values[at] for at in self.distinct_on)
        order = tuple(key for key in self.sort_keys(values) if key.expression not in partition)
        plan, number = numbered(plan, "row_number", partition, order)
        return Filter(plan, Compare(Comparison.EQ, number, Literal(1, INT8)))


def ordering_of(query: s.Query, node: s.Select, items: SelectList) -> Ordering:
    scope, keys = OrderByScope(items), dict[int, SortKey]()
    for each in query.order_by:
        place = scope.place(each.expression)
        keys.setdefault(place, sort_key(each, items.values[place], scope.context))
        if place >= len(items.targets):
            _check_hidden_key(query, node, each)
    if node.distinct:
        items.values[:] = [resolved(each, scope.context) for each in items.values]
    on_scope = OrderByScope(items, Clause.DISTINCT_ON)
    distinct_on = tuple(dict.fromkeys(map(on_scope.place, node.distinct_on)))
    for place in range(len(items.targets)) if node.distinct else distinct_on:
        check_groupable(items.values[place])
    for place in list(keys)[: len(distinct_on)]:
        if place not in distinct_on:
            message = "SELECT DISTINCT ON expressions must match initial ORDER BY expressions"
            position = position_of(items.values[distinct_on[0]])
            raise SqlError(SqlState.INVALID_COLUMN_REFERENCE, message, position)
    return Ordering(keys, node.distinct, distinct_on, len(items.targets))


def _check_hidden_key(query: s.Query, node: s.Select, key: s.SortKey) -> None:
    position = key.expression.position
    if node.distinct:
        message = "for SELECT DISTINCT, ORDER BY expressions must appear in select list"
        raise SqlError(SqlState.INVALID_COLUMN_REFERENCE, message, position)
    if isinstance(query.body, s.SetOperation):
        raise SqlError(
            SqlState.FEATURE_NOT_SUPPORTED,
            "invalid UNION/INTERSECT/EXCEPT ORDER BY clause",
            position,
            detail="Only result column names can be used, not expressions or functions.",
            hint="Add the expression to every SELECT, or move the UNION into a FROM clause.",
        )


def numbered(
    plan: Plan, name: str, partition: tuple[Expr, ...], order: tuple[SortKey, ...]
) -> tuple[Plan, Ref]:
    """`plan` with a column for `row_number` or `rank`."""
    function = next(each for each in overloads(name) if each.kind is Kind.WINDOW)
    binding = Binding(Column.new(name, INT8), WindowCall(function, (), INT8))
    return Window(plan, partition, order, (binding,)), Ref(binding.column)


def computed(plan: Plan, values: list[Expr], postponed: set[int]) -> tuple[Plan, list[Expr]]:
    """`values` as columns, but for the `postponed` ones and literals that have no type yet."""
    now = [at for at, v in enumerate(values) if at not in postponed and not v.type.is_a(UNKNOWN)]
    plan, expanded = with_set_calls(plan, [values[at] for at in now])
    bindings = {each: Binding.passing(each) for each in (plan.output if postponed else ())}
    results = list(values)
    for at, value in zip(now, expanded, strict=True):
        passes = isinstance(value, Ref) and value.column in output_set(plan)
        column = value.column if isinstance(value, Ref) and passes else column_for(value)
        bindings[column], results[at] = Binding(column, value), Ref(column)
    if tuple(bindings) == plan.output:
        return plan, results
    return Project(plan, tuple(bindings.values())), results


def _distinct(plan: Plan, values: Sequence[Expr]) -> tuple[Plan, list[Expr]]:
    keys: list[Binding] = []
    results: list[Expr] = []
    for value in values:
        key = next((key for key in keys if key.expression == value and can_repeat(value)), None)
        if key is None:
            keys.append(key := Binding(column_for(value), value))
        results.append(Ref(key.column))
    return Aggregate(plan, tuple(keys)), results
