"""Window functions. One pass over the sorted rows serves all windows that share the sort.

A frame's two ends only ever move forward. So an aggregate keeps a running state for the rows that
came last and, where the start moves, a state for each suffix of the rows before them. A frame is
then one merge, whatever its size, and nothing need be taken out of a state.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial

from ...native.code import Variable
from ...native.registers import Flag, Int
from ...native.sorting import ENTRY
from ...planner.physical import sharing_a_sort
from ...planner.plan import operators as plans
from ...planner.plan.expressions import (
    Call,
    Column,
    Edge,
    Exclusion,
    Frame,
    FrameBound,
    FrameUnit,
    Literal,
    Ref,
    SortKey,
    WindowCall,
)
from ...planner.plan.tree import memoized
from ...values.compiled.forms import Holder, Value
from ...values.compiled.states import MergingState, RowPosition
from ...values.functions.declare import Kind
from ...values.types import BOOL
from . import interpreter
from .accumulators import Accumulator, Aggregated
from .calls import CodeSite
from .compute import Inputs, fixed
from .execution import Demand, PlanExecution, Rows, Stream
from .expressions import Expressions
from .pipeline import Columns, Emitter, Pipeline, Step
from .records import Collect, Records, RecordShape, partitions_for
from .sort import Entries, Order, SortedScan, split_if_spilled
from .streams import is_few, prepared, rows_of
from .top_groups import MOST_KEPT, TopGroups

_SHORT_FRAME = 32
"""Floats in a frame up to this long are added one by one, and so round as in PostgreSQL."""

Stretch = tuple[Int, Int]


class _Windows:
    """What is worked out once for the windows that share a sort."""

    def __init__(self, top: plans.Window) -> None:
        self.nodes = sharing_a_sort(top)
        leader = self.nodes[0]
        self.input = leader.input
        self.inputs = inputs = Inputs.of(leader.input)
        passed = [inputs.column(Ref(each)) for each in leader.input.output]
        self.keys = [inputs.sort_key(it) for it in (*map(SortKey, leader.partition), *leader.order)]
        self.calls = [
            [
                Aggregated.of(each.column, call, call.arguments, inputs)
                for each, call in zip(node.calls, node.parts(WindowCall), strict=True)
            ]
            for node in self.nodes
        ]
        self.measured = [
            inputs.column(it.order[0].expression) if it.order else None for it in self.nodes
        ]
        """For each window, what a RANGE's offset is measured on."""
        self.cuts = sorted({0, *(count for it in self.nodes for count in _key_counts(it))})
        read = [it for calls in self.calls for call in calls for it in call.columns]
        spread = self.keys[: min(len(each.partition) for each in self.nodes)]
        columns = (
            *(each.column for each in self.keys),
            *passed,
            *read,
            *filter(None, self.measured),
        )
        self.collect = Collect(columns, by=tuple(each.column for each in spread))
        self.top = None
        if top.limit is not None and top.limit <= MOST_KEPT:
            self.top = TopGroups.of(self.collect.by, self.keys[len(spread)], top.limit)


def _key_counts(node: plans.Window) -> tuple[int, int]:
    """How many of the sort's keys tell its partitions apart, and how many its peers."""
    return len(node.partition), len(node.partition) + len(node.order)


_windows = memoized(_Windows)


