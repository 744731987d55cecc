"""extract and date_part on whole columns of dates, timestamps and intervals."""

from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa

from ...columns import Chunk
from ...kernels import fixed_width_column, from_numpy
from ...numeric.forms import NARROW_DIGITS, decimal_type
from ...temporal.gregorian import DAY, HOUR, MINUTE, SECOND, Integers
from ...temporal.interval_columns import Intervals, cut_toward_zero, ordinary_intervals
from ...temporal.moment_columns import by_day, ordinary
from ...temporal.units import Unit, find_unit
from ...temporal.zones import Zone
from ...types import NUMERIC, Type
from ..declare import CallSite
from ..vectorize import Kernel
from .day_fields import OF_DATES
from .options import column_at, zone_of

_OF_CLOCK: Mapping[Unit | None, tuple[Callable[[Integers], Integers], int]] = {
    Unit.HOUR: (lambda local: local % DAY // HOUR, 0),
    Unit.MINUTE: (lambda local: local % HOUR // MINUTE, 0),
    Unit.SECOND: (lambda local: local % MINUTE, 6),
    Unit.MILLISECOND: (lambda local: local % MINUTE, 3),
    Unit.MICROSECOND: (lambda local: local % MINUTE, 0),
}
"""Each field without its point, and its scale."""

_OF_INTERVALS: Mapping[Unit | None, tuple[Callable[[Intervals], Integers], int]] = {
    Unit.YEAR: (lambda it: cut_toward_zero(it.months, 12)[0], 0),
    Unit.MONTH: (lambda it: cut_toward_zero(it.months, 12)[1], 0),
    Unit.DAY: (lambda it: it.days, 0),
    Unit.HOUR: (lambda it: cut_toward_zero(it.microseconds, HOUR)[0], 0),
    Unit.MINUTE: (lambda it: np.fmod(cut_toward_zero(it.microseconds, MINUTE)[0], 60), 0),
    Unit.SECOND: (lambda it: cut_toward_zero(it.microseconds, MINUTE)[1], 6),
    Unit.EPOCH: (lambda it: _epochs(it), 6),
}

_EXACT_IN_FLOAT = 2**53


def local_fields(result: Type) -> Kernel:
    def kernel(name: str, column: Chunk) -> Chunk | None:
        return _fields(name, column, None, result)

    return column_at(1)(kernel)


def instant_fields(result: Type) -> Kernel:
    def kernel(site: CallSite, name: str, column: Chunk) -> Chunk | None:
        return _fields(name, column, zone_of(site), result)

    return column_at(2)(kernel)


def interval_fields(result: Type) -> Kernel:
    def kernel(name: str, column: Chunk) -> Chunk | None:
        entry = _OF_INTERVALS.get(find_unit(name))
        if entry is None or (values := ordinary_intervals(column)) is None:
            return None
        compute, scale = entry
        return _numbers(compute(values), scale, column, result)

    return column_at(1)(kernel)


def _epochs(values: Intervals) -> Integers:
    years, months = cut_toward_zero(values.months, 12)
    return (years * 1461 + (months * 30 + values.days) * 4) * (DAY // 4) + values.microseconds


def _fields(name: str, column: Chunk, zone: Zone | None, result: Type) -> Chunk | None:
    unit, moments = find_unit(name), ordinary(column)
    if unit is None or moments is None:
        return None
    is_date = pa.types.is_date(column.type)
    if unit is Unit.EPOCH:
        digits, scale = (moments // SECOND, 0) if is_date else (moments, 6)
    elif unit in OF_DATES and unit is not Unit.JULIAN:
        local = zone.to_locals(moments) if zone else moments
        digits, scale = by_day(local // DAY, OF_DATES[unit]), 0
    elif unit in _OF_CLOCK and not is_date:
        compute, scale = _OF_CLOCK[unit]
        digits = compute(zone.to_locals(moments) if zone else moments)
    else:
        return None
    return _numbers(digits, scale, column, result)


def _numbers(digits: Integers, scale: int, column: Chunk, result: Type) -> Chunk | None:
    if result.is_a(NUMERIC):
        return fixed_width_column(digits, decimal_type(NARROW_DIGITS, scale), column)
    if abs(digits).max() >= _EXACT_IN_FLOAT:
        return None
    return from_numpy(digits / 10**scale, column)
