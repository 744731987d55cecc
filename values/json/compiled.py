"""Generated code for valid JSON text: the counterpart of `parts` and `tree`.

No JSON value is empty, so an empty `Text` stands for a part that is missing.
"""

from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from ...native.arenas import allocate
from ...native.code import Block, Code
from ...native.lanes import Lanes
from ...native.registers import Flag, Int
from ...native.routines import routine
from ...native.strings import Builder, Text, is_among
from .syntax import quote

MOST_DEPTH = 200
"""Routines that call themselves give up below this."""
TOO_DEEP = -1

_QUOTE, _BACKSLASH = b'"\\'
NO_INDEX = 2**31
_ESCAPES = b"".join(quote(chr(byte))[1:-1].encode().ljust(8, b"\0") for byte in range(128))
_UNESCAPED = bytes.maketrans(b"bfnrt", b"\b\f\n\r\t")


# Finding where values end.


@dataclass(frozen=True, slots=True, eq=False)
class _Marks:
    """Masks of 32 bytes. Brackets and quotes inside strings are left out."""

    opens: Int
    closes: Int
    opening_quotes: Int
    closing_quotes: Int


class _Scanner:
    """Reads consecutive blocks of 32 bytes, the first of which starts outside any string."""

    def __init__(self, code: Code) -> None:
        self._in_string, self._escaped = code.variable(0), code.variable(0)

    def read(self, at: Int) -> _Marks:
        lanes = Lanes.at(at)
        inside = quotes = self._unescaped(lanes.equal(_QUOTE), lanes.equal(_BACKSLASH))
        # Each bit becomes the parity of the quotes up to it.
        for shift in (1, 2, 4, 8, 16):
            inside ^= inside << shift
        inside ^= self._in_string.value
        self._in_string.value = -(inside >> Lanes.COUNT - 1 & 1)
        braces = lanes | 0x20
        opens, closes = (braces.equal(each) & ~inside for each in b"{}")
        return _Marks(opens, closes, quotes & inside, quotes & ~inside)

    def _unescaped(self, quotes: Int, backslashes: Int) -> Int:
        code, escaped = quotes.code, self._escaped
        left = code.variable(backslashes & ~escaped.value)
        with code.loop() as loop:
            loop.leave(left.value == 0)
            lowest = left.value & -left.value
            escaped.value |= lowest << 1
            left.value &= ~(lowest * 3)
        quotes &= ~escaped.value
        escaped.value >>= Lanes.COUNT
        return quotes


def _value_length(start: Int, end: Int) -> Int:
    """One block is enough for most scalars."""
    code, first, lanes = start.code, start.load(1), Lanes.at(start)
    string_stop = ((lanes.equal(_QUOTE) | lanes.equal(_BACKSLASH)) & ~1).trailing_zeros()
    stop = (first == _QUOTE).pick(string_stop, _scalar_ends(lanes).trailing_zeros())
    is_escaped = (lanes.equal(_BACKSLASH) >> stop.min(Lanes.COUNT) & 1) != 0
    length = code.variable((stop + (first == _QUOTE).as_int()).min(end - start))
    with code.when((stop >= Lanes.COUNT) | is_escaped | is_among(first, b"[{")):
        length.value = _scanned_length(start, end)
    return length.value


def _scalar_ends(lanes: Lanes) -> Int:
    return lanes.equal(ord(",")) | (lanes | 0x20).equal(ord("}")) | lanes.below(ord("!"))


@routine
def _scanned_length(code: Code, start: Int, end: Int) -> Int:
    first = start.load(1)
    with code.when(first == _QUOTE):
        scanner = _Scanner(code)
        with code.count(start, end, Lanes.COUNT) as at:
            quotes = scanner.read(at).closing_quotes
            with code.when(quotes != 0):
                code.give(at + quotes.trailing_zeros() + 1 - start)
    with code.when(is_among(first, b"[{")):
        scanner, depth = _Scanner(code), code.variable(0)
        with code.count(start, end, Lanes.COUNT) as at:
            marks = scanner.read(at)
            with code.bits(marks.opens | marks.closes) as bit:
                depth.value += (marks.opens >> bit & 1) * 2 - 1
                with code.when(depth.value == 0):
                    code.give(at + bit + 1 - start)
    return Text(start, end - start).search(_scalar_ends)


