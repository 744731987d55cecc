"""The integer types' ranges, and the ways to write an integer."""

import re

from .errors import SqlError, SqlState
from .types import Type

SPACES = " \t\n\r\v\f"
"""What C's `isspace` accepts, and so what may surround a number."""

DIGITS = r"[0-9]+(?:_[0-9]+)*"
WITH_RADIX = r"0[xX](?:_?[0-9a-fA-F])+|0[oO](?:_?[0-7])+|0[bB](?:_?[01])+"

_INTEGER = re.compile(rf"([-+]?)(?:({WITH_RADIX})|({DIGITS}))")
_LONGER_THAN_ANY = 21
_RANGES = {size: range(-(256**size) // 2, 256**size // 2) for size in (1, 2, 4, 8)}


def integer_range(type: Type) -> range:
    return _RANGES[type.size]


def out_of_range(type: Type) -> SqlError:
    return SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, f"{type.sql_name} out of range")


def checked(value: int, type: Type) -> int:
    """`value`, if the integer type holds it."""
    if value not in integer_range(type):
        raise out_of_range(type)
    return value


def wrapped(value: int, type: Type) -> int:
    """The low bits of `value`, as a signed integer of this type."""
    limit = 1 << type.size * 8 - 1
    return (value + limit) % (2 * limit) - limit


def parse_integer(text: str, type: Type) -> int:
    if len(text) <= 2 * type.size and text.isascii() and text.isdigit():
        return int(text)
    written = text.strip(SPACES)
    match = _INTEGER.match(written)
    if match is None:
        raise invalid_input(type, text)
    sign, with_radix, digits = match.groups()
    if with_radix:
        value = int(sign + with_radix, 0)
    else:
        value = int(sign + (digits.replace("_", "").lstrip("0")[:_LONGER_THAN_ANY] or "0"))
    if value not in integer_range(type):
        raise input_out_of_range(type, text)
    if match.end() < len(written):
        raise invalid_input(type, text)
    return value


def invalid_input(type: Type, text: str) -> SqlError:
    message = f'invalid input syntax for type {type.sql_name}: "{text}"'
    return SqlError(SqlState.INVALID_TEXT_REPRESENTATION, message)


def input_out_of_range(type: Type, text: str) -> SqlError:
    message = f'value "{text}" is out of range for type {type.sql_name}'
    return SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, message)


def division_by_zero() -> SqlError:
    return SqlError(SqlState.DIVISION_BY_ZERO, "division by zero")
