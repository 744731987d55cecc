"""Casts between money and numbers."""

from decimal import Decimal
from functools import partial

from ...native.registers import Int
from ..compiled.decimals import Fixed
from ..compiled.site import Site
from ..errors import SqlError, SqlState
from ..integers import checked
from ..numeric.arithmetic import multiply
from ..numeric.scale import round_to
from ..types import INT4, INT8, MONEY, NUMERIC
from .declare import CastContext, cast
from .numbers import numeric_in_units


@cast(INT4, MONEY, CastContext.ASSIGNMENT)
@cast(INT8, MONEY, CastContext.ASSIGNMENT)
def from_integer(value: int) -> int:
    return checked(100 * value, INT8)


@cast(NUMERIC, MONEY, CastContext.ASSIGNMENT, compiled=partial(numeric_in_units, scale=2))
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