class _Partition:
    """Keeps track of one window as the rows go by. Places count within the morsel."""

    def __init__(
        self,
        p: Emitter,
        entries: Entries,
        shape: RecordShape,
        node: plans.Window,
        measured: Column | None,
        levels: Sequence[int],
    ) -> None:
        self.p, self.entries, self.shape, self.node = p, entries, shape, node
        self._measured = measured
        self._partition_levels, self._peer_levels = levels
        self._start, self._stop = p.code.variable(0), p.code.variable(0)
        self._peers = p.code.variable(0), p.code.variable(0)
        self._group = p.code.variable(0)
        self._frames: dict[Frame, Sequence[Stretch]] = {}
        self.at: Int
        self.is_first: Flag

    def advance(self, at: Int) -> None:
        self.at, self.is_first = at, at == self._stop.value
        with at.code.when(self.is_first):
            self._start.value = at
            self._stop.value = self.entries.next_change(
                at, self.entries.count, self._partition_levels
            )
        self.start, self.stop = self._start.value, self._stop.value

    def load(self, at: Int, column: Column) -> Value:
        return self.shape.load(self.entries.record(at), column)

    def argument(self, column: Column, position: Int) -> Value:
        return self.load(self.start + position, column)

    @cached_property
    def peers(self) -> Stretch:
        start, stop = self._peers
        with self.at.code.when(self.at == stop.value):
            start.value = self.at
            stop.value = self.entries.next_change(self.at, self.stop, self._peer_levels)
            self._group.value = self.is_first.pick(0, self._group.value + 1)
        return start.value, stop.value

    @property
    def peer_group(self) -> Int:
        _ = self.peers
        return self._group.value

    def frame(self, frame: Frame) -> Sequence[Stretch]:
        if frame not in self._frames:
            start = self._edge(frame.unit, frame.start, is_end=False)
            stop = self._edge(frame.unit, frame.end, is_end=True).max(start)
            own = self.at, self.at + 1
            hole = (
                own
                if frame.exclusion in (Exclusion.CURRENT_ROW, Exclusion.NO_OTHERS)
                else self.peers
            )
            kept = [own] if frame.exclusion is Exclusion.TIES else []
            self._frames[frame] = (
                [(start, stop)]
                if frame.exclusion is Exclusion.NO_OTHERS
                else [
                    (low.max(start).min(stop), high.min(stop).max(start))
                    for low, high in [(start, hole[0]), *kept, (hole[1], stop)]
                ]
            )
        return self._frames[frame]

    def _edge(self, unit: FrameUnit, bound: FrameBound, *, is_end: bool) -> Int:
        if bound.edge in (Edge.UNBOUNDED_PRECEDING, Edge.UNBOUNDED_FOLLOWING):
            return self.start if bound.edge is Edge.UNBOUNDED_PRECEDING else self.stop
        if bound.offset is None:
            return self.at + int(is_end) if unit is FrameUnit.ROWS else self.peers[is_end]
        if unit is FrameUnit.RANGE:
            return self._range_edge(bound, is_end=is_end)
        distance: Int = Expressions(self.p, {}).value(bound.offset).data.min(2**41)
        step = (-distance if bound.edge is Edge.PRECEDING else distance) + int(is_end)
        if unit is FrameUnit.ROWS:
            return (self.at + step).max(self.start).min(self.stop)
        code, wanted = self.p.code, self.peer_group + step
        edge, group = self.since_start(self.start), self.since_start(code.int(0))
        with code.loop() as loop:
            loop.leave((edge.value >= self.stop) | (group.value >= wanted))
            edge.value = self.entries.next_change(edge.value, self.stop, self._peer_levels)
            group.value += 1
        return edge.value

    def since_start(self, first: Int) -> Variable[Int]:
        """A variable that lasts from row to row, and is `first` at the start of each partition."""
        variable = Variable(first.code.frame_word(0))
        with first.code.when(self.is_first):
            variable.value = first
        return variable

    def _range_edge(self, bound: FrameBound, *, is_end: bool) -> Int:
        code, order, column = self.p.code, self.node.order[0], self._measured
        assert column is not None
        assert bound.offset is not None
        subtract, less = (
            (bound.edge is Edge.PRECEDING) != order.descending,
            is_end != order.descending,
        )
        other = column.renewed()
        arguments = (
            Ref(other),
            Ref(column),
            bound.offset,
            Literal(subtract, BOOL),
            Literal(less, BOOL),
        )
        in_range = Call(
            interpreter.in_range_function(column.type, bound.offset.type), arguments, BOOL
        )
        base, edge = self.load(self.at, column), self.since_start(self.start)
        with code.when(~base.null), code.loop() as loop:
            loop.leave(edge.value >= self.stop)
            value = self.load(edge.value, column)
            row = {other: fixed(value), column: fixed(base)}
            holds = Expressions(self.p, row, may_cut=False).holds(in_range)
            loop.leave(
                value.null.select(code.flag(not order.nulls_first), ~holds if is_end else holds)
            )
            edge.value += 1
        return edge.value if base.null.is_never else base.null.pick(self.peers[is_end], edge.value)

    def place(self, frame: Frame) -> RowPosition:
        def relative(stretch: Stretch) -> Stretch:
            return (stretch[0] - self.start).assume(0, 2**40), (stretch[1] - self.start).assume(
                0, 2**40
            )

        position, size = relative((self.at, self.stop))
        return RowPosition(
            position,
            size,
            lambda: relative(self.peers),
            lambda: self.peer_group.assume(0, 2**40),
            lambda: [relative(each) for each in self.frame(frame)],
        )


