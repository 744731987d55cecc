"""Groups rows by hashing. Each thread has its own groups, which are merged a partition at a time.

A DISTINCT call has a second table, grouped by the keys and its arguments. That table's groups are
then added to the first as that call's rows. Grouping sets start from the groups by all their keys.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate

from ...native import group_tables, pages, threads
from ...native.group_tables import DIGEST, HEADER, GroupTable, Slots
from ...native.registers import WORD, Bounds, Flag, Int
from ...native.strings import Text, mix
from ...planner.plan import operators as plans
from ...planner.plan.expressions import AggregateCall, Call, Column, Expr
from ...planner.plan.tree import memoized
from ...values.compiled import keys
from ...values.compiled.forms import Value
from ...values.functions import builtin
from ...values.types import ANY
from .accumulators import Accumulator, Aggregated
from .compute import fixed
from .execution import PlanExecution
from .grouping import Grouping
from .pipeline import Columns, Emitter, Pipeline, Run, Source, Step, Worker
from .records import RECORD, Records, RecordShape, partitions_for

_DENSE_SIZES = (1 << 13, 1 << 18, 1 << 22)
_SKEW = 256
"""A filter's value may be so many times as common as the average one."""
_COPIES = 4
_CACHED_GROUPS = 1 << 14


@dataclass(frozen=True, slots=True, eq=False)
class Groups:
    """What one table is grouped by, and what it keeps."""

    keys: tuple[Column, ...]
    kept: tuple[Column, ...]
    """Taken from a group's first row."""
    calls: tuple[Aggregated, ...] = ()
    condition: Column | None = None
    room: int = 0
    """Bytes after the digest for the next step, which finds the group as `RECORD`."""


@dataclass(frozen=True, slots=True)
class _Layout:
    """A group's record: its digest, its states, and then its keys."""

    groups: Groups
    shape: RecordShape
    accumulators: tuple[Accumulator, ...] = field(hash=False)
    offsets: tuple[int, ...]
    is_exact: bool
    dense: Bounds | None
    copies: int
    """Rows take turns among so many records of a group, so that no sum waits for the last."""

    @property
    def texts(self) -> list[Column]:
        forms = self.shape.layout.forms
        return [it for it in self.groups.keys if forms[self.shape.positions[it]].kind is Text]

    def prefetch_texts(self, record: Int) -> None:
        for each in self.texts:
            self.shape.load(record, each).data.address.prefetch()

    def is_same(self, record: Int, digest: Int, values: Sequence[Callable[[], Value]]) -> Flag:
        holds = (record + DIGEST).load() == digest
        for load, column in () if self.is_exact else zip(values, self.groups.keys, strict=True):
            test = partial(self._has_key, record, column, load)
            holds &= record.code.provided(holds, test)[0]
        return holds

    def _has_key(self, record: Int, column: Column, load: Callable[[], Value]) -> list[Flag]:
        return [keys.same(load(), self.shape.load(record, column))]


