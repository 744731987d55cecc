"""Deterministic automata for parts of a pattern, as the tables that `compiled.regular` runs.

Characters that no set of the pattern tells apart share a *column*, and one more column stands for
either edge of the text. A state knows what came before it, and an entry what comes next, which
decides the constraints that look at one character, such as `^` and `\\y`.

A table is made of 32-bit words, and refers to its own parts by their offsets in bytes:

| words     | hold                                                                    |
|-----------|-------------------------------------------------------------------------|
| 4         | the first row, the edge's column, the number of ranges, and nothing     |
| 128       | the column of each character of ASCII                                   |
| 2 a range | the first code and the column of each range of other characters         |
| the rest  | a row of first states, by the character before; then a row for each state |

An entry is the next state's row, or 0 if nothing more can match, plus its `StateFlag`s.
"""

import re
from array import array
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import regex

from .positions import membership
from .syntax import (
    ANY,
    Assertion,
    CaptureGroup,
    Character,
    Choice,
    Concatenation,
    Look,
    Node,
    Repetition,
    parts,
)

ASCII_COLUMNS = 16
RANGES = ASCII_COLUMNS + 4 * 128

_MOST_NODES = 2000
_MOST_WORK = 200_000
"""Steps of building a table, each of a fraction of a microsecond."""
_CODES = range(0x80, 0x110000)
_BEYOND_ASCII = re.compile(r"\\p|\\U(?!000000[0-7])|[^\x00-\x7f]")

_Column: TypeAlias = frozenset[str]
"""The sets that its characters are in. An edge is in none."""
_EDGE: _Column = frozenset()


class StateFlag(IntEnum):
    ACCEPTS = 1
    """A match ends before this character."""
    STAYS = 2
    """The rest of the text changes nothing, as when nothing more can match."""
    IDLE = 4
    """In a search, no match that started before this character is still possible."""


class UnsuitableError(Exception):
    """The pattern needs more than an automaton, or too large a one."""


def table_of(node: Node, *, searches: bool = False) -> bytes:
    """The transition table. If it `searches`, a match may start anywhere."""
    graph = _Graph(node)
    ascii_columns, ranges = _alphabet(graph.sets)
    columns = list(dict.fromkeys([_EDGE, *ascii_columns, *ranges.values()]))
    columns += [_EDGE] * (len(columns) % 2)  # Rows are aligned, to leave room for the marks.
    first_row = RANGES + 8 * len(ranges)
    offsets = {each: 4 * columns.index(each) for each in columns}
    words = array("I", [first_row, offsets[_EDGE], len(ranges), 0])
    words.extend(offsets[each] for each in ascii_columns)
    words.extend(word for code, each in ranges.items() for word in (code, offsets[each]))
    for row in _rows(graph, columns, searches):
        words.extend(
            (state and first_row + state * 4 * len(columns)) | marks for state, marks in row
        )
    return words.tobytes()


class _Graph:
    """The nondeterministic automaton. Node 0 accepts."""

    def __init__(self, root: Node) -> None:
        self.nodes: list[tuple[Character | Assertion | None, list[int]]] = [(None, [])]
        self.start = self._add(root, 0)
        looks = [
            look
            for each in parts(root)
            if isinstance(each, Assertion)
            for alternative in each.alternatives
            for look in alternative
        ]
        self.behind = frozenset(_looked_at(each) for each in looks if not each.ahead)
        self.ahead = frozenset(_looked_at(each) for each in looks if each.ahead)
        read = (each.members for each in parts(root) if isinstance(each, Character))
        self.sets = frozenset((ANY.members, *self.behind, *self.ahead, *read))

    def _node(self, test: Character | Assertion | None, *following: int) -> int:
        if len(self.nodes) > _MOST_NODES:
            raise UnsuitableError
        self.nodes.append((test, list(following)))
        return len(self.nodes) - 1

    def _add(self, node: Node, then: int) -> int:
        match node:
            case Character() | Assertion():
                return self._node(node, then)
            case CaptureGroup(_, body):
                return self._add(body, then)
            case Choice(branches):
                return self._node(None, *(self._add(each, then) for each in branches))
            case Concatenation(items):
                for each in reversed(items):
                    then = self._add(each, then)
                return then
            case Repetition(body, least, most):
                start = self._node(None, then)
                if most is None:
                    self.nodes[start][1].append(self._add(body, start))
                for _ in range(least, most or 0):
                    start = self._node(None, self._add(body, start), then)
                for _ in range(least):
                    start = self._add(body, start)
                return start
            case _:
                raise UnsuitableError

    def reach(self, starts: frozenset[int], before: _Column, after: _Column) -> set[int]:
        """The nodes that these lead to between two characters."""

        def holds(look: Look) -> bool:
            return (_looked_at(look) in (after if look.ahead else before)) != look.negated

        found, waiting = set(starts), list(starts)
        while waiting:
            test, following = self.nodes[waiting.pop()]
            if test is None or (
                isinstance(test, Assertion) and any(all(map(holds, it)) for it in test.alternatives)
            ):
                waiting += (each for each in following if each not in found)
                found.update(following)
        return found


