"""Paths of keys into jsonb: which ones a column's documents share, and their values as columns."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...native.arenas import Mark
from ...native.buffers import Output, run_over
from ...native.code import Code
from ...native.registers import Int
from ...native.routines import routine
from ...native.strings import Text
from ..columns import Chunk
from ..kernels import (
    binary_column,
    byte_lengths,
    compute,
    from_numpy,
    reinterpret,
    string_bytes,
)
from . import compiled
from .parts import JsonType, members, shape_of

Keys: TypeAlias = tuple[str, ...]

MOST_KEYS = 6
_LONGEST_PATH = 200
_FIRST_ID = 1 << 16
_MOST_PATHS = 24
_COMMON_SHARE = 0.1
_LONGEST_AVERAGE = 64
"""A path with longer values would save a scan little, and take much room."""
_FIRST_BYTES = {JsonType.STRING: b'"', JsonType.BOOLEAN: b"tf", JsonType.NUMBER: b"-0123456789"}
_ABSENT = frozenset(b"\0n")
"""The first bytes of a missing value and of null."""


@dataclass(frozen=True, slots=True)
class KeyPath:
    """A text column that a jsonb column implies: `column -> 'a' ->> 'b'` for the keys a and b."""

    column_id: int
    keys: Keys
    shape: JsonType | None = None
    """If given, a value of another shape counts as NULL."""

    @property
    def id(self) -> int:
        """What a piece reads it by: its spelling as a number, which is above any column's id."""
        return int.from_bytes(json.dumps([self.column_id, self.keys, self.shape]).encode())

    @staticmethod
    def of(id: int) -> KeyPath | None:
        if id < _FIRST_ID:
            return None
        column_id, keys, shape = json.loads(id.to_bytes((id.bit_length() + 7) // 8))
        return KeyPath(column_id, tuple(keys), shape and JsonType(shape))


def is_short(keys: Keys) -> bool:
    return 0 < len(keys) <= MOST_KEYS and len(json.dumps(keys)) <= _LONGEST_PATH


def leaves(document: str, keys: Keys = ()) -> Iterator[tuple[Keys, str]]:
    """Each value that is no object, or is an empty or too deep one, with the keys that reach it."""
    if document[0] != "{" or document == "{}" or len(keys) == MOST_KEYS:
        yield keys, document
        return
    for key, value in members(document):
        yield from leaves(value, (*keys, key))


def is_scalar(value: str) -> bool:
    """A string, a number or a boolean."""
    return shape_of(value) in _FIRST_BYTES


def common_paths(sample: Sequence[str]) -> list[tuple[Keys, JsonType]]:
    """The paths at which many documents have a short scalar, and none has another type."""
    counts, sizes = Counter[Keys](), Counter[Keys]()
    shapes: defaultdict[Keys, set[JsonType]] = defaultdict(set)
    for keys, value in (each for document in sample for each in leaves(document)):
        if value != "null":
            counts[keys] += 1
            sizes[keys] += len(value)
            shapes[keys].add(shape_of(value))
    chosen = [
        (keys, shape)
        for keys, count in counts.most_common()
        if count >= _COMMON_SHARE * len(sample) and sizes[keys] <= _LONGEST_AVERAGE * count
        for shape in _FIRST_BYTES
        if shapes[keys] == {shape} and is_short(keys)
    ]
    return chosen[:_MOST_PATHS]


def extract(documents: Chunk, keys: Keys, shape: JsonType | None) -> tuple[Chunk, bool]:
    """Each document's text at `keys`, and whether a value was left out for its shape."""
    present = compute("coalesce", documents, "") if documents.null_count else documents
    data, count = string_bytes(present), len(documents)
    out, rows = Output(len(data)), Output(2 * count, np.int32)
    sizes, firsts = rows.array[::2], rows.array[1::2]
    sizes[:] = byte_lengths(present)
    steps = bytes([len(keys)]) + b"".join(bytes([len(it)]) + it for it in map(str.encode, keys))
    wanted = _among(_FIRST_BYTES[shape] if shape else set(range(256)) - _ABSENT)
    run_over(_extract_rows, count, data, rows, steps, wanted, out)
    nulls_of = compute("if_else", from_numpy(wanted[firsts]), True, None)
    texts = binary_column(out.array[: sizes.sum()].copy(), sizes, nulls_of)
    return reinterpret(texts, pa.string()), not (wanted | _among(_ABSENT))[firsts].all()


def _among(values: Iterable[int]) -> NDArray[np.bool_]:
    table = np.zeros(256, np.bool_)
    table[list(values)] = True
    return table


@routine
def _extract_rows(
    code: Code, count: Int, data: Int, rows: Int, steps: Int, wanted: Int, out: Int
) -> None:
    """It copies the values whose first byte is `wanted`.

    A row's entry has its document's length, and then gets the size copied and that byte, or 0.
    """
    start, end, mark = code.variable(data), code.variable(out), Mark.here(code)
    with code.count(rows, rows + 8 * count, 8) as entry:
        address, length = code.variable(start.value), code.variable(entry.load(4))
        start.value += length.value
        step = code.variable(steps + 1)
        with code.count(0, steps.load(1)), code.when(length.value > 0):
            key = Text(step.value + 1, step.value.load(1))
            part = compiled.member(Text(address.value, length.value), key)
            address.value, length.value, step.value = part.address, part.length, key.end
        first = (length.value == 0).pick(0, address.value.load(1))
        entry.store(first << 32)
        with code.when((wanted + first).load(1) != 0):
            text = compiled.unquoted(Text(address.value, length.value))
            text.copy_to(end.value)
            entry.store(text.length, 4)
            end.value += text.length
        mark.recycle(lambda: None)
