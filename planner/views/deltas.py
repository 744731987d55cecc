"""Plans for the rows that a change of tables adds to a plan's rows, and removes from them.

As bags, the new rows are the old ones plus the added less the removed. A row may be both added
and removed, even one that is in neither the old rows nor the new.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import TypeVar, cast

from ...catalog.objects import Table
from ...values.functions import builtin
from ...values.types import BOOL, INT8, TEXT
from ..plan.build import selected
from ..plan.copy import renew
from ..plan.expressions import (
    FALSE,
    TRUE,
    And,
    Call,
    Case,
    Cast,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    Frame,
    Literal,
    Or,
    Ref,
    Subquery,
    SubqueryKind,
    When,
    WindowCall,
)
from ..plan.operators import (
    Aggregate,
    Binding,
    Filter,
    Join,
    JoinKind,
    Plan,
    Project,
    ProjectSet,
    Scan,
    Sort,
    Union,
    Window,
    new_scratch_oid,
)
from ..plan.properties import (
    children,
    conjunction,
    disjunction,
    free_columns,
    is_lateral,
    map_children,
    output_set,
)
from ..rules.build import padded, renamed
from .definition import Layer
from .eligibility import terms
from .states import is_plain

N = TypeVar("N", Plan, Expr)


class Version(Enum):
    OLD = auto()
    ADDED = auto()
    REMOVED = auto()


class Deltas:
    """A plan as it is gives the new rows. Other versions of a table are scratch tables."""

    def __init__(self, changed: Collection[tuple[int, Version]]) -> None:
        """`changed` says which tables have rows added, and which have rows removed."""
        self._changed = changed
        self._oids = {oid for oid, _ in changed}
        self.scratch: dict[tuple[int, Version], Table] = {}

    def side(self, plan: Plan, side: Version) -> Plan | None:
        """The added or the removed rows, under the plan's columns. None if there can be none."""
        if not self._is_changed(plan):
            return None
        match plan:
            case Scan():
                is_there = (plan.relation.oid, side) in self._changed
                return self._version(plan, side) if is_there else None
            case Sort():
                return self.side(plan.input, side)
            case Union():
                return _union(plan.output, (self.side(each, side) for each in plan.branches))
            case Filter() | Project() | ProjectSet():
                return self._row_by_row(plan, plan.input, side)
            case Join() if not any(map(self._is_changed, plan.expressions)):
                return self._of_join(plan, side)
            case _:
                return plan if side is Version.ADDED else self._old(plan)

    def either(self, plan: Plan) -> Plan | None:
        sides = (self.side(plan, each) for each in (Version.ADDED, Version.REMOVED))
        return _union(plan.output, sides)

    def signed(self, plan: Plan, above: Aggregate | None = None) -> Plan | None:
        """Both sides, each row followed by whether it is removed. `above` groups each side."""
        branches: list[Plan] = []
        for side, flag in ((Version.ADDED, FALSE), (Version.REMOVED, TRUE)):
            if rows := self.side(plan, side):
                rows = replace(above, input=rows) if above else rows
                passed = map(Binding.passing, rows.output)
                branches.append(Project(rows, (*passed, _named(flag))))
        return _union(branches[0].output, branches) if branches else None

    def touched_keys(self, layer: Layer) -> Plan | None:
        branches = [
            Project(rows, tuple(map(_named, keys)))
            for input, keys in zip(layer.plan.inputs[0].inputs, layer.keys, strict=True)
            if (rows := self.either(input))
        ]
        keys = _union(branches[0].output, branches) if branches else None
        return keys and Aggregate(keys, tuple(_named(Ref(each)) for each in keys.output))

    def _is_changed(self, node: Expr | Plan) -> bool:
        return any(isinstance(it, Scan) and it.relation.oid in self._oids for it in terms(node))

    def _version(self, scan: Scan, version: Version) -> Scan:
        table = cast(Table, scan.relation)
        new = replace(table, oid=new_scratch_oid())
        return replace(scan, relation=self.scratch.setdefault((table.oid, version), new))

    def _old(self, node: N) -> N:
        def visit(each: Expr | Plan) -> Expr | Plan:
            if isinstance(each, Scan) and each.relation.oid in self._oids:
                return self._version(each, Version.OLD)
            return map_children(each, visit)

        return cast(N, visit(node))

    def _of_join(self, join: Join, side: Version) -> Plan | None:
        left, right = join.left, join.right
        match join.kind:
            case JoinKind.INNER if not is_lateral(join):
                ours, theirs = self.side(left, side), self.side(right, side)
                branches = [
                    ours and replace(join, left=ours),
                    theirs and replace(join, left=self._old(left), right=theirs),
                ]
                return _union(join.output, branches)
            case JoinKind.RIGHT:
                rows = self.side(Join(JoinKind.LEFT, right, left, join.condition), side)
                return rows and selected(rows, join.output)
            case JoinKind.FULL:
                unmatched = padded(Join(JoinKind.ANTI, right, left, join.condition), join.output)
                parts = replace(join, kind=JoinKind.LEFT), unmatched
                return _union(join.output, (self.side(each, side) for each in parts))
            case _:
                return self._row_by_row(join, left, side)

    def _row_by_row(self, node: Plan, input: Plan, side: Version) -> Plan | None:
        """For an operator that treats each row of its first input by itself.

        Those rows may have changed. So may what it makes of an old one, by a join or a subquery.
        """

        def over(operator: Plan, rows: Plan) -> Plan:
            return replace(operator, **{"left" if isinstance(node, Join) else "input": rows})

        changed = self.side(input, side)
        branches = [changed and over(node, changed)]
        if affected := self._affected(node, self._old(input)):
            operator = node if side is Version.ADDED else self._old(node)
            copy = renew(affected)
            branches.append(over(operator, renamed(copy, copy.output, input.output)))
        return _union(node.output, branches)

    def _affected(self, node: Plan, rows: Plan) -> Plan | None:
        """The `rows` for which the operator's other side or its subqueries may have changed."""
        if isinstance(node, Join):
            if is_lateral(node):
                causes = self._causes(node.right)
                return causes and Filter(rows, Subquery(SubqueryKind.EXISTS, causes, BOOL))
            others = self.either(node.right)
            return others and Join(JoinKind.SEMI, rows, others, node.condition)
        tests = [test for each in node.expressions for test in self._tests(each)]
        if not tests:
            return None
        test = disjunction(tests)
        return (
            Filter(rows, test)
            if free_columns(test) <= output_set(rows) | free_columns(node)
            else rows
        )

    def _tests(self, node: Expr | Plan) -> list[Expr]:
        if not isinstance(node, Subquery):
            return [test for each in children(node) for test in self._tests(each)]
        if node.test and self._is_changed(node.test):
            return [TRUE]
        if node.kind is SubqueryKind.ANY:
            rows = self.either(node.plan)
            return [Coalesce((replace(node, plan=rows), TRUE), BOOL)] if rows else []
        causes = self._causes(node.plan)
        return [Subquery(SubqueryKind.EXISTS, causes, BOOL)] if causes else []

    def _causes(self, plan: Plan) -> Plan | None:
        """A plan that has a row whenever the rows of `plan` have changed."""
        while isinstance(plan, Project | Aggregate | Sort):
            if any(map(self._is_changed, plan.expressions)):
                break
            plan = plan.input
        return self.either(plan)


