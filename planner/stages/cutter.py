"""Walks a plan from its scans up, and keeps each operator with the tasks for as long as it can."""

from dataclasses import replace

from ...catalog.objects import Table
from ...catalog.reader import CatalogReader
from ...values.functions.declare import Kind
from ...values.types import INT8
from ..joins.estimates import Estimator
from ..plan import operators as plans
from ..plan.expressions import Bound, Call, Cast, Column, Expr, Literal, Ref, Subquery, SubqueryKind
from ..plan.lookup import key_lookup
from ..plan.operators import ONE_ROW, Binding, Plan
from ..plan.properties import (
    calls_routine,
    conjunction,
    free_columns,
    is_lateral,
    is_volatile,
    map_children,
    node_kinds,
    split_join_condition,
)
from ..plan.tree import descendants
from .aggregates import divide_aggregate
from .exchanges import Exchanges, Placed
from .joins import MAY_REPEAT_RIGHT, divide_join
from .limits import rows_needed
from .portability import is_portable, is_portable_expression, is_separable, names_objects
from .stage import Stage, Staged, StagingPolicy

_ROWS_READ = {SubqueryKind.EXISTS: 1, SubqueryKind.SCALAR: 2}
_SAME_EVERYWHERE = frozenset(
    [plans.Scan, plans.Values, plans.Filter, plans.Project, plans.PathScan, plans.Join]
)
"""Unlike a limit or a sum of floats, these give the same rows whoever computes them."""
_MAY_NOT_END = frozenset([plans.RecursiveUnion, plans.ProjectSet])
_KEEP_ORDER = (plans.Project, plans.Filter, plans.Limit, plans.ProjectSet, plans.With)


def cut(plan: Plan, catalog: CatalogReader, policy: StagingPolicy) -> Staged | None:
    """`plan` in stages, or None if there is nothing for tasks to do."""
    exchanges = Exchanges(policy)
    cutter, load = _Cutter(Estimator(plan, catalog), exchanges), None
    if (write := _bulk_insert(plan, catalog)) is None:
        root = exchanges.gather(cutter.place(plan)).plan
    else:
        rows = cutter.place(write.input)
        if rows.divided:
            load = replace(write, input=exchanges.scan(exchanges.seal(rows), divided=False))
        root = plans.Project(load or replace(write, input=rows.plan), ())
    if all(each.on_server for each in exchanges.stages):
        return None
    return Staged(tuple(exchanges.stages), root, policy.tasks, load)


def _bulk_insert(plan: Plan, catalog: CatalogReader) -> plans.Write | None:
    """The plan's insert, if that returns nothing and the table has nothing to check or keep up."""
    match plan:
        case plans.Project(plans.Write(operation=plans.Operation.INSERT) as write, ()):
            table = write.table
        case _:
            return None
    does_more = write.checks or write.on_conflict or write.triggering or write.action
    has_rules = table.keys or table.foreign_keys or any(it.not_null_name for it in table.columns)
    has_rules = has_rules or any(each.not_null for each in table.columns)
    is_apart = not (table.is_family or table.is_partition or plans.is_scratch(table))
    is_plain = table.columns and is_apart and not (has_rules or catalog.indexes(table.oid))
    return write if is_plain and not does_more else None


