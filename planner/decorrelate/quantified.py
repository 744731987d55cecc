"""ANY and IN over a subquery, in terms of the other kinds of subquery."""

from dataclasses import dataclass

from ...values.functions import builtin
from ...values.types import BOOL, INT4
from ..facts.nulls import is_never_null, not_null
from ..plan.build import filtered
from ..plan.copy import renew
from ..plan.expressions import (
    FALSE,
    TRUE,
    AggregateCall,
    And,
    Case,
    Column,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Not,
    Or,
    Ref,
    Subquery,
    SubqueryKind,
    When,
)
from ..plan.operators import Aggregate, Plan, Project
from ..plan.properties import (
    conjunction,
    conjuncts,
    disjunction,
    free_columns,
    has_subquery,
    is_volatile,
)
from .building import exists, named
from .outer import Outer


def without_any(plan: Plan, test: Expr, outer: Outer, *, null_is_false: bool) -> Expr:
    """The OR of `test` over the rows of `plan`."""
    unknown = [] if null_is_false else _unknown_cases(plan, test, not_null(outer.plan))
    if not outer.is_read_by(plan):
        if unknown or is_volatile(plan):
            plan = outer.shared.share(plan, "subquery_rows")
    elif unknown and (is_volatile(plan) or has_subquery(plan)):
        # Copies would give other rows, or multiply with those of the subqueries inside.
        return _in_one_pass(plan, test)
    has_match = exists(filtered(plan, [test]))
    if not unknown:
        return has_match
    tests = (conjunction([c.outer, renew(exists(filtered(plan, c.inner)))]) for c in unknown)
    # `x AND NULL` is NULL if x holds, and false otherwise.
    return Or((has_match, And((disjunction(tests), Literal(None, BOOL)))))


def _in_one_pass(plan: Plan, test: Expr) -> Expr:
    """With false, NULL and true as 0, 1 and 2, the OR of some values is the greatest of them."""
    zero, one, two = (Literal(each, INT4) for each in range(3))
    rank = Case((When(test, two), When(Not(test), zero)), one, INT4)
    best = named("outcome", AggregateCall(builtin("max", INT4), (rank,), INT4))
    arms = (
        When(Compare(Comparison.EQ, Ref(best.column), two), TRUE),
        When(Compare(Comparison.EQ, Ref(best.column), one), Literal(None, BOOL)),
    )
    outcome = named("outcome", Case(arms, FALSE, BOOL))
    return Subquery(SubqueryKind.SCALAR, Project(Aggregate(plan, (), (best,)), (outcome,)), BOOL)


@dataclass(frozen=True, slots=True)
class _UnknownCase:
    """The test is NULL if `outer` holds and some row of the subquery meets `inner`."""

    outer: Expr
    inner: list[Expr]


def _unknown_cases(plan: Plan, test: Expr, outer_not_null: frozenset[Column]) -> list[_UnknownCase]:
    """A comparison is NULL only if an operand is. Few rows have those, so only they are paired."""
    operands = _compared_operands(test, frozenset(plan.output))
    if operands is None:
        return [_UnknownCase(TRUE, [IsNull(test)])]
    known = outer_not_null | not_null(plan)
    outer_nulls, inner_nulls = (
        [IsNull(each) for each in side if not is_never_null(each, known)] for side in operands
    )
    has_null, decides = disjunction(outer_nulls), list[Expr]()
    if not isinstance(test, Compare):
        # A false comparison outweighs a NULL. So those that cannot be NULL hold, and can be keys.
        decides = [*(it for it in conjuncts(test) if is_never_null(it, known)), IsNull(test)]
    cases = [_UnknownCase(TRUE, [disjunction(inner_nulls), *decides])] if inner_nulls else []
    if outer_nulls:
        cases.append(_UnknownCase(has_null, decides and [has_null, *decides]))
    return cases


def _compared_operands(
    test: Expr, inside: frozenset[Column]
) -> tuple[list[Expr], list[Expr]] | None:
    """The outer and the inner operands of `test`, if it is made of comparisons between those."""
    outer: list[Expr] = []
    inner: list[Expr] = []
    for each in conjuncts(test):
        if not isinstance(each, Compare) or each.operator is Comparison.NOT_DISTINCT:
            return None
        for operand in (each.left, each.right):
            (outer if free_columns(operand).isdisjoint(inside) else inner).append(operand)
    return outer, inner
