"""The tree of a regular expression, and the options that it is read with."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import TypeAlias

from ..errors import SqlError, SqlState, unsupported
from ..locales import Alphabet

Spans: TypeAlias = list[tuple[int, int] | None]
"""Where the whole match lies, and then each group that took part in it."""


@dataclass(frozen=True, slots=True)
class Flags:
    ignore_case: bool = False
    dot_skips_newline: bool = False
    anchors_at_lines: bool = False
    expanded: bool = False
    literal: bool = False
    alphabet: Alphabet = Alphabet.SIMPLE

    def with_option(self, letter: str) -> Flags:
        match letter:
            case "c" | "i":
                return replace(self, ignore_case=letter == "i")
            case "t" | "x":
                return replace(self, expanded=letter == "x")
            case "m" | "n" | "p" | "s" | "w":
                skips, anchors = letter in "mnp", letter in "mnw"
                return replace(self, dot_skips_newline=skips, anchors_at_lines=anchors)
            case "q":
                return replace(self, literal=True)
            case "b" | "e":
                raise unsupported(f'the regular expression option "{letter}"')
            case _:
                raise invalid_pattern("invalid embedded option")


def invalid_pattern(cause: str) -> SqlError:
    return SqlError(SqlState.INVALID_REGULAR_EXPRESSION, f"invalid regular expression: {cause}")


class Preference(Enum):
    LONGER = auto()
    SHORTER = auto()


@dataclass(frozen=True, slots=True)
class Character:
    """One character of a set."""

    members: str
    """The set, as the `regex` package spells it."""
    literal: str | None = None
    """Its only member, if it was written as that."""


@dataclass(frozen=True, slots=True, eq=False)
class Concatenation:
    items: tuple[Node, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Choice:
    branches: tuple[Node, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Repetition:
    body: Node
    least: int
    most: int | None
    preference: Preference | None
    """None for `{n}`, which leaves it to the body."""


@dataclass(frozen=True, slots=True, eq=False)
class CaptureGroup:
    number: int
    body: Node


@dataclass(frozen=True, slots=True, eq=False)
class BackReference:
    number: int
    outline: Node
    """Matches whatever the group can, wherever it stands."""
    ignore_case: bool
    alphabet: Alphabet = Alphabet.SIMPLE


@dataclass(frozen=True, slots=True, eq=False)
class Look:
    """A lookahead or a lookbehind. Every anchor and word boundary is made of these."""

    body: Node
    ahead: bool
    negated: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Assertion:
    """Holds where all the looks of one of its alternatives do."""

    alternatives: tuple[tuple[Look, ...], ...]


Node: TypeAlias = (
    Character | Concatenation | Choice | Repetition | CaptureGroup | BackReference | Assertion
)

ANY = Character(r"[\s\S]")
EMPTY = Concatenation(())
START = Assertion(((Look(ANY, ahead=False, negated=True),),))
END = Assertion(((Look(ANY, ahead=True, negated=True),),))


def parts(node: Node) -> Iterator[Node]:
    """`node` and all that is in it, but for the insides of constraints."""
    yield node
    match node:
        case Concatenation(children) | Choice(children):
            for child in children:
                yield from parts(child)
        case Repetition(body) | CaptureGroup(_, body):
            yield from parts(body)
        case _:
            pass


def outline(node: Node) -> Node:
    """`node` without its groups and constraints."""
    match node:
        case Concatenation(items):
            return Concatenation(tuple(map(outline, items)))
        case Choice(branches):
            return Choice(tuple(map(outline, branches)))
        case Repetition(body):
            return replace(node, body=outline(body))
        case CaptureGroup(_, body):
            return outline(body)
        case BackReference():
            return node.outline
        case Assertion():
            return EMPTY
        case Character():
            return node
