"""PostgreSQL's hashes of partition keys, so that a row lands in the partition that it has there."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..native.buffers import Output, each_string, run_over
from ..native.code import Code
from ..native.registers import Int, N
from ..native.routines import routine
from ..native.strings import Text
from . import types as t
from .codecs import codec
from .collations import COLLATED
from .columns import Chunk
from .datum import Array, Datum
from .kernels import Numbers, byte_lengths, compute, string_bytes, to_numpy
from .types import Type

_WORDS = (*t.INTEGERS, t.OID, t.BOOL, t.DATE, t.TIME, t.TIMESTAMP, t.TIMESTAMPTZ)
_STRINGS = (t.TEXT, t.VARCHAR, t.BPCHAR, t.NAME, t.CITEXT, COLLATED)
HASHABLE = (*_WORDS, t.NUMERIC, *t.FLOATS, *_STRINGS, t.BYTEA, t.UUID, t.INET, t.CIDR, t.MACADDR)
"""Not enums: PostgreSQL hashes their labels' OIDs, which differ from one database to the next."""

_PARTITION_SEED = 0x7A5B22367996DCFD
_START = 0x9E3779B9 + 3923095
_MASK = 2**32 - 1
_MIXING = (4, 6, 8, 16, 19, 4)
_FINISHING = (14, 11, 25, 16, 4, 14, 24)


def row_hash(values: Sequence[Datum], types: Sequence[Type]) -> int:
    total = 0
    for value, type in zip(values, types, strict=True):
        if value is not None:
            total = _combined(total, _hash(value, type)) % 2**64
    return total


def row_hashes(columns: Sequence[Chunk], types: Sequence[Type]) -> Numbers:
    """`row_hash` of each row."""
    totals = np.zeros(len(columns[0]), np.uint64)
    for column, type in zip(columns, types, strict=True):
        is_present = to_numpy(compute("is_valid", column))
        totals = np.where(is_present, _combined(totals, _hashes(column, type)), totals)
    return totals


def _combined(total: Any, part: Any) -> Any:
    return total ^ part + 0x49A0F4DD15E5A8E3 + (total << 54) + (total >> 7)


def _hashes(column: Chunk, type: Type) -> Numbers:
    """`_hash` of each value. The usual kinds of key take no step in Python for each."""
    form = codec(type.plain)
    if type.is_a(*t.INTEGERS):
        words = _folded(to_numpy(column).astype(np.int64)).astype("<u4")
        data, lengths = words.view(np.uint8), np.full(len(words), 4)
    elif type.is_a(t.TEXT, t.VARCHAR, t.UUID, t.BYTEA):
        packed = form.pack_column(column)
        data, lengths = string_bytes(packed), byte_lengths(packed)
    else:
        values = form.from_column(column)
        known = {each: 0 if each is None else _hash(each, type) for each in set(values)}
        return np.array([known[each] for each in values], np.uint64)
    hashes = Output(len(column), np.uint64)
    run_over(_hash_each, len(column), data, lengths.astype(np.int32), hashes)
    return hashes.array


@routine
def _hash_each(code: Code, count: Int, data: Int, lengths: Int, hashes: Int) -> None:
    with each_string(count, data, lengths) as (row, text):
        seed = code.int(_PARTITION_SEED)
        (hashes + 8 * row).store(compiled_lookup3(text.address, text.length, seed))


def _hash(value: Datum, type: Type) -> int:
    if type.is_a(t.NUMERIC):
        return _numeric_hash(codec(type).pack(value))
    if isinstance(value, float):
        number = math.nan if math.isnan(value) else value
        return lookup3(struct.pack("<d", number), _PARTITION_SEED) if number else _PARTITION_SEED
    if not (isinstance(value, Array) and type.element):
        return lookup3(_bytes_of(value, type), _PARTITION_SEED)
    total = 1
    for each in value.elements:
        total = (31 * total + (0 if each is None else _hash(each, type.element))) % 2**64
    return total


