"""Groups a feed by several keys, which are packed as the digits of one integer.

A key that a join has brought in is not looked at row by row. The rows are grouped by the held row
that they were joined to, and only those groups are then grouped by their values.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....native.threads import CORES
from ....values.kernels import Numbers, compute, to_numpy
from ..engine import Overflow
from ..scalar.value import Bounds
from .blocks import Block, Field
from .codes import MOST_COMBINATIONS, Codes, combined
from .feed import Feed
from .strips import DTYPES, Strip, after_null, concatenated, null_of, taken
from .tallies import Tallies, identity_of

_MOST_PENDING = 1 << 21
_DENSE = 0.75
"""From this share of a block's rows on, it is cheaper to tally the others too than to gather."""


@dataclass(frozen=True, slots=True)
class Key:
    field: Field
    bounds: Bounds


@dataclass(frozen=True, slots=True, eq=False)
class Measure:
    reducer: np.ufunc
    read: Callable[[Block], Numbers] | None
    """None counts the rows."""


@dataclass(frozen=True, slots=True)
class Groups:
    """The groups of one grouping set after those of another."""

    keys: Sequence[Strip]
    measures: Sequence[Numbers]
    distinct_counts: Numbers
    set_numbers: Numbers


@dataclass(frozen=True, slots=True)
class _Digit:
    field: Field
    low: int
    """The value for which the digit is 0. If the field has NULLs, it stands for them."""
    count: int

    @staticmethod
    def of(field: Field, bounds: Bounds) -> "_Digit":
        low = bounds.low - field.nullable
        return _Digit(field, low, bounds.high - low + 1)

    def values(self, digits: Numbers) -> Numbers:
        dtype = DTYPES[self.field.arrow]
        values = (digits + self.low).astype(dtype, copy=False)
        if self.field.nullable:
            values[digits == 0] = null_of(dtype)
        return values


def grouped(
    feed: Feed,
    keys: Sequence[Key],
    sets: Sequence[Sequence[int]],
    measures: Sequence[Measure],
    distinct: Key | None,
) -> Groups | None:
    """`distinct` is the key whose values are counted. None if the keys have too many digits."""
    every = [*keys, *filter(None, [distinct])]
    slots = {
        it.field.origin[0]: it.field.origin[1]
        for it in every
        if not it.field.numeric and it.field.origin
    }
    digit_of = [_digit_for(each, slots) for each in every]
    digits = list(dict.fromkeys(digit_of))
    if math.prod(each.count for each in digits) >= MOST_COMBINATIONS:
        return None
    reducers = [each.reducer for each in measures]
    tallies = _tallied(feed, digits, measures)
    unpacked = _unpacked(tallies.keys, digits)

    def strip(at: int, rows: Numbers | None = None) -> Strip:
        """The values of a key, in these rows of the tallies."""
        digit, origin = digit_of[at], every[at].field.origin
        numbers = unpacked[digit] if rows is None else unpacked[digit].take(rows)
        by_slot = origin and origin[0] is digit.field
        return taken(origin[1], numbers) if origin and by_slot else digit.values(numbers)

    columns = [np.asarray(each) for each in tallies.columns]
    if keys and not slots and not distinct and [*map(list, sets)] == [[*range(len(keys))]]:
        zeros = np.zeros(len(tallies.keys), np.int64)
        return Groups([strip(at) for at in range(len(keys))], columns, zeros, zeros)

    codes = [
        _codes(key, digit, unpacked[digit]) for key, digit in zip(every, digit_of, strict=True)
    ]
    counted = (codes[-1], _are_present(strip(len(keys)))) if distinct else None
    parts = [
        _regrouped([codes[at] for at in each], columns, reducers, counted, len(tallies.keys))
        for each in sets
    ]
    strips = [
        concatenated(
            [
                strip(at, rows) if at in each else _nulls(strip(at, rows[:0]), len(rows))
                for each, (rows, *_) in zip(sets, parts, strict=True)
            ]
        )
        for at in range(len(keys))
    ]
    _, counts, *totals = (np.concatenate(each) for each in zip(*parts, strict=True))
    numbers = np.repeat(np.arange(len(sets)), [len(each[0]) for each in parts])
    return Groups(strips, totals, counts, numbers)


def _digit_for(key: Key, slots: dict[Field, Strip]) -> _Digit:
    origin = key.field.origin
    if origin and origin[0] in slots:
        return _Digit(origin[0], 0, max(len(origin[1]), 1))
    return _Digit.of(key.field, key.bounds)


