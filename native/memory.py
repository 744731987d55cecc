"""The memory of generated code: blocks that are counted, reused, and spilled to a file.

A spilled block is a mapping of a temporary file. Code uses it like any other, and its pages leave
the process when a task pauses. So operators need only work through their data a part at a
time, and none has a second algorithm for large inputs.
"""

from __future__ import annotations

import ctypes
import errno
import math
import mmap
import os
import tempfile
import threading
import weakref
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

PADDING = 64
"""So many bytes after a buffer can be read, which lets code load a string's end in one go."""
_SMALLEST = 1 << 16
_HUGE_PAGE = 2 << 20
_ALWAYS_ALLOWED = 8 << 20
"""A statement gets this much however busy the server is."""
_UNSPILLED_SHARE = 1.5
"""What cannot spill may go so far past the limits."""
_MOST_MAPPED = 256 << 20
_SPILL_EXTENT = 64 << 20
_CLOSING_SECONDS = 0.2
_ZEROS = bytes(_SMALLEST)

_view_of_memory = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_int64, ctypes.c_ssize_t, ctypes.c_int
)(("PyMemoryView_FromMemory", ctypes.pythonapi))
_WRITABLE = 0x200


class OutOfMemoryError(Exception):
    """What was asked for cannot spill, and is more than the statement may have."""


class SpillLimitError(Exception):
    """The statement's temporary file would outgrow its limit."""


class SpillFileError(Exception):
    """It carries the `OSError` from making or growing a temporary file."""


def bytes_at(address: int, size: int) -> memoryview:
    return _view_of_memory(address, size, _WRITABLE) if size else memoryview(bytearray())


def clear(address: int, size: int) -> None:
    """Only much is worth giving up the GIL, which may take long to get back."""
    if size <= len(_ZEROS):
        bytes_at(address, size)[:] = memoryview(_ZEROS)[:size]
    else:
        ctypes.memset(address, 0, size)


def array_at(address: int, count: int, kind: DTypeLike = np.int64) -> NDArray[Any]:
    return np.frombuffer(bytes_at(address, count * np.dtype(kind).itemsize), kind)


class Extents:
    """Where the buffers are that checked code may touch."""

    def __init__(self) -> None:
        self.is_kept = False
        self._known: dict[int, tuple[int, int]] = {}
        self._in_order: list[tuple[int, int]] = []
        self._lock = threading.RLock()

    def add(self, owner: object, address: int, size: int, *, until_removed: bool = False) -> None:
        """Otherwise it is there as long as its owner."""
        if self.is_kept:
            with self._lock:
                self._forget(id(owner))
                extent = self._known[id(owner)] = address, address + size
                insort(self._in_order, extent)
            if not until_removed:
                weakref.finalize(owner, self._forget, id(owner))

    def remove(self, owner: object) -> None:
        if self.is_kept:
            self._forget(id(owner))

    def _forget(self, key: int) -> None:
        with self._lock:
            if extent := self._known.pop(key, None):
                del self._in_order[bisect_left(self._in_order, extent)]

    def around(self, address: int, size: int) -> tuple[int, int] | None:
        """Buffers may overlap, so the nearest start is only the likeliest."""
        with self._lock:
            at = bisect_left(self._in_order, (address + 1,))
            earlier = self._in_order[:at]
        return next((it for it in reversed(earlier) if address + size <= it[1]), None)


EXTENTS = Extents()
EXTENTS.is_kept = bool(os.environ.get("HOWDAH_CHECKED"))


class Pinned:
    """The address of someone else's bytes, which are copied only if they lack padding."""

    __slots__ = ("__weakref__", "_owner", "address", "size")

    def __init__(self, data: Any, *, is_padded: bool = False) -> None:
        view = np.frombuffer(data, np.uint8)
        self.size = len(view)
        self.address: int = view.ctypes.data
        # What lies on the same page as the last byte is readable, whoever owns it.
        ends_page = (self.address + self.size - 1) % 4096 >= 4096 - PADDING
        if not self.size or (ends_page and not is_padded):
            view = np.concatenate((view, np.zeros(PADDING, np.uint8)))
            self.address = view.ctypes.data
        self._owner = view
        EXTENTS.add(self, self.address, self.size + PADDING)


