"""Generated code that checks JSON text and writes it as jsonb, as `tree.normalize` does.

Each routine takes the address of a value and returns the address after it, or else `_GIVEN_UP`:
for what is not valid, and for extremes of depth and magnitude.
"""

from ...native.arenas import allocate
from ...native.code import Code, Variable
from ...native.lanes import Lanes
from ...native.registers import Flag, Int
from ...native.routines import routine
from ...native.strings import Builder, Text, concatenated, is_among
from .compiled import MOST_DEPTH, has_bad_escape, unquoted, write_string

_GIVEN_UP = 0
_MOST_DIGITS = 1000
_MEMBER = Lanes.COUNT
"""The size of a member's entry: its key's address and length, and its text's offset and length."""


def normalized(json: Text) -> tuple[Text, Flag]:
    """The jsonb, and whether this text must be left to Python."""
    address, length = _normalized(json.address, json.length)
    return Text(address, length), length == 0


@routine
def _normalized(code: Code, address: Int, length: Int) -> tuple[Int, Int]:
    out, end = Builder.new(code), address + length
    after = _value(out.address, address, end, code.int(0))
    with code.when(after == _GIVEN_UP):
        code.give(address, code.int(0))
    return out.text().address, (_after_spaces(after, end) == end).pick(out.length, 0)


def _give_up_if(condition: Flag) -> None:
    with condition.code.when(condition, rarely=True):
        condition.code.give(condition.code.int(_GIVEN_UP))


def _byte(at: Int, end: Int) -> Int:
    return (at < end).pick(at.load(1), 0)


def _after_spaces(start: Int, end: Int) -> Int:
    at = start.code.variable(start)
    with start.code.loop() as loop:
        loop.leave(~is_among(_byte(at.value, end), b" \t\n\r"))
        at.value += 1
    return at.value


def _takes(at: Variable[Int], end: Int, mark: Int | int) -> Flag:
    """Move past any spaces, and past the mark if that comes next."""
    at.value = _after_spaces(at.value, end)
    is_next = _byte(at.value, end) == mark
    at.value += is_next.as_int()
    return is_next


@routine
def _value(code: Code, builder: Int, before: Int, end: Int, depth: Int) -> Int:
    out, start = Builder(builder), _after_spaces(before, end)
    first = _byte(start, end)
    with code.when(first == ord('"')):
        code.give(_string(builder, start, end))
    for word in (b"true", b"false", b"null"):
        with code.when(first == word[0]):
            written = Text(start, (end - start).min(len(word)))
            _give_up_if(~written.equals(Text.static(code, word)))
            out.append(written)
            code.give(written.end)
    with code.when(~is_among(first, b"[{")):
        code.give(_number(builder, start, end))
    _give_up_if(depth > MOST_DEPTH)
    is_object, closer = first == ord("{"), first + (ord("]") - ord("["))
    at, members = code.variable(start + 1), Builder.new(code)
    out.append_byte(first)
    with code.when(~_takes(at, end, closer)), code.loop() as loop:
        offset = out.length
        with code.when(is_object):
            key = _after_spaces(at.value, end)
            _give_up_if(_byte(key, end) != ord('"'))
            at.value = _string(builder, key, end)
            _give_up_if(at.value == _GIVEN_UP)
            name, entry = unquoted(Text(key, at.value - key)), members.extend(_MEMBER)
            for place, word in enumerate((name.address, name.length, offset)):
                (entry + 8 * place).store(word)
            _give_up_if(~_takes(at, end, ord(":")))
            out.append(b": ")
        at.value = _value(builder, at.value, end, depth + 1)
        _give_up_if(at.value == _GIVEN_UP)
        with code.when(is_object):
            (members.text().end - 8).store(out.length - offset)
        loop.leave(_takes(at, end, closer))
        _give_up_if(~_takes(at, end, ord(",")))
        out.append(b", ")
    with code.when(members.length > _MEMBER):
        _sort_members(builder, members.text().address, members.length)
    out.append_byte(closer)
    return at.value


@routine
def _string(code: Code, builder: Int, start: Int, end: Int) -> Int:
    at, is_plain = code.variable(start + 1), code.variable(code.flag(True))
    with code.loop() as loop:
        at.value += Text(at.value, end - at.value).search(
            lambda it: it.equal(ord('"')) | it.equal(ord("\\")) | it.below(ord(" "))
        )
        byte, letter = _byte(at.value, end), _byte(at.value + 1, end)
        loop.leave(byte == ord('"'))
        _give_up_if((byte != ord("\\")) | ~is_among(letter, b'"\\/bfnrtu'))
        with code.when(letter == ord("u")), code.count(at.value + 2, at.value + 6) as place:
            digit = _byte(place, end)
            _give_up_if(~(digit - ord("0")).below(10) & ~((digit | 0x20) - ord("a")).below(6))
        at.value, is_plain.value = at.value + 2, code.flag(False)
    string = Text(start, at.value + 1 - start)
    with code.when(is_plain.value):
        Builder(builder).append(string)
        code.give(string.end)
    _give_up_if(has_bad_escape(string.address, string.length))
    write_string(Builder(builder), unquoted(string))
    return string.end


