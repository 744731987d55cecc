"""Splitting a block of text or CSV into columns, in generated code.

It reads what `text_syntax.py` defines, less some rare forms. A block that has one of those, or
any fault, is declined.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...native.buffers import Output, run_over
from ...native.code import Code
from ...native.lanes import Lanes
from ...native.registers import Flag, Int
from ...native.routines import routine
from ...native.strings import Text, is_among
from ...values.columns import Chunk
from ...values.errors import SqlError
from .options import CopyOptions
from .text_syntax import LETTER_ESCAPES

_DECLINED_AFTER_BACKSLASH = b".01234567x\r\n"
_ESCAPED = [ord(LETTER_ESCAPES.get(chr(byte), chr(byte))) for byte in range(256)]
_LF, _CR = b"\n\r"
_LARGEST_BLOCK = 2**31 - 1

_arrow: Any = pa


@dataclass(frozen=True, slots=True)
class SplitBlock:
    size: int
    """How many bytes of the input its records take."""
    lines: NDArray[np.intp]
    """The line that each record ends on, from 1."""
    width: int
    texts: Output
    """All fields end to end, without their quotes and escapes."""
    ends: Output
    """0, and then for each field twice its end in `texts`, plus 1 if it is NULL."""

    def column(self, position: int) -> Chunk:
        count = len(self.lines)
        offsets, valid = Output(count + 1, np.int32), Output(count)
        ends = self.ends.pinned.address + 4 * position
        null_count = run_over(_measure_column, count, self.width, ends, offsets, valid)
        data = Output(int(offsets.array[-1]))
        run_over(_copy_column, count, self.width, ends, offsets, self.texts, data)
        validity = np.packbits(valid.array, bitorder="little") if null_count else None
        parts = (validity, offsets.array, data.array)
        buffers = [None if each is None else _arrow.py_buffer(each) for each in parts]
        return _arrow.Array.from_buffers(pa.string(), count, buffers, null_count)


def split_block(
    data: bytes, options: CopyOptions, width: int, line_end: bytes
) -> SplitBlock | None:
    """The whole records at the start of `data`, or None if it has none or is declined."""
    size = data.rfind(b"\n") + 1
    block = _as_utf8(data, size, options)
    has_default = options.default is not None and options.default.encode() in data
    if not width or block is None or has_default or line_end == b"\r":
        return None
    null = options.null.encode()
    marks = (options.delimiter, *((options.quote, options.escape) if options.is_csv else "\\\\"))
    if not {"\r", "\n"}.isdisjoint(marks):
        return None
    syntax = np.array([width, line_end != b"\n", len(null), *map(ord, marks)], np.int64)
    texts, ends = Output(len(block)), Output(len(block) + 1, np.uint32)
    records = Output(2 * (len(block) // width + 1), np.int64)
    split = _split_csv if options.is_csv else _split_text
    count = run_over(split, block, len(block), syntax.tobytes() + null, texts, ends, records)
    if not count:
        return None
    # What is left is an unfinished record, which has as many newlines in any encoding.
    for _ in range(np.count_nonzero(block[records.array[2 * count - 1] :] == _LF)):
        size = data.rfind(b"\n", 0, size - 1) + 1
    lines = records.array[: 2 * count : 2].copy()
    return SplitBlock(size, lines, width, texts, ends)


def _as_utf8(data: bytes, size: int, options: CopyOptions) -> NDArray[np.uint8] | None:
    """The first `size` bytes, if there are any and they are valid."""
    with suppress(SqlError, pa.ArrowInvalid):
        if not options.encoding.is_utf8:
            data = options.encoding.decode(data[:size]).encode()
            size = len(data)
        if 0 < size <= _LARGEST_BLOCK:
            buffers = [None, *map(_arrow.py_buffer, (np.array([0, size], np.int32), data))]
            _arrow.Array.from_buffers(pa.string(), 1, buffers).validate(full=True)
            return np.frombuffer(data, np.uint8, size)
    return None


class _Splitter:
    """Writes the loop over a block's fields. The block ends in a newline, which stops each search.

    The routine gives the number of whole records, or 0 to decline. For each record it notes two
    words: the line that it ends on, and where the next one starts.
    In text, `quote` is the backslash.
    """

    def __init__(self, data: Int, size: Int, syntax: Int, texts: Int) -> None:
        self.code = code = data.code
        self.data, self.end, self.texts = data, data + size, texts
        self.width, has_returns, null_size, self.delimiter, self.quote, self.escape = (
            (syntax + 8 * at).load() for at in range(6)
        )
        self.has_returns, self.null = has_returns != 0, Text(syntax + 48, null_size)
        self.at, self.out = code.variable(data), code.variable(texts)
        self.line, self.count = code.variable(0), code.variable(0)

    def split(self, ends: Int, records: Int, *, is_csv: bool) -> Int:
        code, at = self.code, self.at
        slot, fields = code.variable(ends), code.variable(0)
        ends.store(0, 4)
        with code.loop() as each_field:
            start, written = at.value, self.out.value
            with code.loop() as stretches:
                byte = self._copy_until(self.delimiter, self.quote)
                stretches.leave(byte != self.quote)
                self._quoted() if is_csv else self._escaped()
            is_null = Text(start, at.value - start).equals(self.null)
            self.out.value = is_null.pick(written, self.out.value)
            slot.value += 4
            slot.value.store((self.out.value - self.texts) * 2 + is_null.as_int(), 4)
            fields.value += 1
            each_field.again(self._takes(self.delimiter))
            self._decline_if(self._takes(_CR) ^ self.has_returns)
            self._decline_if(~self._takes(_LF) | (fields.value != self.width))
            self.line.value += 1
            record = records + 16 * self.count.value
            record.store(self.line.value)
            (record + 8).store(at.value - self.data)
            self.count.value += 1
            fields.value = 0
            each_field.leave(at.value == self.end)
        return self.count.value

    def _copy_until(self, *marks: Int | int) -> Int:
        """Copy up to the first of the marks, a line end or a NUL, and give that byte."""
        with self.code.loop() as loop:
            lanes = Lanes.at(self.at.value)
            lanes.store_at(self.out.value)
            hits = lanes.equal(_LF) | lanes.equal(_CR) | lanes.equal(0) | 1 << Lanes.COUNT
            for each in marks:
                hits |= lanes.equal(each)
            passed = hits.trailing_zeros()
            self.at.value += passed
            self.out.value += passed
            loop.leave(passed < Lanes.COUNT)
        return self.at.value.load(1)

    def _quoted(self) -> None:
        code, at = self.code, self.at
        at.value += 1
        with code.loop() as loop:
            byte = self._copy_until(self.quote, self.escape)
            following = (at.value + 1).load(1)
            with code.when(
                (byte == self.escape) & ((following == self.quote) | (following == self.escape))
            ):
                self._put(following, 2)
                loop.again()
            loop.leave(self._takes(self.quote))
            self._decline_if(byte == 0)
            self._put(byte, 1)
            self.line.value += (byte == self.has_returns.pick(_CR, _LF)).as_int()
            with code.when(at.value == self.end, rarely=True):
                code.give(self.count.value)

    def _escaped(self) -> None:
        letter = (self.at.value + 1).load(1)
        self._decline_if(is_among(letter, _DECLINED_AFTER_BACKSLASH) | (letter == 0))
        self._put(self.code.look_up(_ESCAPED, letter), 2)

    def _put(self, byte: Int, written_size: int) -> None:
        self.out.value.store(byte, 1)
        self.out.value += 1
        self.at.value += written_size

    def _takes(self, mark: Int | int) -> Flag:
        is_next = self.at.value.load(1) == mark
        self.at.value += is_next.as_int()
        return is_next

    def _decline_if(self, condition: Flag) -> None:
        with self.code.when(condition, rarely=True):
            self.code.give(self.code.int(0))


@routine
def _split_csv(
    code: Code, data: Int, size: Int, syntax: Int, texts: Int, ends: Int, records: Int
) -> Int:
    return _Splitter(data, size, syntax, texts).split(ends, records, is_csv=True)


@routine
def _split_text(
    code: Code, data: Int, size: Int, syntax: Int, texts: Int, ends: Int, records: Int
) -> Int:
    return _Splitter(data, size, syntax, texts).split(ends, records, is_csv=False)


@routine
def _measure_column(code: Code, count: Int, width: Int, ends: Int, offsets: Int, valid: Int) -> Int:
    """It gives the number of NULLs."""
    size, null_count = code.variable(0), code.variable(0)
    offsets.store(0, 4)
    with code.count(0, count) as row:
        field = ends + 4 * row * width
        end = (field + 4).load(4)
        size.value += (end >> 1) - (field.load(4) >> 1)
        (offsets + 4 * row + 4).store(size.value, 4)
        (valid + row).store(~end & 1, 1)
        null_count.value += end & 1
    return null_count.value


@routine
def _copy_column(
    code: Code, count: Int, width: Int, ends: Int, offsets: Int, texts: Int, data: Int
) -> None:
    with code.count(0, count) as row:
        source = texts + ((ends + 4 * row * width).load(4) >> 1)
        start, stop = (offsets + 4 * row).load(4), (offsets + 4 * row + 4).load(4)
        with code.count(0, stop - start, Lanes.COUNT) as at:
            Lanes.at(source + at).store_at(data + start + at)
