"""Measuring, joining, cutting and searching text and bytea."""

import operator as python
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, AnyStr

from ...native.arenas import MOST_BYTES, allocate
from ...native.characters import (
    character_count,
    character_offset,
    character_size,
    continues_character,
    each_character,
)
from ...native.code import Block, Code
from ...native.registers import Flag, Int
from ...native.routines import routine
from ...native.strings import Builder, Text, concatenated
from ..casts import converter
from ..casts.members import converted
from ..compiled import keys, nested
from ..compiled.forms import Payload, Value, trimmed
from ..compiled.site import Site
from ..datum import Array, Datum
from ..errors import SqlError, SqlState
from ..integers import checked
from ..sizes import require_room, too_long
from ..types import ANYNONARRAY, BOOL, BPCHAR, BYTEA, INT4, TEXT, array_of
from ..volatility import Volatility
from .declare import CallSite, function, operator, set_returning


def _padded_length(value: str) -> int:
    return len(value.rstrip(" "))


def _length(site: Site, value: Text) -> Int:
    """In characters, or for bytea in bytes. So is the count that `_offset` takes."""
    if site.types[0].is_a(BYTEA):
        return value.length
    return character_count(trimmed(value) if site.types[0].is_a(BPCHAR) else value)


def _offset(site: Site, value: Text, count: Int) -> Int:
    count = count.max(0)
    return count.min(value.length) if site.types[0].is_a(BYTEA) else character_offset(value, count)


def _octet_length(site: Site, value: Text) -> Int:
    return value.length


for name in ("length", "char_length", "character_length"):
    function(name, [TEXT], INT4, can_fail=False, compiled=_length)(len)
    function(name, [BPCHAR], INT4, can_fail=False, compiled=_length)(_padded_length)
for name in ("length", "octet_length"):
    function(name, [BYTEA], INT4, can_fail=False, compiled=_octet_length)(len)


@function("octet_length", [TEXT], INT4, can_fail=False, compiled=_octet_length)
@function("octet_length", [BPCHAR], INT4, can_fail=False, compiled=_octet_length)
def octet_length(value: str) -> int:
    return len(value.encode())


def _bit_length(site: Site, value: Text) -> Int:
    site.fail_if(value.length >= 2**28)
    return value.length.assume(0, 2**28 - 1) * 8


@function("bit_length", [TEXT], INT4, compiled=_bit_length)
@function("bit_length", [BYTEA], INT4, compiled=_bit_length)
def bit_length(value: str | bytes) -> int:
    return checked(8 * len(value.encode() if isinstance(value, str) else value), INT4)


def _concatenate(site: Site, left: Text, right: Text) -> Text:
    return concatenated(left, right)


@operator("||", [TEXT, TEXT], TEXT, can_fail=False, compiled=_concatenate)
@operator("||", [BYTEA, BYTEA], BYTEA, can_fail=False, compiled=_concatenate)
def concatenate(left: Any, right: Any) -> Datum:
    require_room(len(left) + len(right))
    return left + right


def _concatenate_as_text(site: Site, *operands: Payload) -> Text:
    values = (Value.of(type.plain, it) for type, it in zip(site.types, operands, strict=True))
    return concatenated(*(converted(site, each, TEXT).data for each in values))


_mixed = partial(
    operator,
    can_fail=False,
    contextual=True,
    volatility=Volatility.STABLE,
    compiled=_concatenate_as_text,
)


@_mixed("||", [ANYNONARRAY, TEXT], TEXT)
@_mixed("||", [TEXT, ANYNONARRAY], TEXT)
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


def _substring(site: Site, value: Text, start: Int, length: Int | None = None) -> Text:
    rest = value.slice(_offset(site, value, start - 1))
    if length is None:
        return rest
    site.fail_if(length < 0)
    return rest.slice(0, _offset(site, rest, length + (start - 1).min(0)))


def overlay(value: AnyStr, new: AnyStr, start: int, length: int | None = None) -> AnyStr:
    head = substring(value, 1, start - 1)
    return (
        head
        + new
        + substring(value, checked(start + (len(new) if length is None else length), INT4))
    )


def _overlay(site: Site, value: Text, new: Text, start: Int, length: Int | None = None) -> Text:
    stop = start + (_length(site, new) if length is None else length)
    site.fail_if((start < 1) | ~stop.between(-(2**31), 2**31 - 1))
    head = value.slice(0, _offset(site, value, start - 1))
    return concatenated(head, new, _substring(site, value, stop))


def position(value: AnyStr, sought: AnyStr) -> int:
    return value.find(sought) + 1


