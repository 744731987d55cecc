"""How many values an expression has, where its function allows fewer than its columns have."""

from collections.abc import Callable
from typing import TypeAlias

from ...values.types import BOOL, DATE, Category
from ..plan.expressions import Call, Case, Cast, Expr, Literal

Span: TypeAlias = Callable[[Expr], float | None]
"""The distance from an expression's least `position` to its greatest, if that is known."""

_DAY = 86_400e6
_UNITS = {
    "second": 1e6,
    "minute": 60e6,
    "hour": 3600e6,
    "day": _DAY,
    "week": 7 * _DAY,
    "month": 30 * _DAY,
    "quarter": 91 * _DAY,
    "year": 365 * _DAY,
    "isoyear": 365 * _DAY,
}
_FIELD_READERS = ("extract", "date_part")
_CYCLES = {
    "minute": 60,
    "hour": 24,
    "dow": 7,
    "isodow": 7,
    "day": 31,
    "doy": 366,
    "week": 53,
    "month": 12,
    "quarter": 4,
}


def most_values(expression: Expr, distinct: Callable[[Expr], float], span: Span) -> float | None:
    def periods(moment: Expr, unit: str) -> float | None:
        length = span(_moment(moment))
        return None if length is None or unit not in _UNITS else length / _UNITS[unit] + 1

    match expression:
        case _ if expression.type.is_a(BOOL):
            return 2
        case Cast(operand, type) if type.is_a(DATE):
            return periods(operand, "day")
        case Case(arms, otherwise):
            return sum(distinct(each.result) for each in arms) + distinct(otherwise)
        case Call(function, (Literal(str(unit)), moment, *_)) if function.name == "date_trunc":
            return periods(moment, unit.lower())
        case Call(function, (Literal(str(field)), moment)) if function.name in _FIELD_READERS:
            return _CYCLES.get(field.lower()) or periods(moment, field.lower())
        case Call(function, (_, Literal(int(divisor)))) if function.name in ("%", "mod"):
            return abs(divisor) or None
        case _:
            return None


def _moment(expression: Expr) -> Expr:
    """The time that `expression` gives in another type or zone, or rounds."""
    match expression:
        case Cast(operand) if operand.type.category is Category.DATETIME:
            return _moment(operand)
        case Call(function, (_, moment, *_)) if function.name in ("timezone", "date_trunc"):
            return _moment(moment)
        case _:
            return expression
