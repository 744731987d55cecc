"""What one statement reads: a committed state, and its own transaction's changes up to then."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np

from ...catalog import objects
from ...catalog.authority import Authority
from ...catalog.incremental import kept_view, relations_below, view_behind, views_over
from ...catalog.objects import ROW_ID, Schema, Table
from ...catalog.reader import KeptView, TableStatistics
from ...catalog.search import FileTables, SnapshotReader
from ...catalog.state import Catalog
from ...storage.arrays import from_integers
from ...storage.files import FileSegment
from ...storage.key_search import unindexed_rows
from ...storage.keys import KeyDefinition
from ...storage.piece import Piece
from ...storage.segment import MemorySegment
from ...storage.table_data import LiveSegment, TableData
from ...storage.table_view import SelectedPiece, StoredPiece, TableView
from ...values.codecs import codec
from ...values.datum import Datum
from ...values.errors import SqlError, SqlState
from .backend import Backend
from .changes import Changes
from .state import State
from .views import with_views

_UNSTORED_ROW_COUNT = 100
"""The estimate for a relation whose rows are computed."""
_INDEXED_AT_ONCE = 200_000
"""A lookup waits for the index of so many rows."""

_definitions = WeakKeyDictionary[Catalog, dict[tuple[int, ...], KeyDefinition]]()
"""By a table's OID and then the ids of the key's columns."""


class Snapshot:
    """It never changes, any thread may read it, and the files that it needs last as long as it."""

    def __init__(
        self,
        state: State,
        changes: Changes,
        backend: Backend,
        reads: set[int],
        *,
        is_kept: bool = False,
    ) -> None:
        """If it `is_kept`, the changes include those of the incremental views."""
        self._is_kept = is_kept or not changes
        self._kept: dict[int, Snapshot] = {}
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
            self._view_obstacle,
        )

    def pieces(self, relation: Table | objects.Sequence) -> Sequence[Piece]:
        if isinstance(relation, objects.Sequence):
            return [self._sequence_piece(relation)]
        self._note_read(relation)
        return self._current(relation)._view(relation).pieces

    def lookup(
        self, table: Table, column_ids: Sequence[int], values: Sequence[Datum]
    ) -> Sequence[Piece]:
        """The rows in which these columns equal these values, which have the columns' types.

        Unless they are a key, it may give others too: all, while their index is being built.
        """
        self._note_read(table)
        data = self._current(table).data(table.oid)
        if list(column_ids) == [ROW_ID]:
            found = data.locate(np.array(values, np.int64))
            return [SelectedPiece(found, table.columns)] if found else []
        known, name = _definitions.setdefault(self.catalog, {}), (table.oid, *column_ids)
        if (definition := known.get(name)) is None:
            definition = known[name] = KeyDefinition(tuple(map(table.column, column_ids)))
        pairs = zip(definition.types, values, strict=True)
        wanted = definition.keys([codec(type).to_column([value]) for type, value in pairs], 1)
        is_key = any(each.columns == tuple(column_ids) for each in table.keys)
        if not is_key:
            segments = [each.segment for each in data.parts]
            if unindexed_rows(segments, definition) > _INDEXED_AT_ONCE:
                self._backend.store.maintenance.index(table.oid, segments, definition)
                return self.pieces(table)
        found = data.find(definition, wanted, is_exact=is_key).selections
        return [SelectedPiece(found, table.columns)] if found else []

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

    def _view_obstacle(self, kept: KeptView) -> str | None:
        """Why an incremental view should not answer for its tables now, if there is a reason."""
        if self._outdated(kept.view):
            return "this transaction has changed it or its tables"
        return "its query fails for some row" if self.data(kept.failure.oid).row_count else None

    def _outdated(self, view: Table) -> list[Table]:
        """The incremental views, up to this one, to which the changes have yet to be applied."""
        if self._is_kept:
            return []
        touched = views_over([*self._changes.tables, *self._changes.objects], self.catalog)
        needed = {each.oid for each in (view, *relations_below(view, self.catalog))}
        return [each for each in touched if each.oid in needed]

    def _current(self, table: Table) -> Snapshot:
        """A snapshot in which `table` is up to date, should it be of an incremental view."""
        view = view_behind(table, self.catalog)
        if view is None:
            return self
        self._reads.update(each.oid for each in relations_below(view, self.catalog))
        current = self._kept.get(view.oid, self)
        if current is self and (views := self._outdated(view)):
            changes = with_views(views, self._state, self._changes, self._backend)
            current = Snapshot(self._state, changes, self._backend, self._reads, is_kept=True)
            self._kept[view.oid] = current
        failure = kept_view(view, self.catalog).failure
        for piece in current._view(failure).pieces:
            texts = piece.read([each.id for each in failure.columns])
            [[state], [message], [detail]] = (cast("list[str]", it.to_pylist()) for it in texts)
            context = f'incremental materialized view "{view.name}"'
            raise SqlError(SqlState(state), message, detail=detail, context=context)
        return current

    def _note_read(self, table: Table) -> None:
        self._backend.check_access(table)
        if not table.populated and not table.query:
            raise SqlError(
                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                f'the first copy of table "{table.name}" is not finished',
                hint="The view howdah_subscription_objects shows how far it is.",
            )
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
        return StoredPiece([LiveSegment(segment)], sequence.columns)
