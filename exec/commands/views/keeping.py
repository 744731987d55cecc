"""Works out what a transaction's changes to tables make of the incremental views above them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from ....catalog.incremental import kept_view, relations_below
from ....catalog.objects import ROW_ID, ROW_ID_ATTRIBUTE, Attribute, Table
from ....catalog.reader import KeptView
from ....catalog.state import Catalog
from ....planner.views.definition import Layer, definition_of
from ....planner.views.deltas import Version, netted, recomputed
from ....planner.views.states import is_plain
from ....storage.arrays import Integers, as_chunk, as_integers, as_mask, from_integers
from ....storage.data import Data
from ....storage.keys import KeyDefinition
from ....storage.table_data import read_parts
from ....values.errors import SqlError
from ....values.kernels import from_numpy
from ....values.settings import Settings
from ....values.types import BOOL, INT4, INT8, Type
from ...transactions.backend import Backend
from ...transactions.changes import NO_CHANGES, Changes
from ...transactions.snapshot import Snapshot
from ...transactions.state import State
from ...transactions.transaction import Transaction
from .running import Runner, Sides, collected, find

_NOT_OF_THE_ROWS = ("40", "53", "57", "58", "XX")
"""Classes of errors that another try might not meet. They fail the transaction."""
_MANY_ROWS = 10_000
"""Removing more, and most of a table, costs more than computing its views anew."""


def keep_views(views: Sequence[Table], state: State, changes: Changes, backend: Backend) -> Changes:
    """`changes` to `state`, and with them those of `views`, which come in the order of use."""
    for view in views:
        kept = kept_view(view, changes.catalog(state))
        changes = _Keeper(kept, state, changes, backend).run()
    return changes


class _Keeper:
    """Brings one view up to date."""

    def __init__(self, kept: KeptView, state: State, changes: Changes, backend: Backend) -> None:
        self._kept, self._state, self._backend = kept, state, backend
        self._given = changes
        self._old = Snapshot(state, NO_CHANGES, backend, set(), is_kept=True)
        self._scratchpad = Transaction(backend)
        """It collects the changes, and never commits."""
        self._scratchpad.changes = changes
        self._settings = Settings(dict(kept.view.fixed_settings or ()))

    def run(self) -> Changes:
        if not self._needs_rebuilding():
            # The error may come from a row that is removed, or that only a delta has.
            with suppress(_QueryError):
                return self._attempt(anew=False)
        try:
            return self._attempt(anew=True)
        except _QueryError as failure:
            self._start(anew=True)
            error, table = failure.error, self._kept.failure
            row = error.state.value, error.message, error.detail
            self._add(table, [Data.of_rows(_types(table.columns), [row])])
            return self._scratchpad.changes

    def _needs_rebuilding(self) -> bool:
        kept, changes = self._kept, self._given
        old, new = self._state.catalog, changes.catalog(self._state)
        before = old.get(kept.view.oid)
        return (
            not isinstance(before, Table)
            or before.query != kept.view.query
            or any(each.oid in changes.tables for each in kept.tables)
            or any(each.oid in changes.objects for each in (kept.failure, *kept.layers))
            or (old is not new and _families(before, old) != _families(kept.view, new))
            or self._old.data(kept.failure.oid).row_count > 0
        )

    def _start(self, *, anew: bool) -> None:
        changes = self._given
        for table in self._kept.tables if anew else ():
            changes = changes.truncating(table.oid)
        self._scratchpad.changes = changes

    def _attempt(self, *, anew: bool) -> Changes:
        self._start(anew=anew)
        try:
            for layer in definition_of(self._kept, self._runner().reader({})).layers:
                if anew:
                    self._rebuild(layer)
                else:
                    self._follow(layer)
        except SqlError as error:
            if error.state.startswith(_NOT_OF_THE_ROWS):
                raise
            raise _QueryError(error) from None
        return self._scratchpad.changes

    def _follow(self, layer: Layer) -> None:
        tables = self._scratchpad.changes.tables
        changed = {oid: tables[oid] for oid in layer.reads if oid in tables}
        if not changed:
            return
        sides: Sides = frozenset()
        for oid, each in changed.items():
            removed = len(each.deleted.ordered())
            most = max(_MANY_ROWS, self._old.data(oid).row_count // 2)
            if each.truncations or removed > most or not layer.is_incremental:
                self._rebuild(layer)
                return
            counts = {Version.REMOVED: removed, Version.ADDED: each.added.row_count}
            sides |= {(oid, side) for side, count in counts.items() if count}
        if layer.states and layer.states.merges:
            self._merge(layer, sides)
        elif not layer.keys:
            self._apply_rows(layer, sides)
        elif not layer.keys[0]:
            self._rebuild(layer)
        elif keys := collected(
            self._runner().run(layer, "keys", lambda it, _: it.touched_keys(layer), sides)
        ):
            self._remove(layer.table, self._found(layer.table, keys)[0])
            self._recompute(layer, keys)

    def _rebuild(self, layer: Layer) -> None:
        self._scratchpad.changes = self._scratchpad.changes.truncating(layer.table.oid)
        self._add(layer.table, self._runner().run(layer, "all", lambda _, __: layer.plan))

    def _recompute(self, layer: Layer, keys: Data) -> None:
        rows = self._runner().run(
            layer, "some", lambda _, given: recomputed(layer, given), given=keys
        )
        self._add(layer.table, rows)

    def _merge(self, layer: Layer, sides: Sides) -> None:
        """Add the states of the added rows to their groups, and take out those of the removed."""
        states, table = layer.states, layer.table
        assert states is not None
        node = states.node
        run = self._runner().run
        parts = collected(run(layer, "states", lambda it, _: it.signed(node.input, node), sides))
        if not parts:
            return
        key_positions = range(len(node.keys))
        ids, old = self._found(table, parts.select(key_positions))
        old = old.beside(Data([BOOL], [from_numpy(np.zeros(old.length, np.bool_))], old.length))
        rows = Data.concat(parts.types, [old, parts])
        new = collected(run(layer, "merge", lambda _, given: states.merged(given), given=rows))
        self._remove(table, ids)
        if not new:
            return
        is_doubtful = as_mask(new.vectors[-1])
        self._add(table, [new.take((~is_doubtful).nonzero()[0])])
        if is_doubtful.any() and node.keys:
            self._recompute(layer, new.select(key_positions).take(is_doubtful.nonzero()[0]))
        elif is_doubtful.any():
            self._rebuild(layer)

    def _apply_rows(self, layer: Layer, sides: Sides) -> None:
        """The rows have no key, so a removed one stands for any stored one that is identical."""
        table, plan, run = layer.table, layer.plan, self._runner().run
        added = run(layer, "added", lambda it, _: it.side(plan, Version.ADDED), sides)
        removed = collected(run(layer, "lost", lambda it, _: it.side(plan, Version.REMOVED), sides))
        if not removed:
            self._add(table, added)
            return
        plain = [at for at, each in enumerate(table.columns) if is_plain(each.type)]
        ids, stored = self._found(table, removed.select(plain), plain)
        parts = [_weighted(stored, 0, ids), _weighted(removed, -1)]
        parts += [_weighted(each, 1) for each in added]
        rows = Data.concat(parts[0].types, parts)
        # The view's settings might print two floats alike.
        run = self._runner(Settings()).run
        if net := collected(run(layer, "net", lambda _, given: netted(given), given=rows)):
            is_stored = as_integers(net.vectors[-2]) > 0
            self._remove(table, as_integers(net.vectors[-2])[is_stored])
            self._add(table, [net.take((~is_stored).nonzero()[0])])

    def _found(
        self, table: Table, keys: Data, positions: Sequence[int] | None = None
    ) -> tuple[Integers, Data]:
        """The stored rows with one of `keys` in their first columns, or those at `positions`."""
        data = self._old.data(table.oid)
        if keys.vectors:
            attributes = tuple(table.columns[at] for at in positions or range(len(keys.types)))
            found = find(data, KeyDefinition(attributes, nulls_distinct=False), keys)
            columns = found.read((ROW_ID_ATTRIBUTE, *table.columns))
        else:
            columns = read_parts(data.parts, table)
        ids = as_integers(columns[ROW_ID])
        return ids, Data(_types(table.columns), [columns[it.id] for it in table.columns], len(ids))

    def _remove(self, table: Table, ids: Integers) -> None:
        if len(ids):
            self._scratchpad.rows.remove(table, ids)

    def _add(self, table: Table, batches: Iterable[Data]) -> None:
        """Columns past the table's are left out."""
        for batch in (each for each in batches if each.length):
            rows = batch.select(range(len(table.columns))).relabelled(_types(table.columns))
            columns = {it.id: as_chunk(rows.vectors[at]) for at, it in enumerate(table.columns)}
            ids = from_integers(self._backend.store.new_row_ids(rows.length))
            self._scratchpad.rows.add(table, {ROW_ID: ids, **columns})
            self._scratchpad.rows.spill(table)

    def _runner(self, settings: Settings | None = None) -> Runner:
        changes = self._scratchpad.changes
        return Runner(self._state, changes, self._backend, settings or self._settings)


class _QueryError(Exception):
    """The view's query fails for the rows that its tables have."""

    def __init__(self, error: SqlError) -> None:
        self.error = error


def _families(view: Table, catalog: Catalog) -> list[tuple[int, tuple[int, ...]]]:
    """A partition or a child that comes or goes takes its rows along, with no change of them."""
    return [(it.oid, it.parents) for it in relations_below(view, catalog) if isinstance(it, Table)]


def _types(columns: Iterable[Attribute]) -> list[Type]:
    return [each.type for each in columns]


def _weighted(rows: Data, weight: int, ids: Integers | None = None) -> Data:
    """Rows that are not stored get the id 0."""
    ids = np.zeros(rows.length, np.int64) if ids is None else ids
    weights = from_numpy(np.full(rows.length, weight, np.int32))
    return rows.beside(Data([INT8, INT4], [from_integers(ids), weights], rows.length))
