"""The codecs of date, time, timetz, timestamp, timestamptz and interval."""

import struct
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar

import numpy as np
import pyarrow as pa

from ..columns import Chunk
from ..datum import DATE_INFINITY, TIMESTAMP_INFINITY, Interval
from ..errors import SqlError, SqlState
from ..kernels import Numbers, big_endian, compute, from_big_endian, from_numpy
from ..temporal import intervals, vectors
from ..temporal.compiled_input import NO_OFFSET, read_intervals, read_moments, reading_options
from ..temporal.gregorian import DAY, POSTGRES_EPOCH, SECOND, Integers, to_days
from ..temporal.interval_columns import (
    Intervals,
    from_binaries,
    interval_column,
    interval_texts,
    to_binaries,
)
from ..temporal.interval_input import read_interval
from ..temporal.interval_output import interval_text
from ..temporal.modifiers import MAX_PRECISION, round_to_precision
from ..temporal.moment_input import (
    Moment,
    read_moment,
    read_time,
)
from ..temporal.moment_output import date_text, time_text, timestamp_text
from ..temporal.ranges import DATES, TIMESTAMPS, out_of_range, timestamp_rank
from ..temporal.styles import DateLayout, DateStyle, date_style
from ..temporal.zoned_times import ZonedTime
from ..temporal.zones import offset_text, session_zone
from ..types import DATE, INTERVAL, TIME, TIMESTAMP, TIMESTAMPTZ, TIMETZ
from .base import Codec
from .binary import BytesCodec
from .registry import codec_for
from .wire import exactly

_ISO_DAYS = range(to_days(2, 1, 1), to_days(9999, 1, 1))
"""Those that Arrow writes. No zone's offset carries one of them out of four digits."""
_OFFSET_LIMIT = 16 * 3600


def _unpack(layout: struct.Struct, data: bytes) -> tuple[int, ...]:
    return layout.unpack(exactly(layout.size, data))


def _vouched(is_usual: Numbers, texts: Chunk) -> Chunk:
    return compute("or", from_numpy(is_usual != 0), compute("is_null", texts))


