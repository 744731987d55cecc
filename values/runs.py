"""Groups of rows that lie end to end in a column, as an aggregate's kernel gets them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from .columns import Chunk
from .kernels import Mask, Numbers, compute, from_numpy, to_numpy

_arrow: Any = pa


@dataclass(frozen=True, slots=True)
class Runs:
    lengths: Numbers

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def offsets(self) -> Numbers:
        """Where each run starts, and then where the last one ends."""
        return np.concatenate(([0], np.cumsum(self.lengths)))

    @property
    def starts(self) -> Numbers:
        return self.offsets[:-1]

    @property
    def numbers(self) -> Numbers:
        """For each row, the number of its run."""
        return np.repeat(np.arange(len(self)), self.lengths)

    def kept(self, rows: Mask) -> Runs:
        """The same runs with only these rows kept, so some runs may be empty."""
        return Runs(np.bincount(self.numbers[rows], minlength=len(self)))

    def firsts(self) -> Mask:
        """For each row, whether it starts a run."""
        return np.diff(self.numbers, prepend=-1) != 0

    def joined(self, pieces: Chunk, separator: str | bytes) -> Chunk:
        """The strings of each run as one. It is NULL if one of them is."""
        lists = _arrow.ListArray.from_arrays(from_numpy(self.offsets.astype(np.int32)), pieces)
        return compute("binary_join", lists, separator)

    def by_length(self) -> Iterator[tuple[Numbers, Numbers]]:
        """For each length, the runs that have it, and a matrix with a line of rows for each."""
        order, starts = np.argsort(self.lengths, kind="stable"), self.starts
        for runs in np.split(order, np.flatnonzero(np.diff(self.lengths[order])) + 1):
            yield runs, starts[runs, None] + np.arange(int(self.lengths[runs[0]]))


def changes(keys: Chunk) -> Mask:
    """For each row, whether its key differs from the one before. NULL equals NULL."""
    differs = np.ones(len(keys), np.bool_)
    if len(keys) > 1:
        missing = to_numpy(compute("is_null", keys))
        unequal = compute("not_equal", keys.slice(1), keys.slice(0, len(keys) - 1))
        differs[1:] = to_numpy(unequal, False) | (missing[1:] != missing[:-1])
    return differs