class Allocation:
    __slots__ = ("__weakref__", "address", "capacity", "mapping", "size")

    def __init__(self, mapping: mmap.mmap | None, address: int, capacity: int) -> None:
        self.mapping = mapping
        """None if it is a part of a spill file."""
        self.address = address
        self.capacity = capacity
        self.size = 0

    @property
    def end(self) -> int:
        return self.address + self.size

    def array(self, kind: DTypeLike = np.int64) -> NDArray[Any]:
        return array_at(self.address, self.size // np.dtype(kind).itemsize, kind)


class Pool:
    """Keeps freed blocks, because fresh pages cost more than most of what is done with them."""

    def __init__(self) -> None:
        self.used = 0
        self.largest_value = math.inf
        """The bytes of one that Python makes, in a process whose memory has a limit."""
        self.spilling: set[Account] = set()
        self._idle = 0
        self._free: defaultdict[int, list[Allocation]] = defaultdict(list)
        self._lock = threading.RLock()

    def take(self, capacity: int) -> tuple[Allocation, bool]:
        """A block, and whether it is known to hold zeros."""
        with self._lock:
            self.used += capacity
            if free := self._free[capacity]:
                self._idle -= capacity
                return free.pop(), False
        try:
            mapping = mmap.mmap(-1, capacity, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        except OSError as error:
            with self._lock:
                self.used -= capacity
            raise OutOfMemoryError(capacity) from error
        if capacity >= _HUGE_PAGE and hasattr(mmap, "MADV_HUGEPAGE"):
            with suppress(OSError):
                mapping.madvise(mmap.MADV_HUGEPAGE)
        return Allocation(mapping, _address_of(mapping), capacity), True

    def give_back(self, block: Allocation, most: int) -> None:
        """It is kept while the pool's blocks, used or not, stay within `most` bytes."""
        with self._lock:
            self.used -= block.capacity
            if self.used + self._idle + block.capacity <= most:
                self._idle += block.capacity
                self._free[block.capacity].append(block)

    def make_room(self, capacity: int, most: int) -> None:
        if self.used + self._idle + capacity > most and not self._free[capacity]:
            self.trim()

    def trim(self) -> None:
        """Give the operating system the idle blocks, and the pages of spilled ones."""
        with self._lock:
            self._free.clear()
            self._idle = 0
            spilling = list(self.spilling)
        for each in spilling:
            each.evict()


POOL = Pool()


@dataclass(frozen=True, slots=True)
class Limits:
    statement: int
    """The bytes that one statement holds in memory before it spills."""
    server: int
    """The same for all statements together."""
    folder: Path | None = None
    spill: Callable[[], int | None] = lambda: None
    """Gives the most bytes of temporary files, if there is a limit."""
    check: Callable[[], None] = lambda: None
    """Raises if the statement is cancelled. To write a large block can take many seconds."""


class Account:
    """The blocks of one statement. Any of its threads may use it."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.used = 0
        self.spilled = 0
        self._blocks: set[Allocation] = set()
        self._least_mapped = 0
        self._file: _SpillFile | None = None
        self._lock = threading.RLock()

    def allocate(self, size: int, *, zeroed: bool = False, spills: bool = True) -> Allocation:
        capacity = _capacity(size + PADDING)
        with self._lock:
            if self._has_room(capacity, 1 if spills else _UNSPILLED_SHARE):
                POOL.make_room(capacity, self.limits.server)
                block, is_zero = POOL.take(capacity)
                self.used += capacity
            elif spills:
                block, is_zero = self._spill(capacity)
            else:
                raise OutOfMemoryError(size)
            self._blocks.add(block)
        block.size = size
        if zeroed and not is_zero:
            clear(block.address, size)
        EXTENTS.add(block, block.address, size + PADDING, until_removed=True)
        return block

    @property
    def most_unspilled(self) -> int:
        return max(int(self.limits.statement * _UNSPILLED_SHARE), _ALWAYS_ALLOWED)

    def _has_room(self, capacity: int, share: float) -> bool:
        wanted, limits = self.used + capacity, self.limits
        if wanted > limits.statement * share:
            return share > 1 and capacity <= _ALWAYS_ALLOWED
        return wanted <= _ALWAYS_ALLOWED or POOL.used + capacity <= limits.server * share

    def _spill(self, capacity: int) -> tuple[Allocation, bool]:
        if self._file and (free := self._file.free[capacity]):
            return free.pop(), False
        self.count_spilled(capacity)
        try:
            self._file = self._file or _SpillFile(self.limits.folder)
            POOL.spilling.add(self)
            return Allocation(None, self._file.extend(capacity, self.limits.check), capacity), True
        except OSError as error:
            raise SpillFileError(error) from error

    def count_spilled(self, size: int) -> None:
        """So many more bytes are about to go to some temporary file."""
        if (most := self.limits.spill()) is not None and self.spilled + size > most:
            raise SpillLimitError(most)
        self.spilled += size

    def free(self, block: Allocation) -> None:
        with self._lock:
            if block not in self._blocks:
                return
            self._blocks.remove(block)
            EXTENTS.remove(block)
            if block.mapping is not None:
                self.used -= block.capacity
                POOL.give_back(block, self.limits.server)
            elif self._file:
                self._file.free[block.capacity].append(block)

    def limit_mapped(self) -> None:
        """Evict, once enough pages have come in. Each must be faulted in again when it is used."""
        if self._file:
            mapped = _mapped_bytes()
            room = min(self.limits.statement // 3, _MOST_MAPPED)
            if mapped is None or mapped - self._least_mapped > room:
                self.evict()
                self._least_mapped = _mapped_bytes() or 0
            elif mapped < self._least_mapped:
                self._least_mapped = mapped

    def evict(self) -> None:
        """Leave the pages of spilled blocks to the operating system."""
        if file := self._file:
            for mapping in file.mappings:
                with suppress(ValueError):  # The statement has just ended.
                    mapping.madvise(mmap.MADV_DONTNEED)

    def close(self) -> None:
        for block in list(self._blocks):
            self.free(block)
        if self._file:
            POOL.spilling.discard(self)
            self._file.close()
            self._file = None


class Lease:
    """Blocks that are freed together, at the latest when nothing refers to this any more."""

    def __init__(self, account: Account) -> None:
        self.account = account
        self._blocks: list[Allocation] = []

    def allocate(self, size: int, *, zeroed: bool = False) -> Allocation:
        self._blocks.append(block := self.account.allocate(size, zeroed=zeroed))
        return block

    def free(self, block: Allocation) -> None:
        self._blocks.remove(block)
        self.account.free(block)

    @property
    def nbytes(self) -> int:
        return sum(each.size for each in self._blocks)

    @property
    def spilled(self) -> int:
        return sum(each.size for each in self._blocks if each.mapping is None)

    def close(self) -> None:
        while self._blocks:
            self.account.free(self._blocks.pop())

    __del__ = close


class _SpillFile:
    def __init__(self, folder: Path | None) -> None:
        self.mappings: list[mmap.mmap] = []
        self.free: defaultdict[int, list[Allocation]] = defaultdict(list)
        self._file: IO[bytes] = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._size = self._next = self._end = 0

    def extend(self, size: int, check: Callable[[], None]) -> int:
        """The address of more of the file. Its space is taken now: a full disk is no signal."""
        descriptor = self._file.fileno()
        if self._next + size > self._end:
            extent = max(size, _SPILL_EXTENT)
            os.ftruncate(descriptor, self._size + extent)
            self.mappings.append(mmap.mmap(descriptor, extent, offset=self._size))
            self._size += extent
            self._next = _address_of(self.mappings[-1])
            self._end = self._next + extent
        offset = self._size - (self._end - self._next)
        # Linux caches a file in pieces as large as the writes, and maps a whole piece at a touch.
        # After `posix_fallocate` they would be of 2 MB, and scattered reads would map the file.
        for at in range(offset, offset + size, _SMALLEST):
            check()
            if os.pwrite(descriptor, _ZEROS, at) < len(_ZEROS):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        self._next += size
        return self._next - size

    def close(self) -> None:
        """The system takes seconds to free gigabytes, so the statement waits only a moment."""
        closer = threading.Thread(target=self._close, name="howdah-spill")
        closer.start()
        closer.join(_CLOSING_SECONDS)

    def _close(self) -> None:
        for mapping in self.mappings:
            mapping.close()
        self._file.close()


def _mapped_bytes() -> int | None:
    """Of files, in this process's memory. Only Linux tells."""
    with suppress(OSError), open("/proc/self/statm", "rb", 0) as statistics:
        return int(statistics.read().split()[2]) * mmap.PAGESIZE
    return None


def _capacity(size: int) -> int:
    """There are four sizes from each power of two to the next, so that blocks can be reused."""
    step = max(1 << max(size.bit_length() - 3, 0), _SMALLEST)
    return -(-size // step) * step


def _address_of(mapping: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(mapping))
