"""Generated code that turns a value into text, or back, as one step of a larger form."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from ...native.registers import Flag, Int
from ...native.strings import Builder, Text, is_among
from ..codecs import codec
from ..codecs.nested import follows_settings
from ..compiled import keys, nested
from ..compiled.forms import Value, provided
from ..compiled.site import Site, SiteFacts
from ..datum import Datum
from ..environment import STANDARD, DetachedEnvironment, Environment
from ..types import (
    ANYARRAY,
    BPCHAR,
    INT2VECTOR,
    JSON,
    JSONB,
    OIDVECTOR,
    RECORD,
    TEXT,
    Category,
    Type,
    array_of,
)
from .declare import CONVERTERS, PRINTERS, unchanged
from .lookup import compiled_cast, compiled_printer, compiled_reader, converter, keeps_its_data


class Style(Enum):
    """The settings under which a value is printed."""

    SESSION = auto()
    ISO_DATES = auto()
    """The session's, whatever its DateStyle."""
    STORED = auto()
    """The defaults, as inside an array or a row."""

    def environment(self, session: Environment) -> Environment:
        if self is Style.ISO_DATES:
            return DetachedEnvironment(session.settings.updated({"datestyle": "ISO, MDY"}))
        return STANDARD if self is Style.STORED else session


@dataclass(frozen=True, slots=True)
class _Conversion:
    """The `SiteFacts` of one such step."""

    outer: SiteFacts
    style: Style
    types: Sequence[Type]
    result: Type
    is_explicit: bool = False

    def known(self, position: int) -> Datum:
        return None

    def setting(self, name: str) -> Any:
        if self.style is Style.STORED or (self.style is Style.ISO_DATES and name == "datestyle"):
            return STANDARD.settings[name]
        return self.outer.setting(name)


def _print_held(site: Site, text: Text) -> Text:
    """Prints a type that is held as its text, whose parts the session may print otherwise."""
    type = site.types[0]
    if not follows_settings(type):
        return text
    out = Builder.new(site.code)
    if type.element:
        with nested.elements(as_list(site, text)) as item:
            add_element(site, out, read_element(site, type.element, item), Style.SESSION)
        return nested.closed(out)
    for field in read_fields(site, type, text):
        add_field(site, out, field, Style.SESSION)
    return nested.closed(out, b"()")


for each in (JSON.oid, JSONB.oid, RECORD.oid, Category.ARRAY, Category.ENUM):
    PRINTERS[each] = _print_held


def _is_held_as_text(type: Type) -> bool:
    categories = Category.STRING, Category.UNKNOWN, Category.ENUM, Category.ARRAY, Category.RANGE
    return type.category in categories or type.is_a(JSON, JSONB, RECORD)


def printed(site: Site, value: Value, style: Style = Style.STORED) -> Text:
    """The value is not NULL."""
    value = keys.present(value).decoded()
    type = value.type.plain if value.type.is_a(BPCHAR) else value.type
    value = value.relabelled(type)
    if _is_held_as_text(type) and (style is Style.STORED or not follows_settings(type)):
        return value.data
    facts = _Conversion(site, style, [type], TEXT)

    def render(session: Environment, datum: Datum) -> str:
        return codec(type, style.environment(session)).render(datum)

    return site.call(facts, compiled_printer(type, facts), render, value).data


def read(site: Site, type: Type, text: Text) -> Value:
    """The reverse of `printed`."""
    if _is_held_as_text(type):
        return Value.of(type.plain, text).relabelled(type)
    facts = _Conversion(site, Style.STORED, [TEXT], type.plain)

    def parse(_: Environment, written: str) -> Datum:
        return codec(type.plain).parse(written)

    form = compiled_reader(type.plain, facts)
    return keys.present(site.call(facts, form, parse, Value.of(TEXT, text))).relabelled(type)


def converted(site: Site, value: Value, target: Type) -> Value:
    """The value is not NULL, and the target has no modifier."""
    if keeps_its_data(value.type, target):
        return Value(target, value.data, value.null)
    return _cast(site, value, target)


def fitted(site: Site, value: Value, target: Type) -> Value:
    """As on assignment. The value is not NULL, and lacks at most the target's modifier."""
    return _cast(site, value, target) if target.modifier >= 0 else value


def _cast(site: Site, value: Value, target: Type) -> Value:
    facts, source = _Conversion(site, Style.SESSION, [value.type], target), value.type

    def convert(session: Environment, datum: Datum) -> Datum:
        return converter(source, target, environment=session)(datum)

    return site.call(facts, compiled_cast(facts), convert, value)


def read_element(site: Site, type: Type, item: Text) -> Value:
    null = nested.is_null_element(item)
    return provided(~null, lambda: read(site, type, nested.unquoted(item))).null_if(null)


def read_field(site: Site, type: Type, item: Text) -> Value:
    null = item.length == 0
    return provided(~null, lambda: read(site, type, nested.unquoted(item))).null_if(null)


def read_fields(site: Site, type: Type, row: Text) -> list[Value]:
    values, item = list[Value](), None
    for each in type.fields:
        item = nested.field(row, 0, after=item)
        values.append(read_field(site, each.type, item))
    return values


def _printed_or_null(site: Site, value: Value, style: Style) -> tuple[Int, Int, Flag]:
    text = provided(~value.null, lambda: Value.of(TEXT, printed(site, value, style))).data
    return text.address, text.length, value.null


def add_element(site: Site, out: Builder, value: Value, style: Style = Style.STORED) -> None:
    nested.add_element(out.address, *_printed_or_null(site, value, style))


def add_field(site: Site, out: Builder, value: Value, style: Style = Style.STORED) -> None:
    nested.add_field(out.address, *_printed_or_null(site, value, style))


def element_type(array: Type) -> Type:
    assert array.element
    return array.element


def as_list(site: Site, array: Text) -> Text:
    """Arrays of several dimensions, or with lower bounds of their own, are left to Python."""
    site.decline_if(~nested.is_list(array))
    return array


def dimension_of(site: Site, array: Text, number: Int) -> nested.Dimension:
    """The catalogs' vectors, which have no braces, are left to Python."""
    site.decline_if((array.length == 0) | ~is_among(array.byte(0), b"{["))
    return nested.dimension(array, number)


def _convert_elements(site: Site, array: Text) -> Text:
    source, target = (element_type(each).plain for each in (site.types[0], site.result))
    out = Builder.new(site.code)
    with nested.elements(as_list(site, array)) as item:
        old = read_element(site, source, item)
        new = provided(~old.null, lambda: converted(site, keys.present(old), target))
        add_element(site, out, new.null_if(old.null))
    return nested.closed(out)


CONVERTERS[Category.ARRAY] = _convert_elements


def is_transparent(type: Type) -> bool:
    """The types of all its parts are known before the query runs."""
    if type.is_a(RECORD):
        return bool(type.fields) and all(is_transparent(each.type) for each in type.fields)
    return is_transparent(type.element) if type.element else not type.is_a(ANYARRAY)


def in_braces(site: Site, type: Type, array: Text) -> Text:
    """The text of an array. The catalogs' vectors are held in a form of their own."""
    if not type.is_a(INT2VECTOR, OIDVECTOR):
        return array
    return site.interpret(unchanged, array_of(element_type(type)), Value.of(type, array)).data
