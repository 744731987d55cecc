"""Takes whole columns of arrays and rows apart. A text must be valid, with no needless space."""

from functools import reduce
from typing import Any

import numpy as np
import pyarrow as pa

from ..native.arenas import Mark
from ..native.buffers import Output, run_over
from ..native.code import Code, Variable
from ..native.registers import Flag, Int
from ..native.routines import routine
from ..native.strings import Text
from .columns import Chunk
from .compiled import nested
from .kernels import Numbers, binary_column, compute, from_numpy, string_bytes, to_numpy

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


def _add(item: Text, is_null: Flag, end: Variable[Int], size: Variable[Int]) -> None:
    size.value.store(-1, 4)
    with item.code.when(~is_null):
        text = nested.unquoted(item)
        text.copy_to(end.value)
        size.value.store(text.length, 4)
        end.value += text.length
    size.value += 4


@routine
def _split_arrays(
    code: Code, count: Int, data: Int, lengths: Int, counts: Int, out: Int, sizes: Int
) -> Int:
    start, end, size = code.variable(data), code.variable(out), code.variable(sizes)
    mark = Mark.here(code)
    with code.count(0, 4 * count, 4) as at:
        array, before = Text(start.value, (lengths + at).load(4)), size.value
        with nested.elements(array) as item:
            _add(item, nested.is_null_element(item), end, size)
        (counts + at).store(size.value - before >> 2, 4)
        start.value = array.end
        mark.recycle(lambda: None)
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
    start, end, size = code.variable(data), code.variable(out), code.variable(sizes)
    mark = Mark.here(code)
    with code.count(0, 4 * count, 4) as at:
        row = Text(start.value, (lengths + at).load(4))
        after = code.variable(row.address)
        with code.count(0, width):
            item = nested.field(row, 0, Text(after.value, code.int(0)))
            _add(item, item.length == 0, end, size)
            after.value = item.end
        start.value = row.end
        mark.recycle(lambda: None)
