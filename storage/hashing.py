"""A 64-bit hash of every value of a column. Stored sketches depend on it, so it never changes."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..values.columns import Chunk
from ..values.kernels import compute
from .arrays import as_integers, as_mask

Hashes: TypeAlias = NDArray[np.uint64]

_GOLDEN = 0x9E3779B97F4A7C15
_ODD = 0xD6E8FEB86659FD93
_WORD = (1 << 64) - 1
_SHORT_BYTES = 128
"""One value up to this long is hashed in Python before numpy would have started."""
_CACHED_BYTES = 1 << 19
"""Hashing takes several times the memory of the values, so more are hashed in parts."""
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def mix(values: Hashes) -> Hashes:
    """A one-to-one function under which each bit of the input moves every bit of the output."""
    if len(values) == 1:
        return np.array([_mix_one(int(values[0]))], np.uint64)
    mixed = values + np.uint64(_GOLDEN)
    for _ in range(2):
        mixed ^= mixed >> np.uint64(32)
        mixed *= np.uint64(_ODD)
    mixed ^= mixed >> np.uint64(32)
    return mixed


def _mix_one(value: int) -> int:
    mixed = (value + _GOLDEN) & _WORD
    for _ in range(2):
        mixed = ((mixed ^ mixed >> 32) * _ODD) & _WORD
    return mixed ^ mixed >> 32


def hash_chunk(chunk: Chunk) -> Hashes:
    """Equal values of one Arrow type, or of two integer types, agree. A NULL gives any number."""
    type: pa.DataType = chunk.type
    if pa.types.is_string(type) or pa.types.is_binary(type):
        return _hash_bytes(chunk)
    if pa.types.is_boolean(type):
        return mix(as_mask(chunk).astype(np.uint64))
    if pa.types.is_struct(type):
        return hash_chunk(compute("struct_field", chunk, indices=[0]))
    if type.byte_width > 8:
        return _hash_bytes(chunk.view(pa.binary(type.byte_width)).cast(pa.binary()))
    return mix(as_integers(chunk).view(np.uint64))


def _hash_bytes(chunk: Chunk) -> Hashes:
    """Cut all values into words of 8 bytes, mix each word with its place, and sum per value."""
    if len(chunk) == 1 and len(only := _first_bytes(chunk)) <= _SHORT_BYTES:
        return np.array([_hash_one(only)], np.uint64)
    _, offsets, data = chunk.buffers()
    if offsets is None or data is None or not len(chunk):
        return mix(mix(np.zeros(len(chunk), np.uint64)))
    bounds = np.frombuffer(memoryview(offsets), np.int32, len(chunk) + 1, chunk.offset * 4)
    first, last = int(bounds[0]), int(bounds[-1])
    if last - first > _CACHED_BYTES and len(chunk) > 1:
        step = max(len(chunk) * _CACHED_BYTES // (last - first) // 2, 1)
        parts = (chunk.slice(at, step) for at in range(0, len(chunk), step))
        return np.concatenate([_hash_bytes(each) for each in parts])
    padded = b"".join([memoryview(data)[first:last], bytes(8)])
    word_at = np.ndarray((last - first + 1,), "<u8", padded, strides=(1,))
    starts = bounds[:-1] - np.int64(first)
    lengths = np.subtract(bounds[1:], bounds[:-1], dtype=np.int64)

    counts = np.maximum((lengths + 7) >> 3, 1)
    ends = counts.cumsum()
    begins = ends - counts
    places = (np.arange(int(ends[-1])) - begins.repeat(counts)) << 3
    words: Hashes = word_at[starts.repeat(counts) + places]
    words[ends - 1] &= _LOW_BYTES[lengths - ((counts - 1) << 3)]
    sums = np.add.reduceat(mix(words + places.view(np.uint64) * np.uint64(_GOLDEN)), begins)
    return mix(sums + lengths.view(np.uint64))


def _hash_one(data: bytes) -> int:
    places = range(0, len(data) or 1, 8)
    words = (int.from_bytes(data[at : at + 8], "little") + at * _GOLDEN for at in places)
    return _mix_one(sum(map(_mix_one, words)) + len(data))


def _first_bytes(chunk: Chunk) -> bytes:
    value: str | bytes = chunk[0].as_py() or b""
    return value.encode() if isinstance(value, str) else value
