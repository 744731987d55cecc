"""Casts among the numbers, and between them and booleans, OIDs and bytes."""

import math
from decimal import Decimal
from functools import partial
from itertools import permutations

from ...native.arenas import allocate
from ...native.registers import Flag, Int, Real
from ...native.strings import Text, decimal_text
from ..compiled import conversions, numerics
from ..compiled.decimals import DIGITS, Fixed, Numeric
from ..compiled.site import Site, in_integer_range, only_if
from ..errors import SqlError, SqlState
from ..float_text import LONGEST_FLOAT, write_float
from ..floats import exact_to_single, narrowed, parse_float
from ..integers import checked, out_of_range, wrapped
from ..numeric import normal, precision_and_scale, render_numeric, round_to
from ..types import (
    BOOL,
    BYTEA,
    FLOAT4,
    FLOAT8,
    FLOATS,
    INT2,
    INT4,
    INT8,
    INTEGERS,
    NUMERIC,
    OBJECT_NAMES,
    OID,
    REGOPER,
    REGOPERATOR,
    REGPROC,
    REGPROCEDURE,
    XID,
    XID8,
    Type,
)
from .declare import FITTERS, PRINTERS, READERS, CastContext, cast, unchanged

IMPLICIT, ASSIGNMENT, EXPLICIT = CastContext


def _float_to_integer(target: Type, value: float) -> int:
    if not math.isfinite(value):
        raise out_of_range(target)
    return checked(round(value), target)


def numeric_to_integer(target: Type, value: Decimal) -> int:
    if not value.is_finite():
        message = f"cannot convert {'NaN' if value.is_nan() else 'infinity'} to {target.sql_name}"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    if value.adjusted() > 19:
        raise out_of_range(target)
    return checked(int(round_to(value, 0)), target)


def _bytea_to_integer(target: Type, value: bytes) -> int:
    if len(value) > target.size:
        raise out_of_range(target)
    return wrapped(int.from_bytes(value), target)


def _integer_to_bytea(source: Type, value: int) -> bytes:
    return value.to_bytes(source.size, signed=True)


def _integer_as_numeric(site: Site, value: Int) -> Fixed:
    return Fixed.of(value)


def _integer_as_float(site: Site, value: Int) -> Real:
    if site.result.is_a(FLOAT8):
        return value.as_real()
    return _numeric_as_float(site, Fixed.of(value))


def _integer_as_boolean(site: Site, value: Int) -> Flag:
    return value != 0


def _boolean_as_integer(site: Site, value: Flag) -> Int:
    return value.as_int()


def _float_as_integer(site: Site, value: Real) -> Int:
    whole, limit = value.apply("llvm.rint.f64"), 2.0 ** (8 * site.result.size - 1)
    site.fail_if(~((whole >= -limit) & (whole < limit)))
    return whole.truncated().assume(-int(limit), int(limit) - 1)


def _double_as_real(site: Site, value: Real) -> Real:
    single = value.single()
    site.fail_if(value.is_finite() & ~single.is_finite() | (value != 0.0) & (single == 0.0))
    return single


def _float_as_numeric(site: Site, value: Real) -> Numeric:
    return numerics.or_declined(site, conversions.from_float(value, site.types[0]))


def numeric_in_units(site: Site, value: Numeric, scale: int = 0) -> Int:
    """Rounded to so many places, and without its point."""
    rounded = numerics.rounded(value, scale)
    site.decline_if(site.code.int(rounded.scale) != scale)
    return in_integer_range(site, rounded.digits)


def _numeric_as_float(site: Site, value: Numeric) -> Real:
    nearest, is_given_up = conversions.to_float(value, site.result)
    site.decline_if(is_given_up)
    return nearest


for narrow, wide in ((INT2, INT4), (INT2, INT8), (INT4, INT8)):
    cast(narrow, wide, IMPLICIT, can_fail=False, lossless=True)(unchanged)
    cast(wide, narrow, ASSIGNMENT, compiled=in_integer_range)(partial(checked, type=narrow))

for integer in INTEGERS:
    widening = partial(cast, integer, context=IMPLICIT, can_fail=False)
    widening(NUMERIC, lossless=True, compiled=_integer_as_numeric)(Decimal)
    widening(FLOAT4, lossless=integer is INT2, compiled=_integer_as_float)(exact_to_single)
    widening(FLOAT8, lossless=integer is not INT8, compiled=_integer_as_float)(float)
    cast(integer, BYTEA, EXPLICIT, can_fail=False)(partial(_integer_to_bytea, integer))
    cast(NUMERIC, integer, ASSIGNMENT, compiled=numeric_in_units)(
        partial(numeric_to_integer, integer)
    )
    cast(BYTEA, integer, EXPLICIT)(partial(_bytea_to_integer, integer))
    for source in FLOATS:
        cast(source, integer, ASSIGNMENT, compiled=_float_as_integer)(
            partial(_float_to_integer, integer)
        )

cast(FLOAT4, FLOAT8, IMPLICIT, can_fail=False, lossless=True)(unchanged)
cast(FLOAT8, FLOAT4, ASSIGNMENT, compiled=_double_as_real)(narrowed)
cast(INT4, BOOL, EXPLICIT, can_fail=False, compiled=_integer_as_boolean)(bool)
cast(BOOL, INT4, EXPLICIT, can_fail=False, lossless=True, compiled=_boolean_as_integer)(int)


