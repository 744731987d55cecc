"""A stable radix sort of records, most significant word first, that also finds where keys change.

It sorts entries of two words, the second a record's address. A function that the caller writes
fills in the first from one level of the key. Entries whose words tie go on to the next level, or to
a text's next seven bytes. So nothing is compared twice, and no comparator is called.

Afterwards each entry's first word is the first level at which it differs from the entry before.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from .code import Code
from .pages import each_record
from .registers import Int
from .routines import routine
from .stages import Stages
from .strings import Text

ENTRY = 16
NO_CHANGE = (1 << 20) - 1
"""In place of a level, for an entry whose whole key equals the one before."""

_UNFILLED, _WORDS, _RISING_TEXTS, _FALLING_TEXTS = range(4)
_NEARLY_SORTED, _SORTED = 1 << 22, 1 << 23
_FEW = 16
_CHUNK = 1 << 16
_MOST_BITS = 11
_SIGN = -(1 << 63)


@dataclass(frozen=True, slots=True)
class Level:
    load: Callable[[Int], Int | Text]
    """Of a record."""
    descending: bool


def order_word(part: Int | Text, descending: bool, offset: Int | int = 0) -> Int:
    """Ordered as unsigned. A text's has seven bytes, then its length from there, up to 8."""
    if isinstance(part, Text):
        length = (part.length - offset).min(8).assume(0, 8)
        [first] = part.code.provided(length > 0, lambda: [(part.address + offset).load()])
        kept = ~(part.code.int(-1).unsigned_shift(length.min(7) * 8))
        word = first.byte_swapped() & kept | length
    else:
        word = part ^ _SIGN
    return ~word if descending else word


@contextmanager
def _each_entry(first: Int, end: Int) -> Generator[Int]:
    code = first.code
    with code.count(first, end, _CHUNK) as chunk:
        stop = end.min(chunk + _CHUNK)
        code.poll((stop - chunk) >> 4)
        with code.count(chunk, stop, ENTRY) as entry:
            yield entry


def define_filler(code: Code, levels: Sequence[Level]) -> Int:
    """The address of a function for `sort`."""
    name = code.new_name("fill")
    with code.define(name, 4) as (first, end, number, offset):
        for at, level in enumerate(levels):
            with code.when(number == at):
                with _each_entry(first, end) as entry:
                    ((entry + 8 * ENTRY).min(end - ENTRY) + 8).load().prefetch()
                    part = level.load((entry + 8).load())
                    entry.store(order_word(part, level.descending, offset))
                texts = _FALLING_TEXTS if level.descending else _RISING_TEXTS
                code.give(code.int(texts if isinstance(part, Text) else _WORDS))
    return code.address_of(name)


@routine
def list_entries(code: Code, entries: Int, runs: Int, run_count: Int, record_size: Int) -> None:
    entry = code.variable(entries)
    with each_record(Stages(code), runs, run_count, record_size) as record:
        (entry.value + 8).store(record)
        entry.value += ENTRY


