"""Reading a whole column of text as jsonb, for loads and files."""

from contextlib import closing, suppress

import numpy as np
import pyarrow as pa

from ...native.arenas import Mark, TooLongError
from ...native.code import Code
from ...native.memory import PADDING, Account, Limits, OutOfMemoryError, Pinned
from ...native.registers import Int
from ...native.routines import routine
from ...native.strings import Text
from ...native.tasks import task_for
from ..columns import Chunk
from ..kernels import Mask, binary_column, byte_lengths, reinterpret, string_bytes
from .normalizing import normalized

_LIMITS = Limits(statement=1 << 28, server=1 << 62)
_MOST_COLUMN_BYTES = 2**31 - 1


def normalized_column(texts: Chunk) -> tuple[Chunk, Mask]:
    """The jsonb of each row, and which rows are left to Python. Those are empty."""
    data, lengths = string_bytes(texts), byte_lengths(texts).astype(np.int64)
    # Only exponents make a text more than twice as long.
    room = min(2 * len(data), _MOST_COLUMN_BYTES)
    out, sizes = np.empty(room + 1 + PADDING, np.uint8), np.zeros(len(texts), np.int64)
    pins = [
        Pinned(data),
        Pinned(lengths),
        *(Pinned(each, is_padded=True) for each in (out[:-PADDING], sizes)),
    ]
    with (
        closing(Account(_LIMITS)) as account,
        task_for(account, lambda: None) as task,
        suppress(OutOfMemoryError, TooLongError),
    ):
        _normalize_rows.run(task, len(texts), room, *(each.address for each in pins))
    column = binary_column(out[: sizes.sum()].copy(), sizes, texts)
    return reinterpret(column, pa.string()), sizes == 0


@routine
def _normalize_rows(
    code: Code, count: Int, room: Int, data: Int, lengths: Int, out: Int, sizes: Int
) -> None:
    source, used, mark = code.variable(data), code.variable(0), Mark.here(code)
    with code.count(0, count * 8, 8) as at:
        text = Text(source.value, (lengths + at).load())
        source.value = text.end
        jsonb, is_given_up = normalized(text)
        with code.when(~is_given_up & (used.value + jsonb.length <= room)):
            jsonb.copy_to(out + used.value)
            (sizes + at).store(jsonb.length)
            used.value += jsonb.length
        mark.recycle(lambda: None)