def _tallied(feed: Feed, digits: Sequence[_Digit], measures: Sequence[Measure]) -> Tallies:
    size, reducers = math.prod(each.count for each in digits), [it.reducer for it in measures]

    def condensed(parts: Sequence[Tallies]) -> Tallies:
        # The key past the last is that of the rows that a mask has left out.
        return Tallies.appended(parts).condensed(reducers, size + 1)

    most = feed.engine.budget.operator // (8 * (len(measures) + 1))
    kept: list[int] = []

    def tally(blocks: Iterator[Block]) -> list[Tallies]:
        done: list[Tallies] = []
        pending: list[Tallies] = []
        for block in blocks:
            if not digits:
                done.append(_totals(block, measures))
                continue
            pending.append(_rows_of(block, digits, measures, size))
            if sum(len(each.keys) for each in pending) >= min(2 * size, _MOST_PENDING, most // 4):
                done.append(condensed(pending))
                pending = []
            if len(done) > 8 and sum(len(each.keys) for each in done[1:]) > len(done[0].keys):
                done = [condensed(done)]
            if sum(kept) + sum(len(each.keys) for each in done) > most:
                raise Overflow
        done = [*done, condensed(pending)] if pending else done
        kept.append(sum(len(each.keys) for each in done))
        return done

    parts = [part for each in feed.fold(tally, _share(feed, size)) for part in each]
    none = np.zeros(0, np.int64)
    tallies = (
        parts[0] if len(parts) == 1 else condensed(parts or [Tallies(none, [none] * len(measures))])
    )
    return tallies.head(-1) if len(tallies.keys) and tallies.keys[-1] == size else tallies


def _share(feed: Feed, size: int) -> int:
    """How many morsels to tally together: more, if their rows would each make a group."""
    return 1 if size < 1 << 17 else max(1, min(4, len(feed.morsels) // (2 * CORES)))


def _totals(block: Block, measures: Sequence[Measure]) -> Tallies:
    if any(each.read for each in measures):
        block = block.settled()
    totals = [
        it.reducer.reduce(it.read(block), dtype=np.int64) if it.read else block.count
        for it in measures
    ]
    return Tallies(np.zeros(1, np.int64), [np.array([each], np.int64) for each in totals])


def _rows_of(
    block: Block, digits: Sequence[_Digit], measures: Sequence[Measure], size: int
) -> Tallies:
    block = block if block.count >= _DENSE * block.length else block.settled()
    dtype = next(each for each in DTYPES.values() if size < -null_of(each))
    packed: Any = None
    for digit in digits:
        numbers = block.numbers(digit.field)
        numbers = np.maximum(numbers, digit.low) if digit.field.nullable else numbers
        if digit.low:
            numbers = np.subtract(numbers, digit.low, dtype=np.promote_types(numbers.dtype, dtype))
        numbers = numbers.astype(dtype, copy=False)
        packed = numbers if packed is None else packed * dtype.type(digit.count) + numbers
    if block.mask is not None:
        packed = np.maximum(packed, ~block.mask * dtype.type(size))
    return Tallies(packed, [each.read and each.read(block) for each in measures])


def _unpacked(keys: Numbers, digits: Sequence[_Digit]) -> dict[_Digit, Numbers]:
    unpacked: dict[_Digit, Numbers] = {}
    for digit in reversed(digits[1:]):
        quotients = keys // digit.count
        unpacked[digit], keys = keys - quotients * digit.count, quotients
    return unpacked | dict.fromkeys(digits[:1], keys)


def _codes(key: Key, digit: _Digit, digits: Numbers) -> Codes:
    """Of the key's value in each tally."""
    origin = key.field.origin
    if origin is None or origin[0] is not digit.field:
        return Codes(digits, digit.count)
    used = np.zeros(digit.count, np.bool_)
    used[digits] = True
    slots = used.nonzero()[0]
    values = origin[1] if len(slots) == len(origin[1]) else taken(origin[1], slots)
    if isinstance(values, np.ndarray):
        codes = Codes.of_integers(values)
    else:
        codes = Codes.of_chunk(values, ordered=False)
    table = np.zeros(digit.count, np.int64)
    table[slots] = codes.numbers
    return Codes(table.take(digits), codes.size)


def _regrouped(
    codes: Sequence[Codes],
    columns: Sequence[Numbers],
    reducers: Sequence[np.ufunc],
    counted: tuple[Codes, Numbers] | None,
    length: int,
) -> list[Numbers]:
    """For each group: one of its tallies, its count of distinct values, and its measures."""
    if not length and not codes:
        return [np.array([each]) for each in (0, 0, *map(identity_of, reducers))]
    (keys, size), rows = combined(codes, length), np.arange(length)
    firsts = np.zeros(length, np.int64)
    if counted:
        pairs, pair_count = combined([Codes(keys, size), counted[0]], length)
        [chosen] = Tallies(pairs, [rows]).condensed([np.maximum], pair_count).columns
        firsts[chosen] = 1
        firsts *= counted[1]
    groups = Tallies(keys, [rows, firsts, *columns]).condensed(
        [np.maximum, np.add, *reducers], size
    )
    return [np.asarray(each) for each in groups.columns]


def _are_present(strip: Strip) -> Numbers:
    if isinstance(strip, np.ndarray):
        return strip != null_of(strip)
    return to_numpy(compute("is_valid", strip))


def _nulls(empty: Strip, length: int) -> Strip:
    return taken(after_null(empty), np.zeros(length, np.intp))
