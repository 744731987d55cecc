"""Runs operators on rows of Python values, by the definitions alone.

It serves inputs of a few rows, which are done before code could be compiled, and it is the oracle
that compiled code is tested against. So it is written to be plainly right.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from functools import partial
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import Any, cast

from ...planner.plan import operators as plans
from ...planner.plan.evaluate import Row, bind
from ...planner.plan.expressions import (
    AggregateCall,
    Column,
    Comparison,
    Edge,
    Exclusion,
    Expr,
    Frame,
    FrameBound,
    FrameUnit,
    Ref,
    SortKey,
    WindowCall,
)
from ...planner.plan.operators import JoinKind
from ...planner.plan.properties import conjunction, split_join_condition
from ...planner.plan.tree import memoized
from ...values.codecs import codec
from ...values.datum import Datum
from ...values.environment import Environment
from ...values.errors import SqlError, SqlState
from ...values.functions import overloads
from ...values.functions.declare import CallSite, Function, Kind
from ...values.functions.windows import WindowRow
from ...values.types import BOOL, Type
from .execution import PlanExecution, Rows


def key_function(
    expressions: Sequence[Expr], columns: Sequence[Column], execution: PlanExecution
) -> Callable[[Row], tuple[Any, ...]]:
    values = [execution.evaluator(each, columns) for each in expressions]
    identity = identity_of([each.type for each in expressions], execution)
    return lambda row: identity([each(row) for each in values])


def identity_of(
    types: Sequence[Type], execution: PlanExecution
) -> Callable[[Row], tuple[Any, ...]]:
    """From some values to something that is equal where SQL finds them not distinct."""
    keys = [codec(each, execution.environment).key for each in types]
    return lambda row: tuple(
        [None if it is None else key(it) for key, it in zip(keys, row, strict=True)]
    )


def project(node: plans.Project, rows: Iterable[Row], execution: PlanExecution) -> Iterator[Row]:
    columns = node.input.output
    values = [it or execution.evaluator(each, columns) for each, it in _getters(node)]
    return ([each(row) for each in values] for row in rows)


@memoized
def _getters(node: plans.Project) -> list[tuple[Expr, Callable[[Row], Datum] | None]]:
    """Each expression, with what reads it if it is only a column of the input."""
    getters = {Ref(column): itemgetter(at) for at, column in enumerate(node.input.output)}
    return [(it, getters.get(it) if isinstance(it, Ref) else None) for it in node.expressions]


def sort(node: plans.Sort, rows: Iterable[Row], execution: PlanExecution) -> Rows:
    ordered = _sorted(list(rows), node.keys, node.output, execution)
    return Rows(ordered, len(ordered))


def _sorted(
    rows: Sequence[Row],
    keys: Sequence[SortKey],
    columns: Sequence[Column],
    execution: PlanExecution,
) -> list[Row]:
    key_of = key_function([each.expression for each in keys], columns, execution)
    keyed = [(key_of(row), row) for row in rows]
    for at, key in reversed(list(enumerate(keys))):
        null = (key.nulls_first == key.descending) * 2
        keyed.sort(
            key=lambda each, at=at, null=null: (null,) if each[0][at] is None else (1, each[0][at]),
            reverse=key.descending,
        )
    return [row for _, row in keyed]


def join(
    node: plans.Join, lefts: Iterable[Row], rights: Sequence[Row], execution: PlanExecution
) -> Iterator[Row]:
    equalities, rest = split_join_condition(node)
    left_key = key_function([each.left for each in equalities], node.left.output, execution)
    right_key = key_function([each.right for each in equalities], node.right.output, execution)
    strict = [at for at, each in enumerate(equalities) if each.operator is Comparison.EQ]
    holds = execution.evaluator(conjunction(rest), node.left.output + node.right.output)
    places: defaultdict[Hashable, list[int]] = defaultdict(list)
    for place, row in enumerate(rights):
        key = right_key(row)
        if all(key[at] is not None for at in strict):
            places[key].append(place)
    matched: set[int] = set()

    def matches(left: Row) -> Iterator[Row]:
        for place in places.get(left_key(left), ()) if rights else ():
            if holds((*left, *rights[place])):
                matched.add(place)
                yield rights[place]

    for left in lefts:
        yield from joined(node, left, matches(left))
    padding = (
        (None,) * len(node.left.output) if node.kind in (JoinKind.RIGHT, JoinKind.FULL) else ()
    )
    if node.kind in (JoinKind.RIGHT, JoinKind.FULL, JoinKind.RIGHT_ANTI, JoinKind.RIGHT_SEMI):
        wanted = node.kind is JoinKind.RIGHT_SEMI
        yield from ((*padding, *row) for at, row in enumerate(rights) if (at in matched) == wanted)


def joined(node: plans.Join, left: Row, matches: Iterator[Row]) -> Iterator[Row]:
    """What a join gives for one row of its left input."""
    kind, is_matched = node.kind, False
    for right in matches:
        is_matched = True
        if kind in (JoinKind.SEMI, JoinKind.ANTI):
            break
        if kind not in (JoinKind.RIGHT_SEMI, JoinKind.RIGHT_ANTI):
            yield (*left, *right)
    if kind is (JoinKind.SEMI if is_matched else JoinKind.ANTI):
        yield left
    elif not is_matched and kind in (JoinKind.LEFT, JoinKind.FULL):
        yield (*left, *(None,) * len(node.right.output))


def aggregate(
    node: plans.Aggregate, rows: Iterable[Row], execution: PlanExecution
) -> Iterator[Row]:
    columns, key_columns = node.input.output, [each.column for each in node.keys]
    key_values = [execution.evaluator(each.expression, columns) for each in node.keys]
    identity = identity_of([each.type for each in key_columns], execution)
    calls = [_aggregator(it, columns, key_columns, execution) for it in node.parts(AggregateCall)]
    keyed = [([each(row) for each in key_values], row) for row in rows]
    everything = range(len(node.keys))
    for number, members in enumerate(node.grouping_sets or [everything]):
        groups: dict[Hashable, tuple[Row, list[Row]]] = {}
        if not members:
            groups[identity([None] * len(everything))] = [None] * len(everything), []
        for values, row in execution.watched(keyed):
            own = [values[at] if at in members else None for at in everything]
            groups.setdefault(identity(own), (own, []))[1].append(row)
        for own, group in groups.values():
            results = [*own, *(call(own, group) for call in calls)]
            yield [*results, number] if node.set_number else results


def _aggregator(
    call: AggregateCall, columns: Sequence[Column], keys: Sequence[Column], execution: PlanExecution
) -> Callable[[Row, Sequence[Row]], Datum]:
    direct, aggregated = split_arguments(call)
    directs = [execution.evaluator(each, keys) for each in direct]
    arguments = [execution.evaluator(each, columns) for each in aggregated]
    is_kept = execution.evaluator(call.filter, columns) if call.filter else None
    identity = identity_of([each.type for each in aggregated], execution)
    order = order_of(call)
    definition = aggregate_definition(call, execution.environment)

    def result(key: Row, group: Sequence[Row]) -> Datum:
        kept = list(filter(is_kept, group)) if is_kept else group
        kept = _sorted(kept, order, columns, execution) if order else kept
        values: list[Row] = [[each(row) for each in arguments] for row in kept]
        if call.distinct:
            values = [next(alike) for _, alike in groupby(values, identity)]
        return definition([each(key) for each in directs], values)

    return result


def split_arguments(call: AggregateCall) -> tuple[Sequence[Expr], Sequence[Expr]]:
    """Those that a group has once, and those that each of its rows has."""
    if call.function.kind is Kind.ORDERED_SET:
        return call.arguments, [each.expression for each in call.order]
    return (), call.arguments


def order_of(call: AggregateCall) -> tuple[SortKey, ...]:
    """That in which it takes its rows. It puts those together that DISTINCT finds the same."""
    ordered = {each.expression for each in call.order}
    more = (SortKey(each) for each in call.arguments if call.distinct and each not in ordered)
    return (*call.order, *more)


def aggregate_definition(
    call: AggregateCall | WindowCall, environment: Environment
) -> Callable[[Row, Sequence[Row]], Datum]:
    """A function of the direct arguments, and of each row's others."""
    function, types = call.function, tuple(each.type for each in call.arguments)
    site, width = CallSite(environment, types, call.type), len(types)
    if isinstance(call, AggregateCall) and function.kind is Kind.ORDERED_SET:
        ordered, width = tuple(each.expression.type for each in call.order), len(call.order)
        descending = tuple(each.descending for each in call.order)
        nulls_first = tuple(each.nulls_first for each in call.order)
        site = CallSite(environment, types + ordered, call.type, descending, nulls_first)
    definition = partial(function.definition, site) if function.contextual else function.definition

    def result(direct: Row, rows: Sequence[Row]) -> Datum:
        if function.strict:
            rows = [row for row in rows if all(each is not None for each in row)]
        return definition(*direct, *[[row[at] for row in rows] for at in range(width)] or [rows])

    return result


