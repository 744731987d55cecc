"""Computes the sums of one integer plus different constants from one sum and one count."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from ...values.functions import overloads
from ...values.types import INT8, INTEGERS, Type
from ..facts import Facts
from ..facts.equality import is_widening
from ..plan.expressions import AggregateCall, Call, Cast, Column, Expr, Literal, Ref
from ..plan.operators import Aggregate, Binding
from .build import listed, restored
from .declare import Rewritten, rule


class _Shift(NamedTuple):
    term: Ref
    amount: int


@rule(Aggregate)
def share_shifted_sums(node: Aggregate, facts: Facts) -> Rewritten | None:
    """Replace `sum(x + 1), sum(x + 2)` by `sum(x) + count(x), sum(x) + 2 * count(x)`.

    Integers add exactly, and both forms are NULL if every `x` is. The addition must be one that
    cannot overflow, or its error would be lost: `x` is of a narrower type than the result.
    """
    shifts = {call.column: shift for call in node.calls if (shift := _shift(call.expression))}
    uses = Counter(each.term for each in shifts.values())
    totals = {term: _totals(term) for term, count in uses.items() if count > 1}
    if not totals:
        return None
    values = {
        column: _shifted(*totals[term], amount, column.type)
        for column, (term, amount) in shifts.items()
        if term in totals
    }
    kept = (call for call in node.calls if call.column not in values)
    calls = (*kept, *(call for pair in totals.values() for call in pair))
    shared = restored(replace(node, calls=calls), node.output, values)
    return Rewritten(shared, f"{listed(totals)} is summed once")


def _shift(call: Expr) -> _Shift | None:
    match call:
        case AggregateCall(
            total, (Call(operator, (term, Literal(int(amount))), type),), _, False, (), None
        ) if total.name == "sum" and operator.name in ("+", "-") and type.is_a(*INTEGERS):
            if isinstance(term, Cast) and is_widening(term):
                term = term.operand
            is_narrow = term.type.is_a(*INTEGERS) and term.type.size < type.size
            # Up to here the amount fits beside any term, and its product with a count does too.
            if isinstance(term, Ref) and is_narrow and abs(amount) < 2**15:
                return _Shift(term, amount if operator.name == "+" else -amount)
            return None
        case _:
            return None


def _totals(term: Ref) -> tuple[Binding, Binding]:
    total = next(each for each in overloads("sum") if each.parameters[0].is_a(term.type))
    count = next(each for each in overloads("count") if each.parameters)
    return (
        Binding(Column.new("sum", INT8), AggregateCall(total, (term,), INT8)),
        Binding(Column.new("count", INT8), AggregateCall(count, (term,), INT8)),
    )


def _shifted(total: Binding, count: Binding, amount: int, type: Type) -> Expr:
    def operation(name: str, left: Expr, right: Expr) -> Expr:
        function = next(each for each in overloads(name) if each.parameters == (INT8, INT8))
        return Call(function, (left, right), INT8)

    extra = operation("*", Literal(amount, INT8), Ref(count.column))
    value = operation("+", Ref(total.column), extra)
    return value if type.is_a(INT8) else Cast(value, type)