@cast(FLOAT4, NUMERIC, ASSIGNMENT, can_fail=False, compiled=_float_as_numeric)
def real_to_numeric(value: float) -> Decimal:
    return normal(Decimal(f"{value:.6g}"))


@cast(FLOAT8, NUMERIC, ASSIGNMENT, can_fail=False, compiled=_float_as_numeric)
def double_to_numeric(value: float) -> Decimal:
    return normal(Decimal(f"{value:.15g}"))


@cast(NUMERIC, FLOAT4, IMPLICIT, compiled=_numeric_as_float)
def numeric_to_real(value: Decimal) -> float:
    return parse_float(render_numeric(value), FLOAT4)


@cast(NUMERIC, FLOAT8, IMPLICIT, compiled=_numeric_as_float)
def numeric_to_double(value: Decimal) -> float:
    double = float(value)
    return double if 0 < abs(double) < math.inf else parse_float(render_numeric(value), FLOAT8)


def _integer_to_oid(value: int) -> int:
    return value % 2**32


def _bigint_to_oid(value: int) -> int:
    if not 0 <= value < 2**32:
        raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "OID out of range")
    return value


for identifier in (OID, *OBJECT_NAMES):
    cast(INT2, identifier, IMPLICIT, can_fail=False)(_integer_to_oid)
    cast(INT4, identifier, IMPLICIT, can_fail=False)(_integer_to_oid)
    cast(INT8, identifier, IMPLICIT)(_bigint_to_oid)
    cast(identifier, INT4, ASSIGNMENT, can_fail=False)(partial(wrapped, type=INT4))
    cast(identifier, INT8, ASSIGNMENT, can_fail=False, lossless=True)(unchanged)

for alike in (
    *((OID, each) for each in OBJECT_NAMES),
    (REGPROC, REGPROCEDURE),
    (REGOPER, REGOPERATOR),
):
    for source, target in permutations(alike):
        cast(source, target, IMPLICIT, can_fail=False, lossless=True)(unchanged)

cast(XID8, XID, CastContext.EXPLICIT, can_fail=False)(_integer_to_oid)


def _fit_numeric(site: Site, value: Numeric) -> Numeric:
    precision, scale = precision_and_scale(site.result.modifier)
    result = numerics.or_declined(site, numerics.rounded(value, scale))
    if not isinstance(result, Fixed):
        site.decline_if(result.is_spelled & ~result.is_nan())
    most = 10 ** min(precision - min(scale, 0), DIGITS) - 1
    site.fail_if((site.code.int(result.scale) >= 0) & ~result.digits.between(-most, most))
    if isinstance(result, Fixed):
        return Fixed.of(result.digits.assume(-most, most), scale)
    return result


def _print_integer(site: Site, value: Int) -> Text:
    return decimal_text(value)


def _print_boolean(site: Site, value: Flag) -> Text:
    return Text(site.code.static(b"ft") + value.as_int(), site.code.int(1), is_lasting=True)


def _print_numeric(site: Site, value: Numeric) -> Text:
    return value.varying().print()


def print_float(site: Site, value: Real, type: Type = FLOAT8) -> Text:
    """The shortest text that reads back as the value."""
    target = allocate(site.code, LONGEST_FLOAT)
    length = write_float(target, value, site.code.flag(type.is_a(FLOAT4)))
    return Text(target, length.assume(1, LONGEST_FLOAT))


def _read_integer(site: Site, text: Text) -> Int:
    number = conversions.Written.read(text)
    site.decline_if(~(number.is_read & number.is_integer))
    return in_integer_range(site, number.digits)


def _read_numeric(site: Site, text: Text) -> Numeric:
    return numerics.or_declined(site, conversions.Written.read(text).as_numeric())


def _read_float(site: Site, text: Text) -> Real:
    nearest, is_given_up = conversions.Written.read(text).as_float(site.result)
    site.decline_if(is_given_up)
    return nearest


def _read_boolean(site: Site, text: Text) -> Flag:
    code = site.code
    length = text.length.min(7)
    lowered = (text.address.load() | 0x20202020202020) & (code.int(1) << length * 8) - 1

    def is_among(digit: bytes, *words: bytes) -> Flag:
        found = (length == 1) & (text.byte(0) == ord(digit))
        for word in words:
            found |= lowered == int.from_bytes(word, "little")
        return found

    is_true = is_among(b"1", b"t", b"true", b"y", b"yes", b"on")
    site.decline_if(~is_true & ~is_among(b"0", b"f", b"false", b"n", b"no", b"off"))
    return is_true


FITTERS[NUMERIC.oid] = _fit_numeric
PRINTERS[NUMERIC.oid], READERS[NUMERIC.oid] = _print_numeric, _read_numeric
PRINTERS[BOOL.oid], READERS[BOOL.oid] = _print_boolean, _read_boolean
for integer in INTEGERS:
    PRINTERS[integer.oid], READERS[integer.oid] = _print_integer, _read_integer
for each in FLOATS:
    in_shortest_form = only_if(lambda facts: int(facts.setting("extra_float_digits")) >= 1)
    PRINTERS[each.oid] = in_shortest_form(partial(print_float, type=each))
    READERS[each.oid] = _read_float
