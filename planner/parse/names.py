"""Names and strings between their SQL spelling and their value."""

import re
import string

from ...values.errors import SqlError, SqlState
from .syntax import Name

MAX_NAME_BYTES = 63

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_PART = re.compile(r'\s*(?:"((?:[^"]|"")*)"|([^\s."][^\s.]*))\s*(\.|\Z)', re.ASCII)


def fold(word: str) -> str:
    """Lower the case of ASCII letters only, as PostgreSQL does in UTF-8."""
    return word.lower() if word.isascii() else word.translate(_ASCII_LOWER)


def truncate(name: str) -> str:
    return name.encode()[:MAX_NAME_BYTES].decode(errors="ignore")


def quote_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def parse_name(text: str) -> Name:
    """A dotted name inside a string, as `regclass` reads it. Keywords need no quotes there."""
    parts: list[str] = []
    position = 0
    while found := _PART.match(text, position):
        quoted, plain, dot = found.groups()
        parts.append(truncate(fold(plain) if quoted is None else quoted.replace('""', '"')))
        if not dot:
            return tuple(parts)
        position = found.end()
    raise SqlError(SqlState.INVALID_NAME, "invalid name syntax")
