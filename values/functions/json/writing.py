"""SQL values as JSON text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ....native.code import Code
from ....native.registers import Flag, Int
from ....native.routines import routine
from ....native.strings import Builder, Text, is_among
from ...casts import members
from ...casts.members import Style
from ...codecs import codec
from ...compiled import nested
from ...compiled.forms import Value
from ...compiled.site import Site, constant_text
from ...datum import Array, Datum
from ...environment import Environment
from ...json.compiled import write_string
from ...json.normalizing import normalized
from ...json.syntax import quote
from ...json.tree import normalize, stored_order
from ...types import (
    BOOL,
    DATE,
    FLOATS,
    HSTORE,
    INTEGERS,
    JSON,
    JSONB,
    NUMERIC,
    RECORD,
    TEXT,
    TIMESTAMP,
    TIMESTAMPTZ,
    Type,
)

Writer: TypeAlias = Callable[[Any], str]

_WHOLE_HOURS_OFFSET = re.compile(r"[-+][0-9]{2}(?= BC|$)")


def writer(type: Type, environment: Environment, separator: str = ",") -> Writer:
    """The JSON of a value of `type`, or of NULL. `separator` goes between its outermost parts."""
    write = _writer(type, environment, separator)
    return lambda value: "null" if value is None else write(value)


def _writer(type: Type, environment: Environment, separator: str) -> Writer:
    if type.element:
        element = writer(type.element, environment)
        return lambda array: _write_array(array, element, separator)
    if type.is_a(RECORD):
        return _row_writer(type, environment, separator)
    if type.is_a(JSON, JSONB, HSTORE, *INTEGERS):
        return str
    if type.is_a(BOOL):
        return lambda value: "true" if value else "false"
    if type.is_a(DATE, TIMESTAMP, TIMESTAMPTZ):
        return _moment_writer(type, environment)
    render = codec(type, environment).render
    if type.is_a(NUMERIC, *FLOATS):
        return lambda value: text if (text := render(value))[-1].isdigit() else quote(text)
    return lambda value: quote(render(value))


def _write_array(array: Array, element: Writer, separator: str) -> str:
    items = list(map(element, array.elements))
    for length in reversed(array.lengths[1:]):
        starts = range(0, len(items), length)
        items = ["[" + ",".join(items[start : start + length]) + "]" for start in starts]
    return "[" + separator.join(items) + "]"


def _row_writer(type: Type, environment: Environment, separator: str) -> Writer:
    fields = [(quote(each.name), writer(each.type, environment)) for each in type.fields]

    def write_row(row: tuple[Datum, ...]) -> str:
        pairs = zip(fields, row, strict=True)
        return "{" + separator.join(f"{name}:{write(v)}" for (name, write), v in pairs) + "}"

    return write_row


def _moment_writer(type: Type, environment: Environment) -> Writer:
    """ISO 8601, whatever the DateStyle."""
    render = codec(type, Style.ISO_DATES.environment(environment)).render
    if type.is_a(DATE):
        return lambda value: quote(render(value))
    return lambda value: quote(
        _WHOLE_HOURS_OFFSET.sub(r"\g<0>:00", render(value).replace(" ", "T", 1))
    )


# The same as generated code.


def as_jsonb(site: Site, json: Text) -> Text:
    jsonb, is_given_up = normalized(json)
    address, length = site.code.variable(jsonb.address), site.code.variable(jsonb.length)
    with site.code.when(is_given_up, rarely=True):
        jsonb = site.interpret(normalize, JSONB, Value.of(TEXT, json)).data
        address.value, length.value = jsonb.address, jsonb.length
    return Text(address.value, length.value)


@dataclass(frozen=True, slots=True, eq=False)
class JsonOutput:
    """Writes SQL values to a builder as json, or as jsonb if `is_normal`."""

    site: Site
    builder: Builder
    is_normal: bool

    def mark(self, text: str) -> None:
        self.builder.append(Text.static(self.site.code, text.encode()))

    def value(self, value: Value) -> None:
        code = self.site.code
        if not value.null.is_never:
            with code.when(value.null):
                self.mark("null")
        with code.when(~value.null):
            self._present(value.decoded())

    def object(self, named: Sequence[tuple[str, Value]], colon: str, comma: str) -> None:
        """The marks are those for json."""
        if self.is_normal:
            last, colon, comma = dict(named), ": ", ", "
            named = [(name, last[name]) for name in stored_order(last)]
        for at, (name, value) in enumerate(named):
            label = (comma if at else "{") + quote(name) + colon
            self.builder.append(constant_text(self.site, label.encode()))
            self.value(value)
        self.mark("}" if named else "{}")

    def _present(self, value: Value) -> None:
        site, type, out = self.site, value.type, self.builder
        if type.element:
            self._array(type.element, members.in_braces(site, type, value.data))
        elif type.is_a(RECORD):
            names, values = (
                (it.name for it in type.fields),
                members.read_fields(site, type, value.data),
            )
            self.object(list(zip(names, values, strict=True)), ":", ",")
        elif type.is_a(BOOL):
            words = site.code.static(b"truefalse")
            out.append(Text(words + value.data.pick(0, 4), value.data.pick(4, 5)))
        elif type.is_a(JSON) and self.is_normal:
            out.append(as_jsonb(site, value.data))
        elif type.is_a(HSTORE):
            out.append(value.data)
        elif type.is_a(JSON, JSONB, *INTEGERS):
            out.append(members.printed(site, value))
        elif type.is_a(NUMERIC, *FLOATS):
            self._number(type, members.printed(site, value, Style.SESSION))
        elif type.is_a(TIMESTAMP, TIMESTAMPTZ):
            text = members.printed(site, value, Style.ISO_DATES)
            _write_moment(out.address, text.address, text.length)
        else:
            style = Style.ISO_DATES if type.is_a(DATE) else Style.SESSION
            write_string(out, members.printed(site, value, style))

    def _number(self, type: Type, text: Text) -> None:
        code, is_finite = text.code, text.byte(text.length - 1) <= ord("9")
        with code.when(is_finite):
            is_rewritten = self.is_normal and type.is_a(*FLOATS)
            self.builder.append(as_jsonb(self.site, text) if is_rewritten else text)
        with code.when(~is_finite, rarely=True):
            write_string(self.builder, text)

    def _array(self, element: Type, array: Text) -> None:
        code, builder = array.code, self.builder.address
        written, is_normal = code.variable(array.address), code.flag(self.is_normal)
        with nested.elements(array) as item:
            _write_marks(builder, written.value, item.address, is_normal)
            self.value(members.read_element(self.site, element, item))
            written.value = item.end
        _write_marks(builder, written.value, array.end, is_normal)


@routine
def _write_marks(code: Code, builder: Int, start: Int, end: Int, is_normal: Flag) -> None:
    """The braces and commas between two items of an array."""
    with code.count(start, end) as at:
        byte = at.load(1)
        with code.when(is_among(byte, b"{}")):
            Builder(builder).append_byte(byte - (ord("{") - ord("[")))
        with code.when(byte == ord(",")):
            Builder(builder).append(Text(code.static(b", "), is_normal.pick(2, 1)))


@routine
def _write_moment(code: Code, builder: Int, address: Int, length: Int) -> None:
    out, text = Builder(builder), Text(address, length)
    era = length - (text.byte(length - 1) == ord("C")).pick(len(" BC"), 0)
    space = text.search(lambda it: it.equal(ord(" ")))
    out.append(b'"')
    out.append(text.slice(0, era))
    with code.when(space < era):
        (out.text().end - era + space).store(ord("T"), 1)
    with code.when(is_among(text.byte(era - len("+00")), b"+-")):
        out.append(b":00")
    out.append(text.slice(era))
    out.append(b'"')
