"""Finding the rows and fields of a block in the binary format, without a loop over its values.

Where a row starts is known only from the row before it. So every place that looks like the start
of a row is followed to its end, all of them in step, and the true ones are those that link up.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...values.columns import Chunk
from ...values.kernels import binary_column, compute, from_numpy

SIGNATURE = b"PGCOPY\n\xff\r\n\0"
TRAILER = b"\xff\xff"
COUNT_SIZE = 2
LENGTH_SIZE = 4
NULL_LENGTH = -1


@dataclass(frozen=True, slots=True)
class SplitRows:
    fields: list[Chunk]
    """A binary column for each field."""
    row_count: int
    size: int


def split_rows(data: bytes, width: int) -> SplitRows | None:
    """The whole, well-formed rows at the start of `data`, if there is one."""
    if len(data) < COUNT_SIZE + LENGTH_SIZE:
        return None
    raw = np.frombuffer(data, np.uint8)
    # The four bytes at every position, as a length.
    lengths_at = np.ndarray[tuple[int], np.dtype[np.int32]](
        len(data) - LENGTH_SIZE + 1, np.dtype(">i4"), data, strides=(1,)
    )
    high, low = width.to_bytes(COUNT_SIZE)
    starts = np.flatnonzero((raw[:-1] == high) & (raw[1:] == low))
    starts, ends = _follow(starts, width, lengths_at)
    if not len(starts) or starts[0] != 0:
        return None
    linked = _linked(starts, ends)
    positions = starts[linked] + COUNT_SIZE
    fields: list[Chunk] = []
    for _ in range(width):
        lengths = lengths_at[positions].astype(np.intp)
        fields.append(_values(raw, positions + LENGTH_SIZE, lengths))
        positions += LENGTH_SIZE + np.maximum(lengths, 0)
    return SplitRows(fields, len(positions), int(positions[-1]))


def _follow(
    starts: NDArray[np.intp], width: int, lengths_at: NDArray[np.int32]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Those of `starts` from which `width` fields fit in the data, and where the last one ends."""
    ends = starts + COUNT_SIZE
    for _ in range(width):
        has_length = ends < len(lengths_at)
        starts, ends = starts[has_length], ends[has_length]
        lengths = lengths_at[ends]
        ends = ends + LENGTH_SIZE + np.maximum(lengths, 0)
        fits = (lengths >= NULL_LENGTH) & (ends < len(lengths_at) + LENGTH_SIZE)
        starts, ends = starts[fits], ends[fits]
    return starts, ends


def _linked(starts: NDArray[np.intp], ends: NDArray[np.intp]) -> NDArray[np.intp]:
    """The first candidate, the one that starts where it ends, and so on: by doubling the stride."""
    nowhere = len(starts)
    following = np.searchsorted(starts, ends).clip(max=nowhere - 1)
    leap = np.append(np.where(starts[following] == ends, following, nowhere), nowhere)
    chain = np.zeros(1, np.intp)
    while chain[-1] != nowhere:
        chain, leap = np.concatenate([chain, leap[chain]]), leap[leap]
    return chain[chain != nowhere]


def _values(raw: NDArray[np.uint8], starts: NDArray[np.intp], lengths: NDArray[np.intp]) -> Chunk:
    """Cut `raw` into gaps and values by turns, and take the values."""
    borders = np.column_stack([starts, starts + np.maximum(lengths, 0)]).ravel()
    sizes = np.diff(borders, prepend=0)
    pieces = binary_column(raw, sizes, from_numpy(sizes))
    odd = pa.array(np.arange(1, len(sizes), 2), pa.int64(), mask=lengths == NULL_LENGTH)
    return compute("take", pieces, odd)
