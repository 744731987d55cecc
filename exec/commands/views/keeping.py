"""Works out what a transaction's changes to tables make of the incremental views above them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np

from ....catalog import objects
from ....catalog.incremental import kept_view
from ....catalog.objects import ROW_ID, ROW_ID_ATTRIBUTE, Attribute, Table
from ....catalog.reader import KeptView, TableStatistics
from ....catalog.search import SnapshotReader
from ....planner.optimizer import optimize
from ....planner.plan.operators import Plan, new_scratch_oid
from ....planner.views.definition import Layer, definition_of, scan_of
from ....planner.views.deltas import Deltas, Version, netted, recomputed
from ....planner.views.states import is_plain
from ....storage.arrays import Integers, as_chunk, as_integers, as_mask, distinct, from_integers
from ....storage.data import Data, DataPiece
from ....storage.keys import KeyDefinition
from ....storage.memory import Budget
from ....storage.piece import Piece
from ....storage.table_data import read_parts
from ....storage.table_view import SelectedPiece, TableView
from ....values.datum import Datum
from ....values.environment import DetachedEnvironment, Environment
from ....values.errors import SqlError, SqlState
from ....values.kernels import from_numpy
from ....values.settings import Settings
from ....values.types import BOOL, INT4, INT8, Type
from ... import operators
from ...operators.runtime import Runtime
from ...transactions.backend import Backend
from ...transactions.changes import NO_CHANGES, Changes
from ...transactions.snapshot import Snapshot
from ...transactions.state import State
from ...transactions.transaction import Transaction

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


@dataclass(frozen=True, slots=True, eq=False)
class _Timeless(DetachedEnvironment):
    """A view's settings. It has no clock, which text such as `today` in a row would read."""

    check: Callable[[], None] = field(kw_only=True)

    @property
    def transaction_time(self) -> int:
        message = "an incremental materialized view cannot depend on the current time"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)

    @property
    def statement_time(self) -> int:
        return self.transaction_time

    def check_cancelled(self) -> None:
        self.check()


@dataclass(frozen=True, slots=True)
class _Runtime:
    """It only reads."""

    environment: Environment
    budget: Budget
    snapshot: Snapshot
    scratch: Mapping[int, Sequence[Piece]]
    parameters: Sequence[Datum] = ()

    def pieces(self, relation: objects.Relation) -> Sequence[Piece]:
        if relation.oid in self.scratch:
            return self.scratch[relation.oid]
        return self.snapshot.pieces(self.snapshot.catalog.require(relation.oid, Table))


