"""Placing a value in a histogram's bucket, or within a window frame's range."""

import bisect
import math
from decimal import Decimal
from typing import NoReturn

from ...native.registers import Flag, Int, Real
from ...native.strings import Text
from ..casts import members
from ..codecs import codec
from ..compiled import keys, nested, numerics
from ..compiled.decimals import Fixed, Numeric
from ..compiled.forms import Payload, Value
from ..compiled.site import Site, SiteFacts, in_integer_range, only_if
from ..datum import Array, Datum
from ..errors import SqlError, SqlState
from ..integers import checked
from ..numeric import EXACT
from ..types import (
    ANYCOMPATIBLE,
    ANYCOMPATIBLEARRAY,
    BOOL,
    FLOAT8,
    FLOATS,
    INT2,
    INT4,
    INT8,
    INTEGERS,
    NUMERIC,
)
from .declare import CallSite, function

_MOST_THRESHOLDS = 64


def _refuse(message: str) -> NoReturn:
    raise SqlError(SqlState.INVALID_ARGUMENT_FOR_WIDTH_BUCKET_FUNCTION, message)


def _outer_bucket(value: Decimal, first: Decimal, last: Decimal, count: int) -> int | None:
    """Check the arguments, and give the bucket of a value that is outside the bounds."""
    if count <= 0:
        _refuse("count must be greater than zero")
    if value.is_nan() or first.is_nan() or last.is_nan():
        _refuse("operand, lower bound, and upper bound cannot be NaN")
    if first.is_infinite() or last.is_infinite():
        _refuse("lower and upper bounds must be finite")
    if first == last:
        _refuse("lower bound cannot equal upper bound")
    if value < first if first < last else value > first:
        return 0
    if value >= last if first < last else value <= last:
        return checked(count + 1, INT4)
    return None


def _numeric_bucket_form(
    site: Site, value: Numeric, first: Numeric, last: Numeric, count: Int
) -> Int:
    site.fail_if(count <= 0)
    distance, span = numerics.subtract(value, first), numerics.subtract(last, first)
    passed = numerics.divide_whole(numerics.multiply(distance, Fixed.of(count)), span)
    site.decline_if(passed.scale != 0)
    is_before = (distance.digits != 0) & ((distance.digits ^ span.digits) < 0)
    return in_integer_range(site, is_before.pick(0, passed.digits.max(0).min(count) + 1))


@function("width_bucket", [NUMERIC, NUMERIC, NUMERIC, INT4], INT4, compiled=_numeric_bucket_form)
def numeric_bucket(value: Decimal, first: Decimal, last: Decimal, count: int) -> int:
    if (outer := _outer_bucket(value, first, last, count)) is not None:
        return outer
    distance = EXACT.multiply(EXACT.subtract(value, first), count)
    return int(EXACT.divide_int(distance, EXACT.subtract(last, first))) + 1


def _float_bucket_form(site: Site, value: Real, first: Real, last: Real, count: Int) -> Int:
    code = site.code
    are_bounds = first.is_finite() & last.is_finite() & (first != last)
    site.fail_if((count <= 0) | value.is_nan() | ~are_bounds)
    is_before = (first < last).select(value < first, value > first)
    is_after = (first < last).select(value >= last, value <= last)
    factor = (last - first).is_finite().select(code.real(1.0), code.real(0.5))
    share = (value * factor - first * factor) / (last * factor - first * factor)
    inner = ((count.as_real() * share).truncated() + 1).max(1).min(count)
    return in_integer_range(site, is_before.pick(0, is_after.pick(count + 1, inner)))


@function("width_bucket", [FLOAT8, FLOAT8, FLOAT8, INT4], INT4, compiled=_float_bucket_form)
def float_bucket(value: float, first: float, last: float, count: int) -> int:
    if (outer := _outer_bucket(Decimal(value), Decimal(first), Decimal(last), count)) is not None:
        return outer
    if math.isinf(last - first):
        value, first, last = value / 2, first / 2, last / 2
    return min(int(count * ((value - first) / (last - first))) + 1, count)


def _has_few_thresholds(facts: SiteFacts) -> bool:
    """They are constant and in order, so counting them gives what a search would."""
    type, array = facts.types[0], facts.known(1)
    if not isinstance(array, Array) or len(array.lengths) != 1 or None in array.elements:
        return False
    order = [codec(type).key_bytes(each) for each in array.elements[: _MOST_THRESHOLDS + 1]]
    is_plain = not keys.needs_surrogate(type, ordered=True)
    return is_plain and len(order) <= _MOST_THRESHOLDS and order == sorted(order)