def _named(value: Expr) -> Binding:
    return Binding(Column.new("value", value.type), value)


def _union(columns: Sequence[Column], branches: Iterable[Plan | None]) -> Plan | None:
    copies = tuple(renew(each) for each in branches if each)
    if len(copies) == 1:
        return renamed(copies[0], copies[0].output, columns)
    return Union(tuple(columns), copies) if copies else None


def recomputed(layer: Layer, wanted: Plan) -> Plan:
    """The layer's rows that have one of the `wanted` keys."""
    keys = iter(layer.keys)

    def restricted(input: Plan) -> Plan:
        copy = renew(wanted)
        pairs = zip(next(keys), copy.output, strict=True)
        same = (Compare(Comparison.NOT_DISTINCT, key, Ref(column)) for key, column in pairs)
        return Join(JoinKind.SEMI, input, copy, conjunction(same))

    return layer.plan.map_parts(Plan, lambda operator: operator.map_parts(Plan, restricted))


def netted(rows: Plan) -> Plan:
    """Cancels identical rows out. It gives the stored rows to delete, and the rows to add.

    Each of `rows` ends with a row id and a weight: 0 if it is stored, 1 if added, -1 if removed.
    """
    *values, _, weight = map(Ref, rows.output)
    identity = tuple(it if is_plain(it.type) else Cast(it, TEXT, True) for it in values)
    total = builtin("sum", weight.type)
    net = _named(WindowCall(total, (weight,), total.result, Frame()))
    place = _named(WindowCall(builtin("row_number"), (), INT8))
    counted = Window(Window(rows, identity, (), (net,)), (*identity, weight), (), (place,))
    is_stored, is_added = (
        Compare(Comparison.EQ, weight, Literal(it, weight.type)) for it in (0, 1)
    )
    lost = Call(builtin("-", INT8), (Ref(net.column),), INT8)
    most = Case((When(is_stored, lost),), Ref(net.column), INT8)
    counts = And((Or((is_stored, is_added)), Compare(Comparison.LE, Ref(place.column), most)))
    return selected(Filter(counted, counts), rows.output)
