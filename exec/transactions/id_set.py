"""An immutable set of row ids that grows cheaply, by one id or by millions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...storage.arrays import Integers, Mask, distinct, is_among, joined


@dataclass(frozen=True, slots=True)
class IdSet:
    runs: tuple[Integers, ...] = ()
    """Sorted, without an id in common, and each at most half as long as the one before."""

    def __bool__(self) -> bool:
        return bool(self.runs)

    def contains(self, ids: Integers) -> Mask:
        found = np.zeros(len(ids), np.bool_)
        for run in self.runs:
            found |= is_among(ids, run)
        return found

    def adding(self, ids: Integers) -> IdSet:
        new = distinct(ids[~self.contains(ids)] if self.runs else ids)
        if not len(new):
            return self
        runs = list(self.runs)
        while runs and len(runs[-1]) < 2 * len(new):
            new = np.sort(np.concatenate([runs.pop(), new]), kind="stable")
        return IdSet((*runs, new))

    def ordered(self) -> Integers:
        ids = joined(self.runs)
        return np.sort(ids, kind="stable") if len(self.runs) > 1 else ids


NO_IDS = IdSet()
