"""`$key`: bytes that are equal and ordered as the values are, for types whose own bytes are not.

Its compiled form writes exactly the bytes of the codecs' `key_bytes`, since constants get those.
"""

from typing import cast

from ...native.characters import recased
from ...native.code import Code
from ...native.registers import Flag, Int
from ...native.routines import routine
from ...native.strings import Builder, Text, is_among
from ..casts import members
from ..codecs import codec
from ..collations import Collated
from ..compiled import keys, nested
from ..compiled.collating import collation_key, has_compiled_key, is_worth_ranking, ranked
from ..compiled.decimals import Varying
from ..compiled.forms import Coded, Value, trimmed
from ..compiled.site import Site
from ..datum import TIMESTAMP_INFINITY, Datum
from ..json import compiled as json
from ..letter_case import lower_of
from ..ranges import bound_type, is_multirange
from ..temporal.ranges import TIMESTAMPS
from ..types import (
    ANY,
    BOOL,
    BPCHAR,
    BYTEA,
    CITEXT,
    FLOATS,
    INTEGERS,
    INTERVAL,
    JSONB,
    NAME,
    NUMERIC,
    RECORD,
    TIMETZ,
    UUID,
    Category,
    Type,
)
from .declare import CallSite, syntax

_LABEL = 8 + NAME.size
"""The size of a label's entry: its key and its length in four bytes each, and then its bytes."""


def comparable(site: Site, value: Value) -> Value:
    """The value itself if `keys` can order it, and else its key."""
    if not keys.needs_surrogate(value.type, ordered=True):
        return value
    return value.decoded().map(BYTEA, lambda text: _key_bytes(site, Value.of(value.type, text)))


def _key_bytes(site: Site, value: Value) -> Text:
    if value.type.category is Category.ENUM:
        return _enum_key(site, value)
    if isinstance(type := value.type, Collated) and has_compiled_key(type):
        return collation_key(site, type, value.data)
    out = Builder.new(site.code)
    _write(site, out, value)
    return out.text()


def _surrogate_key(site: Site, data: Text | Coded) -> Text | Coded:
    """Unlike other forms, it is given a code as it is."""
    [type] = site.types
    if isinstance(data, Coded) and isinstance(type, Collated) and is_worth_ranking(data):
        return ranked(site, type, data)
    return _key_bytes(site, Value.of(type, data).decoded())


@syntax("$key", [ANY], BYTEA, can_fail=False, contextual=True, compiled=_surrogate_key)
def surrogate_key(site: CallSite, value: Datum) -> bytes:
    return codec(site.argument_types[0], site.environment).key_bytes(value)


def _write(site: Site, out: Builder, value: Value) -> None:
    type, data = value.type, value.data
    if type.is_a(*INTEGERS, *FLOATS):
        _write_number(out, cast(Int, keys.key_of(value)[0]), 8, 63)
    elif type.category is Category.DATETIME and not type.is_a(TIMETZ):
        _write_number(out, (data == TIMESTAMP_INFINITY).pick(TIMESTAMPS.stop, data), 9, 63)
    elif type.is_a(INTERVAL):
        _write_number(out, keys.length_of(data), 10, 79)
    elif type.is_a(BOOL):
        out.append_byte(data.as_int())
    elif type.is_a(NUMERIC):
        out.append(data.varying().key())
    elif type.is_a(UUID):
        out.extend(8).store(data.first)
        out.extend(8).store(data.last)
    elif isinstance(type, Collated):
        if has_compiled_key(type):
            out.append(collation_key(site, type, data))
        elif type.base.is_a(JSONB):
            _write_collated_jsonb(site, out, type, data)
        else:
            _write_by_codec(site, out, value)
    elif type.is_a(CITEXT):
        out.append(recased(data, lower_of))
        out.append_byte(0)
    elif type.category is Category.RANGE and not is_multirange(type):
        with site.code.when(~is_empty(data)):
            out.append_byte(1)
            for is_upper in (False, True):
                _write_cut(site, out, type, data, is_upper=is_upper)
        out.append_byte(0)
    elif type.category in (Category.STRING, Category.UNKNOWN):
        out.append(trimmed(data) if type.is_a(BPCHAR) else data)
        out.append_byte(0)
    elif type.category is Category.ENUM:
        out.append(_enum_key(site, value))
    elif type.is_a(JSONB) or (type.element and members.is_transparent(type)):
        _write_usual(site, out, value)
    elif type.is_a(RECORD) and members.is_transparent(type):
        for each in members.read_fields(site, type, data):
            _write_member(site, out, each)
        out.append_byte(0)
    else:
        _write_by_codec(site, out, value)


def is_empty(range: Text) -> Flag:
    return range.byte(0) == ord("e")


def bound_text(range: Text, *, is_upper: bool) -> Text:
    """A bound of a range that is not empty. The text is empty if there is no bound."""
    lower = nested.field(range, 0)
    return range.slice(lower.length + 2, range.length - 1) if is_upper else lower


def _write_cut(site: Site, out: Builder, type: Type, range: Text, *, is_upper: bool) -> None:
    text = bound_text(range, is_upper=is_upper)
    is_after = range.byte(range.length - 1) == ord("]") if is_upper else range.byte(0) == ord("(")
    out.append_byte((text.length == 0).pick(2 * is_upper, 1))
    with site.code.when(text.length > 0):
        _write(site, out, members.read(site, bound_type(type).plain, nested.unquoted(text)))
        out.append_byte(is_after.as_int())


def cut_keys(site: Site, type: Type, range: Text) -> list[Text]:
    """The key of each `Cut` of a range that is not empty."""
    builders = Builder.new(site.code), Builder.new(site.code)
    for is_upper, out in enumerate(builders):
        _write_cut(site, out, type, range, is_upper=bool(is_upper))
    return [each.text() for each in builders]


