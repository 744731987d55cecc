"""Removes every column that nothing reads, down to the scans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, TypeVar

from ..facts import Facts
from ..plan.expressions import Column, Expr, Subquery, SubqueryKind
from ..plan.operators import (
    Aggregate,
    Binding,
    CteScan,
    Definer,
    Join,
    Plan,
    Project,
    ProjectSet,
    RecursiveUnion,
    Scan,
    Sort,
    Union,
    Values,
    Window,
    With,
)
from ..plan.properties import (
    children,
    free_columns,
    has_subquery,
    is_volatile,
    map_children,
    output_set,
)
from .build import definitions, restored
from .cte_scans import map_scans, scans_of
from .declare import rule

T = TypeVar("T")
P = TypeVar("P", bound=Plan)
N = TypeVar("N", bound=Expr | Plan)
Columns: TypeAlias = frozenset[Column]


@rule(Plan)
def prune_columns(plan: Plan, facts: Facts) -> Plan:
    """Drop the columns, aggregates and window calls that nothing reads.

    No row depends on them. A volatile column stays, for its effects, and so do group keys and the
    columns that a set operation compares.
    """
    return _Pruner(narrows=False).exactly(plan, plan.output)


@rule(Plan, name=prune_columns.name)
def narrow_rows(plan: Plan, facts: Facts) -> Plan:
    """Prune, and shed the columns that have served before a join, a sort or a set copies them.

    The projections that this adds would hide operators from each other, so it comes last.
    """
    return _Pruner(narrows=True).exactly(plan, plan.output)


@dataclass(frozen=True, slots=True)
class _Pruner:
    narrows: bool

    def exactly(self, plan: Plan, columns: Sequence[Column]) -> Plan:
        return _selected(self._prune(plan, frozenset(columns)), columns)

    def _prune(self, plan: Plan, needed: Columns) -> Plan:
        """`plan` with those of `needed` that it has, and as few others as may be."""
        match plan:
            case Scan() | CteScan() | Values() | Union():
                return self._source(plan, needed)
            case Definer():
                return self._inputs(plan, None)
            case Project(_, bindings):
                pruned = self._inputs(_with(plan, bindings=_read(bindings, needed)), frozenset())
                is_idle = pruned.output == pruned.input.output and not definitions(pruned)
                return pruned.input if is_idle else pruned
            case Aggregate(calls=calls):
                return self._inputs(_with(plan, calls=_read(calls, needed)), frozenset())
            case Window(input, calls=calls):
                if kept := _read(calls, needed):
                    return self._inputs(_with(plan, calls=kept), needed)
                return self._prune(input, needed)
            case ProjectSet() if self.narrows:
                pruned = self._inputs(plan, needed)
                spent = output_set(pruned.input) - needed
                return _selected(pruned, [each for each in pruned.output if each not in spent])
            case With():
                return self._cte(plan, needed)
            case _:
                return self._inputs(plan, needed)

    def _inputs(self, plan: P, passed: Columns | None) -> P:
        """Prune the inputs to what `plan` reads and what passes through it; None for all."""
        inside = children(plan)
        # An input's own free columns count too: a lateral input reads its sibling's.
        needed = (passed or frozenset()).union(*map(free_columns, inside))
        copies_rows = self.narrows and isinstance(plan, Join | Sort | Window)

        def visit(child: Expr | Plan) -> Expr | Plan:
            if isinstance(child, Expr):
                return self._subqueries(child)
            if passed is None:
                return self.exactly(child, child.output)
            pruned = self._prune(child, needed)
            if copies_rows and not isinstance(pruned, Window) and not output_set(pruned) <= needed:
                return _selected(pruned, [each for each in pruned.output if each in needed])
            return pruned

        return map_children(plan, visit)

    def _source(self, plan: Scan | CteScan | Values | Union, needed: Columns) -> Plan:
        places = [place for place, each in enumerate(plan.columns) if each in needed]
        if isinstance(plan, Values) and len(places) < len(plan.columns) and is_volatile(plan):
            places = list(range(len(plan.columns)))
        columns = _at(plan.columns, places)
        match plan:
            case Scan():
                return _with(plan, columns=columns, attribute_ids=_at(plan.attribute_ids, places))
            case CteScan():
                return _with(plan, columns=columns, positions=_at(plan.positions, places))
            case Values(_, rows):
                if columns is not plan.columns:
                    plan = Values(columns, tuple(_at(row, places) for row in rows))
                return self._inputs(plan, None) if has_subquery(plan) else plan
            case Union():
                pruned = plan.map_parts(
                    Plan, lambda one: self.exactly(one, _at(one.output, places))
                )
                return _with(pruned, columns=columns)

    def _cte(self, plan: With, needed: Columns) -> Plan:
        input = self._prune(plan.input, needed)
        output = plan.body.output
        scans = scans_of(plan.cte_id, input)
        places = sorted({place for each in scans for place in each.positions})
        if isinstance(plan.body, RecursiveUnion) or len(places) == len(output):
            return _with(plan, input=input, body=self.exactly(plan.body, output))

        def moved(scan: CteScan) -> Plan:
            return replace(scan, positions=tuple(map(places.index, scan.positions)))

        body = self.exactly(plan.body, _at(output, places))
        return replace(plan, input=map_scans(plan.cte_id, input, moved), body=body)

    def _subqueries(self, expression: Expr) -> Expr:
        if not has_subquery(expression):
            return expression
        expression = expression.map_parts(Expr, self._subqueries)
        if not isinstance(expression, Subquery):
            return expression
        plan = expression.plan
        if expression.kind in (SubqueryKind.SCALAR, SubqueryKind.ARRAY):
            return _with(expression, plan=self.exactly(plan, plan.output))
        read = free_columns(expression.test) if expression.test else frozenset[Column]()
        return _with(expression, plan=self.exactly(plan, [c for c in plan.output if c in read]))


def _selected(plan: Plan, columns: Sequence[Column]) -> Plan:
    if plan.output == tuple(columns):
        return plan
    if isinstance(plan, Project) and not any(map(is_volatile, plan.expressions)):
        return restored(plan.input, columns, definitions(plan))
    return restored(plan, columns, {})


def _read(bindings: tuple[Binding, ...], needed: Columns) -> tuple[Binding, ...]:
    kept = tuple(each for each in bindings if each.column in needed or is_volatile(each.expression))
    return bindings if len(kept) == len(bindings) else kept


def _at(items: tuple[T, ...], places: Sequence[int]) -> tuple[T, ...]:
    return items if len(places) == len(items) else tuple(items[place] for place in places)


def _with(node: N, **changes: object) -> N:
    """`replace`, but the same object if nothing changes, so that it keeps what is known of it."""
    if all(getattr(node, name) is value for name, value in changes.items()):
        return node
    return replace(node, **changes)
