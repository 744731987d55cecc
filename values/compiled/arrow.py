"""Between Arrow's columns and registers: code reads a column in place, and writes rows of words."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...native.code import Code
from ...native.memory import PADDING, Pinned
from ...native.registers import Bounds, Flag, Int, Real, Register
from ...native.routines import routine
from ...native.strings import Text, concatenated, decimal_text
from ...native.tasks import Task
from ..codecs import codec
from ..columns import Chunk
from ..kernels import compute, nulls, recast, reinterpret
from ..numeric import EXACT
from ..numeric.forms import (
    NARROW_DIGITS,
    as_decimals,
    decimal_type,
    fixed_scale,
    tagged,
    to_general,
    untagged,
)
from ..types import FLOAT4, Type
from .decimals import DIGIT_BOUNDS, DIGITS, Fixed, Varying
from .forms import Coded, Dictionary, Form, IntervalParts, Uuid, Value, general_form, provided

BUFFERS = 3
"""Of each column: which rows are valid, the data, and offsets, scales or a map of codes."""

_NARROW = Bounds(1 - 10**NARROW_DIGITS, 10**NARROW_DIGITS - 1)
_arrow: Any = pa

Words = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Buffers:
    addresses: Sequence[int]
    owners: Sequence[Pinned | None]

    @staticmethod
    def of(parts: Sequence[Any], skips: Sequence[int] = (0,) * BUFFERS) -> Buffers:
        owners = [None if each is None else Pinned(each) for each in parts]
        addresses = [it.address + skip if it else 0 for it, skip in zip(owners, skips, strict=True)]
        return Buffers(addresses, owners)

    @property
    def nbytes(self) -> int:
        return sum(each.size for each in self.owners if each)


def survey(type: Type, column: Chunk) -> Form:
    """A form that holds these values."""
    form = replace(general_form(type), nullable=column.null_count > 0)
    if column.null_count == len(column):
        return Form(type, Fixed, (Bounds(0, 1), Bounds(0, 0)), 0) if form.kind is Varying else form
    if form.kind is Int:
        arrow = codec(type).arrow_type
        numbers = reinterpret(recast(column, arrow), integers(arrow.bit_width))
        return replace(form, bounds=(Bounds(*extremes(numbers)).rounded(),))
    if form.kind is Varying and (decimals := as_decimals(column)) and (parts := untagged(decimals)):
        scale = fixed_scale(parts[0])
        if parts[0].type.bit_width == 64:
            digits = Bounds(*extremes(reinterpret(parts[0], pa.int64()))).rounded()
        else:
            digits = Bounds(*(int(it.scaleb(scale, EXACT)) for it in extremes(parts[0]))).rounded()
        shown = Bounds(scale if parts[0] is decimals else 0, scale)
        if digits.within(DIGIT_BOUNDS) and 0 <= scale <= DIGITS:
            return Form(type, Fixed, (digits, shown), scale, form.nullable)
    return form


def extremes(column: Chunk) -> tuple[Any, Any]:
    found: Any = compute("min_max", column)
    return found["min"].as_py(), found["max"].as_py()


def pin(form: Form, column: Chunk) -> Buffers:
    """The column's buffers as `read` wants them for this form, converted only if they differ."""
    scales = None
    if form.kind is Fixed:
        arrow, parts = _decimal_type(form), untagged(as_decimals(column) or column)
        assert parts is not None
        column = nulls(len(column), arrow) if column.null_count == len(column) else parts[0]
        if column.type != arrow:
            column = recast(
                recast(column, decimal_type(DIGITS, fixed_scale(column))),
                decimal_type(DIGITS, arrow.scale),
            )
            column = recast(column, arrow)
        scales = parts[1] if _shows_many_scales(form) else None
    elif form.kind is Varying:
        column = to_general(column)
    else:
        column = recast(column, codec(form.type).arrow_type)
    if column.offset % 8 and (column.null_count or form.kind is Flag):
        column = pa.concat_arrays([column])
    buffers: list[Any] = column.buffers()
    valid, offset = validity(form, column), column.offset
    skipped = offset // 8 if column.null_count else 0
    if len(buffers) == 3:
        return Buffers.of((valid, buffers[2] or b"", buffers[1]), (skipped, 0, 4 * offset))
    data, start = buffers[1], offset * column.type.bit_width // 8
    if form.packed_size:
        wide = np.frombuffer(data, f"i{column.type.bit_width // 8}", len(column), start)
        data, start = wide.astype(f"i{form.packed_size}"), 0
    return Buffers.of((valid, data, scales), (skipped, start, 0))


