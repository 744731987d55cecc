"""Key indexes on disk, each over one or more large segments. See "Indexes" in docs/storage.md.

They are derived from the segments, so they are never synced: what a crash has torn fails its
checksum, and is built again.
"""

from __future__ import annotations

import errno
import json
import os
import re
import secrets
import struct
import sys
import threading
import weakref
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from itertools import pairwise
from pathlib import Path
from typing import cast

import numpy as np

from ..values.errors import SqlError, SqlState
from . import disk
from .arrays import Integers, Mask, joined
from .cache import Cache
from .hashing import Hashes, mix
from .keys import IndexName, KeyIndex

_PAGE_ENTRIES = 256
_PAGE_BYTES = 16 * _PAGE_ENTRIES
_FILTER_WORDS = 64
"""For each page. With four bits set for a key, one absent key in 200 gets through."""
_FILTER_BYTES = 8 * _FILTER_WORDS
_FILTER_SUFFIX = ".filter"
_TRAILER = struct.Struct("<II")
_WINDOW_PAGES = 2048
"""So many pages are searched or written at once, which bounds the memory that either takes."""
_WORTH_A_FILTER = 64
"""Reading a page for each of so many keys costs about as much as reading a window's filter."""
_PATTERNS: Hashes = np.bitwise_or.reduce(
    [np.uint64(1) << (mix(np.arange(8192, dtype=np.uint64)) >> at & 63) for at in (0, 8, 16, 24)]
)
"""Words with four bits set, of which a key's hash picks one."""
_MEMBER_SHIFT = 32
_MOST_OPEN = 64


class DamagedKeysError(SqlError):
    """The file cannot be read as it was written. It is of no more use."""

    def __init__(self, path: str) -> None:
        super().__init__(SqlState.DATA_CORRUPTED, f'index file "{path}" is damaged')


class KeyFolder:
    """It is made when it is first needed."""

    def __init__(self, path: Path, cache: Cache) -> None:
        self.path = path
        self.cache = cache
        self.building = threading.Lock()
        """Keeps the clients that need an index at the same time from each making it."""
        self._is_closed = False
        self._open_files: dict[str, _OpenFile] = {}

    def reopen(self) -> list[KeyFile]:
        """The whole files that an earlier run of this release left. The others are removed."""
        files: list[KeyFile] = []
        for name in {each.stem for each in self.path.glob("*")}:
            path = str(self.path / name)
            if contents := _Contents.read(path + _FILTER_SUFFIX):
                files.append(KeyFile(self, path, contents))
            else:
                self.remove(path)
        return files

    def opened(self, path: str) -> _OpenFile:
        """Some files stay open, since to open one takes longer than to search it."""
        if (file := self._open_files.get(path)) is None:
            if len(self._open_files) >= _MOST_OPEN:
                self._open_files.clear()
            file = self._open_files[path] = _OpenFile(path)
        return file

    def close(self) -> None:
        """From here on its files stay, for the next run."""
        self._is_closed = True
        self._open_files.clear()

    def remove(self, path: str) -> None:
        self.cache.forget(path)
        for each in () if self._is_closed else (path + _FILTER_SUFFIX, path):
            self._open_files.pop(each, None)
            with suppress(OSError):
                os.unlink(each)


@dataclass(frozen=True, slots=True)
class _Contents:
    """What stays in memory of a key file. It is stored after the filters, with a checksum."""

    name: IndexName
    members: Sequence[str]
    greatest: int
    fences: Integers
    """The first code of each page."""
    page_checksums: Integers
    filter_checksums: Integers

    def encode(self) -> bytes:
        lists = joined([self.fences, self.page_checksums, self.filter_checksums])
        head = [_release(), self.name.columns, self.name.spelling, self.members, self.greatest]
        data = json.dumps(head).encode() + b"\n" + lists.tobytes()
        return data + _TRAILER.pack(len(data), zlib.crc32(data))

    @staticmethod
    def read(path: str) -> _Contents | None:
        try:
            with open(path, "rb") as file:
                file.seek(-_TRAILER.size, os.SEEK_END)
                size, checksum = _TRAILER.unpack(file.read())
                file.seek(-_TRAILER.size - size, os.SEEK_END)
                data = file.read(size)
        except OSError:
            return None
        if not data or zlib.crc32(data) != checksum:
            return None
        head, _, lists = data.partition(b"\n")
        release, *rest = json.loads(head)
        if release != _release():
            return None
        columns, spelling, members, greatest = rest
        numbers = np.frombuffer(lists, np.int64).reshape(3, -1)
        return _Contents(IndexName(tuple(columns), spelling), members, greatest, *numbers)


class _OpenFile:
    def __init__(self, path: str) -> None:
        self.descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self.descriptor)


