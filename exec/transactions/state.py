"""What has been committed, as one immutable value that readers take without a lock."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...catalog.state import Catalog
from ...storage.arrays import NO_INTEGERS, Integers, Mask, distinct, is_among, joined
from ...storage.table_view import TableView


@dataclass(slots=True, eq=False)
class Revision:
    """One commit to a table's rows.

    It points at the next, so a snapshot can find out what has happened since it was taken, and
    history that no snapshot can ask about is freed.
    """

    deleted: Integers | None
    """The rows that it deleted or replaced. None if that is all of them."""
    next: Revision | None = None

    @staticmethod
    def first() -> Revision:
        return Revision(NO_INTEGERS)

    def outdated(self, ids: Integers) -> Mask:
        """Which of these rows a later commit deleted or replaced."""
        deleted: list[Integers] = []
        later = self.next
        while later:
            if later.deleted is None:
                return np.ones(len(ids), np.bool_)
            deleted.append(later.deleted)
            later = later.next
        return is_among(ids, distinct(joined(deleted)) if deleted else NO_INTEGERS)

    def is_outdated_for(self, ids: Integers) -> bool:
        return bool(self.outdated(ids).any())


@dataclass(frozen=True, slots=True)
class TableVersion:
    view: TableView
    revision: Revision
    """Compaction changes the view, but not this."""
    backlog: int = 0
    """How many commits there were since the table's log was last folded."""


@dataclass(slots=True, eq=False)
class Counter:
    """Where a sequence stands. It moves outside of any transaction."""

    oid: int
    value: int
    called: bool
    reserved: int = 0
    """How many more values the journal counts as given out. A crash skips them."""


@dataclass(frozen=True, slots=True)
class State:
    catalog: Catalog
    tables: Mapping[int, TableVersion]
    counters: Mapping[int, Counter]

    def revision(self, table_oid: int) -> Revision | None:
        version = self.tables.get(table_oid)
        return version.revision if version else None
