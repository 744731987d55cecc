"""Searches whole columns with Arrow's engine, where that agrees with PostgreSQL's.

The answers hold for the rows that are all ASCII. Each function gives None for a pattern that
Arrow cannot be trusted with.
"""

import re

from ..columns import Chunk
from ..kernels import compute, nulls
from .expression import Expression

_MOST_GROUPS = 7
"""A replacement can name nine groups, and two are added here."""

_UP_TO_FIRST = r"\A((?s:.*?))"
_ESCAPE = re.compile(r"\\([1-9&\\]?)")


def occurrences(expression: Expression, texts: Chunk) -> Chunk | None:
    pattern = expression.ascii_re2
    return None if pattern is None else compute("match_substring_regex", texts, pattern=pattern)


def first_matches(expression: Expression, texts: Chunk) -> Chunk | None:
    """The first group, or the whole match if there are no groups."""
    if (pattern := _locating(expression)) is None:
        return None
    wanted = r"\3" if expression.group_count else r"\2"
    parts = _replace(texts, f"{_UP_TO_FIRST}({pattern})(?s:.*)", wanted)
    return compute("if_else", occurrences(expression, texts), parts, nulls(len(texts), parts.type))


def replacements(
    expression: Expression, texts: Chunk, replacement: str, *, every: bool
) -> Chunk | None:
    if (pattern := _locating(expression)) is None:
        return None

    def renumbered(escape: re.Match[str]) -> str:
        if escape[1] in ("", "\\"):
            return r"\\"
        number = 0 if escape[1] == "&" else int(escape[1])
        return rf"\{number + 2}" if number <= expression.group_count else ""

    before = "()" if every else _UP_TO_FIRST
    return _replace(texts, f"{before}({pattern})", r"\1" + _ESCAPE.sub(renumbered, replacement))


def _locating(expression: Expression) -> str | None:
    """The engines differ in where they go on after an empty match."""
    agrees = expression.first_match_is_right and not expression.can_be_empty
    return expression.ascii_re2 if agrees and expression.group_count <= _MOST_GROUPS else None


def _replace(texts: Chunk, pattern: str, replacement: str) -> Chunk:
    return compute("replace_substring_regex", texts, pattern=pattern, replacement=replacement)
