"""Sorts: of everything, of the first rows only, and of rows into groups that are each in order.

Records are split into partitions that threads sort on their own, by ranges of the key or by a hash
of the group. A partition fits the processor's cache, or at least the memory when there is a spill.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from ...native import pages, sorting, threads
from ...native.code import Code
from ...native.memory import Allocation, Pinned
from ...native.registers import WORD, Int
from ...native.routines import routine
from ...native.sorting import ENTRY
from ...native.strings import Text
from ...planner.physical import TopN
from ...planner.plan import operators as plans
from ...planner.plan.expressions import Column, Expr, Ref
from ...planner.plan.tree import memoized
from ...values.compiled import keys
from ...values.compiled.decimals import Fixed
from ...values.compiled.forms import Value
from ...values.types import NUMERIC
from . import interpreter
from .compute import Compute, Conform, Inputs, SortColumn
from .execution import Demand, PlanExecution, Stream
from .pipeline import Columns, Emitter, Link, Pipeline, Run, Source, Step, Worker
from .records import RECORD, Collect, Records, RecordScan, RecordShape, partitions_for
from .scan import ScanSource
from .streams import is_few, prepared, rows_of

_SPLIT_FROM = 1 << 17
_SAMPLES_PER_PARTITION = 32
_MOST_KEPT = 1 << 17
"""A top-N of more rows than this keeps no threshold."""
_AHEAD = 8


class Order:
    """The levels of the radix sort for some groups of keys. No level spans two groups."""

    def __init__(self, shape: RecordShape, groups: Sequence[Sequence[SortColumn]]) -> None:
        self.shape = shape
        self.levels: list[sorting.Level] = []
        self.ends: list[int] = []
        """For each group, how many levels it and those before it have."""
        code = Code()
        model = code.frame_word(0)
        for group in groups:
            waiting: list[SortColumn] = []
            for key in group:
                if waiting and len(self._parts([*waiting, key], model)) > 1:
                    self._add(waiting, model)
                    waiting = []
                waiting.append(key)
            self._add(waiting, model)
            self.ends.append(len(self.levels))

    def _add(self, together: Sequence[SortColumn], model: Int) -> None:
        for at, part in enumerate(self._parts(together, model)):
            descending = isinstance(part, Text) and together[0].descending
            self.levels.append(sorting.Level(partial(self._part, together, at), descending))

    def _part(self, together: Sequence[SortColumn], at: int, record: Int) -> Int | Text:
        return self._parts(together, record)[at]

    def _parts(self, together: Sequence[SortColumn], record: Int) -> list[keys.KeyPart]:
        return keys.packed(
            [it for key in together for it in _parts(self.shape.load(record, key.column), key)]
        )


def _parts(value: Value, key: SortColumn) -> list[keys.KeyPart]:
    parts = keys.parts_of(value, descending=key.descending, nulls_first=key.nulls_first)
    return [~each if key.descending and isinstance(each, Int) else each for each in parts]


@dataclass(frozen=True, slots=True, eq=False)
class Entries:
    """A morsel's records in order. See `native.sorting`."""

    first: Int
    count: Int
    spare: Int
    """As large as the entries. After it comes whatever more the step has asked for."""

    @staticmethod
    def sorted(p: Emitter, order: Order, wanted: Int | None = None) -> Entries:
        runs, run_count, first = (p.morsel_word(at) for at in range(3))
        count = p.morsel_word(3).assume(0, 2**40)
        entries = Entries(first, count, first + count * ENTRY)
        sorting.list_entries(first, runs, run_count, p.code.int(order.shape.layout.size))
        entries.sort(order, wanted)
        return entries

    def sort(self, order: Order, wanted: Int | None = None) -> None:
        fill = sorting.define_filler(self.first.code, order.levels)
        sorting.sort(
            self.first, self.spare, self.count, fill, self.count if wanted is None else wanted
        )

    def record(self, at: Int) -> Int:
        return (self.first + at * ENTRY + 8).load()

    def change(self, at: Int) -> Int:
        return (self.first + at * ENTRY).load()

    def prefetch(self, at: Int) -> None:
        self.record((at + _AHEAD).min(self.count - 1)).prefetch()

    def next_change(self, at: Int, stop: Int, levels: int) -> Int:
        """The first place after `at` that differs in one of the first levels, or else `stop`."""
        if not levels:
            return stop
        end = at.code.variable(at + 1)
        with at.code.loop() as loop:
            loop.leave(end.value >= stop)
            loop.leave(self.change(end.value) < levels)
            end.value += 1
        return end.value.assume(0, 2**40)