def _numeric_hash(packed: bytes) -> int:
    """Of its digits in base 10,000 and their weight. The sign and the scale do not count."""
    _, weight, sign, _, *digits = struct.unpack(f">{len(packed) // 2}h", packed)
    if not digits:
        is_special = sign < 0  # NaN or an infinity.
        return _PARTITION_SEED if is_special else _PARTITION_SEED - 1
    return (lookup3(struct.pack(f"<{len(digits)}h", *digits), _PARTITION_SEED) ^ weight) % 2**64


def _bytes_of(value: Datum, type: Type) -> bytes:
    if type.is_a(COLLATED):
        return codec(type).key_bytes(value)
    data = codec(type).pack(codec(type).key(value) if type.is_a(t.CITEXT) else value)
    if type.is_a(t.INET, t.CIDR):
        return data[:2] + data[4:]  # The family, the length of the mask and the address.
    if not type.is_a(*_WORDS):
        return data.rstrip(b" ") if type.is_a(t.BPCHAR) else data
    return _folded(int.from_bytes(data, signed=not type.is_a(t.OID))).to_bytes(4, "little")


def _folded(number: Any) -> Any:
    """To 32 bits, so that a number hashes alike in every width."""
    return (number ^ number >> 32 ^ number >> 63) & _MASK


def lookup3(data: bytes, seed: int) -> int:
    """Bob Jenkins's hash, with PostgreSQL's start and its way to take a seed."""
    state = [(_START + len(data)) & _MASK] * 3
    if seed:
        state = _mixed(state, (seed >> 32, seed, 0))
    whole = len(data) - len(data) % 12
    for at in range(0, whole, 12):
        state = _mixed(state, _words(data[at : at + 12]))
    return _finished(state, _words(data[whole : whole + 8].ljust(9, b"\0") + data[whole + 8 :]))


@routine
def compiled_lookup3(code: Code, address: Int, length: Int, seed: Int) -> Int:
    state = [code.variable((_START + length) & _MASK) for _ in range(3)]

    def mix(*words: Int) -> None:
        for held, word in zip(state, _mixed([it.value for it in state], words), strict=True):
            held.value = word

    with code.when(seed != 0):
        mix(seed >> 32, seed, code.int(0))
    rest, tail = Text(address, length).slice(length - length % 12), code.local(12)
    with code.count(address, rest.address, 12) as block:
        mix(*((block + at).load(4) for at in (0, 4, 8)))
    code.fill(tail, 0, 12)
    rest.copy_to(tail)
    words = tail.load(4), (tail + 4).load(4), (tail + 8).load(4) << 8
    return _finished([it.value for it in state], words)


def _words(block: bytes) -> list[int]:
    return [int.from_bytes(block[at : at + 4], "little") for at in (0, 4, 8)]


def _added(state: Sequence[N], words: Sequence[N]) -> list[N]:
    return [(held + word) & _MASK for held, word in zip(state, words, strict=True)]


def _mixed(before: Sequence[N], words: Sequence[N]) -> list[N]:
    state = _added(before, words)
    for step, bits in enumerate(_MIXING):
        own, following, last = step % 3, (step + 1) % 3, (step + 2) % 3
        state[own] = ((state[own] - state[last]) & _MASK) ^ _rotated(state[last], bits)
        state[last] = (state[last] + state[following]) & _MASK
    return state


def _finished(before: Sequence[N], words: Sequence[N]) -> N:
    state = _added(before, words)
    for step, bits in enumerate(_FINISHING, 2):
        own, last = step % 3, state[(step + 2) % 3]
        state[own] = ((state[own] ^ last) - _rotated(last, bits)) & _MASK
    return state[1] << 32 | state[2]


def _rotated(word: N, bits: int) -> N:
    return (word << bits | word >> 32 - bits) & _MASK
