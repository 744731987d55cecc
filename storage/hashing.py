"""A 64-bit hash of every value of a column. Stored sketches depend on it, so it never changes."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..native.buffers import Output, run_over
from ..native.code import Code
from ..native.registers import Int
from ..native.routines import routine
from ..values.columns import Chunk
from ..values.kernels import byte_lengths, compute, string_bytes
from .arrays import as_integers, as_mask

Hashes: TypeAlias = NDArray[np.uint64]

_GOLDEN = 0x9E3779B97F4A7C15
_ODD = 0xD6E8FEB86659FD93
_WORD = (1 << 64) - 1
_FEW_VALUES, _FEW_BYTES = 32, 512
"""So little is hashed in Python before generated code would have started."""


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
    data = string_bytes(chunk)
    if len(chunk) <= _FEW_VALUES and len(data) <= _FEW_BYTES:
        values: list[str | bytes | None] = chunk.to_pylist()
        encoded = (it.encode() if isinstance(it, str) else it or b"" for it in values)
        return np.array([*map(_hash_one, encoded)], np.uint64)
    hashes = Output(len(chunk), np.uint64)
    run_over(_hash_values, len(chunk), data, byte_lengths(chunk), hashes)
    return hashes.array


@routine
def _hash_values(code: Code, count: Int, data: Int, lengths: Int, hashes: Int) -> None:
    def mixed(word: Int) -> Int:
        word += code.word(_GOLDEN)
        for _ in range(2):
            word = (word ^ word.unsigned_shift(32)) * code.word(_ODD)
        return word ^ word.unsigned_shift(32)

    start = code.variable(data)
    with code.count(0, count) as row:
        length, total = (lengths + 4 * row).load(4), code.variable(0)
        last = (length - 1).max(0) & -8
        with code.count(0, last, 8) as at:
            total.value += mixed((start.value + at).load() + at * code.word(_GOLDEN))
        half = 4 * (length - last)  # A shift by all 64 bits is undefined.
        tail = (start.value + last).load() & ~(code.int(-1) << half << half)
        total.value += mixed(tail + last * code.word(_GOLDEN))
        (hashes + 8 * row).store(mixed(total.value + length))
        start.value += length


def _hash_one(data: bytes) -> int:
    places = range(0, len(data) or 1, 8)
    words = (int.from_bytes(data[at : at + 8], "little") + at * _GOLDEN for at in places)
    return _mix_one(sum(map(_mix_one, words)) + len(data))