class SortedScan(Source):
    """The source of any step that starts with `Entries.sorted`."""

    def __init__(
        self,
        step: Step,
        records: Records,
        runs: pages.Runs | None = None,
        *,
        is_one_morsel: bool = False,
    ) -> None:
        super().__init__(step)
        self._is_one_morsel = is_one_morsel
        self._records = records
        self._runs = runs or records.runs
        self.count = self._runs.count
        self._row_size = 2 * ENTRY

    def begin(self, published: int | None, run: Run) -> None:
        """The step may publish how many more bytes it needs for each row."""
        self._row_size = 2 * ENTRY + (published or 0)

    def morsels(self, rows: int) -> Sequence[pages.Share]:
        if self._is_one_morsel:
            return [self._runs.whole]
        return self._runs.shares(rows // 4 + 1, by_partition=True)

    def words(self, morsel: pages.Share, worker: Worker) -> Sequence[int]:
        block = worker.buffer((morsel.record_count + 1) * self._row_size)
        return morsel.address, morsel.run_count, block.address, morsel.record_count


@dataclass(frozen=True, slots=True)
class _InOrder(Step):
    shape: RecordShape
    keys: tuple[SortColumn, ...]

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        wanted = p.argument(lambda link, _: link.count).assume(0, 2**40)
        entries = Entries.sorted(p, Order(self.shape, [self.keys]), wanted)
        with p.stages.rows(0, entries.count.min(wanted)) as at:
            p.code.poll()
            entries.prefetch(at)
            yield self.shape.columns(entries.record(at))


@dataclass(frozen=True, slots=True, eq=False)
class _Sorting:
    inputs: Inputs
    keys: tuple[SortColumn, ...]
    columns: tuple[Column, ...]


@memoized
def _sorting(node: plans.Sort) -> _Sorting:
    inputs = Inputs.of(node.input)
    passed = [inputs.column(Ref(each)) for each in node.output]
    sort_keys = tuple(map(inputs.sort_key, node.keys))
    return _Sorting(inputs, sort_keys, (*(each.column for each in sort_keys), *passed))


def sort(node: plans.Sort, execution: PlanExecution, demand: Demand) -> Stream:
    parts = list(execution.open(node.input))
    if is_few(*parts):
        yield interpreter.sort(node, rows_of(parts, node.output, execution), execution)
        return
    plan = _sorting(node)
    pipelines = prepared(parts, node.output, plan.inputs, execution)
    wanted = _rows_wanted(node, execution) if isinstance(node, TopN) else None
    if wanted and wanted <= _MOST_KEPT and plan.keys:
        best = _Best(plan.keys[0], wanted, execution)
        pipelines = [best.added_to(each, node.keys[0].expression) for each in pipelines]
    records = Records(Collect(plan.columns), execution)
    records.fill(pipelines)
    if records.runs.count:
        is_large = records.runs.count >= _SPLIT_FROM and threads.CORES > 1
        if records.lease.spilled or (is_large and not (wanted and wanted <= _MOST_KEPT)):
            records = _split_by_ranges(records, plan.keys, execution)
        records.report(node)
        source = SortedScan(_InOrder(records.shape, plan.keys), records)
        if wanted and records.partitions == 1:
            source.count = min(source.count, wanted)
        yield Pipeline(source)


def _rows_wanted(node: TopN, execution: PlanExecution) -> int | None:
    count, offset = (
        cast("int | None", it and execution.value_of(it)) for it in (node.count, node.offset)
    )
    return count and count + (offset or 0)


# A top-N keeps, for each thread, a heap of the best rows' first words. Only a row whose word is no
# worse than the heap's worst is looked at any further.


class _Best(Link):
    def __init__(self, key: SortColumn, count: int, execution: PlanExecution) -> None:
        super().__init__(_Threshold(key, key.column, updates=True))
        self.count = count
        self._key = key
        self._lease = execution.lease()
        self._heaps: dict[int, Allocation] = {}

    def heap(self, worker: Worker) -> int:
        if worker.slot not in self._heaps:
            heap = self._heaps[worker.slot] = self._lease.allocate(8 * (self.count + 1))
            heap.array()[:] = -1
        return self._heaps[worker.slot].address

    def added_to(self, pipeline: Pipeline, key: Expr) -> Pipeline:
        """The test also goes right after the scan, if that has the key and a join comes between."""
        source, column = pipeline.source, _scanned_column(pipeline, key)
        if column is not None and isinstance(source, ScanSource) and column in source.columns:
            if self._key.descending:
                source.reverse_if_large()
            is_own_key = not (
                keys.needs_surrogate(key.type, ordered=True) or key.type.is_a(NUMERIC)
            )
            if is_own_key and any(type(each) is not Link for each in pipeline.links):
                early = _Early(_Threshold(self._key, column, updates=False), self)
                pipeline = replace(pipeline, links=(early, *pipeline.links))
        return pipeline.then(self)


def _scanned_column(pipeline: Pipeline, key: Expr) -> Column | None:
    """The column at the pipeline's start that is passed on as the key, in the same form."""
    for link in reversed(pipeline.links):
        step = link.step
        if not isinstance(key, Ref) or not link.keeps_rows_apart or isinstance(step, Conform):
            return None
        if isinstance(step, Compute):
            made = next((it.expression for it in step.bindings if it.column == key.column), key)
            if made.type != key.type:
                return None
            key = made
    return key.column if isinstance(key, Ref) else None


class _Early(Link):
    def __init__(self, step: Step, best: _Best) -> None:
        super().__init__(step)
        self.heap = best.heap


@dataclass(frozen=True, slots=True)
class _Threshold(Step):
    key: SortColumn
    column: Column
    updates: bool

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        code, heap = p.code, p.argument(lambda link, it: link.heap(it))
        word = leading_word(row[self.column](), self.key)
        with code.when(~heap.load().below(word)):
            if self.updates:
                with code.when(word.below(heap.load())):
                    _replace_worst(heap, p.argument(lambda link, _: link.count), word)
            yield row


def leading_word(value: Value, key: SortColumn) -> Int:
    """Taken as unsigned, it is never less for a value that comes later."""

    def word() -> list[Int]:
        if isinstance(value.data, Fixed):
            part = value.data.digits.max(WORD.low).min(WORD.high).narrow()
        else:
            part = keys.key_of(value)[0]
        return [sorting.order_word(part, key.descending)]

    return value.null.pick(0 if key.nulls_first else -1, value.code.provided(~value.null, word)[0])


@routine
def _replace_worst(code: Code, heap: Int, count: Int, word: Int) -> None:
    hole = code.variable(0)
    with code.loop() as loop:
        left = hole.value * 2 + 1
        loop.leave(left >= count)
        is_right = (left + 1 < count) & (heap + left * 8).load().below((heap + left * 8 + 8).load())
        child = left + is_right.as_int()
        loop.leave(~word.below((heap + child * 8).load()))
        (heap + hole.value * 8).store((heap + child * 8).load())
        hole.value = child
    (heap + hole.value * 8).store(word)


# A large sort is a sample sort: sorted samples give the keys at which partitions part.


def split_if_spilled(
    records: Records, keys: tuple[SortColumn, ...], execution: PlanExecution
) -> Records:
    """So that records which are near each other in order lie near each other."""
    return _split_by_ranges(records, keys, execution) if records.lease.spilled else records


def _split_by_ranges(
    records: Records, keys: tuple[SortColumn, ...], execution: PlanExecution
) -> Records:
    columns = tuple(records.shape.positions)
    partitions = max(partitions_for(records.runs.count), 64)
    sampled, runs = records, records.runs.sample(partitions * _SAMPLES_PER_PARTITION)
    if is_spilled := bool(records.lease.spilled):
        # The samples are read again and again, and each would keep a page of the file in memory.
        sampled = Records(Collect(tuple(each.column for each in keys)), execution)
        sampled.fill([Pipeline(RecordScan(records, runs, copies=True))])
        runs = sampled.runs
    in_order = Pipeline(SortedScan(_InOrder(sampled.shape, keys), sampled, runs))
    addresses = np.array([it for (it,) in rows_of([in_order], [RECORD], execution)], np.int64)
    splitters = Pinned(addresses[np.arange(partitions) * len(addresses) // partitions])
    split = _Split(_ByRange(columns, shape=sampled.shape, keys=keys), execution, partitions)
    split.splitters = splitters.address
    split.fill([Pipeline(RecordScan(records, copies=is_spilled))])
    return split


class _Split(Records):
    splitters = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class _ByRange(Collect):
    shape: RecordShape
    keys: tuple[SortColumn, ...]

    def partition(self, p: Emitter, row: Columns, writer: Int) -> Int:
        code, splitters = p.code, p.argument(lambda link, _: link.splitters)
        own = [(key, part) for key in self.keys for part in _parts(row[key.column](), key)]
        found, step = code.variable(0), code.variable(p.argument(lambda link, _: link.partitions))
        with code.loop() as loop:
            step.value >>= 1
            loop.leave(step.value == 0)
            other = (splitters + (found.value + step.value) * 8).load()
            theirs = [
                it for key in self.keys for it in _parts(self.shape.load(other, key.column), key)
            ]
            is_before = code.variable(code.flag(False))
            with code.block() as comparison:
                for (key, a), b in zip(own, theirs, strict=True):
                    if isinstance(a, Text):
                        order = a.compare(cast(Text, b))
                        a, b = (code.int(0), order) if key.descending else (order, code.int(0))
                    is_before.value = a < cast(Int, b)
                    comparison.leave(a != cast(Int, b))
            found.value += is_before.value.pick(0, step.value)
        return found.value