def project_set(
    node: plans.ProjectSet, rows: Iterable[Row], execution: PlanExecution, unread: Set[Column]
) -> Iterator[Row]:
    """The input's columns that are `unread` become NULL: a document may give many results."""
    are_read = [each not in unread for each in node.input.output]
    calls = [_set_call(each, node.input.output, execution) for each in node.calls]
    nulls = [(None,) * len(each.columns) for each in node.calls]
    for row in rows:
        kept = [it if is_read else None for it, is_read in zip(row, are_read, strict=True)]
        for number, results in enumerate(zip_longest(*(call(row) for call in calls)), 1):
            fields = [it for got, null in zip(results, nulls, strict=True) for it in got or null]
            yield [*kept, *fields, number] if node.ordinality else [*kept, *fields]


def spreads(part: plans.SetCall) -> bool:
    """Whether each result is a row whose fields are the columns."""
    type = part.call.type
    return len(part.columns) != 1 or (bool(type.fields) and not part.columns[0].type.is_a(type))


def _set_call(
    part: plans.SetCall, columns: Sequence[Column], execution: PlanExecution
) -> Callable[[Row], Iterable[Row | None]]:
    call = part.call
    arguments = [execution.evaluator(each, columns) for each in call.arguments]
    types = (each.type for each in call.arguments)
    definition = bind(call.function, types, call.type, execution.environment)
    returns_set = call.function.kind is Kind.SET_RETURNING

    def results(row: Row) -> Iterable[Row | None]:
        values = [argument(row) for argument in arguments]
        if call.function.strict and any(value is None for value in values):
            return () if returns_set else [None]
        result = definition(*values)
        found = cast(Iterable[Row | None], result if returns_set else [result])
        return found if spreads(part) else zip(found)

    return results


