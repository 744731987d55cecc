"""Moves a whole set of positions in a text through a pattern at once, with no backtracking.

A set is an integer whose bit i stands for the place before character i.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import regex

from .syntax import (
    Assertion,
    BackReference,
    CaptureGroup,
    Character,
    Choice,
    Concatenation,
    Look,
    Node,
    Repetition,
)


class SetMembership(dict[int, str]):
    """A table for `str.translate`, filled as it is used: "1" for a set's members, else "0"."""

    def __init__(self, members: str) -> None:
        self._pattern: Any = regex.compile(members, regex.VERSION1)

    def __missing__(self, code: int) -> str:
        digit = self[code] = "1" if self._pattern.fullmatch(chr(code)) else "0"
        return digit


membership = lru_cache(maxsize=1024)(SetMembership)


def ascending(positions: int) -> Iterator[int]:
    while positions:
        lowest = positions & -positions
        yield lowest.bit_length() - 1
        positions ^= lowest


def descending(positions: int) -> Iterator[int]:
    while positions:
        highest = positions.bit_length() - 1
        yield highest
        positions ^= 1 << highest


class SubjectText:
    """One text. A back reference is taken for its outline, so it lets too much through."""

    def __init__(self, text: str, check_cancelled: Callable[[], None]) -> None:
        self.text = text
        self.check_cancelled = check_cancelled
        self.everywhere = (2 << len(text)) - 1
        self._reversed = text[::-1]
        self._masks: dict[str | Assertion, int] = {}

    def across(self, node: Node, positions: int, forward: bool, within: int = -1) -> int:
        """Where the matches end that start at `positions`; or backward, the other way round.

        Those that leave the stretch `within` may be missed, which saves following them.
        """
        if not positions:
            return 0
        match node:
            case Character():
                mask = self._members(node)
                return (positions & mask) << 1 if forward else positions >> 1 & mask
            case Concatenation(items):
                for item in items if forward else reversed(items):
                    positions = self.across(item, positions, forward, within)
                return positions
            case Repetition():
                return self._repeat(node, positions, forward, within)
            case CaptureGroup(_, body) | BackReference(_, body):
                return self.across(body, positions, forward, within)
            case Choice(branches):
                reached = 0
                for branch in branches:
                    reached |= self.across(branch, positions, forward, within)
                return reached
            case Assertion():
                return positions & self._holding(node)

    def _repeat(self, node: Repetition, positions: int, forward: bool, within: int) -> int:
        for _ in range(node.least):
            positions = self.across(node.body, positions, forward, within)
        if node.most is None and isinstance(node.body, Character):
            return _along_runs(positions, self._members(node.body), forward)
        fresh, count = positions, node.least
        while fresh and count != node.most:
            self.check_cancelled()
            fresh = self.across(node.body, fresh, forward, within) & within & ~positions
            positions |= fresh
            count += 1
        return positions

    def _members(self, node: Character) -> int:
        mask = self._masks.get(node.members)
        if mask is None:
            digits = self._reversed.translate(membership(node.members))
            mask = self._masks[node.members] = int(digits or "0", 2)
        return mask

    def _holding(self, node: Assertion) -> int:
        if node not in self._masks:
            self._masks[node] = 0
            for looks in node.alternatives:
                places = self.everywhere
                for look in looks:
                    places &= self._seeing(look)
                self._masks[node] |= places
        return self._masks[node]

    def _seeing(self, look: Look) -> int:
        places = self.across(look.body, self.everywhere, forward=not look.ahead)
        return ~places if look.negated else places


def _along_runs(positions: int, runs: int, forward: bool) -> int:
    """Cross any number of the characters in `runs`, by strides that double."""
    stride = 1
    while runs:
        positions |= (positions & runs) << stride if forward else positions >> stride & runs
        runs &= runs >> stride
        stride *= 2
    return positions
