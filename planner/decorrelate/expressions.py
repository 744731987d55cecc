"""Finds the subqueries in an expression, and the condition under which a row reaches each."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..plan.expressions import (
    TRUE,
    AggregateCall,
    And,
    Bound,
    Case,
    Coalesce,
    Expr,
    IsNull,
    Let,
    Or,
    Subquery,
    SubqueryKind,
    When,
    WindowCall,
)
from ..plan.operators import Plan
from ..plan.properties import can_fail, conjunction, free_columns, is_volatile
from ..plan.tree import Node, memoized
from .building import is_not_false, is_not_true
from .outer import Outer
from .quantified import without_any
from .subqueries import join_subquery


@memoized
def subqueries_of(node: Node) -> tuple[Subquery, ...]:
    """The outermost subqueries in an expression, or in an operator's own expressions."""
    if isinstance(node, Subquery):
        return (node,)
    return tuple(found for part in node.parts(Expr) for found in subqueries_of(part))


def needs_join(node: Expr | Plan, inputs: Sequence[Plan]) -> bool:
    """Whether `node` has a subquery that cannot be run once, apart from the rows of `inputs`."""
    return any(
        each.kind is SubqueryKind.ANY
        or any(not free_columns(each).isdisjoint(input.output) for input in inputs)
        for each in subqueries_of(node)
    )


class SubqueryRemover:
    """Replaces subqueries by columns that it joins to `outer`."""

    def __init__(self, outer: Outer) -> None:
        self._outer = outer

    def remove(self, expression: Expr, guard: Expr = TRUE, *, null_is_false: bool = False) -> Expr:
        """`guard` holds for the rows that evaluate `expression`."""
        if not self._needs_join(expression):
            return expression
        match expression:
            case Subquery(SubqueryKind.ANY):
                value = self.expand_any(expression, guard, null_is_false=null_is_false)
                return self.remove(value, guard)
            case Subquery():
                return self.remove(join_subquery(expression, self._outer, guard), guard)
            case And(operands):
                return And(self._in_turn(operands, guard, is_not_false, null_is_false))
            case Or(operands):
                return Or(self._in_turn(operands, guard, is_not_true, null_is_false))
            case Coalesce(operands, type):
                return Coalesce(self._in_turn(operands, guard, IsNull, False), type)
            case Case():
                return self._case(expression, guard)
            case Let(value, body) if self._needs_join(body):
                bound = self._outer.compute(self.remove(value, guard), guard)
                return self.remove(_with_bound(body, bound), guard)
            case AggregateCall(filter=Expr() as condition) | WindowCall(filter=Expr() as condition):
                condition = self._repeatable(self.remove(condition, null_is_false=True), guard)
                call = replace(expression, filter=None)
                call = call.map_parts(Expr, lambda part: self.remove(part, condition))
                return replace(call, filter=condition)
            case _:
                return expression.map_parts(Expr, lambda part: self.remove(part, guard))

    def expand_any(self, subquery: Subquery, guard: Expr, *, null_is_false: bool) -> Expr:
        """An ANY subquery as other kinds. Those repeat its outer operands, so they go first."""

        def settled(part: Expr) -> Expr:
            if free_columns(part).isdisjoint(subquery.plan.output):
                is_safe = guard == TRUE or not can_fail(part)
                if is_safe and not is_volatile(part) and not subqueries_of(part):
                    return part
                return self._outer.compute(self.remove(part, guard), guard)
            if isinstance(part, Let):
                return settled(_with_bound(part.body, settled(part.value)))
            return part.map_parts(Expr, settled)

        test = settled(subquery.test or TRUE)
        plan = subquery.plan
        if not self._outer.is_read_by(plan):
            plan = self._outer.if_reached(plan, guard)
        return without_any(plan, test, self._outer, null_is_false=null_is_false)

    def _needs_join(self, expression: Expr) -> bool:
        return needs_join(expression, [self._outer.plan])

    def _in_turn(
        self,
        operands: tuple[Expr, ...],
        guard: Expr,
        goes_on: Callable[[Expr], Expr],
        null_is_false: bool,
    ) -> tuple[Expr, ...]:
        """Operands of which each is evaluated only if `goes_on` holds for those before it."""
        last = max(at for at, each in enumerate(operands) if self._needs_join(each))
        guards, done = [guard], list[Expr]()
        for at, operand in enumerate(operands[: last + 1]):
            if self._needs_join(operand) or is_volatile(operand):
                reached = conjunction(guards)
                operand = self.remove(operand, reached, null_is_false=null_is_false)
                operand = self._repeatable(operand, reached) if at < last else operand
            guards.append(goes_on(operand))
            done.append(operand)
        return (*done, *operands[last + 1 :])

    def _case(self, case: Case, guard: Expr) -> Expr:
        arms: list[When] = []
        for arm in case.arms:
            condition = self.remove(arm.condition, guard, null_is_false=True)
            condition = self._repeatable(condition, guard)
            arms.append(When(condition, self.remove(arm.result, conjunction([guard, condition]))))
            guard = conjunction([guard, is_not_true(condition)])
        return Case(tuple(arms), self.remove(case.otherwise, guard), case.type)

    def _repeatable(self, expression: Expr, guard: Expr) -> Expr:
        """`expression` in a form that a guard can evaluate a second time."""
        return self._outer.compute(expression, guard) if is_volatile(expression) else expression


def _with_bound(expression: Expr, value: Expr) -> Expr:
    match expression:
        case Bound():
            return value
        case Let(inner, body):
            return Let(_with_bound(inner, value), body)
        case _:
            return expression.map_parts(Expr, lambda part: _with_bound(part, value))