@dataclass(frozen=True, slots=True)
class _Add(Step):
    groups: Groups
    calls: tuple[Aggregated, ...]
    """Those to which it adds the row."""
    most_dense: int
    is_large: bool
    layout: _Layout | None = None
    """If an earlier pipeline has settled it."""
    finer: _Layout | None = None
    """If given, each row is a `RECORD` of this layout, whose states are to be merged."""

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        code, groups = p.code, self.groups
        values = [row[each]() for each in groups.keys]
        digest = keys.Digest.of(values) if values else keys.Digest(code.int(0), True)
        layout = self.layout or self._lay_out(p, row, digest)
        p.publish(layout)
        table, writer = p.argument(GroupsTable.directory), p.argument(GroupsTable.writer)
        word = digest.word

        def add(hash: Int) -> Int:
            stored = layout.shape.values(row)
            record = layout.shape.append(writer, pages.partition_of(writer, hash), stored)
            (record + DIGEST).store(word)
            code.fill(record + HEADER, 0, layout.offsets[-1] - HEADER)
            return record

        hash = mix(word) if layout.dense is None else word
        if layout.dense is None and self.is_large:
            Slots.of(table, hash).first.prefetch()
            p.stages.cut()
            Slots.of(table, hash).likely_record().prefetch()
            p.stages.cut()
            if layout.texts:
                likely = Slots.of(table, hash).likely_record()
                with code.when(likely != 0):
                    layout.prefetch_texts(likely)
                p.stages.cut()
        with code.when(row[groups.condition]().is_true if groups.condition else code.flag(True)):
            if layout.dense is None:
                is_same = partial(layout.is_same, digest=word, values=list(map(fixed, values)))
                record, is_new = Slots.of(table, hash).find(is_same, lambda: add(hash))
                with code.when(group_tables.count_row(table, is_new), rarely=True):
                    p.request(GroupsTable.make_room)
            else:
                slot, (low, high) = (word - layout.dense.low).widened(WORD), layout.dense
                with code.when(~slot.below(high - low + 1), rarely=True):
                    code.request(_out_of_bounds)
                slot *= layout.copies
                if layout.copies > 1:
                    with code.writing_to(code.function.entry):
                        turn = code.variable(0)
                    turn.value += 1
                    slot += turn.value & layout.copies - 1
                place = p.argument(GroupsTable.array) + slot * 8
                found = code.variable(place.load())
                with code.when(found.value == 0, rarely=True):
                    found.value = add(mix(word))
                    place.store(found.value)
                record = found.value
            for accumulator, offset in zip(layout.accumulators, layout.offsets, strict=False):
                if self.finer:
                    accumulator.merge(p, record + offset, row[RECORD]().data + offset)
                elif accumulator.call in self.calls:
                    accumulator.add(p, record + offset, lambda column: row[column]())
        yield {**row, RECORD: fixed(Value.of(RECORD.type, record))} if groups.room else row

    def _lay_out(self, p: Emitter, row: Columns, digest: keys.Digest) -> _Layout:
        groups, bounds = self.groups, digest.word.bounds
        accumulators = (
            self.finer.accumulators
            if self.finer
            else [
                Accumulator(p, each, [row[it]().form for it in each.arguments], is_never_empty=True)
                for each in groups.calls
            ]
        )
        offsets = tuple(
            accumulate((each.size for each in accumulators), initial=HEADER + groups.room)
        )
        shape, _ = RecordShape.of(row, (*groups.keys, *groups.kept), offsets[-1])
        is_dense = digest.is_exact and bounds.high - bounds.low < self.most_dense
        copies = (
            _COPIES
            if is_dense and self.is_large and not groups.room and bounds.high - bounds.low < _COPIES
            else 1
        )
        dense = bounds if is_dense else None
        return _Layout(groups, shape, tuple(accumulators), offsets, digest.is_exact, dense, copies)


def _out_of_bounds(_: object) -> None:
    raise AssertionError("a key lies outside its bounds, and its store would have gone astray")