def key_before(site: Site, value: Value) -> Text:
    """The key of the `Cut` just before a value."""
    out = Builder.new(site.code)
    out.append_byte(1)
    _write(site, out, value)
    out.append_byte(0)
    return out.text()


def _write_by_codec(site: Site, out: Builder, value: Value) -> None:
    out.append(site.interpret(codec(value.type).key_bytes, BYTEA, value).data)


def _write_collated_jsonb(site: Site, out: Builder, type: Collated, jsonb: Text) -> None:
    code, first = site.code, jsonb.byte(0)
    with code.when(first == ord('"')):
        out.append_byte(_JSON_CLASSES[ord('"')])
        out.append(collation_key(site, type, json.unquoted(jsonb)))
    with code.when(is_among(first, b"[{")):
        _write_by_codec(site, out, Value.of(type, jsonb))
    with code.when(~is_among(first, b'"[{')):
        _write_usual(site, out, Value.of(JSONB, jsonb))


def _write_number(out: Builder, number: Int, size: int, bias_bit: int) -> None:
    """Made unsigned by adding `2**bias_bit`, and with its highest byte first."""
    code = number.code
    if size == 8:
        out.extend(8).store((number ^ code.word(1 << bias_bit)).byte_swapped())
        return
    # This writes 16 bytes, and keeps the first.
    biased = number.wide() + (1 << bias_bit)
    out.extend(16).store((biased << 8 * (16 - size)).byte_swapped(), 16)
    out.truncate(out.length - (16 - size))


def _write_member(site: Site, out: Builder, value: Value) -> None:
    out.append_byte(value.null.pick(2, 1))
    with site.code.when(~value.null):
        _write(site, out, keys.present(value))


def _write_usual(site: Site, out: Builder, value: Value) -> None:
    """Writes the key of jsonb or an array. Deep nesting and odd shapes are left to the codec."""
    text, start = value.data, out.length
    if element := value.type.element:
        with site.code.when(is_usual := nested.is_list(text)):
            _write_list(site, out, element, text)
    else:
        is_usual = _write_jsonb(out.address, text.address, text.length, site.code.int(0))
    with site.code.when(~is_usual, rarely=True):
        out.truncate(start)
        _write_by_codec(site, out, value)


def _write_list(site: Site, out: Builder, element: Type, array: Text) -> None:
    count = site.code.variable(0)
    with nested.elements(array) as item:
        _write_member(site, out, members.read_element(site, element, item))
        count.value += 1
    _write_shape(out.address, count.value)


def _big_endian(number: Int) -> Int:
    return number.byte_swapped() >> 32


@routine
def _write_shape(code: Code, builder: Int, count: Int) -> None:
    """The number of dimensions, and then the length and the lower bound if there is one."""
    out = Builder(builder)
    out.append_byte(0)
    out.extend(4).store(_big_endian(count.min(1) + 2**31), 4)
    with code.when(count > 0):
        for number in (count, code.int(1)):
            out.extend(4).store(_big_endian(number + 2**31), 4)


@routine
def _write_jsonb(code: Code, builder: Int, address: Int, length: Int, depth: Int) -> Flag:
    """As `sort_key` does. This returns false if it is too deep."""
    out, jsonb, first = Builder(builder), Text(address, length), address.load(1)
    with code.when((depth == 0) & (length == len("[]")) & (first == ord("["))):
        out.append_byte(0)
        code.give(code.flag(True))
    out.append_byte(code.look_up(_JSON_CLASSES, first))
    with code.when(first == ord('"')):
        out.append(json.unquoted(jsonb))
        out.append_byte(0)
    with code.when(first.between(ord("-"), ord("9"))):
        out.append(Varying.parse(jsonb).key())
    with code.when(is_among(first, b"[{")):
        with code.when(depth > json.MOST_DEPTH):
            code.give(code.flag(False))
        place, count = out.length, code.variable(0)
        out.extend(4)
        with json.Parts(jsonb).each() as part:
            with code.when(~_write_jsonb(builder, part.address, part.length, depth + 1)):
                code.give(code.flag(False))
            count.value += 1
        size = count.value >> (first == ord("{")).as_int()
        (out.text().address + place).store(_big_endian(size), 4)
    return code.flag(True)


_JSON_CLASSES = bytes.maketrans(b'n"-0123456789ft[{', bytes([1, 2, *[3] * 11, 4, 5, 6, 7]))


def _enum_key(site: Site, value: Value) -> Text:
    type, label = value.type, value.data
    labels = sorted((each.encode(), place) for place, each in enumerate(type.labels))
    table = b"".join(
        (place.to_bytes(4) + len(each).to_bytes(4, "little") + each).ljust(_LABEL, b"\0")
        for each, place in labels
    )
    entry = _find_label(
        site.constant(table), site.code.int(len(labels)), label.address, label.length
    )
    with site.code.when(entry == 0, rarely=True):
        site.interpret(codec(type).key_bytes, BYTEA, value)  # It raises the error.
    return Text(entry, site.code.int(4), is_lasting=True)


@routine
def _find_label(code: Code, table: Int, count: Int, address: Int, length: Int) -> Int:
    """Its entry in a sorted table, or 0."""
    low, high = code.variable(0), code.variable(count)
    with code.loop() as loop:
        loop.leave(low.value == high.value)
        middle = low.value + high.value >> 1
        entry = table + middle * _LABEL
        order = Text(address, length).compare(Text(entry + 8, (entry + 4).load(4)))
        with code.when(order == 0):
            code.give(entry)
        low.value = (order > 0).pick(middle + 1, low.value)
        high.value = (order > 0).pick(high.value, middle)
    return code.int(0)
