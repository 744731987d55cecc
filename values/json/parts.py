"""Taking valid JSON text apart, so that each part keeps its spelling.

A part of a jsonb value is in normal form too, so this serves both types.
"""

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from typing import Any

from .syntax import SKIMMER

_SPACES = " \t\n\r"
_GAP = re.compile(r"[ \t\n\r,:]*")
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(rf"(?:({_STRING})\s*+:\s*+)?({_STRING}|[][{{}}]|[^][{{}},\s]++)")
_REMEMBERED_LENGTHS = range(1000, 2 << 20)
_INDEX = re.compile(r"\s*[-+]?0*[0-9]{1,10}", re.A)


class JsonType(StrEnum):
    OBJECT = "object"
    ARRAY = "array"
    STRING = "string"
    NUMBER = "number"
    BOOLEAN = "boolean"
    NULL = "null"


_BY_FIRST = {
    "{": JsonType.OBJECT,
    "[": JsonType.ARRAY,
    '"': JsonType.STRING,
    "t": JsonType.BOOLEAN,
    "f": JsonType.BOOLEAN,
    "n": JsonType.NULL,
}


def trimmed(text: str) -> str:
    return text.strip(_SPACES)


def shape_of(text: str) -> JsonType:
    return _BY_FIRST.get(text.lstrip(_SPACES)[0], JsonType.NUMBER)


def elements(text: str) -> Iterator[str]:
    """The elements of an array. An object gives its keys and values in turn."""
    text, end = trimmed(text), 1
    while (gap := _GAP.match(text, end)) and gap.end() < len(text) - 1:
        _, end = SKIMMER.raw_decode(text, gap.end())
        yield text[gap.end() : end]


def members(text: str) -> Iterator[tuple[str, str]]:
    parts = elements(text)
    return ((unquoted(key), value) for key, value in zip(parts, parts, strict=True))


def tokens(text: str) -> Iterator[tuple[str | None, str]]:
    """The scalars and brackets at every depth, each with the key before it, in one pass."""
    return ((each[1] and unquoted(each[1]), each[2]) for each in _TOKEN.finditer(text))


def unquoted(string: str) -> str:
    return SKIMMER.decode(string) if "\\" in string else string[1:-1]


def as_text(part: str | None) -> str | None:
    """What `->>` makes of a value."""
    if part is None or part == "null":
        return None
    return unquoted(part) if part.startswith('"') else part


def child(text: str, step: str | int) -> str | None:
    """An object's last member of that name, or an array's element, from the end if negative."""
    if shape_of(text) is not (JsonType.OBJECT if isinstance(step, str) else JsonType.ARRAY):
        return None
    found = _remembered_children(text) if len(text) in _REMEMBERED_LENGTHS else _children(text)
    if isinstance(step, str):
        return found.get(step)
    return found[step] if -len(found) <= step < len(found) else None


def _children(text: str) -> Any:
    return dict(members(text)) if shape_of(text) is JsonType.OBJECT else list(elements(text))


_remembered_children = lru_cache(maxsize=4)(_children)
"""A loop over a document asks for each of its parts in turn."""


def index_in(step: str) -> int | None:
    """A path's step as an array's index, if it is an integer."""
    return int(step) if _INDEX.fullmatch(step) and -(2**31) <= int(step) < 2**31 else None
