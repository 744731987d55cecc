"""Measuring, joining, cutting and searching text and bytea."""

import operator as python
from collections.abc import Callable, Iterator
from functools import partial
from typing import AnyStr

import numpy as np
import pyarrow as pa

from ..casts import converter
from ..columns import Chunk
from ..datum import Array, Datum
from ..errors import SqlError, SqlState
from ..integers import checked
from ..kernels import Numbers, character_slices, compute, recast, to_numpy
from ..types import ANYNONARRAY, BOOL, BPCHAR, BYTEA, INT4, TEXT, array_of
from ..volatility import Volatility
from .declare import CallSite, function, operator, set_returning
from .vectorize import Kernel, arrow_function, as_column, on_strings

_MAX_BYTES = 2**30 - 5
_WIDEST_FIELD = 1000
"""A batch that is padded further might not fit in one Arrow array."""


def _check_size(size: int) -> None:
    if size > _MAX_BYTES:
        raise SqlError(SqlState.PROGRAM_LIMIT_EXCEEDED, "requested length too large")


def _padded_length(value: str) -> int:
    return len(value.rstrip(" "))


for name in ("length", "char_length", "character_length"):
    function(name, [TEXT], INT4, can_fail=False, kernel=on_strings(arrow_function("utf8_length")))(
        len
    )
    function(name, [BPCHAR], INT4, can_fail=False)(_padded_length)
function("length", [BYTEA], INT4, can_fail=False)(len)
function("octet_length", [BYTEA], INT4, can_fail=False)(len)


@function(
    "octet_length", [TEXT], INT4, can_fail=False, kernel=on_strings(arrow_function("binary_length"))
)
@function("octet_length", [BPCHAR], INT4, can_fail=False)
def octet_length(value: str) -> int:
    return len(value.encode())


@function("bit_length", [TEXT], INT4)
@function("bit_length", [BYTEA], INT4)
def bit_length(value: str | bytes) -> int:
    return checked(8 * len(value.encode() if isinstance(value, str) else value), INT4)


operator("||", [TEXT, TEXT], TEXT, can_fail=False)(python.add)
operator("||", [BYTEA, BYTEA], BYTEA, can_fail=False)(python.add)


@operator(
    "||", [ANYNONARRAY, TEXT], TEXT, can_fail=False, contextual=True, volatility=Volatility.STABLE
)
@operator(
    "||", [TEXT, ANYNONARRAY], TEXT, can_fail=False, contextual=True, volatility=Volatility.STABLE
)
def concatenate_as_text(site: CallSite, *operands: Datum) -> str:
    return "".join(
        str(converter(type, TEXT, True, site.environment)(operand))
        for type, operand in zip(site.argument_types, operands, strict=True)
    )


def substring(value: AnyStr, start: int, length: int | None = None) -> AnyStr:
    if length is None:
        return value[max(start - 1, 0) :]
    if length < 0:
        raise SqlError(SqlState.SUBSTRING_ERROR, "negative substring length not allowed")
    return value[max(start - 1, 0) : max(start - 1 + length, 0)]


def _substring_kernel(value: object, *numbers: object) -> Chunk | None:
    column = as_column(value)
    if column is None:
        return None
    arguments: list[Numbers] = []
    for number in numbers:
        if (varying := as_column(number)) is not None:
            column = compute("if_else", compute("is_valid", varying), column, None)
        arguments.append(np.asarray(number if varying is None else to_numpy(varying), np.int64))
    start, length, *_ = (*arguments, np.asarray(2**32))
    return None if (length < 0).any() else character_slices(column, start - 1, start - 1 + length)


def overlay(value: AnyStr, new: AnyStr, start: int, length: int | None = None) -> AnyStr:
    head = substring(value, 1, start - 1)
    return (
        head
        + new
        + substring(value, checked(start + (len(new) if length is None else length), INT4))
    )


def position(value: AnyStr, sought: AnyStr) -> int:
    return value.find(sought) + 1


def _position_kernel(column: Chunk, sought: str) -> Chunk | None:
    if not _is_ascii(column):
        return None
    return recast(compute("add", compute("find_substring", column, pattern=sought), 1), pa.int32())


def _is_ascii(column: Chunk) -> bool:
    return bool(to_numpy(compute("string_is_ascii", column), True).all())


def reverse(value: AnyStr) -> AnyStr:
    return value[::-1]


for each in (TEXT, BYTEA):
    for name in ("substring", "substr"):
        kernel = _substring_kernel if each is TEXT else None
        function(name, [each, INT4], each, can_fail=False, kernel=kernel)(substring)
        function(name, [each, INT4, INT4], each, kernel=kernel)(substring)
    function("overlay", [each, each, INT4], each)(overlay)
    function("overlay", [each, each, INT4, INT4], each)(overlay)
    function("reverse", [each], each, can_fail=False)(reverse)
function("position", [BYTEA, BYTEA], INT4, can_fail=False)(position)
for name in ("position", "strpos"):
    function(name, [TEXT, TEXT], INT4, can_fail=False, kernel=on_strings(_position_kernel))(
        position
    )


def _left_kernel(column: Chunk, count: int) -> Chunk:
    return compute("utf8_slice_codeunits", column, start=0, stop=count)


@function("left", [TEXT, INT4], TEXT, can_fail=False, kernel=on_strings(_left_kernel))
def left(value: str, count: int) -> str:
    return value[:count]


def _right_kernel(column: Chunk, count: int) -> Chunk:
    start = 0 if count == -(2**31) else -count
    return compute("utf8_slice_codeunits", column, start=start, stop=None if count else 0)


