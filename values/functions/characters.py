"""Functions of characters: their case, their codes and Unicode's normal forms."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Literal, cast

import regex

from ...native.arenas import allocate
from ...native.characters import (
    append_character,
    character_size,
    code_point,
    each_character,
    is_ascii,
    recased,
)
from ...native.code import Code
from ...native.registers import Flag, Int
from ...native.routines import routine
from ...native.strings import Builder, Text
from ..compiled.site import Site
from ..errors import SqlError, SqlState
from ..letter_case import lower_of, upper_of
from ..types import BOOL, INT4, TEXT
from .declare import function

_WORD_OR_GAP: Any = regex.compile(r"[\p{Alphabetic}0-9]+|[^\p{Alphabetic}0-9]+")
_UNICODE_ESCAPE = re.compile(r"\\(?:(\\)|u?([0-9A-Fa-f]{4})|\+([0-9A-Fa-f]{6})|U([0-9A-Fa-f]{8}))?")
_SURROGATES = range(0xD800, 0xE000)
_MAX_CODE = 0x10FFFF


@cache
def _fold(character: str) -> str:
    choices = (character.casefold(), character.lower(), character)
    return next(each for each in choices if len(each) == 1)


def upper(value: str) -> str:
    return value.upper() if value.isascii() else "".join(map(upper_of, value))


def lower(value: str) -> str:
    return value.lower() if value.isascii() else "".join(map(lower_of, value))


def casefold(value: str) -> str:
    return value.lower() if value.isascii() else "".join(map(_fold, value))


def change_case(change: Callable[[str], str], site: Site, value: Text) -> Text:
    return recased(value, change)


for definition in (upper, lower, casefold):
    compiled = partial(change_case, definition)
    function(definition.__name__, [TEXT], TEXT, can_fail=False, compiled=compiled)(definition)


def capitalize_ascii(site: Site, value: Text) -> Text:
    """As under "C", where any other character ends a word."""
    return Text(_capitalized(value.address, value.length), value.length)


@routine
def _capitalized(code: Code, address: Int, length: Int) -> Int:
    target, is_in_word = allocate(code, length), code.variable(code.flag(False))
    with code.count(0, length) as at:
        byte = (address + at).load(1)
        is_letter = (byte | 0x20).between(ord("a"), ord("z"))
        (target + at).store(
            is_letter.pick(is_in_word.value.pick(byte | 0x20, byte & 0x5F), byte), 1
        )
        is_in_word.value = is_letter | byte.between(ord("0"), ord("9"))
    return target


def _capitalize(site: Site, value: Text) -> Text:
    address, length, is_sure = _capitalized_by_case(value.address, value.length)
    site.decline_if(~is_sure)
    return Text(address, length)


@routine
def _capitalized_by_case(code: Code, address: Int, length: Int) -> tuple[Int, Int, Flag]:
    """Beyond ASCII it knows a letter only by its case, and is unsure of what follows any other."""
    with code.when(is_ascii(address, length)):
        code.give(_capitalized(address, length), length, code.flag(True))
    result = Builder.new(code)
    is_in_word, is_known, is_sure = (code.variable(code.flag(it)) for it in (False, True, True))
    with each_character(Text(address, length)) as character:
        capital, small = recased(character, upper), recased(character, lower)
        has_case = ~capital.equals(small)
        with code.when(is_in_word.value):
            result.append(small)
        with code.when(~is_in_word.value):
            result.append(capital)
        is_sure.value &= is_known.value | ~has_case
        is_in_word.value = has_case | character.byte(0).between(ord("0"), ord("9"))
        is_known.value = has_case | (character.length == 1)
    return result.text().address, result.length, is_sure.value


@function("initcap", [TEXT], TEXT, can_fail=False, compiled=_capitalize)
def capitalize_words(value: str) -> str:
    # Words, and the gaps between them, which have no case.
    pieces: list[str] = _WORD_OR_GAP.findall(value)
    return "".join(upper(piece[0]) + lower(piece[1:]) for piece in pieces)


def _first_code(site: Site, value: Text) -> Int:
    return (value.length == 0).pick(0, code_point(value.slice(0, character_size(value.byte(0)))))


@function("ascii", [TEXT], INT4, can_fail=False, compiled=_first_code)
def first_code(value: str) -> int:
    return ord(value[0]) if value else 0


def _character_of(site: Site, code: Int) -> Text:
    site.fail_if(~code.between(1, _MAX_CODE) | code.between(_SURROGATES[0], _SURROGATES[-1]))
    result = Builder.new(site.code)
    append_character(result.address, code)
    return result.text()


@function("chr", [INT4], TEXT, compiled=_character_of)
def character_of(code: int) -> str:
    if code < 0:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "character number must be positive")
    if not code:
        raise SqlError(SqlState.PROGRAM_LIMIT_EXCEEDED, "null character not permitted")
    if code > _MAX_CODE or code in _SURROGATES:
        fault = "too large" if code > _MAX_CODE else "not valid"
        message = f"requested character {fault} for encoding: {code}"
        raise SqlError(SqlState.PROGRAM_LIMIT_EXCEEDED, message)
    return chr(code)


@function("unistr", [TEXT], TEXT)
def unescape_unicode(value: str) -> str:
    try:
        return (
            _UNICODE_ESCAPE.sub(_unescape, value)
            .encode("utf-16-le", "surrogatepass")
            .decode("utf-16-le")
        )
    except UnicodeDecodeError:
        raise SqlError(SqlState.SYNTAX_ERROR, "invalid Unicode surrogate pair") from None


def _unescape(match: re.Match[str]) -> str:
    if match[1]:
        return "\\"
    if match.lastindex is None:
        hint = r"Unicode escapes must be \XXXX, \+XXXXXX, \uXXXX, or \UXXXXXXXX."
        raise SqlError(SqlState.SYNTAX_ERROR, "invalid Unicode escape", hint=hint)
    code = int(match[match.lastindex], 16)
    if not 0 < code <= _MAX_CODE:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f"invalid Unicode code point: {code:04X}")
    return chr(code)


@function("normalize", [TEXT, TEXT], TEXT, defaults=("NFC",))
def normalize(value: str, form: str) -> str:
    if form.upper() not in ("NFC", "NFD", "NFKC", "NFKD"):
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f"invalid normalization form: {form}")
    return unicodedata.normalize(cast(Literal["NFC", "NFD", "NFKC", "NFKD"], form.upper()), value)


@function("is_normalized", [TEXT, TEXT], BOOL, defaults=("NFC",))
def is_normalized(value: str, form: str) -> bool:
    return normalize(value, form) == value


@function("unicode_assigned", [TEXT], BOOL, can_fail=False)
def is_assigned(value: str) -> bool:
    return all(unicodedata.category(each) != "Cn" for each in value)


@function("unicode_version", [], TEXT, can_fail=False)
def unicode_version() -> str:
    return unicodedata.unidata_version.rpartition(".")[0]
