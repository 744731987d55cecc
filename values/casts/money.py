"""Casts between money and numbers."""

from decimal import Decimal

from ...native.registers import Int
from ..compiled import numerics
from ..compiled.decimals import Fixed, Numeric, Varying
from ..compiled.site import Site, in_integer_range
from ..errors import SqlError, SqlState
from ..integers import checked
from ..numeric.arithmetic import multiply
from ..numeric.scale import round_to
from ..types import INT4, INT8, MONEY, NUMERIC
from .declare import CastContext, cast


@cast(INT4, MONEY, CastContext.ASSIGNMENT)
@cast(INT8, MONEY, CastContext.ASSIGNMENT)
def from_integer(value: int) -> int:
    return checked(100 * value, INT8)


def _as_cents(site: Site, value: Numeric) -> Int:
    cents = numerics.rounded(value, 2)
    if isinstance(cents, Varying):
        site.decline_if(cents.scale < 0)
    return in_integer_range(site, cents.digits)


@cast(NUMERIC, MONEY, CastContext.ASSIGNMENT, compiled=_as_cents)
def from_numeric(value: Decimal) -> int:
    if not value.is_finite():
        message = f"cannot convert {'NaN' if value.is_nan() else 'infinity'} to bigint"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    return checked(int(round_to(multiply(value, Decimal(100)), 0)), INT8)


def _as_numeric(site: Site, cents: Int) -> Fixed:
    return Fixed.of(cents, 2)


@cast(MONEY, NUMERIC, CastContext.ASSIGNMENT, can_fail=False, compiled=_as_numeric)
def to_numeric(cents: int) -> Decimal:
    return Decimal(f"{cents}e-2")
