"""Putting values of any type into text: `concat`, `format` and the quoting functions."""

import re
import string
from collections.abc import Callable, Sequence
from functools import partial

from ...native.characters import character_count
from ...native.code import Code
from ...native.registers import Int
from ...native.routines import routine
from ...native.strings import Builder, Text
from ..casts import converter
from ..casts.members import Style, converted, printed
from ..codecs import codec
from ..compiled.forms import Payload, Value, chosen, provided
from ..compiled.keys import present
from ..compiled.site import Site, SiteFacts, constant_text, only_if
from ..datum import Array, Datum
from ..errors import SqlError, SqlState
from ..integers import parse_integer
from ..quoting import quote_identifier
from ..sizes import require_room
from ..types import ANY, ANYELEMENT, BOOL, INT4, TEXT, array_of
from ..volatility import Volatility
from .declare import CallSite, function

_printing = partial(function, strict=False, contextual=True, volatility=Volatility.STABLE)
_SPECIFIER = re.compile(
    r"%(?:(?P<percent>%)|(?:(?P<place>[0-9]+)\$)?(?P<left>-*)"
    r"(?:(?P<star>\*)(?:(?P<width_place>[0-9]+)(?P<dollar>\$?))?|(?P<width>[0-9]*))(?P<style>.?))",
    re.S,
)
_NAME_PART = re.compile(
    r'\s*(?:"((?:[^"]|"")++)"|([A-Za-z_\x80-\U0010ffff][\w$\x80-\U0010ffff]*))\s*', re.A
)
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def _printed(site: CallSite, values: Sequence[Datum]) -> list[str | None]:
    """The text forms of a call's last arguments."""
    types = site.argument_types[len(site.argument_types) - len(values) :]
    return [
        None if value is None else codec(type, site.environment).render(value)
        for type, value in zip(types, values, strict=True)
    ]


def _concat(site: Site, *values: Value) -> Text:
    result = Builder.new(site.code)
    for each in values:
        with site.code.when(~each.null):
            result.append(printed(site, each, Style.SESSION))
    return result.text()


def _concat_with(site: Site, separator: Value, *values: Value) -> Text:
    site.null_if(separator.null)
    result = Builder.new(site.code)
    for each in values:
        with site.code.when(~each.null):
            result.append(separator.data)
            result.append(printed(site, each, Style.SESSION))
    return result.text().slice(separator.data.length.min(result.length))


@_printing("concat_ws", [TEXT, ANY], TEXT, variadic=True, can_fail=False, compiled=_concat_with)
def concat_with(site: CallSite, separator: str | None, *values: Datum) -> str | None:
    if separator is None:
        return None
    return separator.join(text for text in _printed(site, values) if text is not None)


@_printing("concat", [ANY], TEXT, variadic=True, can_fail=False, compiled=_concat)
def concat(site: CallSite, *values: Datum) -> str | None:
    return concat_with(site, "", *values)


function("quote_ident", [TEXT], TEXT, can_fail=False)(quote_identifier)


@routine
def _append_literal(code: Code, builder: Int, address: Int, length: Int) -> None:
    result, text, done = Builder(builder), Text(address, length), code.variable(0)
    with code.when(text.search(lambda it: it.equal(ord("\\"))) < length):
        result.append(b"E")
    result.append(b"'")
    with code.loop() as loop:
        rest = text.slice(done.value)
        found = rest.search(lambda it: it.equal(ord("\\")) | it.equal(ord("'")))
        loop.leave(found == rest.length)
        result.append(rest.slice(0, found + 1))
        result.append_byte(rest.byte(found))
        done.value += found + 1
    result.append(rest)
    result.append(b"'")


def _quote(site: Site, text: Text) -> Text:
    result = Builder.new(site.code)
    _append_literal(result.address, text.address, text.length)
    return result.text()


def _quoted_or_null(site: Site, value: Value, write: Callable[[Value], Text]) -> Text:
    quoted = provided(~value.null, lambda: Value.of(TEXT, _quote(site, write(value))))
    return chosen(
        TEXT, [(~value.null, quoted)], Value.of(TEXT, Text.static(site.code, b"NULL"))
    ).data


def _quote_nullable(site: Site, value: Value) -> Text:
    return _quoted_or_null(site, value, lambda it: converted(site, present(it), TEXT).data)


def _quote_value(site: Site, data: Payload) -> Text:
    return _quote_nullable(site, Value.of(site.types[0], data))


@function("quote_literal", [TEXT], TEXT, can_fail=False, compiled=_quote)
@function("quote_nullable", [TEXT], TEXT, can_fail=False, strict=False, compiled=_quote_nullable)
def quote_text(value: str | None) -> str:
    if value is None:
        return "NULL"
    prefix = "E" if "\\" in value else ""
    return prefix + "'" + value.replace("\\", "\\\\").replace("'", "''") + "'"


