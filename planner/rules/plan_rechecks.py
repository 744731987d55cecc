"""Gives each write and row lock the plan that looks again at rows which changed meanwhile.

That plan is the operator's own input, for the changed rows alone. A locked table's scan reads the
latest versions. Every other item of FROM is pinned: it gives the very values that the row was
joined to, which the input carries up for that purpose. Each join also matches on the row's
number, so that rows do not mix. PostgreSQL calls this EvalPlanQual.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import cast

from ...catalog.objects import Attribute, Table
from ...values.types import BOOL, INT8
from ..facts import Facts
from ..plan.build import filtered, selected
from ..plan.copy import renew
from ..plan.expressions import (
    TRUE,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    Literal,
    Not,
    Ref,
    Subquery,
    SubqueryKind,
    new_id,
)
from ..plan.operators import (
    Aggregate,
    Binding,
    CteScan,
    Filter,
    Join,
    JoinKind,
    LatestRows,
    Limit,
    LockRows,
    Operation,
    PinnedRows,
    Plan,
    Project,
    Recheck,
    RecheckQuery,
    Scan,
    Sort,
    Triggering,
    Union,
    With,
    Write,
    new_scratch_oid,
)
from ..plan.properties import (
    conjunction,
    conjuncts,
    free_columns,
    has_subquery,
    is_volatile,
    map_children,
    node_kinds,
    output_set,
)
from ..plan.tree import bottom_up
from .cte_scans import scans_of
from .declare import rule


@rule(Plan, essential=True)
def plan_rechecks(plan: Plan, facts: Facts) -> Plan | None:
    """Prepare to look again at the rows that another transaction changes first."""
    return cast(Plan, _visit(plan, ()))


@dataclass(slots=True)
class _Cte:
    node: With
    kept: Table | None = None
    """Where its rows are kept, if a recheck reads them and must not compute them again."""

    def around(self, input: Plan) -> With:
        """As the statement runs it."""
        body = self.node.body
        if self.kept:
            values = tuple(map(Ref, body.output))
            body = Write(body, Operation.INSERT, self.kept, self.node.name, None, values)
        return replace(self.node, input=input, body=body)

    def again(self, input: Plan) -> Plan:
        """As a recheck runs it."""
        body = self.node.body
        if not scans_of(self.node.cte_id, input):
            return input
        if is_volatile(body):
            self.kept = self.kept or _scratch(body.output, "kept rows")
            body = _scan(self.kept, body.output)
        return replace(self.node, input=input, body=body)


def _visit(node: Expr | Plan, ctes: Sequence[_Cte]) -> Expr | Plan:
    if node_kinds(node).isdisjoint([Write, LockRows]):
        return node
    match node:
        case With():
            cte = _Cte(replace(node, body=_visit(node.body, ctes)))
            return cte.around(cast(Plan, _visit(node.input, [*ctes, cte])))
        case Write(triggering=Triggering(is_instead=True)):
            return map_children(node, lambda each: _visit(each, ctes))
        case Write(row_id=Ref()) | LockRows():
            return node if node.recheck else _with_recheck(node, ctes)
        case _:
            return map_children(node, lambda each: _visit(each, ctes))


def _with_recheck(node: Write | LockRows, ctes: Sequence[_Cte]) -> Plan:
    """Of several locks on one row, the last looks again for all."""
    stack = [node]
    while isinstance(node, LockRows) and isinstance(below := stack[-1].input, LockRows):
        if below.recheck:
            break
        stack.append(below)
    input = cast(Plan, _visit(stack[-1].input, ctes))
    is_upsert = isinstance(node, Write) and node.on_conflict is not None
    builder = _Builder({each.row_id.column: each.table for each in stack if each.row_id}, is_upsert)
    rows = builder.rows(input, output_set(input), padded=False)
    again = reduce(lambda plan, cte: cte.again(plan), reversed([*ctes, *builder.ctes]), rows.again)
    rows = replace(rows, again=again)
    if outer := sorted(free_columns(again), key=lambda each: each.id):
        rows = builder.correlated(rows, outer)
    query = RecheckQuery(selected(rows.again, (rows.number.column, *input.output)))
    recheck = Recheck(query, input.output, tuple(builder.pinned), tuple(builder.latest))
    stack[0] = replace(node, recheck=recheck)
    plan = reduce(lambda below, each: replace(each, input=below), reversed(stack), rows.first)
    plan = reduce(lambda below, cte: cte.around(below), reversed(builder.ctes), plan)
    return selected(plan, node.output)


@dataclass(frozen=True, slots=True)
class _Rows:
    """A part of the input, in both its uses."""

    first: Plan
    """As the statement runs it, with the columns that the recheck needs."""
    again: Plan
    number: Ref
    """In `again`, which of the changed rows a row comes from."""


class _Builder:
    def __init__(self, row_ids: Mapping[Column, Table], is_upsert: bool) -> None:
        self._row_ids = row_ids
        self._is_upsert = is_upsert
        self.pinned: list[PinnedRows] = []
        self.latest: list[LatestRows] = []
        self.ctes: list[_Cte] = []
        """The volatile subqueries that run once for the statement, made into CTEs."""

    def rows(self, plan: Plan, read: frozenset[Column], *, padded: bool) -> _Rows:
        """The recheck needs only the columns in `read`.

        `padded` says that an outer join above may have put NULLs in place of its row.
        """
        if not (self._locks(plan) or free_columns(plan)):
            return self._pin(plan, read, padded)
        match plan:
            case Scan() | Union() if self._locks(plan):
                return self._latest(plan)
            case Project():
                read = frozenset[Column]().union(*map(free_columns, plan.expressions))
                below = self.rows(plan.input, read, padded=padded)
                bindings = plan.map_parts(Expr, self._repeatable).bindings
                number = Binding.passing(below.number.column)
                again = Project(below.again, (*bindings, number))
                return _Rows(self._carrying(below.first, bindings), again, below.number)
            case Filter():
                below = self.rows(plan.input, read | free_columns(plan.condition), padded=padded)
                return self._filter(below, plan.condition, padded)
            case Join():
                return self._join(plan, read, padded)
            case Sort() | Limit() if self._locks(plan):
                # The limit is the fence of a security barrier, and limits nothing.
                below = self.rows(plan.input, read, padded=padded)
                again = below.again if isinstance(plan, Sort) else replace(plan, input=below.again)
                return _Rows(replace(plan, input=below.first), again, below.number)
            case _:
                return self._pin(plan, read, padded)

    def correlated(self, rows: _Rows, outer: Sequence[Column]) -> _Rows:
        """Pin the columns of an enclosing query."""
        copies = [Binding(each.renewed(), Ref(each)) for each in outer]
        scan, number = self._pinned_scan([each.column for each in copies], outer)
        again = Join(JoinKind.INNER, scan, rows.again, _equal(number, rows.number))
        return _Rows(_extended(rows.first, copies), again, number)

    def _locks(self, plan: Plan) -> bool:
        if isinstance(plan, Scan | Union):
            return not self._row_ids.keys().isdisjoint(plan.columns)
        return any(map(self._locks, plan.inputs))

    def _carrying(self, input: Plan, bindings: Sequence[Binding]) -> Project:
        marks = {ref.column for each in self.pinned for ref in each.parts(Ref)}
        marks.difference_update(each.column for each in bindings)
        carried = (Binding.passing(each) for each in input.output if each in marks)
        return Project(input, (*bindings, *carried))

    def _pin(self, plan: Plan, read: frozenset[Column], padded: bool) -> _Rows:
        present = Column.new("present", BOOL) if padded else None
        columns = [each for each in plan.output if each in read]
        scan, number = self._pinned_scan(columns, columns, present)
        return _Rows(_extended(plan, [Binding(present, TRUE)] if present else []), scan, number)

    def _pinned_scan(
        self, marks: Sequence[Column], columns: Sequence[Column], present: Column | None = None
    ) -> tuple[Scan, Ref]:
        """A scan that gives, as `columns`, the values that `marks` had."""
        number = Column.new("number", INT8)
        relation = _scratch([number, *columns], "pinned rows")
        self.pinned.append(PinnedRows(relation, tuple(map(Ref, marks)), present and Ref(present)))
        return _scan(relation, [number, *columns]), Ref(number)

    def _latest(self, read: Scan | Union) -> _Rows:
        """A union is that of the members of a family."""
        (row_id,) = self._row_ids.keys() & read.columns
        number = Column.new("number", INT8)

        def as_it_is_now(scan: Plan) -> Plan:
            if not isinstance(scan, Scan):
                return scan
            table = cast(Table, scan.relation)
            relation = replace(table, oid=new_scratch_oid(), keys=(), is_partition=False)
            self.latest.append(LatestRows(relation, table, Ref(row_id), ()))
            return replace(scan, relation=relation)

        if self._is_upsert:
            return _Rows(read, bottom_up(read, Plan, as_it_is_now), Ref(number))
        columns = [number, *read.columns]
        relation = _scratch(columns, "latest rows")
        sources = tuple(map(_source, read.branches if isinstance(read, Union) else [read]))
        self.latest.append(LatestRows(relation, self._row_ids[row_id], Ref(row_id), sources))
        return _Rows(read, _scan(relation, columns), Ref(number))

    def _join(self, join: Join, read: frozenset[Column], padded: bool) -> _Rows:
        kind, read = join.kind, read | free_columns(join.condition)
        right = self.rows(join.right, read, padded=padded or kind in (JoinKind.LEFT, JoinKind.FULL))
        read |= free_columns(right.again)
        left = self.rows(join.left, read, padded=padded or kind in (JoinKind.RIGHT, JoinKind.FULL))
        condition = self._repeatable(join.condition)
        first = Join(kind, left.first, right.first, condition)
        if self._is_upsert and self._locks(join.right):
            # A proposed row may now collide with any row of the table.
            return _Rows(first, Join(kind, left.again, right.again, condition), left.number)
        condition = conjunction([_equal(left.number, right.number), condition])
        again = Join(kind, left.again, right.again, condition)
        number = Binding(Column.new("number", INT8), Coalesce((left.number, right.number), INT8))
        return _Rows(first, _extended(again, [number]), Ref(number.column))

    def _filter(self, below: _Rows, condition: Expr, padded: bool) -> _Rows:
        """A subquery that PostgreSQL joins is pinned too: the row must still equal its match."""
        first: list[Expr] = []
        again: list[Expr] = []
        keys: list[Expr] = []
        for each in conjuncts(condition):
            matched, is_all = ([], False) if padded else _matched_keys(each)
            keys += matched
            first.append(each if is_all else self._repeatable(each))
            again += [] if is_all else [first[-1]]
        rows = _Rows(filtered(below.first, first), filtered(below.again, again), below.number)
        if not keys:
            return rows
        marks = [Binding(Column.new("key", each.type), each) for each in keys]
        columns = [each.column for each in marks]
        scan, number = self._pinned_scan(columns, columns)
        same = map(_equal, [rows.number, *keys], [number, *map(Ref, columns)])
        joined = Join(JoinKind.INNER, rows.again, scan, conjunction(same))
        return _Rows(_extended(rows.first, marks), joined, rows.number)

    def _repeatable(self, expression: Expr) -> Expr:
        """`expression` with a CTE for each subquery that has effects and must run only once."""
        if not (has_subquery(expression) and is_volatile(expression)):
            return expression
        expression = expression.map_parts(Expr, self._repeatable)
        if not isinstance(expression, Subquery):
            return expression
        body = expression.plan
        if free_columns(body) or not is_volatile(body):
            return expression
        if expression.kind is SubqueryKind.EXISTS:
            body = Limit(body, Literal(1, INT8))
        places = tuple(range(len(body.output)))
        scan = CteScan(body.output, new_id(), "subquery", places, "subquery")
        self.ctes.append(_Cte(With(scan, scan.cte_id, scan.name, renew(body))))
        return replace(expression, plan=scan)


def _source(branch: Plan) -> tuple[Table, tuple[int | None, ...]]:
    scan = branch
    while not isinstance(scan, Scan):
        (scan,) = scan.inputs
    ids = dict(zip(scan.columns, scan.attribute_ids, strict=True))
    return cast(Table, scan.relation), tuple(map(ids.get, branch.output))


def _matched_keys(condition: Expr) -> tuple[list[Expr], bool]:
    """The row's values that `condition` equates to a subquery's, and whether it asks no more."""
    match condition:
        case Subquery(SubqueryKind.ANY, plan, test=Expr() as test):
            inner, tests = output_set(plan), conjuncts(test)
            keys = _equated(tests, lambda side: _reads_only(side, inner), inner)
            return keys, len(keys) == len(tests) and not free_columns(plan)
        case Subquery(SubqueryKind.EXISTS, plan) if search := _correlated_search(plan):
            inner, tests = output_set(search), conjuncts(search.condition)
            return _equated(tests, lambda side: _reads_only(side, inner), inner), False
        case Not(Subquery(SubqueryKind.EXISTS, plan)) if _correlated_search(plan):
            # The row was joined to nothing, and that is pinned as any partner would be.
            return [], True
        case _:
            keys = _equated([condition], _is_fixed_subquery, frozenset())
            return keys, bool(keys)


def _correlated_search(plan: Plan) -> Filter | None:
    """The WHERE of an EXISTS that PostgreSQL makes a join of."""
    while isinstance(plan, Project):
        plan = plan.input
    if not isinstance(plan, Filter) or isinstance(plan.input, Aggregate) or is_volatile(plan):
        return None
    return plan if free_columns(plan) and not free_columns(plan.input) else None


def _equated(
    conditions: Iterable[Expr], is_match: Callable[[Expr], bool], inner: frozenset[Column]
) -> list[Expr]:
    return [
        key
        for each in conditions
        if isinstance(each, Compare) and each.operator is Comparison.EQ
        for key, other in ((each.left, each.right), (each.right, each.left))
        if is_match(other) and free_columns(key) and free_columns(key).isdisjoint(inner)
        if not (has_subquery(key) or is_volatile(key))
    ]


def _reads_only(expression: Expr, columns: frozenset[Column]) -> bool:
    return free_columns(expression) <= columns


def _is_fixed_subquery(expression: Expr) -> bool:
    return has_subquery(expression) and not free_columns(expression)


def _equal(left: Expr, right: Expr) -> Expr:
    return Compare(Comparison.EQ, left, right)


def _extended(plan: Plan, bindings: Sequence[Binding]) -> Plan:
    return Project(plan, (*map(Binding.passing, plan.output), *bindings)) if bindings else plan


def _scratch(columns: Sequence[Column], name: str) -> Table:
    attributes = tuple(Attribute(id, each.name, each.type) for id, each in enumerate(columns, 1))
    return Table(
        oid=new_scratch_oid(), name=name, columns=attributes, last_column_id=len(attributes)
    )


def _scan(relation: Table, columns: Sequence[Column]) -> Scan:
    return Scan(tuple(columns), relation, tuple(range(1, len(columns) + 1)), relation.name)
