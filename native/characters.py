"""Generated code for the characters of valid UTF-8: counting, cutting, searching and recasing."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Generator
from contextlib import contextmanager
from functools import cache

from .arenas import MOST_BYTES, allocate
from .code import Code
from .lanes import Lanes
from .registers import Flag, Int
from .routines import routine
from .strings import Builder, Text

_EVERY_LANE = (1 << Lanes.COUNT) - 1
_PAGE = 256
_CASED_PAGES = 512
"""No later character has a case."""


def character_count(text: Text) -> Int:
    return _count(text.address, text.length).assume(0, MOST_BYTES)


def character_offset(text: Text, count: Int) -> Int:
    """The bytes that the first `count` characters take. The count is not negative."""
    if count.known == 0:
        return count
    return _offset(text.address, text.length, count).assume(0, MOST_BYTES)


def character_size(first_byte: Int) -> Int:
    return (first_byte < 0x80).pick(1, (first_byte ^ 0xFF).leading_zeros() - 56)


def continues_character(byte: Int) -> Flag:
    return byte & 0xC0 == 0x80


@contextmanager
def each_character(text: Text) -> Generator[Text]:
    code = text.code
    cursor = code.variable(text.address)
    with code.loop() as loop:
        address = cursor.value
        loop.leave(address >= text.end)
        size = character_size(address.load(1))
        cursor.value = address + size
        yield Text(address, size)


def code_point(character: Text) -> Int:
    size, first = character.length, character.byte(0)
    bits = first & character.code.int(0x7F) >> size
    for at in (1, 2, 3):
        bits = bits << 6 | character.byte(at) & 0x3F
    return (size == 1).pick(first, bits >> (4 - size) * 6).assume(0, 0x10FFFF)


@routine
def append_character(code: Code, builder: Int, point: Int) -> None:
    text = Builder(builder)
    with code.when(point < 0x80):
        text.append_byte(point)
        code.give()
    for size, limit, mark in ((2, 0x800, 0xC0), (3, 0x10000, 0xE0), (4, 0x110000, 0xF0)):
        with code.when(point < limit):
            target = text.extend(size)
            target.store(point >> 6 * (size - 1) | mark, 1)
            for at in range(1, size):
                (target + at).store(point >> 6 * (size - 1 - at) & 0x3F | 0x80, 1)
            code.give()


def recased(text: Text, change: Callable[[str], str]) -> Text:
    """`change` maps each character to one other. On ASCII it is `upper` or `lower`."""
    table = text.code.static(_case_table(change))
    first_changed = text.code.int(ord("A" if change("A") == "a" else "a"))
    return Text(*_recased(text.address, text.length, first_changed, table))


@cache
def _case_table(change: Callable[[str], str]) -> bytes:
    """A byte for each page of characters, which picks a page of what to add to their codes."""
    codes = array("I", range(_PAGE * _CASED_PAGES)).tobytes().decode("utf-32", "replace")
    numbers, pages = bytearray(), array("i", [0] * _PAGE)
    for start in range(0, len(codes), _PAGE):
        page = codes[start : start + _PAGE]
        has_case = page.upper() != page or page.lower() != page
        numbers.append(len(pages) // _PAGE if has_case else 0)
        if has_case:
            pages.extend(ord(change(each)) - ord(each) for each in page)
    return bytes(numbers) + pages.tobytes()


def _before(length: Int) -> Int:
    """The mask of the lanes before `length`."""
    return (length.code.int(1) << length.min(Lanes.COUNT)) - 1


def _first_bytes(address: Int) -> Int:
    return (Lanes.at(address) & 0xC0).equal(0x80) ^ _EVERY_LANE


@routine
def is_ascii(code: Code, address: Int, length: Int) -> Flag:
    with code.count(0, length, Lanes.COUNT) as start:
        beyond = Lanes.at(address + start).below(0x80) ^ _EVERY_LANE
        with code.when(beyond & _before(length - start) != 0):
            code.give(code.flag(False))
    return code.flag(True)


@routine
def _count(code: Code, address: Int, length: Int) -> Int:
    total = code.variable(0)
    with code.count(0, length, Lanes.COUNT) as start:
        total.value += (_first_bytes(address + start) & _before(length - start)).count_ones()
    return total.value


@routine
def _offset(code: Code, address: Int, length: Int, count: Int) -> Int:
    left = code.variable(count)
    with code.count(0, length, Lanes.COUNT) as start:
        firsts = code.variable(_first_bytes(address + start))
        with code.when(left.value < (~firsts.value).trailing_zeros()):
            code.give((start + left.value).min(length))
        with code.when(left.value < firsts.value.count_ones()):
            with code.count(0, left.value):
                firsts.value &= firsts.value - 1
            code.give((start + firsts.value.trailing_zeros()).min(length))
        left.value -= firsts.value.count_ones()
    return length


@routine
def _recased(code: Code, address: Int, length: Int, first: Int, table: Int) -> tuple[Int, Int]:
    with code.block() as plain:
        target = allocate(code, length)
        with code.count(0, length, Lanes.COUNT) as start:
            lanes = Lanes.at(address + start)
            plain.leave((lanes.below(0x80) ^ _EVERY_LANE) & _before(length - start) != 0)
            (lanes ^ (lanes - first).all_ones_below(26) & 0x20).store_at(target + start)
        code.give(target, length)
    result = Builder.new(code)
    with each_character(Text(address, length)) as character:
        point = code_point(character)
        page = (table + (point >> 8).min(_CASED_PAGES - 1)).load(1)
        entry = table + _CASED_PAGES + (page * _PAGE + (point & 0xFF)) * 4
        append_character(result.address, point + entry.load(4, signed=True))
    return result.text().address, result.length
