"""Converts between the columns of `values.columns` and the forms that DataFusion computes on."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

import pyarrow as pa
from datafusion import col

from ....storage.data import chunks_of
from ....values.codecs import codec
from ....values.columns import Chunk, Vector
from ....values.datum import Datum
from ....values.types import INTEGERS, NUMERIC, Type
from ..engine import flag, literal, pc
from .value import LIMITS, TAG, WIDE, ZERO, Bounds, Constant, Value

MAX_SCALE = 38
_DECIMAL64 = Bounds(1 - 10**18, 10**18 - 1)


def width_for(bounds: Bounds) -> pa.DataType | None:
    """The narrowest integer form that holds `bounds`."""
    return next((arrow for arrow, limits in LIMITS.items() if bounds.within(limits)), None)


def physical_type(arrow: pa.DataType) -> pa.DataType:
    """The type with the same bits that DataFusion is given."""
    if pa.types.is_decimal128(arrow):
        return WIDE
    if pa.types.is_temporal(arrow) or pa.types.is_decimal(arrow):
        return pa.int32() if arrow.bit_width == 32 else pa.int64()
    return arrow


def general_form(type: Type) -> Value:
    """A placeholder in the form that holds every value of `type`."""
    arrow = physical_type(codec(type).arrow_type)
    scale = 0 if type.is_a(*INTEGERS) else None
    return Value(flag(None), type, arrow, LIMITS.get(arrow, ZERO), scale)


def constant(datum: Datum, type: Type) -> Value:
    known, nullable = Constant(datum), datum is None
    if type.is_a(NUMERIC, *INTEGERS) and (scaled := _scaled(datum)):
        digits, scale = scaled
        bounds = Bounds(digits, digits)
        if arrow := width_for(bounds):
            expr = literal(None if datum is None else digits, arrow)
            return Value(expr, type, arrow, bounds, scale, constant=known, nullable=nullable)
    chunk = as_physical(codec(type).to_column([datum], general=True))
    stored: Any = chunk[0].as_py()
    arrow, bounds = chunk.type, ZERO
    if arrow in LIMITS:
        bounds = ZERO if nullable else Bounds(stored, stored)
        arrow = width_for(bounds) or arrow
    return Value(literal(stored, arrow), type, arrow, bounds, constant=known, nullable=nullable)


def _scaled(datum: Datum) -> tuple[int, int] | None:
    if not isinstance(datum, Decimal):
        return (datum if isinstance(datum, int) else 0), 0
    exponent = datum.as_tuple().exponent
    if isinstance(exponent, str) or -exponent > MAX_SCALE or datum.adjusted() > MAX_SCALE:
        return None
    scale = max(-exponent, 0)
    return int(Fraction(datum) * 10**scale), scale


def as_physical(chunk: Chunk) -> Chunk:
    arrow = physical_type(chunk.type)
    return chunk if arrow == chunk.type else chunk.view(arrow)


def from_vector(name: str, type: Type, vector: Vector) -> tuple[Value, dict[str, Vector]]:
    """The columns that give `vector` to DataFusion, and the value that reads them."""
    chunks, columns, tag = chunks_of(vector), dict[str, Vector](), None
    if type.is_a(NUMERIC) and pa.types.is_struct(vector.type):
        fields: list[Any] = [chunk.flatten() for chunk in chunks]  # pyright: ignore
        chunks = [digits for digits, _ in fields]
        columns[f"{name}s"] = pa.chunked_array([scales for _, scales in fields])
        tag = col(f"{name}s")
    logical: Any = chunks[0].type
    scale = logical.scale if pa.types.is_decimal(logical) else 0 if type.is_a(*INTEGERS) else None
    stored = columns[name] = pa.chunked_array([as_physical(chunk) for chunk in chunks])
    bounds = measure(stored) if stored.type in LIMITS else ZERO
    nullable = stored.null_count > 0
    value = Value(col(name), type, stored.type, bounds, scale, tag, nullable=nullable, name=name)
    return value, columns


def measure(integers: Vector) -> Bounds:
    ends = pc.min_max(integers).as_py()
    return ZERO if ends["min"] is None else Bounds(int(ends["min"]), int(ends["max"]))


def measured(value: Value, vector: Vector) -> Value:
    """`value`, with what can be seen of it now that `vector` has been computed."""
    is_plain = value.is_integer and value.dictionary is None
    bounds = measure(vector) if is_plain else value.bounds
    return replace(value, bounds=bounds, nullable=vector.null_count > 0)


def to_chunk(value: Value, parts: Sequence[Chunk]) -> Chunk:
    """The column that DataFusion's `parts` of `value` stand for."""
    chunk = parts[0]
    if value.dictionary is not None:
        return value.dictionary.take(chunk)
    if value.scale is None or not value.type.is_a(NUMERIC):
        return _relabel(chunk, codec(value.type).arrow_type)
    narrow = value.bounds.within(_DECIMAL64) and value.scale <= 18
    chunk = _relabel(chunk, (pa.decimal64(18, value.scale) if narrow else _wide(value.scale)))
    if value.tag is None:
        return chunk
    fields = [chunk, _relabel(parts[1], TAG)]
    return pa.StructArray.from_arrays(fields, ["value", "scale"], mask=chunk.is_null())  # pyright: ignore


def _wide(scale: int) -> pa.DataType:
    return pa.decimal128(38, scale)


def _relabel(chunk: Chunk, arrow: pa.DataType) -> Chunk:
    physical = physical_type(arrow)
    if chunk.type != physical:
        chunk = chunk.cast(physical)
    return chunk if physical == arrow else chunk.view(arrow)


def to_chunks(values: Sequence[Value], parts: Sequence[Chunk]) -> list[Chunk]:
    """`to_chunk` for each of `values`, whose parts stand side by side in `parts`."""
    remaining = iter(parts)
    return [to_chunk(value, [next(remaining) for _ in value.parts]) for value in values]


def retyped(value: Value, type: Type) -> Value:
    """The same bits as another type, whose values they also are."""
    return replace(value, type=type) if value.constant is None else constant(value.datum, type)