@_printing("quote_literal", [ANYELEMENT], TEXT, can_fail=False, strict=True, compiled=_quote_value)
@_printing("quote_nullable", [ANYELEMENT], TEXT, can_fail=False, compiled=_quote_nullable)
def quote_value(site: CallSite, value: Datum) -> str:
    text = converter(site.argument_types[0], TEXT, True, site.environment)(value)
    return quote_text(None if text is None else str(text))


def _is_plain(facts: SiteFacts) -> bool:
    """The template is a constant without errors, identifiers, or widths that are long or vary."""
    if not isinstance(template := facts.known(0), str):
        return False
    found = _SPECIFIER.finditer(template)
    if any(it["star"] or it["style"] == "I" or len(it["width"] or "") > 3 for it in found):
        return False
    try:
        _SPECIFIER.sub(_Formatter([""] * (len(facts.types) - 1)).expand, template)
    except SqlError:
        return False
    return True


@only_if(_is_plain)
def _format(site: Site, _: Value, *values: Value) -> Text:
    template, result = str(site.known(0)), Builder.new(site.code)
    place = done = 0
    for specifier in _SPECIFIER.finditer(template):
        before, done = template[done : specifier.start()], specifier.end()
        result.append(constant_text(site, (before + (specifier["percent"] or "")).encode()))
        if not specifier["percent"]:
            place = int(specifier["place"] or place + 1)
            _append_field(site, result, specifier, values[place - 1])
    result.append(constant_text(site, template[done:].encode()))
    return result.text()


def _append_field(site: Site, result: Builder, specifier: re.Match[str], value: Value) -> None:
    def write(value: Value) -> Text:
        return printed(site, value, Style.SESSION)

    if specifier["style"] == "L":
        text = _quoted_or_null(site, value, write)
    else:
        text = provided(~value.null, lambda: Value.of(TEXT, write(value))).data
        text = text.slice(0, value.null.pick(0, text.length))
    parts = [text]
    if width := int(specifier["width"] or 0):
        spaces = Text.static(site.code, b" " * width)
        parts.insert(bool(specifier["left"]), spaces.slice(character_count(text).min(width)))
    for each in parts:
        result.append(each)


@_printing("format", [TEXT], TEXT)
@_printing("format", [TEXT, ANY], TEXT, variadic=True, compiled=_format)
def format_values(site: CallSite, template: str | None, *values: Datum) -> str | None:
    if template is None:
        return None
    return _SPECIFIER.sub(_Formatter(_printed(site, values)).expand, template)


class _Formatter:
    """Gives each specifier of a template its argument."""

    def __init__(self, arguments: Sequence[str | None]) -> None:
        self._arguments = arguments
        self._last = 0

    def expand(self, specifier: re.Match[str]) -> str:
        if specifier["percent"]:
            return "%"
        _check(specifier)
        width = _number(specifier["width"] or "0")
        if specifier["star"]:
            width = parse_integer(self._take(specifier["width_place"]) or "0", INT4)
        text = _styled(self._take(specifier["place"]), specifier["style"])
        if width == -(2**31):
            raise _number_out_of_range()
        require_room(abs(width))
        return text.ljust(abs(width)) if specifier["left"] or width < 0 else text.rjust(width)

    def _take(self, place: str | None) -> str | None:
        self._last = self._last + 1 if place is None else _number(place)
        if not self._last:
            raise _invalid("format specifies argument 0, but arguments are numbered from 1")
        if self._last > len(self._arguments):
            raise _invalid("too few arguments for format()")
        return self._arguments[self._last - 1]


def _check(specifier: re.Match[str]) -> None:
    for digits in specifier.group("place", "width", "width_place"):
        _number(digits or "0")
    hint = 'For a single "%" use "%%".'
    if not specifier["style"]:
        raise _invalid("unterminated format() type specifier", hint)
    if specifier["width_place"] and not specifier["dollar"]:
        raise _invalid('width argument position must be ended by "$"')
    if specifier["style"] not in "sIL":
        raise _invalid(f'unrecognized format() type specifier "{specifier["style"]}"', hint)


def _number(digits: str) -> int:
    try:
        return parse_integer(digits, INT4)
    except SqlError:
        raise _number_out_of_range() from None


def _styled(text: str | None, style: str) -> str:
    if style == "L":
        return quote_text(text)
    if style == "s":
        return text or ""
    if text is None:
        message = "null values cannot be formatted as an SQL identifier"
        raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, message)
    return quote_identifier(text)


def _invalid(message: str, hint: str | None = None) -> SqlError:
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, message, hint=hint)


def _number_out_of_range() -> SqlError:
    return SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "number is out of range")


@function("parse_ident", [TEXT, BOOL], array_of(TEXT), names=("str", "strict"), defaults=(True,))
def parse_identifier(text: str, strict: bool) -> Array:
    parts: list[str] = []
    position = 0
    while match := _NAME_PART.match(text, position):
        parts.append(match[1].replace('""', '"') if match[1] else match[2].translate(_ASCII_LOWER))
        position = match.end() + 1
        if not text.startswith(".", match.end()):
            if strict and match.end() < len(text):
                break
            return Array.of(tuple(parts))
    raise _invalid(f'string is not a valid identifier: "{text}"')
