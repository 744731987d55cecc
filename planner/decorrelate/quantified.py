"""ANY and IN over a subquery, in terms of EXISTS."""

from dataclasses import dataclass, replace

from ...values.functions import overloads
from ...values.types import BOOL
from ..facts.nulls import is_never_null, not_null
from ..plan.copy import renew
from ..plan.expressions import (
    FALSE,
    TRUE,
    AggregateCall,
    Case,
    Column,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Ref,
    When,
)
from ..plan.operators import Aggregate, Filter, Plan
from ..plan.properties import conjunction, conjuncts, disjunction, free_columns, is_volatile
from .building import exists, named, where
from .outer import Outer

_DECIDING_AGGREGATE = {
    Comparison.LT: "max",
    Comparison.LE: "max",
    Comparison.GT: "min",
    Comparison.GE: "min",
}


@dataclass(frozen=True, slots=True)
class Outcomes:
    """Two conditions that are never NULL. `has_unknown` means nothing where `has_match` holds."""

    has_match: Expr
    has_unknown: Expr

    def value(self) -> Expr:
        if self.has_unknown == FALSE:
            return self.has_match
        arms = When(self.has_match, TRUE), When(self.has_unknown, Literal(None, BOOL))
        return Case(arms, FALSE, BOOL)


def outcomes(plan: Plan, test: Expr, outer: Outer, *, null_is_false: bool) -> Outcomes:
    """Whether `test` is true for some row of `plan`, and whether it is NULL for some."""
    unknown = [] if null_is_false else _unknown_cases(plan, test, not_null(outer.plan))
    if (unknown or is_volatile(plan)) and not outer.is_read_by(plan):
        plan = outer.shared.share(plan, "subquery_rows")
    tests = (conjunction([c.outer, renew(exists(where(plan, c.inner)))]) for c in unknown)
    return Outcomes(exists(_matches(plan, test)), disjunction(tests))


def _matches(plan: Plan, test: Expr) -> Plan:
    """A plan with a row if `test` holds for a row of `plan`. For `<` only the extreme matters."""
    match test:
        case Compare(operator, left, right) if (
            operator in _DECIDING_AGGREGATE
            and free_columns(left).isdisjoint(plan.output)
            and free_columns(right).issubset(plan.output)
        ):
            for function in overloads(_DECIDING_AGGREGATE[operator]):
                if function.parameters == (right.type.plain,):
                    extreme = named(function.name, AggregateCall(function, (right,), right.type))
                    decided = replace(test, right=Ref(extreme.column))
                    return Filter(Aggregate(plan, (), (extreme,)), decided)
        case _:
            pass
    return where(plan, [test])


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
    # Among several comparisons, a false one outweighs a NULL.
    decides: list[Expr] = [] if isinstance(test, Compare) else [IsNull(test)]
    cases = [_UnknownCase(TRUE, [disjunction(inner_nulls), *decides])] if inner_nulls else []
    return [*cases, _UnknownCase(disjunction(outer_nulls), decides)] if outer_nulls else cases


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