def window(node: plans.Window, rows: Iterable[Row], execution: PlanExecution) -> list[Row]:
    columns, calls = node.input.output, node.parts(WindowCall)
    offsets = [frame_offsets(each.frame, execution) for each in calls]
    ordered = _sorted(list(rows), (*map(SortKey, node.partition), *node.order), columns, execution)
    peer_key = key_function([each.expression for each in node.order], columns, execution)
    results: list[Row] = []
    for _, members in groupby(ordered, key_function(node.partition, columns, execution)):
        partition, peers = list(members), list[range]()
        for _, alike in groupby(partition, peer_key):
            start = peers[-1].stop if peers else 0
            peers.append(range(start, start + len(list(alike))))
        added = [
            _window_call(
                call, _Frames(node, call.frame, own, partition, peers, execution), execution
            )
            for call, own in zip(calls, offsets, strict=True)
        ]
        results += ((*row, *more) for row, *more in zip(partition, *added, strict=True))
    return results


def frame_offsets(frame: Frame, execution: PlanExecution) -> tuple[Datum, Datum]:
    def value_of(bound: FrameBound, which: str) -> Datum:
        if bound.offset is None:
            return None
        value = execution.value_of(bound.offset)
        if value is None:
            raise SqlError(
                SqlState.NULL_VALUE_NOT_ALLOWED, f"frame {which} offset must not be null"
            )
        if frame.unit is not FrameUnit.RANGE and isinstance(value, int) and value < 0:
            state = SqlState.INVALID_PRECEDING_OR_FOLLOWING_SIZE
            raise SqlError(state, f"frame {which} offset must not be negative")
        return value

    return value_of(frame.start, "starting"), value_of(frame.end, "ending")


def in_range_function(type: Type, offset: Type) -> Function:
    return next(
        each
        for each in overloads("in_range")
        if each.parameters[0].is_a(type) and each.parameters[2].is_a(offset)
    )


