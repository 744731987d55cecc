"""Runs the plans that keep a view, over the old, the new and the changed rows of its tables."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from typing import TypeAlias, cast

import numpy as np

from ....catalog import objects
from ....catalog.objects import Attribute, Table
from ....catalog.reader import TableStatistics
from ....catalog.search import SnapshotReader
from ....planner.facts.canonical import canonical_query
from ....planner.optimizer import optimize
from ....planner.plan.expressions import Column, Ref
from ....planner.plan.operators import Binding, Plan, Project, Scan, new_scratch_oid
from ....planner.plan.properties import free_columns
from ....planner.plan.tree import descendants
from ....planner.views.definition import Layer, scan_of
from ....planner.views.deltas import Deltas, Version
from ....planner.views.lookups import DeltaLookup, with_lookups
from ....storage.arrays import Mask, as_chunk, as_integers, distinct, from_integers
from ....storage.data import Data, DataPiece
from ....storage.keys import KeyDefinition
from ....storage.memory import Budget
from ....storage.piece import Piece
from ....storage.table_data import Matches, TableData
from ....storage.table_view import SelectedPiece, TableView
from ....values.columns import Chunk
from ....values.datum import Datum
from ....values.environment import DetachedEnvironment, Environment
from ....values.errors import SqlError, SqlState
from ....values.settings import Settings
from ....values.types import INT8, Type
from ... import operators
from ...operators.runtime import Runtime
from ...transactions.backend import Backend
from ...transactions.changes import NO_CHANGES, Changes
from ...transactions.snapshot import Snapshot
from ...transactions.state import State

Sides: TypeAlias = frozenset[tuple[int, Version]]
"""Which tables have rows added, and which have rows removed."""
PlanMaker: TypeAlias = Callable[[Deltas, Plan], Plan | None]
"""It is passed a scan of the rows that the plan will be given."""
Scratch: TypeAlias = Mapping[int, Sequence[Piece]]

LOOKUP_FROM_ROWS = 20_000
"""A smaller table is scanned sooner than the keys to look up are computed."""
LOOKUP_SHARE = 16
"""To look up more than one row in so many costs more than a scan."""


@dataclass(frozen=True, slots=True, eq=False)
class _Timeless(DetachedEnvironment):
    """A view's settings. It has no clock, which text such as `today` in a row would read."""

    check: Callable[[], None] = field(default=lambda: None, kw_only=True)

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
class _Reading:
    """A runtime for plans that write nothing."""

    environment: Environment
    budget: Budget
    scratch: Scratch
    snapshot: Snapshot | None = None
    parameters: Sequence[Datum] = ()

    def pieces(self, relation: objects.Relation) -> Sequence[Piece]:
        if relation.oid in self.scratch or self.snapshot is None:
            return self.scratch[relation.oid]
        return self.snapshot.pieces(self.snapshot.catalog.require(relation.oid, Table))

    def lookup(
        self, table: Table, attribute_ids: Sequence[int], values: Sequence[Datum]
    ) -> Sequence[Piece]:
        """A view's tables have no keys, so this is by an index, and may give more rows."""
        if table.oid in self.scratch or self.snapshot is None:
            return self.scratch[table.oid]
        return self.snapshot.lookup(
            self.snapshot.catalog.require(table.oid, Table), attribute_ids, values
        )

    def run(self, plan: Plan) -> Iterator[Data]:
        types = [each.type for each in plan.output]
        with closing(operators.run(plan, cast(Runtime, self))) as batches:
            yield from (Data.of_arrow(types, each) for each in batches)