class _Aggregates:
    """Writes aggregates over frames. It hands out the room for their suffixes."""

    def __init__(self, entries: Entries) -> None:
        self._entries = entries
        self.bytes_per_row = 0

    def value(self, window: _Partition, call: Aggregated) -> Value:
        p, frame, shape = window.p, call.frame, window.shape
        forms = [shape.layout.forms[shape.positions[each]] for each in call.arguments]
        accumulator = Accumulator(p, call, forms, is_never_empty=_has_current_row(frame))
        state, stretches = p.code.local(accumulator.size), window.frame(frame)
        if _is_whole(frame, window.node):
            return self._once(window, accumulator, state)
        accumulator.start(state)
        if not accumulator.merges:
            _add_rows(window, accumulator, state, stretches)
            return accumulator.finish(p, state)
        is_anchored = frame.start.edge is Edge.UNBOUNDED_PRECEDING
        is_exact = isinstance(accumulator.state, MergingState) and accumulator.state.is_exact
        is_short = p.code.flag(False)
        if not is_exact and not (is_anchored and len(stretches) == 1):
            is_short = stretches[-1][1] - stretches[0][0] <= _SHORT_FRAME
            with p.code.when(is_short):
                _add_rows(window, accumulator, state, stretches)
        for number, stretch in enumerate(stretches):
            self._slide(
                window, accumulator, state, stretch, ~is_short, moves=number > 0 or not is_anchored
            )
        return accumulator.finish(p, state)

    def _once(self, window: _Partition, accumulator: Accumulator, state: Int) -> Value:
        with window.p.code.when(window.is_first):
            accumulator.start(state)
            _add_rows(window, accumulator, state, [(window.start, window.stop)])
            result = accumulator.finish(window.p, state).lasting()
            holder = Holder(window.p.code, result.form)
            holder.value = result
        return holder.value

    def _slide(
        self,
        window: _Partition,
        accumulator: Accumulator,
        state: Int,
        stretch: Stretch,
        wanted: Flag,
        *,
        moves: bool,
    ) -> None:
        """Merge a stretch into `state`. Suffixes reach to `middle`, and `latest` goes on."""
        p, code, size, (low, high) = window.p, window.p.code, accumulator.size, stretch
        latest, middle, end = (
            code.local(size),
            window.since_start(window.start),
            window.since_start(window.start),
        )
        with code.when(window.is_first):
            accumulator.start(latest)
        with code.when(wanted & (low < high)):
            if moves:
                entries = self._entries
                suffixes = entries.spare + entries.count * (ENTRY + self.bytes_per_row)
                self.bytes_per_row += size
                with code.when(low > middle.value):
                    with code.count(0, high - low) as back:
                        at = high - 1 - back
                        accumulator.start(suffixes + at * size)
                        accumulator.add(p, suffixes + at * size, partial(window.load, at))
                        with code.when(back > 0):
                            accumulator.merge(p, suffixes + at * size, suffixes + (at + 1) * size)
                    middle.value = end.value = high
                    accumulator.start(latest)
                with code.when(low < middle.value):
                    accumulator.merge(p, state, suffixes + low * size)
            _add_rows(window, accumulator, latest, [(end.value, high)])
            end.value = high
            accumulator.merge(p, state, latest)


