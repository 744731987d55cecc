"""Numeric's display scale, limits, rounding and modifier.

Python's operators round a `Decimal` to 28 digits, so all arithmetic goes through `EXACT`.
"""

from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, ROUND_HALF_UP, Context, Decimal
from functools import cache

from ..errors import SqlError, SqlState

EXACT = Context(prec=MAX_PREC, rounding=ROUND_HALF_UP, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])
"""Adds and multiplies without rounding, and gives NaN for what has no value."""

ZERO = Decimal(0)
ONE = Decimal(1)
NAN = Decimal("NaN")
INFINITY = Decimal("Infinity")

_MAX_PRECISION = 1000
MAX_WHOLE_DIGITS = 131072
MAX_SCALE = 16383
MAX_CHOSEN_SCALE = 1000
"""The most that is chosen for a result that has no exact form, such as a quotient."""


def numeric_modifier(precision: int, scale: int) -> int:
    """The modifier of `numeric(precision, scale)`."""
    return (precision << 16 | scale & 0x7FF) + 4


def checked_modifier(precision: int, scale: int) -> int:
    """`numeric_modifier` for a precision and a scale that a user wrote."""
    if not 1 <= precision <= _MAX_PRECISION:
        message = f"NUMERIC precision {precision} must be between 1 and {_MAX_PRECISION}"
    elif abs(scale) > _MAX_PRECISION:
        message = f"NUMERIC scale {scale} must be between -{_MAX_PRECISION} and {_MAX_PRECISION}"
    else:
        return numeric_modifier(precision, scale)
    raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)


def precision_and_scale(modifier: int) -> tuple[int, int]:
    packed = modifier - 4
    return packed >> 16, ((packed & 0x7FF) ^ 1024) - 1024


def scale_of(value: Decimal) -> int:
    """The digits shown after the point; 0 for NaN and the infinities."""
    # A zero's `adjusted` is its exponent, and this is several times faster than `as_tuple`.
    return -EXACT.multiply(value, ZERO).adjusted()


@cache
def unit(scale: int) -> Decimal:
    """One in the last place of this scale."""
    return EXACT.scaleb(ONE, -scale)


def normal(value: Decimal) -> Decimal:
    """Any `Decimal` as a numeric: within the limits, with no -0 and no positive exponent."""
    if not value.is_finite():
        return NAN if value.is_nan() else value
    if value.adjusted() >= MAX_WHOLE_DIGITS and value:
        raise too_large()
    return EXACT.add(value, ZERO)


def round_to(value: Decimal, scale: int, rounding: str = ROUND_HALF_UP) -> Decimal:
    """With `scale` digits after the point, or as many zeros before it if `scale` is negative."""
    if not value.is_finite():
        return value
    return normal(value.quantize(unit(scale), rounding, EXACT))


def fit_numeric(value: Decimal, modifier: int) -> Decimal:
    """Round to the modifier's scale, and refuse what then exceeds its precision."""
    if modifier < 0 or value.is_nan():
        return value
    precision, scale = precision_and_scale(modifier)
    digits = precision - scale
    if value.is_infinite():
        reason = "cannot hold an infinite value"
    elif (rounded := round_to(value, scale)) and rounded.adjusted() >= digits:
        reason = f"must round to an absolute value less than {f'10^{digits}' if digits else 1}"
    else:
        return rounded
    detail = f"A field with precision {precision}, scale {scale} {reason}."
    raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "numeric field overflow", detail=detail)


def too_large() -> SqlError:
    return SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "value overflows numeric format")
