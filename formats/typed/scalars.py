"""From Arrow's types to SQL's, for values that hold no others."""

from typing import Any

import numpy as np
import pyarrow as pa

from ...values import types as t
from ...values.codecs import codec
from ...values.columns import Chunk
from ...values.datum import DATE_INFINITY, TIMESTAMP_INFINITY, Interval
from ...values.errors import SqlError, SqlState
from ...values.kernels import Numbers, compute, string_bytes
from ...values.numeric.forms import WIDE_DIGITS, decimal_type, narrowed
from ...values.numeric.scale import numeric_modifier
from ...values.temporal import ranges
from ...values.temporal.gregorian import DAY
from ...values.temporal.vectors import by_distinct_value, column_like, integers
from ...values.types import Type

_arrow: Any = pa

_TYPES: dict[Any, Type] = {
    pa.bool_(): t.BOOL,
    **dict.fromkeys([pa.int8(), pa.uint8(), pa.int16()], t.INT2),
    **dict.fromkeys([pa.uint16(), pa.int32()], t.INT4),
    **dict.fromkeys([pa.uint32(), pa.int64()], t.INT8),
    pa.uint64(): t.NUMERIC.with_modifier(numeric_modifier(20, 0)),
    **dict.fromkeys([pa.float16(), pa.float32()], t.FLOAT4),
    pa.float64(): t.FLOAT8,
    **dict.fromkeys([pa.null(), pa.string(), pa.large_string(), pa.string_view()], t.TEXT),
    **dict.fromkeys([pa.binary(), pa.large_binary(), pa.binary_view()], t.BYTEA),
    **dict.fromkeys([pa.date32(), pa.date64()], t.DATE),
    pa.month_day_nano_interval(): t.INTERVAL,
}
_EXTENSIONS = {"arrow.uuid": t.UUID, "arrow.json": t.JSONB}
_MICROSECONDS = {"s": 1_000_000, "ms": 1000, "us": 1}


def plain_type(arrow: Any) -> Any:
    """Without the encodings and the extensions that mean nothing to SQL."""
    if pa.types.is_dictionary(arrow) or pa.types.is_run_end_encoded(arrow):
        return plain_type(arrow.value_type)
    is_foreign = getattr(arrow, "extension_name", "arrow.json") not in _EXTENSIONS
    return plain_type(arrow.storage_type) if is_foreign else arrow


def plain(column: Any) -> Any:
    while column.type != plain_type(column.type):
        if pa.types.is_dictionary(column.type):
            values = column.dictionary
            is_view = values.type == pa.string_view()  # Arrow cannot take from one.
            column = (values.cast(pa.string()) if is_view else values).take(column.indices)
        elif pa.types.is_run_end_encoded(column.type):
            column = compute("run_end_decode", column)
        else:
            column = column.storage
    return column


def scalar_type(arrow: Any) -> Type | None:
    if extension := getattr(arrow, "extension_name", None):
        return _EXTENSIONS[extension]
    if pa.types.is_decimal(arrow):
        return t.NUMERIC.with_modifier(numeric_modifier(arrow.precision, arrow.scale))
    if pa.types.is_timestamp(arrow):
        return t.TIMESTAMPTZ if arrow.tz else t.TIMESTAMP
    if pa.types.is_time(arrow):
        return t.TIME
    if pa.types.is_duration(arrow):
        return t.INTERVAL
    return t.BYTEA if pa.types.is_fixed_size_binary(arrow) else _TYPES.get(arrow)


def from_scalars(column: Any, type: Type) -> Chunk:
    """`type` is the column's `scalar_type`."""
    column, form = getattr(column, "storage", column), codec(type).arrow_type
    if type.is_a(t.NUMERIC):
        return _numerics(column, type)
    if type.is_a(t.DATE):
        days = integers(column) // (1 if column.type == pa.date32() else DAY // 1000)
        return column_like(column, _within(days, ranges.DATES, DATE_INFINITY, type), form)
    if type.is_a(t.TIME):
        return column_like(column, _microseconds(column, range(DAY + 1), type), form)
    if type.is_a(t.TIMESTAMP, t.TIMESTAMPTZ):
        return column_like(column, _microseconds(column, ranges.TIMESTAMPS, type), form)
    if type.is_a(t.INTERVAL):
        return by_distinct_value(column, _intervals)
    column = column.cast(form)
    return codec(type).parse_column(_checked(column)) if type.is_a(t.TEXT, t.JSONB) else column


