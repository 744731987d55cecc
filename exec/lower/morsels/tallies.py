"""Reduces columns of integers by one integer key."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....values.kernels import Numbers
from .strips import concatenated

_CELLS_PER_ROW = 4
"""With no more, a table with a cell for every key in a range is cheaper than a sort."""
_SAMPLE = 256


@dataclass(frozen=True, slots=True)
class Tallies:
    """Rows or groups: a key for each, and columns that are added up or maximized within a key."""

    keys: Numbers
    """None is negative."""
    columns: Sequence[Numbers | None]
    """None stands for a column of ones."""

    @staticmethod
    def appended(parts: Sequence[Tallies]) -> Tallies:
        columns = zip(*(each.columns for each in parts), strict=True)
        return Tallies(
            concatenated([each.keys for each in parts]),
            [None if each[0] is None else concatenated(each) for each in columns],
        )

    def condensed(self, reducers: Sequence[np.ufunc], size: int) -> Tallies:
        """One row for each key, in their order. The keys are less than `size`."""
        keys = self.keys
        if not len(keys):
            return Tallies(keys, [np.zeros(0, np.int64) for _ in reducers])
        low = 0
        if size > len(keys) // 16:
            if _is_sorted(keys):
                return self._by_runs(keys, None, reducers)
            low = int(keys.min())
            size = int(keys.max()) - low + 1
        addresses = (
            np.subtract(keys, low, dtype=np.intp) if low else keys.astype(np.intp, copy=False)
        )
        if size <= _CELLS_PER_ROW * len(keys):
            condensed = self._by_table(addresses, size, reducers)
        else:
            condensed = self._by_runs(*sorted_with_positions(addresses, size), reducers)
        return Tallies(condensed.keys + low, condensed.columns) if low else condensed

    def head(self, stop: int) -> Tallies:
        return Tallies(self.keys[:stop], [None if it is None else it[:stop] for it in self.columns])

    def _by_runs(
        self, keys: Numbers, order: Numbers | None, reducers: Sequence[np.ufunc]
    ) -> Tallies:
        starts = run_starts(keys)
        lasts = np.append(starts[1:], len(keys)) - 1
        columns: list[Numbers | None] = []
        for column, reducer in zip(self.columns, reducers, strict=True):
            if column is None:
                columns.append(lasts - starts + 1)
                continue
            column = column if order is None else column.take(order, mode="clip")
            if len(starts) == len(keys):
                columns.append(column.astype(np.int64, copy=False))
            elif reducer is np.add:
                # `reduceat` is slow on short runs. A running sum may wrap, but not its differences.
                columns.append(np.diff(column.cumsum(dtype=np.int64).take(lasts), prepend=0))
            else:
                columns.append(reducer.reduceat(column, starts).astype(np.int64, copy=False))
        return Tallies(keys.take(starts, mode="clip").astype(np.int64, copy=False), columns)

    def _by_table(self, addresses: Numbers, size: int, reducers: Sequence[np.ufunc]) -> Tallies:
        if any(each is None for each in self.columns):
            counts = np.bincount(addresses, minlength=size)
        else:
            counts = np.zeros(size, np.bool_)
            counts[addresses] = True
        keys = counts.astype(np.bool_, copy=False).nonzero()[0]
        columns: list[Numbers | None] = []
        for column, reducer in zip(self.columns, reducers, strict=True):
            table = counts
            if column is not None:
                table = np.full(size, identity_of(reducer), np.int64)
                # Its fast loop wants both in one width.
                reducer.at(table, addresses, column.astype(np.int64, copy=False))
            columns.append(table.take(keys, mode="clip"))
        return Tallies(keys, columns)


def identity_of(reducer: np.ufunc) -> int:
    return 0 if reducer is np.add else -(2**63)


def sorted_with_positions(keys: Numbers, size: int) -> tuple[Numbers, Numbers | None]:
    """`keys` from 0 to before `size` in a stable order, and where each was if any has moved."""
    if _is_sorted(keys):
        return keys, None
    bits = len(keys).bit_length()
    if size.bit_length() + bits > 63:
        order = keys.argsort(kind="stable")
        return keys.take(order), order
    # numpy sorts values with vector instructions, several times faster than it sorts positions.
    packed = np.left_shift(keys, bits, dtype=np.int64)
    packed |= np.arange(len(keys))
    packed.sort()
    return packed >> bits, packed & (1 << bits) - 1


def run_starts(keys: Numbers) -> Numbers:
    firsts = np.ones(len(keys), np.bool_)
    np.not_equal(keys[1:], keys[:-1], out=firsts[1:])
    return firsts.nonzero()[0]


def _is_sorted(keys: Numbers) -> bool:
    return not any((some[1:] < some[:-1]).any() for some in (keys[:_SAMPLE], keys))
