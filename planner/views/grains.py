"""What can be told of a time from the start of its hour, day, month or other grain."""

from dataclasses import replace

from ...values.environment import Environment
from ...values.errors import SqlError
from ...values.functions.declare import Function
from ...values.types import DATE, TIMESTAMP, TIMESTAMPTZ
from ..facts.canonical import canonical
from ..plan.evaluate import evaluate
from ..plan.expressions import Call, Cast, Compare, Comparison, Expr, IsNull, Literal

_NESTED = ("second", "minute", "hour", "day", "month", "quarter", "year")
_OF_A_DAY = ("week", "dow", "isodow", "doy", "isoyear")
_MINUTE = 60_000_000
_PROBES = (1, 30 * _MINUTE, 60 * _MINUTE, 120 * _MINUTE)
"""Where clocks go back across the start of a grain, times this near it fall on its other side."""


def at_grain(wanted: Expr, key: Expr, stored: Expr, environment: Environment) -> Expr | None:
    """`wanted` from `stored`, which holds `key`, if that is a `date_trunc` that determines it."""
    match key:
        case Call(Function(name="date_trunc"), (Literal(str(unit)), time, *zone)) if time.type.is_a(
            TIMESTAMP, TIMESTAMPTZ
        ) and all(isinstance(each, Literal) for each in zone):
            grain, form = unit.lower(), canonical(time)
        case _:
            return None
    in_zone = time.type.is_a(TIMESTAMPTZ)
    match wanted:
        case Call(
            Function(name="date_trunc" | "extract" | "date_part"), (Literal(str(unit)), of, *other)
        ) if canonical(of) == form and other == zone and _determines(grain, unit.lower(), in_zone):
            return replace(wanted, arguments=(wanted.arguments[0], stored, *zone))
        case Cast(of, type) if type.is_a(DATE) and canonical(of) == form and not zone:
            return replace(wanted, operand=stored) if _determines(grain, "day", in_zone) else None
        case IsNull(of) if canonical(of) == form:
            return IsNull(stored)
        case Compare(operator, left, right):
            if isinstance(left, Literal):
                operator, left, right = operator.mirrored, right, left
            is_cut = operator in (Comparison.GE, Comparison.LT) and canonical(left) == form
            if is_cut and _starts_grain(right, key, environment):
                return Compare(operator, stored, right)
            return None
        case _:
            return None


def _determines(grain: str, unit: str, in_zone: bool) -> bool:
    if grain not in _NESTED:
        return False
    if unit in _OF_A_DAY:
        unit = "day"
    # A zone's offset can change within an hour, and a second has a fraction to extract.
    coarse = _NESTED[_NESTED.index("day" if in_zone else "minute") :]
    return unit in coarse and _NESTED.index(unit) >= _NESTED.index(grain)


def _starts_grain(bound: Expr, key: Call, environment: Environment) -> bool:
    def start(time: int) -> int:
        unit, of, *zone = key.arguments
        call = replace(key, arguments=(unit, Literal(time, of.type), *zone))
        found = evaluate(call, environment)
        assert isinstance(found, int)
        return found

    # A date is read in the session's time zone, which a cached plan is tied to.
    is_known = isinstance(bound.operand if isinstance(bound, Cast) else bound, Literal)
    try:
        at = evaluate(bound, environment) if is_known else None
        if not isinstance(at, int) or abs(at) >= 2**62:
            return False
        return start(at) == at and all(start(at - by) < at <= start(at + by) for by in _PROBES)
    except SqlError:
        return False
