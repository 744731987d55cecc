"""Finds the equalities by which a join on an OR can look up its matches."""

from dataclasses import replace

from .expressions import Compare, Comparison, Expr, InList, Or
from .operators import Join
from .properties import can_fail, conjuncts, is_volatile, split_join_condition

_MOST_ALTERNATIVES = 8


def alternative_keys(join: Join) -> list[Compare]:
    """Each is `left = right`, and every match meets at least one. Empty if there are none."""
    for condition in () if is_volatile(join.condition) else conjuncts(join.condition):
        arms = _arms(condition)
        keys = [key for each in arms if (key := _key_of(replace(join, condition=each)))]
        if 0 < len(keys) == len(arms) <= _MOST_ALTERNATIVES:
            return keys
    return []


def _arms(condition: Expr) -> list[Expr]:
    match condition:
        case Or(operands):
            return [arm for each in operands for arm in _arms(each) or [each]]
        case InList(operand, items):
            return [Compare(Comparison.EQ, operand, each) for each in items]
        case _:
            return []


def _key_of(join: Join) -> Compare | None:
    """It is computed for every row, so it must not need a guard."""
    keys, _ = split_join_condition(join)
    return next((it for it in keys if it.operator is Comparison.EQ and not can_fail(it)), None)
