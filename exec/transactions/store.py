"""An open data directory: its committed state, and what its transactions share."""

from __future__ import annotations

import itertools
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from ...catalog import objects
from ...catalog.access import PREDEFINED_ROLES
from ...catalog.objects import Database, Role, Schema, Table
from ...catalog.privileges import open_schema_acl
from ...catalog.roles import Predefined
from ...catalog.state import Catalog
from ...storage.arrays import Integers
from ...storage.cache import Cache
from ...storage.directory import INDEXES, Directory
from ...storage.files import SegmentFolder
from ...storage.journal import Edits
from ...storage.key_files import KeyFolder
from ...storage.memory import Budget
from ...storage.recovery import recover_key_files, recover_tables
from ...storage.relocation import own_segments
from ...storage.table_view import TableView
from ...values.errors import SqlError
from .changes import WaitingCommit
from .locks import LockManager, Owner
from .maintenance import Maintenance
from .publication import Publication
from .row_locks import Claimant
from .state import Counter, Revision, State, TableVersion

_FIRST_OBJECTS = (
    Role(
        oid=objects.BOOTSTRAP_ROLE_OID,
        name="postgres",
        superuser=True,
        createdb=True,
        createrole=True,
        replication=True,
        bypassrls=True,
    ),
    Database(
        oid=objects.FIRST_DATABASE_OID,
        name="postgres",
        comment="default administrative connection database",
    ),
    Schema(
        oid=objects.PUBLIC_SCHEMA_OID,
        name="public",
        parent_oid=objects.FIRST_DATABASE_OID,
        comment="standard public schema",
        owner_oid=Predefined.DATABASE_OWNER.value,
        acl=open_schema_acl(Predefined.DATABASE_OWNER.value),
    ),
)
_LATCHES = 64


class Connected(Protocol):
    """A session, as the other sessions of its store see it."""

    process_id: int
    database_oid: int
    owner: Owner


class Store:
    """An open data directory. Any thread may use it."""

    def __init__(self, directory: Directory, budget: Budget, storage: str | None) -> None:
        self.budget = budget
        self._directory = directory
        self.path = directory.path
        self.journal = directory.journal
        if self.journal.is_new:
            self._initialize()
        place = own_segments(self.path, self.journal, storage)
        cache = Cache(budget.cache)
        self._keys = KeyFolder(self.path / INDEXES, cache)
        self.folder = SegmentFolder(place, cache, budget.segment, self._keys)

        self.commit_lock = threading.Lock()
        """Guards the journal, `log_position`, and the replacing of `state`."""
        self.waiting_commits: deque[WaitingCommit] = deque()
        self.state = self._recover()
        self.journal.upgrade()  # Only now, so that what we cannot open is left to its release.
        self.log_position = self.journal.last_log_position()

        self.counter_lock = threading.Lock()
        """Guards sequences, and the giving out of OIDs and row ids."""
        self.moved_counters: set[Counter] = set()
        self.next_oid = self.journal.next_oid()
        parts = (part for each in self.state.tables.values() for part in each.view.data.parts)
        self._next_row_id = max((each.segment.ids.last for each in parts), default=0) + 1
        # Counting from the clock keeps them growing over restarts, with nothing to store.
        self._transaction_ids = itertools.count(time.time_ns() // 1000)

        self.locks = LockManager()
        self.connected: set[Connected] = set()
        self.writers: set[Claimant] = set()
        """The open transactions that have claimed rows or keys."""
        self._latches = [threading.Lock() for _ in range(_LATCHES)]
        self.maintenance = Maintenance(self)
        self.view_keeper: object | None = None
        """See `views.py`."""

    @classmethod
    def open(cls, path: Path, *, memory: int | None = None, storage: str | None = None) -> Self:
        """Lock the directory, creating it if need be, and recover what was committed.

        `storage` is a folder or an S3 URL to keep the segments in from now on.
        """
        directory = Directory(path)
        try:
            store = cls(directory, Budget.of(memory, directory.path), storage)
        except BaseException:
            directory.close()
            raise
        store.maintenance.start()
        for oid in store.state.tables:
            store.maintenance.consider(oid)
        return store

    def close(self) -> None:
        self.maintenance.stop()
        with self.commit_lock:
            with self.counter_lock:
                for counter in self.state.counters.values():
                    if counter.reserved:
                        counter.reserved = 0
                        self.moved_counters.add(counter)
            with suppress(SqlError):  # Then sequences skip some values, as after a crash.
                Publication(self, self.catalog).publish()
            self._keys.close()
            self._directory.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def catalog(self) -> Catalog:
        return self.state.catalog

    @property
    def backends(self) -> tuple[Connected, ...]:
        return tuple(self.connected)

    def vacuum(self, table_oid: int) -> None:
        """Fold the table's small writes, drop its deleted rows and merge its small files, now."""
        self.maintenance.tidy(table_oid, thorough=True)

    def new_oid(self) -> int:
        with self.counter_lock:
            self.next_oid += 1
            return self.next_oid - 1

    def new_transaction_id(self) -> int:
        return next(self._transaction_ids)

    def new_row_ids(self, count: int) -> Integers:
        first = self.reserve_row_ids(count)
        return np.arange(first, first + count)

    def reserve_row_ids(self, count: int) -> int:
        """The first of so many."""
        with self.counter_lock:
            self._next_row_id += count
            return self._next_row_id - count

    def latch(self, table_oid: int) -> threading.Lock:
        return self._latches[table_oid % _LATCHES]

    def _initialize(self) -> None:
        edits = Edits()
        edits.create_schema()
        for each in _FIRST_OBJECTS:
            edits.put_object(each)
        self.journal.commit(edits)

    def _recover(self) -> State:
        catalog = Catalog.of([*PREDEFINED_ROLES, *self.journal.objects()])
        backlogs = self.journal.log_lengths()
        recovered = recover_tables(self.journal, catalog, self.folder)
        recover_key_files(self._keys, catalog, recovered)
        tables = {
            oid: TableVersion(
                TableView(catalog.require(oid, Table), data), Revision.first(), backlogs.get(oid, 0)
            )
            for oid, data in recovered.items()
        }
        self.folder.sweep(self.journal.files())
        counters = {row[0]: Counter(*row) for row in self.journal.sequences()}
        return State(catalog, tables, counters)