@routine
def _next_part(code: Code, after: Int, end: Int) -> tuple[Int, Int]:
    at = code.variable(after)
    with code.loop() as loop:
        byte = at.value.load(1)
        loop.leave((byte > ord(" ")) & ~is_among(byte, b",:"))
        at.value += 1
    return at.value, _value_length(at.value, end)


def trimmed(json: Text) -> Text:
    return json.part(*_next_part(json.address, json.end))


class Parts:
    """A cursor over an array's elements, or an object's keys and values in turn."""

    def __init__(self, container: Text) -> None:
        self._container = container
        self._at = container.code.variable(container.address + 1)

    def next(self) -> Text:
        part = self._container.part(*_next_part(self._at.value, self._container.end))
        self._at.value = part.end
        return part

    @contextmanager
    def each(self, turns: AbstractContextManager[Block] | None = None) -> Generator[Text]:
        with turns or self._container.code.loop() as loop:
            part = self.next()
            loop.leave(part.length == 0)
            yield part


@routine
def count_parts(code: Code, container: Int, length: Int) -> Int:
    count = code.variable(0)
    with Parts(Text(container, length)).each():
        count.value += 1
    return count.value


# Strings.


def escaped(text: Text) -> Text:
    """As it stands between the quotes of a string in normal form."""
    return Text(*_escaped(text.address, text.length))


def _plain_length(text: Text) -> Int:
    return text.search(lambda it: it.equal(_QUOTE) | it.equal(_BACKSLASH) | it.below(ord(" ")))


@routine
def _escaped(code: Code, address: Int, length: Int) -> tuple[Int, Int]:
    text = Text(address, length)
    with code.when(_plain_length(text) == length):
        code.give(address, length)
    out, at = Builder.new(code), code.variable(0)
    with code.loop() as loop:
        stop = at.value + _plain_length(text.slice(at.value))
        out.append(text.slice(at.value, stop))
        loop.leave(stop == length)
        escape = code.static(_ESCAPES) + text.byte(stop) * 8
        out.append(Text(escape, ((escape + 2).load(1) == 0).pick(2, 6)))
        at.value = stop + 1
    return out.text().address, out.length


def write_string(out: Builder, text: Text) -> None:
    _write_string(out.address, text.address, text.length)


@routine
def _write_string(code: Code, builder: Int, address: Int, length: Int) -> None:
    inner = escaped(Text(address, length))
    target = Builder(builder).extend(inner.length + 2)
    target.store(_QUOTE, 1)
    inner.copy_to(target + 1)
    (target + 1 + inner.length).store(_QUOTE, 1)


def unquoted(part: Text) -> Text:
    """A string's text. Any other value stays as it is."""
    return Text(*_unquoted(part.address, part.length))


@routine
def _unquoted(code: Code, address: Int, length: Int) -> tuple[Int, Int]:
    with code.when(address.load(1) != _QUOTE):
        code.give(address, length)
    inner = Text(address + 1, length - 2)
    with code.when(inner.search(lambda it: it.equal(_BACKSLASH)) == inner.length):
        code.give(inner.address, inner.length)
    target = allocate(code, length)
    source, out = code.variable(inner.address), code.variable(target)
    with code.loop() as loop:
        at = source.value
        loop.leave(at >= inner.end)
        is_escape, letter = at.load(1) == _BACKSLASH, (at + 1).load(1)
        with code.when(is_escape & (letter == ord("u"))):
            point, size = _code_point(at, inner.end)
            source.value += size
            out.value += _write_utf8(out.value, point)
            loop.again()
        out.value.store(is_escape.pick(code.look_up(_UNESCAPED, letter), at.load(1)), 1)
        source.value += is_escape.pick(2, 1)
        out.value += 1
    return target, out.value - target


