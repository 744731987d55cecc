"""Reading JSON text with Python's scanner, and saying what is wrong where it refuses."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

from ..errors import SqlError, SqlState

quote: Callable[[str], str] = json.JSONEncoder(ensure_ascii=False).encode

_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u(0000|[dD][89a-fA-F]..)|\\.")
_TWO_HIGH_SURROGATES = re.compile(r"(\\u[dD][89abAB]..){2}")
_STRING_START = re.compile(r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+')
_SCALAR = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_TOKEN = re.compile(
    r'"(?:[^"\\]|\\.?)*+"?|(?:-?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?)?|-|(?=\w))\w*|[^ \t\n\r]', re.S
)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


def decoder(number: Callable[[str], object]) -> json.JSONDecoder:
    """A decoder that refuses NaN and Infinity, and calls `number` on each number's text."""
    return json.JSONDecoder(parse_int=number, parse_float=number, parse_constant=_refuse_constant)


SKIMMER = decoder(len)
"""For finding where values end, without the work of converting numbers."""


def read(text: str, reader: json.JSONDecoder = SKIMMER) -> Any:
    try:
        return reader.decode(text)
    except ValueError:
        raise _invalid(_Diagnosis(text).detail()) from None
    except RecursionError:
        raise SqlError(SqlState.STATEMENT_TOO_COMPLEX, "stack depth limit exceeded") from None


def check_escapes(text: str) -> None:
    """Refuse valid JSON whose strings are not valid text."""
    if "\\u" not in text:
        return
    for escape in _ESCAPE.finditer(text):
        if (code := escape[1]) is None:
            continue
        if code == "0000":
            message = "unsupported Unicode escape sequence"
            detail = "\\u0000 cannot be converted to text."
            raise SqlError(SqlState.UNTRANSLATABLE_CHARACTER, message, detail=detail)
        if _TWO_HIGH_SURROGATES.match(text, escape.start()):
            raise _invalid("Unicode high surrogate must not follow a high surrogate.")
        raise _invalid("Unicode low surrogate must follow a high surrogate.")


def check_unique(keys: Sequence[str]) -> None:
    if len(set(keys)) < len(keys):
        message = f"duplicate JSON object key value: {Counter(keys).most_common(1)[0][0]}"
        raise SqlError(SqlState.DUPLICATE_JSON_OBJECT_KEY_VALUE, message)


def _invalid(detail: str) -> SqlError:
    message = "invalid input syntax for type json"
    return SqlError(SqlState.INVALID_TEXT_REPRESENTATION, message, detail=detail)


class _Diagnosis:
    """Parses a text that is known to be wrong, up to its first fault."""

    def __init__(self, text: str) -> None:
        self._tokens: Iterator[str] = (match[0] for match in _TOKEN.finditer(text))

    def detail(self) -> str:
        try:
            self._value(self._next())
        except RecursionError:
            return "The fault is too deeply nested to be shown."
        return f'Expected end of input, but found "{self._next()}".'

    def _next(self) -> str:
        token = next(self._tokens, None)
        if token is None:
            raise _invalid("The input string ended unexpectedly.")
        if start := _STRING_START.match(token):
            if token[start.end() :] != '"':
                raise _invalid(_string_fault(token, token[start.end() :]))
        elif token not in "{}[]:," and not _SCALAR.fullmatch(token):
            raise _invalid(f'Token "{token}" is invalid.')
        return token

    def _value(self, token: str) -> None:
        if token == "[":
            self._items("]", self._value)
        elif token == "{":
            self._items("}", self._member)
        elif token in "}]:,":
            raise _expected("JSON value", token)

    def _items(self, closer: str, item: Callable[[str], None]) -> None:
        if (token := self._next()) == closer:
            return
        item(token)
        while (token := self._next()) == ",":
            item(self._next())
        if token != closer:
            raise _expected(f'"," or "{closer}"', token)

    def _member(self, token: str) -> None:
        if not token.startswith('"'):
            raise _expected("string", token)
        if (token := self._next()) != ":":
            raise _expected('":"', token)
        self._value(self._next())


def _expected(wanted: str, token: str) -> SqlError:
    return _invalid(f'Expected {wanted}, but found "{token}".')


def _string_fault(token: str, rest: str) -> str:
    if rest in ("", "\\"):
        return f'Token "{token}" is invalid.'
    if rest.startswith("\\u"):
        return '"\\u" must be followed by four hexadecimal digits.'
    if rest.startswith("\\"):
        return f'Escape sequence "{rest[:2]}" is invalid.'
    return f"Character with value {ord(rest[0]):#04x} must be escaped."
