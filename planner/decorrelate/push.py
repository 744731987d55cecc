"""Pushes a domain down a subquery, so that one run computes it for every outer value."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from ...values.functions.declare import Kind
from ...values.types import INT4, INT8
from ..plan.build import filtered, selected
from ..plan.expressions import (
    TRUE,
    AggregateCall,
    Case,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    InList,
    Literal,
    Or,
    Ref,
    When,
    WindowCall,
)
from ..plan.operators import (
    ONE_ROW,
    Aggregate,
    Binding,
    CteScan,
    Filter,
    Join,
    JoinKind,
    Limit,
    LockRows,
    Plan,
    Project,
    ProjectSet,
    RecursiveUnion,
    SetOperation,
    Sort,
    Unary,
    Union,
    Values,
    Window,
    With,
)
from ..plan.properties import (
    children,
    conjunction,
    free_columns,
    has_effects,
    is_lateral,
    is_volatile,
    node_kinds,
    substitute,
)
from ..plan.tree import Node, descendants, memoized
from .building import (
    as_left_join,
    count_rows,
    cross,
    extend,
    named,
    numbered,
    passing_also,
    with_positions,
)
from .domain import Branch, CorrelationDomain
from .empty import or_empty_value
from .ordering import expose_order, in_input_order, within_limit

N = TypeVar("N", Expr, Plan)
U = TypeVar("U", bound=Unary)


def can_push(plan: Plan, outer: frozenset[Column]) -> bool:
    """False for the few subqueries that have to run once for each outer value."""
    for node in descendants(plan, Plan):
        match node:
            case RecursiveUnion() if Limit in node_kinds(plan) and free_columns(node) & outer:
                # The LIMIT may be all that ends the recursion.
                return False
            case LockRows():
                return False
            case Limit() if has_effects(node):
                return False
            case Limit():
                constants = node.expressions
            case Window():
                frames = (call.frame for call in node.parts(WindowCall))
                constants = [offset for frame in frames for offset in frame.parts(Expr)]
            case _:
                constants = []
        if any(free_columns(each) & outer or is_volatile(each) for each in constants):
            return False
    return True


def as_projection(values: Values) -> Project:
    """`values` with its expressions in a `Project`, where they can read a joined input."""
    if len(values.rows) == 1:
        return Project(ONE_ROW, tuple(map(Binding, values.columns, values.rows[0])))
    positions, position = with_positions(Values((), ((),) * len(values.rows)))

    def choice(column: Column, cells: tuple[Expr, ...]) -> Binding:
        arms = (
            When(Compare(Comparison.EQ, Ref(position), Literal(at, INT8)), cell)
            for at, cell in enumerate(cells[:-1])
        )
        return Binding(column, Case(tuple(arms), cells[-1], column.type))

    return Project(positions, tuple(map(choice, values.columns, zip(*values.rows, strict=True))))


class Pusher:
    """Each operator is made to work within the rows of one member of the domain."""

    def __init__(self, domain: CorrelationDomain) -> None:
        self._domain = domain
        self._cte_widths: dict[int, int] = {}
        """The CTEs that have the domain's keys added, and the number of their own columns."""

    def push(self, plan: Plan) -> Branch:
        if not self._varies(plan):
            scan = self._domain.scan()
            return Branch(cross(plan, scan.plan), scan.copies)
        if isinstance(plan, Limit | Window | Aggregate) and self._needs_fewer_values(plan):
            # This lateral join gets a domain of its own, which may be far smaller.
            scan = self._domain.scan()
            return Branch(cross(scan.plan, self._bind(plan, scan)), scan.copies)
        match plan:
            case Filter() | ProjectSet():
                bound, below = self._over_input(plan)
                return Branch(bound, below.copies)
            case Project():
                bound, below = self._over_input(plan)
                return Branch(passing_also(bound, below.plan, below.copies.values()), below.copies)
            case Sort(input):
                return self.push(input)
            case Values():
                return self.push(as_projection(plan))
            case Limit():
                return self._limit(plan)
            case Window():
                return self._window(plan)
            case Aggregate():
                return self._aggregate(plan)
            case Join():
                return self._join(plan)
            case Union() | SetOperation() | RecursiveUnion():
                return self._set_operation(plan)
            case With():
                return self._with(plan)
            case CteScan():
                return self._cte_scan(plan)
            case _:
                raise AssertionError(f"{type(plan).__name__} in a correlated subquery")

    def group(self, aggregate: Aggregate) -> Branch:
        """An aggregate that gives no row for a member of the domain that has no input."""
        bound, below = self._over_input(_in_input_order(aggregate))
        return self._grouped(bound, below)

    def _varies(self, node: Expr | Plan) -> bool:
        return self._is_correlated(node) or is_volatile(node)

    def _needs_fewer_values(self, plan: Plan) -> bool:
        if is_volatile(plan) or not _scanned_ctes(plan).isdisjoint(self._cte_widths):
            return False
        return not free_columns(plan).issuperset(self._domain.values)

    def _is_correlated(self, node: Expr | Plan) -> bool:
        reads_outer = not free_columns(node).isdisjoint(self._domain.columns)
        return reads_outer or not _scanned_ctes(node).isdisjoint(self._cte_widths)

    def _over_input(self, node: U) -> tuple[U, Branch]:
        """`node` over its pushed input, and that input."""
        below = self._supplying(self.push(node.input), node.expressions)
        return self._bind_own(node, below), below

    def _bind_own(self, node: U, below: Branch) -> U:
        return replace(node.map_parts(Expr, lambda e: self._bind(e, below)), input=below.plan)

    def _supplying(self, branch: Branch, readers: Iterable[Expr | Plan]) -> Branch:
        """`branch` with every outer value that `readers` need, as grouping keeps only the keys."""
        missing = [each for each in self._domain.columns if each not in branch.copies]
        if all(free_columns(reader).isdisjoint(missing) for reader in readers):
            return branch
        scan = self._domain.scan()
        condition = conjunction(self._domain.matches(branch.copies, scan.copies))
        return Branch(Join(JoinKind.INNER, branch.plan, scan.plan, condition), scan.copies)

    def _bind(self, node: N, branch: Branch) -> N:
        """`node`, correlated to `branch` in place of the outer side."""
        replacements = {outer: Ref(copy) for outer, copy in branch.copies.items()}
        return self._bind_ctes(substitute(node, replacements), branch)

    def _bind_ctes(self, node: N, branch: Branch) -> N:
        if _scanned_ctes(node).isdisjoint(self._cte_widths):
            return node
        if isinstance(node, CteScan):
            scan = self._cte_scan(node)
            own_rows = filtered(scan.plan, self._domain.matches(branch.copies, scan.copies))
            return selected(own_rows, node.columns)
        bound = node.map_parts(Expr, lambda part: self._bind_ctes(part, branch))
        return bound.map_parts(Plan, lambda part: self._bind_ctes(part, branch))

    def _limit(self, limit: Limit) -> Branch:
        ordered = expose_order(limit.input)
        below = self.push(ordered.plan)
        plan, number = numbered(below.plan, self._domain.keys_of(below), ordered.keys)
        return Branch(filtered(plan, within_limit(limit, number)), below.copies)

    def _window(self, window: Window) -> Branch:
        names = {call.function.name for call in window.parts(WindowCall)}
        if not window.order and names <= {"row_number", "lag", "lead", "ntile"}:
            ordered = expose_order(window.input)
            window = replace(window, input=ordered.plan, order=ordered.keys)
        bound, below = self._over_input(window)
        partition = (*map(Ref, self._domain.keys_of(below)), *bound.partition)
        return Branch(replace(bound, partition=partition, reuses_sort=False), below.copies)

    def _aggregate(self, aggregate: Aggregate) -> Branch:
        if aggregate.grouping_sets is not None and () in aggregate.grouping_sets:
            return self._with_grand_total(aggregate)
        if aggregate.keys or aggregate.grouping_sets is not None:
            return self.group(aggregate)
        calls = tuple(Binding(each.column.renewed(), each.expression) for each in aggregate.calls)
        padded = self._padded(self.group(replace(aggregate, calls=calls)))
        results = (
            Binding(call.column, or_empty_value(call, grouped.column))
            for call, grouped in zip(aggregate.calls, calls, strict=True)
        )
        return Branch(extend(padded.plan, results), padded.copies)

    def _with_grand_total(self, aggregate: Aggregate) -> Branch:
        """Grouping sets of which one is empty, and so has a row even without input.

        A row of padding stands in for the missing input. No call sees it, and the groups that
        it makes in the other sets are dropped.
        """
        aggregate = _in_input_order(aggregate)
        is_real = named("is_input", TRUE)
        padded = self._padded(self.push(extend(aggregate.input, [is_real])))
        size = count_rows()
        calls = tuple(_only_where(each, Ref(is_real.column)) for each in (*aggregate.calls, size))
        number = aggregate.set_number or Column.new("set_number", INT4)
        guarded = replace(aggregate, calls=calls, set_number=number)
        grouped = self._grouped(self._bind_own(guarded, padded), padded)
        sets = enumerate(aggregate.grouping_sets or ())
        totals = tuple(Literal(at, number.type) for at, keys in sets if not keys)
        has_input = Compare(Comparison.GT, Ref(size.column), Literal(0, INT8))
        wanted = Or((has_input, InList(Ref(number), totals)))
        return Branch(Filter(grouped.plan, wanted), grouped.copies)

    def _padded(self, branch: Branch) -> Branch:
        """`branch` with a row of NULLs for each member of the domain that it has none for."""
        scan = self._domain.scan()
        condition = conjunction(self._domain.matches(scan.copies, branch.copies))
        return Branch(Join(JoinKind.LEFT, scan.plan, branch.plan, condition), scan.copies)

    def _grouped(self, aggregate: Aggregate, below: Branch) -> Branch:
        """`aggregate`, which is bound to `below`, with the domain's keys among its own."""
        direct = free_columns(conjunction(_direct_arguments(aggregate)))
        added = {
            outer: Binding(copy.renewed(), Ref(copy))
            for outer, copy in below.copies.items()
            if outer in self._domain.keys or copy in direct
        }
        as_keys = {below.copies[outer]: Ref(key.column) for outer, key in added.items()}
        calls = tuple(_with_direct_arguments(each, as_keys) for each in aggregate.calls)
        keys = (*aggregate.keys, *added.values())
        sets = aggregate.grouping_sets
        if sets is not None:
            sets = tuple((*each, *range(len(aggregate.keys), len(keys))) for each in sets)
        grouped = replace(aggregate, keys=keys, calls=calls, grouping_sets=sets)
        return Branch(grouped, {outer: key.column for outer, key in added.items()})

    def _join(self, join: Join) -> Branch:
        if join.kind is JoinKind.RIGHT:
            return self._join(as_left_join(join))
        if join.kind is JoinKind.FULL:
            return self._full_join(join)
        if is_lateral(join) or not self._varies(join.right):
            left = self._supplying(self.push(join.left), [join.right, join.condition])
            right, condition = self._bind(join.right, left), self._bind(join.condition, left)
            return Branch(Join(join.kind, left.plan, right, condition), left.copies)
        if join.kind is JoinKind.INNER and not self._varies(join.left):
            return self._join(replace(join, left=join.right, right=join.left))
        joined, left, _ = self._join_both(join)
        return Branch(joined, left.copies)

    def _join_both(self, join: Join) -> tuple[Join, Branch, Branch]:
        left = self._supplying(self.push(join.left), [join.condition])
        right = self.push(join.right)
        same_member = self._domain.matches(left.copies, right.copies)
        condition = conjunction([*same_member, self._bind(join.condition, left)])
        return Join(join.kind, left.plan, right.plan, condition), left, right

    def _full_join(self, join: Join) -> Branch:
        joined, left, right = self._join_both(join)
        keys = {
            key: named(
                key.name, Coalesce((Ref(left.copies[key]), Ref(right.copies[key])), key.type)
            )
            for key in self._domain.keys
        }
        copies = {key: each.column for key, each in keys.items()}
        return Branch(extend(joined, keys.values()), copies)

    def _set_operation(self, plan: Union | SetOperation | RecursiveUnion) -> Branch:
        if isinstance(plan, RecursiveUnion):
            self._cte_widths[plan.cte_id] = len(plan.columns)
        copies = self._new_copies()
        columns = (*plan.columns, *copies.values())
        return Branch(replace(plan.map_parts(Plan, self._keyed), columns=columns), copies)

    def _with(self, plan: With) -> Branch:
        body = plan.body
        if self._is_correlated(body):
            body = self._keyed(body)
            self._cte_widths[plan.cte_id] = len(plan.body.output)
        below = self.push(plan.input)
        return Branch(replace(plan, input=below.plan, body=body), below.copies)

    def _cte_scan(self, scan: CteScan) -> Branch:
        copies = self._new_copies()
        width = self._cte_widths[scan.cte_id]
        columns = (*scan.columns, *copies.values())
        positions = (*scan.positions, *range(width, width + len(copies)))
        return Branch(replace(scan, columns=columns, positions=positions), copies)

    def _keyed(self, plan: Plan) -> Plan:
        """`plan` pushed, with its own columns and then the domain's keys."""
        branch = self.push(plan)
        return selected(branch.plan, (*plan.output, *self._domain.keys_of(branch)))

    def _new_copies(self) -> dict[Column, Column]:
        return {key: key.renewed() for key in self._domain.keys}


@memoized
def _scanned_ctes(node: Node) -> frozenset[int]:
    if isinstance(node, CteScan):
        return frozenset([node.cte_id])
    return frozenset[int]().union(*map(_scanned_ctes, children(node)))


def _in_input_order(aggregate: Aggregate) -> Aggregate:
    input, calls = in_input_order(aggregate.input, aggregate.calls)
    return replace(aggregate, input=input, calls=calls)


def _only_where(binding: Binding, condition: Expr) -> Binding:
    call = binding.expression
    assert isinstance(call, AggregateCall)
    both = conjunction([condition, call.filter or TRUE])
    return Binding(binding.column, replace(call, filter=both))


def _direct_arguments(aggregate: Aggregate) -> list[Expr]:
    calls = aggregate.parts(AggregateCall)
    return [a for call in calls if call.function.kind is Kind.ORDERED_SET for a in call.arguments]


def _with_direct_arguments(binding: Binding, replacements: dict[Column, Ref]) -> Binding:
    call = binding.expression
    if not (isinstance(call, AggregateCall) and call.function.kind is Kind.ORDERED_SET):
        return binding
    arguments = tuple(substitute(each, replacements) for each in call.arguments)
    return Binding(binding.column, replace(call, arguments=arguments))