class _CountCodec(Codec[int]):
    """A type whose values count days or microseconds, with kernels for its ISO form."""

    key_is_value = True
    noun: ClassVar[str]
    finite: ClassVar[range]
    infinity: ClassVar[int] = TIMESTAMP_INFINITY
    layout: ClassVar[struct.Struct] = struct.Struct(">q")
    binary_epoch: ClassVar[int] = 0
    iso_values: ClassVar[range]

    def of_moments(self, locals_: Integers, offsets: Integers) -> Integers:
        """The values of the local times and offsets that `read_moments` gives."""
        return locals_

    def render_iso(self, column: Chunk) -> Chunk:
        return vectors.clock_texts(column)

    @property
    def style(self) -> DateStyle:
        return date_style(self.environment.settings)

    def fit(self, value: int, *, explicit: bool = False) -> int:
        if self.type.modifier < 0 or abs(value) == self.infinity:
            return value
        # Halves round away from the binary form's zero, which is where PostgreSQL counts from.
        return round_to_precision(value - self.binary_epoch, self.type.modifier) + self.binary_epoch

    def pack(self, value: int) -> bytes:
        if abs(value) == self.infinity:
            return self.layout.pack(value if value > 0 else value - 1)
        return self.layout.pack(value - self.binary_epoch)

    def unpack(self, data: bytes) -> int:
        (count,) = _unpack(self.layout, data)
        if count in (self.infinity, -self.infinity - 1) and not self.type.is_a(TIME):
            return max(count, -self.infinity)
        if count + self.binary_epoch not in self.finite:
            raise out_of_range(self.noun)
        return self.fit(count + self.binary_epoch)

    def key(self, value: int) -> int:
        return timestamp_rank(value)

    def key_bytes(self, value: int) -> bytes:
        return (self.key(value) + 2**63).to_bytes(9)

    def to_column(self, values: Sequence[int | None], *, general: bool = False) -> Chunk:
        plain = pa.int32() if self.layout.size == 4 else pa.int64()
        try:
            return pa.array(values, plain).view(self.arrow_type)
        except OverflowError:
            error = out_of_range(self.noun)
            error.detail = "A column holds timestamps up to 294247-01-10."
            raise error from None

    def from_column(self, column: Chunk) -> list[int | None]:
        return column.view(pa.int32() if self.layout.size == 4 else pa.int64()).to_pylist()

    def parse_column(self, texts: Chunk) -> Chunk:
        zone = session_zone(self.environment.settings) if self.type.is_a(TIMESTAMPTZ) else None
        options = reading_options(self.type, self.style.order, zone)
        locals_, offsets, is_usual = read_moments(texts, options)
        values = self.of_moments(locals_, offsets)
        return self._with_others(values, is_usual, texts, super().parse_column)

    def _with_others(
        self, values: Integers, is_usual: Numbers, source: Chunk, read: Callable[[Chunk], Chunk]
    ) -> Chunk:
        """A column of the `values` that are usual. The other rows are `read` from the source."""

        def usual(plain: Chunk) -> Chunk:
            return self.fit_column(vectors.column_like(plain, values, self.arrow_type))

        return vectors.convert(source, _vouched(is_usual, source), usual, read)

    def fit_column(self, column: Chunk) -> Chunk:
        """`fit` for a column of finite values."""
        if not 0 <= self.type.modifier < MAX_PRECISION:
            return column
        step: int = SECOND // 10**self.type.modifier
        counts = vectors.integers(column) - self.binary_epoch
        rounded = np.sign(counts) * ((np.abs(counts) + step // 2) // step * step)
        return vectors.column_like(column, rounded + self.binary_epoch, self.arrow_type)

    def render_column(self, column: Chunk) -> Chunk:
        if self.style.layout is not DateLayout.ISO:
            return vectors.by_distinct_value(column, super().render_column)
        vouched = vectors.within(column, self.iso_values)
        return vectors.convert(column, vouched, self.render_iso, super().render_column)

    def unpack_column(self, binaries: Chunk) -> Chunk:
        counts = from_big_endian(binaries, pa.int32() if self.layout.size == 4 else pa.int64())
        if counts is None:
            return super().unpack_column(binaries)
        values = vectors.integers(counts) + self.binary_epoch
        is_usual = (values >= self.iso_values.start) & (values < self.iso_values.stop)
        return self._with_others(values, is_usual, binaries, super().unpack_column)

    def pack_column(self, column: Chunk) -> Chunk:
        values = vectors.integers(column)
        infinite = np.abs(values) == self.infinity
        counts = np.where(infinite, values - (values < 0), values - self.binary_epoch)
        return big_endian(from_numpy(counts.astype(f"i{self.layout.size}"), column))


class _CalendarCodec(_CountCodec):
    """A type with a date in it, and so with infinities."""

    @abstractmethod
    def value_of(self, moment: Moment) -> int: ...

    @abstractmethod
    def render_finite(self, value: int) -> str: ...

    def parse(self, text: str) -> int:
        name = self.type.sql_name if self.type.is_a(TIMESTAMPTZ) else self.noun
        moment = read_moment(text, name, self.environment)
        if moment.infinity:
            return moment.infinity * self.infinity
        value = self.value_of(moment)
        if value not in self.finite or value == self.infinity:
            raise SqlError(SqlState.DATETIME_FIELD_OVERFLOW, f'{self.noun} out of range: "{text}"')
        return self.fit(value)

    def render(self, value: int) -> str:
        if abs(value) == self.infinity:
            return "infinity" if value > 0 else "-infinity"
        return self.render_finite(value)


@codec_for(DATE)
class DateCodec(_CalendarCodec):
    noun = "date"
    finite = DATES
    infinity = DATE_INFINITY
    layout = struct.Struct(">i")
    binary_epoch = POSTGRES_EPOCH
    iso_values = _ISO_DAYS

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.date32()

    def value_of(self, moment: Moment) -> int:
        return moment.days

    def render_finite(self, value: int) -> str:
        return date_text(value, self.style)

    def render_iso(self, column: Chunk) -> Chunk:
        return column.cast(pa.string())

    def of_moments(self, locals_: Integers, offsets: Integers) -> Integers:
        return locals_ // DAY


@codec_for(TIME)
class TimeCodec(_CountCodec):
    noun = "time"
    finite = range(DAY + 1)
    iso_values = range(DAY)

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.time64("us")

    def parse(self, text: str) -> int:
        return self.fit(read_time(text, self.noun, self.environment).time)

    def render(self, value: int) -> str:
        return time_text(value)


@codec_for(TIMETZ)
class ZonedTimeCodec(BytesCodec):
    layout = struct.Struct(">qi")

    def parse(self, text: str) -> bytes:
        return self.fit(read_time(text, self.type.sql_name, self.environment).datum)

    def render(self, value: bytes) -> str:
        time, offset = ZonedTime.of(value)
        return time_text(time) + offset_text(offset)

    def unpack(self, data: bytes) -> bytes:
        time, west = _unpack(self.layout, data)
        if not 0 <= time <= DAY:
            raise out_of_range("time")
        if abs(west) >= _OFFSET_LIMIT:
            message = "time zone displacement out of range"
            raise SqlError(SqlState.INVALID_TIME_ZONE_DISPLACEMENT_VALUE, message)
        return self.fit(ZonedTime(time, -west).datum)

    def pack(self, value: bytes) -> bytes:
        time, offset = ZonedTime.of(value)
        return self.layout.pack(time, -offset)

    def fit(self, value: bytes, *, explicit: bool = False) -> bytes:
        if self.type.modifier < 0:
            return value
        time, offset = ZonedTime.of(value)
        return ZonedTime(round_to_precision(time, self.type.modifier), offset).datum

    def parse_column(self, texts: Chunk) -> Chunk:
        return vectors.by_distinct_value(texts, super().parse_column)

    def render_column(self, column: Chunk) -> Chunk:
        return vectors.by_distinct_value(column, super().render_column)


@codec_for(TIMESTAMP)
class TimestampCodec(_CalendarCodec):
    noun = "timestamp"
    finite = TIMESTAMPS
    binary_epoch = POSTGRES_EPOCH * DAY
    iso_values = range(_ISO_DAYS.start * DAY, _ISO_DAYS.stop * DAY)

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.timestamp("us")

    def value_of(self, moment: Moment) -> int:
        return moment.local

    def render_finite(self, value: int) -> str:
        return timestamp_text(value, self.style)


@codec_for(TIMESTAMPTZ)
class InstantCodec(TimestampCodec):
    @property
    def arrow_type(self) -> pa.DataType:
        return pa.timestamp("us", "UTC")

    def value_of(self, moment: Moment) -> int:
        return moment.instant

    def render_finite(self, value: int) -> str:
        period = session_zone(self.environment.settings).period_at(value)
        return timestamp_text(value + period.offset * SECOND, self.style, period)

    def of_moments(self, locals_: Integers, offsets: Integers) -> Integers:
        instants, is_local = locals_ - offsets, offsets == NO_OFFSET
        instants[is_local] = session_zone(self.environment.settings).to_instants(locals_[is_local])
        return instants

    def render_iso(self, column: Chunk) -> Chunk:
        instants = vectors.integers(column)
        locals_ = session_zone(self.environment.settings).to_locals(instants)
        texts = vectors.clock_texts(vectors.column_like(column, locals_, pa.timestamp("us")))
        return vectors.with_offsets(texts, locals_ - instants)


@codec_for(INTERVAL)
class IntervalCodec(Codec[Interval]):
    """In Arrow an interval is its months, days and microseconds, as text with spaces between."""

    layout = struct.Struct(">qii")

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.string()

    def parse(self, text: str) -> Interval:
        sql_standard = self.environment.settings["intervalstyle"] == "sql_standard"
        return self.fit(read_interval(text, self.type.modifier, sql_standard=sql_standard))

    def render(self, value: Interval) -> str:
        return interval_text(value, self.environment.settings["intervalstyle"])

    def unpack(self, data: bytes) -> Interval:
        return self.fit(Interval(*reversed(_unpack(self.layout, data))))

    def pack(self, value: Interval) -> bytes:
        return self.layout.pack(*reversed(value))

    def key(self, value: Interval) -> int:
        return intervals.length(value)

    def key_bytes(self, value: Interval) -> bytes:
        return (self.key(value) + 2**79).to_bytes(10)

    def fit(self, value: Interval, *, explicit: bool = False) -> Interval:
        return intervals.fit(value, self.type.modifier)

    def to_column(self, values: Sequence[Interval | None], *, general: bool = False) -> Chunk:
        return pa.array([each and " ".join(map(str, each)) for each in values], pa.string())

    def from_column(self, column: Chunk) -> list[Interval | None]:
        texts: list[str | None] = column.to_pylist()
        return [Interval(*map(int, text.split())) if text else None for text in texts]

    def parse_column(self, texts: Chunk) -> Chunk:
        if self.type.modifier >= 0 or self.environment.settings["intervalstyle"] == "sql_standard":
            return vectors.by_distinct_value(texts, super().parse_column)
        *fields, is_usual = read_intervals(texts)
        usual = partial(interval_column, Intervals(*fields))
        return vectors.convert(texts, _vouched(is_usual, texts), usual, super().parse_column)

    def unpack_column(self, binaries: Chunk) -> Chunk:
        column = from_binaries(binaries) if self.type.modifier < 0 else None
        return super().unpack_column(binaries) if column is None else column

    def render_column(self, column: Chunk) -> Chunk:
        if self.environment.settings["intervalstyle"] == "postgres":
            return interval_texts(column)
        return vectors.by_distinct_value(column, super().render_column)

    def pack_column(self, column: Chunk) -> Chunk:
        return to_binaries(column)

    def key_column(self, column: Chunk) -> Chunk:
        return vectors.by_distinct_value(column, super().key_column)
