"""A table's rows as a query sees them: pieces to scan, and statistics to plan with."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

import numpy as np
import pyarrow as pa

from ..catalog.objects import ROW_ID, ROW_ID_ATTRIBUTE, Attribute, Table
from ..catalog.reader import ColumnStatistics, SampledRows, TableStatistics
from ..values.columns import Vector
from ..values.integers import integer_range
from ..values.json.key_paths import KeyPath
from ..values.json.parts import JsonType
from ..values.types import NUMERIC, TEXT, Type
from .arrays import NO_INTEGERS, Integers, concatenate, from_integers, joined
from .files import FileSegment
from .keys import reading_of
from .summary import Summary
from .table_data import LiveSegment, Selection, TableData

_NEGLIGIBLE = 100
"""Parts that together have less than one row in so many are not worth a sample."""


class StoredPiece:
    """The live rows of some parts, read as the columns that a relation has now."""

    def __init__(self, parts: Sequence[LiveSegment], columns: Sequence[Attribute]) -> None:
        self.parts = parts
        self._attributes = {each.id: each for each in (ROW_ID_ATTRIBUTE, *columns)}
        self._row_count = sum(each.row_count for each in parts)
        known = _LazyStatistics(parts, self._attributes, self._row_count)
        self.statistics = TableStatistics(self._row_count, known, known.samples)

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        return [self._read(each, keep) for each in attribute_ids]

    def as_numbers(self, attribute_id: int, type: Type) -> ColumnStatistics | None:
        """The bounds of a path's texts as numbers of `type`, if they are known all to be such."""
        match _stored_path(self.parts, attribute_id):
            case Summary(int(low), int(high)), JsonType.NUMBER if not type.is_a(NUMERIC):
                fits = low in integer_range(type) and high in integer_range(type)
                return ColumnStatistics(low, high, 0, 0) if fits else None
            case Summary(int() | Decimal() as low, int() | Decimal() as high), JsonType.NUMBER if (
                type.is_a(NUMERIC)
            ):
                return ColumnStatistics(Decimal(low), Decimal(high), 0, 0)
            case _:
                return None

    @property
    def nbytes(self) -> int:
        return sum(each.segment.nbytes for each in self.parts)

    @property
    def notes(self) -> dict[Hashable, object]:
        return self._notes

    @cached_property
    def _notes(self) -> dict[Hashable, object]:
        if len(self.parts) > 1 or len(self.parts[0].deleted):
            return {}
        return self.parts[0].segment.notes.setdefault(self._identity, {})

    @property
    def has_deletes(self) -> bool:
        return any(len(each.deleted) for each in self.parts)

    @property
    def undeleted(self) -> "tuple[StoredPiece, Integers]":
        """A piece to scan in its place, and the positions to skip in that.

        What scans derive from a segment thus outlasts a delete.
        """
        if len(self.parts) > 1 or not len(self.parts[0].deleted):
            return self, NO_INTEGERS
        return self._whole, self.parts[0].deleted

    def within(self, start: int, stop: int) -> "StoredPiece":
        """A stretch of the rows of its one part. The others count as deleted."""
        [part] = self.parts
        live = np.delete(np.arange(part.segment.row_count), part.deleted)
        return self._of(part.without(np.delete(live, slice(start, stop))))

    @cached_property
    def _whole(self) -> "StoredPiece":
        return self._of(LiveSegment(self.parts[0].segment))

    def _of(self, part: LiveSegment) -> "StoredPiece":
        return StoredPiece([part], list(self._attributes.values())[1:])

    def recall(self, name: Hashable) -> object | None:
        """What `remember` was given for these very rows, if there has been room for it."""
        return self._file.recall((self._identity, name)) if self._file else self.notes.get(name)

    def remember(self, name: Hashable, value: object, nbytes: int) -> None:
        if self._file:
            self._file.remember((self._identity, name), value, nbytes)
        else:
            self.notes[name] = value

    def cached_bytes(self, attribute_ids: Sequence[int]) -> int:
        return self._file.cached_bytes(attribute_ids) if self._file else 0

    @cached_property
    def _file(self) -> FileSegment | None:
        segment = self.parts[0].segment if len(self.parts) == 1 else None
        return segment if isinstance(segment, FileSegment) else None

    @cached_property
    def _identity(self) -> Hashable:
        """As text, because a string remembers its hash."""
        part = self.parts[0]
        reading = repr([*map(reading_of, self._attributes.values())])
        return (part.serial, reading) if len(part.deleted) else reading

    def _read(self, attribute_id: int, keep: bool) -> Vector:
        path = KeyPath.of(attribute_id)
        attribute = self._attributes.get(path.column_id if path else attribute_id)
        if attribute is None:
            return pa.nulls(self._row_count)
        columns = [
            it.live(it.segment.read_path(attribute, path, keep=keep))
            if path
            else it.read(attribute, keep=keep)
            for it in self.parts
        ]
        return (
            columns[0]
            if len(columns) == 1
            else concatenate(columns, TEXT if path else attribute.type)
        )


