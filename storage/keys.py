"""Keys of rows, and the sorted index that finds them in one segment."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from ..catalog.objects import Attribute
from ..native.buffers import Output, run_over
from ..native.code import Code
from ..native.registers import Int
from ..native.routines import routine
from ..native.threads import lazy
from ..values.codecs import codec
from ..values.columns import Chunk
from ..values.datum import Datum
from ..values.types import Type
from .arrays import NO_INTEGERS, Integers, Mask, are_same, as_integers, null_mask, take
from .hashing import hash_chunk, mix
from .summary import bounds

_MANY_CODES, _DENSE = 2048, 16
"""Walking an index beats searching it for so many codes, if they are one in so many of its own."""


def _labels_in(type: Type) -> tuple[str, ...]:
    return type.labels or tuple(label for each in type.members for label in _labels_in(each))


def reading_of(attribute: Attribute) -> Hashable:
    """All that decides what a segment gives for a column.

    Its id is not enough: a column that was added and rolled back leaves that to another.
    """
    type = attribute.type
    return (
        attribute.id,
        type.oid,
        type.modifier,
        _labels_in(type),
        repr(attribute.missing),
    )


class Derivation(Protocol):
    """How a key that is more than its columns is computed. It is hashable, to name the index."""

    @property
    def types(self) -> tuple[Type, ...]: ...

    @property
    def spelling(self) -> str | None:
        """All that decides its keys, in a form that is the same after a restart, if it has one."""
        ...

    def apply(self, columns: Sequence[Chunk], count: int) -> tuple[Sequence[Chunk], Mask]:
        """The parts of each row's key, and which rows have one."""
        ...


class IndexName(NamedTuple):
    """Says which index a key file is."""

    columns: tuple[int, ...]
    spelling: str | None
    """None if the index cannot be recognised after a restart."""
    transient: Hashable = None


@dataclass(frozen=True)
class KeyDefinition:
    """What rows are looked up by."""

    attributes: tuple[Attribute, ...]
    nulls_distinct: bool = True
    """A row with a NULL in its key matches nothing."""
    derivation: Derivation | None = None

    @lazy
    def types(self) -> tuple[Type, ...]:
        return (
            self.derivation.types if self.derivation else tuple(it.type for it in self.attributes)
        )

    @lazy
    def identity(self) -> Hashable:
        """A value that is equal for all definitions that give the same index."""
        return (self._reading, self.derivation) if self.derivation else self._reading

    @lazy
    def name(self) -> IndexName:
        ids = tuple([each.id for each in self.attributes])
        derived = self.derivation.spelling if self.derivation else ""
        if derived is None:
            return IndexName(ids, None, self.identity)
        return IndexName(ids, self._reading + derived)

    @lazy
    def _reading(self) -> str:
        """As text, because a string remembers its hash."""
        return repr(([*map(reading_of, self.attributes)], self.nulls_distinct))

    def keys(self, columns: Sequence[Chunk], row_count: int) -> Keys:
        """The keys of some rows, given a column for each of `attributes`."""
        included = None
        if self.derivation:
            columns, included = self.derivation.apply(columns, row_count)
        for column in columns:
            if self.nulls_distinct and column.null_count:
                present = ~null_mask(column)
                included = present if included is None else included & present
        keys = Keys(self, tuple(columns), np.arange(row_count))
        return keys if included is None else keys.subset(included.nonzero()[0])


