"""Boolean algebra, as far as it holds with NULL for a third value."""

from collections import defaultdict
from collections.abc import Sequence

from ...values.datum import Array
from ...values.functions.declare import Function
from ...values.types import BOOL
from ..facts import Facts
from ..facts.canonical import NEGATED
from ..plan.expressions import (
    And,
    Call,
    Column,
    Compare,
    Comparison,
    Expr,
    InList,
    Literal,
    Not,
    Or,
    Quantified,
    Ref,
)
from ..plan.properties import can_fail
from .declare import rule

_SHORTEST_LIST = 3


@rule(And, Or, Not, Compare, InList, Quantified)
def simplify_conditions(node: Expr, facts: Facts) -> Expr | None:
    """Flatten AND and OR, move NOT inwards, and gather equalities into IN lists.

    Each step gives the same one of true, false and NULL, and keeps the order of the operands, so
    that each is still guarded by those before it.
    """
    match node:
        case And() | Or():
            return _connective(node)
        case Not(Not(operand)):
            return operand
        case Not(Compare(operator, left, right)) if operator in NEGATED:
            return Compare(NEGATED[operator], left, right)
        case Not(And(operands)):
            return Or(tuple(map(Not, operands)))
        case Not(Or(operands)):
            return And(tuple(map(Not, operands)))
        case Compare(Comparison.EQ | Comparison.NE as operator, operand, Literal(bool(value))):
            return operand if value == (operator is Comparison.EQ) else Not(operand)
        case InList(operand, (item,)):
            return Compare(Comparison.EQ, operand, item)
        case Quantified(Comparison.EQ, False, operand, Literal(Array(elements))) if elements:
            return InList(operand, tuple(Literal(each, operand.type.plain) for each in elements))
        case Quantified(Comparison.EQ, False, operand, Call(Function(name="$array"), items)) if (
            items and not any(each.type.element or can_fail(each) for each in items)
        ):
            return InList(operand, items)
        case _:
            return None


def _connective(node: And | Or) -> Expr | None:
    decisive = isinstance(node, Or)
    operands: list[Expr] = []
    for each in node.operands:
        if isinstance(each, And | Or) and type(each) is type(node):
            operands += each.operands
        elif not isinstance(each, Literal) or each.value is None:
            operands.append(each)
        elif each.value == decisive:
            return each
    if all(isinstance(each, Literal) for each in operands):
        return Literal(None if operands else not decisive, BOOL)
    if decisive:
        operands = _gathered(operands)
    if len(operands) == 1:
        return operands[0]
    return None if tuple(operands) == node.operands else type(node)(tuple(operands))


def _gathered(alternatives: Sequence[Expr]) -> list[Expr]:
    """`a = 1 OR a = 2 OR a = 3` as one list, in the place of the first. None of them can fail."""
    tests = [_equality(each) for each in alternatives]
    items: defaultdict[Column, list[Expr]] = defaultdict(list)
    for column, literal in filter(None, tests):
        items[column].append(literal)
    long = {column for column, literals in items.items() if len(literals) >= _SHORTEST_LIST}
    gathered: list[Expr] = []
    for each, test in zip(alternatives, tests, strict=True):
        if not test or test[0] not in long:
            gathered.append(each)
        elif literals := items.pop(test[0], None):
            gathered.append(InList(Ref(test[0]), tuple(literals)))
    return gathered


def _equality(condition: Expr) -> tuple[Column, Literal] | None:
    match condition:
        case Compare(Comparison.EQ, Ref(column), Literal() as literal) | Compare(
            Comparison.EQ, Literal() as literal, Ref(column)
        ):
            return column, literal
        case _:
            return None
