"""Spares a sort under a limit the rows that cannot be among its first."""

from dataclasses import replace

import numpy as np

from ....values.kernels import Mask
from ..morsels.blocks import Block
from .rows import Rows

_FEWEST_DROPPED = 8
"""A block is looked at only if it has this many rows for each that is wanted."""
_SAMPLE_STEP = 16


def near_the_top(rows: Rows, count: int) -> Rows:
    """`rows`, less some that have `count` others ahead of them by the first sort key."""
    if not (rows.feed and rows.order):
        return rows
    value, descending, nulls_first = rows.order[0]
    field = rows.feed.fields[value.names[0]]
    if not field.numeric:
        return rows

    def keep(block: Block) -> list[Block]:
        if block.count < _FEWEST_DROPPED * count:
            return [block]
        block = block.settled()
        return [block.where(contenders(block))]

    def contenders(block: Block) -> Mask:
        keys = block.numbers(field)
        if field.nullable and nulls_first == descending:
            keys = keys - 1  # NULL wraps round to the other end.
        keys = ~keys if descending else keys
        # The count-th of some rows is no nearer the top than that of all.
        some = keys[::_SAMPLE_STEP] if len(keys) > _SAMPLE_STEP**2 * count else keys
        return keys <= np.partition(some, count - 1)[count - 1]

    return replace(rows, source=rows.feed.then(keep))