@routine
def sort(code: Code, entries: Int, spare: Int, count: Int, fill: Int, wanted: Int) -> None:
    """Only the first `wanted` entries are sure to be in place. `spare` is as large as `entries`.

    Stretches are taken from left to right. Each that waits is described at its own place in
    `spare`, so there is no recursion, however long the keys are.
    """
    counts = code.local(8 << _MOST_BITS)

    def describe(at: Int, size: Int, change: Int, state: Int) -> None:
        (spare + (at - entries)).store(size << 20 | change)
        (spare + (at - entries) + 8).store(state)

    def after_tie(word: Int, level: Int, offset: Int, kind: Int) -> Int:
        length = (kind == _FALLING_TEXTS).pick(~word, word) & 0xFF
        goes_on = (kind >= _RISING_TEXTS) & (length == 8)
        return goes_on.pick((offset + 7) << 24 | level << 2, (level + 1) << 2)

    with code.when(count == 0):
        code.give()
    describe(entries, count * ENTRY, code.int(0), code.int(0))
    cursor = code.variable(entries)
    with code.loop() as stretches:
        first = cursor.value
        stretches.leave(first >= entries + wanted.min(count) * ENTRY)
        other = spare + (first - entries)
        size, change, state = other.load() >> 20, other.load() & NO_CHANGE, (other + 8).load()
        with code.when(size == ENTRY):
            first.store(change)
            cursor.value = first + ENTRY
            stretches.again()
        end, level, offset = first + size, state >> 2 & NO_CHANGE, state >> 24
        filled = code.variable(state & 3)
        with code.when(filled.value == _UNFILLED):
            filled.value = code.call(fill, first, end, level, offset)
        kind = filled.value
        with code.when(kind == _UNFILLED):
            with _each_entry(first, end) as entry:
                entry.store((entry == first).pick(change, NO_CHANGE))
            cursor.value = end
            stretches.again()

        with code.when((size <= _FEW * ENTRY) | (state & (_NEARLY_SORTED | _SORTED) != 0)):
            with code.when(state & _SORTED == 0):
                _sort_by_insertion(code, first, end)
            own, tie_end = code.variable(change), code.variable(end)
            with code.count(first, end, ENTRY) as start:
                word, cursor.value = start.load(), start
                with code.when((start + ENTRY < end) & ((start + ENTRY).load() == word)):
                    tie_end.value = start + 2 * ENTRY
                    with code.loop() as loop:
                        loop.leave((tie_end.value >= end) | (tie_end.value.load() != word))
                        tie_end.value += ENTRY
                    rest = tie_end.value
                    describe(start, rest - start, own.value, after_tie(word, level, offset, kind))
                    with code.when(rest < end):
                        describe(rest, end - rest, level, state | kind | _SORTED)
                    stretches.again()
                start.store(own.value)
                own.value = level
            cursor.value = end
            stretches.again()

        low, high = code.variable(first.load() ^ _SIGN), code.variable(first.load() ^ _SIGN)
        with _each_entry(first, end) as entry:
            low.value = low.value.min(entry.load() ^ _SIGN)
            high.value = high.value.max(entry.load() ^ _SIGN)
        with code.when(low.value == high.value):
            describe(first, size, change, after_tie(first.load(), level, offset, kind))
            stretches.again()

        least, span = low.value ^ _SIGN, high.value - low.value
        bits = (64 - 4 - size.leading_zeros()).min(_MOST_BITS)
        shift = (64 - span.leading_zeros() - bits).max(0)
        buckets_end = counts + (span.unsigned_shift(shift) + 1) * 8

        def bucket(entry: Int) -> Int:
            return counts + (entry.load() - least).unsigned_shift(shift) * 8

        code.fill(counts, 0, buckets_end - counts)
        with _each_entry(first, end) as entry:
            bucket(entry).store(bucket(entry).load() + ENTRY)
        total = code.variable(0)
        with code.count(counts, buckets_end, 8) as each:
            own = each.load()
            each.store(total.value)
            total.value += own
        with _each_entry(first, end) as entry:
            next = bucket(entry)
            at = next.load()
            (other + at).store(entry.load(16), 16)
            next.store(at + ENTRY)
        with code.count(0, size, _CHUNK) as chunk:
            code.poll(size.min(_CHUNK) >> 4)
            code.copy(first + chunk, other + chunk, (size - chunk).min(_CHUNK))

        # Small buckets that follow each other are one stretch, for one sort by insertion.
        def close(start: Int, stop: Int, progress: int) -> None:
            with code.when(stop > start):
                own = (start == 0).pick(change, level)
                describe(first + start, stop - start, own, state | kind | progress)

        total.value, waiting = 0, code.variable(0)
        with code.count(counts, buckets_end, 8) as each:
            start, stop = total.value, each.load()
            with code.when(stop - start > _FEW * ENTRY):
                close(waiting.value, start, _NEARLY_SORTED)
                close(start, stop, 0)
                waiting.value = stop
            total.value = stop
        close(waiting.value, size, _NEARLY_SORTED)


def _sort_by_insertion(code: Code, first: Int, end: Int) -> None:
    with code.count(first + ENTRY, end, ENTRY) as entry:
        word, record, hole = entry.load(), (entry + 8).load(), code.variable(entry)
        with code.loop() as loop:
            before = hole.value - ENTRY
            loop.leave(hole.value == first)
            loop.leave(~word.below(before.load()))
            hole.value.store(before.load(16), 16)
            hole.value = before
        hole.value.store(word)
        (hole.value + 8).store(record)