class GroupsTable(Records):
    def __init__(
        self,
        groups: Groups,
        calls: Sequence[Aggregated],
        work: float,
        execution: PlanExecution,
        likely_share: float = 1,
    ) -> None:
        room = max(execution.account.limits.statement // (threads.CORES * 64), 1)
        # An array must be cleared, which is worth it only for enough rows.
        rows = work * min(likely_share * _SKEW, 1)
        most_dense = min(
            room, next(size for size in _DENSE_SIZES if rows < 2 * size or size == _DENSE_SIZES[-1])
        )
        self._add = _Add(groups, tuple(calls), most_dense, work > 4 * _CACHED_GROUPS)
        super().__init__(self._add, execution)
        self.layout: _Layout
        self._work = work
        self.most_slots: int | None = min(group_tables.MOST_SLOTS, room // 4)
        self._tables: dict[int, GroupTable] = {}

    def now_merging(self, finer: GroupsTable) -> None:
        self._step = replace(self._add, finer=finer.layout)

    def now_adding(self, calls: Sequence[Aggregated]) -> None:
        self._step = replace(self._add, calls=tuple(calls), layout=self.layout)

    def begin(self, published: _Layout, run: Run) -> None:
        if not hasattr(self, "layout"):
            self.layout, dense = published, published.dense
            self.partitions = partitions_for(
                min(self._work, 2 * (dense.high - dense.low)) if dense else self._work
            )
        super().begin(published.shape, run)
        if self.layout.accumulators:
            self.refer_to(run)

    def directory(self, worker: Worker) -> int:
        if worker.slot not in self._tables:
            dense = self.layout.dense
            slots = dense and (dense.high - dense.low + 1) * self.layout.copies
            self._tables[worker.slot] = GroupTable(self.lease, slots, self.most_slots)
        return self._tables[worker.slot].address

    def array(self, worker: Worker) -> int:
        self.directory(worker)
        return self._tables[worker.slot].entries.address

    def make_room(self, worker: Worker) -> None:
        self._tables[worker.slot].make_room(worker.helper)

    def end_morsel(self, worker: Worker, number: int) -> None:
        """Groups are in no order, so their records are listed only at the end."""

    def groups(self, *, finishes: bool = True) -> list[Pipeline]:
        self.seal()
        tables = self._tables.values()
        has_repeats = any(
            len(tables) > 1 or each.was_emptied or self.layout.copies > 1 for each in tables
        )
        for each in tables:
            each.release()
        source = (
            _GroupScan(_Merge(self.layout, finishes), self, has_repeats)
            if self.runs.count
            else None
        )
        return [Pipeline(source)] if source else []


@dataclass(frozen=True, slots=True)
class _Merge(Step):
    layout: _Layout
    finishes: bool

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        code, layout, shape = p.code, self.layout, self.layout.shape
        runs, run_count, firsts, entries, slots = map(p.morsel_word, range(5))
        states = list(zip(layout.accumulators, layout.offsets, strict=False))
        end = code.variable(firsts)
        code.fill(entries, 0, slots * 8)
        with pages.each_record(p.stages, runs, run_count, shape.layout.size) as record:
            end.value.store(record)
            end.value += 8
        with code.when(slots != 0):
            last, end.value = end.value - 8, firsts
            with p.stages.rows(firsts, last + 8, 8) as place, code.block() as turn:
                code.poll()
                (place + 32 * 8).min(last).load().prefetch()
                soon = (place + 16 * 8).min(last).load()
                Slots(entries, slots - 1, mix((soon + DIGEST).load())).first.prefetch()
                layout.prefetch_texts(soon)
                record = place.load()
                digest = (record + DIGEST).load()
                values = [partial(shape.load, record, each) for each in layout.groups.keys]
                is_same = partial(layout.is_same, digest=digest, values=values)
                first, is_new = Slots(entries, slots - 1, mix(digest)).find(is_same, lambda: record)
                with code.when(~is_new):
                    for accumulator, offset in states:
                        accumulator.merge(p, first + offset, record + offset)
                    turn.leave()
                end.value.store(record)
                end.value += 8
        with p.stages.rows(firsts, end.value, 8) as place:
            code.poll()
            record = place.load()
            results = {
                it.call.output: fixed(it.finish(p, record + offset))
                for it, offset in states
                if self.finishes
            }
            yield {**shape.columns(record), **results}


class _GroupScan(Source):
    def __init__(self, step: _Merge, table: GroupsTable, has_repeats: bool) -> None:
        super().__init__(step)
        dense = table.layout.dense
        self.count = (
            min(table.runs.count, dense.high - dense.low + 1) if dense else table.runs.count
        )
        self._table = table
        self._has_repeats = has_repeats

    def morsels(self, rows: int) -> Sequence[pages.Share]:
        return self._table.runs.shares(min(rows, _CACHED_GROUPS), by_partition=self._has_repeats)

    def words(self, morsel: pages.Share, worker: Worker) -> Sequence[int]:
        count = morsel.record_count
        slots = 1 << (count * 3 // 2).bit_length() if self._has_repeats else 0
        firsts = worker.buffer(8 * (count + slots)).address
        return morsel.address, morsel.run_count, firsts, firsts + 8 * count, slots


class _Hashing:
    """What is worked out once for an aggregate."""

    def __init__(self, node: plans.Aggregate) -> None:
        self.grouping = grouping = Grouping(node)
        inputs = grouping.inputs
        calls = [
            Aggregated.of(each.column, *_with_arguments(call), inputs)
            for each, call in zip(node.calls, node.parts(AggregateCall), strict=True)
        ]
        self.groups = Groups(grouping.keys, grouping.outputs, tuple(calls))
        self.finest = Groups(grouping.identities, grouping.sources, tuple(calls))
        self.plain = [each for each in calls if not each.is_distinct]
        alike: dict[tuple[Column | None, ...], list[Aggregated]] = {}
        for each in (each for each in calls if each.is_distinct):
            alike.setdefault((each.filter, *each.arguments), []).append(each)
        self.distinct = [
            (
                Groups(
                    (*grouping.keys, *map(inputs.key, own[0].arguments)),
                    (*grouping.outputs, *own[0].columns),
                    condition=own[0].filter,
                ),
                own,
            )
            for own in alike.values()
        ]


hashing = memoized(_Hashing)


def _with_arguments(call: AggregateCall) -> tuple[AggregateCall, Sequence[Expr]]:
    """`count(DISTINCT (a, b))` needs no row made: it counts the groups by the row's fields."""
    match call.arguments:
        case [Call(function=function, arguments=fields)] if (
            call.distinct
            and call.function is builtin("count", ANY)
            and function is builtin("$row")
            and not any(keys.needs_surrogate(each.type, ordered=False) for each in fields)
        ):
            return replace(call, function=builtin("count"), arguments=()), fields
        case _:
            return call, call.arguments


def hash_aggregate(
    node: plans.Aggregate, pipelines: list[Pipeline], execution: PlanExecution
) -> list[Pipeline]:
    plan = hashing(node)
    share = max((each.source.likely_share for each in pipelines), default=1)
    if node.grouping_sets and len(node.grouping_sets) > 1 and not plan.distinct:
        return _rolled_up(node, pipelines, share, execution)
    pipelines = list(map(plan.grouping.added_to, pipelines))
    work = sum(each.work for each in pipelines)
    distinct = [
        (GroupsTable(groups, (), work, execution, share), calls) for groups, calls in plan.distinct
    ]
    if not plan.plain and len(distinct) == 1 and not plan.distinct[0][0].condition:
        # Every group has a row among the distinct ones, so those are all the input there is.
        (first, calls), distinct = distinct[0], []
        for each in pipelines:
            Run(each.then(first), execution).to_end()
        pipelines = first.groups()
        first.report(node)
        table = GroupsTable(plan.groups, calls, first.runs.count, execution)
    else:
        table = GroupsTable(plan.groups, plan.plain, work, execution, share)
    for each in pipelines:
        Run(each.then(table, *(own for own, _ in distinct)), execution).to_end()
    for own, calls in distinct if pipelines else ():
        table.now_adding(calls)
        for each in own.groups():
            Run(each.then(table), execution).to_end()
        own.report(node)
    table.report(node)
    return table.groups()


def _rolled_up(
    node: plans.Aggregate, pipelines: list[Pipeline], likely_share: float, execution: PlanExecution
) -> list[Pipeline]:
    plan, work = hashing(node), sum(each.work for each in pipelines)
    finest = GroupsTable(plan.finest, plan.plain, work, execution, likely_share)
    for each in pipelines:
        Run(each.then(finest), execution).to_end()
    for each in map(plan.grouping.added_to, finest.groups(finishes=False)):
        table = GroupsTable(plan.groups, (), each.work, execution)
        table.now_merging(finest)
        Run(each.then(table), execution).to_end()
        table.report(node)
        return table.groups()
    return []