class _Planned(NamedTuple):
    plan: Plan | None
    versions: Mapping[tuple[int, Version], Table]
    given: Table
    """Holds the rows that the plan is given."""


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
        before = self._state.catalog.get(kept.view.oid)
        return (
            not isinstance(before, Table)
            or before.query != kept.view.query
            or any(each.oid in changes.tables for each in kept.tables)
            or any(each.oid in changes.objects for each in kept.layers)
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
            for layer in definition_of(self._kept, self._reader({})).layers:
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
        sides: set[tuple[int, Version]] = set()
        for oid, each in changed.items():
            removed = len(each.deleted.ordered())
            most = max(_MANY_ROWS, self._old.data(oid).row_count // 2)
            if each.truncations or removed > most or not layer.is_incremental:
                self._rebuild(layer)
                return
            sides |= {(oid, Version.REMOVED)} if removed else set()
            sides |= {(oid, Version.ADDED)} if each.added.row_count else set()
        if layer.states and layer.states.merges:
            self._merge(layer, frozenset(sides))
        elif not layer.keys:
            self._apply_rows(layer, frozenset(sides))
        elif not layer.keys[0]:
            self._rebuild(layer)
        elif keys := self._all(layer, "keys", lambda it, _: it.touched_keys(layer), sides):
            self._remove(layer.table, self._found(layer.table, keys)[0])
            self._recompute(layer, keys)

    def _rebuild(self, layer: Layer) -> None:
        self._scratchpad.changes = self._scratchpad.changes.truncating(layer.table.oid)
        self._add(layer.table, self._run(layer, "all", lambda _, __: layer.plan))

    def _recompute(self, layer: Layer, keys: Data) -> None:
        rows = self._run(layer, "some", lambda _, given: recomputed(layer, given), given=keys)
        self._add(layer.table, rows)

    def _merge(self, layer: Layer, sides: frozenset[tuple[int, Version]]) -> None:
        """Add the states of the added rows to their groups, and take out those of the removed."""
        states, table = layer.states, layer.table
        assert states is not None
        node = states.node
        parts = self._all(layer, "states", lambda it, _: it.signed(node.input, node), sides)
        if not parts:
            return
        key_positions = range(len(node.keys))
        ids, old = self._found(table, parts.select(key_positions))
        old = old.beside(Data([BOOL], [from_numpy(np.zeros(old.length, np.bool_))], old.length))
        rows = Data.concat(parts.types, [old, parts])
        new = self._all(layer, "merge", lambda _, given: states.merged(given), given=rows)
        self._remove(table, ids)
        if not new:
            return
        is_doubtful = as_mask(new.vectors[-1])
        self._add(table, [new.take((~is_doubtful).nonzero()[0])])
        if is_doubtful.any() and node.keys:
            self._recompute(layer, new.select(key_positions).take(is_doubtful.nonzero()[0]))
        elif is_doubtful.any():
            self._rebuild(layer)

    def _apply_rows(self, layer: Layer, sides: frozenset[tuple[int, Version]]) -> None:
        """The rows have no key, so a removed one stands for any stored one that is identical."""
        table, plan = layer.table, layer.plan
        added = self._run(layer, "added", lambda it, _: it.side(plan, Version.ADDED), sides)
        removed = self._all(layer, "removed", lambda it, _: it.side(plan, Version.REMOVED), sides)
        if not removed:
            self._add(table, added)
            return
        plain = [at for at, each in enumerate(table.columns) if is_plain(each.type)]
        ids, stored = self._found(table, removed.select(plain), plain)
        parts = [_weighted(stored, 0, ids), _weighted(removed, -1)]
        parts += [_weighted(each, 1) for each in added]
        rows = Data.concat(parts[0].types, parts)
        # The view's settings might print two floats alike.
        if net := self._all(
            layer, "net", lambda _, it: netted(it), given=rows, settings=Settings()
        ):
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
            definition = KeyDefinition(attributes, nulls_distinct=False)
            chunks = keys.relabelled(_types(attributes)).vectors
            wanted = definition.keys(list(map(as_chunk, chunks)), keys.length)
            found = data.find(definition, wanted.subset(distinct(wanted.firsts())))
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

    def _all(
        self,
        layer: Layer,
        purpose: str,
        make: Callable[[Deltas, Plan], Plan | None],
        sides: Iterable[tuple[int, Version]] = (),
        given: Data | None = None,
        settings: Settings | None = None,
    ) -> Data | None:
        batches = [
            it for it in self._run(layer, purpose, make, sides, given, settings) if it.length
        ]
        return Data.concat(batches[0].types, batches).combined() if batches else None

    def _run(
        self,
        layer: Layer,
        purpose: str,
        make: Callable[[Deltas, Plan], Plan | None],
        sides: Iterable[tuple[int, Version]] = (),
        given: Data | None = None,
        settings: Settings | None = None,
    ) -> Iterator[Data]:
        """Run the plan that `make` gives for changes on these `sides` and a scan of `given`.

        It is made once for each purpose, and again when the sizes that it was made for are off.
        """
        sides, new = frozenset(sides), self._snapshot()
        environment = _Timeless(settings or self._settings, check=self._backend.check_cancelled)
        changed = {each: self._version(*each) for each in sides}
        counts = [new.data(oid).row_count for oid in sorted(layer.reads)]
        counts += [_row_count(changed[it]) for it in sorted(sides, key=str)]
        key: Hashable = purpose, sides, tuple(each.bit_length() // 4 for each in counts)
        planned = cast(_Planned | None, layer.plans.get(key))
        is_new = planned is None
        if planned is None:
            deltas, table = Deltas(sides), _scratch_table(given.types if given else ())
            planned = _Planned(make(deltas, scan_of(table)), deltas.scratch, table)
        scratch = {
            table.oid: changed[version] if version in changed else self._version(*version)
            for version, table in planned.versions.items()
        }
        scratch[planned.given.oid] = [DataPiece(given)] if given else []
        if is_new and planned.plan:
            optimized = optimize(planned.plan, self._reader(scratch), environment)
            planned = planned._replace(plan=optimized.plan)
        layer.plans[key] = planned
        if planned.plan is None:
            return
        runtime = _Runtime(environment, self._backend.store.budget, new, scratch)
        types = [each.type for each in planned.plan.output]
        with closing(operators.run(planned.plan, cast(Runtime, runtime))) as batches:
            yield from (Data.of_arrow(types, each) for each in batches)

    def _snapshot(self) -> Snapshot:
        return Snapshot(self._state, self._scratchpad.changes, self._backend, set(), is_kept=True)

    def _version(self, oid: int, version: Version) -> Sequence[Piece]:
        changes = self._scratchpad.changes
        table, own = changes.catalog(self._state).require(oid, Table), changes.table(oid)
        match version:
            case Version.OLD:
                return self._old.pieces(table)
            case Version.ADDED:
                return TableView(table, own.added).pieces
            case Version.REMOVED:
                found = self._old.data(oid).locate(own.deleted.ordered())
                return [SelectedPiece(each, table.columns) for each in found]

    def _reader(self, scratch: Mapping[int, Sequence[Piece]]) -> SnapshotReader:
        """It knows of no role, so no policy applies, and of no view to answer from."""
        snapshot, backend = self._snapshot(), self._backend

        def statistics(oid: int) -> TableStatistics:
            if oid in scratch:
                return TableStatistics(_row_count(scratch[oid]), {})
            return snapshot.statistics(oid)

        return SnapshotReader(
            snapshot.catalog, backend.builtins, backend.database_oid, (), "", statistics
        )


class _QueryError(Exception):
    """The view's query fails for the rows that its tables have."""

    def __init__(self, error: SqlError) -> None:
        self.error = error


def _types(columns: Iterable[Attribute]) -> list[Type]:
    return [each.type for each in columns]


def _row_count(pieces: Sequence[Piece]) -> int:
    return sum(each.statistics.row_count for each in pieces)


def _scratch_table(types: Sequence[Type]) -> Table:
    columns = tuple(Attribute(id, f"c{id}", type) for id, type in enumerate(types, 1))
    return Table(oid=new_scratch_oid(), name="given", columns=columns, last_column_id=len(columns))


def _weighted(rows: Data, weight: int, ids: Integers | None = None) -> Data:
    """Rows that are not stored get the id 0."""
    ids = np.zeros(rows.length, np.int64) if ids is None else ids
    weights = from_numpy(np.full(rows.length, weight, np.int32))
    return rows.beside(Data([INT8, INT4], [from_integers(ids), weights], rows.length))
