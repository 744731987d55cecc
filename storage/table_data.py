"""A table's rows at one moment: segments, each less the rows that were deleted from it."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..catalog.objects import ROW_ID_ATTRIBUTE, Attribute, Table
from ..values.columns import Vector
from ..values.kernels import from_numpy
from .arrays import (
    NO_INTEGERS,
    Integers,
    as_chunk,
    chunked,
    chunks_of,
    concatenate,
    is_among,
    joined,
)
from .key_search import search
from .keys import KeyDefinition, Keys
from .segment import Columns, MemorySegment, Segment

_MERGE_FAN_IN = 4
_MERGE_BELOW_ROWS = 1 << 13


@dataclass(frozen=True, slots=True, eq=False)
class LiveSegment:
    segment: Segment
    deleted: Integers = field(default_factory=lambda: NO_INTEGERS)
    """Positions, in order."""
    serial: int = field(default_factory=itertools.count().__next__, init=False)
    """Names these very rows in the cache, without keeping their file alive."""

    @property
    def row_count(self) -> int:
        return self.segment.row_count - len(self.deleted)

    def read(self, attribute: Attribute, *, keep: bool = True) -> Vector:
        return self.live(self.segment.read(attribute, keep=keep))

    def live(self, column: Vector) -> Vector:
        """A column of the segment, less the deleted rows."""
        if not len(self.deleted):
            return column
        live = np.ones(self.segment.row_count, np.bool_)
        live[self.deleted] = False
        chunks = chunks_of(column)
        masks = np.split(live, np.cumsum([len(each) for each in chunks[:-1]], dtype=np.int64))
        pairs = zip(chunks, masks, strict=True)
        kept = [chunk if mask.all() else chunk.filter(from_numpy(mask)) for chunk, mask in pairs]
        return chunked(kept, column.type)

    def without(self, positions: Integers) -> LiveSegment:
        """`positions` are of live rows."""
        # A stable sort merges two ordered runs in linear time.
        deleted = np.sort(np.concatenate([self.deleted, positions]), kind="stable")
        return LiveSegment(self.segment, deleted)

    def locate(self, ids: Integers) -> Integers:
        """The positions of the live rows among the sorted `ids`."""
        positions = self.segment.locate(ids)
        if len(positions) and len(self.deleted):
            return positions[~is_among(positions, self.deleted)]
        return positions


@dataclass(frozen=True, slots=True)
class Selection:
    """Some rows of one segment."""

    segment: Segment
    positions: Integers

    @property
    def ids(self) -> Integers:
        return self.segment.ids_at(self.positions)


@dataclass(frozen=True, slots=True)
class Matches:
    """The rows that a search found."""

    selections: Sequence[Selection]
    wanted: Integers
    """For each row, the position of the key that it has."""

    def __len__(self) -> int:
        return len(self.wanted)

    @property
    def ids(self) -> Integers:
        return joined([each.ids for each in self.selections])

    def read(self, attributes: Iterable[Attribute]) -> Columns:
        return read_selections(self.selections, attributes)


@dataclass(frozen=True, slots=True, eq=False)
class TableData:
    settled: tuple[LiveSegment, ...] = ()
    """These stay as they are until compaction replaces them."""
    recent: tuple[LiveSegment, ...] = ()
    """Rows in memory. Small neighbours merge, so their number grows as the log of the writes'."""

    @property
    def parts(self) -> tuple[LiveSegment, ...]:
        return self.settled + self.recent

    @property
    def row_count(self) -> int:
        return sum(each.row_count for each in self.parts)

    def followed_by(self, other: TableData) -> TableData:
        return TableData(self.settled + other.settled, self.recent + other.recent)

    def appended(self, segment: MemorySegment, table: Table) -> TableData:
        recent = (*self.recent, LiveSegment(segment))
        while len(recent) >= _MERGE_FAN_IN and _are_peers(tail := recent[-_MERGE_FAN_IN:]):
            recent = (*recent[:-_MERGE_FAN_IN], LiveSegment(MemorySegment(read_parts(tail, table))))
        return TableData(self.settled, recent)

    def locate(self, ids: Integers) -> list[Selection]:
        """Where the live rows among the sorted `ids` are."""
        if not len(ids):
            return []
        found = ((part.segment, part.locate(ids)) for part in self.parts)
        return [Selection(segment, positions) for segment, positions in found if len(positions)]

    def without(self, rows: Sequence[Selection]) -> TableData:
        """Less the rows that `locate` gave. A segment goes with its last row."""
        if not rows:
            return self
        gone = {each.segment: each.positions for each in rows}

        def rest(parts: Sequence[LiveSegment]) -> tuple[LiveSegment, ...]:
            thinned = (it.without(gone[it.segment]) if it.segment in gone else it for it in parts)
            return tuple(each for each in thinned if each.row_count)

        return TableData(rest(self.settled), rest(self.recent))

    def find(self, definition: KeyDefinition, wanted: Keys, *, is_exact: bool = True) -> Matches:
        """The rows whose key is one of `wanted`. Unless it `is_exact`, maybe a few others too."""
        selections: list[Selection] = []
        found: list[Integers] = []
        parts = self.parts if len(wanted) else ()
        matches = search([each.segment for each in parts], definition, wanted)
        for part in parts:
            which, positions = matches.get(part.segment, (NO_INTEGERS, NO_INTEGERS))
            if not len(which):
                continue
            if is_exact:
                which, positions = part.segment.confirm(definition, wanted, which, positions)
            if len(part.deleted):
                live = ~is_among(positions, part.deleted)
                which, positions = which[live], positions[live]
            if len(which) > 1 and len(wanted) == 1:
                positions = np.sort(positions)  # As a scan would give them.
            if len(which):
                selections.append(Selection(part.segment, positions))
                found.append(which)
        return Matches(selections, joined(found))


EMPTY = TableData()


def read_parts(parts: Sequence[LiveSegment], table: Table) -> Columns:
    """All live rows of `parts`, with their ids."""
    return {
        attribute.id: concatenate([it.read(attribute, keep=False) for it in parts], attribute.type)
        for attribute in (ROW_ID_ATTRIBUTE, *table.columns)
    }


def read_selections(selections: Sequence[Selection], attributes: Iterable[Attribute]) -> Columns:
    def read(attribute: Attribute) -> Vector:
        taken = [each.segment.take(attribute, each.positions) for each in selections]
        return as_chunk(concatenate(taken, attribute.type))

    return {each.id: read(each) for each in attributes}


def _are_peers(parts: Sequence[LiveSegment]) -> bool:
    """Whether these are small, and the oldest is not far larger than what followed it."""
    first, *rest = (each.row_count for each in parts)
    return max(first, *rest) < _MERGE_BELOW_ROWS and first <= sum(rest)
