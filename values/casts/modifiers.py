"""What modifiers add to a cast: the target's may round, cut or refuse a value."""

from dataclasses import replace

from ..numeric import precision_and_scale
from ..types import BIT, BPCHAR, FLOATS, INT2, INT4, INT8, INTERVAL, NUMERIC, VARBIT, VARCHAR, Type
from .declare import CastRule

_INTEGER_DIGITS = {INT2.oid: 5, INT4.oid: 10, INT8.oid: 19}


def with_modifier_effects(rule: CastRule, source: Type, target: Type) -> CastRule:
    """`rule`, with `can_fail` and `lossless` made true of the types with their modifiers."""
    source, target = source.element or source, target.element or target
    if source.is_a(NUMERIC) and target.is_a(*FLOATS) and _is_modest(source):
        return replace(rule, can_fail=False)
    if target.modifier < 0 or source == target or _holds_every_value(source, target):
        return rule
    return replace(rule, can_fail=rule.can_fail or _can_refuse(source, target), lossless=False)


def before_fitting(target: Type) -> Type:
    """What a value is converted to before the modifier is applied.

    An integer keeps its last bits in a `bit(n)`, where a bit string would keep its first.
    """
    return target if target.is_a(BIT) else target.plain


def _is_modest(numeric: Type) -> bool:
    """Every value lies within the range of a real."""
    digits = _digits(numeric)
    return digits is not None and max(digits) <= 38


def _holds_every_value(source: Type, target: Type) -> bool:
    if target.is_a(NUMERIC):
        have, room = _digits(source), _digits(target)
        return bool(have and room and have[0] <= room[0] and have[1] <= room[1])
    if target.is_a(INTERVAL, BIT):
        return False
    alike = source.is_a(target) or (source.is_a(BPCHAR) and target.is_a(VARCHAR))
    return alike and 0 <= source.modifier <= target.modifier


def _can_refuse(source: Type, target: Type) -> bool:
    if target.is_a(NUMERIC):
        have, room = _digits(source), _digits(target)
        # Rounding can carry into one more digit.
        return not (have and room and have[0] < room[0])
    return target.is_a(BPCHAR, VARCHAR, BIT, VARBIT, INTERVAL)


def _digits(type: Type) -> tuple[int, int] | None:
    """The most digits that a value has before and after its point, if they are bounded."""
    if type.oid in _INTEGER_DIGITS:
        return _INTEGER_DIGITS[type.oid], 0
    if not type.is_a(NUMERIC) or type.modifier < 0:
        return None
    precision, scale = precision_and_scale(type.modifier)
    return precision - scale, scale
