"""Casts of bit strings."""

from ..codecs.bits import digits_of
from ..errors import SqlError, SqlState
from ..types import BIT, INT4, INT8, VARBIT
from .declare import CastContext, CastSite, cast, unchanged

cast(BIT, VARBIT, CastContext.IMPLICIT, can_fail=False, lossless=True)(unchanged)
cast(VARBIT, BIT, CastContext.IMPLICIT, can_fail=False, lossless=True)(unchanged)


@cast(INT4, BIT, CastContext.EXPLICIT, can_fail=False, contextual=True)
@cast(INT8, BIT, CastContext.EXPLICIT, can_fail=False, contextual=True)
def lowest_bits(site: CastSite, number: int) -> str:
    return digits_of(number, max(site.target.modifier, 1))


@cast(BIT, INT4, CastContext.EXPLICIT, contextual=True)
@cast(BIT, INT8, CastContext.EXPLICIT, contextual=True)
def number_of(site: CastSite, bits: str) -> int:
    width = 8 * site.target.size
    if len(bits) > width:
        raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, f"{site.target.sql_name} out of range")
    number = int(bits or "0", 2)
    return number - (number >> width - 1 << width)