def _position(site: Site, value: Text, sought: Text) -> Int:
    found = value.find(sought)
    return (found < 0).pick(0, _length(site, value.slice(0, found.max(0))) + 1)


def reverse(value: AnyStr) -> AnyStr:
    return value[::-1]


def _reverse(site: Site, value: Text) -> Text:
    return Text(_reversed(value.address, value.length, _is_binary(site)), value.length)


def _is_binary(site: Site) -> Flag:
    return site.code.flag(site.types[0].is_a(BYTEA))


@routine
def _reversed(code: Code, address: Int, length: Int, is_binary: Flag) -> Int:
    target, done = allocate(code, length), code.variable(0)
    with code.loop() as loop:
        loop.leave(done.value >= length)
        source = address + done.value
        size = is_binary.pick(1, character_size(source.load(1)))
        done.value += size
        with code.count(0, size) as at:
            (target + length - done.value + at).store((source + at).load(1), 1)
    return target


for each in (TEXT, BYTEA):
    for name in ("substring", "substr"):
        function(name, [each, INT4], each, can_fail=False, compiled=_substring)(substring)
        function(name, [each, INT4, INT4], each, compiled=_substring)(substring)
    function("overlay", [each, each, INT4], each, compiled=_overlay)(overlay)
    function("overlay", [each, each, INT4, INT4], each, compiled=_overlay)(overlay)
    function("reverse", [each], each, can_fail=False, compiled=_reverse)(reverse)
function("position", [BYTEA, BYTEA], INT4, can_fail=False, compiled=_position)(position)
for name in ("position", "strpos"):
    function(name, [TEXT, TEXT], INT4, can_fail=False, compiled=_position)(position)


def _left(site: Site, value: Text, count: Int) -> Text:
    [total] = site.code.provided(count < 0, lambda: [character_count(value)])
    return value.slice(0, _offset(site, value, count + (count < 0).pick(total, 0)))


@function("left", [TEXT, INT4], TEXT, can_fail=False, compiled=_left)
def left(value: str, count: int) -> str:
    return value[:count]


def _right(site: Site, value: Text, count: Int) -> Text:
    dropped = (count < 0).pick(-count, character_count(value) - count)
    return value.slice(_offset(site, value, (count == -(2**31)).pick(0, dropped)))


@function("right", [TEXT, INT4], TEXT, can_fail=False, compiled=_right)
def right(value: str, count: int) -> str:
    # PostgreSQL negates the count, which leaves the least integer negative: it drops nothing.
    return value if count == -(2**31) else value[-count:] if count else ""


def _starts_with(site: Site, value: Text, prefix: Text) -> Flag:
    return value.starts_with(prefix)


for declare, name in ((function, "starts_with"), (operator, "^@")):
    declare(name, [TEXT, TEXT], BOOL, can_fail=False, compiled=_starts_with)(str.startswith)


def _trim_spaces(strip: Callable[[str, str], str], value: str) -> str:
    return strip(value, " ")


def _trim(name: str, site: Site, value: Text, unwanted: Text | None = None) -> Text:
    if unwanted is None:
        unwanted = Text.static(site.code, b" ")
    fixed = unwanted.address, unwanted.length, _is_binary(site)
    if name != "rtrim":
        value = value.slice(_first_kept(value.address, value.length, *fixed))
    if name != "ltrim":
        value = value.slice(0, _end_of_kept(value.address, value.length, *fixed))
    return value


@routine
def _first_kept(
    code: Code, text: Int, length: Int, unwanted: Int, size: Int, is_binary: Flag
) -> Int:
    start = code.variable(0)
    with code.loop() as loop:
        loop.leave(start.value >= length)
        at = text + start.value
        character = Text(at, is_binary.pick(1, character_size(at.load(1))))
        loop.leave(Text(unwanted, size).find(character) < 0)
        start.value += character.length
        code.poll(size >> 5)
    return start.value


@routine
def _end_of_kept(
    code: Code, text: Int, length: Int, unwanted: Int, size: Int, is_binary: Flag
) -> Int:
    start, stop = code.variable(length), code.variable(length)
    with code.loop() as loop:
        loop.leave(start.value == 0)
        start.value -= 1
        loop.again(~is_binary & continues_character((text + start.value).load(1)))
        loop.leave(Text(unwanted, size).find(Text(text, length).slice(start.value, stop.value)) < 0)
        stop.value = start.value
        code.poll(size >> 5)
    return stop.value


