"""Decides the conditions whose outcome follows from what is known of the rows."""

from collections.abc import Iterable, Mapping, Sequence

from ..facts import Facts
from ..facts.canonical import MIRRORED
from ..facts.equality import order
from ..plan.build import filtered
from ..plan.expressions import (
    FALSE,
    Column,
    Compare,
    Comparison,
    Expr,
    InList,
    IsNull,
    Literal,
    Not,
    Ref,
)
from ..plan.operators import Filter, Plan
from ..plan.properties import conjuncts, node_kinds
from .declare import rule

_ORDERS = {
    Comparison.EQ: (0,),
    Comparison.NE: (-1, 1),
    Comparison.LT: (-1,),
    Comparison.LE: (-1, 0),
    Comparison.GT: (1,),
    Comparison.GE: (0, 1),
}


@rule(Filter)
def drop_known_conditions(node: Filter, facts: Facts) -> Plan | None:
    """Decide NULL tests of columns that have no NULL, and comparisons of a column with one value.

    Beside `kind = 'a'`, the test `kind = 'b'` is never true, and `kind <> 'b'` always is.
    """
    conditions = conjuncts(node.condition)
    fixed = _equalities([*facts.known_predicates(node.input), *conditions])
    present = facts.not_null(node.input) if IsNull in node_kinds(node.condition) else ()
    kept: list[Expr] = []
    for each in conditions:
        match each:
            case IsNull(Ref(column)) | Not(IsNull(Ref(column))) if column in present:
                outcome = isinstance(each, Not)
            case _:
                outcome = _outcome(each, fixed) if fixed else None
        if outcome is False:
            return Filter(node.input, FALSE)
        if outcome is None:
            kept.append(each)
    return filtered(node.input, kept) if len(kept) < len(conditions) else None


def _equalities(predicates: Iterable[Expr]) -> Mapping[Column, tuple[Literal, Expr]]:
    """The first literal that each column is said to equal, with the predicate that says so."""
    fixed: dict[Column, tuple[Literal, Expr]] = {}
    for each in predicates:
        test = _test(each)
        if test and test[1] is Comparison.EQ and len(test[2]) == 1:
            fixed.setdefault(test[0], (test[2][0], each))
    return fixed


def _outcome(condition: Expr, fixed: Mapping[Column, tuple[Literal, Expr]]) -> bool | None:
    test = _test(condition)
    if not test or test[0] not in fixed:
        return None
    column, operator, literals = test
    value, source = fixed[column]
    if source is condition:
        return None
    return any(order(value, each) in _ORDERS[operator] for each in literals)


def _test(condition: Expr) -> tuple[Column, Comparison, Sequence[Literal]] | None:
    """The condition as "the column compares so with one of these", none of which is NULL."""
    match condition:
        case Compare(operator, Ref(column), Literal() as item):
            items = [item]
        case Compare(operator, Literal() as item, Ref(column)):
            operator, items = MIRRORED.get(operator, operator), [item]
        case InList(Ref(column), items):
            operator = Comparison.EQ
        case _:
            return None
    literals = [each for each in items if isinstance(each, Literal) and each.value is not None]
    known = operator in _ORDERS and len(literals) == len(items)
    return (column, operator, literals) if known else None
