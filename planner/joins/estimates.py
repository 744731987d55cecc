"""How many rows each operator of a plan is likely to give."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from math import prod

from ...catalog.objects import Table
from ...catalog.reader import CatalogReader, TableStatistics
from ...catalog.samples import position
from ..plan.expressions import Call, Column, Expr, Literal, Ref
from ..plan.operators import (
    Aggregate,
    Binding,
    CteScan,
    Filter,
    Join,
    JoinKind,
    Limit,
    Plan,
    Project,
    ProjectSet,
    RecursiveUnion,
    Scan,
    SetOperation,
    SetOperator,
    Unary,
    Union,
    Values,
    With,
)
from ..plan.properties import children, node_kinds, output_set, split_join_condition
from .distribution import Distribution
from .matching import common_values, matches, padded
from .selectivity import filtered
from .spread import MOST_ROWS, Estimate, Origin, Spread

_UNKNOWN_ROWS = 100
"""Of a system view or a set-returning call."""
_RECURSION_ROUNDS = 10
_UNKNOWN_LIMIT = 0.1


class Estimator:
    """Estimates for `root`, its parts, and other plans that read the same CTEs."""

    def __init__(self, root: Plan, catalog: CatalogReader) -> None:
        self._catalog = catalog
        self._known: dict[int, tuple[Plan, Estimate]] = {}
        self._ctes: dict[int, Plan] = {}
        self._find_ctes(root)

    def rows(self, plan: Plan) -> float:
        return self.of(plan).rows

    def of(self, plan: Plan) -> Estimate:
        if id(plan) not in self._known:
            # The plan is kept so that its id stays its own.
            self._known[id(plan)] = plan, self._derive(plan)
        return self._known[id(plan)][1]

    def _find_ctes(self, node: Expr | Plan) -> None:
        if CteScan not in node_kinds(node):
            return
        if isinstance(node, With):
            self._ctes[node.cte_id] = node.body
        elif isinstance(node, RecursiveUnion):
            self._ctes[node.cte_id] = node.seed
        for child in children(node):
            self._find_ctes(child)

    def _derive(self, plan: Plan) -> Estimate:
        match plan:
            case Scan(columns) if plan.others:
                single = (replace(plan, relation=each, others=()) for each in plan.relations)
                return self._appended(columns, list(single))
            case Scan(relation=Table() as table):
                return self._table(plan, table)
            case Values(columns, rows):
                return _unknown(len(rows), columns)
            case CteScan(cte_id=cte_id) if cte_id in self._ctes:
                return self._cte(plan, self._ctes[cte_id])
            case Filter(input, condition):
                return filtered(self.of(input), condition)
            case Project(input, bindings):
                return _bound(self.of(input), bindings)
            case Join():
                return self._join(plan)
            case Aggregate():
                return self._aggregate(plan)
            case Limit():
                return _limited(self.of(plan.input), plan)
            case ProjectSet(input, calls):
                length = max(_set_length(each.call) for each in calls)
                below = self.of(input)
                return _widened(below.resized(below.rows * length), plan)
            case Union(columns, branches):
                return self._appended(columns, branches)
            case SetOperation(columns, operator, _, left, right):
                estimate = self._appended(columns, [left])
                is_intersection = operator is SetOperator.INTERSECT
                most = self.rows(right) if is_intersection else estimate.rows
                return estimate.resized(min(estimate.rows, most) / 2)
            case RecursiveUnion(columns, _, seed, step):
                return _unknown(self.rows(seed) + self.rows(step) * _RECURSION_ROUNDS, columns)
            case Unary(input):
                return _widened(self.of(input), plan)
            case _:
                return _unknown(_UNKNOWN_ROWS, plan.output)

    def _table(self, scan: Scan, table: Table) -> Estimate:
        statistics = self._catalog.statistics(table.oid)
        rows = max(1, statistics.row_count)
        by_id = dict(zip(scan.attribute_ids, scan.columns, strict=True))
        scanned = [key.columns for key in table.keys if by_id.keys() >= set(key.columns)]
        origin = Origin(rows, tuple(frozenset(by_id[id] for id in key) for key in scanned))
        columns = {c: _stored(c, id, statistics, origin) for id, c in by_id.items()}
        return Estimate(rows, columns)

    def _cte(self, scan: CteScan, body: Plan) -> Estimate:
        """Its scans are often joined to each other, so its own values are their domain."""
        estimate, output = self.of(body), body.output
        spreads = (estimate.spread(Ref(output[at])) for at in scan.positions)
        own = (replace(each, domain=each.distinct) for each in spreads)
        return Estimate(estimate.rows, dict(zip(scan.columns, own, strict=True)))

    def _join(self, join: Join) -> Estimate:
        left, right = self.of(join.left), self.of(join.right)
        found = matches(join, left, right)
        rows = min(max(1, found.rows(join.kind, left.rows, right.rows)), MOST_ROWS)
        if join.kind in (JoinKind.LEFT, JoinKind.FULL):
            right = padded(right, found.left_share)
        if join.kind in (JoinKind.RIGHT, JoinKind.FULL):
            left = padded(left, found.right_share)
        columns = {**left.resized(rows).columns, **right.resized(rows).columns}
        if join.kind in (JoinKind.INNER, JoinKind.SEMI, JoinKind.RIGHT_SEMI):
            for key in split_join_condition(join)[0]:
                common = common_values(left.spread(key.left), right.spread(key.right))
                common = replace(common, distinct=min(common.distinct, rows))
                columns.update((each.column, common) for each in key.parts(Ref))
        visible = output_set(join)
        return Estimate(rows, {c: spread for c, spread in columns.items() if c in visible})

    def _aggregate(self, aggregate: Aggregate) -> Estimate:
        below = self.of(aggregate.input)
        # However common a value was, it makes one group.
        keys = [replace(below.spread(it.expression), distribution=None) for it in aggregate.keys]
        sets = aggregate.grouping_sets or [range(len(keys))]
        rows = sum(_group_count([keys[at] for at in each], below.rows) for each in sets)
        columns = dict(zip(aggregate.output, keys, strict=False))
        if len({each.origin for each in keys}) > 1:
            # Only here do the combinations of these keys come into being.
            origin = Origin(rows, (frozenset(columns),))
            columns = {c: replace(s, origin=origin, original=c) for c, s in columns.items()}
        return _widened(Estimate(rows, columns), aggregate)

    def _appended(self, columns: Sequence[Column], branches: Sequence[Plan]) -> Estimate:
        rows = min(sum(map(self.rows, branches)), MOST_ROWS)
        spreads = ([self.of(each).spread(Ref(c)) for c in each.output] for each in branches)
        by_column = zip(columns, zip(*spreads, strict=True), strict=True)
        return Estimate(rows, {column: _merged(each) for column, each in by_column})


def _unknown(rows: float, columns: Iterable[Column]) -> Estimate:
    rows = min(max(1, rows), MOST_ROWS)
    return Estimate(rows, dict.fromkeys(columns, Spread.unknown(rows)))


def _widened(estimate: Estimate, plan: Plan) -> Estimate:
    """`estimate` with a guess for the columns that `plan` adds."""
    guess = Spread.unknown(estimate.rows)
    return Estimate(estimate.rows, {c: estimate.columns.get(c, guess) for c in plan.output})


def _bound(below: Estimate, bindings: Iterable[Binding]) -> Estimate:
    return Estimate(below.rows, {each.column: below.spread(each.expression) for each in bindings})


def _stored(column: Column, id: int, table: TableStatistics, origin: Origin) -> Spread:
    if (statistics := table.columns.get(id)) is None:
        return Spread(origin.rows, origin.rows, origin=origin, original=column)
    is_key = frozenset([column]) in origin.keys
    distinct = origin.rows if is_key else min(max(1, statistics.distinct_count), origin.rows)
    low, high = position(statistics.minimum, column.type), position(statistics.maximum, column.type)
    bounds = None if low is None or high is None else (low, high)
    nulls = min(1, statistics.null_count / origin.rows)
    distribution = table.samples and Distribution(partial(table.samples, id), distinct, nulls)
    return Spread(distinct, distinct, nulls, bounds, origin, column, distribution)


def _group_count(keys: Sequence[Spread], rows: float) -> float:
    """Keys from one table have no more combinations than that table has rows."""
    by_origin: dict[Origin | None, float] = {}
    for key in keys:
        most = min(rows, key.origin.rows) if key.origin else rows
        by_origin[key.origin] = min(most, by_origin.get(key.origin, 1) * key.distinct)
    return max(1, min(rows, prod(by_origin.values())))


def _merged(spreads: Sequence[Spread]) -> Spread:
    """One column of a union. Its branches share their values, unless each has a constant."""
    widest = max(spreads, key=lambda each: each.distinct)
    if widest.distinct <= 1:
        return Spread.unknown(len(spreads))
    return replace(widest, origin=None, original=None, distribution=None)


def _limited(below: Estimate, limit: Limit) -> Estimate:
    match limit.count:
        case Literal(int(count)):
            return below.resized(min(below.rows, count))
        case None | Literal():
            return below
        case _:
            return below.resized(below.rows * _UNKNOWN_LIMIT)


def _set_length(call: Call) -> float:
    match call.function.name, call.arguments:
        case "generate_series", (Literal(int(start)), Literal(int(stop))):
            return stop - start + 1
        case "generate_series", (Literal(int(start)), Literal(int(stop)), Literal(int(step))):
            return (stop - start) / step + 1 if step else 1
        case _:
            return _UNKNOWN_ROWS
