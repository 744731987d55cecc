"""Real and double precision: rounding to 32 bits, range errors, and the text form."""

import math
import re
import struct
from decimal import Decimal

import numpy as np

from .errors import SqlError, SqlState
from .integers import SPACES, invalid_input
from .types import FLOAT4, Type

_SINGLE = struct.Struct("f")
_SINGLE_OVERFLOW = 2.0**128 - 2.0**103
_DECIMAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?", re.I)
_HEXADECIMAL = re.compile(r"[-+]?0x([0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)(?:p[-+]?[0-9]+)?", re.I)
_WORD = re.compile(r"[-+]?(?:nan|inf|infinity)", re.I | re.A)


def to_single(value: float) -> float:
    """The nearest real, which may be zero or infinite."""
    if abs(value) >= _SINGLE_OVERFLOW:
        return math.copysign(math.inf, value)
    return _SINGLE.unpack(_SINGLE.pack(value))[0]


def exact_to_single(exact: Decimal | int | str) -> float:
    """The real nearest to an exact number, which rounding by way of a double can miss."""
    double = float(exact)
    if not double or not math.isfinite(double):
        return double
    # Rounding to an odd double keeps the fact that the number was not a tie.
    is_even = not struct.unpack("q", struct.pack("d", double))[0] & 1
    if is_even and Decimal(exact) != Decimal(double):
        double = math.nextafter(double, math.inf if Decimal(exact) > Decimal(double) else -math.inf)
    return to_single(double)


def overflow() -> SqlError:
    return SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow")


def underflow() -> SqlError:
    return SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: underflow")


def narrowed(value: float) -> float:
    """The nearest real, unless that loses the whole value."""
    single = to_single(value)
    if math.isinf(single) and not math.isinf(value):
        raise overflow()
    if value and not single:
        raise underflow()
    return single


def float_key(value: float) -> int:
    """An int64 in SQL's order, where -0 is 0 and NaN is one value above infinity."""
    (bits,) = struct.unpack("q", struct.pack("d", value + 0.0 if value == value else math.nan))
    return bits if bits >= 0 else bits ^ (2**63 - 1)


def parse_float(text: str, type: Type) -> float:
    written = text.strip(SPACES)
    single = type.is_a(FLOAT4)
    if match := _HEXADECIMAL.match(written):
        value = to_single(_from_hexadecimal(match[0])) if single else _from_hexadecimal(match[0])
    elif match := _DECIMAL.match(written):
        value = exact_to_single(match[0]) if single else float(match[0])
    elif _WORD.fullmatch(written):
        return math.nan if "a" in written.lower() else float(written)
    else:
        raise invalid_input(type, text)
    if math.isinf(value) or (not value and match[1].strip("0.")):
        message = f'"{match[0]}" is out of range for type {type.sql_name}'
        raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, message)
    if match.end() < len(written):
        raise invalid_input(type, text)
    return value


def _from_hexadecimal(written: str) -> float:
    try:
        return float.fromhex(written)
    except OverflowError:
        return math.inf


def render_float(value: float, type: Type, extra_digits: int = 1) -> str:
    """The shortest text that reads back as `value`, or fewer digits if `extra_digits` < 1."""
    if not math.isfinite(value):
        return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"
    single = type.is_a(FLOAT4)
    digits = 6 if single else 15
    if extra_digits < 1:
        return f"{value:.{max(digits + extra_digits, 1)}g}"
    if not single and 1e-4 <= abs(value) < 1e15:
        return repr(value).removesuffix(".0")
    mantissa, _, exponent = _shortest(value, single).partition("e")
    if -4 <= int(exponent) < digits:
        return format(Decimal(f"{mantissa}e{exponent}"), "f")
    return f"{mantissa}e{exponent}"


def _shortest(value: float, single: bool) -> str:
    """In scientific notation. PostgreSQL prints no text that lies halfway between two floats."""
    number = np.float32(value) if single else np.float64(value)
    text = np.format_float_scientific(number, trim="-")
    if abs(value) < (2**24 if single else 2**53):
        return text
    whole = int(abs(value))
    gap = 1 << whole.bit_length() - (24 if single else 53)
    gap_below = gap // 2 if whole.bit_count() == 1 else gap
    places = len(text.lstrip("-").partition("e")[0].replace(".", ""))
    while not -gap_below < 2 * (abs(int(Decimal(text))) - whole) < gap:
        text = f"{value:.{places}e}"
        places += 1
    return text
