"""Whole columns of dates and times, between Arrow, numpy and their ISO form."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute

from ..columns import Chunk
from ..kernels import fixed_width_column, reinterpret, to_numpy
from .gregorian import SECOND, Integers
from .zones import offset_text

# Arrow's stubs cannot follow kernels whose types are known only at run time.
pc: Any = pyarrow.compute


def integers(column: Chunk) -> Integers:
    """The days or microseconds of a column, with 0 for NULL."""
    plain = reinterpret(column, pa.int32() if column.type.bit_width == 32 else pa.int64())
    return to_numpy(plain).astype(np.int64, copy=False)


def column_like(source: Chunk, values: Integers, type: pa.DataType) -> Chunk:
    """`values` as a temporal column that is NULL where `source` is."""
    return fixed_width_column(values.astype(f"i{type.bit_width // 8}", copy=False), type, source)


def within(column: Chunk, allowed: range) -> Chunk:
    values = integers(column)
    return pa.array((values >= allowed.start) & (values < allowed.stop))


def matching(texts: Chunk, pattern: str) -> Chunk:
    return pc.match_substring_regex(texts, f"^{pattern}$").fill_null(True)


def convert(
    column: Chunk, vouched: Chunk, kernel: Callable[[Chunk], Chunk], rest: Callable[[Chunk], Chunk]
) -> Chunk:
    """Apply `kernel` to the `vouched` rows, and `rest` to the distinct values of the others."""
    others = pc.invert(vouched)
    if not pc.any(others).as_py():
        return kernel(column)
    converted = kernel(pc.if_else(vouched, column, None))
    return pc.replace_with_mask(converted, others, by_distinct_value(column.filter(others), rest))


def by_distinct_value(column: Chunk, apply: Callable[[Chunk], Chunk]) -> Chunk:
    encoded = pc.dictionary_encode(column)
    return apply(encoded.dictionary).take(encoded.indices)


def clock_texts(column: Chunk) -> Chunk:
    """Times or local timestamps in ISO form, without trailing zeros in the fraction."""
    return pc.ascii_rtrim(pc.ascii_rtrim(column.cast(pa.string()), "0"), ".")


def with_offsets(texts: Chunk, offsets: Integers) -> Chunk:
    def spell(distinct: Chunk) -> Chunk:
        return pa.array([offset_text(each) for each in integers(distinct).tolist()], pa.string())

    suffixes = by_distinct_value(pa.array(offsets // SECOND), spell)
    return pc.binary_join_element_wise(texts, suffixes, "")
