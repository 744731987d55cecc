"""Takes whole columns of arrays and rows apart. A text must be valid, with no needless space."""

from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from ..native.buffers import Output, run_over
from ..native.code import Code, Variable
from ..native.registers import Flag, Int
from ..native.routines import routine
from ..native.strings import Text, is_among
from .columns import Chunk
from .kernels import Numbers, binary_column, compute, from_numpy, string_bytes, to_numpy

_QUOTE, _BACKSLASH = b'"\\'
_NULL = int.from_bytes(b"NULL", "little")

_arrow: Any = pa


def split_arrays(arrays: Chunk) -> tuple[Numbers, Chunk]:
    """How many elements each array has, and the texts of all those. A NULL has none."""
    present = compute("coalesce", arrays, "{}")
    data, counts = string_bytes(present), Output(len(arrays), np.int32)
    out, sizes = Output(len(data)), Output(len(data) // 2, np.int32)
    total = run_over(_split_arrays, len(arrays), data, _lengths(present), counts, out, sizes)
    return counts.array, _binaries(out, sizes.array[:total]).view(pa.string())


def split_binary_arrays(arrays: Chunk, element_oid: int) -> tuple[Numbers, Chunk] | None:
    """The same for their binary form, or None unless all are sound lists that count from 1."""
    present = compute("coalesce", arrays, bytes(8) + element_oid.to_bytes(4))
    data, counts = string_bytes(present), Output(len(arrays), np.int32)
    out, sizes = Output(len(data)), Output(len(data) // 4, np.int32)
    counts.array[:] = _lengths(present)
    total = run_over(_split_binary_arrays, len(arrays), data, element_oid, counts, out, sizes)
    return None if total < 0 else (counts.array, _binaries(out, sizes.array[:total]))


def split_rows(rows: Chunk, width: int) -> list[Chunk]:
    """The texts of each of the `width` fields. Those of a NULL row are NULL."""
    present = compute("coalesce", rows, f"({',' * (width - 1)})")
    data = string_bytes(present)
    out, sizes = Output(len(data)), Output(len(rows) * width, np.int32)
    run_over(_split_rows, len(rows), data, _lengths(present), width, out, sizes)
    texts = _binaries(out, sizes.array).view(pa.string())
    return [texts.take(from_numpy(np.arange(at, len(texts), width))) for at in range(width)]


def _lengths(texts: Chunk) -> Numbers:
    return to_numpy(compute("binary_length", texts))


def _binaries(out: Output, sizes: Numbers) -> Chunk:
    """A size of -1 stands for NULL."""
    lengths, nulls_of = np.maximum(sizes, 0), _arrow.array(sizes, mask=sizes < 0)
    return binary_column(out.array[: lengths.sum()].copy(), lengths, nulls_of)


def _copy_item(at: Variable[Int], end: Variable[Int], size: Variable[Int], closer: str) -> None:
    """Copy an element or a field without its quotes, note its size, and pass the next mark."""
    code, start, is_row = at.value.code, end.value, closer == ")"
    is_quoted = at.value.load(1) == _QUOTE
    at.value += is_quoted.as_int()
    with code.loop() as loop:
        byte, following = at.value.load(1), (at.value + 1).load(1)
        is_escape = is_quoted & ((byte == _BACKSLASH) | (byte == _QUOTE) & (following == _QUOTE))
        is_last = is_quoted.select(byte == _QUOTE, is_among(byte, f",{closer}".encode()))
        loop.leave(is_last & ~is_escape)
        end.value.store(is_escape.pick(following, byte), 1)
        at.value, end.value = at.value + is_escape.pick(2, 1), end.value + 1
    at.value += is_quoted.pick(2, 1)
    length = end.value - start
    is_null = ~is_quoted & (length == 0 if is_row else (length == 4) & (start.load(4) == _NULL))
    end.value = is_null.pick(start, end.value)
    size.value.store(is_null.pick(-1, length), 4)
    size.value += 4


@routine
def _split_arrays(
    code: Code, count: Int, data: Int, lengths: Int, counts: Int, out: Int, sizes: Int
) -> Int:
    at, end, size = code.variable(data), code.variable(out), code.variable(sizes)
    with code.count(0, 4 * count, 4) as entry:
        stop, before = at.value + (lengths + entry).load(4), size.value
        at.value += 1
        with code.loop() as loop:
            loop.leave(at.value >= stop - 1)
            _copy_item(at, end, size, "}")
        (counts + entry).store(size.value - before >> 2, 4)
        at.value = stop
    return size.value - sizes >> 2


@routine
def _split_binary_arrays(
    code: Code, count: Int, data: Int, element_oid: Int, counts: Int, out: Int, sizes: Int
) -> Int:
    """`counts` starts with each array's size. It gives -1 to decline."""
    at, end, size = code.variable(data), code.variable(out), code.variable(sizes)

    def require(condition: Flag) -> None:
        with code.when(~condition, rarely=True):
            code.give(code.int(-1))

    with code.count(counts, counts + 4 * count, 4) as entry:
        stop = at.value + entry.load(4)

        def word() -> Int:
            require(at.value + 4 <= stop)
            first, *rest = ((at.value + place).load(1, signed=not place) for place in range(4))
            at.value += 4
            return reduce(lambda high, low: high * 256 + low, rest, first)

        dimensions, flags, length = word(), word(), code.variable(0)
        require(dimensions.between(0, 1) & flags.between(0, 1) & (word() == element_oid))
        with code.when(dimensions == 1):
            length.value = word()
            require((word() == 1) & (length.value >= 0))
        with code.count(0, length.value):
            own = word()
            require((own >= -1) & (at.value + own <= stop))
            Text(at.value, own.max(0)).copy_to(end.value)
            size.value.store(own, 4)
            at.value, end.value = at.value + own.max(0), end.value + own.max(0)
            size.value += 4
        require(at.value == stop)
        entry.store(length.value, 4)
    return size.value - sizes >> 2


@routine
def _split_rows(
    code: Code, count: Int, data: Int, lengths: Int, width: Int, out: Int, sizes: Int
) -> None:
    at, end, size = code.variable(data), code.variable(out), code.variable(sizes)
    with code.count(0, 4 * count, 4) as entry:
        stop = at.value + (lengths + entry).load(4)
        at.value += 1
        with code.count(0, width):
            _copy_item(at, end, size, ")")
        at.value = stop
