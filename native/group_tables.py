"""One thread's directory of groups. A group is a record that starts with its digest.

Where the digest is the whole key and has few values, it is the place in the directory. Elsewhere
that is a hash table with linear probing, whose entries have 16 bits of the hash above the address.
A table that would outgrow its share of the cache is emptied instead. The same key can then have
several records, which are merged with those of the other threads at the end.
"""

from __future__ import annotations

from collections.abc import Callable

from .code import Code
from .memory import Allocation, Lease
from .registers import Flag, Int
from .routines import routine
from .strings import mix
from .tasks import Task

DIGEST, HEADER = 0, 8

_ENTRIES, _MASK, _ROOM, _ROWS = range(0, 32, 8)
_ADDRESS_BITS = 48
_ADDRESS = (1 << _ADDRESS_BITS) - 1
_FIRST_SLOTS = 1 << 12
_CACHED_SLOTS = 1 << 14
_JUDGED_AT = 1 << 16
MOST_SLOTS = 1 << 20


class GroupTable:
    def __init__(self, lease: Lease, dense_slots: int | None, most_slots: int | None) -> None:
        """Without `most_slots` it is never emptied."""
        self._lease = lease
        self._most_slots = most_slots
        header = lease.allocate(32, zeroed=True)
        self.address, self._words = header.address, header.array()
        self.was_emptied = False
        self.entries = self._allocate(dense_slots or _FIRST_SLOTS)

    def _allocate(self, slots: int) -> Allocation:
        entries = self._lease.allocate(8 * slots, zeroed=True)
        self._words[:3] = entries.address, slots - 1, slots // 2
        return entries

    def make_room(self, task: Task) -> None:
        old = self.entries
        slots, rows = old.size // 8, int(self._words[_ROWS // 8])
        groups = slots // 2
        # Among r rows of g groups in all, about r²/2g repeat an earlier one.
        most = self._most_slots
        is_hopeless = most and slots >= _JUDGED_AT and rows * rows > (rows - groups) * 2 * most
        if most is not None and (self.was_emptied or is_hopeless or slots >= most):
            self._lease.free(old)
            self.entries, self.was_emptied = self._allocate(min(slots, _CACHED_SLOTS)), True
            return
        self.entries = self._allocate(4 * slots)
        self._words[_ROOM // 8] -= groups
        _rehash.run(task, self.address, old.address, old.end)
        self._lease.free(old)

    def release(self) -> None:
        self._lease.free(self.entries)


class Slots:
    """The search for one hash in a directory."""

    def __init__(self, entries: Int, mask: Int, hash: Int) -> None:
        self._entries, self._mask, self._hash = entries, mask, hash

    @staticmethod
    def of(table: Int, hash: Int) -> Slots:
        return Slots((table + _ENTRIES).load(), (table + _MASK).load(), hash)

    @property
    def first(self) -> Int:
        return self._entries + (self._hash >> 16 & self._mask) * 8

    def likely_record(self) -> Int:
        return self.first.load() & _ADDRESS

    def find(self, is_same: Callable[[Int], Flag], add: Callable[[], Int]) -> tuple[Int, Flag]:
        """The record that `is_same`, or else the one that `add` gives; and whether that is new."""
        code, tag = self._hash.code, self._hash << _ADDRESS_BITS
        slot, found = code.variable(self._hash >> 16), code.variable(0)
        is_new = code.variable(code.flag(False))
        with code.loop() as loop:
            place = self._entries + (slot.value & self._mask) * 8
            entry = place.load()
            with code.when(entry == 0):
                found.value, is_new.value = add(), code.flag(True)
                place.store(found.value | tag)
                loop.leave()
            found.value = entry ^ tag
            with code.when(found.value.unsigned_shift(_ADDRESS_BITS) == 0):
                loop.leave(is_same(found.value))
            slot.value += 1
        return found.value, is_new.value


def count_row(table: Int, is_new: Flag) -> Flag:
    """Whether the table must now `make_room`."""
    (table + _ROWS).store((table + _ROWS).load() + 1)
    room = (table + _ROOM).load() - is_new.as_int()
    (table + _ROOM).store(room)
    return room == 0


@routine
def _rehash(code: Code, table: Int, old: Int, end: Int) -> None:
    with code.count(old, end, 8) as place:
        ((place + 256).min(end - 8).load() & _ADDRESS).prefetch()
        record = place.load() & _ADDRESS
        with code.when(record != 0):
            Slots.of(table, mix((record + DIGEST).load())).find(
                lambda _: code.flag(False), lambda: record
            )
