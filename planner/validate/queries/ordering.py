"""ORDER BY, DISTINCT, DISTINCT ON, LIMIT, OFFSET and FETCH FIRST ... WITH TIES."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ....values.errors import SqlError, SqlState, unsupported
from ....values.functions import builtin, overloads
from ....values.functions.declare import Kind
from ....values.types import INT8, UNKNOWN, Type
from ...parse import syntax as s
from ...plan.expressions import (
    Call,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Or,
    Ref,
    SortKey,
    WindowCall,
)
from ...plan.operators import Aggregate, Binding, Filter, Limit, Plan, Project, Sort, Window
from ...plan.properties import is_volatile, output_set
from ..building import can_repeat, column_for, only_if
from ..collating import equality_type, grouped_as, held_as
from ..dispatch import validate_expression
from ..expressions.set_calls import set_call_depth
from ..expressions.sort_keys import sort_key
from ..expressions.windows import check_no_columns
from ..names.clauses import Clause
from ..names.scopes import ClauseScope
from ..provenance import position_of
from ..types.coercion import as_argument, folded, resolved
from ..types.comparisons import check_groupable
from .select_list import OrderByScope, SelectList
from .set_returning import with_set_calls


@dataclass(frozen=True, slots=True)
class Ordering:
    """A query's ORDER BY and DISTINCT, as positions in its select list."""

    keys: dict[int, SortKey]
    distinct: bool
    distinct_on: tuple[int, ...]
    width: int
    """How many of the values are shown. DISTINCT does not see the others."""
    equality_types: dict[int, Type]
    """Of the values that DISTINCT compares."""

    def sort_keys(self, values: Sequence[Expr]) -> tuple[SortKey, ...]:
        return tuple(
            replace(key, expression=held_as(values[at], key.expression.type))
            for at, key in self.keys.items()
        )

    def apply(self, plan: Plan, values: list[Expr]) -> tuple[Plan, list[Expr]]:
        if self.distinct:
            plan, values = _distinct(
                *with_set_calls(plan, values[: self.width]), self.equality_types
            )
        elif self.keys or self.distinct_on:
            plan, values = computed(plan, values, self._postponed(values))
        if self.distinct_on:
            plan = self._first_of_each(plan, values)
        return (Sort(plan, self.sort_keys(values)) if self.keys else plan), values

    def _postponed(self, values: Sequence[Expr]) -> set[int]:
        """Volatile and set-returning items are computed after the sort, in its order."""
        if not self.keys:
            return set()
        keys = {*self.keys, *self.distinct_on}
        sorts_by_sets = any(set_call_depth(values[at]) for at in keys)
        return {
            at
            for at, each in enumerate(values)
            if at not in keys and (not sorts_by_sets if set_call_depth(each) else is_volatile(each))
        }

    def _first_of_each(self, plan: Plan, values: Sequence[Expr]) -> Plan:
        partition = tuple(held_as(values[at], type) for at, type in self.equality_types.items())
        keys = zip(self.keys, self.sort_keys(values), strict=True)
        order = tuple(key for at, key in keys if at not in self.distinct_on)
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
    types: dict[int, Type] = {}
    for place in range(len(items.targets)) if node.distinct else distinct_on:
        check_groupable(items.values[place])
        types[place] = equality_type([items.values[place]], scope.context.resolver.catalog)
    for place in list(keys)[: len(distinct_on)]:
        if place not in distinct_on:
            message = "SELECT DISTINCT ON expressions must match initial ORDER BY expressions"
            position = position_of(items.values[distinct_on[0]])
            raise SqlError(SqlState.INVALID_COLUMN_REFERENCE, message, position)
    return Ordering(keys, node.distinct, distinct_on, len(items.targets), types)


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


def _distinct(
    plan: Plan, values: Sequence[Expr], types: Mapping[int, Type]
) -> tuple[Plan, list[Expr]]:
    keys: dict[Binding, Type] = {}
    results: list[Expr] = []
    for at, value in enumerate(values):
        alike = (it for it, type in keys.items() if (it.expression, type) == (value, types[at]))
        key = next(alike, None) if can_repeat(value) else None
        if key is None:
            keys[key := Binding(column_for(value), value)] = types[at]
        results.append(Ref(key.column))
    return grouped_as(Aggregate(plan, tuple(keys)), [*keys.values()]), results


_ZERO = Literal(0, INT8)


@dataclass(frozen=True, slots=True)
class RowLimit:
    count: Expr | None
    offset: Expr | None
    with_ties: bool

    def apply(self, plan: Plan, values: list[Expr], ordering: Ordering) -> tuple[Plan, list[Expr]]:
        if self.offset and any(map(is_volatile, values)):
            # The rows that are skipped have their effects too, such as drawing from a sequence.
            plan, values = computed(plan, values, set())
        if not (self.with_ties and self.count):
            return Limit(plan, self.count, self.offset), values
        keys, last = ordering.sort_keys(values), self.count
        if self.offset:
            last = Call(
                builtin("+", INT8, INT8), (last, Coalesce((self.offset, _ZERO), INT8)), INT8
            )
        plan, rank = numbered(plan.input if isinstance(plan, Sort) else plan, "rank", (), keys)
        plan = Filter(plan, Or((IsNull(self.count), Compare(Comparison.LE, rank, last))))
        # The rank has done the counting, but for a count that allows no row or is an error.
        count = only_if(Compare(Comparison.LE, self.count, _ZERO), self.count)
        return Limit(Sort(plan, keys), count, self.offset), values


def limit_of(query: s.Query, scope: ClauseScope) -> RowLimit | None:
    offset = _row_count(query.offset, scope.within(Clause.OFFSET))
    count = _row_count(query.limit, scope.within(Clause.LIMIT))
    if query.with_ties:
        if query.limit == s.Literal(s.LiteralKind.NULL):
            message = "row count cannot be null in FETCH FIRST ... WITH TIES clause"
            raise SqlError(SqlState.INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, message)
        if any(each.wait is s.LockWait.SKIP_LOCKED for each in query.locking):
            message = "SKIP LOCKED and WITH TIES options cannot be used together"
            raise SqlError(SqlState.SYNTAX_ERROR, message)
        if not all(can_repeat(each) for each in (count, offset) if each):
            raise unsupported("WITH TIES with a volatile count or one from a subquery")
    return RowLimit(count, offset, query.with_ties) if count or offset else None


def _row_count(node: s.Expression | None, scope: ClauseScope) -> Expr | None:
    if node is None:
        return None
    construct = scope.clause.value
    value = as_argument(validate_expression(node, scope), INT8, construct, scope.context)
    check_no_columns(value, construct, scope)
    return folded(value)