@dataclass(frozen=True, eq=False)
class Keys:
    """The keys of those rows of a batch that have one."""

    definition: KeyDefinition
    values: tuple[Chunk, ...]
    rows: Integers
    """Where in the batch each key comes from."""

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, positions: Integers) -> Keys:
        values = tuple(take(each, positions) for each in self.values)
        return Keys(self.definition, values, self.rows[positions])

    @lazy
    def comparable(self) -> list[Chunk]:
        """The values in a form in which SQL's equality is Arrow's."""
        pairs = zip(self.definition.types, self.values, strict=True)
        return [codec(type).key_column(column) for type, column in pairs]

    @lazy
    def is_exact(self) -> bool:
        """Whether equal `codes` prove equal keys."""
        if len(self.values) > 1 or not self.definition.nulls_distinct:
            return False
        form = self.comparable[0].type
        return pa.types.is_signed_integer(form) or pa.types.is_temporal(form)

    @lazy
    def codes(self) -> Integers:
        """A number for each key. Equal keys have the same."""
        if self.is_exact:
            return as_integers(self.comparable[0])
        combined = None
        for column in self.comparable:
            hashes = hash_chunk(column)
            if column.null_count:
                hashes[null_mask(column)] = 0
            combined = hashes if combined is None else mix(combined) + hashes
        assert combined is not None
        return combined.view(np.int64)

    @lazy
    def single_code(self) -> int | None:
        return self.codes.item() if len(self.rows) == 1 else None

    @lazy
    def index(self) -> KeyIndex:
        return KeyIndex.of(self.codes, np.arange(len(self.rows)))

    @lazy
    def leading_bounds(self) -> tuple[Datum, Datum]:
        """The bounds of the keys' first part, if that is a plain column without NULLs."""
        if self.definition.derivation or self.values[0].null_count:
            return None, None
        return bounds(self.values[0], self.definition.types[0])

    def equal_to(self, other: Keys) -> Mask:
        """Compare two equally long lists of keys, pair by pair. NULL equals NULL."""
        return reduce(np.logical_and, map(are_same, self.comparable, other.comparable))

    def firsts(self) -> Integers:
        """For each key, the position of the first one that is equal to it."""
        firsts = np.arange(len(self))
        if len(self) < 2:
            return firsts
        codes, order = self.index.codes, self.index.positions
        is_new = np.concatenate([[True], codes[1:] != codes[:-1]])
        if is_new.all():
            return firsts
        firsts[order] = np.minimum.reduceat(order, is_new.nonzero()[0])[is_new.cumsum() - 1]
        if not self.is_exact:
            collided = (~self.equal_to(self.subset(firsts))).nonzero()[0]
            firsts[collided] = collided[self.subset(collided).firsts()]
        return firsts

    def repeated(self) -> Integers:
        """The positions of the keys that are equal to an earlier one."""
        if len(self) < 2:
            return NO_INTEGERS
        return (self.firsts() != np.arange(len(self))).nonzero()[0]


@dataclass(frozen=True, slots=True)
class KeyIndex:
    """Codes in order, and the position that each belongs to."""

    codes: Integers
    positions: Integers

    @staticmethod
    def of(codes: Integers, positions: Integers) -> KeyIndex:
        if len(codes) < 2 or (codes[1:] >= codes[:-1]).all():
            return KeyIndex(codes, positions)
        order = codes.argsort()
        return KeyIndex(codes[order], positions[order])

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + self.positions.nbytes

    def slice(self, start: int, stop: int | None) -> KeyIndex:
        return KeyIndex(self.codes[start:stop], self.positions[start:stop])

    def join(self, wanted: KeyIndex) -> tuple[Integers, Integers]:
        """Every pair with the same code: its position in `wanted`, and its position here."""
        ours, theirs = self.codes, wanted.codes
        if not len(ours) or not len(theirs) or theirs[-1] < ours[0] or ours[-1] < theirs[0]:
            return NO_INTEGERS, NO_INTEGERS
        hits, starts = _first_matches(self.codes, wanted.codes)
        if not len(hits):
            return NO_INTEGERS, NO_INTEGERS
        counts = np.ones(len(hits), np.int64)
        repeats = (self.codes.take(starts + 1, mode="clip") == self.codes[starts]).nonzero()[0]
        stops = self.codes.searchsorted(self.codes[starts[repeats]], "right")
        counts[repeats] = stops - starts[repeats]
        if (total := int(counts.sum())) > len(hits):
            starts = (starts - counts.cumsum() + counts).repeat(counts) + np.arange(total)
            hits = hits.repeat(counts)
        return wanted.positions[hits], self.positions[starts]

    def positions_of(self, code: int) -> Integers:
        return self.positions[
            self.codes.searchsorted(code) : self.codes.searchsorted(code, "right")
        ]


def _first_matches(codes: Integers, wanted: Integers) -> tuple[Integers, Integers]:
    """Of two sorted lists: which of `wanted` are among `codes`, and where each first is."""
    if len(wanted) < max(_MANY_CODES, len(codes) // _DENSE):
        starts = codes.searchsorted(wanted)
        hits = (codes.take(starts, mode="clip") == wanted).nonzero()[0]
        return hits, starts[hits]
    pairs, lists = Output(2 * len(wanted) + 2, np.int64), map(np.ascontiguousarray, (codes, wanted))
    count = run_over(_merge_matches, len(codes), len(wanted), *lists, pairs)
    return pairs.array[: 2 * count : 2], pairs.array[1 : 2 * count : 2]


@routine
def _merge_matches(code: Code, size: Int, count: Int, codes: Int, wanted: Int, pairs: Int) -> Int:
    """It walks both lists without a branch, and gives the number of pairs."""
    ours, theirs, found = (code.variable(0) for _ in range(3))
    with code.loop() as loop:
        loop.leave((ours.value == size) | (theirs.value == count))
        left, right = (codes + 8 * ours.value).load(), (wanted + 8 * theirs.value).load()
        (pairs + 16 * found.value).store(theirs.value)
        (pairs + 16 * found.value + 8).store(ours.value)
        found.value += (left == right).as_int()
        ours.value += (left < right).as_int()
        theirs.value += (left >= right).as_int()
    return found.value
