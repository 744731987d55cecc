"""Window functions by their definitions: DataFusion sorts, and each frame is worked out here."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TypeAlias

from ....planner.plan.evaluate import Row, bind
from ....planner.plan.expressions import (
    Column,
    Edge,
    Exclusion,
    Frame,
    FrameBound,
    FrameUnit,
    WindowCall,
)
from ....storage.data import Data
from ....values.datum import Datum
from ....values.errors import SqlError, SqlState
from ....values.functions import overloads
from ....values.functions.declare import Kind
from ....values.functions.windows import WindowRow
from ....values.types import BOOL, Type
from ..engine import Engine
from ..scalar.value import Value
from .definitions import aggregator
from .rows import Order, Rows, rows_of
from .scope import Scope

Offsets: TypeAlias = tuple[Datum, Datum]

_SELF_COMBINING = ("sum", "min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or")


@dataclass(frozen=True, slots=True)
class WindowPart:
    call: WindowCall
    arguments: Sequence[Value]
    filter: Value | None
    offsets: Offsets


def offsets_of(frame: Frame, scope: Scope) -> Offsets:
    def value_of(bound: FrameBound, which: str) -> Datum:
        if bound.offset is None:
            return None
        value = scope.evaluate(bound.offset)
        if value is None:
            raise SqlError(
                SqlState.NULL_VALUE_NOT_ALLOWED, f"frame {which} offset must not be null"
            )
        if frame.unit is not FrameUnit.RANGE and isinstance(value, int) and value < 0:
            state = SqlState.INVALID_PRECEDING_OR_FOLLOWING_SIZE
            raise SqlError(state, f"frame {which} offset must not be negative")
        return value

    return value_of(frame.start, "starting"), value_of(frame.end, "ending")


@dataclass(frozen=True, slots=True)
class _Partition:
    """Sorted rows. Positions count from its first."""

    size: int
    peer_groups: Sequence[range]
    order: Order | None
    sort_values: Sequence[Datum]
    """The values of the first sort key, which RANGE offsets are measured on."""


def compute_in_python(
    rows: Rows,
    partition: Sequence[Value],
    order: Sequence[Order],
    calls: Mapping[Column, WindowPart],
    engine: Engine,
) -> Rows:
    keys = [*map(Order, partition), *order]
    inputs = [each.value for each in keys]
    inputs += [v for each in calls.values() for v in (*each.arguments, each.filter) if v]
    extra = {id(value): Column.new("", value.type) for value in inputs}
    values = {**rows.values, **{extra[id(value)]: value for value in inputs}}
    owed = tuple(each for each in (*keys, *rows.order) if each.value.constant is None)
    columns = list(values)
    data = replace(rows, values=values, order=owed).collect(engine, columns)

    def read(value: Value) -> list[Datum]:
        return data.column(columns.index(extra[id(value)]))

    def keyed(of: Sequence[Value]) -> list[Row]:
        lists = [
            [None if v is None else key(v) for v in read(each)]
            for each in of
            for key in [engine.codec(each.type).key]
        ]
        return list(zip(*lists, strict=True)) if lists else [()] * data.length

    peers = keyed([each.value for each in order])
    sort_values = read(order[0].value) if order else []
    spans = list(_runs(keyed(partition)))
    partitions = [
        _Partition(
            len(span),
            list(_runs(_cut(peers, span))),
            next(iter(order), None),
            _cut(sort_values, span),
        )
        for span in spans
    ]
    for part in calls.values():
        arguments = [read(each) for each in part.arguments]
        kept = read(part.filter) if part.filter else [True] * data.length
        results: list[Datum] = []
        for span, each in zip(spans, partitions, strict=True):
            results += _results(
                part, each, [_cut(a, span) for a in arguments], _cut(kept, span), engine
            )
        data = data.beside(
            Data([part.call.type], [engine.codec(part.call.type).to_column(results)], data.length)
        )
    return rows_of(data, [*columns, *calls], engine, in_order=True)


def _cut(values: Sequence[Datum], span: range) -> Sequence[Datum]:
    return values[span.start : span.stop]


def _runs(keys: Sequence[object]) -> Iterator[range]:
    start = 0
    for _, members in groupby(keys):
        stop = start + len(list(members))
        yield range(start, stop)
        start = stop


def _results(
    part: WindowPart,
    partition: _Partition,
    arguments: Sequence[Sequence[Datum]],
    kept: Sequence[Datum],
    engine: Engine,
) -> Iterator[Datum]:
    call = part.call
    window_rows = _window_rows(part, partition, engine)
    if call.function.kind is Kind.WINDOW:
        types = (each.type for each in call.arguments)
        definition = bind(call.function, types, call.type, engine.environment)
        yield from (definition(row, *arguments) for row in window_rows)
        return
    aggregate = aggregator(call, engine.environment)
    rows: list[Row] = list(zip(*arguments, strict=True)) if arguments else [()] * partition.size
    combines = call.function.name in _SELF_COMBINING and call.arguments[0].type.is_a(call.type)
    before: Sequence[int] | None = None
    result = None
    for row in window_rows:
        frame = row.frame
        if frame != before:
            engine.check_running()
            if combines and (added := _growth(before, frame)) is not None:
                result = aggregate([(result,), *(rows[at] for at in added if kept[at])])
            else:
                result = aggregate([rows[at] for at in frame if kept[at]])
            before = frame
        yield result


def _growth(before: Sequence[int] | None, after: Sequence[int]) -> range | None:
    """The rows that a frame has gained, if it has lost none."""
    if isinstance(before, range) and isinstance(after, range) and before:
        grows = before.start == after.start and before.stop <= after.stop
        return range(before.stop, after.stop) if grows else None
    return None


def _window_rows(part: WindowPart, partition: _Partition, engine: Engine) -> Iterator[WindowRow]:
    frame = part.call.frame
    start_of = _locator(frame.unit, frame.start, part.offsets[0], False, partition, engine)
    stop_of = _locator(frame.unit, frame.end, part.offsets[1], True, partition, engine)
    for number, peers in enumerate(partition.peer_groups):
        for position in peers:
            members: Sequence[int] = range(start_of(position, number), stop_of(position, number))
            match frame.exclusion:
                case Exclusion.CURRENT_ROW:
                    members = [at for at in members if at != position]
                case Exclusion.GROUP:
                    members = [at for at in members if at not in peers]
                case Exclusion.TIES:
                    members = [at for at in members if at == position or at not in peers]
                case Exclusion.NO_OTHERS:
                    pass
            yield WindowRow(position, partition.size, peers, number, members)


def _locator(
    unit: FrameUnit,
    bound: FrameBound,
    offset: Datum,
    is_end: bool,
    partition: _Partition,
    engine: Engine,
) -> Callable[[int, int], int]:
    """From a row and the number of its peer group to where its frame starts or stops."""
    size, groups = partition.size, partition.peer_groups
    if bound.edge in (Edge.UNBOUNDED_PRECEDING, Edge.UNBOUNDED_FOLLOWING):
        return lambda _position, _group: 0 if bound.edge is Edge.UNBOUNDED_PRECEDING else size
    if unit is FrameUnit.RANGE and bound.offset is not None:
        return _range_locator(bound.edge, bound.offset.type, offset, is_end, partition, engine)
    distance = offset if isinstance(offset, int) else 0
    step = (-distance if bound.edge is Edge.PRECEDING else distance) + is_end
    if unit is FrameUnit.ROWS:
        return lambda position, _: min(max(position + step, 0), size)
    return lambda _, at: groups[max(at + step, 0)].start if at + step < len(groups) else size


def _range_locator(
    edge: Edge,
    offset_type: Type,
    offset: Datum,
    is_end: bool,
    partition: _Partition,
    engine: Engine,
) -> Callable[[int, int], int]:
    order, values = partition.order, partition.sort_values
    assert order is not None
    type = order.value.type
    function = next(
        each
        for each in overloads("in_range")
        if each.parameters[0].is_a(type) and each.parameters[2].is_a(offset_type)
    )
    in_range = bind(function, (type, type, offset_type, BOOL, BOOL), BOOL, engine.environment)
    subtract, less = (edge is Edge.PRECEDING) != order.descending, is_end != order.descending

    def locate(position: int, group: int) -> int:
        base, peers = values[position], partition.peer_groups[group]
        if base is None:
            return peers.stop if is_end else peers.start

        def is_past(value: Datum) -> bool:
            if value is None:
                return not order.nulls_first
            return in_range(value, base, offset, subtract, less) != is_end

        return bisect_left(values, True, key=is_past)

    return locate
