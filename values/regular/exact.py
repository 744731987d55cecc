"""Finds the match that PostgreSQL finds, and shares it out among the groups as PostgreSQL does.

A part prefers what its first quantifier does, and an alternation prefers more. Neighbours that
hold no group and agree choose as one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

from ..letter_case import lower_of
from ..locales import Alphabet
from .positions import SubjectText, ascending, descending
from .syntax import (
    BackReference,
    CaptureGroup,
    Choice,
    Concatenation,
    Node,
    Preference,
    Repetition,
    Spans,
    parts,
)


@dataclass(frozen=True, slots=True)
class Subpattern:
    """A part of the pattern, and how to go on inside it once its extent is known."""

    node: Node
    shorter: bool
    inside: Inside | None = None


@dataclass(frozen=True, slots=True)
class Halves:
    left: Subpattern
    right: Subpattern


@dataclass(frozen=True, slots=True)
class Capture:
    number: int
    body: Subpattern


@dataclass(frozen=True, slots=True)
class Alternatives:
    branches: tuple[Subpattern, ...]


@dataclass(frozen=True, slots=True)
class Rounds:
    body: Subpattern
    least: int
    most: int | None
    groups: tuple[int, ...]
    """Those inside the body, which each round forgets."""


@dataclass(frozen=True, slots=True)
class Echo:
    reference: BackReference
    least: int = 1
    most: int | None = 1


Inside: TypeAlias = Halves | Capture | Alternatives | Rounds | Echo


def share_of(node: Node) -> Subpattern:
    shorter = preference(node) is Preference.SHORTER
    return Subpattern(node, shorter, _inside(node, shorter) if _has_stake(node) else None)


def preference(node: Node) -> Preference | None:
    match node:
        case Repetition(body):
            return node.preference or preference(body)
        case CaptureGroup(_, body):
            return preference(body)
        case Concatenation(items):
            return next(filter(None, map(preference, items)), None)
        case Choice():
            return Preference.LONGER
        case _:
            return None


def _inside(node: Node, shorter: bool) -> Inside | None:
    match node:
        case CaptureGroup(number, body):
            return Capture(number, share_of(body))
        case BackReference():
            return Echo(node)
        case Choice(branches):
            return Alternatives(tuple(map(share_of, branches)))
        case Concatenation((only,)):
            return share_of(only).inside
        case Concatenation(items):
            cut = max(
                1, next(n for n in range(len(items)) if _is_mixed(Concatenation(items[: n + 1])))
            )
            return Halves(
                share_of(Concatenation(items[:cut])), share_of(Concatenation(items[cut:]))
            )
        case Repetition():
            return _inside_repeat(node, shorter)
        case _:
            return None


def _inside_repeat(node: Repetition, shorter: bool) -> Inside | None:
    body, least, most = node.body, node.least, node.most
    if isinstance(body, BackReference):
        return Echo(body, least, most)
    if least and not any(isinstance(each, BackReference) for each in parts(body)):
        # Only the last round's groups count, so the rounds before it choose as one.
        earlier = Repetition(body, least - 1, most and most - 1, None)
        return Halves(Subpattern(earlier, shorter), share_of(body))
    groups = tuple(each.number for each in parts(body) if isinstance(each, CaptureGroup))
    return Rounds(share_of(body), least, most, groups)


def _has_stake(node: Node) -> bool:
    return any(isinstance(each, CaptureGroup | BackReference) for each in parts(node))


def _is_mixed(node: Node) -> bool:
    wishes = {preference(each) for each in parts(node) if isinstance(each, Repetition | Choice)}
    return _has_stake(node) or wishes >= set(Preference)


_FIRST_REACH = 32


class ExactSearch:
    """One pattern in one text. Nothing is tried twice unless there are back references."""

    def __init__(
        self, root: Subpattern, group_count: int, text: str, check_cancelled: Callable[[], None]
    ) -> None:
        self._root = root
        self._subject = subject = SubjectText(text, check_cancelled)
        self._starts = subject.across(root.node, subject.everywhere, forward=False)
        self._group_count = group_count
        self._spans: Spans = []

    def search(self, offset: int) -> Spans | None:
        for start in ascending(self._starts >> offset << offset):
            for end in self._ends(self._root, start, self._subject.everywhere):
                self._spans = [(start, end), *[None] * self._group_count]
                if self._divide(self._root, start, end):
                    return self._spans
        return None

    def _ends(self, share: Subpattern, start: int, allowed: int) -> Iterator[int]:
        """Where `share` can end, in the order in which it would like to."""
        # The nearest end is most often the only one asked for, so the search widens by steps.
        reach = _FIRST_REACH if share.shorter else allowed.bit_length()
        while allowed:
            self._subject.check_cancelled()
            within = (2 << min(start + reach, allowed.bit_length())) - 1
            ends = self._subject.across(share.node, 1 << start, True, within) & within & allowed
            yield from ascending(ends) if share.shorter else descending(ends)
            allowed &= ~within
            reach *= 4

    def _starts_of(self, node: Node, start: int, end: int) -> int:
        """Where, from `start` on, a match of `node` can begin that ends at `end`."""
        return self._subject.across(node, 1 << end, forward=False, within=-1 << start)

    def _divide(self, share: Subpattern, start: int, end: int) -> bool:
        """Set the groups in a share that spans this. False if a back reference objects."""
        if share.inside is None:
            return True
        before = self._spans.copy()
        if self._divide_inside(share, start, end):
            return True
        self._spans = before
        return False

    def _divide_inside(self, share: Subpattern, start: int, end: int) -> bool:
        match share.inside:
            case Capture(number, body):
                self._spans[number] = (start, end)
                return self._divide(body, start, end)
            case Halves(left, right):
                return self._split(left, right, start, end)
            case Alternatives(branches):
                return any(self._spans_exactly(each, start, end) for each in branches)
            case Rounds():
                return self._rounds(share.inside, start, end)
            case Echo():
                return self._echoes(share.inside, self._subject.text[start:end])
            case None:
                return True

    def _spans_exactly(self, share: Subpattern, start: int, end: int) -> bool:
        return end in self._ends(share, start, 1 << end) and self._divide(share, start, end)

    def _split(self, left: Subpattern, right: Subpattern, start: int, end: int) -> bool:
        before = self._spans
        for middle in self._ends(left, start, self._starts_of(right.node, start, end)):
            self._spans = before.copy()
            if self._divide(left, start, middle) and self._divide(right, middle, end):
                return True
        return False

    def _rounds(self, rounds: Rounds, start: int, end: int) -> bool:
        """An empty stretch is one empty round if the body prefers more, and otherwise none."""
        body, may_skip = rounds.body, start == end and rounds.least == 0
        if may_skip and body.shorter:
            return True
        allowed = self._starts_of(Repetition(body.node, 0, None, None), start, end)
        least = max(rounds.least, 1)
        # Each entry is a round: where it starts, and the ends that it has yet to try.
        stack = [(start, self._ends(body, start, allowed))]
        while stack:
            (begin, ends), count = stack[-1], len(stack)
            if (middle := next(ends, None)) is None:
                stack.pop()
                continue
            is_last = middle == end and count >= least
            is_idle = middle == begin and (count >= least or least - count < end - middle)
            if not is_last and (is_idle or count == rounds.most):
                continue
            for number in rounds.groups:
                self._spans[number] = None
            if self._divide(body, begin, middle):
                if is_last:
                    return True
                stack.append((middle, self._ends(body, middle, allowed)))
        return may_skip

    def _echoes(self, echo: Echo, stretch: str) -> bool:
        if (span := self._spans[echo.reference.number]) is None:
            return False
        original = self._subject.text[span[0] : span[1]]
        if not original:
            return not stretch
        count = len(stretch) // len(original)
        if count < echo.least or (echo.most is not None and count > echo.most):
            return False
        if echo.reference.ignore_case and echo.reference.alphabet is Alphabet.ASCII:
            return stretch.encode().lower() == original.encode().lower() * count
        if echo.reference.ignore_case:
            return list(map(lower_of, stretch)) == list(map(lower_of, original)) * count
        return stretch == original * count