class _Cutter:
    def __init__(self, estimator: Estimator, exchanges: Exchanges) -> None:
        self._estimator = estimator
        self._exchanges = exchanges
        self._policy = exchanges.policy
        self._ctes: dict[int, Stage] = {}
        self._subqueries: dict[int, tuple[Subquery, Subquery]] = {}
        """By identity, so that a subquery which stands in several places is still one."""

    def place(self, plan: Plan) -> Placed:
        return replace(self._place(plan), rows=self._estimator.rows(plan))

    def _place(self, plan: Plan) -> Placed:
        match plan:
            case plans.Scan():
                return Placed(plan, 0, self._is_divisible(plan))
            case plans.Filter() if key_lookup(plan):
                return Placed(self._uncut(plan), 0)
            case plans.CteScan() if plan.cte_id in self._ctes:
                divided = not self._ctes[plan.cte_id].on_server
                return Placed(self._read_cte(plan, divided=divided), 0, divided)
            case plans.With():
                return self._with(plan)
            case plans.RecursiveUnion():
                return Placed(self._uncut(plan), 0)
            case plans.Join():
                return self._join(plan)
            case plans.Limit():
                return self._limit(plan)
            case _:
                inputs = [self.place(each) for each in plan.inputs]
                node = self._prepared(plan)
                can_divide = is_portable(node) and any(each.divided for each in inputs)
                divided = self._divided(node, inputs, plan) if can_divide else None
                return divided or self._on_server(node, inputs)

    def _divided(self, node: Plan, inputs: list[Placed], original: Plan) -> Placed | None:
        below, exchanges = inputs[0], self._exchanges
        match node:
            case plans.Project():
                return below.under(replace(node, input=below.plan), node.bindings)
            case plans.Filter() | plans.ProjectSet():
                return below.under(replace(node, input=below.plan))
            case plans.Aggregate():
                return divide_aggregate(node, below, self._estimator.of(original), exchanges)
            case plans.Window() if keys := [e for e in node.partition if free_columns(e)]:
                if not below.keeps_together(keys):
                    below = exchanges.shuffle(below, keys)
                return below.under(_over(node, [below.plan]))
            case plans.Union() if all(each.divided or _can_scatter(each.plan) for each in inputs):
                branches = [exchanges.scatter(each).plan for each in inputs]
                return Placed(_over(node, branches), 0, divided=True)
            case plans.SetOperation(columns) if columns and all(
                each.divided or is_separable(each.plan) for each in inputs
            ):
                sides = [exchanges.shuffle(it, [*map(Ref, it.plan.output)]).plan for it in inputs]
                return Placed(_over(node, sides), 0, True, tuple(frozenset([c]) for c in columns))
            case _:
                return None

    def _on_server(self, node: Plan, inputs: list[Placed]) -> Placed:
        return Placed(_over(node, [self._exchanges.gather(each).plan for each in inputs]), 0)

    def _join(self, join: plans.Join) -> Placed:
        left, node = self.place(join.left), self._prepared(join)
        assert isinstance(node, plans.Join)
        stays = left.divided and is_portable(node) and join.kind in MAY_REPEAT_RIGHT
        if is_lateral(join):
            # It runs for each row, so it can follow the rows only if it reads nothing else.
            if stays and _is_self_contained(join.right):
                return left.under(replace(node, left=left.plan))
            return self._on_server(node, [left, Placed(self._uncut(join.right), 0)])
        if stays and self._is_worth_repeating(join.right):
            right = self._exchanges.replicate(join.right)
            return left.under(replace(node, left=left.plan, right=right))
        right = self.place(join.right)
        keys = conjunction(split_join_condition(join)[0])
        matched = self._estimator.rows(replace(join, kind=plans.JoinKind.SEMI, condition=keys))
        divided = is_portable(node) and divide_join(node, left, right, matched, self._exchanges)
        return divided or self._on_server(node, [left, right])

    def _is_worth_repeating(self, plan: Plan) -> bool:
        operators = list(descendants(plan, Plan))
        return Subquery not in node_kinds(plan) and all(
            type(each) in _SAME_EVERYWHERE
            and is_portable(each)
            and (not isinstance(each, plans.Scan) or self._is_divisible(each))
            and self._estimator.rows(each) <= self._policy.replicated_rows
            for each in operators
        )

    def _limit(self, limit: plans.Limit) -> Placed:
        """The server merges the first rows of each task."""
        above: list[Plan] = [self._prepared(limit)]
        assert isinstance(above[0], plans.Limit)
        needed, source = rows_needed(above[0]), limit.input
        if (sort := _sort_under_projections(source)) is not None:
            while source is not sort.input:
                above.append(self._prepared(source))
                [source] = source.inputs
        below = self.place(source)
        sorting = above[-1:] if sort else []
        if below.divided and needed and all(map(is_portable, [above[0], *sorting])):
            first = plans.Limit(_over(sorting[0], [below.plan]) if sort else below.plan, needed)
            most = self._estimator.rows(limit) * self._policy.tasks
            below = Placed(first, min(below.rows, most), divided=True)
        for node in reversed(above):
            below = self._on_server(node, [below])
        return below

    def _with(self, node: plans.With) -> Placed:
        body = self.place(node.body)
        may_not_end = not body.divided and _MAY_NOT_END & node_kinds(body.plan)
        if is_separable(body.plan) and not may_not_end:
            self._ctes[node.cte_id] = self._exchanges.seal(body)
            return self.place(node.input)
        gather = self._exchanges.gather
        kept = replace(node, body=gather(body).plan, input=gather(self.place(node.input)).plan)
        return Placed(kept, 0)

    def _read_cte(self, node: plans.CteScan, *, divided: bool) -> Plan:
        stage = self._ctes[node.cte_id]
        stored = [stage.plan.output[at] for at in node.positions]
        if [each.type for each in stored] == [each.type for each in node.columns]:
            columns = node.columns
        else:
            columns = tuple(each.renewed() for each in stored)
        scan = self._exchanges.scan(
            stage, divided=divided, columns=columns, positions=node.positions
        )
        if columns is node.columns:
            return scan
        return plans.Project(scan, tuple(map(Binding, node.columns, map(Ref, columns))))

    def _uncut(self, plan: Plan) -> Plan:
        """`plan` as it is, for the server, but reading the CTEs that have become stages."""

        def visit(node: Expr | Plan) -> Expr | Plan:
            if isinstance(node, plans.CteScan) and node.cte_id in self._ctes:
                return self._read_cte(node, divided=False)
            return map_children(node, visit) if plans.CteScan in node_kinds(node) else node

        changed = visit(plan)
        assert isinstance(changed, Plan)
        return changed

    def _prepared(self, plan: Plan) -> Plan:
        """The operator, with what its expressions compute once moved to stages of their own."""
        return plan.map_parts(Expr, self._expression)

    def _expression(self, expression: Expr) -> Expr:
        if isinstance(expression, Subquery):
            if id(expression) not in self._subqueries:
                self._subqueries[id(expression)] = expression, self._subquery(expression)
            return self._subqueries[id(expression)][1]
        if Subquery not in node_kinds(expression) and is_portable_expression(expression):
            return expression
        if _is_known_to_the_session(expression):
            value = Binding(Column.new("value", expression.type), expression)
            stage = self._exchanges.seal(Placed(plans.Project(ONE_ROW, (value,)), 1))
            read = self._exchanges.scan(stage, divided=False)
            return Subquery(SubqueryKind.SCALAR, read, expression.type)
        return expression.map_parts(Expr, self._expression)

    def _subquery(self, subquery: Subquery) -> Subquery:
        plan = subquery.plan
        if free_columns(plan):
            return replace(subquery, plan=self._uncut(plan))
        if subquery.kind in _ROWS_READ and not is_volatile(plan):
            plan = plans.Limit(plan, Literal(_ROWS_READ[subquery.kind], INT8))
        placed = self.place(plan)
        if not is_separable(placed.plan):
            return replace(subquery, plan=self._exchanges.gather(placed).plan)
        # One answer for all tasks, even where the query leaves a choice of rows.
        stage = self._exchanges.seal(self._exchanges.gather(placed))
        return replace(subquery, plan=self._exchanges.scan(stage, divided=False))

    def _is_divisible(self, scan: plans.Scan) -> bool:
        table, shared = scan.relation, self._policy.shared_files
        return isinstance(table, Table) and (table.source is None or table.oid in shared)


