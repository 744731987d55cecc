"""Casts among numbers, strings, dates and timestamps."""

from dataclasses import replace

import pyarrow as pa

from .....planner.plan.expressions import Cast
from .....values.columns import Chunk
from .....values.errors import SqlError, SqlState
from .....values.numeric import precision_and_scale
from .....values.types import (
    BOOL,
    BPCHAR,
    DATE,
    FLOAT4,
    FLOAT8,
    INT4,
    INTEGERS,
    NAME,
    NUMERIC,
    TEXT,
    TIMESTAMP,
    VARCHAR,
    Type,
)
from ...engine import Engine, cast, literal, pc
from .. import exact
from ..choice import relabelled
from ..fallback import on_columns
from ..value import Bounds, Value
from .datetimes import day_of, midnight_of

_EXACT_IN_FLOAT = Bounds(-(2**53), 2**53)
_LARGEST_EXACT_POWER_OF_TEN = 22


def lower_cast(engine: Engine, node: Cast, value: Value) -> Value | None:
    source, target = value.type, node.type
    if source == target or (source.is_a(target) and target.modifier < 0 and not target.fields):
        return (
            relabelled(engine, value, target) if not source.labels and not source.element else None
        )
    if value.scale is not None and target.is_a(NUMERIC, FLOAT8, *INTEGERS):
        return _from_exact(engine, value, target)
    if target.is_a(TEXT, VARCHAR) and target.modifier < 0:
        return _to_text(value, target)
    if source.is_a(TEXT, VARCHAR) and target == BPCHAR:
        return replace(value, type=target)
    if source.is_a(FLOAT4) and target.is_a(FLOAT8):
        return Value(cast(value.expr, pa.float64()), target, pa.float64())
    if source.is_a(FLOAT4, FLOAT8) and target.is_a(*INTEGERS):
        return _float_to_integer(engine, value, target)
    if source.is_a(BOOL) and target.is_a(INT4):
        return Value(cast(value.expr, pa.int32()), target, pa.int32(), Bounds(0, 1), 0)
    if source.is_a(DATE) and target.is_a(TIMESTAMP):
        return midnight_of(value)
    if source.is_a(TIMESTAMP) and target.is_a(DATE):
        return day_of(value)
    return None


def _from_exact(engine: Engine, value: Value, target: Type) -> Value | None:
    assert value.scale is not None
    if target.is_a(FLOAT8):
        # One division of two exact floats rounds once, as reading the decimal digits would.
        exact_operands = value.bounds.within(_EXACT_IN_FLOAT) or value.type.is_a(*INTEGERS)
        if not exact_operands or value.scale > _LARGEST_EXACT_POWER_OF_TEN:
            return None
        expr = cast(value.expr, pa.float64())
        if value.scale:
            expr /= literal(float(10**value.scale), pa.float64())
        return Value(expr, target, pa.float64())
    if target.is_a(*INTEGERS):
        whole = exact.rounded(value, 0)
        return whole and exact.as_integer_type(engine, whole, target)
    if target.modifier < 0:
        return replace(value, type=target)
    precision, scale = precision_and_scale(target.modifier)
    result = exact.rounded(value, scale) if scale >= 0 else None
    if result is None:
        return None

    def overflow() -> SqlError:
        whole_digits = precision - scale
        return SqlError(
            SqlState.NUMERIC_VALUE_OUT_OF_RANGE,
            "numeric field overflow",
            detail=f"A field with precision {precision}, scale {scale} must round to an absolute "
            f"value less than {f'10^{whole_digits}' if whole_digits else 1}.",
        )

    limits = Bounds(1 - 10**precision, 10**precision - 1)
    return replace(exact.checked(engine, result, limits, overflow), type=target)


def _to_text(value: Value, target: Type) -> Value | None:
    source = value.type
    if source.is_a(TEXT, VARCHAR, NAME) or (source.is_a(BPCHAR) and source.modifier >= 0):
        return replace(value, type=target)
    if source.is_a(*INTEGERS):
        return Value(cast(value.expr, pa.string()), target, pa.string())
    return None


def _float_to_integer(engine: Engine, value: Value, target: Type) -> Value:
    arrow = engine.codec(target).arrow_type
    limit = float(2 ** (arrow.bit_width - 1))

    def convert(chunks: list[Chunk], _: int) -> Chunk:
        whole = pc.round(chunks[0].cast(pa.float64()), round_mode="half_to_even")
        fits = pc.and_(pc.greater_equal(whole, -limit), pc.less(whole, limit))
        if pc.any(pc.invert(fits)).as_py():
            raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, f"{target.sql_name} out of range")
        return whole.cast(arrow, safe=False)

    return on_columns(engine, convert, [value], target)
