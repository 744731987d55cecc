"""Numeric as bytes, by value and by column: the protocol's form, and a key that sorts."""

import struct
from collections.abc import Sequence
from decimal import ROUND_DOWN, Decimal

import numpy as np
import pyarrow as pa

from ..columns import Chunk
from ..errors import SqlError, SqlState
from ..kernels import (
    Numbers,
    big_endian,
    binary_column,
    byte_lengths,
    compute,
    fixed_width_column,
    from_numpy,
    reinterpret,
    string_bytes,
    to_numpy,
)
from .forms import NARROW_DIGITS, decimal_type, fixed_scale, scaled_integers, tagged, untagged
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


_WHOLE_DIGITS = 5
"""In base 10000, enough for an int64."""
_MAX_SCALE = 16


def pack_decimals(column: Chunk) -> Chunk | None:
    """The protocol's form, or None if a value needs more than an int64."""
    parts = untagged(column)
    if parts is None or fixed_scale(parts[0]) > _MAX_SCALE:
        return None
    decimals, scales = parts
    integers = scaled_integers(decimals)
    if integers is None:
        return None
    values = to_numpy(integers)
    digits, whole_count = _digits(np.abs(values), fixed_scale(decimals))
    leading, trailing = _zeros_at_start(digits), _zeros_at_start(digits[::-1])
    counts = np.maximum(len(digits) - leading - trailing, 0)
    weights = (whole_count - 1 - leading) * (counts > 0)
    words = np.empty((len(values), 4 + len(digits)), ">i2")
    kept = np.ones(words.shape, np.bool_)
    for at, word in enumerate([counts, weights, (values < 0) * NEGATIVE, scales, *digits]):
        words[:, at] = word
    for at in range(len(digits)):
        kept[:, 4 + at] = (leading <= at) & (trailing < len(digits) - at)
    return binary_column(words.ravel().compress(kept.ravel()), 8 + 2 * counts, decimals)


def _digits(magnitudes: Numbers, scale: int) -> tuple[list[Numbers], int]:
    """The values' digits in base 10000, the first one first, and how many are before the point."""
    whole = magnitudes // 10**scale
    count, whole_count = -(-scale // 4), -(-len(str(whole.max(initial=0))) // 4)
    fraction = (magnitudes - whole * 10**scale) * 10 ** (4 * count - scale)
    digits: list[Numbers] = []
    for part, places in ((fraction, count), (whole, whole_count)):
        for _ in range(places):
            higher = part // 10000
            digits.insert(0, part - higher * 10000)
            part = higher
    return digits, whole_count


def _zeros_at_start(digits: Sequence[Numbers]) -> Numbers:
    count, all_zero = np.zeros(len(digits[0]), np.int16), np.ones(len(digits[0]), np.bool_)
    for each in digits:
        all_zero &= each == 0
        count += all_zero
    return count


def unpack_decimals(binaries: Chunk) -> Chunk | None:
    """The reverse of `pack_decimals`, or None unless all are well formed and fit an int64."""
    present = compute("drop_null", binaries)
    lengths = byte_lengths(present)
    if not len(lengths) or lengths.min() < HEADER.size or (lengths % 2).any():
        return None
    words, starts = string_bytes(present).view(">i2"), (np.cumsum(lengths) - lengths) // 2
    counts, weights, signs, scales = (words[starts + field].astype(np.int64) for field in range(4))
    malformed = (lengths != HEADER.size + 2 * counts) | (signs & ~NEGATIVE != 0) | (scales < 0)
    scale = int(scales.max())
    if malformed.any() or scale > _MAX_SCALE:
        return None
    point = scale + -scale % 4
    sizes = _from_digits(words, starts + 4, counts, 4 * weights + point)
    if sizes is None or (sizes % 10 ** (point - scales)).any():
        return None
    valid = to_numpy(compute("is_valid", binaries))
    values, all_scales = np.zeros(len(valid), np.int64), np.full(len(valid), scale)
    values[valid] = np.where(signs, -sizes, sizes) // 10 ** (point - scale)
    all_scales[valid] = scales
    decimals = fixed_width_column(values, decimal_type(NARROW_DIGITS, scale), binaries)
    return decimals if scales.min() == scale else tagged(decimals, all_scales)


def _from_digits(
    words: Numbers, firsts: Numbers, counts: Numbers, powers: Numbers
) -> Numbers | None:
    """Each row's `counts` digits from `firsts` on, the first being worth ten to its `powers`."""
    if ((counts > 0) & ((powers + 4 > NARROW_DIGITS) | (powers < 4 * (counts - 1)))).any():
        return None
    sizes = np.zeros(len(counts), np.int64)
    for place in range(counts.max()):
        rows = counts > place
        digits = words[firsts[rows] + place]
        if digits.min() < 0 or digits.max() > 9999:
            return None
        sizes[rows] += digits * 10 ** (powers[rows] - 4 * place)
    return sizes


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
