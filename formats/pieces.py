"""Rows from outside the store, as pieces that a plan can scan."""

import secrets
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import cast

import numpy as np

from ..catalog.reader import ColumnStatistics, TableStatistics
from ..storage.cache import Cache
from ..storage.data import Data
from ..storage.piece import Piece
from ..storage.summary import Summary
from ..values.codecs import codec
from ..values.columns import Chunk, Vector
from ..values.kernels import taken
from ..values.types import Type


@dataclass(frozen=True, slots=True)
class RowGroup:
    """Rows that can be read alone. Each function takes the position of a column."""

    length: int
    nbytes: int
    load: Callable[[int], Vector]
    statistics: Callable[[int], ColumnStatistics | None]

    @staticmethod
    def of(data: Data, load: Callable[[int], Vector] | None = None) -> "RowGroup":
        """`load` gives the same columns from elsewhere, so that `data` need not be kept."""
        pairs = zip(data.vectors, data.types, strict=True)
        known = [Summary.of(*each).statistics(data.length) for each in pairs]
        return RowGroup(
            data.length, data.nbytes, load or data.vectors.__getitem__, known.__getitem__
        )

    def with_constants(self, constants: Mapping[int, Chunk], types: Sequence[Type]) -> "RowGroup":
        """`constants` has, by position, the one value of some columns."""

        def load(at: int) -> Vector:
            return repeated(constants[at], self.length) if at in constants else self.load(at)

        def statistics(at: int) -> ColumnStatistics | None:
            if at in constants:
                return Summary.of(constants[at], types[at]).statistics(1)
            return self.statistics(at)

        return RowGroup(self.length, self.nbytes, load, statistics) if constants else self


def repeated(value: Chunk, length: int) -> Chunk:
    """`value` is a column of one."""
    return taken(value, np.zeros(length, np.int8))


class GroupPiece:
    """A column's id is its position, from 1."""

    def __init__(self, group: RowGroup, width: int, cache: Cache, origin: object = None) -> None:
        self.origin = origin
        """What another process could make the same piece from."""
        self._group = group
        self._cache = cache
        self._name = secrets.token_hex(8)
        self.nbytes = group.nbytes
        self.notes: dict[Hashable, object] = {}
        self.statistics = TableStatistics(group.length, _OnDemand(width, group.statistics))
        weakref.finalize(self, cache.forget, self._name)

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        return [self._column(each, keep) for each in attribute_ids]

    def _column(self, id: int, keep: bool) -> Vector:
        if (column := cast("Vector | None", self.recall(id))) is None:
            column = self._group.load(id - 1)
            if keep:
                self.remember(id, column, column.nbytes)
        return column

    def recall(self, name: Hashable) -> object | None:
        return self._cache.get(self._name, name)

    def remember(self, name: Hashable, value: object, nbytes: int) -> None:
        self._cache.put(self._name, name, value, nbytes)

    def cached_bytes(self, attribute_ids: Sequence[int]) -> int:
        return self._cache.size_of(self._name, attribute_ids)


def overall_statistics(pieces: Sequence[Piece], types: Sequence[Type]) -> TableStatistics:
    row_count = sum(each.statistics.row_count for each in pieces)

    def merged(position: int) -> ColumnStatistics | None:
        parts = [it for each in pieces if (it := each.statistics.columns.get(position + 1))]
        if not parts or len(parts) < len(pieces):
            return None
        minimum = maximum = None
        if all(each.minimum is not None for each in parts):
            key = codec(types[position]).key
            minimum = min((each.minimum for each in parts), key=key)
            maximum = max((each.maximum for each in parts), key=key)
        counts = [each.distinct_count for each in parts]
        # Values that repeat much within each piece are likely the same ones in all.
        distinct = max(counts) if sum(counts) < row_count // 20 else min(sum(counts), row_count)
        if isinstance(minimum, int) and isinstance(maximum, int):
            distinct = min(distinct, maximum - minimum + 1)
        return ColumnStatistics(minimum, maximum, sum(it.null_count for it in parts), distinct)

    return TableStatistics(row_count, _OnDemand(len(types), merged))


class _OnDemand(Mapping[int, ColumnStatistics]):
    def __init__(self, width: int, find: Callable[[int], ColumnStatistics | None]) -> None:
        self._ids = range(1, width + 1)
        self._find = cache(find)

    def __getitem__(self, id: int) -> ColumnStatistics:
        if id not in self._ids or (found := self._find(id - 1)) is None:
            raise KeyError(id)
        return found

    def __iter__(self) -> Iterator[int]:
        return (each for each in self._ids if each in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)
