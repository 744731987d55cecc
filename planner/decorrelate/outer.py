"""The outer side of some subqueries, as it grows by a join for each of them."""

from collections.abc import Iterable
from dataclasses import replace

from ...catalog.objects import Table
from ..facts.keys import matches_once
from ..facts.nulls import not_null
from ..plan.build import filtered, selected
from ..plan.copy import renew
from ..plan.expressions import (
    TRUE,
    AggregateCall,
    Column,
    Compare,
    Expr,
    Literal,
    Ref,
)
from ..plan.operators import (
    Aggregate,
    Binding,
    CteScan,
    Filter,
    Join,
    JoinKind,
    Limit,
    Plan,
    Scan,
    Values,
)
from ..plan.properties import (
    can_fail,
    conjunction,
    free_columns,
    has_subquery,
    is_volatile,
    output_set,
)
from ..plan.tree import descendants
from .building import SharedPlans, exists, extend, named, numbered, only_if
from .domain import CorrelationDomain, depends_on_values_only
from .laziness import skipped_unless, with_guarded_filters
from .lift import lift
from .ordering import in_input_order
from .push import Pusher, can_push


class Outer:
    """A `guard` says which rows reach a subquery. Nothing in it that could fail runs for others."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.shared = SharedPlans()
        self._source: Plan | None = None
        """A cheap way to read the rows of `plan` again, though maybe not its latest columns."""

    @property
    def columns(self) -> frozenset[Column]:
        return output_set(self.plan)

    def is_read_by(self, node: Expr | Plan) -> bool:
        return not free_columns(node).isdisjoint(self.columns)

    def filter(self, conditions: Iterable[Expr]) -> None:
        self.plan = filtered(self.plan, conditions)
        self._source = None

    def compute(self, expression: Expr, guard: Expr) -> Ref:
        """A new column that holds `expression`, so that it is evaluated once for each row."""
        binding = named("value", only_if(renew(guard), expression))
        self.plan = extend(self.plan, [binding])
        return Ref(binding.column)

    def if_reached(self, plan: Plan, guard: Expr) -> Plan:
        """An uncorrelated `plan` that is not started unless some row reaches it."""
        if guard == TRUE or not can_fail(plan):
            return plan
        rows = self._rows_again(set(free_columns(guard)))
        return skipped_unless(exists(filtered(rows, [guard])), plan)

    def join(self, kind: JoinKind, subplan: Plan, condition: Expr = TRUE) -> None:
        """Join each row to the rows that `subplan` gives for it."""
        if lifted := lift(subplan, self.columns):
            self._join(kind, lifted.plan, [*lifted.conditions, condition])
        elif can_push(subplan, self.columns):
            domain = self._domain(subplan, TRUE)
            branch = Pusher(domain).push(subplan)
            self._join(kind, branch.plan, [*domain.matches_outer(branch), condition])
        else:
            self._join(kind, subplan, [condition])

    def look_up(self, subplan: Plan, guard: Expr) -> bool:
        """Join `subplan`, or NULLs, if a key shows that it has one row at most; say if so."""
        lifted = lift(with_guarded_filters(subplan, self.columns), self.columns)
        if lifted is None or not matches_once(conjunction(lifted.conditions), lifted.plan):
            return False
        if guard != TRUE and any(map(can_fail, lifted.conditions)):
            return False
        self._join(JoinKind.LEFT, lifted.plan, lifted.conditions)
        return True

    def summarize(
        self, rows: Plan, calls: tuple[Binding, ...], guard: Expr, then: tuple[Binding, ...] = ()
    ) -> None:
        """Add the aggregate `calls` over `rows`, and `then` from those: all NULL for no rows."""
        summary = Aggregate(with_guarded_filters(rows, self.columns), (), calls)
        if not any(map(can_fail, then)) and self._join_all_groups(summary, guard, then):
            return
        if can_push(rows, self.columns):
            domain = self._domain(summary, guard)
            branch = Pusher(domain).group(summary)
            self._join(JoinKind.LEFT, extend(branch.plan, then), domain.matches_outer(branch))
        else:
            # With a key, an aggregate gives no row for no input.
            grouped = replace(summary, keys=(named("has_rows", TRUE),))
            self._join(JoinKind.LEFT, skipped_unless(guard, extend(grouped, then)), [])

    def _join_all_groups(self, summary: Aggregate, guard: Expr, then: tuple[Binding, ...]) -> bool:
        """Group by the inner sides of equalities, where a domain would gain little; say if done.

        This computes groups that no outer row asks for, so none of it may fail.
        """
        computed = summary.parts(AggregateCall)
        if any(can_fail(each) or is_volatile(each) or self.is_read_by(each) for each in computed):
            return False
        if any(each.arguments for each in computed) and _is_narrowed(self.plan):
            return False
        rows, calls = in_input_order(summary.input, summary.calls)
        lifted = lift(rows, self.columns)
        if lifted is None or (guard != TRUE and any(map(can_fail, lifted.conditions))):
            return False
        equalities, rest = lifted.split()
        if not equalities or not free_columns(conjunction(rest)).isdisjoint(lifted.plan.output):
            return False
        keys = tuple(_group_key(each.inner) for each in equalities)
        matches = (
            Compare(each.operator, each.outer, Ref(key.column))
            for each, key in zip(equalities, keys, strict=True)
        )
        groups = extend(Aggregate(lifted.plan, keys, calls), then)
        self._join(JoinKind.LEFT, groups, [*matches, *rest])
        return True

    def _join(self, kind: JoinKind, right: Plan, conditions: Iterable[Expr]) -> None:
        self.plan = Join(kind, self.plan, right, conjunction(conditions))
        if kind is not JoinKind.LEFT:
            self._source = None

    def _domain(self, subplan: Plan, guard: Expr) -> CorrelationDomain:
        """The distinct outer values that `subplan` reads; or each row, where that is not enough."""
        read = free_columns(subplan)
        columns = tuple(dict.fromkeys(each for each in self.plan.output if each in read))
        if not (can_fail(subplan) or is_volatile(subplan) or self._has_at_hand(guard)):
            guard = TRUE
        if columns and depends_on_values_only(subplan, columns):
            known = not_null(self.plan)
            rows = filtered(self._rows_again({*columns, *free_columns(guard)}), [guard])
            keys = tuple(Binding(column.renewed(), Ref(column)) for column in columns)
            return CorrelationDomain(Aggregate(rows, keys), columns, columns, known)
        self.plan, number = numbered(self.plan)
        columns = (number, *columns)
        rows = selected(filtered(self._rows_again(set(columns)), [guard]), columns)
        return CorrelationDomain(rows, columns, (number,), frozenset([number]))

    def _has_at_hand(self, guard: Expr) -> bool:
        """Whether `guard` can be tested without keeping more rows than the domain does anyway."""
        read = free_columns(guard) & self.columns
        return not has_subquery(guard) and read <= output_set(self._source or self.plan)

    def _rows_again(self, needed: set[Column]) -> Plan:
        """A plan to `renew` that gives the same rows, with at least the `needed` columns."""
        if self._source is None or not (needed & self.columns).issubset(self._source.output):
            if not _is_stored(self.plan):
                self.plan = self.shared.share(self.plan, "outer_rows")
            self._source = self.plan
        return self._source


def _is_stored(plan: Plan) -> bool:
    match plan:
        case CteScan() | Scan(relation=Table()):
            return True
        case Values():
            return all(isinstance(cell, Literal) for cell in plan.expressions)
        case _:
            return False


def _is_narrowed(plan: Plan) -> bool:
    """Whether `plan` probably has only some of the keys that its tables have."""
    return any(
        isinstance(node, Filter | Limit | Values | CteScan)
        or (isinstance(node, Join) and node.kind in (JoinKind.SEMI, JoinKind.ANTI))
        for node in descendants(plan, Plan)
    )


def _group_key(expression: Expr) -> Binding:
    if isinstance(expression, Ref):
        return Binding(expression.column.renewed(), expression)
    return named("key", expression)