def _over(node: Plan, inputs: list[Plan]) -> Plan:
    remaining = iter(inputs)
    node = node.map_parts(Plan, lambda _: next(remaining))
    if isinstance(node, plans.Window) and not isinstance(node.input, plans.Window):
        return replace(node, reuses_sort=False)
    return node


def _sort_under_projections(plan: Plan) -> plans.Sort | None:
    while isinstance(plan, plans.Project):
        plan = plan.input
    return plan if isinstance(plan, plans.Sort) else None


def _can_scatter(plan: Plan) -> bool:
    """Whether a branch of a union can do without its order, and without being stopped early."""
    top = plan
    while isinstance(top, _KEEP_ORDER):
        top = top.input
    is_lazy = bool(_MAY_NOT_END & node_kinds(plan))
    return is_separable(plan) and not is_lazy and not isinstance(top, plans.Sort)


def _is_self_contained(plan: Plan) -> bool:
    reads_more = {plans.Scan, plans.CteScan, Subquery} & node_kinds(plan)
    return not reads_more and all(map(is_portable, descendants(plan, Plan)))


def _is_known_to_the_session(expression: Expr) -> bool:
    """Whether this is one value for the whole statement, such as `current_user`."""
    return (
        isinstance(expression, Call | Cast)
        and not (isinstance(expression, Call) and expression.function.kind is Kind.SET_RETURNING)
        and not (free_columns(expression) or is_volatile(expression) or calls_routine(expression))
        and not {Subquery, Bound} & node_kinds(expression)
        and not names_objects(expression.type)
    )