def _add_rows(
    window: _Partition, accumulator: Accumulator, state: Int, stretches: Sequence[Stretch]
) -> None:
    for start, stop in stretches:
        state.code.poll(stop - start)
        with state.code.count(start, stop) as at:
            accumulator.add(window.p, state, partial(window.load, at))


def _is_whole(frame: Frame, node: plans.Window) -> bool:
    """Whether the frame is the partition."""
    are_peers = not node.order and frame.unit is not FrameUnit.ROWS
    edges = (Edge.UNBOUNDED_PRECEDING, Edge.UNBOUNDED_FOLLOWING, *[Edge.CURRENT_ROW] * are_peers)
    return (
        frame.exclusion is Exclusion.NO_OTHERS
        and frame.start.edge in edges
        and frame.end.edge in edges
    )


def _has_current_row(frame: Frame) -> bool:
    is_before = frame.start.edge is not Edge.FOLLOWING
    return (
        is_before
        and frame.end.edge is not Edge.PRECEDING
        and frame.exclusion is Exclusion.NO_OTHERS
    )


@dataclass(frozen=True, slots=True)
class _EachRow(Step):
    plan: _Windows
    shape: RecordShape

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        plan, cuts = self.plan, self.plan.cuts
        order = Order(self.shape, [plan.keys[a:b] for a, b in zip([0, *cuts], cuts, strict=False)])
        entries = Entries.sorted(p, order)
        windows = [
            _Partition(
                p,
                entries,
                self.shape,
                node,
                measured,
                [order.ends[cuts.index(it)] for it in _key_counts(node)],
            )
            for node, measured in zip(plan.nodes, plan.measured, strict=True)
        ]
        aggregates, results = _Aggregates(entries), dict[Column, Callable[[], Value]]()
        with p.stages.rows(0, entries.count) as at:
            p.code.poll()
            entries.prefetch(at)
            for window, calls in zip(windows, plan.calls, strict=True):
                window.advance(at)
                for each in calls:
                    is_aggregate = each.call.function.kind is not Kind.WINDOW
                    value = (
                        aggregates.value(window, each) if is_aggregate else _ranked(window, each)
                    )
                    results[each.output] = fixed(value)
            p.publish(aggregates.bytes_per_row)
            yield {**self.shape.columns(entries.record(at)), **results}


def _ranked(window: _Partition, call: Aggregated) -> Value:
    form, site = call.call.function.compiled, CodeSite(call.facts(window.p))
    assert callable(form)
    arguments = [partial(window.argument, each) for each in call.arguments]
    return site.finish(form(site, window.place(call.frame), *arguments))


def window(node: plans.Window, execution: PlanExecution, demand: Demand) -> Stream:
    plan = _windows(node)
    columns = plan.input.output
    parts = list(execution.open(plan.input))
    if is_few(*parts):
        rows = list(rows_of(parts, columns, execution))
        for each in plan.nodes:
            rows = interpreter.window(each, rows, execution)
        yield Rows(rows, len(rows))
        return
    for call in (call for each in plan.nodes for call in each.parts(WindowCall)):
        interpreter.frame_offsets(call.frame, execution)
    pipelines = prepared(parts, columns, plan.inputs, execution)
    pipelines = plan.top.added_to(pipelines, execution) if plan.top else pipelines
    partitions = partitions_for(sum(each.work for each in pipelines)) if plan.collect.by else 1
    records = Records(plan.collect, execution, partitions)
    records.fill(pipelines)
    if records.runs.count:
        if not plan.collect.by and plan.keys:
            records = split_if_spilled(records, tuple(plan.keys), execution)
        records.report(node)
        yield Pipeline(
            SortedScan(_EachRow(plan, records.shape), records, is_one_morsel=not plan.collect.by)
        )
