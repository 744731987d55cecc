"""Numeric as bytes: the protocol's digits in base 10000, and a key that sorts."""

import struct
from decimal import ROUND_DOWN, Decimal

from ..errors import SqlError, SqlState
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
