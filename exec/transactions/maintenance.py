"""Folding the log into segments, and compacting them, beside the transactions that go on."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...catalog.objects import Table
from ...storage.arrays import Integers, distinct, is_among, joined
from ...storage.clustering import clustered
from ...storage.compaction import choose_sources, is_untidy
from ...storage.files import FileSegment
from ...storage.key_search import build_indexes
from ...storage.keys import KeyDefinition
from ...storage.segment import Segment
from ...storage.table_data import LiveSegment, TableData, read_parts
from ...storage.table_view import TableView
from ...values.errors import SqlError
from .publication import Committed, Publication
from .state import TableVersion

_BACKLOG = 512
"""So many commits to a table are folded at once. They bound the work of a restart."""
_IDLE_BACKLOG = 16
_IDLE_SECONDS = 10
_PAUSE_AFTER_FAILURE_SECONDS = 5

_log = logging.getLogger("howdah")


class _Merged(NamedTuple):
    sources: Sequence[LiveSegment]
    segment: Segment
    order: Integers | None
    """If its rows were sorted, the position that each had among those of the sources."""


class Maintenance:
    def __init__(self, store: Committed) -> None:
        self._store = store
        self._due: set[int] = set()
        self._indexes_due: dict[tuple[int, Hashable], tuple[Sequence[Segment], KeyDefinition]] = {}
        self._wake = threading.Event()
        self._stopping = threading.Event()
        self._working = threading.Lock()
        self._thread = threading.Thread(target=self._run, name="howdah-maintenance", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._wake.set()
        self._thread.join()

    def consider(self, table_oid: int, *, settled_changed: bool = True) -> None:
        """Have the table tidied in the background, if it needs that."""
        version = self._store.state.tables.get(table_oid)
        if version and (
            version.backlog >= _BACKLOG
            or is_untidy(
                version.view.data, self._store.folder.segment_bytes, settled_changed=settled_changed
            )
        ):
            self._due.add(table_oid)
            self._wake.set()

    def index(self, table_oid: int, segments: Sequence[Segment], definition: KeyDefinition) -> None:
        """Have the segments indexed in the background."""
        self._indexes_due[table_oid, definition.identity] = segments, definition
        self._wake.set()

    def tidy(self, table_oid: int, *, thorough: bool) -> None:
        """Fold the table's log, then compact it for as long as that gains something."""
        with self._working:
            version, log_position = self._seal(table_oid)
            while version and not self._stopping.is_set():
                sources = choose_sources(
                    version.view.data, self._store.folder.segment_bytes, thorough=thorough
                )
                merged = self._merge(sources, version.view.table) if sources else None
                self._install(table_oid, merged, log_position)
                version = self._store.state.tables.get(table_oid) if sources else None

    def _merge(self, sources: Sequence[LiveSegment], table: Table) -> _Merged:
        columns, order = clustered(read_parts(sources, table), table, self._store.state.catalog)
        return _Merged(sources, self._store.folder.write(columns, table), order)

    def _run(self) -> None:
        idle_check = time.monotonic() + _IDLE_SECONDS
        backlogs: dict[int, int] = {}
        while not self._stopping.is_set():
            if not self._wake.wait(_IDLE_SECONDS):
                self._store.folder.release_forgotten()
            self._wake.clear()
            if time.monotonic() >= idle_check:
                idle_check = time.monotonic() + _IDLE_SECONDS
                backlogs = self._notice_idle(backlogs)
            while self._due and not self._stopping.is_set():
                self._tidy_or_log(self._due.pop())
            while self._indexes_due and not self._stopping.is_set():
                self._index_or_log()

    def _index_or_log(self) -> None:
        (table_oid, _), (segments, definition) = self._indexes_due.popitem()
        try:
            build_indexes(segments, definition, self._stopping.is_set)
        except Exception as error:
            self._pause_after("index", table_oid, error)

    def _notice_idle(self, earlier: dict[int, int]) -> dict[int, int]:
        """Fold the tables that have a backlog and were not written to since it was `earlier`."""
        tables = self._store.state.tables
        backlogs = {oid: it.backlog for oid, it in tables.items() if it.backlog >= _IDLE_BACKLOG}
        self._due.update(oid for oid, backlog in backlogs.items() if earlier.get(oid) == backlog)
        return backlogs

    def _tidy_or_log(self, table_oid: int) -> None:
        try:
            self.tidy(table_oid, thorough=False)
            self._due.discard(table_oid)  # Commits made meanwhile saw the table as it was before.
            self.consider(table_oid)
        except Exception as error:
            self._pause_after("compact", table_oid, error)

    def _pause_after(self, action: str, table_oid: int, error: Exception) -> None:
        trace = not isinstance(error, SqlError)
        _log.error("could not %s table %d: %s", action, table_oid, error, exc_info=trace)
        self._stopping.wait(_PAUSE_AFTER_FAILURE_SECONDS)

    def _seal(self, table_oid: int) -> tuple[TableVersion | None, int]:
        """Settle the recent rows, so that those logged from here on are not merged with them."""
        with self._store.commit_lock:
            state = self._store.state
            version = state.tables.get(table_oid)
            if version:
                view = TableView(
                    version.view.table, TableData(version.view.data.parts), version.view
                )
                version = replace(version, view=view, backlog=0)
                self._store.state = replace(state, tables={**state.tables, table_oid: version})
            return version, self._store.log_position

    def _install(self, table_oid: int, merged: _Merged | None, log_position: int) -> None:
        with self._store.commit_lock:
            version = self._store.state.tables.get(table_oid)
            if version is None:
                return
            table, data = version.view.table, version.view.data
            if merged:
                data = _replaced(data, merged)
            publication = Publication(self._store, self._store.state.catalog)
            edits = publication.edits_for(table)
            edits.trim_log(table_oid, log_position)
            scattered = self._store.journal.files_with_scattered_deletes()
            for part in data.settled:
                if (
                    isinstance(part.segment, FileSegment)
                    and part.segment.manifest.file in scattered
                ):
                    edits.clear_deletes(part.segment.manifest.file)
                    edits.add_deletes(part.segment.manifest.file, part.deleted)
            publication.set_table(replace(version, view=TableView(table, data, version.view)))
            publication.publish()


def _replaced(data: TableData, merged: _Merged) -> TableData:
    """`data` with the segment in place of its sources, less the rows deleted since then."""
    now = {each.segment: each for each in data.settled}
    lost: list[Integers] = []
    offset = 0
    for source in merged.sources:
        current = now.pop(source.segment, None)
        if current is None:
            lost.append(np.arange(source.row_count) + offset)
        elif current is not source:
            since = current.deleted[~is_among(current.deleted, source.deleted)]
            lost.append(since - source.deleted.searchsorted(since) + offset)
        offset += source.row_count
    deleted = distinct(joined(lost))
    if merged.order is not None:
        deleted = is_among(merged.order, deleted).nonzero()[0]
    part = LiveSegment(merged.segment, deleted)
    settled = list(now.values())
    if part.row_count:
        place = next(at for at, each in enumerate(data.settled) if each.segment not in now)
        settled.insert(place, part)
    return TableData(tuple(settled), data.recent)