def _looked_at(look: Look) -> str:
    match look.body:
        case Character(members) | Concatenation((Character(members),)):
            return members
        case _:
            raise UnsuitableError


def _rows(graph: _Graph, columns: list[_Column], searches: bool) -> Iterator[list[tuple[int, int]]]:
    """The subset construction. Each entry is a state's number, counted from 1, and marks."""
    states: list[tuple[frozenset[int], _Column]] = []
    numbers: dict[tuple[frozenset[int], _Column], int] = {}

    def number_of(nodes: frozenset[int], before: _Column) -> int:
        state = nodes, before & graph.behind
        if state not in numbers:
            states.append(state)
            numbers[state] = len(states)
        return numbers[state]

    start, work = frozenset([graph.start]), 0
    yield [(number_of(frozenset() if searches else start, each), 0) for each in columns]
    for number, (nodes, before) in enumerate(states, 1):
        reached = {
            after: graph.reach(nodes | start if searches else nodes, before, after)
            for after in {each & graph.ahead for each in columns}
        }
        row: list[tuple[int, int]] = []
        for column in columns:
            here = reached[column & graph.ahead]
            steps = (graph.nodes[each] for each in here)
            moved = frozenset(
                following[0]
                for test, following in steps
                if isinstance(test, Character) and test.members in column
            )
            goes_on = column and (moved or searches)
            marks = StateFlag.ACCEPTS * (0 in here) | StateFlag.IDLE * (not nodes)
            row.append((number_of(moved, column) if goes_on else 0, marks))
            if (work := work + len(here) + 4) > _MOST_WORK:
                raise UnsuitableError
        inner = {entry for entry, column in zip(row, columns, strict=True) if column}
        [(following, marks), *others] = inner
        # Skipping to the end passes over matches, which is right only if one ends there too.
        stays = following == number and not others and marks & ~row[0][1] == 0
        yield [(state, marks | StateFlag.STAYS * (stays or not state)) for state, marks in row]


def _alphabet(sets: frozenset[str]) -> tuple[list[_Column], dict[int, _Column]]:
    """The column of each character of ASCII, and by their first codes those of the other ranges."""

    def column_of(code: int) -> _Column:
        return frozenset(each for each in sets if membership(each)[code] == "1")

    firsts = sorted({_CODES.start}.union(*map(_turns, sets)) - {_CODES.stop})
    return list(map(column_of, range(128))), {code: column_of(code) for code in firsts}


@lru_cache(maxsize=1024)
def _turns(members: str) -> list[int]:
    """The codes beyond ASCII at which a run of the set's members starts or stops."""
    if not _BEYOND_ASCII.search(members):
        return []
    if len(members) == 1:
        return [ord(members), ord(members) + 1]
    runs: Any = regex.compile(f"{members}+", regex.VERSION1)
    return [_CODES.start + at for run in runs.finditer(_other_characters()) for at in run.span()]


@lru_cache(maxsize=1)
def _other_characters() -> str:
    codes = np.arange(_CODES.start, _CODES.stop, dtype="<u4")
    return codes.tobytes().decode("utf-32-le", "surrogatepass")
