"""Putting values of any type into text: `concat`, `format` and the quoting functions."""

import re
import string
from collections.abc import Sequence
from functools import partial

from ...native.strings import Builder, Text
from ..casts import converter
from ..casts.members import Style, printed
from ..codecs import codec
from ..compiled.forms import Value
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


def _append(site: Site, result: Builder, value: Value) -> None:
    with site.code.when(~value.null):
        result.append(printed(site, value, Style.SESSION))


def _concat(site: Site, *values: Value) -> Text:
    result = Builder.new(site.code)
    for each in values:
        _append(site, result, each)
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


@function("quote_literal", [TEXT], TEXT, can_fail=False)
@function("quote_nullable", [TEXT], TEXT, can_fail=False, strict=False)
def quote_text(value: str | None) -> str:
    if value is None:
        return "NULL"
    prefix = "E" if "\\" in value else ""
    return prefix + "'" + value.replace("\\", "\\\\").replace("'", "''") + "'"


@function(
    "quote_literal",
    [ANYELEMENT],
    TEXT,
    can_fail=False,
    contextual=True,
    volatility=Volatility.STABLE,
)
@_printing("quote_nullable", [ANYELEMENT], TEXT, can_fail=False)
def quote_value(site: CallSite, value: Datum) -> str:
    text = converter(site.argument_types[0], TEXT, True, site.environment)(value)
    return quote_text(None if text is None else str(text))


def _is_plain(facts: SiteFacts) -> bool:
    """The template is a constant that takes the arguments in turn, each by a bare `%s`."""
    template = facts.known(0)
    if not isinstance(template, str):
        return False
    return "%" not in template.replace("%s", "") and template.count("%s") < len(facts.types)


@only_if(_is_plain)
def _format(site: Site, _: Value, *values: Value) -> Text:
    result, (first, *others) = Builder.new(site.code), str(site.known(0)).split("%s")
    result.append(constant_text(site, first.encode()))
    for value, text in zip(values, others, strict=False):
        _append(site, result, value)
        result.append(constant_text(site, text.encode()))
    return result.text()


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
