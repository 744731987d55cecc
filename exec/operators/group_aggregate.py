"""Groups rows by sorting, for calls that need all of a group's rows, or need them in an order.

A group is first gone through as its rows came, and then sorted again for each ORDER BY.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from ...native.arenas import MOST_BYTES, Mark, TooLongError
from ...native.memory import OutOfMemoryError
from ...native.registers import Int
from ...native.sorting import ENTRY, NO_CHANGE
from ...native.strings import Text
from ...planner.plan import operators as plans
from ...planner.plan.expressions import AggregateCall, Column, SortKey
from ...planner.plan.tree import memoized
from ...values.compiled import keys
from ...values.compiled.forms import Value
from ...values.compiled.site import form_for
from ...values.compiled.states import Sorted
from ...values.functions.declare import Kind
from .accumulators import Accumulator, Aggregated, unless_filtered
from .calls import CodeSite
from .compute import SortColumn, fixed
from .execution import PlanExecution
from .expressions import Expressions
from .grouping import Grouping
from .interpreter import order_of, split_arguments
from .pipeline import Columns, Emitter, Pipeline, Step
from .records import Collect, Records, RecordShape, partitions_for
from .sort import Entries, Order, SortedScan


class _Sorting:
    """What is worked out once for an aggregate."""

    def __init__(self, node: plans.Aggregate) -> None:
        self.grouping = grouping = Grouping(node)
        inputs = grouping.inputs
        by_order: dict[tuple[SortKey, ...], list[Aggregated]] = {(): []}
        for each, call in zip(node.calls, node.parts(AggregateCall), strict=True):
            own = Aggregated.of(each.column, call, split_arguments(call)[1], inputs)
            order = tuple(
                SortKey(unless_filtered(it.expression, own.filter), it.descending, it.nulls_first)
                for it in order_of(call)
            )
            by_order.setdefault(order, []).append(own)
        self.passes = [
            (tuple(map(inputs.sort_key, order)), calls) for order, calls in by_order.items()
        ]
        self.keys = tuple(map(SortColumn, grouping.keys))
        read = [
            column
            for order, calls in self.passes
            for column in (
                *(it.column for it in order),
                *(it for call in calls for it in call.columns),
            )
        ]
        self.collect = Collect((*grouping.keys, *grouping.outputs, *read), by=grouping.keys)
        growing = [it for _, calls in self.passes for it in calls if not self.keys and _grows(it)]
        self.weighings = [_Weigh(each) for each in growing]


sorting = memoized(_Sorting)


def _grows(call: Aggregated) -> bool:
    state = call.call.function.compiled
    return getattr(state, "holds_every_value", False) and not call.is_distinct


@dataclass(frozen=True, slots=True)
class _Weigh(Step):
    """Refuses a single result that will be too large, before all its rows have been spilled."""

    call: Aggregated

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        value, total = row[self.call.arguments[0]]().decoded(), p.memory(8)
        counts = row[self.call.filter]().is_true & ~value.null if self.call.filter else ~value.null
        total.store(
            total.load() + counts.pick(value.data.length if isinstance(value.data, Text) else 1, 0)
        )
        most = p.argument(
            lambda _, worker: min(worker.execution.account.most_unspilled, MOST_BYTES)
        )
        with p.code.when(total.load() > most, rarely=True):
            p.code.request(_refuse, total.load())
        yield row


def _refuse(_: object, size: int) -> None:
    raise TooLongError(size) if size > MOST_BYTES else OutOfMemoryError(size)


@dataclass(frozen=True, slots=True)
class _EachGroup(Step):
    plan: _Sorting
    shape: RecordShape

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        code, shape, plan = p.code, self.shape, self.plan
        order = Order(shape, [plan.keys])
        entries = Entries.sorted(p, order)
        cursor, mark = code.variable(0), Mark.here(code)
        with code.loop() as loop:
            start = cursor.value.assume(0, 2**40)
            loop.leave(start >= entries.count)
            cursor.value = stop = entries.next_change(start, entries.count, order.ends[0])
            code.poll(stop - start)
            group = Entries(
                entries.first + start * ENTRY, (stop - start).assume(1, 2**40), entries.spare
            )
            first = shape.columns(group.record(code.int(0)))
            made = {each: first[each] for each in plan.grouping.outputs}
            results: dict[Column, Value] = {}
            for own_order, calls in plan.passes:
                if own_order:
                    group.sort(Order(shape, [own_order]))
                results |= self._one_pass(p, group, calls, made)
            with code.scope():
                yield {**made, **{column: fixed(value) for column, value in results.items()}}
            mark.recycle(p.stages.drain)

    def _one_pass(
        self, p: Emitter, group: Entries, calls: Sequence[Aggregated], row: Columns
    ) -> dict[Column, Value]:
        code, shape = p.code, self.shape
        results: dict[Column, Value] = {}
        states: list[tuple[Accumulator, Int, list[Value]]] = []
        for each in calls:
            call = each.call
            assert isinstance(call, AggregateCall)
            direct = list(map(Expressions(p, row, may_cut=False).value, split_arguments(call)[0]))
            is_picked = call.function.kind is Kind.ORDERED_SET
            if is_picked and (form := form_for(call.function.compiled, each.facts(p))):
                site = CodeSite(each.facts(p))
                results[each.output] = site.finish(
                    form(site, self._sorted(p, group, each), *direct)
                )
                continue
            forms = [shape.layout.forms[shape.positions[it]] for it in each.arguments]
            accumulator = Accumulator(p, each, forms, is_never_empty=True)
            states.append((accumulator, code.local(accumulator.size), direct))
            accumulator.start(states[-1][1])
        if states:
            is_fresh = {
                it: code.variable(code.flag(True)) for it, _, _ in states if it.call.is_distinct
            }
            with code.count(0, group.count) as at:
                group.prefetch(at)
                load = partial(shape.load, group.record(at))
                for accumulator, address, _ in states:
                    if (fresh := is_fresh.get(accumulator)) is None:
                        accumulator.add(p, address, load)
                        continue
                    fresh.value |= group.change(at) != NO_CHANGE
                    condition = accumulator.call.filter
                    with code.when(
                        fresh.value & load(condition).is_true if condition else fresh.value
                    ):
                        fresh.value = code.flag(False)
                        accumulator.add(p, address, load)
        return results | {
            it.call.output: it.finish(p, address, direct) for it, address, direct in states
        }

    def _sorted(self, p: Emitter, group: Entries, call: Aggregated) -> Sorted:
        """NULLs lie at one end. Entries that pass a FILTER are gathered in the spare room."""
        code, shape, column = p.code, self.shape, call.arguments[0]
        kept = group
        if not call.filter and shape.layout.forms[shape.positions[column]].nullable:
            assert isinstance(call.call, AggregateCall)
            nulls_first = call.call.order[0].nulls_first
            low, size = code.variable(0), code.variable(group.count)
            with code.loop() as loop:
                loop.leave(size.value == 0)
                half = size.value >> 1
                is_null = shape.load(group.record(low.value + half), column).null
                is_before = is_null if nulls_first else ~is_null
                low.value += is_before.pick(half + 1, 0)
                size.value = is_before.pick(size.value - half - 1, half)
            start, stop = (low.value, group.count) if nulls_first else (code.int(0), low.value)
            kept = Entries(
                group.first + start * ENTRY, (stop - start).assume(0, 2**40), group.spare
            )
        elif call.filter:
            count, change = code.variable(0), code.variable(NO_CHANGE)
            with code.count(0, group.count) as at:
                group.prefetch(at)
                load = partial(shape.load, group.record(at))
                change.value = change.value.min(group.change(at))
                counts = ~load(column).null & load(call.filter).is_true
                with code.when(counts):
                    (group.spare + count.value * ENTRY).store(change.value)
                    (group.spare + count.value * ENTRY + 8).store(group.record(at))
                    count.value, change.value = count.value + 1, NO_CHANGE
            kept = Entries(group.spare, count.value.assume(0, 2**40), group.spare)
        return Sorted(
            kept.count,
            lambda at: keys.present(shape.load(kept.record(at), column)),
            lambda at: kept.change(at) != NO_CHANGE,
        )


def group_aggregate(
    node: plans.Aggregate, pipelines: list[Pipeline], execution: PlanExecution
) -> list[Pipeline]:
    plan = sorting(node)
    pipelines = list(map(plan.grouping.added_to, pipelines))
    work = sum(each.work for each in pipelines)
    records = Records(plan.collect, execution, partitions_for(work) if plan.keys else 1)
    records.fill(each.then(*plan.weighings) for each in pipelines)
    records.report(node)
    return (
        [Pipeline(SortedScan(_EachGroup(plan, records.shape), records))]
        if records.runs.count
        else []
    )
