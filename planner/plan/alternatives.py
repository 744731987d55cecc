"""Finds the equalities by which a join on an OR, or on an array, can look up its matches."""

from dataclasses import replace

from ...values.functions import builtin
from .expressions import Call, Case, Compare, Comparison, Expr, InList, Literal, Or, Quantified
from .operators import Join
from .properties import can_fail, is_volatile, split_join_condition

_MOST_ALTERNATIVES = 8


def alternative_keys(join: Join) -> list[Compare | Quantified]:
    """Every match meets at least one. Empty if there are none.

    Each is `left = right`, or `x = ANY (array)` with the array from either input.
    """
    for condition in () if is_volatile(join.condition) else split_join_condition(join)[1]:
        arms = _arms(condition) or [condition]
        keys = [key for each in arms if (key := _key_of(join, each))]
        if len(keys) == len(arms) <= _MOST_ALTERNATIVES:
            return keys
    return []


def _arms(condition: Expr) -> list[Expr]:
    match condition:
        case Or(operands):
            return [arm for each in operands for arm in _arms(each) or [each]]
        case InList(operand, items):
            return [Compare(Comparison.EQ, operand, each) for each in items]
        case Case(arms, otherwise):
            results = (*(each.result for each in arms), otherwise)
            return _arms(Or(tuple(it for it in results if not isinstance(it, Literal) or it.value)))
        case _:
            return []


def _key_of(join: Join, arm: Expr) -> Compare | Quantified | None:
    """It is computed for every row, so it may fail only if nothing else could guard it."""
    equalities, rest = split_join_condition(replace(join, condition=arm))
    keys: list[Compare | Quantified] = [it for it in equalities if it.operator is Comparison.EQ]
    for each in filter(None, map(membership, rest)):
        sides = Compare(Comparison.EQ, each.operand, each.array)
        keys += [each] if split_join_condition(replace(join, condition=sides))[0] else []
    return next((each for each in keys if each == join.condition or not can_fail(each)), None)


def membership(condition: Expr) -> Quantified | None:
    """The condition as `x = ANY (array)`, if it holds just where that does."""
    match condition:
        case Quantified(Comparison.EQ, False, operand, array):
            pass
        case Call(function, arguments) if function.name in ("@>", "<@", "&&"):
            array, single = arguments[:: -1 if function.name == "<@" else 1]
            if not isinstance(single, Call) or single.function is not builtin("$array"):
                return None
            if len(single.arguments) != 1:
                return None
            [operand] = single.arguments
        case _:
            return None
    element = array.type.element
    is_alike = element is not None and element.plain == operand.type.plain
    return Quantified(Comparison.EQ, False, operand, array) if is_alike else None
