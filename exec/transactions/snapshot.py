"""What one statement reads: a committed state, and its own transaction's changes up to then."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ...catalog import objects
from ...catalog.authority import Authority
from ...catalog.objects import ROW_ID, Schema, Table
from ...catalog.reader import TableStatistics
from ...catalog.search import FileTables, SnapshotReader
from ...storage.arrays import from_integers
from ...storage.files import FileSegment
from ...storage.keys import KeyDefinition
from ...storage.piece import Piece
from ...storage.segment import MemorySegment
from ...storage.table_data import Part, TableData
from ...storage.table_view import SelectedPiece, StoredPiece, TableView
from ...values.codecs import codec
from ...values.datum import Datum
from ...values.errors import SqlError, SqlState
from .backend import Backend
from .changes import Changes
from .state import State

_UNSTORED_ROW_COUNT = 100
"""The estimate for a relation whose rows are computed."""


class Snapshot:
    """It never changes, any thread may read it, and the files that it needs last as long as it."""

    def __init__(self, state: State, changes: Changes, backend: Backend, reads: set[int]) -> None:
        self.catalog = changes.catalog(state)
        self._state = state
        self._changes = changes
        self._backend = backend
        self._reads = reads
        self._views: dict[int, TableView] = {}

    def moved_to(self, state: State) -> Snapshot:
        """The same changes of the transaction, on a later committed state."""
        return Snapshot(state, self._changes, self._backend, self._reads)

    def reader(
        self,
        search_path: tuple[str, ...],
        may_use: Callable[[Schema], bool],
        statistics: Callable[[int], TableStatistics],
        file_tables: FileTables,
        authority: Callable[[], Authority],
    ) -> SnapshotReader:
        backend = self._backend
        return SnapshotReader(
            self.catalog,
            backend.builtins,
            backend.database_oid,
            search_path,
            backend.temporary_name,
            statistics,
            may_use,
            file_tables,
            authority,
        )

    def pieces(self, relation: Table | objects.Sequence) -> Sequence[Piece]:
        if isinstance(relation, objects.Sequence):
            return [self._sequence_piece(relation)]
        self._note_read(relation)
        return self._view(relation).pieces

    def lookup(
        self, table: Table, column_ids: Sequence[int], values: Sequence[Datum]
    ) -> Sequence[Piece]:
        """The rows in which these columns equal these values, which have the columns' types."""
        self._note_read(table)
        if list(column_ids) == [ROW_ID]:
            found = self.data(table.oid).locate(np.array(values, np.int64))
            return [SelectedPiece(each, table.columns) for each in found]
        definition = KeyDefinition(tuple(map(table.column, column_ids)))
        pairs = zip(definition.types, values, strict=True)
        wanted = definition.keys([codec(type).to_column([value]) for type, value in pairs], 1)
        matches = self.data(table.oid).find(definition, wanted)
        return [SelectedPiece(each, table.columns) for each in matches.selections]

    def data(self, table_oid: int) -> TableData:
        return self._changes.data(self._state, table_oid)

    def statistics(self, oid: int) -> TableStatistics:
        match self.catalog.get(oid):
            case Table() as table:
                return self._view(table).statistics
            case objects.Sequence():
                return TableStatistics(1, {})
            case _:
                return TableStatistics(_UNSTORED_ROW_COUNT, {})

    def size(self, table_oid: int) -> int:
        """The bytes that a table's rows take, in files or in the log."""
        segments = (each.segment for each in self.data(table_oid).parts)
        return sum(
            each.manifest.layout.size if isinstance(each, FileSegment) else each.nbytes
            for each in segments
        )

    def _note_read(self, table: Table) -> None:
        self._backend.check_access(table)
        if not table.populated:
            raise SqlError(
                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                f'materialized view "{table.name}" has not been populated',
                hint="Use the REFRESH MATERIALIZED VIEW command.",
            )
        self._reads.add(table.oid)

    def _view(self, table: Table) -> TableView:
        version = self._state.tables.get(table.oid)
        committed = version.view if version else None
        if committed and committed.table is table and table.oid not in self._changes.tables:
            return committed
        view = self._views.get(table.oid)
        if view is None or view.table is not table:
            view = self._views[table.oid] = TableView(table, self.data(table.oid), committed)
        return view

    def _sequence_piece(self, sequence: objects.Sequence) -> Piece:
        counter = self._changes.counters.get(sequence.oid) or self._state.counters[sequence.oid]
        row = zip(sequence.columns, (counter.value, counter.reserved, counter.called), strict=True)
        columns = {column.id: codec(column.type).to_column([value]) for column, value in row}
        segment = MemorySegment({ROW_ID: from_integers(np.ones(1, np.int64)), **columns})
        return StoredPiece([Part(segment)], sequence.columns)