class KeyFile:
    """Pairs of a code and a place, sorted by code, and a Bloom filter for each page of them.

    A place is a segment's number in `members` and a row's position in it. The files are removed
    with the last reference to this, unless their folder is closed.
    """

    def __init__(self, folder: KeyFolder, path: str, contents: _Contents) -> None:
        self.name, self.members = contents.name, contents.members
        self.is_damaged = False
        self._folder, self._path, self._contents = folder, path, contents
        self._fences, self._greatest = contents.fences, contents.greatest
        self._least = int(self._fences[0]) if len(self._fences) else 0
        weakref.finalize(self, folder.remove, path).atexit = False

    @staticmethod
    def written(
        folder: KeyFolder, name: IndexName, members: Sequence[str], batches: Iterable[KeyIndex]
    ) -> KeyFile:
        """Of `batches`, which follow each other in order. It may raise `OSError`."""
        folder.path.mkdir(0o700, exist_ok=True)
        path, greatest = str(folder.path / secrets.token_hex(8)), -1
        lists: tuple[list[Integers], ...] = ([], [], [])
        try:
            with open(path, "xb") as pages, open(path + _FILTER_SUFFIX, "xb") as filters:
                for batch in _in_whole_pages(batches):
                    entries = np.column_stack((batch.codes, batch.positions)).data.cast("B")
                    words = _filter_of(batch.codes).data.cast("B")
                    pages.write(entries)
                    filters.write(words)
                    lists[0].append(batch.codes[::_PAGE_ENTRIES].copy())
                    lists[1].append(np.array(_checksums(entries, _PAGE_BYTES)))
                    lists[2].append(np.array(_checksums(words, _FILTER_BYTES)))
                    greatest = int(batch.codes[-1])
                contents = _Contents(name, members, greatest, *map(joined, lists))
                filters.write(contents.encode())
        except BaseException:
            folder.remove(path)
            raise
        return KeyFile(folder, path, contents)

    @staticmethod
    def merged(folder: KeyFolder, sources: Mapping[KeyFile, Sequence[str]]) -> KeyFile:
        """One file with what each source has of the members that are given for it."""
        members = [name for names in sources.values() for name in names]
        numbers = {name: at for at, name in enumerate(members)}
        streams = [
            source._renumbered({name: numbers[name] for name in names})
            for source, names in sources.items()
        ]
        return KeyFile.written(folder, next(iter(sources)).name, members, _merged(streams))

    def find(self, wanted: KeyIndex) -> list[tuple[str, Integers, Integers]]:
        """Each member that has a wanted code, with the matches' positions in `wanted` and in it."""
        if wanted.codes.item(-1) < self._least or wanted.codes.item(0) > self._greatest:
            return []
        which, places = self._join_one(wanted) if len(wanted.codes) == 1 else self._join(wanted)
        if len(self.members) == 1 or not len(which):
            return [(self.members[0], which, places)]
        numbers, positions = places >> _MEMBER_SHIFT, places & (1 << _MEMBER_SHIFT) - 1
        if len(which) == 1:
            return [(self.members[numbers.item()], which, positions)]
        order = numbers.argsort(kind="stable")
        numbers, which, positions = numbers[order], which[order], positions[order]
        edges: list[int] = [
            0,
            *((numbers[1:] != numbers[:-1]).nonzero()[0] + 1).tolist(),
            len(order),
        ]
        return [
            (self.members[numbers.item(a)], which[a:b], positions[a:b]) for a, b in pairwise(edges)
        ]

    def _join_one(self, wanted: KeyIndex) -> tuple[Integers, Integers]:
        """Python's bisection is done before numpy's would have started."""
        code, fences = wanted.codes.item(), self._fences.data
        span = max(bisect_left(fences, code) - 1, 0), bisect_right(fences, code)
        data = self._checked(self._path, _PAGE_BYTES, self._contents.page_checksums, [span])
        words = memoryview(data).cast("q")
        codes = words[::2]
        places = np.array(
            words[1::2][bisect_left(codes, code) : bisect_right(codes, code)], np.int64
        )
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
        words = cast("Hashes | None", self._folder.cache.get(self._path, window))
        if words is None:
            path, checksums = self._path + _FILTER_SUFFIX, self._contents.filter_checksums
            span = window * _WINDOW_PAGES, (window + 1) * _WINDOW_PAGES
            words = np.frombuffer(self._checked(path, _FILTER_BYTES, checksums, [span]), np.uint64)
            self._folder.cache.put(self._path, window, words, words.nbytes)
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
        data = self._checked(self._path, _PAGE_BYTES, self._contents.page_checksums, spans)
        words = np.frombuffer(data, np.int64)
        return KeyIndex(np.ascontiguousarray(words[::2]), words[1::2])

    def _checked(
        self, path: str, size: int, checksums: Integers, spans: Iterable[tuple[int, int]]
    ) -> bytes:
        """Some stretches of a file's blocks of `size` bytes, end to end."""
        parts: list[bytes] = []
        try:
            file = self._folder.opened(path)
            for first, stop in spans:
                expected = checksums[first:stop].tolist()
                parts.append(os.pread(file.descriptor, len(expected) * size, first * size))
                if _checksums(memoryview(parts[-1]), size) != expected:
                    break
            else:
                return b"".join(parts)
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EIO):
                with disk.reporting("read file", path):
                    raise
        self.is_damaged = True
        raise DamagedKeysError(path)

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


def _checksums(data: memoryview, block_size: int) -> list[int]:
    return [zlib.crc32(data[at : at + block_size]) for at in range(0, len(data), block_size)]


@cache
def _release() -> str:
    """Codes rest on our hashes, and on the collations, time zones and Unicode of our libraries."""
    versions = [sys.version, sys.byteorder]
    required = (each for each in metadata.requires("howdah") or () if "extra ==" not in each)
    for name in ("howdah", *(re.split(r"[^\w.-]", each)[0] for each in required)):
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{name} {metadata.version(name)}")
    return ", ".join(versions)