@routine
def _code_point(code: Code, escape: Int, end: Int) -> tuple[Int, Int]:
    """What a `\\u` escape, or a pair of them, stands for, and how long that is."""

    def unit(at: Int) -> Int:
        digits = [(at + place).load(1) for place in (5, 4, 3, 2)]
        return sum(((it & 15) + (it >> 6) * 9 << 4 * n for n, it in enumerate(digits)), code.int(0))

    high, is_followed = unit(escape), (escape + 6).load(2) == int.from_bytes(b"\\u", "little")
    with code.when((high >> 10 == 0xD800 >> 10) & (escape + 12 <= end) & is_followed):
        low = unit(escape + 6)
        with code.when(low >> 10 == 0xDC00 >> 10):
            code.give(0x10000 + ((high & 0x3FF) << 10 | low & 0x3FF), code.int(12))
    return high, code.int(6)


def _write_utf8(target: Int, point: Int) -> Int:
    """This returns the number of bytes."""
    code = target.code
    more = (point >= 0x80).as_int() + (point >= 0x800).as_int() + (point >= 0x10000).as_int()
    target.store(code.look_up([0, 0xC0, 0xE0, 0xF0], more) | point >> more * 6, 1)
    with code.count(0, more) as back:
        (target + more - back).store(0x80 | point >> back * 6 & 0x3F, 1)
    return more + 1


@routine
def has_bad_escape(code: Code, address: Int, length: Int) -> Flag:
    """Whether `check_escapes` refuses it."""
    at, end = code.variable(address), address + length
    with code.loop() as loop:
        escape = at.value + Text(at.value, end - at.value).search(lambda it: it.equal(_BACKSLASH))
        loop.leave(escape == end)
        at.value = escape + 2
        with code.when((escape + 1).load(1) == ord("u")):
            point, size = _code_point(escape, end)
            with code.when((point == 0) | point.between(0xD800, 0xDFFF)):
                code.give(code.flag(True))
            at.value = escape + size
    return code.flag(False)


# Finding one part. The container has no space before it.


def member(jsonb: Text, key: Text) -> Text:
    return jsonb.part(*_member(jsonb.address, jsonb.length, key.address, key.length))


@routine
def _member(code: Code, address: Int, length: Int, key: Int, size: Int) -> tuple[Int, Int]:
    with code.when(_plain_length(Text(key, size)) < size, rarely=True):
        code.give(*_spelled_member(address, length, *_escaped(key, size)))
    return _spelled_member(address, length, key, size)


@routine
def _spelled_member(code: Code, address: Int, length: Int, key: Int, size: Int) -> tuple[Int, Int]:
    """Only a string that has a colon at the right distance is compared with the key."""
    end, scanner, depth = address + length, _Scanner(code), code.variable(0)
    stop = (address.load(1) == ord("{")).pick(end - size - 2, address)
    with code.count(address, stop, Lanes.COUNT) as at:
        marks = scanner.read(at)
        colons = Lanes.at(at + size + 2).equal(ord(":"))
        with code.bits(marks.opening_quotes & colons) as bit:
            before, name = (code.int(1) << bit) - 1, Text(at + bit + 1, size)
            level = (marks.opens & before).count_ones() - (marks.closes & before).count_ones()
            with (
                code.when((depth.value + level == 1) & (at + bit < stop)),
                code.when(name.equals(Text(key, size)) & (name.end.load(1) == _QUOTE)),
            ):
                value = name.end + len('": ')
                code.give(value, _value_length(value, end))
        depth.value += marks.opens.count_ones() - marks.closes.count_ones()
    return address, code.int(0)


