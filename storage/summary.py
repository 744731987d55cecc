"""What is known of a column without reading it: its bounds, NULLs, distinct values and a sample."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa

from ..catalog.reader import ColumnStatistics
from ..catalog.samples import Sample, has_points
from ..values.codecs import codec
from ..values.columns import Chunk, Vector
from ..values.datum import Datum
from ..values.kernels import compute, reinterpret
from ..values.numeric.forms import fixed_scale, untagged
from ..values.types import FLOATS, INT8, NUMERIC, Type
from .arrays import as_chunk, chunked, chunks_of, take
from .hashing import hash_chunk
from .sketch import Sketch

_LONGEST_BOUND = 256
_SAMPLE_ROWS = 1024
_LEAST_SAMPLE_ROWS = 256
_ROWS_PER_DRAW = 16
_SAMPLE_BYTES = 1 << 20

_arrow: Any = pa


@dataclass(frozen=True, slots=True)
class Summary:
    minimum: Datum
    maximum: Datum
    """Both are None if there is no value, or if the type or the values have no cheap bounds."""
    null_count: int
    value_count: int
    sketch: Sketch

    @staticmethod
    def of(column: Vector, type: Type) -> Summary:
        chunks = [each.drop_null() if each.null_count else each for each in chunks_of(column)]
        if chunks and repeats_much(chunks[0]):
            chunks = [each.unique() for each in chunks]
        minimum, maximum = bounds(chunked(chunks, column.type), type)
        sketch = Sketch.of(map(hash_chunk, chunks))
        return Summary(minimum, maximum, column.null_count, len(column) - column.null_count, sketch)

    @staticmethod
    def merged(summaries: Sequence[Summary], type: Type) -> Summary:
        if len(summaries) == 1:
            return summaries[0]
        valued = [each for each in summaries if each.value_count]
        minimum = maximum = None
        if valued and all(each.minimum is not None for each in valued):
            minimum = min((each.minimum for each in valued), key=codec(type).key)
            maximum = max((each.maximum for each in valued), key=codec(type).key)
        null_count = sum(each.null_count for each in summaries)
        value_count = sum(each.value_count for each in valued)
        sketch = Sketch.union(each.sketch for each in valued)
        return Summary(minimum, maximum, null_count, value_count, sketch)

    def statistics(self, row_count: int) -> ColumnStatistics:
        """The column's statistics when only `row_count` of its rows are left undeleted."""
        distinct = min(self.sketch.estimate(), self.value_count, row_count)
        if isinstance(self.minimum, int) and isinstance(self.maximum, int):
            distinct = min(distinct, self.maximum - self.minimum + 1)
        nulls = min(self.null_count, row_count)
        return ColumnStatistics(self.minimum, self.maximum, nulls, distinct)


def sample_of(column: Vector, type: Type) -> Sample | None:
    """One row from each of some equal stretches. The same column always gives the same sample."""
    if not has_points(type):
        return None
    rows = len(column)
    affordable = _SAMPLE_BYTES * rows // max(1, column.nbytes)
    size = min(max(_LEAST_SAMPLE_ROWS, rows // _ROWS_PER_DRAW), _SAMPLE_ROWS, rows, affordable)
    if not size:
        return None
    # A fixed step would be deceived by values that repeat with a period.
    edges = np.arange(size + 1) * rows // size
    positions = np.random.default_rng(rows).integers(edges[:-1], edges[1:])
    return Sample.of(codec(type).from_column(take(column, positions)), type)


def bounds(column: Vector, type: Type) -> tuple[Datum, Datum]:
    """The least and the greatest value, or None twice. Floats have none, because of NaN."""
    if column.null_count == len(column) or type.is_a(*FLOATS):
        return None, None
    if type.is_a(NUMERIC):
        return _numeric_bounds(column)
    if not codec(type).key_is_value:
        return None, None
    minimum, maximum = _extremes(column, type)
    if any(isinstance(it, str | bytes) and len(it) > _LONGEST_BOUND for it in (minimum, maximum)):
        return None, None
    return minimum, maximum


def _numeric_bounds(column: Vector) -> tuple[Datum, Datum]:
    parts = [untagged(each) for each in chunks_of(column)]
    decimals = [each[0] for each in parts if each]
    if not decimals:
        return None, None
    form: pa.DataType = decimals[0].type
    if pa.types.is_decimal128(form):
        return _extremes(chunked(decimals, form), NUMERIC)
    unscaled = chunked([reinterpret(each, pa.int64()) for each in decimals], pa.int64())
    scale = fixed_scale(decimals[0])
    minimum, maximum = (Decimal(f"{each}E{-scale}") for each in _extremes(unscaled, INT8))
    return minimum, maximum


def _extremes(column: Vector, type: Type) -> tuple[Datum, Datum]:
    if len(column) == 1:
        [only] = codec(type).from_column(as_chunk(column))
        return only, only
    both: Any = compute("min_max", column)
    pair: Chunk = _arrow.array([both["min"], both["max"]], column.type)
    minimum, maximum = codec(type).from_column(pair)
    return minimum, maximum


def repeats_much(chunk: Chunk) -> bool:
    """Whether it is of strings, and the first of them show that most are repeats."""
    if len(chunk) < _SAMPLE_ROWS or not pa.types.is_string(chunk.type):
        return False
    return len(chunk.slice(0, _SAMPLE_ROWS).unique()) < _SAMPLE_ROWS // 2
