"""Key indexes on disk, each over one or more large segments. See "Indexes" in docs/storage.md.

They are derived from the segments and last only as long as the server, so they are never synced.
"""

from __future__ import annotations

import os
import secrets
import shutil
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import cast

import numpy as np

from . import disk
from .arrays import Integers, Mask, joined
from .cache import Cache
from .hashing import Hashes, mix
from .keys import KeyIndex

_PAGE_ENTRIES = 256
_PAGE_BYTES = 16 * _PAGE_ENTRIES
_FILTER_WORDS = 64
"""For each page. With four bits set for a key, one absent key in 200 gets through."""
_WINDOW_PAGES = 2048
"""So many pages are searched or written at once, which bounds the memory that either takes."""
_WORTH_A_FILTER = 64
"""Reading a page for each of so many keys costs about as much as reading a window's filter."""
_PATTERNS: Hashes = np.bitwise_or.reduce(
    [np.uint64(1) << (mix(np.arange(8192, dtype=np.uint64)) >> at & 63) for at in (0, 8, 16, 24)]
)
"""Words with four bits set, of which a key's hash picks one."""
_MEMBER_SHIFT = 32


class KeyFolder:
    """It is made when it is first needed."""

    def __init__(self, path: Path, cache: Cache) -> None:
        self.path = path
        self.cache = cache
        self.building = threading.Lock()
        """Keeps the clients that need an index at the same time from each making it."""

    def clear(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


class KeyFile:
    """Pairs of a code and a place, sorted by code, and a Bloom filter for each page of them.

    A place is a segment's number in `members` and a row's position in it. Only the first code
    of each page stays in memory. The files are removed with the last reference to this.
    """

    def __init__(
        self, folder: KeyFolder, members: Sequence[str], batches: Iterable[KeyIndex]
    ) -> None:
        """Write `batches`, which follow each other in order. It may raise `OSError`."""
        self.members = members
        self._cache = folder.cache
        self._pages = str(folder.path / secrets.token_hex(8))
        self._filters = f"{self._pages}.filter"
        weakref.finalize(self, _remove, folder.cache, self._pages, self._filters)
        folder.path.mkdir(0o700, exist_ok=True)
        fences: list[Integers] = []
        self._least, self._greatest = 0, -1
        with open(self._pages, "xb") as pages, open(self._filters, "xb") as filters:
            for window in _in_whole_pages(batches):
                pages.write(np.column_stack((window.codes, window.positions)).data)
                filters.write(_filter_of(window.codes).data)
                fences.append(window.codes[::_PAGE_ENTRIES].copy())
                self._least, self._greatest = int(fences[0][0]), int(window.codes[-1])
        self._fences = joined(fences)

    @staticmethod
    def merged(folder: KeyFolder, sources: Mapping[KeyFile, Sequence[str]]) -> KeyFile:
        """One file with what each source has of the members that are given for it."""
        members = [name for names in sources.values() for name in names]
        numbers = {name: at for at, name in enumerate(members)}
        streams = [
            source._renumbered({name: numbers[name] for name in names})
            for source, names in sources.items()
        ]
        return KeyFile(folder, members, _merged(streams))

    def find(self, wanted: KeyIndex) -> Iterator[tuple[str, Integers, Integers]]:
        """Each member that has a wanted code, with the matches' positions in `wanted` and in it."""
        if int(wanted.codes[-1]) < self._least or int(wanted.codes[0]) > self._greatest:
            return
        which, places = self._join_one(wanted) if len(wanted.codes) == 1 else self._join(wanted)
        if not len(which):
            return
        numbers, positions = places >> _MEMBER_SHIFT, places & (1 << _MEMBER_SHIFT) - 1
        if len(self.members) == 1 or len(which) == 1:
            yield self.members[int(numbers[0])], which, positions
            return
        order = numbers.argsort(kind="stable")
        for group in np.split(order, np.diff(numbers[order]).nonzero()[0] + 1):
            yield self.members[int(numbers[group[0]])], which[group], positions[group]

    def _join_one(self, wanted: KeyIndex) -> tuple[Integers, Integers]:
        code = int(wanted.codes[0])
        first = max(int(self._fences.searchsorted(code)) - 1, 0)
        pages = self._read([(first, int(self._fences.searchsorted(code, "right")))])
        places = pages.positions_of(code)
        return wanted.positions.repeat(len(places)), places

    def _join(self, wanted: KeyIndex) -> tuple[Integers, Integers]:
        start = wanted.codes.searchsorted(self._least)
        edges = wanted.codes.searchsorted(self._fences[_WINDOW_PAGES::_WINDOW_PAGES]).tolist()
        stop = wanted.codes.searchsorted(self._greatest, "right")
        found: list[tuple[Integers, Integers]] = []
        for window, (begin, end) in enumerate(pairwise([int(start), *edges, int(stop)])):
            codes, positions = wanted.codes[begin:end], wanted.positions[begin:end]
            if len(codes) >= _WORTH_A_FILTER:
                may_exist = self._may_have(window, codes)
                codes, positions = codes[may_exist], positions[may_exist]
            if len(codes):
                found.append(self._read(self._spans(codes)).join(KeyIndex(codes, positions)))
        return joined([each[0] for each in found]), joined([each[1] for each in found])

    def _may_have(self, window: int, codes: Integers) -> Mask:
        """A code that exists is in the last page that does not begin after it."""
        words = cast("Hashes | None", self._cache.get(self._pages, window))
        if words is None:
            size = _WINDOW_PAGES * _FILTER_WORDS * 8
            words = np.frombuffer(_read(self._filters, [(window * size, size)]), np.uint64)
            self._cache.put(self._pages, window, words, words.nbytes)
        fences = self._fences[window * _WINDOW_PAGES :][:_WINDOW_PAGES]
        at, bits = _filter_bits(codes, fences.searchsorted(codes, "right") - 1)
        return np.equal(words[at] & bits, bits)

    def _spans(self, codes: Integers) -> Iterable[tuple[int, int]]:
        """The stretches of pages that these sorted codes would be in."""
        firsts = np.maximum(self._fences.searchsorted(codes) - 1, 0)
        stops = self._fences.searchsorted(codes, "right")
        gaps = (firsts[1:] > stops[:-1] + 1).nonzero()[0]
        begins, ends = firsts[np.append(0, gaps + 1)], stops[np.append(gaps, -1)]
        return zip(begins.tolist(), ends.tolist(), strict=True)

    def _read(self, spans: Iterable[tuple[int, int]]) -> KeyIndex:
        ranges = [(first * _PAGE_BYTES, (stop - first) * _PAGE_BYTES) for first, stop in spans]
        words = np.frombuffer(_read(self._pages, ranges), np.int64)
        return KeyIndex(np.ascontiguousarray(words[::2]), words[1::2])

    def _renumbered(self, numbers: Mapping[str, int]) -> Iterator[KeyIndex]:
        """The entries of the members that have a new number, in batches that are not empty."""
        new = np.array([numbers.get(name, -1) for name in self.members], np.int64)
        shifts = new - np.arange(len(new)) << _MEMBER_SHIFT
        step = max(_WINDOW_PAGES // 8, 1)
        for first in range(0, len(self._fences), step):
            batch = self._read([(first, first + step)])
            codes, places = batch.codes, batch.positions + shifts[batch.positions >> _MEMBER_SHIFT]
            if len(numbers) < len(new):
                codes, places = codes[places >= 0], places[places >= 0]
            if len(codes):
                yield KeyIndex(codes, places)


def _merged(streams: Sequence[Iterator[KeyIndex]]) -> Iterator[KeyIndex]:
    heads = {each: head for each in streams if (head := next(each, None))}
    while heads:
        # No stream has anything less than this still to come.
        bound = min(int(each.codes[-1]) for each in heads.values())
        taken: list[KeyIndex] = []
        for stream, head in list(heads.items()):
            count = int(head.codes.searchsorted(bound, "right"))
            taken.append(head.slice(0, count))
            if rest := head.slice(count, None) if count < len(head.codes) else next(stream, None):
                heads[stream] = rest
            else:
                del heads[stream]
        batch = _concatenated(taken)
        order = batch.codes.argsort(kind="stable")
        yield KeyIndex(batch.codes[order], batch.positions[order])


def _in_whole_pages(batches: Iterable[KeyIndex]) -> Iterator[KeyIndex]:
    """The same entries, of which only the last batch may end within a page."""
    rest, most = _concatenated([]), _WINDOW_PAGES * _PAGE_ENTRIES // 4
    for batch in batches:
        rest = _concatenated([rest, batch]) if len(rest.codes) else batch
        while count := min(len(rest.codes), most) // _PAGE_ENTRIES * _PAGE_ENTRIES:
            yield rest.slice(0, count)
            rest = rest.slice(count, None)
    if len(rest.codes):
        yield rest


def _concatenated(parts: Sequence[KeyIndex]) -> KeyIndex:
    return KeyIndex(joined([it.codes for it in parts]), joined([it.positions for it in parts]))


def _filter_of(codes: Integers) -> Hashes:
    words = np.zeros(-(-len(codes) // _PAGE_ENTRIES) * _FILTER_WORDS, np.uint64)
    np.bitwise_or.at(words, *_filter_bits(codes, np.arange(len(codes)) // _PAGE_ENTRIES))
    return words


def _filter_bits(codes: Integers, pages: Integers) -> tuple[Integers, Hashes]:
    """The word of the filter that stands for each code, and its bits in that word."""
    hashes = mix(codes.view(np.uint64))
    at = pages * _FILTER_WORDS + (hashes.view(np.int64) & _FILTER_WORDS - 1)
    return at, _PATTERNS[hashes.view(np.int64) >> 8 & len(_PATTERNS) - 1]


def _read(path: str, ranges: Sequence[tuple[int, int]]) -> bytes:
    with disk.reporting("read file", path):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return b"".join([os.pread(descriptor, length, start) for start, length in ranges])
        finally:
            os.close(descriptor)


def _remove(cache: Cache, *paths: str) -> None:
    cache.forget(paths[0])
    for each in paths:
        with suppress(OSError):
            os.unlink(each)
