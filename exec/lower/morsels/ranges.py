"""Tests integers against ranges. NULL is in none."""

from collections.abc import Sequence

import numpy as np

from ....values.kernels import Mask, Numbers
from ..scalar.value import Bounds
from .strips import null_of

_MOST_RANGES = 6
_LARGEST_TABLE = 1 << 22


def within(numbers: Numbers, bounds: Bounds, greatest: int | None = None) -> Mask:
    """`greatest` is a value that none of `numbers` exceeds."""
    limit = -null_of(numbers) - 1
    low, high = max(bounds.low, -limit), min(bounds.high, limit)
    if low > high:
        return np.zeros(len(numbers), np.bool_)
    if low == high:
        return numbers == low
    mask = numbers >= low
    if high < (limit if greatest is None else greatest):
        mask &= numbers <= high
    return mask


class Ranges:
    """Ordered ranges that do not overlap, to test values within `bounds` against."""

    def __init__(self, ranges: Sequence[Bounds], bounds: Bounds, *, nullable: bool) -> None:
        self._ranges = [
            Bounds(max(low, bounds.low), min(high, bounds.high))
            for low, high in ranges
            if max(low, bounds.low) <= min(high, bounds.high)
        ]
        self._bounds, self._nullable = bounds, nullable
        self._table: Mask | None = None
        if len(self._ranges) > _MOST_RANGES:
            self._base = self._ranges[0].low - 1
            if (size := self._ranges[-1].high - self._base + 2) <= _LARGEST_TABLE:
                self._table = np.zeros(size, np.bool_)
                for low, high in self._ranges:
                    self._table[low - self._base : high - self._base + 1] = True

    def contain(self, numbers: Numbers) -> Mask:
        if self._table is not None:
            return self._table.take(np.subtract(numbers, self._base, dtype=np.intp), mode="clip")
        if len(self._ranges) > _MOST_RANGES:
            lows, highs = np.array(self._ranges, np.int64).T
            places = lows.searchsorted(numbers, "right")
            return (places > 0) & (numbers <= highs.take(places - 1))
        first, *others = self._ranges or [Bounds(1, 0)]
        if first.low == self._bounds.low and not self._nullable and self._ranges:
            mask = numbers <= min(first.high, -null_of(numbers) - 1)
        else:
            mask = within(numbers, first, self._bounds.high)
        for each in others:
            mask |= within(numbers, each, self._bounds.high)
        return mask


def complement(ranges: Sequence[Bounds], bounds: Bounds) -> list[Bounds]:
    lows = [bounds.low, *(each.high + 1 for each in ranges)]
    highs = [*(each.low - 1 for each in ranges), bounds.high]
    return [Bounds(low, high) for low, high in zip(lows, highs, strict=True) if low <= high]