@only_if(_has_few_thresholds)
def _threshold_form(site: Site, data: Payload, thresholds: Text) -> Int:
    value, count = Value.of(site.types[0], data), site.code.variable(0)
    with site.code.block() as done, nested.elements(thresholds) as item:
        done.leave(keys.less(value, members.read(site, value.type.plain, nested.unquoted(item))))
        count.value += 1
    return count.value.assume(0, _MOST_THRESHOLDS)


@function(
    "width_bucket",
    [ANYCOMPATIBLE, ANYCOMPATIBLEARRAY],
    INT4,
    contextual=True,
    compiled=_threshold_form,
)
def threshold_bucket(site: CallSite, value: Datum, thresholds: Array) -> int:
    if len(thresholds.lengths) > 1:
        raise SqlError(SqlState.ARRAY_SUBSCRIPT_ERROR, "thresholds must be one-dimensional array")
    if None in thresholds.elements:
        raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, "thresholds array must not contain NULLs")
    key = codec(site.argument_types[0], site.environment).key
    return bisect.bisect_right(thresholds.elements, key(value), key=key)


def _invalid_offset() -> SqlError:
    message = "invalid preceding or following size in window function"
    return SqlError(SqlState.INVALID_PRECEDING_OR_FOLLOWING_SIZE, message)


def _integer_in_range(value: int, base: int, offset: int, subtract: bool, less: bool) -> bool:
    """Whether `value` is at most (if `less`) or at least `base` plus or minus `offset`."""
    if offset < 0:
        raise _invalid_offset()
    bound = base - offset if subtract else base + offset
    return value <= bound if less else value >= bound


def _in_range(value: Decimal, base: Decimal, bound: Decimal, less: bool) -> bool:
    """NaN follows every number; an infinite offset back from infinity reaches them all."""
    if value.is_nan() or base.is_nan():
        return value.is_nan() == base.is_nan() or base.is_nan() == less
    return bound.is_nan() or (value <= bound if less else value >= bound)


def _float_in_range(value: float, base: float, offset: float, subtract: bool, less: bool) -> bool:
    if not offset >= 0:
        raise _invalid_offset()
    bound = base - offset if subtract else base + offset
    return _in_range(Decimal(value), Decimal(base), Decimal(bound), less)


def _integer_range_form(
    site: Site, value: Int, base: Int, offset: Int, subtract: Flag, less: Flag
) -> Flag:
    site.fail_if(offset < 0)
    bound, _ = base.exactly("+", subtract.pick(-offset, offset))
    return less.select(value <= bound, value >= bound)


def _float_range_form(
    site: Site, value: Real, base: Real, offset: Real, subtract: Flag, less: Flag
) -> Flag:
    site.fail_if(~(offset >= 0.0))
    bound = subtract.select(base - offset, base + offset)
    holds = ~less.select(value > bound, value < bound)
    return (value.is_nan() ^ base.is_nan()).select(value.is_nan() ^ less, holds)


def _numeric_range_form(
    site: Site, value: Numeric, base: Numeric, offset: Numeric, subtract: Flag, less: Flag
) -> Flag:
    gap = numerics.subtract(value, base)
    below, above = numerics.add(gap, offset), numerics.subtract(gap, offset)
    site.decline_if((site.code.int(below.scale) | above.scale) < 0)
    site.fail_if(offset.digits < 0)
    excess = subtract.pick(below.digits, above.digits)
    return less.select(excess <= 0, excess >= 0)


@function("in_range", [NUMERIC, NUMERIC, NUMERIC, BOOL, BOOL], BOOL, compiled=_numeric_range_form)
def numeric_in_range(
    value: Decimal, base: Decimal, offset: Decimal, subtract: bool, less: bool
) -> bool:
    if offset.is_nan() or offset < 0:
        raise _invalid_offset()
    bound = EXACT.subtract(base, offset) if subtract else EXACT.add(base, offset)
    return _in_range(value, base, bound, less)


for each in (INT2, INT4):
    for offset_type in INTEGERS:
        function(
            "in_range", [each, each, offset_type, BOOL, BOOL], BOOL, compiled=_integer_range_form
        )(_integer_in_range)
function("in_range", [INT8, INT8, INT8, BOOL, BOOL], BOOL, compiled=_integer_range_form)(
    _integer_in_range
)
for each in FLOATS:
    function("in_range", [each, each, FLOAT8, BOOL, BOOL], BOOL, compiled=_float_range_form)(
        _float_in_range
    )