class _Frames:
    """Each row of a sorted partition, with its frame."""

    def __init__(
        self,
        node: plans.Window,
        frame: Frame,
        offsets: tuple[Datum, Datum],
        rows: Sequence[Row],
        peers: Sequence[range],
        execution: PlanExecution,
    ) -> None:
        self.node, self.rows = node, rows
        self._frame, self._offsets, self._peers, self._execution = frame, offsets, peers, execution

    def __iter__(self) -> Iterator[WindowRow]:
        frame = self._frame
        start_of = self._locator(frame.start, self._offsets[0], is_end=False)
        stop_of = self._locator(frame.end, self._offsets[1], is_end=True)
        for number, peers in enumerate(self._peers):
            for position in peers:
                members: Sequence[int] = range(
                    start_of(position, number), stop_of(position, number)
                )
                match frame.exclusion:
                    case Exclusion.CURRENT_ROW:
                        members = [at for at in members if at != position]
                    case Exclusion.GROUP:
                        members = [at for at in members if at not in peers]
                    case Exclusion.TIES:
                        members = [at for at in members if at == position or at not in peers]
                    case Exclusion.NO_OTHERS:
                        pass
                yield WindowRow(position, len(self.rows), peers, number, members)

    def _locator(
        self, bound: FrameBound, offset: Datum, *, is_end: bool
    ) -> Callable[[int, int], int]:
        """From a row and the number of its peer group to where its frame starts or stops."""
        size, groups, unit = len(self.rows), self._peers, self._frame.unit
        if bound.edge in (Edge.UNBOUNDED_PRECEDING, Edge.UNBOUNDED_FOLLOWING):
            return lambda _position, _group: 0 if bound.edge is Edge.UNBOUNDED_PRECEDING else size
        if unit is FrameUnit.RANGE and bound.offset is not None:
            return self._range_locator(bound.edge, bound.offset.type, offset, is_end=is_end)
        distance = offset if isinstance(offset, int) else 0
        step = (-distance if bound.edge is Edge.PRECEDING else distance) + is_end
        if unit is FrameUnit.ROWS:
            return lambda position, _: min(max(position + step, 0), size)
        return lambda _, at: groups[max(at + step, 0)].start if at + step < len(groups) else size

    def _range_locator(
        self, edge: Edge, offset_type: Type, offset: Datum, *, is_end: bool
    ) -> Callable[[int, int], int]:
        order, execution = self.node.order[0], self._execution
        values = list(map(execution.evaluator(order.expression, self.node.input.output), self.rows))
        type = order.expression.type
        types = (type, type, offset_type, BOOL, BOOL)
        in_range = bind(in_range_function(type, offset_type), types, BOOL, execution.environment)
        subtract, less = (edge is Edge.PRECEDING) != order.descending, is_end != order.descending

        def locate(position: int, group: int) -> int:
            base, peers = values[position], self._peers[group]
            if base is None:
                return peers.stop if is_end else peers.start

            def is_past(value: Datum) -> bool:
                if value is None:
                    return not order.nulls_first
                return in_range(value, base, offset, subtract, less) != is_end

            return bisect_left(values, True, key=is_past)

        return locate


def _window_call(call: WindowCall, frames: _Frames, execution: PlanExecution) -> Iterator[Datum]:
    columns, rows = frames.node.input.output, frames.rows
    is_kept = execution.evaluator(call.filter, columns) if call.filter else None
    arguments = [execution.evaluator(each, columns) for each in call.arguments]
    values = [
        [each(row) for each in arguments] if not is_kept or is_kept(row) else None for row in rows
    ]
    if call.function.kind is Kind.WINDOW:
        types = (each.type for each in call.arguments)
        definition = bind(call.function, types, call.type, execution.environment)
        lists = [[row[at] for row in values if row] for at in range(len(arguments))]
        yield from (definition(row, *lists) for row in frames)
        return
    aggregate = aggregate_definition(call, execution.environment)
    for frame, alike in groupby(frames, lambda row: row.frame):
        execution.environment.check_cancelled()
        result = aggregate((), [row for at in frame if (row := values[at]) is not None])
        yield from (result for _ in alike)
