"""A row's `ctid`, which follows from its row id and is ordered as that is.

No offset is 0, as in PostgreSQL: clients cut a table into ranges that share the bound `(block,0)`.
"""

from ..codecs.tuple_ids import OFFSET_BITS, OFFSET_MASK
from ..columns import Chunk
from ..kernels import compute
from ..types import INT8, TID
from .declare import syntax

_ROW_BITS = 11
_BLOCK_ROWS = 2**_ROW_BITS
"""PostgreSQL's greatest offset. The blocks last for 8 trillion row ids."""


def _ctid_column(row_ids: Chunk) -> Chunk:
    places = compute("subtract", row_ids, 1)
    blocks = compute("shift_left", compute("shift_right", places, _ROW_BITS), OFFSET_BITS)
    return compute(
        "add", compute("add", blocks, 1), compute("bit_wise_and", places, _BLOCK_ROWS - 1)
    )


@syntax("$ctid", [INT8], TID, can_fail=False, kernel=_ctid_column)
def ctid(row_id: int) -> int:
    block, place = divmod(row_id - 1, _BLOCK_ROWS)
    return block << OFFSET_BITS | place + 1


@syntax("$last_row_id", [TID], INT8, can_fail=False)
def last_row_id(bound: int) -> int:
    """The greatest row id whose ctid is at most `bound`."""
    return (bound >> OFFSET_BITS) * _BLOCK_ROWS + min(bound & OFFSET_MASK, _BLOCK_ROWS)


@syntax("$first_row_id", [TID], INT8, can_fail=False)
def first_row_id(bound: int) -> int:
    """The least row id whose ctid is at least `bound`."""
    return last_row_id(bound - 1) + 1 if bound else 1


@syntax("$row_id", [TID], INT8, can_fail=False)
def row_id_of(value: int) -> int:
    """0, which no row has, if `value` cannot be a ctid."""
    return last_row_id(value) if 1 <= value & OFFSET_MASK <= _BLOCK_ROWS else 0