class SelectedPiece:
    """The rows that a lookup found."""

    def __init__(self, selections: Sequence[Selection], columns: Sequence[Attribute]) -> None:
        self._selections = selections
        self._attributes = {each.id: each for each in columns}
        self.statistics = TableStatistics(sum(len(each.positions) for each in selections), {})

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        return [self._read(each, keep) for each in attribute_ids]

    def _read(self, attribute_id: int, keep: bool) -> Vector:
        if attribute_id == ROW_ID:
            return from_integers(joined([each.ids for each in self._selections]))
        if (attribute := self._attributes.get(attribute_id)) is None:
            return pa.nulls(self.statistics.row_count)
        if len(self._selections) == 1:
            [only] = self._selections
            return only.segment.take(attribute, only.positions, keep=keep)
        # Values that are copied together here need not be copied one by one before.
        taken = [
            it.segment.value(attribute, it.positions.item())
            if len(it.positions) == 1 and keep
            else it.segment.take(attribute, it.positions, keep=keep)
            for it in self._selections
        ]
        return concatenate(taken, attribute.type)


def _stored_path(
    parts: Sequence[LiveSegment], attribute_id: int
) -> tuple[Summary, JsonType] | None:
    path = KeyPath.of(attribute_id)
    return parts[0].segment.path_summary(path) if path and len(parts) == 1 else None


class _LazyStatistics(Mapping[int, ColumnStatistics]):
    """Most statements ask about few columns, so each is summed up when it is first wanted."""

    def __init__(
        self, parts: Sequence[LiveSegment], attributes: Mapping[int, Attribute], row_count: int
    ) -> None:
        self._parts = parts
        self._attributes = attributes
        self._row_count = row_count
        self._known: dict[int, ColumnStatistics] = {}

    def __getitem__(self, attribute_id: int) -> ColumnStatistics:
        if attribute_id not in self._known:
            self._known[attribute_id] = self._summary(attribute_id).statistics(self._row_count)
        return self._known[attribute_id]

    def _summary(self, attribute_id: int) -> Summary:
        if stored := _stored_path(self._parts, attribute_id):
            summary, shape = stored
            # A path is read as text, which numbers are not in the order of.
            return (
                summary
                if shape is JsonType.STRING
                else replace(summary, minimum=None, maximum=None)
            )
        attribute = self._attributes[attribute_id]
        return Summary.merged([it.segment.summary(attribute) for it in self._parts], attribute.type)

    def samples(self, attribute_id: int) -> Sequence[SampledRows]:
        if (attribute := self._attributes.get(attribute_id)) is None:
            return ()
        least = self._row_count / _NEGLIGIBLE / max(1, len(self._parts))
        drawn = (
            (it.row_count, it.segment.sample(attribute))
            for it in self._parts
            if it.row_count >= least
        )
        found = [(rows, sample) for rows, sample in drawn if sample]
        return found if 2 * sum(rows for rows, _ in found) > self._row_count else ()

    def __iter__(self) -> Iterator[int]:
        return iter(self._attributes)

    def __len__(self) -> int:
        return len(self._attributes)


class TableView:
    """One state of a table under one definition. Its pieces are made once, and then reused."""

    def __init__(self, table: Table, data: TableData, earlier: "TableView | None" = None) -> None:
        self.table = table
        self.data = data
        self._reusable: Sequence[StoredPiece] = ()
        if earlier and earlier.table is table:
            current = set(data.settled)
            self._reusable = [it for it in earlier._made if it.parts[0] in current]
        self._made = self._reusable

    @cached_property
    def pieces(self) -> Sequence[StoredPiece]:
        known = {each.parts[0]: each for each in self._reusable}
        columns = self.table.columns
        self._made = [known.get(it) or StoredPiece([it], columns) for it in self.data.settled]
        if not self.data.recent:
            return self._made
        return [*self._made, StoredPiece(self.data.recent, columns)]

    @cached_property
    def statistics(self) -> TableStatistics:
        return StoredPiece(self.data.parts, self.table.columns).statistics
