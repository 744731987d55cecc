"""Casts on whole columns. Each gives what `converter` gives, or None to leave the batch to it."""

from collections.abc import Callable
from decimal import ROUND_HALF_UP
from functools import partial
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from ..codecs import codec
from ..codecs.strings import VarcharCodec
from ..columns import Chunk
from ..environment import Environment
from ..kernels import compute, from_numpy, patched, recast, to_numpy
from ..numeric import precision_and_scale
from ..numeric.column_arithmetic import round_column
from ..numeric.forms import as_decimals, fitted, scaled_integers
from ..types import FLOAT4, FLOAT8, FLOATS, INTEGERS, NUMERIC, Type
from .lookup import converter, goes_through_text

ColumnConverter: TypeAlias = Callable[[Chunk], Chunk | None]

_SURE_DIGITS = {FLOAT4.oid: 6, FLOAT8.oid: 15}
_POWERS_OF_TEN = np.array([float(10**power) for power in range(19)])


def column_converter(
    source: Type, target: Type, explicit: bool, environment: Environment
) -> ColumnConverter | None:
    """A cast of whole columns, or None if it can only go value by value."""
    if source.is_a(NUMERIC, *INTEGERS) and target.is_a(*FLOATS):
        return partial(_printed_and_read, source, target, explicit, environment)
    if source.is_a(NUMERIC) and target.is_a(*INTEGERS):
        return partial(_numeric_to_integer, target)
    if source.is_a(NUMERIC) and target.is_a(NUMERIC):
        return partial(_fitted, target)
    if source.is_a(*FLOATS) and target.is_a(NUMERIC):
        return lambda column: _fitted(target, _float_to_numeric(source, column))
    if source.is_a(FLOAT8) and target.is_a(FLOAT4):
        return _double_to_real
    if goes_through_text(source, target) and not target.element:
        return partial(_printed_and_read, source, target, explicit, environment)
    return None


def _printed_and_read(
    source: Type, target: Type, explicit: bool, environment: Environment, column: Chunk
) -> Chunk:
    texts = codec(source, environment).render_column(column)
    reader = codec(target, environment)
    if explicit and isinstance(reader, VarcharCodec) and reader.length >= 0:
        texts = compute("utf8_slice_codeunits", texts, start=0, stop=reader.length)
    return reader.parse_column(texts)


def _fitted(target: Type, numerics: Chunk) -> Chunk | None:
    if target.modifier < 0:
        return numerics
    decimals = as_decimals(numerics)
    return None if decimals is None else fitted(decimals, *precision_and_scale(target.modifier))


def _numeric_to_integer(target: Type, column: Chunk) -> Chunk | None:
    whole = round_column(ROUND_HALF_UP, column)
    integers = None if whole is None else scaled_integers(whole)
    try:
        return None if integers is None else recast(integers, codec(target).arrow_type)
    except pa.ArrowInvalid:
        return None


def _double_to_real(column: Chunk) -> Chunk | None:
    reals = recast(column, pa.float32(), safe=False)
    before, after = to_numpy(column), to_numpy(reals)
    lost = (np.isinf(after) != np.isinf(before)) | ((after == 0) != (before == 0))
    return None if lost.any() else reals


def _float_to_numeric(source: Type, column: Chunk) -> Chunk:
    """Rounds to the digits that the type is sure of. The nearest double prints as just those."""
    digits = _SURE_DIGITS[source.oid]
    values = to_numpy(column).astype(np.float64)
    plain = (np.abs(values) >= 1e-4) & (np.abs(values) < 10.0 ** (digits - 1))
    magnitudes = np.floor(np.log10(np.abs(np.where(plain, values, 1)))).astype(np.int64)
    factors = _POWERS_OF_TEN[(digits - 1 - magnitudes).clip(0, 18)]
    scaled = np.where(plain, values, 0) * factors
    # The product is rounded once, which can take it to a half but never across one.
    sure = plain & (scaled % 1 != 0.5) & (np.abs(scaled) >= 10.0 ** (digits - 1))
    sure &= np.abs(scaled) < 10.0**digits
    texts = codec(FLOAT8).render_column(from_numpy(np.rint(scaled) / factors + 0.0, column))

    def one_by_one(floats: Chunk) -> Chunk:
        numerics = map(converter(source, NUMERIC), codec(source).from_column(floats))
        return codec(NUMERIC).to_column(list(numerics), general=True)

    return patched(texts, ~sure & (values != 0), column, one_by_one)