def last_member(json: Text, key: Text) -> tuple[Text, Flag]:
    """In text of any form, and whether there are others of that name."""
    address, length, count = _last_member(json.address, json.length, key.address, key.length)
    return json.part(address, length), count > 1


@routine
def _last_member(code: Code, json: Int, length: Int, key: Int, size: Int) -> tuple[Int, Int, Int]:
    found, found_length, count = code.variable(json), code.variable(0), code.variable(0)
    parts = Parts(Text(json, length))
    with code.when(json.load(1) == ord("{")), parts.each() as name:
        value = parts.next()
        with code.when(unquoted(name).equals(Text(key, size))):
            found.value, found_length.value = value.address, value.length
            count.value += 1
    return found.value, found_length.value, count.value


def element(json: Text, index: Int) -> Text:
    """From the end, if the index is negative."""
    return json.part(*_element(json.address, json.length, index))


@routine
def _element(code: Code, address: Int, length: Int, index: Int) -> tuple[Int, Int]:
    with code.when(address.load(1) == ord("[")):
        left = code.variable(index)
        with code.when(index < 0):
            left.value += count_parts(address, length)
        with Parts(Text(address, length)).each() as part:
            with code.when(left.value == 0):
                code.give(part.address, part.length)
            left.value -= 1
    return address, code.int(0)


@routine
def index_in(code: Code, address: Int, length: Int) -> Int:
    """A path's step as an index. If it is no integer, one that no array has."""
    step = Text(address, length)
    start = step.search(lambda it: ~(it.equal(ord(" ")) | (it - ord("\t")).below(5)))
    sign, number = step.byte(start), code.variable(0)
    first = start + is_among(sign, b"+-").as_int()
    with code.count(first, length) as at:
        digit = step.byte(at) - ord("0")
        number.value = digit.below(10).pick(number.value * 10 + digit, NO_INDEX).min(NO_INDEX)
    return (first < length).pick((sign == ord("-")).pick(-number.value, number.value), NO_INDEX)


# Tests of jsonb.


def _is_string(part: Text, spelled: Text) -> Flag:
    return (part.byte(0) == _QUOTE) & Text(part.address + 1, part.length - 2).equals(spelled)


@routine
def has_key(code: Code, address: Int, length: Int, key: Int, size: Int) -> Flag:
    """`?`: as an object's key, an array's element, or the string that it is."""
    jsonb, name = Text(address, length), escaped(Text(key, size))
    with code.when(jsonb.byte(0) == ord("{")):
        code.give(_spelled_member(address, length, name.address, name.length)[1] > 0)
    with (
        code.when(jsonb.byte(0) == ord("[")),
        Parts(jsonb).each() as part,
        code.when(_is_string(part, name)),
    ):
        code.give(code.flag(True))
    return _is_string(jsonb, name)


@routine
def contains(code: Code, outer: Int, length: Int, inner: Int, size: Int) -> Int:
    """`@>` as 0 or 1, or else `TOO_DEEP`. Only at the top does an array contain a bare scalar."""
    with (
        code.when((outer.load(1) == ord("[")) & ~is_among(inner.load(1), b"[{")),
        Parts(Text(outer, length)).each() as part,
        code.when(_contains(part.address, part.length, inner, size, code.int(0)) != 0),
    ):
        code.give(code.int(1))
    return _contains(outer, length, inner, size, code.int(0))


