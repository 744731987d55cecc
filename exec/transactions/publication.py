"""The next committed state while it is put together, with the edits that make it durable."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

from ...catalog.objects import CatalogObject, Sequence, Table
from ...catalog.state import Catalog
from ...storage.files import FileSegment, SegmentFolder
from ...storage.journal import Edits, Journal
from ...storage.table_data import EMPTY, TableData
from ...storage.table_view import TableView
from ...values.errors import SqlError, SqlState
from .state import Counter, Revision, State, TableVersion


class Committed(Protocol):
    """The part of the `Store` that a commit or a compaction replaces, and its locks."""

    state: State
    log_position: int
    next_oid: int
    moved_counters: set[Counter]
    journal: Journal
    folder: SegmentFolder
    commit_lock: threading.Lock
    counter_lock: threading.Lock


class Publication:
    """Made and published under the store's commit lock. Until then nothing shared is changed."""

    def __init__(self, store: Committed, catalog: Catalog) -> None:
        self.catalog = catalog
        self.log_position = store.log_position
        self._store = store
        self._before = store.state
        self._tables = dict(store.state.tables)
        self._counters = store.state.counters
        self._edits = Edits()
        self._successions: list[tuple[Revision, Revision]] = []
        self._named: list[FileSegment] = []
        self._unnamed: list[FileSegment] = []

    def version(self, table: Table) -> TableVersion:
        return self._tables[table.oid]

    def edits_for(self, object: CatalogObject) -> Edits:
        """The journal edits to record `object` in. A temporary object's are thrown away."""
        return Edits() if self._is_temporary(object) else self._edits

    def set_objects(self, objects: Mapping[int, CatalogObject | None]) -> None:
        for oid, new in objects.items():
            if new is not None:
                self._put(new)
            elif old := self._before.catalog.get(oid):
                self._drop(old)
        if self._edits.statements:
            self._edits.set_next_oid(self._store.next_oid)

    def set_counters(self, counters: Mapping[int, Counter]) -> None:
        if counters:
            self._counters = {**self._counters, **counters}
            with self._store.counter_lock:
                self._store.moved_counters.update(counters.values())

    def set_table(self, version: TableVersion) -> None:
        table = version.view.table
        self._record_files(table, self._tables[table.oid].view.data, version.view.data)
        self._successions.append((self._tables[table.oid].revision, version.revision))
        self._tables[table.oid] = version

    def publish(self) -> None:
        """Make the new state durable, and only then visible."""
        self._write_journal()
        for segment in self._named:
            segment.retain()
        for segment in self._unnamed:
            segment.retire()
        for earlier, later in self._successions:
            if earlier is not later:
                earlier.next = later
        self._store.log_position = self.log_position
        self._store.state = State(self.catalog, self._tables, self._counters)

    def _write_journal(self) -> None:
        moved = self._record_counters()
        try:
            if self._edits.statements:
                self._store.journal.commit(self._edits)
        except SqlError as error:
            with self._store.counter_lock:
                self._store.moved_counters.update(moved)
            if error.state is not SqlState.DISK_FULL:
                # After a failed sync, a restart may find the commit. So its files must stay.
                for segment in self._named:
                    segment.retain()
            raise

    def _record_counters(self) -> list[Counter]:
        with self._store.counter_lock:
            moved = list(self._store.moved_counters)
            self._store.moved_counters.clear()
            for each in moved:
                sequence = self.catalog.get(each.oid)
                if sequence and self._counters.get(each.oid) is each:
                    # A subscription's counter is its position.
                    step = sequence.increment if isinstance(sequence, Sequence) else 0
                    value = each.value + each.reserved * step
                    self.edits_for(sequence).set_sequence(each.oid, value, each.called)
        return moved

    def _put(self, object: CatalogObject) -> None:
        self.edits_for(object).put_object(object)
        if isinstance(object, Table):
            if old := self._tables.get(object.oid):
                self._tables[object.oid] = replace(old, view=TableView(object, old.view.data))
            else:
                self._tables[object.oid] = TableVersion(TableView(object, EMPTY), Revision.first())

    def _drop(self, object: CatalogObject) -> None:
        self.edits_for(object).drop_object(object.oid)
        if isinstance(object, Table):
            self._record_files(object, self._tables.pop(object.oid).view.data, EMPTY)
            self.edits_for(object).trim_log(object.oid, self.log_position)
        elif object.oid in self._counters:
            self._counters = {oid: it for oid, it in self._counters.items() if oid != object.oid}

    def _record_files(self, table: Table, old: TableData, new: TableData) -> None:
        if old.settled == new.settled or self._is_temporary(table):
            return
        before = {each.segment for each in old.settled}
        for part in new.settled:
            if isinstance(part.segment, FileSegment) and part.segment not in before:
                self._edits.add_segment(table.oid, part.segment.manifest)
                if len(part.deleted):
                    self._edits.add_deletes(part.segment.manifest.file, part.deleted)
                self._named.append(part.segment)
        for segment in before.difference(each.segment for each in new.settled):
            if isinstance(segment, FileSegment):
                self._edits.drop_segment(segment.manifest.file)
                self._unnamed.append(segment)

    def _is_temporary(self, object: CatalogObject) -> bool:
        is_dropped = self.catalog.get(object.oid) is None
        return (self._before.catalog if is_dropped else self.catalog).is_temporary(object)
