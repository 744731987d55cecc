"""Ranks, shifts and exact aggregates over windows, computed on all rows at once with numpy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from ....planner.plan.expressions import Column, Exclusion, FrameUnit
from ....storage.data import same_form
from ....values.codecs import codec
from ....values.kernels import Numbers, compute, from_numpy, to_numpy
from ..engine import new_name
from ..morsels.codes import Codes, combined
from ..morsels.feed import Whole
from ..morsels.spans import Spans, Stretches, frame_edge
from ..morsels.strips import Strip, after_null, chunk_of, strip_of, taken
from ..morsels.tallies import sorted_with_positions
from ..scalar.forms import to_chunk
from ..scalar.keys import is_own_key
from ..scalar.value import Value
from .frames import WindowPart
from .handover import stored_fields
from .results import Results, is_reducible, is_summed, reduced_from
from .rows import Order, Rows

_RANKS = ("row_number", "rank", "dense_rank", "percent_rank", "cume_dist")


def is_spanned(part: WindowPart, most: int) -> bool:
    call, arguments = part.call, part.arguments
    name = call.function.name
    if name in _RANKS:
        return True
    is_picked = bool(arguments and arguments[0].name) and same_form(arguments[0].type, call.type)
    if name in ("lag", "lead"):
        return is_picked and len(arguments) < 3 and _shift(part) is not None
    has_distance = call.frame.unit is FrameUnit.RANGE and part.offsets != (None, None)
    if has_distance or call.frame.exclusion is not Exclusion.NO_OTHERS:
        return False
    if name in ("first_value", "last_value"):
        return is_picked
    if name == "count":
        return all(each.name or not each.nullable for each in arguments)
    return is_picked and is_reducible(name, arguments[0], call.type, most)


def _shift(part: WindowPart) -> int | None:
    offset = part.arguments[1].datum if part.arguments[1:] else 1
    sign = -1 if part.call.function.name == "lag" else 1
    return sign * offset if isinstance(offset, int) else None


def spanned(
    rows: Rows,
    whole: Whole,
    partition: Sequence[Value],
    order: Sequence[Order],
    parts: Mapping[Column, WindowPart],
) -> Rows:
    """`whole` has the `rows`. An order that they owe settles ties."""
    assert rows.feed is not None
    engine = rows.feed.engine

    def codes(keys: Sequence[Order]) -> Codes:
        return combined([_codes(whole, each) for each in keys if each.value.name], whole.length)

    outer = codes([Order(each) for each in partition])
    inner = combined([outer, codes(order)], whole.length) if order else outer
    every = combined([inner, codes(rows.order)], whole.length) if rows.order else inner
    _, positions = sorted_with_positions(*every)
    window = _Window(whole, positions, outer.numbers, inner.numbers, Results(engine))
    values: dict[Column, Value] = {}
    for column, part in parts.items():
        engine.check_running()
        values[column] = window.value(part)
    fields = stored_fields(values.values())
    strips = {
        name: strip_of(window.results.vectors[name], numeric=field.numeric)
        for name, field in fields.items()
    }
    feed = Whole(strips, fields, whole.length).feed(engine, beside=whole, rows=positions)
    return Rows(feed, {**rows.values, **values}, whole.length, feed.parallel)


def _codes(whole: Whole, key: Order) -> Codes:
    value = key.value
    if isinstance(strip := whole.strips[value.names[0]], np.ndarray):
        codes = Codes.of_integers(strip)
    else:
        parts = [chunk_of(whole.strips[name], nullable=True) for name in value.names]
        if not (value.is_integer or is_own_key(value)):
            parts[0] = codec(value.type).key_column(to_chunk(value, parts))
        codes = Codes.of_chunk(parts[0], ordered=True)
    return codes.directed(descending=key.descending, nulls_first=key.nulls_first)


@dataclass(frozen=True)
class _Window:
    whole: Whole
    positions: Numbers | None
    """Where each of the sorted rows is in `whole`, unless they were in order."""
    partition_codes: Numbers
    peer_codes: Numbers
    results: Results

    @cached_property
    def parts(self) -> Stretches:
        return Stretches(cast(Numbers, self.sorted(self.partition_codes)))

    @cached_property
    def peers(self) -> Stretches:
        return Stretches(cast(Numbers, self.sorted(self.peer_codes)))

    def sorted(self, strip: Strip) -> Strip:
        return strip if self.positions is None else taken(strip, self.positions)

    def value(self, part: WindowPart) -> Value:
        name, type = part.call.function.name, part.call.type
        if name in _RANKS:
            return self.results.column(type, from_numpy(self._rank(name)))
        if name in ("lag", "lead"):
            rows = np.arange(self.whole.length) + cast(int, _shift(part))
            return self._picked(part, rows, (rows >= self.parts.starts) & (rows < self.parts.stops))
        starts, stops = frame = self._frame(part)
        if name in ("first_value", "last_value"):
            return self._picked(
                part, starts if name == "first_value" else stops - 1, starts < stops
            )
        argument = next(iter(part.arguments), None)
        if argument is None or argument.name is None:
            return self.results.count(stops - starts)
        strip, counts = self.sorted(self.whole.strips[argument.name]), stops - starts
        if argument.nullable:
            counts = frame.sums(to_numpy(compute("is_valid", chunk_of(strip, nullable=True))))
        if name == "count":
            return self.results.count(counts)
        numbers = reduced_from(name, cast(Numbers, strip), nullable=argument.nullable)
        totals = frame.sums(numbers) if is_summed(name) else frame.maxima(numbers)
        return self.results.total(name, argument, type, totals, counts)

    def _rank(self, name: str) -> Numbers:
        parts = self.parts
        match name:
            case "row_number":
                return np.arange(1, self.whole.length + 1) - parts.starts
            case "rank":
                return self.peers.starts - parts.starts + 1
            case "dense_rank":
                return self.peers.numbers - self.peers.numbers.take(parts.starts) + 1
            case "percent_rank":
                others = np.maximum(parts.stops - parts.starts - 1, 1)
                return (self.peers.starts - parts.starts) / others
            case _:
                return (self.peers.stops - parts.starts) / (parts.stops - parts.starts)

    def _frame(self, part: WindowPart) -> Spans:
        frame = part.call.frame
        starts, stops = (
            frame_edge(
                frame.unit, bound.edge, cast(int, offset or 0), is_end, self.parts, self.peers
            )
            for bound, offset, is_end in zip(
                (frame.start, frame.end), part.offsets, (False, True), strict=True
            )
        )
        return Spans(starts, np.maximum(starts, stops))

    def _picked(self, part: WindowPart, rows: Numbers, exists: Numbers) -> Value:
        """The first argument in these of the sorted rows."""
        argument = part.arguments[0]
        rows = rows if self.positions is None else self.positions.take(rows, mode="clip")
        value = replace(argument.stored_as(new_name()), type=part.call.type, nullable=True)
        for old, new in zip(argument.names, value.names, strict=True):
            strip = taken(after_null(self.whole.strips[old]), (rows + 1) * exists)
            self.results.vectors[new] = chunk_of(strip, nullable=True)
        return value
