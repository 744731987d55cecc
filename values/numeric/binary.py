"""Numeric as bytes, by value and by column: the protocol's form, and a key that sorts."""

import struct
from collections.abc import Callable
from decimal import ROUND_DOWN, Decimal

import numpy as np
import pyarrow as pa

from ...native.buffers import Output, each_string, run_over
from ...native.code import Code
from ...native.registers import Flag, Int
from ...native.routines import NativeRoutine, routine
from ...native.strings import Text, digit_count, write_digits
from ..columns import Chunk
from ..errors import SqlError, SqlState
from ..kernels import (
    Mask,
    big_endian,
    binary_column,
    byte_lengths,
    compute,
    from_numpy,
    reinterpret,
    string_bytes,
    to_numpy,
)
from .scale import EXACT, INFINITY, MAX_SCALE, NAN, round_to, scale_of
from .text import render_numeric

HEADER = struct.Struct(">HhHH")
"""The number of digits, the first one's weight, the sign, and the display scale."""

NEGATIVE = 0x4000
_SPECIALS = {0xC000: NAN, 0xD000: INFINITY, 0xF000: INFINITY.copy_negate()}
# PostgreSQL reads an infinity's display scale from bits that hold its sign, and so sends 32.
_PACKED_SPECIALS = {
    str(value): HEADER.pack(0, 0, sign, 32 * value.is_infinite())
    for sign, value in _SPECIALS.items()
}

POSITIVE_KEY = 0x90_00_00_00
"""Plus the power of ten of its first digit, the head of a positive value's key."""
ZERO_KEY = b"\x80"
_SPECIAL_KEYS = {"-Infinity": b"\x00", "Infinity": b"\xfe", "NaN": b"\xff"}
_COMPLEMENT = bytes(range(255, -1, -1))


def pack_numeric(value: Decimal) -> bytes:
    if not value.is_finite():
        return _PACKED_SPECIALS[str(value)]
    if not value:
        return HEADER.pack(0, 0, 0, scale_of(value))
    weight, place = divmod(value.adjusted(), 4)
    text = "000"[place:] + _significant_digits(value)
    digits = [int(text[start : start + 4].ljust(4, "0")) for start in range(0, len(text), 4)]
    header = HEADER.pack(len(digits), weight, NEGATIVE * value.is_signed(), scale_of(value))
    return header + struct.pack(f">{len(digits)}H", *digits)


def unpack_numeric(header: bytes, body: bytes) -> Decimal:
    count, weight, sign, scale = HEADER.unpack(header)
    if sign not in (0, NEGATIVE, *_SPECIALS):
        raise _invalid("sign")
    if scale > MAX_SCALE:
        raise _invalid("scale")
    digits = struct.unpack(f">{count}H", body)
    if max(digits, default=0) > 9999:
        raise _invalid("digit")
    if sign in _SPECIALS:
        return _SPECIALS[sign]
    whole = Decimal(("-0" if sign else "0") + "".join(f"{digit:04}" for digit in digits))
    return round_to(EXACT.scaleb(whole, 4 * (weight + 1 - count)), scale, ROUND_DOWN)


def _invalid(part: str) -> SqlError:
    message = f'invalid {part} in external "numeric" value'
    return SqlError(SqlState.INVALID_BINARY_REPRESENTATION, message)


def numeric_key(value: Decimal) -> bytes:
    """The magnitude, the significant digits and a 0; for a negative value, their complement."""
    if not value.is_finite():
        return _SPECIAL_KEYS[str(value)]
    if not value:
        return ZERO_KEY
    head = (POSITIVE_KEY + value.adjusted()).to_bytes(4)
    key = head + _significant_digits(value).encode() + b"\0"
    return key.translate(_COMPLEMENT) if value.is_signed() else key


def _significant_digits(value: Decimal) -> str:
    return render_numeric(value).replace(".", "").strip("-0")


_MOST_ZEROS = 64
"""A text that is so much longer than its digits is left to Python."""


def pack_texts(texts: Chunk) -> tuple[Chunk, Mask]:
    """The protocol's form of a column in the general form, and which rows are left undone."""
    return _converted(_pack_texts, texts, 1, HEADER.size + 4)


def unpack_texts(binaries: Chunk) -> tuple[Chunk, Mask]:
    """The reverse of `pack_texts`."""
    texts, undone = _converted(_unpack_texts, binaries, 2, _MOST_ZEROS)
    return reinterpret(texts, pa.string()), undone


def _converted(
    convert: NativeRoutine[..., Int], strings: Chunk, growth: int, more: int
) -> tuple[Chunk, Mask]:
    """No result is longer than its string times `growth`, plus `more`. None is empty."""
    data, lengths = string_bytes(strings), byte_lengths(strings).astype(np.int32)
    out, sizes = Output(growth * len(data) + more * len(strings)), Output(len(strings), np.int32)
    size = run_over(convert, len(strings), data, lengths, out, sizes)
    undone = (sizes.array == 0) & to_numpy(compute("is_valid", strings))
    return binary_column(out.array[:size], sizes.array, strings), undone


