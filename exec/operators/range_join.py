"""Sorts a join's table, so that a probe starts at its range and stops at the end of that.

Each chain is linked anew, in order. An array lists all records by digest and in that order, each
with the record that has the best value so far of what the range's start bounds.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce

from ...native import pages, sorting
from ...native.join_tables import DIGEST, NEXT
from ...native.registers import Flag, Int
from ...native.sorting import ENTRY
from ...planner.plan.expressions import Column, Compare, Comparison, Ref
from ...planner.plan.ranges import RangeSearch
from ...values.compiled import keys
from ...values.compiled.forms import provided
from .compute import Inputs, fixed
from .execution import PlanExecution
from .expressions import Expressions
from .pipeline import Columns, Emitter, Pipeline, Run, Step, Worker
from .records import Records, RecordShape
from .sort import Entries, Order, SortedScan


@dataclass(frozen=True, slots=True)
class _Bound:
    comparison: Compare
    column: Column
    """The right input's side of it."""

    def test(
        self, p: Emitter, row: Columns, shape: RecordShape, guard: Flag
    ) -> Callable[[Int], Flag]:
        """Whether a record meets it. The left row's side is computed once, here."""
        limit = Column.new("", self.comparison.right.type)
        compute = partial(Expressions(p, row, may_cut=False).value, self.comparison.right)
        known = {limit: fixed(provided(guard, compute))}
        holds = Compare(self.comparison.operator, Ref(self.column), Ref(limit))
        return lambda record: Expressions(
            p, {**shape.columns(record), **known}, may_cut=False
        ).holds(holds)


class Ranges:
    """What is worked out once for a join that searches."""

    def __init__(self, search: RangeSearch, inputs: Inputs) -> None:
        self.order = tuple(map(inputs.sort_key, search.order))
        self.start, self.stop = (
            it and _Bound(it, inputs.column(it.left)) for it in (search.start, search.stop)
        )
        self.best = self.start and inputs.key(self.start.column, ordered=True)
        self.bounded = [each.column for each in (self.start, self.stop) if each]
        self.columns = (
            *(each.column for each in self.order),
            *self.bounded,
            *filter(None, [self.best]),
        )

    def sort(self, table: Records, execution: PlanExecution) -> int:
        """The address of the array. Its first entry has the count of the others."""
        source = _Sorted(_Chain(self, table.shape), table, is_one_morsel=True)
        source.array = table.lease.allocate((2 * table.runs.count + 2) * ENTRY).address
        Run(Pipeline(source), execution).to_end()
        return source.array

    def first(self, p: Emitter, row: Columns, shape: RecordShape, array: Int, digest: Int) -> Int:
        """The first record with this digest that can match, or 0."""
        code, count = p.code, array.load()
        always = code.flag(True)
        has_started = self.start and self.start.test(p, row, shape, always)
        low, size = code.variable(array + ENTRY), code.variable(count)
        with code.loop() as loop:
            loop.leave(size.value == 0)
            half = size.value >> 1
            middle = low.value + half * ENTRY
            best = middle.load()
            own = (best + DIGEST).load()
            is_before = (own < digest) | (own == digest) & ~(
                has_started(best) if has_started else always
            )
            low.value = is_before.pick(middle + ENTRY, low.value)
            size.value = is_before.pick(size.value - half - 1, half)
        exists = low.value <= array + count * ENTRY
        [record] = code.provided(exists, lambda: [(low.value + 8).load()])
        [found] = code.provided(exists, lambda: [(record + DIGEST).load() == digest])
        return found.pick(record, 0)

    def is_within(
        self, p: Emitter, row: Columns, shape: RecordShape, guard: Flag
    ) -> Callable[[Int], Flag]:
        return self.stop.test(p, row, shape, guard) if self.stop else lambda _: p.code.flag(True)


class _Sorted(SortedScan):
    array = 0

    def words(self, morsel: pages.Share, worker: Worker) -> Sequence[int]:
        return morsel.address, morsel.run_count, self.array + ENTRY, morsel.record_count


@dataclass(frozen=True, slots=True)
class _Chain(Step):
    ranges: Ranges
    shape: RecordShape

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        code, ranges, shape = p.code, self.ranges, self.shape
        order = Order(shape, [ranges.order])
        order.levels.insert(0, sorting.Level(lambda record: (record + DIGEST).load(), False))
        entries = Entries.sorted(p, order)
        count, last, best = code.variable(0), code.variable(0), code.variable(0)
        with p.stages.rows(0, entries.count) as at, code.block() as turn:
            code.poll()
            entries.prefetch(at)
            record = entries.record(at)
            turn.leave(
                reduce(Flag.__or__, (shape.load(record, each).null for each in ranges.bounded))
            )
            (record + NEXT).store(0)
            before, earlier = last.value, best.value
            best.value = last.value = record
            with (
                code.when(before != 0),
                code.when((before + DIGEST).load() == (record + DIGEST).load()),
            ):
                (before + NEXT).store(record)
                if ranges.start and ranges.best:
                    old, new = (
                        keys.present(shape.load(it, ranges.best)) for it in (earlier, record)
                    )
                    is_lower = ranges.start.comparison.operator in (Comparison.GT, Comparison.GE)
                    best.value = (keys.less(old, new) if is_lower else keys.less(new, old)).pick(
                        record, earlier
                    )
            (entries.first + count.value * ENTRY).store(best.value)
            (entries.first + count.value * ENTRY + 8).store(record)
            count.value += 1
        (entries.first - ENTRY).store(count.value)
        yield {}
