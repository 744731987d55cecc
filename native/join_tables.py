"""Finds a join's records by their digest. A record starts with the next of its chain, then that.

Where digests are whole keys that lie close together, the directory is a bitmap of those present,
and the rank of a key's bit is the place of its chain. That compares no key, keeps neighbours
together, and is small enough to filter a scan with. Elsewhere it is a hash table whose entries
have 16 bits of a Bloom filter above the address, so that most misses touch no record.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from . import threads
from .code import Code
from .memory import Lease
from .pages import Runs, Share, each_record
from .registers import WORD, Bounds, Flag, Int
from .routines import NativeRoutine, routine
from .stages import Stages
from .strings import mix
from .tasks import task_for

NEXT, DIGEST, HEADER = 0, 8, 16

_LOW, _SPAN, _BITMAP, _HEADS, _SHIFT, _FIELD = range(0, 48, 8)
_ADDRESS_BITS = 48
_ADDRESS = (1 << _ADDRESS_BITS) - 1
_ALWAYS_DENSE = 1 << 21
_MOST_DENSE = 1 << 28
_KEYS_PER_RECORD = 1 << 10
_SHARE = 1 << 15


@dataclass(frozen=True, slots=True)
class HashDirectory:
    words: tuple[int, ...]
    """What a `Probe` is made of."""
    is_dense: bool
    chains: int
    """How many there are. In a dense directory, each has one key."""
    nbytes: int

    @property
    def keys(self) -> Bounds:
        """Those of a dense directory."""
        return Bounds(self.words[_LOW // 8], self.words[_LOW // 8] + self.words[_SPAN // 8] - 1)

    @property
    def bitmap(self) -> int:
        return self.words[_BITMAP // 8]


class KeyField(NamedTuple):
    """Where records have an integer."""

    offset: int
    size: int
    is_signed: bool


class _Builder:
    def __init__(self, runs: Runs, lease: Lease, check: Callable[[], None]) -> None:
        self._runs, self._lease, self._check = runs, lease, check
        self._header = lease.allocate(64)
        self.words = self._header.array()

    def run(self, work: NativeRoutine[..., Any], share: Share) -> int:
        with task_for(self._lease.account, self._check) as task:
            return work.run(
                task, self._header.address, share.address, share.run_count, self._runs.record_size
            )

    def mark(self, field: KeyField) -> HashDirectory | None:
        """A dense directory without its chains, unless the keys lie too far apart."""
        words, runs, unused = self.words, self._runs, 64 - 8 * field.size
        words[_FIELD // 8 :] = (
            field.offset,
            unused,
            -1 if field.is_signed or not unused else (1 << 8 * field.size) - 1,
        )
        self.run(_measure, runs.whole)
        span = int(words[_SPAN // 8]) - int(words[_LOW // 8]) + 1
        if span > min(max(_ALWAYS_DENSE, runs.count * _KEYS_PER_RECORD), _MOST_DENSE):
            return None
        bitmap = self._lease.allocate((span // 64 + 1) * 16, zeroed=True)
        words[_SPAN // 8], words[_BITMAP // 8] = span, bitmap.address
        distinct = self.run(_mark, runs.whole)
        return HashDirectory(tuple(words.tolist()), True, distinct, bitmap.size + 8 * distinct)


def build_bitmap(
    runs: Runs, lease: Lease, check: Callable[[], None], field: KeyField
) -> HashDirectory | None:
    """The values of one of several keys, to filter a scan with."""
    return _Builder(runs, lease, check).mark(field)


def build_directory(
    runs: Runs, lease: Lease, check: Callable[[], None], *, is_exact: bool
) -> HashDirectory:
    builder = _Builder(runs, lease, check)
    words, run = builder.words, builder.run
    if is_exact and not lease.spilled and (dense := builder.mark(KeyField(DIGEST, 8, True))):
        words[_HEADS // 8] = lease.allocate(8 * dense.chains, zeroed=True).address
        # Where each key has one record, no two threads meet.
        shares = runs.shares(_SHARE * 4) if dense.chains == runs.count else [runs.whole]
        threads.spread(lambda share: run(_link_dense, share), shares)
        return replace(dense, words=tuple(words.tolist()))
    bits = max((runs.count * 3 // 2).bit_length(), 8)
    heads = lease.allocate(8 << bits, zeroed=True)
    words[_HEADS // 8], words[_SHIFT // 8] = heads.address, 64 - bits
    # Partitions are told by the same bits of the hash as places are, so no two threads meet.
    chains = threads.spread(
        lambda share: run(_link_hashed, share), runs.shares(_SHARE, by_partition=True)
    )
    return HashDirectory(tuple(words.tolist()), False, sum(chains), heads.size)


class Probe:
    """The search for one digest, in steps between which a prefetch can arrive."""

    def __init__(self, words: list[Int], digest: Int, *, is_dense: bool) -> None:
        self._words = words
        self._is_dense = is_dense
        if is_dense:
            offset = digest - words[_LOW // 8]
            self._is_inside = offset.below(words[_SPAN // 8])
            self._offset = self._is_inside.pick(offset, 0)
            self.place = words[_BITMAP // 8] + self._offset.unsigned_shift(6) * 16
        else:
            self._hash = mix(digest)
            self.place = words[_HEADS // 8] + self._hash.unsigned_shift(words[_SHIFT // 8]) * 8

    def may_exist(self) -> Flag:
        """In a dense directory this is exact."""
        if self._is_dense:
            return self._is_inside & (self.place.load().unsigned_shift(self._offset & 63) & 1 != 0)
        tag = _tag(self._hash)
        return self.place.load() & tag == tag

    def head_place(self) -> Int:
        """Where the address of its chain is, if it `may_exist`."""
        if not self._is_dense:
            return self.place
        earlier = self.place.load() & (self.place.code.int(1) << (self._offset & 63)) - 1
        return self._words[_HEADS // 8] + ((self.place + 8).load() + earlier.count_ones()) * 8

    @staticmethod
    def head(place: Int) -> Int:
        return place.load() & _ADDRESS


def _tag(hash: Int) -> Int:
    one = hash.code.int(1)
    return (one << (hash & 15) | one << (hash >> 4 & 15)) << _ADDRESS_BITS


def _header(header: Int) -> list[Int]:
    return [(header + at).load() for at in range(0, 40, 8)]


def _key_reader(header: Int) -> Callable[[Int], Int]:
    offset, unused, mask = ((header + _FIELD + at).load() for at in (0, 8, 16))
    return lambda record: (record + offset).load() << unused >> unused & mask


@routine
def _measure(code: Code, header: Int, runs: Int, run_count: Int, size: Int) -> None:
    low, high = code.variable(WORD.high), code.variable(WORD.low)
    key_of = _key_reader(header)
    with each_record(Stages(code), runs, run_count, size) as record:
        low.value = low.value.min(key_of(record))
        high.value = high.value.max(key_of(record))
    (header + _LOW).store(low.value)
    (header + _SPAN).store(high.value)


@routine
def _mark(code: Code, header: Int, runs: Int, run_count: Int, size: Int) -> Int:
    low, span, bitmap, *_ = _header(header)
    key_of = _key_reader(header)
    with each_record(Stages(code), runs, run_count, size) as record:
        offset = key_of(record) - low
        place = bitmap + (offset >> 6) * 16
        place.store(place.load() | code.int(1) << (offset & 63))
    rank = code.variable(0)
    with code.count(bitmap, bitmap + ((span >> 6) + 1) * 16, 16) as place:
        (place + 8).store(rank.value)
        rank.value += place.load().count_ones()
    return rank.value


def _link(code: Code, header: Int, runs: Int, run_count: Int, size: Int, *, is_dense: bool) -> Int:
    """From the last record to the first, so that each chain is in their order. It counts them."""
    words, chains = _header(header), code.variable(0)
    with code.count(0, run_count) as back:
        run = runs + (run_count - 1 - back) * 16
        start, length = run.load(), (run + 8).load() - run.load()
        code.poll(length >> 4)
        with code.count(start, start + length, size) as record:
            Probe(words, (record + DIGEST).load(), is_dense=is_dense).head_place().prefetch()
        with code.count(size, length + 1, size) as distance:
            record = start + length - distance
            digest = (record + DIGEST).load()
            place = Probe(words, digest, is_dense=is_dense).head_place()
            (record + NEXT).store(Probe.head(place))
            chains.value += (place.load() == 0).as_int()
            place.store(
                record if is_dense else record | place.load() & ~_ADDRESS | _tag(mix(digest))
            )
    return chains.value


@routine
def _link_dense(code: Code, header: Int, runs: Int, run_count: Int, size: Int) -> Int:
    return _link(code, header, runs, run_count, size, is_dense=True)


@routine
def _link_hashed(code: Code, header: Int, runs: Int, run_count: Int, size: Int) -> Int:
    return _link(code, header, runs, run_count, size, is_dense=False)
