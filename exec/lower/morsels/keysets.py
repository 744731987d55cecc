"""Sets of integers that lie near enough to each other for a table with a cell for every value."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....values.kernels import Mask, Numbers
from ..scalar.value import Bounds
from .ranges import within
from .strips import looked_up

_SMALL_TABLE = 1 << 20
"""Cells. The cache holds about so many."""


@dataclass(frozen=True, slots=True)
class Probe:
    """What is known of the keys that will be looked up."""

    bounds: Bounds
    nullable: bool


class KeySet:
    """Its tables have an empty cell at each end, to which clipping sends NULL and other strays."""

    def __init__(self, keys: Numbers, bounds: Bounds, probe: Probe) -> None:
        self._bounds, self._probe = bounds, probe
        # Clipping branches, so it is slow if many keys need it.
        fits = probe.bounds.width <= max(_SMALL_TABLE, 2 * bounds.width)
        reach = probe.bounds if fits else bounds
        self._base = 0 if 0 < reach.low <= reach.width else reach.low - 1
        self._is_direct = fits and not self._base and not probe.nullable
        self.size = reach.high - self._base + 2
        self._present = np.zeros(self.size + -self.size % 64, np.bool_)
        self._present[self.addresses(keys)] = True
        self.count = int(np.count_nonzero(self._present))

    @property
    def passing_share(self) -> float:
        """A guess at how many of the keys that are looked up it has. 1 if that is certain."""
        return self.count / (self._probe.bounds.width + self._probe.nullable)

    @property
    def is_sparse(self) -> bool:
        """Whether a table of rows by address would cost more to fill than `ranks` to compute."""
        return self.size > max(_SMALL_TABLE, 2 * self.count)

    def addresses(self, keys: Numbers) -> Numbers:
        if self._base:
            return np.subtract(keys, self._base, dtype=np.intp)
        return keys.astype(np.intp, copy=False)

    def contains(self, keys: Numbers) -> Mask:
        if self.count == self._bounds.width:
            return within(keys, self._bounds)
        if self._is_direct:
            return looked_up(self._present, keys)
        return self._present.take(self.addresses(keys), mode="clip")

    def ranks(self, addresses: Numbers) -> Numbers:
        """The place of each among those that are here, counted from 1, or else 0."""
        words, before = self._bits
        addresses = addresses.clip(0, self.size - 1)
        places = addresses >> 6
        # With the bits after its own shifted out, an address's bit is the sign.
        upto = words.take(places, mode="clip") << (~addresses & 63)
        ranks = before.take(places, mode="clip")
        ranks += np.bitwise_count(upto.view(np.uint64))
        ranks *= upto < 0
        return ranks

    @cached_property
    def _bits(self) -> tuple[Numbers, Numbers]:
        words = np.packbits(self._present, bitorder="little").view("<u8")
        counts = np.bitwise_count(words).astype(np.int64)
        return words.view("<i8"), counts.cumsum() - counts
