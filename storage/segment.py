"""An immutable run of a table's rows, held by column."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from ..catalog.objects import ROW_ID, ROW_ID_ATTRIBUTE, Attribute
from ..catalog.samples import Sample
from ..native.threads import lazy
from ..values.codecs import codec
from ..values.columns import Chunk, Vector
from ..values.json.key_paths import KeyPath
from ..values.json.parts import JsonType
from ..values.types import INT8
from .arrays import (
    NO_INTEGERS,
    Integers,
    as_chunk,
    as_integers,
    concatenate,
    from_integers,
    joined,
    take,
)
from .key_files import KeyFile, KeyFolder
from .keys import IndexName, KeyDefinition, KeyIndex, Keys
from .path_columns import extracted
from .summary import Summary, sample_of

Columns: TypeAlias = Mapping[int, Vector]
"""Equally long columns, by their ids."""

_SMALL_ROWS = 4096
"""Indexing fewer rows costs less than finding out whether there is any need."""
_INDEX_BATCH_ROWS = 1 << 17
_FEW_IDS = 64
"""Python has looked at so many before numpy would have started."""


@dataclass(frozen=True, slots=True)
class IdRange:
    first: int
    last: int
    is_dense: bool
    """The segment has every id from `first` to `last`, in order."""

    @staticmethod
    def of(ids: Integers) -> IdRange:
        if len(ids) <= _FEW_IDS:
            listed: list[int] = ids.tolist()
            first = min(listed)
            return IdRange(first, max(listed), listed == [*range(first, first + len(listed))])
        return IdRange(int(ids.min()), int(ids.max()), bool((ids[1:] - ids[:-1] == 1).all()))


class Segment(ABC):
    """It has at least one row, and no row id twice."""

    name = ""
    """Of its file, if it has one."""
    key_folder: KeyFolder | None = None
    """Where its indexes are, if it is too large to have them in memory."""

    def __init__(self, row_count: int, ids: IdRange) -> None:
        self.row_count = row_count
        self.ids = ids
        self.notes: dict[Hashable, dict[Hashable, object]] = {}
        """Small facts that scans have found, for each way to read its columns."""
        self.key_files: dict[IndexName, KeyFile] = {}
        self._code_ranges: dict[Hashable, tuple[int, int]] = {}
        """The least and the greatest code of each index that has been searched."""

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """The size of its columns in memory."""

    @abstractmethod
    def sample(self, attribute: Attribute) -> Sample | None: ...

    @abstractmethod
    def _stored(self, column_id: int, keep: bool) -> Vector | None: ...

    @abstractmethod
    def _stored_summary(self, attribute: Attribute) -> Summary | None: ...

    @abstractmethod
    def kept_index(self, name: Hashable) -> KeyIndex | None: ...

    @abstractmethod
    def keep_index(self, name: Hashable, index: KeyIndex) -> KeyIndex: ...

    def read(self, attribute: Attribute, *, keep: bool = True) -> Vector:
        if attribute.id == ROW_ID and self.ids.is_dense and self.name:
            ids = from_integers(np.arange(self.ids.first, self.ids.last + 1))
            return concatenate([ids], INT8)
        stored = self._stored(attribute.id, keep)
        if stored is not None:
            return stored
        missing = codec(attribute.type).to_column([attribute.missing])
        return concatenate([take(missing, np.zeros(self.row_count, np.int64))], attribute.type)

    def read_path(self, attribute: Attribute, path: KeyPath, *, keep: bool = True) -> Vector:
        """The texts at a path into the documents of `attribute`."""
        return extracted(self.read(attribute, keep=False), path)

    def path_summary(self, path: KeyPath) -> tuple[Summary, JsonType] | None:
        """The summary and the one JSON type of the values at a path, if they are stored."""
        return None

    def take(self, attribute: Attribute, positions: Integers, *, keep: bool = True) -> Chunk:
        """A column's values in some rows."""
        return take(self.read(attribute, keep=keep), positions)

    def value(self, attribute: Attribute, position: int) -> Vector:
        """A column's value in one row, as a slice that keeps the others in memory too."""
        return self.read(attribute).slice(position, 1)

    def summary(self, attribute: Attribute) -> Summary:
        if stored := self._stored_summary(attribute):
            return stored
        one = Summary.of(codec(attribute.type).to_column([attribute.missing]), attribute.type)
        nulls, values = one.null_count * self.row_count, one.value_count * self.row_count
        return replace(one, null_count=nulls, value_count=values)

    def ids_at(self, positions: Integers) -> Integers:
        if self.ids.is_dense:
            return positions + self.ids.first
        return as_integers(self.take(ROW_ID_ATTRIBUTE, positions))

    def locate(self, ids: Integers) -> Integers:
        """The positions of those of the sorted `ids` that are here."""
        if ids[0] > self.ids.last or ids[-1] < self.ids.first:
            return NO_INTEGERS
        ids = ids[ids.searchsorted(self.ids.first) : ids.searchsorted(self.ids.last, "right")]
        if self.ids.is_dense:
            return ids - self.ids.first
        index = self.kept_index(ROW_ID) or self.keep_index(ROW_ID, self._index_ids())
        return index.join(KeyIndex(ids, ids))[1]

    def find(self, definition: KeyDefinition, wanted: Keys) -> tuple[Integers, Integers]:
        """Each match of a wanted key: its position in `wanted`, and the row's position here."""
        return self.confirm(definition, wanted, *self.candidates(definition, wanted))

    def candidates(self, definition: KeyDefinition, wanted: Keys) -> tuple[Integers, Integers]:
        """The same for the keys' codes."""
        known = self._code_ranges.get(definition.identity)
        if known and (code := wanted.single_code) is not None and not known[0] <= code <= known[1]:
            return NO_INTEGERS, NO_INTEGERS
        index = self.kept_index(definition.identity)
        if not index and self.row_count >= _SMALL_ROWS and self.rules_out(definition, wanted):
            return NO_INTEGERS, NO_INTEGERS
        index = index or self.keep_index(definition.identity, self.index_keys(definition))
        if not known and len(index.codes):
            self._code_ranges[definition.identity] = int(index.codes[0]), int(index.codes[-1])
        if (code := wanted.single_code) is None:
            return index.join(wanted.index)
        positions = index.positions_of(code)
        return np.zeros(len(positions), np.int64), positions

    def confirm(
        self, definition: KeyDefinition, wanted: Keys, which: Integers, positions: Integers
    ) -> tuple[Integers, Integers]:
        """Keeps the matches of codes whose keys are equal too."""
        if wanted.is_exact or not len(which):
            return which, positions
        columns = [self.take(each, positions) for each in definition.attributes]
        expected = wanted if len(wanted) == len(which) == 1 else wanted.subset(which)
        equal = definition.keys(columns, len(positions)).equal_to(expected)
        return which[equal], positions[equal]

    def rules_out(self, definition: KeyDefinition, wanted: Keys) -> bool:
        """Whether its minimum and maximum show that it has none of the keys."""
        if definition.derivation:
            return False
        least, greatest = wanted.leading_bounds
        ours = self.summary(definition.attributes[0])
        if least is None or ours.minimum is None:
            return False
        key = codec(wanted.definition.types[0]).key
        return key(greatest) < key(ours.minimum) or key(ours.maximum) < key(least)

    def _index_ids(self) -> KeyIndex:
        return KeyIndex.of(as_integers(self.read(ROW_ID_ATTRIBUTE)), np.arange(self.row_count))

    def index_keys(self, definition: KeyDefinition) -> KeyIndex:
        columns = [self.read(each, keep=False) for each in definition.attributes]
        codes: list[Integers] = []
        positions: list[Integers] = []
        for start in range(0, self.row_count, _INDEX_BATCH_ROWS):
            count = min(_INDEX_BATCH_ROWS, self.row_count - start)
            keys = definition.keys([as_chunk(each.slice(start, count)) for each in columns], count)
            codes.append(keys.codes)
            positions.append(keys.rows + start)
        return KeyIndex.of(joined(codes), joined(positions))


