"""Finds the rows of a join's held side by their integer keys."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ....values.kernels import Mask, Numbers
from ..scalar.value import Bounds
from .keysets import KeySet, Probe
from .ranges import within
from .tallies import run_starts, sorted_with_positions

_MOST_CELLS = 1 << 26
_CELLS_PER_ROW = 32
"""A `KeySet` pays if it has no more for each row that is joined."""
_PAIRS_AT_ONCE = 1 << 19
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, slots=True)
class _Runs:
    table: Numbers
    """The number of each address's run. Run 0 is empty."""
    starts: Numbers
    lengths: Numbers
    rows: Numbers


class Index:
    """Rows with one address form a run. If the index is not `exact`, their keys may differ."""

    def __init__(self, keys: Sequence[Numbers], probes: Sequence[Probe], probe_rows: int) -> None:
        matchable = np.logical_and.reduce(
            [within(key, probe.bounds) for key, probe in zip(keys, probes, strict=True)]
        )
        self._rows = matchable.nonzero()[0]
        self._keys = [it if len(it) == len(self._rows) else it.take(self._rows) for it in keys]
        most_cells = min(_CELLS_PER_ROW * (len(matchable) + probe_rows + 2048), _MOST_CELLS)
        self._sets: dict[int, KeySet] = {}
        for at, (key, probe) in enumerate(zip(self._keys, probes, strict=True)):
            if len(key) and (bounds := Bounds(int(key.min()), int(key.max()))).width <= most_cells:
                self._sets[at] = KeySet(key, bounds, probe)
        unique = [at for at, each in self._sets.items() if each.count == len(self._rows)]
        self.unique = bool(unique)
        """No address has two rows."""
        self.exact = len(keys) == len(self._sets) == 1
        self.direct = unique[0] if unique else 0 if self.exact else None
        """The position of the key that is the address. Without one, that is a hash of them all."""
        self._hash_bits = (4 * len(self._rows)).bit_length()

    @property
    def is_empty(self) -> bool:
        return not len(self._rows)

    def prepare(self) -> int:
        """Build what `slots` or `pairs` need, and give the most rows that one address has."""
        if self.unique:
            return min(len(self._slots), 1)
        return 1 if self.is_empty else int(self._runs.lengths.max())

    def sieves(self) -> list[tuple[int, Callable[[Numbers], Mask]]]:
        """Tests that rule out rows by one key, the strictest first. They include the direct one."""
        shares = sorted((each.passing_share, at) for at, each in self._sets.items())
        return [
            (at, self._sets[at].contains)
            for share, at in shares
            if share < (1 if at == self.direct else 0.5)
        ]

    def contains(self, keys: Numbers) -> Mask:
        """For an exact index."""
        return self._sets[0].contains(keys)

    def slots(self, keys: Sequence[Numbers]) -> Numbers:
        """For a unique index: the row with each address, or else row 0."""
        return self._slots.take(self._addresses(keys), mode="clip")

    def pairs(self, keys: Sequence[Numbers]) -> Iterator[tuple[Numbers, Numbers]]:
        """Positions in `keys` beside the rows with their addresses, some at a time."""
        runs = self._runs
        numbers = runs.table.take(self._addresses(keys), mode="clip")
        found = (numbers != 0).nonzero()[0]
        numbers = numbers.take(found).astype(np.intp)
        starts, lengths = runs.starts.take(numbers), runs.lengths.take(numbers)
        ends = lengths.cumsum()
        cuts = ends.searchsorted(np.arange(_PAIRS_AT_ONCE, ends[-1:].sum(), _PAIRS_AT_ONCE))
        for first, last in pairwise([0, *cuts.tolist(), len(found)]):
            if first < last:
                some = slice(first, last)
                offsets = ends[some] - lengths[some]
                owners = np.repeat(np.arange(last - first), lengths[some])
                shifts: Any = starts[some] - offsets
                places: Any = shifts.take(owners, mode="clip")
                places += np.arange(int(offsets[0]), int(ends[last - 1]))
                yield found[some].take(owners, mode="clip"), runs.rows.take(places, mode="clip")

    def _addresses(self, keys: Sequence[Numbers]) -> Numbers:
        if self.direct is not None:
            direct = self._sets[self.direct]
            addresses = direct.addresses(keys[self.direct])
            return direct.ranks(addresses) if direct.is_sparse else addresses
        mixed = keys[0].astype(np.uint64) * _GOLDEN
        for each in keys[1:]:
            mixed ^= mixed >> 32
            mixed += each.astype(np.uint64)
            mixed *= _GOLDEN
        mixed >>= 64 - self._hash_bits
        return mixed.view(np.intp)

    @property
    def _address_count(self) -> int:
        if self.direct is None:
            return 1 << self._hash_bits
        direct = self._sets[self.direct]
        return direct.count + 1 if direct.is_sparse else direct.size

    @cached_property
    def _slots(self) -> Numbers:
        table = np.zeros(self._address_count, np.intp)
        table[self._addresses(self._keys)] = self._rows
        return table

    @cached_property
    def _runs(self) -> _Runs:
        addresses, order = sorted_with_positions(self._addresses(self._keys), self._address_count)
        starts = run_starts(addresses)
        table = np.zeros(self._address_count, np.int32)
        table[addresses.take(starts)] = np.arange(1, len(starts) + 1)
        lengths = np.diff(starts, append=len(addresses))
        rows = self._rows if order is None else self._rows.take(order)
        return _Runs(table, np.append(0, starts), np.append(0, lengths), rows)
