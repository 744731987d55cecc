"""Proving that one condition implies another, in the simple cases that pick a partial index."""

from ...facts.canonical import canonical
from ...facts.equality import order
from ...plan.expressions import TRUE, And, Compare, Comparison, Expr, IsNull, Literal, Not, Or
from ..types.coercion import folded

_SIGNS = {
    Comparison.LT: {-1},
    Comparison.LE: {-1, 0},
    Comparison.EQ: {0},
    Comparison.NE: {-1, 1},
    Comparison.GE: {0, 1},
    Comparison.GT: {1},
}
"""On which sides of its right operand each comparison lets the left one be."""


def implies(known: Expr, wanted: Expr) -> bool:
    """True only if `wanted` holds wherever `known` does."""
    if wanted == TRUE or canonical(known) == canonical(wanted):
        return True
    match known, wanted:
        case _, And(operands):
            return all(implies(known, each) for each in operands)
        case Or(operands), _:
            return all(implies(each, wanted) for each in operands)
        case And(operands), _:
            return any(implies(each, wanted) for each in operands)
        case _, Or(operands):
            return any(implies(known, each) for each in operands)
        case Compare(operator, left, right), Not(IsNull(operand)):
            return operator in _SIGNS and operand in (left, right)
        case Compare() as a, Compare() as b if a.left == b.left:
            return _is_narrower(a, b)
        case _:
            return False


def _is_narrower(known: Compare, wanted: Compare) -> bool:
    a, b = folded(known.right), folded(wanted.right)
    if not (isinstance(a, Literal) and isinstance(b, Literal)) or None in (a.value, b.value):
        return False
    if known.operator not in _SIGNS or wanted.operator not in _SIGNS:
        return False
    possible, side = _SIGNS[known.operator], order(a, b)
    if side:
        # A value that may go from its bound toward the other one may be anywhere around that.
        possible = {-1, 0, 1} if -side in possible else {side}
    return possible <= _SIGNS[wanted.operator]
