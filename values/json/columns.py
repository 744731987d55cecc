"""Reading a whole column of text as jsonb, for loads and files."""

from contextlib import suppress

import numpy as np
import pyarrow as pa

from ...native.arenas import Mark, TooLongError
from ...native.buffers import Output, run_over
from ...native.code import Code
from ...native.memory import OutOfMemoryError
from ...native.registers import Int
from ...native.routines import routine
from ...native.strings import Text
from ..columns import Chunk
from ..kernels import Mask, binary_column, byte_lengths, reinterpret, string_bytes
from .normalizing import normalized

_MOST_COLUMN_BYTES = 2**31 - 1


def normalized_column(texts: Chunk) -> tuple[Chunk, Mask]:
    """The jsonb of each row, and which rows are left to Python. Those are empty."""
    data, lengths = string_bytes(texts), byte_lengths(texts).astype(np.int64)
    # Only exponents make a text more than twice as long.
    room = min(2 * len(data), _MOST_COLUMN_BYTES)
    out, sizes = Output(room), Output(len(texts), np.int64)
    sizes.array[:] = 0
    with suppress(OutOfMemoryError, TooLongError):
        run_over(_normalize_rows, len(texts), room, data, lengths, out, sizes)
    column = binary_column(out.array[: sizes.array.sum()].copy(), sizes.array, texts)
    return reinterpret(column, pa.string()), np.equal(sizes.array, 0)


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