for name, strip, strip_bytes in (
    ("btrim", str.strip, bytes.strip),
    ("ltrim", str.lstrip, bytes.lstrip),
    ("rtrim", str.rstrip, bytes.rstrip),
):
    trimming = partial(function, name, can_fail=False, compiled=partial(_trim, name))
    trimming([TEXT], TEXT)(partial(_trim_spaces, strip))
    trimming([TEXT, TEXT], TEXT)(strip)
    trimming([BYTEA, BYTEA], BYTEA)(strip_bytes)


def _padding(value: str, length: int, fill: str) -> str:
    missing = length - len(value)
    if missing <= 0 or not fill:
        return ""
    if 4 * length > MOST_BYTES:
        raise too_long()
    require_room(length)
    return (fill * (missing // len(fill) + 1))[:missing]


def pad_left(value: str, length: int, fill: str = " ") -> str:
    return _padding(value, length, fill) + value[: max(length, 0)]


def pad_right(value: str, length: int, fill: str = " ") -> str:
    return value[: max(length, 0)] + _padding(value, length, fill)


def _pad(name: str, site: Site, value: Text, length: Int, fill: Text | None = None) -> Text:
    if fill is None:
        fill = Text.static(site.code, b" ")
    kept = value.slice(0, _offset(site, value, length))
    missing = (fill.length > 0).pick(length - character_count(kept), 0).max(0)
    site.fail_if((missing > 0) & (length * 4 > MOST_BYTES))
    each = character_count(fill).max(1)
    size = missing // each * fill.length + character_offset(fill, missing % each)
    padding = Text(_cycled(fill.address, fill.length, size), size)
    return concatenated(padding, kept) if name == "lpad" else concatenated(kept, padding)


@routine
def _cycled(code: Code, address: Int, length: Int, size: Int) -> Int:
    """`size` bytes of a text over and over. What is done so far is doubled in each turn."""
    target, done = allocate(code, size), code.variable(length.min(size))
    Text(address, done.value).copy_to(target)
    with code.loop() as loop:
        loop.leave(done.value >= size)
        Text(target, done.value.min(size - done.value)).copy_to(target + done.value)
        done.value *= 2
    return target


for name, pad in {"lpad": pad_left, "rpad": pad_right}.items():
    for parameters in ([TEXT, INT4], [TEXT, INT4, TEXT]):
        function(name, parameters, TEXT, compiled=partial(_pad, name))(pad)


def _repeat(site: Site, value: Text, count: Int) -> Text:
    size = value.length * count.max(0)
    site.fail_if(size > MOST_BYTES)
    return Text(_cycled(value.address, value.length, size), size.assume(0, MOST_BYTES))


@function("repeat", [TEXT, INT4], TEXT, compiled=_repeat)
def repeat(value: str, count: int) -> str:
    require_room(octet_length(value) * count)
    return value * count


def _on_texts(compute: Callable[..., tuple[Int, Int]], site: Site, *texts: Text) -> Text:
    return Text(*compute(*(word for each in texts for word in (each.address, each.length))))


@routine
def _replaced(
    code: Code, text: Int, length: Int, old: Int, old_size: Int, new: Int, new_size: Int
) -> tuple[Int, Int]:
    result, done = Builder.new(code), code.variable(0)
    with code.loop() as loop:
        rest = Text(text, length).slice(done.value)
        found = rest.find(Text(old, old_size))
        loop.leave((found < 0) | (old_size == 0))
        result.append(rest.slice(0, found))
        result.append(Text(new, new_size))
        done.value += found + old_size
    with code.when(done.value == 0):
        code.give(text, length)
    result.append(rest)
    return result.text().address, result.length


@function(
    "replace", [TEXT, TEXT, TEXT], TEXT, can_fail=False, compiled=partial(_on_texts, _replaced)
)
def replace(value: str, old: str, new: str) -> str:
    if not old:
        return value
    require_room(len(value) + value.count(old) * (len(new) - len(old)))
    return value.replace(old, new)


@routine
def _translated(
    code: Code, text: Int, length: Int, old: Int, old_size: Int, new: Int, new_size: Int
) -> tuple[Int, Int]:
    result, olds, news = Builder.new(code), Text(old, old_size), Text(new, new_size)
    with each_character(Text(text, length)) as character:
        found = olds.find(character)
        with code.when(found < 0):
            result.append(character)
        with code.when(found >= 0):
            rest = news.slice(character_offset(news, character_count(olds.slice(0, found))))
            result.append(rest.slice(0, character_offset(rest, code.int(1))))
        code.poll(old_size >> 5)
    return result.text().address, result.length


@function(
    "translate", [TEXT, TEXT, TEXT], TEXT, can_fail=False, compiled=partial(_on_texts, _translated)
)
def translate(value: str, old: str, new: str) -> str:
    """A character that is twice in `old` goes by its first place."""
    return value.translate({ord(each): new[old.index(each) :][:1] for each in old})


def _split_part(site: Site, value: Text, delimiter: Text, number: Int) -> Text:
    site.fail_if(number == 0)
    return value.slice(
        *_field(value.address, value.length, delimiter.address, delimiter.length, number)
    )


@routine
def _field(
    code: Code, text: Int, length: Int, delimiter: Int, size: Int, number: Int
) -> tuple[Int, Int]:
    """Its start and its stop. For a negative number, a first pass counts the fields."""
    wanted, current, start = code.variable(number), code.variable(1), code.variable(0)
    with code.loop() as loop:
        found = Text(text, length).slice(start.value).find(Text(delimiter, size))
        is_last = (found < 0) | (size == 0)
        with code.when(current.value == wanted.value):
            code.give(start.value, is_last.pick(length, start.value + found))
        with code.when(~is_last):
            start.value += found + size
            current.value += 1
            loop.again()
        loop.leave((wanted.value > 0) | (current.value + wanted.value < 0))
        wanted.value += current.value + 1
        current.value, start.value = 1, 0
    return code.int(0), code.int(0)


@function("split_part", [TEXT, TEXT, INT4], TEXT, compiled=_split_part)
def split_part(value: str, delimiter: str, number: int) -> str:
    if not number:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "field position must not be zero")
    fields = value.split(delimiter) if delimiter else [value]
    return fields[number - (number > 0)] if abs(number) <= len(fields) else ""


@contextmanager
def _each_field(
    turns: AbstractContextManager[Block], text: Value, delimiter: Value, null: Value | None
) -> Generator[Value]:
    code, whole, gap = text.code, text.data, delimiter.data
    start = code.variable((text.null | (whole.length == 0)).pick(-1, 0))
    with turns as loop:
        loop.leave(start.value < 0)
        rest, gap_length = whole.slice(start.value), delimiter.null.pick(0, gap.length)
        [found] = code.provided(gap_length > 0, lambda: [rest.find(gap)])
        length = delimiter.null.pick(character_size(rest.byte(0)), found)
        is_last = delimiter.null.select(length >= rest.length, (found < 0) | (gap_length == 0))
        field = rest.slice(0, is_last.pick(rest.length, length))
        start.value = is_last.pick(-1, start.value + length + gap_length)
        is_null = keys.same(Value.of(null.type, field), null) if null else code.flag(False)
        yield Value(TEXT, field, is_null)


@contextmanager
def _string_to_table(
    site: Site, text: Value, delimiter: Value, null: Value | None = None
) -> Generator[list[Value]]:
    with _each_field(site.repeat(), text, delimiter, null) as field:
        yield [field]


_row_splitter = partial(set_returning, strict=False, can_fail=False, compiled=_string_to_table)


@_row_splitter("string_to_table", [TEXT, TEXT], TEXT)
@_row_splitter("string_to_table", [TEXT, TEXT, TEXT], TEXT)
def string_to_table(
    value: str | None, delimiter: str | None, null: str | None = None
) -> Iterator[str | None]:
    if value:
        fields = value if delimiter is None else value.split(delimiter) if delimiter else [value]
        yield from (None if field == null else field for field in fields)


def _string_to_array(site: Site, text: Value, delimiter: Value, null: Value | None = None) -> Text:
    site.null_if(text.null)
    out = Builder.new(site.code)
    with _each_field(site.code.loop(), text, delimiter, null) as field:
        nested.add_element(out.address, field.data.address, field.data.length, field.null)
    return nested.closed(out)


_splitter = partial(function, strict=False, can_fail=False, compiled=_string_to_array)


@_splitter("string_to_array", [TEXT, TEXT], array_of(TEXT))
@_splitter("string_to_array", [TEXT, TEXT, TEXT], array_of(TEXT))
def string_to_array(value: str | None, delimiter: str | None, null: str | None = None) -> Datum:
    return None if value is None else Array.of(tuple(string_to_table(value, delimiter, null)))


def _compare_padded(compare: Callable[[str, str], bool], left: str, right: str) -> bool:
    return compare(left.rstrip(" "), right.rstrip(" "))


BYTE_COMPARISONS = {"~<~": python.lt, "~<=~": python.le, "~>=~": python.ge, "~>~": python.gt}

for symbol, compare in BYTE_COMPARISONS.items():
    operator(symbol, [TEXT, TEXT], BOOL, can_fail=False)(compare)
    operator(symbol, [BPCHAR, BPCHAR], BOOL, can_fail=False)(partial(_compare_padded, compare))
