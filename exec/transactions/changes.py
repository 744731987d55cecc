"""A transaction's private write set. It is immutable, so a savepoint is only a reference to it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ...catalog.objects import CatalogObject
from ...catalog.state import Catalog
from ...storage.arrays import Integers, distinct, is_among, joined
from ...storage.table_data import EMPTY, TableData
from .deferral import Deferral
from .id_set import NO_IDS, IdSet
from .state import Counter, State

Base = TypeVar("Base")

_REMEMBERED_BASES = 2
"""A transaction looks at its snapshot, and at the latest state."""


@dataclass(frozen=True, slots=True)
class TableChanges:
    """Rows are named by id, so these apply to any later state of the table, compacted or not."""

    truncations: int = 0
    deleted: IdSet = NO_IDS
    """Committed rows. An updated row is deleted here and added again with the same id."""
    added: TableData = EMPTY
    remainders: dict[TableData, TableData] = field(default_factory=dict[TableData, TableData])
    """What `deleted` leaves of the committed states that were looked at last."""

    def applied_to(self, committed: TableData) -> TableData:
        if self.truncations:
            return self.added
        if not self.deleted:
            return committed.followed_by(self.added)
        remainder = self.remainders.get(committed)
        if remainder is None:
            remainder = committed.without(committed.locate(self.deleted.ordered()))
            _remember(self.remainders, committed, remainder)
        return remainder.followed_by(self.added)

    def deleting(self, ids: Integers) -> TableChanges:
        ids = distinct(ids)
        own = self.added.locate(ids)
        if own:
            ids = ids[~is_among(ids, distinct(joined([each.ids for each in own])))]
        remainders = {
            committed: remainder.without(remainder.locate(ids))
            for committed, remainder in list(self.remainders.items())
        }
        added = self.added.without(own)
        return TableChanges(self.truncations, self.deleted.adding(ids), added, remainders)


UNCHANGED = TableChanges()


@dataclass(slots=True)
class WaitingCommit:
    """A commit that changes only rows, which another thread may carry out."""

    tables: Mapping[int, TableChanges]
    is_done: bool = False
    failure: BaseException | None = None


@dataclass(frozen=True, slots=True)
class Changes:
    objects: Mapping[int, CatalogObject | None]
    """None for one that was dropped."""
    tables: Mapping[int, TableChanges]
    counters: Mapping[int, Counter]
    """Of the sequences that were made or restarted."""
    catalogs: dict[Catalog, Catalog] = field(default_factory=dict[Catalog, Catalog])
    """What `objects` makes of the committed catalogs that were looked at last."""
    deferral: Deferral = field(default_factory=Deferral)

    def __bool__(self) -> bool:
        return bool(self.objects or self.tables or self.counters)

    def catalog(self, state: State) -> Catalog:
        if not self.objects:
            return state.catalog
        changed = self.catalogs.get(state.catalog)
        if changed is None:
            changed = state.catalog.changed(self.objects)
            _remember(self.catalogs, state.catalog, changed)
        return changed

    def data(self, state: State, table_oid: int) -> TableData:
        version = state.tables.get(table_oid)
        committed = version.view.data if version else EMPTY
        own = self.tables.get(table_oid)
        return own.applied_to(committed) if own else committed

    def table(self, oid: int) -> TableChanges:
        return self.tables.get(oid, UNCHANGED)

    def with_objects(self, objects: Mapping[int, CatalogObject | None]) -> Changes:
        dropped = {oid for oid, object in objects.items() if object is None}
        return Changes(
            {**self.objects, **objects},
            {oid: each for oid, each in self.tables.items() if oid not in dropped},
            {oid: each for oid, each in self.counters.items() if oid not in dropped},
            {base: ours.changed(objects) for base, ours in list(self.catalogs.items())},
            self.deferral,
        )

    def with_table(self, oid: int, changes: TableChanges) -> Changes:
        tables = {**self.tables, oid: changes}
        return Changes(self.objects, tables, self.counters, self.catalogs, self.deferral)

    def with_deferral(self, deferral: Deferral) -> Changes:
        return replace(self, deferral=deferral)

    def truncating(self, oid: int) -> Changes:
        return self.with_table(oid, TableChanges(self.table(oid).truncations + 1))

    def with_counter(self, counter: Counter) -> Changes:
        return replace(self, counters={**self.counters, counter.oid: counter})


NO_CHANGES = Changes({}, {}, {})


def _remember(results: dict[Base, Base], base: Base, result: Base) -> None:
    for oldest in list(results)[: 1 - _REMEMBERED_BASES]:
        results.pop(oldest, None)
    results[base] = result
