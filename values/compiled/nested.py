"""Generated code for the text in which arrays and rows are held, as their codecs write it.

An item is an element or a field as it is spelled there, with any quotes.
"""

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from ...native.arenas import allocate
from ...native.code import Block, Code
from ...native.lanes import Lanes
from ...native.registers import Flag, Int
from ...native.routines import routine
from ...native.scanner import Scanner
from ...native.strings import Builder, Text, is_among

_QUOTE, _BACKSLASH = b'"\\'
_NULL = int.from_bytes(b"NULL", "little")
_LOWER_CASE = 0x20202020


# Reading.


def is_list(array: Text) -> Flag:
    """It is empty, or has one dimension that is counted from 1."""
    return (array.length > 0) & (array.byte(0) == ord("{")) & (array.byte(1) != ord("{"))


def is_empty(array: Text) -> Flag:
    return array.length == len("{}")


def is_null_element(item: Text) -> Flag:
    return (item.length == len("NULL")) & (item.address.load(4) == _NULL)


@contextmanager
def elements(array: Text, turns: AbstractContextManager[Block] | None = None) -> Generator[Text]:
    """A loop over the items of an array of any shape."""
    at = array.code.variable(array.address)
    with array.code.when(array.byte(0) == ord("["), rarely=True):
        at.value = _after_bounds(array.address, array.length)
    with turns or array.code.loop() as loop:
        item = next_element(array, at.value)
        loop.leave(item.length == 0)
        at.value = item.end
        yield item


def next_element(array: Text, after: Int) -> Text:
    """The first item from the address `after` on. It is empty if there is none."""
    return array.part(*_next_element(after, array.end))


@routine
def _after_bounds(code: Code, address: Int, length: Int) -> Int:
    return address + Text(address, length).search(lambda it: it.equal(ord("{")))


@routine
def _next_element(code: Code, after: Int, end: Int) -> tuple[Int, Int]:
    with code.count(after, end) as at, code.when(~is_among(at.load(1), b"{},")):
        code.give(at, _item_length(Text(at, end - at), ord("}")))
    return end, code.int(0)


def _item_length(rest: Text, closer: int) -> Int:
    """The first item's length. A row doubles its quotes, where an array has a backslash."""
    code = rest.code
    length = code.variable(rest.search(lambda it: it.equal(ord(",")) | it.equal(closer)))
    with code.when(rest.byte(0) == _QUOTE):
        length.value = 1
        with code.loop() as loop:
            at = length.value + rest.slice(length.value).search(_marks)
            length.value = at + 1
            loop.leave((rest.byte(at) == _QUOTE) & (rest.byte(at + 1) != _QUOTE))
            length.value = at + 2
    return length.value


def _marks(lanes: Lanes) -> Int:
    return lanes.equal(_QUOTE) | lanes.equal(_BACKSLASH)


def _count_bytes(text: Text, matches: Callable[[Lanes], Int]) -> Int:
    code, count = text.code, text.code.variable(0)
    with code.count(0, text.length, Lanes.COUNT) as start:
        within = (code.int(1) << (text.length - start).min(Lanes.COUNT)) - 1
        count.value += (matches(Lanes.at(text.address + start)) & within).count_ones()
    return count.value


@routine
def count_elements(code: Code, address: Int, length: Int) -> Int:
    """Without quotes, each comma parts two elements."""
    array, count = Text(address, length), code.variable(0)
    with code.when(array.search(lambda it: it.equal(_QUOTE)) == length):
        commas = _count_bytes(array, lambda it: it.equal(ord(",")))
        code.give(commas + (~is_empty(array)).as_int())
    with elements(array):
        count.value += 1
    return count.value


class Dimension(NamedTuple):
    rank: Int
    """How many dimensions the array has. An empty one has none."""
    lower: Int
    length: Int
    """It is 0 if there is no such dimension."""


def dimension(array: Text, number: Int) -> Dimension:
    """They are counted from 1."""
    return Dimension(*_dimension(array.address, array.length, number))


@routine
def _dimension(code: Code, address: Int, length: Int, number: Int) -> tuple[Int, Int, Int]:
    array = Text(address, length)
    body = array.slice(_after_bounds(address, length) - address)
    count = is_empty(body).pick(0, _run_of(body, ord("{")))
    with code.when(~number.between(1, count)):
        code.give(count, code.int(0), code.int(0))
    with code.when(is_list(array)):
        code.give(count, code.int(1), count_elements(address, length))
    with code.block() as unbounded:
        bounds = Scanner(unbounded, address, length)
        with code.count(1, count + 1) as each:
            bounds.require(bounds.take(b"["))
            lower = bounds.sign() * bounds.digits(10)[0]
            bounds.take(b":")
            upper = bounds.sign() * bounds.digits(10)[0]
            bounds.take(b"]")
            with code.when(each == number):
                code.give(count, lower, upper - lower + 1)
    outer, inner = (_before_closers(address, length, count - number + it) for it in (1, 0))
    return count, code.int(1), outer.quotient(inner)


def _run_of(text: Text, mark: int) -> Int:
    return text.search(lambda it: ~it.equal(mark))


@routine
def _before_closers(code: Code, address: Int, length: Int, closers: Int) -> Int:
    """How many elements come before the first run of so many closing braces."""
    array, count = Text(address, length), code.variable(0)
    with elements(array) as item:
        count.value += 1
        with code.when(_run_of(array.slice(item.end - address), ord("}")) >= closers):
            code.give(count.value)
    return count.value


