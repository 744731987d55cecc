"""Tests columns of integers 64 rows at a time, into a mask with a bit for each row that passes.

The tests are data, so a scan's simple conditions need no code of their own. Each is `WORDS` words:
its kind, the column's address, the bytes of a value, a least value, a span and a bitmap.
"""

from collections.abc import Generator
from contextlib import contextmanager
from enum import IntEnum

from .code import Code
from .registers import WORD, Flag, Int, Register
from .routines import routine
from .stages import Stages

WORDS = 6
_SPARSE = 24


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
                word.store(bits.value & _within(values, width, least, span))
                done.leave()
        else:
            with code.when(is_whole & (bits.value.count_ones() > _SPARSE)):
                with code.count(0, 64, 8) as eighth:
                    byte = sum((passes(eighth + at) << at for at in range(8)), code.int(0))
                    kept.value |= byte << eighth
                word.store(bits.value & kept.value)
                done.leave()
        with code.loop() as loop:
            loop.leave(bits.value == 0)
            at = bits.value.trailing_zeros()
            kept.value |= passes(at) << at
            bits.value &= bits.value - 1
        word.store(kept.value)


def _within(values: Int, width: int, least: Int, span: Int) -> Int:
    code, lane = values.code, f"i{8 * width}"
    vector = f"<64 x {lane}>"

    def write(text: str, *operands: Register) -> Register:
        return Register(code, *code.write(text, *operands))

    def spread(number: Int) -> Register:
        own = number if width == 8 else write(f"trunc i64 {{}} to {lane}", number)
        one = write(f"insertelement {vector} poison, {lane} {{}}, i32 0", own)
        return write(
            f"shufflevector {vector} {{}}, {vector} poison, <64 x i32> zeroinitializer", one
        )

    code.check_access(values, 64 * width)
    loaded = write(f"load {vector}, ptr {{}}, align 1", write("inttoptr i64 {} to ptr", values))
    offsets = write(f"sub {vector} {{}}, {{}}", loaded, spread(least))
    holds = write(f"icmp ule {vector} {{}}, {{}}", offsets, spread(span))
    return code.int_of(64, WORD, "bitcast <64 x i1> {} to i64", holds)