def _convert_each(
    convert: Callable[[Int, Int, Int], Int],
    count: Int,
    data: Int,
    lengths: Int,
    out: Int,
    sizes: Int,
) -> Int:
    """Write the results end to end, note the size of each, and give that of all."""
    end = count.code.variable(out)
    with each_string(count, data, lengths) as (row, text):
        (sizes + 4 * row).store(size := convert(text.address, text.length, end.value), 4)
        end.value += size
    return end.value - out


@routine
def _pack_texts(code: Code, count: Int, data: Int, lengths: Int, out: Int, sizes: Int) -> Int:
    return _convert_each(_pack, count, data, lengths, out, sizes)


@routine
def _unpack_texts(code: Code, count: Int, data: Int, lengths: Int, out: Int, sizes: Int) -> Int:
    return _convert_each(_unpack, count, data, lengths, out, sizes)


def _swapped(word: Int) -> Int:
    return (word & 0xFF) << 8 | word >> 8 & 0xFF


@routine
def _pack(code: Code, address: Int, length: Int, out: Int) -> Int:
    """It gives the size, or 0 for NaN and the infinities."""
    with code.when((length == 0) | ((address + (length - 1).max(0)).load(1) > ord("9"))):
        code.give(code.int(0))
    is_negative = address.load(1) == ord("-")
    text = Text(address, length).slice(is_negative.as_int())
    point = text.search(lambda it: it.equal(ord(".")))
    scale = (text.length - point - 1).max(0)
    weight, written, count = code.variable(0), code.variable(0), code.variable(0)
    with code.count(-(point - 1 >> 2), (scale + 3 >> 2) + 1) as place:
        digit = code.int(0)
        for power in (-4 * place + each for each in (3, 2, 1, 0)):
            at = point - power - (power >= 0).as_int()
            byte = text.byte(at.max(0).min(text.length - 1))
            digit = digit * 10 + at.below(text.length).pick(byte - ord("0"), 0)
        (out + HEADER.size + 2 * written.value).store(_swapped(digit), 2)
        weight.value = (written.value == 0).pick(-place, weight.value)
        written.value += ((written.value > 0) | (digit > 0)).as_int()
        count.value = (digit > 0).pick(written.value, count.value)
    is_zero = count.value == 0
    sign = (is_negative & ~is_zero).pick(NEGATIVE, 0)
    for at, word in enumerate((count.value, is_zero.pick(0, weight.value), sign, scale)):
        (out + 2 * at).store(_swapped(word), 2)
    return HEADER.size + 2 * count.value


@routine
def _unpack(code: Code, address: Int, length: Int, out: Int) -> Int:
    """It gives the text's size, or 0 unless the value is sound, finite and not very long."""

    def require(condition: Flag) -> None:
        with code.when(~condition, rarely=True):
            code.give(code.int(0))

    def word(at: Int | int) -> Int:
        return _swapped((address + 2 * at).load(2))

    require(length >= HEADER.size)
    count, weight, sign, scale = word(0), (word(1) ^ 0x8000) - 0x8000, word(2), word(3)
    require((length == HEADER.size + 2 * count) & (sign & ~NEGATIVE == 0) & (scale <= MAX_SCALE))
    require(4 * weight.max(0) + scale < 4 * count + _MOST_ZEROS - 16)
    with code.count(0, count) as at:
        require(word(4 + at) < 10000)

    def digit_of(power: Int) -> Int:
        at = weight - power
        return at.below(count).pick(word(4 + at.below(count).pick(at, -1)), 0)

    out.store(ord("-"), 1)
    end = code.variable(out + (sign != 0).as_int())
    with code.count(-weight.max(0), 1) as place:
        digit = digit_of(-place)
        width = (place == -weight.max(0)).pick(digit_count(digit), 4)
        write_digits(end.value, digit, width)
        end.value += width
    end.value.store(ord("."), 1)
    with code.count(0, scale, 4) as place:
        write_digits(end.value + 1 + place, digit_of(-(place >> 2) - 1), code.int(4))
    return end.value + scale + (scale > 0).as_int() - out


def keys_of_finite(texts: Chunk) -> Chunk:
    """`numeric_key` of each value of the general form; wrong for NaN and the infinities."""
    unsigned = compute("ascii_ltrim", texts, characters="-")
    points = to_numpy(compute("find_substring", unsigned, pattern="."), -1)
    digits = compute("replace_substring", unsigned, pattern=".", replacement="")
    from_first = compute("ascii_ltrim", digits, characters="0")
    leading_zeros = byte_lengths(digits) - byte_lengths(from_first)
    powers = np.where(points < 0, byte_lengths(digits), points) - leading_zeros - 1
    heads = big_endian(from_numpy((powers.astype(np.int64) + POSITIVE_KEY).astype(np.uint32)))
    significant = reinterpret(compute("ascii_rtrim", from_first, characters="0"), pa.binary())
    keys = compute("binary_join_element_wise", heads, significant, b"\0", b"")
    negative = to_numpy(compute("starts_with", texts, pattern="-"), False)
    if negative.any():
        lengths = byte_lengths(keys)
        flips = np.repeat(negative.astype(np.uint8) * np.uint8(255), lengths)
        keys = binary_column(string_bytes(keys) ^ flips, lengths, texts)
    return compute("if_else", compute("equal", from_first, ""), ZERO_KEY, keys)