@routine
def _contains(code: Code, outer: Int, length: Int, inner: Int, size: Int, depth: Int) -> Int:
    have, wanted, outcome = Text(outer, length), Text(inner, size), code.variable(1)

    def descend(part: Text, sought: Text) -> None:
        code.poll(1 + (part.length >> 5))
        outcome.value = _contains(
            part.address, part.length, sought.address, sought.length, depth + 1
        )

    for condition, answer in (
        ((length == 0) | (have.byte(0) != wanted.byte(0)), 0),
        (depth > MOST_DEPTH, TOO_DEEP),
    ):
        with code.when(condition):
            code.give(code.int(answer))
    with code.when(~is_among(wanted.byte(0), b"[{")):
        code.give(_without_trailing_zeros(have).equals(_without_trailing_zeros(wanted)).as_int())
    parts = Parts(wanted)
    with code.block() as done, parts.each() as sought:
        with code.when(wanted.byte(0) == ord("{")):
            code.poll(length >> 5)
            found = _spelled_member(outer, length, sought.address + 1, sought.length - 2)
            descend(Text(*found), parts.next())
        with code.when(wanted.byte(0) == ord("[")), code.block() as search:
            outcome.value = 0
            with Parts(have).each() as part:
                descend(part, sought)
                search.leave(outcome.value != 0)
        done.leave(outcome.value != 1)
    return outcome.value


def _without_trailing_zeros(scalar: Text) -> Text:
    """Equal scalars are then spelled alike. Only a number can end in a zero."""
    code, length = scalar.code, scalar.code.variable(scalar.length)
    with (
        code.when(scalar.byte(scalar.length - 1) == ord("0")),
        code.when(scalar.search(lambda it: it.equal(ord("."))) < scalar.length),
        code.loop() as loop,
    ):
        last = scalar.byte(length.value - 1)
        length.value -= is_among(last, b"0.").as_int()
        loop.leave(last != ord("0"))
    return scalar.slice(0, length.value)


# Changing jsonb.


@routine
def joined(code: Code, left: Int, length: Int, right: Int, size: Int) -> tuple[Int, Int]:
    """`||`, except that the members of two objects are not yet in order."""
    out, are_objects = Builder.new(code), (left.load(1) == ord("{")) & (right.load(1) == ord("{"))
    out.append_byte(are_objects.pick(ord("{"), ord("[")))
    for each in (Text(left, length), Text(right, size)):
        brackets = (are_objects | (each.byte(0) == ord("["))).as_int()
        _add(out, each.slice(brackets, each.length - brackets))
    out.append_byte(are_objects.pick(ord("}"), ord("]")))
    return out.text().address, out.length


@routine
def without_key(code: Code, address: Int, length: Int, key: Int, size: Int) -> tuple[Int, Int]:
    """An object without that member, or an array without that string."""
    container, name, out = Text(address, length), escaped(Text(key, size)), Builder.new(code)
    out.append_byte(container.byte(0))
    parts = Parts(container)
    with parts.each() as part:
        is_object = container.byte(0) == ord("{")
        [end] = code.provided(is_object, lambda: [parts.next().end])
        with code.when(~_is_string(part, name)):
            _add(out, Text(part.address, end.max(part.end) - part.address))
    out.append_byte(container.byte(length - 1))
    return out.text().address, out.length


@routine
def without_nulls(code: Code, address: Int, length: Int, in_arrays: Flag) -> tuple[Int, Int]:
    """Outside a string, only `null` starts with an n."""
    out, at, end = Builder.new(code), code.variable(address), address + length
    with code.loop() as loop:
        start = at.value
        loop.leave(start >= end)
        is_string = start.load(1) == _QUOTE
        [size] = code.provided(is_string, lambda: [_value_length(start, end)])
        token = Text(start, is_string.pick(size, 1))
        rest = Text(token.end, end - token.end)
        is_member = is_string & rest.starts_with(Text.static(code, b": null"))
        at.value = token.end
        with code.when(~is_member & ~(in_arrays & (start.load(1) == ord("n")) & (start > address))):
            out.append(token)
            loop.again()
        at.value += is_member.pick(len(": null"), len("ull"))
        has_next = at.value.load(1) == ord(",")
        at.value += has_next.pick(len(", "), 0)
        with code.when(~has_next & (out.text().byte(out.length - 1) == ord(" "))):
            out.truncate(out.length - len(", "))
    return out.text().address, out.length


def _add(container: Builder, parts: Text) -> None:
    with parts.code.when((container.length > 1) & (parts.length > 0)):
        container.append(b", ")
    container.append(parts)