class MemorySegment(Segment):
    """Rows that are in no file yet."""

    def __init__(self, columns: Columns, keys: Iterable[Keys] = ()) -> None:
        """Any `keys` of these rows that are at hand serve as their indexes."""
        super().__init__(len(columns[ROW_ID]), IdRange.of(as_integers(columns[ROW_ID])))
        self.columns = columns
        self._summaries: dict[int, Summary] = {}
        self._samples: dict[int, Sample | None] = {}
        self._indexes: dict[Hashable, KeyIndex] = {
            each.definition.identity: KeyIndex(each.index.codes, each.rows[each.index.positions])
            for each in keys
        }

    @property
    def nbytes(self) -> int:
        return self._nbytes

    @lazy
    def _nbytes(self) -> int:
        return sum(map(_size, self.columns.values()))

    def sample(self, attribute: Attribute) -> Sample | None:
        if attribute.id in self.columns and attribute.id not in self._samples:
            self._samples[attribute.id] = sample_of(self.columns[attribute.id], attribute.type)
        return self._samples.get(attribute.id)

    def _stored(self, column_id: int, keep: bool) -> Vector | None:
        return self.columns.get(column_id)

    def _stored_summary(self, attribute: Attribute) -> Summary | None:
        if attribute.id in self.columns and attribute.id not in self._summaries:
            self._summaries[attribute.id] = Summary.of(self.columns[attribute.id], attribute.type)
        return self._summaries.get(attribute.id)

    def kept_index(self, name: Hashable) -> KeyIndex | None:
        return self._indexes.get(name)

    def keep_index(self, name: Hashable, index: KeyIndex) -> KeyIndex:
        return self._indexes.setdefault(name, index)


def conformed(column: Vector, attribute: Attribute) -> Vector:
    """`column` in an Arrow type that `values.columns` allows for the attribute."""
    form = column.type
    general = codec(attribute.type).arrow_type
    if form == general or pa.types.is_decimal(form) or pa.types.is_struct(form):
        return column
    return column.cast(general)


def _size(column: Vector) -> int:
    """Arrow takes long to work out how much of its buffers a column uses, and a tiny one all."""
    size = column.get_total_buffer_size()
    return size if size <= 1024 else column.nbytes
