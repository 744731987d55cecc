"""A compiled regular expression, which picks the fastest engine that gives the right answer."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any

import regex

from ..environment import Environment
from ..errors import SqlError, SqlState
from ..locales import Alphabet
from .dialects import for_ascii_re2, for_backtracker, has_one_reading
from .exact import ExactSearch, Subpattern, share_of
from .positions import SubjectText
from .reader import read_pattern
from .syntax import (
    Assertion,
    BackReference,
    CaptureGroup,
    Character,
    Choice,
    Concatenation,
    Flags,
    Node,
    Repetition,
    Spans,
    invalid_pattern,
    outline,
    parts,
)

_PATIENCE_SECONDS = 0.05
"""Backtracking can take for ever. After this long the exact search, which cannot, takes over."""

_OPTION_LETTERS = "bcegimnpqstwx"

_MOST_UNROLLED = 10_000
"""The `regex` package makes a copy of a body for each round that must be there."""
_LONGEST_LITERAL = 300
"""Its tables for a literal take cubic time to make, and no timeout ends that."""
_LONGEST_PATTERN = 100_000


class Expression:
    def __init__(self, root: Node, group_count: int) -> None:
        self.group_count = group_count
        self.root = root
        self._backtracker: Any = None
        if _suits_backtracker(root):
            self._backtracker = regex.compile(for_backtracker(root), regex.VERSION1)
        # A group that is repeated zero times is not in the tree, but it keeps its number.
        has_all_groups = self._backtracker and self._backtracker.groups == group_count
        self.first_match_is_right = bool(has_all_groups) and has_one_reading(root)

    @cached_property
    def ascii_re2(self) -> str | None:
        return for_ascii_re2(self.root)

    @cached_property
    def can_be_empty(self) -> bool:
        """Whether it might match no characters, at some place in some text."""
        return bool(SubjectText("", lambda: None).across(outline(self.root), 1, forward=True))

    def occurs_in(self, text: str, environment: Environment) -> bool:
        if self._backtracker:
            try:
                return self._backtracker.search(text, timeout=_PATIENCE_SECONDS) is not None
            except TimeoutError:
                pass
        return self._exact(text, environment)(0) is not None

    def matches(self, text: str, environment: Environment, offset: int = 0) -> Iterator[Spans]:
        """Each match in turn from `offset`. What comes before that is still seen by constraints."""
        search = None if self.first_match_is_right else self._exact(text, environment)
        while offset <= len(text):
            try:
                spans = search(offset) if search else self._backtrack(text, offset)
            except TimeoutError:
                search = self._exact(text, environment)
                continue
            if spans is None:
                return
            yield spans
            start, end = spans[0] or (0, 0)
            offset = end + (start == end)

    @cached_property
    def _shares(self) -> Subpattern:
        return share_of(self.root)

    def _exact(self, text: str, environment: Environment) -> Callable[[int], Spans | None]:
        return ExactSearch(self._shares, self.group_count, text, environment.check_cancelled).search

    def _backtrack(self, text: str, offset: int) -> Spans | None:
        found = self._backtracker.search(text, offset, timeout=_PATIENCE_SECONDS)
        return found and list(found.regs)


def _suits_backtracker(root: Node) -> bool:
    copies = 1
    for each in parts(root):
        if isinstance(each, BackReference):
            return False
        if isinstance(each, Repetition):
            copies *= max(each.least, 1)
    return copies <= _MOST_UNROLLED and _longest_stretch(root) <= _LONGEST_LITERAL


def _longest_stretch(node: Node) -> int:
    """How many characters it may ask for in a row."""
    match node:
        case Concatenation(items):
            return sum(map(_longest_stretch, items))
        case Choice(branches):
            return max(map(_longest_stretch, branches))
        case Repetition(body, least):
            return max(least, 1) * _longest_stretch(body)
        case CaptureGroup(_, body):
            return _longest_stretch(body)
        case Assertion(alternatives):
            return max(_longest_stretch(look.body) for each in alternatives for look in each)
        case Character() | BackReference():
            return 1


@lru_cache(maxsize=256)
def compile_expression(pattern: str, flags: Flags) -> Expression:
    if len(pattern) <= _LONGEST_PATTERN:
        with suppress(RecursionError):
            return Expression(*read_pattern(pattern, flags))
    raise invalid_pattern("regular expression is too complex")


@lru_cache(maxsize=256)
def with_options(
    pattern: str,
    options: str,
    refuses_global: str | None = None,
    *,
    alphabet: Alphabet = Alphabet.SIMPLE,
) -> Expression:
    flags = Flags(alphabet=alphabet)
    for letter in options:
        if letter not in _OPTION_LETTERS:
            message = f'invalid regular expression option: "{letter}"'
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
        flags = flags if letter == "g" else flags.with_option(letter)
    if refuses_global and "g" in options:
        message = f'{refuses_global}() does not support the "global" option'
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    return compile_expression(pattern, flags)