def has_nanoseconds(arrow: Any) -> bool:
    """Whether the type, or one in it, is finer than SQL's."""
    arrow = plain_type(arrow)
    inner = (arrow.field(at).type for at in range(arrow.num_fields))
    is_fine = getattr(arrow, "unit", "") == "ns" or arrow == pa.month_day_nano_interval()
    return is_fine or any(map(has_nanoseconds, inner))


def first_with_nanoseconds(column: Any) -> str | None:
    """The first value that microseconds cannot hold."""
    column = column.drop_null()
    if column.type == pa.month_day_nano_interval():
        stored = np.frombuffer(column.buffers()[1] or b"", np.int64)
        counts = stored[2 * column.offset + 1 :: 2][: len(column)]
    else:
        counts = integers(column)
    if not len(lost := np.flatnonzero(counts % 1000)):
        return None
    return str(nanoseconds_as(column.slice(int(lost[0]), 1), t.TEXT)[0])


def nanoseconds_as(column: Any, type: Type) -> Chunk:
    """With all their digits, as text or as a bigint that counts them."""
    if column.type == pa.month_day_nano_interval():
        values = (it and "{} mons {} days {} ns".format(*it) for it in column.to_pylist())
        return codec(type).parse_column(_arrow.array(values, pa.string()))
    if type.is_a(t.INT8):
        return column.cast(pa.int64())
    if pa.types.is_duration(column.type):
        return compute("binary_join_element_wise", column.cast(pa.string()), " ns", "")
    is_instant = getattr(column.type, "tz", None)
    return (column.cast(_arrow.timestamp("ns", "UTC")) if is_instant else column).cast(pa.string())


def _numerics(column: Any, type: Type) -> Chunk:
    scale = getattr(column.type, "scale", 0)
    if getattr(column.type, "precision", 20) > WIDE_DIGITS or not 0 <= scale <= WIDE_DIGITS:
        return codec(type).parse_column(column.cast(pa.string()))
    return narrowed(column.cast(decimal_type(WIDE_DIGITS, scale)))


def _microseconds(column: Any, allowed: range, type: Type) -> Numbers:
    """Nanoseconds are cut off, so that no value moves to the next day."""
    counts = integers(column)
    if column.type.unit == "ns":
        return _within(counts // 1000, allowed, None, type)
    factor = _MICROSECONDS[column.type.unit]
    stop = min(allowed.stop, TIMESTAMP_INFINITY)
    bounds = range(-(-allowed.start // factor), (stop - 1) // factor + 1)
    has_infinity = factor == 1 and not type.is_a(t.TIME, t.INTERVAL)
    return _within(counts, bounds, TIMESTAMP_INFINITY if has_infinity else None, type) * factor


def _within(values: Numbers, allowed: range, infinity: int | None, type: Type) -> Numbers:
    if len(values) and not (int(values.min()) in allowed and int(values.max()) in allowed):
        outside = values[(values < allowed.start) | (values >= allowed.stop)]
        if infinity is None or (np.abs(outside) != infinity).any():
            raise ranges.out_of_range(type.name)
    return values


def _intervals(column: Any) -> Chunk:
    if pa.types.is_duration(column.type):
        counts = _microseconds(column, ranges.INT64, t.INTERVAL).tolist()
        parts = ((-1 if it < 0 else 1, *divmod(abs(it), DAY)) for it in counts)
        values = [Interval(0, sign * days, sign * rest) for sign, days, rest in parts]
    else:
        values = [Interval(months, days, rest // 1000) for months, days, rest in column.to_pylist()]
    return codec(t.INTERVAL).to_column(values)


def _checked(texts: Any) -> Chunk:
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid:
        message = 'invalid byte sequence for encoding "UTF8"'
        raise SqlError(SqlState.CHARACTER_NOT_IN_REPERTOIRE, message) from None
    if not string_bytes(texts).all() and not string_bytes(texts.drop_null()).all():
        message = "a value has a NUL character, which text cannot hold"
        raise SqlError(SqlState.CHARACTER_NOT_IN_REPERTOIRE, message)
    return texts