@dataclass(frozen=True, slots=True)
class _ComputedKeys:
    """Expressions to index a table by. Segments keep it, so it holds on to no snapshot."""

    identity: Hashable
    types: tuple[Type, ...]
    plan: Project = field(compare=False)
    """Over a scratch table with the columns that they read, and then each row's position."""
    settings: Settings = field(compare=False)
    budget: Budget = field(compare=False)
    spelling = None

    def apply(self, columns: Sequence[Chunk], count: int) -> tuple[Sequence[Chunk], Mask]:
        scan = cast(Scan, self.plan.input)
        types = [each.type for each in scan.columns]
        given = Data(types, [*columns, from_integers(np.arange(count))], count)
        scratch = {scan.relation.oid: [DataPiece(given)]}
        keys = collected(_Reading(_Timeless(self.settings), self.budget, scratch).run(self.plan))
        assert keys is not None
        ordered = keys.take(np.argsort(as_integers(keys.vectors[-1]), kind="stable"))
        return list(map(as_chunk, ordered.vectors[:-1])), np.ones(count, np.bool_)


@dataclass(frozen=True, slots=True)
class _Planned:
    plan: Plan | None
    versions: Mapping[int, tuple[int, Version]]
    """What each of its scratch tables holds, by OID, but for those below."""
    given_oid: int
    lookups: Sequence[tuple[DeltaLookup, KeyDefinition]]
    optimized: dict[int, Plan] = field(default_factory=dict[int, Plan])
    """The plan and the probes, by `id`, once they have run."""


