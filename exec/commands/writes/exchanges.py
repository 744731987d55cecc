"""Updates in which rows take each other's keys.

PostgreSQL checks a unique key after each row, so whether `SET id = id + 1` succeeds depends on the
order of the rows. Here it succeeds if any order would. None does if rows hand keys round in a ring.
"""

import numpy as np

from ....storage.arrays import Integers
from ....storage.segment import MemorySegment
from .batch import Batch
from .constraints import Unique
from .violations import Violations


def refuse_rings(unique: Unique, old: Batch, new: Batch, violations: Violations) -> None:
    """`old` and `new` are the same rows, in the same order."""
    if len(new) < 2:
        return
    keys = new.keys(unique.definition)
    # Several takers of one key are refused later. Here they would multiply the matches.
    if not len(keys) or len(keys.repeated()):
        return
    takers, holders = MemorySegment(old.stored()).find(unique.definition, keys)
    moves = np.not_equal(keys.rows[takers], holders).nonzero()[0]
    if len(ringed := _in_rings(keys.rows[takers[moves]], holders[moves], len(new))):
        raise violations.duplicate(unique, keys, int(keys.rows.searchsorted(int(ringed[0]))))


def _in_rings(sources: Integers, targets: Integers, count: int) -> Integers:
    """The nodes from which the edges lead on for ever. No node has two edges."""
    ahead = np.full(count + 1, count)
    ahead[sources] = targets
    for _ in range(len(sources).bit_length()):
        ahead = ahead[ahead]
    return (ahead != count).nonzero()[0]