@routine
def _number(code: Code, builder: Int, start: Int, end: Int) -> Int:
    out, at = Builder(builder), code.variable(start)

    def takes(marks: bytes) -> Flag:
        is_next = is_among(_byte(at.value, end), marks)
        at.value += is_next.as_int()
        return is_next

    def digits(are_due: Flag) -> Text:
        first = at.value
        count = Text(first, end - first).search(lambda it: ~(it - ord("0")).below(10))
        _give_up_if(are_due & ~count.between(1, _MOST_DIGITS))
        at.value += are_due.pick(count, 0)
        return Text(first, at.value - first)

    is_negative, whole = takes(b"-"), digits(code.flag(True))
    _give_up_if((whole.byte(0) == ord("0")) & (whole.length > 1))
    fraction, has_exponent = digits(takes(b".")), takes(b"eE")
    with code.when(~has_exponent & ~(is_negative & (whole.byte(0) == ord("0")))):
        out.append(Text(start, at.value - start))
        code.give(at.value)
    exponent = code.variable(0)
    with code.when(has_exponent):
        sign = (_byte(at.value, end) == ord("-")).pick(-1, 1)
        takes(b"+-")
        written = digits(has_exponent)
        with code.count(0, written.length) as place:
            exponent.value = exponent.value * 10 + sign * (written.byte(place) - ord("0"))
            _give_up_if(abs(exponent.value) > _MOST_DIGITS)
    _write_number(out, is_negative, concatenated(whole, fraction), whole.length + exponent.value)
    return at.value


def _write_number(out: Builder, is_negative: Flag, digits: Text, point: Int) -> None:
    """The point comes after so many of the digits, and may lie outside them."""
    code, zeros = digits.code, digits.search(lambda it: ~it.equal(ord("0")))
    is_zero = zeros == digits.length
    with code.when(is_negative & ~is_zero):
        out.append_byte(ord("-"))
    with code.count(is_zero.pick(point, zeros).min(point - 1), point.max(digits.length)) as place:
        with code.when(place == point):
            out.append_byte(ord("."))
        is_written = place.below(digits.length)
        out.append_byte(is_written.pick(digits.byte(is_written.pick(place, 0)), ord("0")))


def _key(entry: Int) -> Text:
    return Text(entry.load(), (entry + 8).load())


@routine
def _is_before(code: Code, left: Int, right: Int) -> Flag:
    a, b = _key(left), _key(right)
    with code.when(a.length != b.length):
        code.give(a.length < b.length)
    return a.compare(b) < 0


@routine
def _sort_members(code: Code, builder: Int, entries: Int, size: Int) -> None:
    """Rewrite the members at the builder's end. Of those with one key, the last stays."""
    out, start = Builder(builder), (entries + 16).load()
    written = concatenated(out.text().slice(start))
    out.truncate(start)
    first = _merge_sorted(entries, size)
    with code.count(first, first + size, _MEMBER) as entry, code.block() as turn:
        is_last = entry + _MEMBER == first + size
        with code.when(~is_last):
            turn.leave(~_is_before(entry, entry + _MEMBER))
        out.append(Text(written.address + ((entry + 16).load() - start), (entry + 24).load()))
        turn.leave(is_last)
        out.append(b", ")


def _merge_sorted(entries: Int, size: Int) -> Int:
    code = entries.code
    source, target = code.variable(entries), code.variable(allocate(code, size))
    width = code.variable(_MEMBER)
    with code.loop() as passes:
        passes.leave(width.value >= size)
        with code.count(0, size, 2 * width.value) as start:
            middle, stop = (start + width.value).min(size), (start + 2 * width.value).min(size)
            left, right = code.variable(start), code.variable(middle)
            with code.count(start, stop, _MEMBER) as place:
                a, b = source.value + left.value, source.value + right.value
                are_both = (left.value < middle) & (right.value < stop)
                [is_less] = code.provided(are_both, lambda: [_is_before(b, a)])
                is_right = is_less | (left.value == middle)
                Lanes.at(is_right.pick(b, a)).store_at(target.value + place)
                left.value += is_right.pick(0, _MEMBER)
                right.value += is_right.pick(_MEMBER, 0)
        source.value, target.value, width.value = target.value, source.value, 2 * width.value
        code.poll(size >> 5)
    return source.value
