"""Rows that have been computed, held as Arrow columns."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..catalog.reader import TableStatistics
from ..values.codecs import codec
from ..values.columns import Chunk, Vector
from ..values.datum import Datum
from ..values.types import BPCHAR, Type
from .arrays import as_chunk

BATCH_ROWS = 65536


def chunks_of(vector: Vector) -> list[Chunk]:
    if isinstance(vector, pa.ChunkedArray):
        return vector.chunks or [pa.array([], vector.type)]
    return [vector]


def table_of(vectors: Mapping[str, Vector]) -> pa.Table:
    return pa.table(vectors)  # pyright: ignore


def joined(type: Type, vectors: Sequence[Vector]) -> Vector:
    """One column from several, which may differ in form."""
    if len(vectors) == 1:
        return vectors[0]
    chunks = [chunk for vector in vectors for chunk in chunks_of(vector)]
    return pa.chunked_array(codec(type).unify(chunks)) if chunks else codec(type).to_column([])


def same_form(one: Type, other: Type) -> bool:
    """Whether a column of one type is also a column of the other, which differs in modifier."""
    return not one.is_a(BPCHAR) or one == other


@dataclass(frozen=True, slots=True)
class Data:
    types: Sequence[Type]
    vectors: Sequence[Vector]
    length: int

    @staticmethod
    def of_rows(types: Sequence[Type], rows: Sequence[Sequence[Datum]]) -> Data:
        columns = zip(*rows, strict=True) if rows else [()] * len(types)
        vectors = [codec(t).to_column(values) for t, values in zip(types, columns, strict=True)]
        return Data(types, vectors, len(rows))

    @staticmethod
    def of_arrow(types: Sequence[Type], rows: pa.Table | pa.RecordBatch) -> Data:
        return Data(types, rows.columns, rows.num_rows)  # pyright: ignore

    @staticmethod
    def concat(types: Sequence[Type], parts: Sequence[Data]) -> Data:
        parts = [part.relabelled(types) for part in parts if part.length]
        vectors = [joined(t, [part.vectors[at] for part in parts]) for at, t in enumerate(types)]
        return Data(types, vectors, sum(part.length for part in parts))

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in self.vectors)

    def combined(self) -> Data:
        """With one chunk for each column, so that rows can be taken from it many times."""
        return Data(self.types, [as_chunk(each) for each in self.vectors], self.length)

    def column(self, position: int) -> list[Datum]:
        read = codec(self.types[position]).from_column
        return [value for chunk in chunks_of(self.vectors[position]) for value in read(chunk)]

    def rows(self) -> list[tuple[Datum, ...]]:
        if not self.vectors:
            return [()] * self.length
        return list(zip(*map(self.column, range(len(self.vectors))), strict=True))

    def relabelled(self, types: Sequence[Type]) -> Data:
        """The same values under types that differ at most in their modifiers."""
        vectors = [
            self.vectors[at] if same_form(old, new) else codec(new).to_column(self.column(at))
            for at, (old, new) in enumerate(zip(self.types, types, strict=True))
        ]
        return Data(types, vectors, self.length)

    def select(self, positions: Sequence[int]) -> Data:
        types = [self.types[at] for at in positions]
        return Data(types, [self.vectors[at] for at in positions], self.length)

    def beside(self, other: Data) -> Data:
        return Data([*self.types, *other.types], [*self.vectors, *other.vectors], self.length)

    def slice(self, start: int, count: int) -> Data:
        count = max(0, min(count, self.length - start))
        return Data(self.types, [vector.slice(start, count) for vector in self.vectors], count)

    def take(self, positions: Sequence[int] | NDArray[np.int64]) -> Data:
        indices = pa.array(positions, pa.int64())
        return Data(self.types, [vector.take(indices) for vector in self.vectors], len(indices))

    def table(self) -> pa.Table:
        if not self.vectors:
            return table_of({"": pa.nulls(self.length)}).select([])
        return table_of({str(position): vector for position, vector in enumerate(self.vectors)})

    def batches(self) -> Sequence[pa.RecordBatch]:
        if not self.vectors:
            return [
                batch.select([]) for batch in table_of({"": pa.nulls(self.length)}).to_batches()
            ]
        if self.length <= BATCH_ROWS and all(isinstance(it, pa.Array) for it in self.vectors):
            return [pa.RecordBatch.from_arrays(self.vectors, _names(len(self.vectors)))]  # pyright: ignore
        return self.table().to_batches(BATCH_ROWS)


class DataPiece:
    """Computed rows as a piece to scan. A column's id is its place, from 1."""

    def __init__(self, data: Data) -> None:
        self._vectors = data.vectors
        self.statistics = TableStatistics(data.length, {})
        self.notes: dict[Hashable, object] = {}

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in self._vectors)

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        return [self._vectors[each - 1] for each in attribute_ids]


@cache
def _names(count: int) -> list[str]:
    return [str(position) for position in range(count)]