def element(array: Text, offset: Int) -> Text:
    """The item that has so many before it. It is empty if there is none."""
    return array.part(*_element(array.address, array.length, offset))


@routine
def _element(code: Code, address: Int, length: Int, offset: Int) -> tuple[Int, Int]:
    left = code.variable(offset)
    with elements(Text(address, length)) as item:
        with code.when(left.value == 0):
            code.give(item.address, item.length)
        left.value -= 1
    return address, code.int(0)


def find_element(array: Text, item: Text) -> Int:
    """The offset of the first item that is spelled so, or -1."""
    return _find_element(array.address, array.length, item.address, item.length)


@routine
def _find_element(code: Code, address: Int, length: Int, sought: Int, size: Int) -> Int:
    code.poll(length >> 3)
    offset = code.variable(0)
    with elements(Text(address, length)) as item:
        with code.when(item.equals(Text(sought, size))):
            code.give(offset.value)
        offset.value += 1
    return code.int(-1)


def field(row: Text, index: Int | int, after: Text | None = None) -> Text:
    """A row's item, which is empty for NULL. They are counted from the start, or `after` one."""
    start = row.address if after is None else after.end
    return row.part(*_field(start, row.end, row.code.int(index)))


@routine
def _field(code: Code, mark: Int, end: Int, index: Int) -> tuple[Int, Int]:
    start, stop = code.variable(mark), code.variable(mark)
    with code.count(0, index + 1):
        start.value = stop.value + 1
        stop.value = start.value + _item_length(Text(start.value, end - start.value), ord(")"))
    return start.value, stop.value - start.value


def unquoted(item: Text) -> Text:
    is_quoted = item.byte(0) == _QUOTE
    address, length = item.code.provided(is_quoted, lambda: _unquoted(item.address, item.length))
    return Text(is_quoted.pick(address, item.address), is_quoted.pick(length, item.length))


@routine
def _unquoted(code: Code, address: Int, length: Int) -> tuple[Int, Int]:
    inner = Text(address + 1, length - 2)
    with code.when(inner.search(_marks) == inner.length):
        code.give(inner.address, inner.length)
    target = allocate(code, length)
    at, out = code.variable(inner.address), code.variable(target)
    with code.loop() as loop:
        loop.leave(at.value >= inner.end)
        at.value += is_among(at.value.load(1), b'"\\').as_int()
        out.value.store(at.value.load(1), 1)
        at.value, out.value = at.value + 1, out.value + 1
    return target, out.value - target


# Writing. A builder that starts empty takes the items of one list or row, and is then `closed`.


def closed(out: Builder, brackets: bytes = b"{}") -> Text:
    """A copy, so that more items can still be added."""
    return Text(*_closed(out.address, *map(out.address.code.int, brackets)))


@routine
def _closed(code: Code, builder: Int, opener: Int, closer: Int) -> tuple[Int, Int]:
    items = Builder(builder).text()
    length = items.length.max(1) + 1
    target = allocate(code, length)
    items.copy_to(target)
    target.store(opener, 1)
    (target + length - 1).store(closer, 1)
    return target, length


def add_item(out: Builder, item: Text) -> None:
    _add_item(out.address, item.address, item.length)


@routine
def _add_item(code: Code, builder: Int, address: Int, length: Int) -> None:
    """The first comma is where the opening bracket will be."""
    target = Builder(builder).extend(length + 1)
    target.store(ord(","), 1)
    Text(address, length).copy_to(target + 1)


@routine
def add_element(code: Code, builder: Int, address: Int, length: Int, is_null: Flag) -> None:
    with code.when(is_null):
        add_item(Builder(builder), Text.static(code, b"NULL"))
        code.give()
    says_null = (length == len("NULL")) & (address.load(4) | _LOWER_CASE == _NULL | _LOWER_CASE)
    _add_quoted(Builder(builder), Text(address, length), b"{}", says_null, lambda _: _BACKSLASH)


@routine
def add_field(code: Code, builder: Int, address: Int, length: Int, is_null: Flag) -> None:
    with code.when(is_null):
        Builder(builder).append(b",")
        code.give()
    _add_quoted(Builder(builder), Text(address, length), b"()", code.flag(False), lambda it: it)


def _add_quoted(
    out: Builder, text: Text, brackets: bytes, is_reserved: Flag, escape: Callable[[Int], Int | int]
) -> None:
    def special(lanes: Lanes) -> Int:
        spaces = lanes.equal(ord(" ")) | (lanes - ord("\t")).below(5)
        ends = lanes.equal(ord(",")) | lanes.equal(brackets[0]) | lanes.equal(brackets[1])
        return _marks(lanes) | spaces | ends

    code = text.code
    with code.when((text.search(special) == text.length) & (text.length > 0) & ~is_reserved):
        add_item(out, text)
        code.give()
    out.append(b',"')
    target = code.variable(out.extend(text.length + _count_bytes(text, _marks) + 1))
    with code.count(0, text.length) as at:
        byte = text.byte(at)
        target.value.store(escape(byte), 1)
        target.value += is_among(byte, b'"\\').as_int()
        target.value.store(byte, 1)
        target.value += 1
    target.value.store(_QUOTE, 1)
