"""What is known of a column without reading it: its bounds, NULLs and distinct values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, cast

import pyarrow as pa
import pyarrow.compute as pc

from ...catalog.reader import ColumnStatistics
from ...values.codecs import codec
from ...values.columns import Chunk, Vector
from ...values.datum import Datum
from ...values.types import FLOATS, NUMERIC, Type
from .arrays import chunks_of
from .hashing import hash_chunk
from .sketch import Sketch

_LONGEST_BOUND = 256
_SAMPLE_ROWS = 1024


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
        if chunks and _repeats_much(chunks[0]):
            chunks = [each.unique() for each in chunks]
        minimum, maximum = bounds(pa.chunked_array(chunks, column.type), type)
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
        """For `row_count` of the rows, the others having been deleted."""
        distinct = min(self.sketch.estimate(), self.value_count, row_count)
        if isinstance(self.minimum, int) and isinstance(self.maximum, int):
            distinct = min(distinct, self.maximum - self.minimum + 1)
        nulls = min(self.null_count, row_count)
        return ColumnStatistics(self.minimum, self.maximum, nulls, distinct)


def bounds(column: Vector, type: Type) -> tuple[Datum, Datum]:
    """The least and the greatest value, or None twice. Floats have none, because of NaN."""
    if column.null_count == len(column) or type.is_a(*FLOATS):
        return None, None
    if type.is_a(NUMERIC):
        return _numeric_bounds(chunks_of(column))
    if not codec(type).key_is_value:
        return None, None
    minimum, maximum = codec(type).from_column(_extremes(column))
    if any(isinstance(it, str | bytes) and len(it) > _LONGEST_BOUND for it in (minimum, maximum)):
        return None, None
    return minimum, maximum


def _numeric_bounds(chunks: Sequence[Chunk]) -> tuple[Datum, Datum]:
    if pa.types.is_struct(chunks[0].type):
        chunks = [cast(pa.StructArray, each).flatten()[0] for each in chunks]
    form = chunks[0].type
    if pa.types.is_string(form):
        return None, None
    if form.byte_width > 8:
        minimum, maximum = _extremes(pa.chunked_array(chunks)).to_pylist()
        return minimum, maximum
    unscaled = _extremes(pa.chunked_array([each.view(pa.int64()) for each in chunks]))
    minimum, maximum = (Decimal(f"{each}E{-form.scale}") for each in unscaled.to_pylist())
    return minimum, maximum


def _extremes(column: Vector) -> Chunk:
    both: Any = pc.min_max(column)
    return pa.concat_arrays([pa.repeat(both["min"], 1), pa.repeat(both["max"], 1)])


def _repeats_much(chunk: Chunk) -> bool:
    """Whether it is cheaper to drop repeated strings than to hash them."""
    if len(chunk) < _SAMPLE_ROWS or not pa.types.is_string(chunk.type):
        return False
    return len(chunk.slice(0, _SAMPLE_ROWS).unique()) < _SAMPLE_ROWS // 2