def validity(form: Form, column: Chunk) -> object:
    if not form.nullable:
        return None
    return (
        column.buffers()[0] if column.null_count else np.full(len(column) // 8 + 1, 255, np.uint8)
    )


def layout_of(form: Form) -> Hashable:
    """Of the forms of one column, those that agree in this can share what `pin` gives."""
    shows_scales = form.kind is Fixed and _shows_many_scales(form)
    return form.packed_size, form.detail, form.nullable, shows_scales


def integer_size(form: Form) -> int | None:
    """The bytes of each value, if the column is one of integers that are ordered as the values."""
    if form.packed_size:
        return form.packed_size
    if form.kind is Int:
        return codec(form.type).arrow_type.bit_width // 8
    return 8 if form.kind is Fixed and _decimal_type(form).bit_width == 64 else None


def packed(form: Form) -> Form:
    """The same form, but packed if that saves memory."""
    if not (size := integer_size(form)):
        return form
    least = cast(Bounds, form.bounds[0]).signed_size
    return replace(form, packed_size=least) if least < size else form


def bytes_per_row(form: Form) -> int | None:
    """About what `pin` gives, if that is the same for all values."""
    if form.kind is Coded:
        return code_size(cast(Dictionary, form.detail))
    return integer_size(form) or {Flag: 1, Real: 8, Fixed: 16, Uuid: 20}.get(form.kind)


def code_size(dictionary: Dictionary) -> int:
    return Bounds(0, len(dictionary.texts)).size


def read(form: Form, buffer: Callable[[int], Int], row: Int) -> Value:
    """A row's value, given the address of each of the column's buffers."""
    code, kind = row.code, form.kind
    null = ~bit(buffer(0), row) if form.nullable else code.flag(False)
    parts: Sequence[Register]
    if kind is Flag:
        parts = [bit(buffer(1), row)]
    elif kind is Real:
        size = 4 if form.type.is_a(FLOAT4) else 8
        parts = [(buffer(1) + row * size).load_real(size)]
    elif kind is Int:
        size = cast(int, integer_size(form))
        parts = [(buffer(1) + row * size).load(size, signed=True)]
    elif kind is Fixed:
        size, scale = integer_size(form) or 16, code.int(cast(int, form.detail))
        shown = (buffer(2) + row).load(1) if _shows_many_scales(form) else scale
        parts = [(buffer(1) + row * size).load(size, signed=True), shown]
    elif kind is Coded:
        size = code_size(cast(Dictionary, form.detail))
        parts = [(buffer(2) + (buffer(1) + row * size).load(size) * 4).load(4)]
    else:
        entry = buffer(2) + row * 4
        start = entry.load(4)
        address = buffer(1) + start
        if kind is Uuid:
            parts = [address.load(), (address + 8).load()]
        elif kind is Text:
            parts = [address, (entry + 4).load(4) - start]
        else:
            text = Text(address, (entry + 4).load(4) - start)
            parse = Varying.parse if kind is Varying else _parse_span
            parts = provided(~null, lambda: Value.of(form.type, parse(text))).parts
    return form.assemble(parts, null)


def bit(bitmap: Int, row: Int) -> Flag:
    return (bitmap + (row >> 3)).load(1) >> (row & 7) & 1 != 0


def _decimal_type(form: Form) -> Any:
    scale, is_narrow = cast(int, form.detail), cast(Bounds, form.bounds[0]).within(_NARROW)
    return decimal_type(scale if is_narrow else DIGITS, scale)


def _shows_many_scales(form: Form) -> bool:
    return form.bounds[1] != (form.detail, form.detail)


@cache
def integers(bits: int) -> pa.DataType:
    return pa.from_numpy_dtype(np.dtype(f"int{bits}"))


def writable(value: Value) -> Value:
    """The value with the bytes of its Arrow form, as `columns_of` needs it."""
    if isinstance(value.data, IntervalParts):
        return value.map(value.type, _print_span)
    if isinstance(value.data, Varying):
        return value.map(value.type, Varying.print)
    return value.decoded()


def rows_within(forms: Sequence[Form], words: Words, most_bytes: int) -> int:
    """How many of the first rows, at least one, have texts of about so many bytes."""
    lengths = [_byte_lengths(form, own) for form, own in _split(forms, words) if form.kind is Text]
    if sum(int(each.sum()) for each in lengths) <= most_bytes:
        return len(words)
    return max(int(np.searchsorted(np.cumsum(np.sum(lengths, axis=0)), most_bytes)), 1)


def columns_of(forms: Sequence[Form], words: Words, task: Task) -> list[Chunk]:
    """From `Value.words` of some `writable` values, with a line for each row."""
    return [_column_of(form, own, task) for form, own in _split(forms, words)]


def _split(forms: Sequence[Form], words: Words) -> Iterator[tuple[Form, Words]]:
    at = 0
    for form in forms:
        yield form, words[:, at : at + form.word_count]
        at += form.word_count


def _byte_lengths(form: Form, words: Words) -> Words:
    return np.where(words[:, 0], 0, words[:, 2]) if form.nullable else words[:, 2]


def _column_of(form: Form, words: Words, task: Task) -> Chunk:
    count, kind, arrow = len(words), form.kind, codec(form.type).arrow_type
    is_valid = words[:, 0] == 0 if form.nullable else None
    if is_valid is not None and is_valid.all():
        is_valid = None
    valid = None if is_valid is None else _arrow.py_buffer(np.packbits(is_valid, bitorder="little"))

    def array(type: pa.DataType, *parts: NDArray[Any]) -> Chunk:
        buffers = [_arrow.py_buffer(np.require(each, requirements=["C", "O"])) for each in parts]
        return _arrow.Array.from_buffers(type, count, [valid, *buffers])

    if kind is Int:
        return array(arrow, words[:, 1].astype(f"int{arrow.bit_width}"))
    if kind is Real:
        with np.errstate(all="ignore"):
            return array(arrow, words[:, 1].view(np.float64).astype(f"float{arrow.bit_width}"))
    if kind is Flag:
        return array(arrow, np.packbits(words[:, 1] != 0, bitorder="little"))
    if kind is Uuid:
        return array(arrow, np.arange(0, 16 * count + 1, 16, dtype=np.int32), words[:, 1:])
    if kind is Fixed:
        digits = words[:, 1:-1] if is_valid is None else words[:, 1:-1] * is_valid[:, None]
        decimal = _decimal_type(form)
        if digits.shape[1] * 64 < decimal.bit_width:
            digits = np.column_stack((digits[:, 0], digits[:, 0] >> 63))
        decimals = array(decimal, digits)
        return tagged(decimals, words[:, -1]) if _shows_many_scales(form) else decimals
    offsets = np.zeros(count + 1, np.int32)
    np.cumsum(_byte_lengths(form, words), out=offsets[1:])
    data = np.empty(int(offsets[-1]) + 1 + PADDING, np.uint8)
    sources = Pinned(np.ascontiguousarray(words[:, 1]))
    pins = sources, Pinned(offsets), Pinned(data[:-PADDING], is_padded=True)
    _gather.run(task, count, *(each.address for each in pins))
    return _arrow.Array.from_buffers(arrow, count, [valid, *map(_arrow.py_buffer, (offsets, data))])


@routine
def _gather(code: Code, count: Int, sources: Int, offsets: Int, target: Int) -> None:
    with code.count(0, count) as row:
        start = (offsets + row * 4).load(4)
        (sources + (row + 8).min(count - 1) * 8).load().prefetch()
        text = Text((sources + row * 8).load(), (offsets + row * 4 + 4).load(4) - start)
        text.copy_to(target + start)


def _print_span(span: IntervalParts) -> Text:
    space = Text.static(span.days.code, b" ")
    months, days, rest = map(decimal_text, (span.months, span.days, span.microseconds))
    return concatenated(months, space, days, space, rest)


def _parse_span(text: Text) -> IntervalParts:
    return IntervalParts(*_three_integers(text.address, text.end))


@routine
def _three_integers(code: Code, address: Int, end: Int) -> tuple[Int, Int, Int]:
    at = code.variable(address)

    def integer() -> Int:
        is_negative, number = at.value.load(1) == ord("-"), code.variable(0)
        at.value += is_negative.as_int()
        with code.loop() as loop:
            here = at.value
            at.value = here + 1
            loop.leave((here >= end) | (here.load(1) == ord(" ")))
            number.value = number.value * 10 + (here.load(1) - ord("0"))
        return is_negative.pick(-number.value, number.value)

    return integer(), integer(), integer()
