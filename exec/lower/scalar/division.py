"""Numeric division. PostgreSQL picks each quotient's scale from the sizes of its operands."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from math import ceil

import pyarrow as pa

from ....planner.plan.expressions import Call, Column, Ref
from ....values.codecs import codec
from ....values.columns import Chunk
from ....values.functions import builtin
from ....values.numeric.arithmetic import SIGNIFICANT_DIGITS
from ....values.numeric.forms import untagged
from ....values.types import NUMERIC
from ..engine import Engine, df
from .fallback import batch_function, call_in_python
from .forms import MAX_SCALE, to_chunks
from .value import LIMITS, TAG, WIDE, Bounds, Value

_OPERAND = Ref(Column.new("", NUMERIC))
_CALL = Call(builtin("/", NUMERIC, NUMERIC), (_OPERAND, _OPERAND), NUMERIC)
_RESULT = pa.struct([("digits", WIDE), ("tag", TAG)])


def divide(engine: Engine, dividend: Value, divisor: Value, limit: Fraction | None = None) -> Value:
    """The quotient as a scaled integer if bounds prove that it fits, else in the general form.

    `limit` bounds its magnitude, for a caller that knows better than the operands show.
    """
    operands = [replace(each, type=NUMERIC) for each in (dividend, divisor)]
    form = _form_of_quotient(dividend, divisor, limit)
    if form is None:
        return call_in_python(engine, _CALL, operands)
    scale, bounds = form
    inputs, compute = batch_function(engine, _CALL, operands)

    def quotients(*parts: Chunk) -> Chunk:
        column = compute(to_chunks(inputs, parts), len(parts[0]))
        decimals = untagged(column) or untagged(codec(NUMERIC).parse_column(column))
        assert decimals is not None
        digits = decimals[0].cast(pa.decimal128(38, scale)).view(WIDE)
        fields: Sequence[Chunk] = [digits, pa.array(decimals[1].astype("int8"))]
        return pa.StructArray.from_arrays(fields, ["digits", "tag"])  # pyright: ignore

    # DataFusion makes this call once for each field, which still costs less than the general form.
    both = engine.callback(quotients, [part for each in inputs for part in each.parts], _RESULT)
    return Value(
        df.get_field(both, "digits"), NUMERIC, WIDE, bounds, scale, df.get_field(both, "tag")
    )


def quotients_of(engine: Engine, operands: Sequence[Value], columns: Sequence[Chunk]) -> Chunk:
    """For a dividend and a divisor that have been computed."""
    inputs, compute = batch_function(engine, _CALL, [replace(it, type=NUMERIC) for it in operands])
    column = compute(to_chunks(inputs, columns), len(columns[0]))
    return column if untagged(column) else codec(NUMERIC).parse_column(column)


def _form_of_quotient(
    dividend: Value, divisor: Value, limit: Fraction | None
) -> tuple[int, Bounds] | None:
    """The largest scale that a quotient can have, and the bounds of them all at that scale."""
    if dividend.scale is None or divisor.scale is None:
        return None
    lowest_weight = (
        _weight(1, dividend.scale) - _weight(divisor.bounds.magnitude, divisor.scale) - 1
    )
    scale = max(SIGNIFICANT_DIGITS - 4 * lowest_weight, dividend.scale, divisor.scale)
    if limit is None:
        least_divisor = max(divisor.bounds.low, -divisor.bounds.high, 1)
        limit = magnitude(dividend) / Fraction(least_divisor, 10**divisor.scale)
    most = (ceil(limit) + 1) * 10**scale
    fits = scale <= MAX_SCALE and most <= LIMITS[WIDE].high // 10
    return (scale, Bounds(-most, most)) if fits else None


def magnitude(value: Value) -> Fraction:
    return Fraction(value.bounds.magnitude, 10 ** (value.scale or 0))


def _weight(digits: int, scale: int) -> int:
    """The power of 10000 of a number's first digit in that base."""
    return (len(str(digits)) - 1 - scale) // 4