class Runner:
    """For one state, and one set of changes to it."""

    def __init__(
        self, state: State, changes: Changes, backend: Backend, settings: Settings
    ) -> None:
        self._changes, self._backend = changes, backend
        self._old = Snapshot(state, NO_CHANGES, backend, set(), is_kept=True)
        self._new = Snapshot(state, changes, backend, set(), is_kept=True)
        self._environment = _Timeless(settings, check=backend.check_cancelled)

    def run(
        self,
        layer: Layer,
        purpose: str,
        make: PlanMaker,
        sides: Sides = frozenset(),
        given: Data | None = None,
    ) -> Iterator[Data]:
        """The plan is made once for each purpose, and again for tables of very different sizes."""
        changed = {each: self._version(*each) for each in sorted(sides, key=str)}
        counts = [self._new.data(oid).row_count for oid in sorted(layer.reads)]
        counts += map(_row_count, changed.values())
        key = purpose, sides, tuple(each.bit_length() // 4 for each in counts)
        if key not in layer.plans:
            layer.plans[key] = self._planned(make, sides, given)
        planned = cast(_Planned, layer.plans[key])
        scratch = {
            oid: changed[version] if version in changed else self._version(*version)
            for oid, version in planned.versions.items()
        }
        scratch[planned.given_oid] = [DataPiece(given)] if given else []
        for lookup, definition in planned.lookups:
            scratch[lookup.oid] = self._looked_up(lookup, definition, planned, scratch)
        if planned.plan:
            yield from self._rows(planned.plan, planned, scratch)

    def reader(self, scratch: Scratch) -> SnapshotReader:
        """It knows of no role, so no policy applies, and of no view to answer from."""
        snapshot, backend = self._new, self._backend

        def statistics(oid: int) -> TableStatistics:
            if oid in scratch:
                return TableStatistics(_row_count(scratch[oid]), {})
            return snapshot.statistics(oid)

        return SnapshotReader(
            snapshot.catalog, backend.builtins, backend.database_oid, (), "", statistics
        )

    def _planned(self, make: PlanMaker, sides: Sides, given: Data | None) -> _Planned:
        deltas, table = Deltas(sides), _scratch_table(given.types if given else ())
        plan = make(deltas, scan_of(table))
        versions = {each.oid: version for version, each in deltas.scratch.items()}
        small = [table.oid, *(oid for oid, version in versions.items() if version in sides)]
        plan, lookups = with_lookups(plan, small) if plan else (None, [])
        return _Planned(plan, versions, table.oid, [(it, self._index(it)) for it in lookups])

    def _rows(self, plan: Plan, planned: _Planned, scratch: Scratch) -> Iterator[Data]:
        if id(plan) not in planned.optimized:
            optimized = optimize(plan, self.reader(scratch), self._environment)
            planned.optimized[id(plan)] = optimized.plan
        reading = _Reading(self._environment, self._backend.store.budget, scratch, self._new)
        return reading.run(planned.optimized[id(plan)])

    def _version(self, oid: int, version: Version) -> Sequence[Piece]:
        table, own = self._new.catalog.require(oid, Table), self._changes.table(oid)
        match version:
            case Version.OLD:
                return self._old.pieces(table)
            case Version.ADDED:
                return TableView(table, own.added).pieces
            case Version.REMOVED:
                found = self._old.data(oid).locate(own.deleted.ordered())
                return [SelectedPiece([each], table.columns) for each in found]

    def _looked_up(
        self, lookup: DeltaLookup, definition: KeyDefinition, planned: _Planned, scratch: Scratch
    ) -> Sequence[Piece]:
        oid, snapshot = lookup.scan.relation.oid, self._new
        if oid in planned.versions:
            oid, snapshot = planned.versions[oid][0], self._old
        table, data = self._new.catalog.require(oid, Table), snapshot.data(oid)
        whole, most = snapshot.pieces(table), data.row_count // LOOKUP_SHARE
        leaders = (it for it in descendants(lookup.probe, Plan) if isinstance(it, Scan))
        if data.row_count < LOOKUP_FROM_ROWS or any(
            _row_count(scratch[each.relation.oid]) > most for each in leaders
        ):
            return whole
        keys = collected(self._rows(lookup.probe, planned, scratch))
        if keys is None:
            return []
        # A key may fail to compute for a row that the plan's filters leave out.
        with suppress(SqlError):
            if len(found := find(data, definition, keys)) <= most:
                return [SelectedPiece([each], table.columns) for each in found.selections]
        return whole

    def _index(self, lookup: DeltaLookup) -> KeyDefinition:
        scan, nulls_distinct = lookup.scan, not lookup.matches_nulls
        stored = map(cast(Table, scan.relation).column, scan.attribute_ids)
        attributes = dict(zip(scan.columns, stored, strict=True))
        plain = [each.column for each in lookup.keys if isinstance(each, Ref)]
        if len(plain) == len(lookup.keys):
            return KeyDefinition(tuple(attributes[each] for each in plain), nulls_distinct)
        read = [it for it in scan.columns if any(it in free_columns(key) for key in lookup.keys)]
        columns = (*read, Column.new("position", INT8))
        rows = scan_of(_scratch_table([each.type for each in columns]), columns)
        keys = tuple(Binding(Column.new("key", each.type), each) for each in lookup.keys)
        plan = Project(rows, (*keys, Binding.passing(columns[-1])))
        settings = self._environment.settings
        unnamed = replace(plan, input=replace(rows, relation=replace(rows.relation, oid=0)))
        identity = canonical_query(unnamed), tuple(settings.changed.items())
        types = tuple(each.type for each in lookup.keys)
        computed = _ComputedKeys(identity, types, plan, settings, self._backend.store.budget)
        return KeyDefinition(tuple(attributes[each] for each in read), nulls_distinct, computed)


def find(data: TableData, definition: KeyDefinition, keys: Data) -> Matches:
    """Each row that has one of `keys`, once."""
    columns = tuple(Attribute(id, "", type) for id, type in enumerate(definition.types, 1))
    values = list(map(as_chunk, keys.relabelled(definition.types).vectors))
    wanted = KeyDefinition(columns, definition.nulls_distinct).keys(values, keys.length)
    wanted = replace(wanted, definition=definition)
    return data.find(definition, wanted.subset(distinct(wanted.firsts())))


def collected(batches: Iterable[Data]) -> Data | None:
    """None if there is no row."""
    held = [each for each in batches if each.length]
    return Data.concat(held[0].types, held).combined() if held else None


def _row_count(pieces: Sequence[Piece]) -> int:
    return sum(each.statistics.row_count for each in pieces)


def _scratch_table(types: Sequence[Type]) -> Table:
    columns = tuple(Attribute(id, f"c{id}", type) for id, type in enumerate(types, 1))
    return Table(oid=new_scratch_oid(), name="given", columns=columns, last_column_id=len(columns))
