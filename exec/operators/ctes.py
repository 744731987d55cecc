"""Common table expressions, and the rounds of a recursive one."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Hashable, Iterable, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, repeat
from typing import NamedTuple, TypeAlias

from ...native.group_tables import HEADER
from ...planner.plan import operators as plans
from ...planner.plan.evaluate import Row
from ...planner.plan.expressions import Column, Ref
from ...planner.plan.tree import descendants, memoized
from ...storage.piece import Piece
from ...values.compiled.forms import general_form
from ...values.errors import SqlError
from .compute import Compute, Conform, Inputs
from .execution import WHOLE, Demand, PlanExecution, Rows, Stream
from .hash_aggregate import Groups, GroupsTable
from .interpreter import identity_of
from .pipeline import Columns, Emitter, Pipeline, Run, Step
from .records import RECORD, Collect, Records, RecordScan
from .scan import ScanSource
from .streams import Spool, alike, as_pipelines, batches_of, is_few, peek, rows_of

_LAZY = Demand(is_lazy=True)


class _Cte:
    """Its rows are computed when they are first read: as far as wanted, or else all at once."""

    def __init__(self, node: plans.With, execution: PlanExecution) -> None:
        self._node = node
        self._execution = execution
        self._held: Held | SqlError | None = None

    def held(self, demand: Demand) -> Held:
        if self._held is None:
            try:
                self._held = self._compute(demand)
            except SqlError as error:
                self._held = error  # The reader may be a subquery whose error no row reaches.
        if isinstance(self._held, SqlError):
            raise self._held
        return self._held

    def _compute(self, demand: Demand) -> Held:
        node, execution, columns = self._node, self._execution, self._node.body.output
        if demand.is_lazy:
            stream = execution.open(node.body, demand.streamed(node.body))
            return Spool(batches_of(stream, columns, execution), execution)
        parts = list(execution.open(node.body))
        if is_few(*parts):
            return list(rows_of(parts, columns, execution))
        pipelines = alike(as_pipelines(parts, columns, execution), columns, execution)
        records = Records(Collect(columns), execution)
        records.fill(pipelines)
        return _Stored(records, columns) if records.runs.count else []


class _Stored(NamedTuple):
    records: Records
    columns: tuple[Column, ...]


Held: TypeAlias = Spool | _Stored | list[Row]


def with_cte(node: plans.With, execution: PlanExecution, demand: Demand) -> Stream:
    cte = execution.ctes[node.cte_id] = _Cte(node, execution)
    if _writes(node) and isinstance(spool := cte.held(_LAZY), Spool):
        spool.pieces()
    yield from execution.open(node.input, demand)


@memoized
def _writes(node: plans.With) -> bool:
    return any(isinstance(each, plans.Write) for each in descendants(node.body, plans.Plan))


def cte_scan(node: plans.CteScan, execution: PlanExecution, demand: Demand) -> Stream:
    source: _Cte | Held = execution.ctes[node.cte_id]
    held = source.held(demand) if isinstance(source, _Cte) else source
    if isinstance(held, _Stored):
        renaming = _renaming(node, held.columns)
        yield Pipeline(RecordScan(held.records)).then(renaming)
        return
    if isinstance(held, list):
        yield Rows(([row[at] for at in node.positions] for row in held), len(held))
        return
    yield from _scans(held, node.columns, node.positions, execution, demand)


def _scans(
    spool: Spool,
    columns: Sequence[Column],
    positions: Sequence[int],
    execution: PlanExecution,
    demand: Demand,
) -> Stream:
    shares: Iterable[Sequence[Piece]] = (
        ([it] for it in spool) if demand.is_lazy else [spool.pieces()]
    )
    for pieces in filter(None, shares):
        yield Pipeline(ScanSource(columns, [at + 1 for at in positions], pieces, execution))


def _renaming(node: plans.CteScan, columns: tuple[Column, ...]) -> Compute:
    known = _known_renamings(node)
    if columns not in known:
        known[columns] = Compute.renaming(node.columns, [columns[at] for at in node.positions])
    return known[columns]


@memoized
def _known_renamings(_: plans.CteScan) -> dict[tuple[Column, ...], Compute]:
    return {}


def recursive_union(node: plans.RecursiveUnion, execution: PlanExecution, demand: Demand) -> Stream:
    """A round's rows go on before the next starts: a LIMIT above may be all that ends it."""
    seen = None if node.keeps_duplicates else _Seen(node, execution)
    inner = replace(execution, ctes=dict(execution.ctes), invariants={})
    seed, step = _renamings(node)
    for plan, renaming in chain([(node.seed, seed)], repeat((node.step, step))):
        execution.environment.check_cancelled()
        opened = inner.open(plan, demand.streamed(plan) if demand.is_lazy else WHOLE)
        stream, is_small = peek(it if isinstance(it, Rows) else it.then(renaming) for it in opened)
        latest: Spool | list[Row]
        if is_small and not (seen and seen.table):
            rows = rows_of(stream, node.columns, inner)
            latest = list(filter(seen.is_new, rows) if seen else rows)
            yield Rows(latest, len(latest))
        else:
            stream = seen.new_rows(stream, inner) if seen else stream
            latest = Spool(batches_of(stream, node.columns, inner), inner)
            yield from _scans(latest, node.columns, range(len(node.columns)), execution, demand)
        if next(iter(latest), None) is None:
            return
        inner = replace(inner, ctes={**execution.ctes, node.cte_id: latest})


@memoized
def _renamings(node: plans.RecursiveUnion) -> list[Compute]:
    return [Compute.renaming(node.columns, each.output) for each in (node.seed, node.step)]


class _Distinct(Step):
    """Passes on the first row of each group. All rounds get one set of forms, for one table."""

    def __init__(self, node: plans.RecursiveUnion) -> None:
        self.inputs = Inputs(node.columns)
        keys = tuple(self.inputs.key(self.inputs.column(Ref(each))) for each in node.columns)
        needed = tuple(self.inputs.needed)
        self.conform = Conform(needed, tuple(general_form(each.type) for each in needed))
        self.groups = Groups(keys, (), room=8)

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        mark = row[RECORD]().data + HEADER
        with p.code.when(mark.load() == 0):
            mark.store(1)
            yield row


_distinct = memoized(_Distinct)


class _Table(GroupsTable):
    is_serial = True

    def refer_to(self, run: Run) -> None:
        """Its texts are all copies."""


class _Seen:
    """The rows of all rounds so far. Python has them until a round has more than a few."""

    def __init__(self, node: plans.RecursiveUnion, execution: PlanExecution) -> None:
        self.table: _Table | None = None
        self._node = node
        self._identity = identity_of([each.type for each in node.columns], execution)
        self._rows: dict[Hashable, Row] = {}

    def is_new(self, row: Row) -> bool:
        count = len(self._rows)
        self._rows.setdefault(self._identity(row), row)
        return len(self._rows) > count

    def new_rows(self, stream: Stream, execution: PlanExecution) -> Stream:
        distinct, columns = _distinct(self._node), self._node.columns
        if self.table is None:
            self.table = _Table(distinct.groups, (), 0, execution)
            self.table.most_slots = None
            earlier = self.new_rows([Rows(self._rows.values(), len(self._rows))], execution)
            deque(batches_of(earlier, columns, execution), 0)
        for part in stream:
            for each in as_pipelines([part], columns, execution):
                yield each.then(
                    distinct.inputs.compute, distinct.conform, distinct.inputs, self.table, distinct
                )