@function("right", [TEXT, INT4], TEXT, can_fail=False, kernel=on_strings(_right_kernel))
def right(value: str, count: int) -> str:
    # PostgreSQL negates the count, which leaves the least integer negative: it drops nothing.
    return value if count == -(2**31) else value[-count:] if count else ""


def _starts_with_kernel(column: Chunk, prefix: str) -> Chunk:
    return compute("starts_with", column, pattern=prefix)


for declare, name in ((function, "starts_with"), (operator, "^@")):
    declare(name, [TEXT, TEXT], BOOL, can_fail=False, kernel=on_strings(_starts_with_kernel))(
        str.startswith
    )


def _trim_kernel(arrow_name: str) -> Kernel:
    def kernel(column: Chunk, characters: str = " ") -> Chunk:
        return compute(arrow_name, column, characters=characters)

    return on_strings(kernel)


def _trim_spaces(strip: Callable[[str, str], str], value: str) -> str:
    return strip(value, " ")


for name, arrow_name, strip, strip_bytes in (
    ("btrim", "utf8_trim", str.strip, bytes.strip),
    ("ltrim", "utf8_ltrim", str.lstrip, bytes.lstrip),
    ("rtrim", "utf8_rtrim", str.rstrip, bytes.rstrip),
):
    kernel = _trim_kernel(arrow_name)
    function(name, [TEXT], TEXT, can_fail=False, kernel=kernel)(partial(_trim_spaces, strip))
    function(name, [TEXT, TEXT], TEXT, can_fail=False, kernel=kernel)(strip)
    function(name, [BYTEA, BYTEA], BYTEA, can_fail=False)(strip_bytes)


def _padding(value: str, length: int, fill: str) -> str:
    missing = length - len(value)
    if missing <= 0 or not fill:
        return ""
    _check_size(4 * length)
    return (fill * (missing // len(fill) + 1))[:missing]


def _padded(arrow_name: str, column: Chunk, length: int, fill: str = " ") -> Chunk | None:
    if len(fill) != 1 or not 0 <= length <= _WIDEST_FIELD:
        return None
    cut = compute("utf8_slice_codeunits", column, start=0, stop=length)
    return compute(arrow_name, cut, width=length, padding=fill)


def pad_left(value: str, length: int, fill: str = " ") -> str:
    return _padding(value, length, fill) + value[: max(length, 0)]


def pad_right(value: str, length: int, fill: str = " ") -> str:
    return value[: max(length, 0)] + _padding(value, length, fill)


for name, pad in {"lpad": pad_left, "rpad": pad_right}.items():
    for parameters in ([TEXT, INT4], [TEXT, INT4, TEXT]):
        function(name, parameters, TEXT, kernel=on_strings(partial(_padded, f"utf8_{name}")))(pad)


@function("repeat", [TEXT, INT4], TEXT)
def repeat(value: str, count: int) -> str:
    _check_size(octet_length(value) * count)
    return value * count


def _replace_kernel(column: Chunk, old: str, new: str) -> Chunk:
    return compute("replace_substring", column, pattern=old, replacement=new) if old else column


@function("replace", [TEXT, TEXT, TEXT], TEXT, can_fail=False, kernel=on_strings(_replace_kernel))
def replace(value: str, old: str, new: str) -> str:
    return value.replace(old, new) if old else value


@function("translate", [TEXT, TEXT, TEXT], TEXT, can_fail=False)
def translate(value: str, old: str, new: str) -> str:
    """A character that is twice in `old` goes by its first place."""
    return value.translate({ord(each): new[old.index(each) :][:1] for each in old})


def _split_part_kernel(column: Chunk, delimiter: str, number: int) -> Chunk | None:
    if not delimiter or not 0 < number <= 64:
        return None
    # Delimiters are added below, and one that overlaps itself could then match too soon.
    if len(delimiter) > 1 and delimiter[0] in delimiter[1:]:
        return None
    enough = compute("binary_join_element_wise", column, delimiter * number, "")
    fields = compute("split_pattern", enough, pattern=delimiter, max_splits=number)
    return compute("list_element", fields, number - 1)


@function("split_part", [TEXT, TEXT, INT4], TEXT, kernel=on_strings(_split_part_kernel))
def split_part(value: str, delimiter: str, number: int) -> str:
    if not number:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "field position must not be zero")
    fields = value.split(delimiter) if delimiter else [value]
    return fields[number - (number > 0)] if abs(number) <= len(fields) else ""


@set_returning("string_to_table", [TEXT, TEXT], TEXT, strict=False, can_fail=False)
@set_returning("string_to_table", [TEXT, TEXT, TEXT], TEXT, strict=False, can_fail=False)
def string_to_table(
    value: str | None, delimiter: str | None, null: str | None = None
) -> Iterator[str | None]:
    if value:
        fields = value if delimiter is None else value.split(delimiter) if delimiter else [value]
        yield from (None if field == null else field for field in fields)


@function("string_to_array", [TEXT, TEXT], array_of(TEXT), strict=False, can_fail=False)
@function("string_to_array", [TEXT, TEXT, TEXT], array_of(TEXT), strict=False, can_fail=False)
def string_to_array(value: str | None, delimiter: str | None, null: str | None = None) -> Datum:
    return None if value is None else Array.of(tuple(string_to_table(value, delimiter, null)))


def _compare_padded(compare: Callable[[str, str], bool], left: str, right: str) -> bool:
    return compare(left.rstrip(" "), right.rstrip(" "))


for symbol, compare in {
    "~<~": python.lt,
    "~<=~": python.le,
    "~>=~": python.ge,
    "~>~": python.gt,
}.items():
    operator(symbol, [TEXT, TEXT], BOOL, can_fail=False)(compare)
    operator(symbol, [BPCHAR, BPCHAR], BOOL, can_fail=False)(partial(_compare_padded, compare))
