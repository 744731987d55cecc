"""Tests columns of integers 64 rows at a time, into a mask with a bit for each row that passes.

The tests are data, so a scan's simple conditions need no code of their own. Each is `WORDS` words:
its kind, the column's address, the bytes of a value, a least value, a span and a bitmap.
"""

from collections.abc import Generator
from contextlib import contextmanager
from enum import IntEnum

from .code import Code
from .lanes import Lanes
from .registers import Flag, Int
from .routines import routine
from .stages import Stages

WORDS = 6
_SPARSE = 8
"""So few rows of 64 are sooner looked up one by one."""
_GATHERED = 16


class SelectionTest(IntEnum):
    BITS = 0
    """The column is a bitmap, such as that of the rows that are not NULL."""
    RANGE = 1
    """The value less the least is at most the span. Both wrap around at the column's width."""
    MEMBER = 2
    """The same in 64 bits, and that bit is set in a join's bitmap (see `join_tables`)."""


def mask_size(rows: int) -> int:
    return 8 * (rows // 64 + 2)


@contextmanager
def each_selected(stages: Stages, mask: Int, start: Int, stop: Int) -> Generator[Int]:
    """Loops over the rows whose bits `select` has left."""
    code, first = stages.code, start & -64
    with stages.rows(first, stop, 64) as base:
        bits = code.variable((mask + ((base - first) >> 3)).load())
        with stages.repeat() as loop:
            rest = bits.value
            loop.leave(rest == 0)
            bits.value = rest & rest - 1
            yield base + rest.trailing_zeros()


@routine
def select(code: Code, mask: Int, start: Int, stop: Int, tests: Int, count: Int) -> None:
    """The mask starts at the multiple of 64 before `start`."""
    first = start & -64
    end = mask + ((stop - first + 63) >> 6) * 8
    code.fill(mask, 0xFF, end - mask)
    mask.store(code.int(-1) << (start & 63))
    (end - 8).store((end - 8).load() & code.int(-1).unsigned_shift(-stop & 63))
    with code.count(tests, tests + count * WORDS * 8, WORDS * 8) as test:
        kind, column, size, least, span, bitmap = ((test + 8 * at).load() for at in range(WORDS))
        with code.when(kind == SelectionTest.BITS), code.count(mask, end, 8) as word:
            word.store(word.load() & (column + (first >> 3) + (word - mask)).load())
        for width in (1, 2, 4, 8):
            for each in (SelectionTest.RANGE, SelectionTest.MEMBER):
                with code.when((kind == each) & (size == width)), code.count(mask, end, 8) as word:
                    row = first + (word - mask) * 8
                    values, is_whole = column + row * width, row + 64 <= stop
                    _test_word(word, values, width, is_whole, each, least, span, bitmap)


def _test_word(
    word: Int,
    values: Int,
    width: int,
    is_whole: Flag,
    kind: SelectionTest,
    least: Int,
    span: Int,
    bitmap: Int,
) -> None:
    code = word.code

    def passes(at: Int) -> Int:
        offset = (values + at * width).load(width, signed=True) - least
        if kind is SelectionTest.RANGE:
            return (~span.below(offset & code.word(256**width - 1))).as_int()
        is_inside = ~span.below(offset)
        place = is_inside.pick(offset, 0)
        return (bitmap + place.unsigned_shift(6) * 16).load().unsigned_shift(
            place & 63
        ) & is_inside.as_int()

    with code.block() as done:
        bits, kept = code.variable(word.load()), code.variable(0)
        done.leave(bits.value == 0)
        if kind is SelectionTest.RANGE:
            with code.when(is_whole):
                offsets = Lanes.at(values, 64, width) - least
                word.store(bits.value & offsets.at_most(span))
                done.leave()
        else:
            with code.when(is_whole & (bits.value.count_ones() > _SPARSE)):
                for at in range(0, 64, _GATHERED):
                    kept.value |= _members(values + at * width, width, least, span, bitmap) << at
                word.store(bits.value & kept.value)
                done.leave()
        with code.loop() as loop:
            loop.leave(bits.value == 0)
            at = bits.value.trailing_zeros()
            kept.value |= passes(at) << at
            bits.value &= bits.value - 1
        word.store(kept.value)


def _members(values: Int, width: int, least: Int, span: Int, bitmap: Int) -> Int:
    """In lanes, because with AVX-512 LLVM's own vectors of a plain loop take five times as long."""
    offsets = Lanes.at(values, _GATHERED, width).resized(64) - least
    is_inside = offsets.all_ones_below(span + 1).resized(32)
    places = offsets.resized(32) & is_inside
    # Of each four entries of 32 bits, two are of the bitmap and two are a rank.
    entries = places.unsigned_shift(6) << 2 | places.unsigned_shift(5) & 1
    found = entries.looked_up(bitmap, span.unsigned_shift(6) * 16 + 8)
    return (found.unsigned_shift(places & 31) & is_inside).lowest_bits()
