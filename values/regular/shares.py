"""How a match is shared out among the parts of a pattern: who chooses first, and what.

A part prefers what its first quantifier does, and an alternation prefers more. Neighbours that
hold no group and agree choose as one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from .syntax import (
    BackReference,
    Choice,
    Group,
    Node,
    Preference,
    Repeat,
    Sequence,
    parts,
)


@dataclass(frozen=True, slots=True)
class Share:
    """A part of the pattern, and how to go on inside it once its extent is known."""

    node: Node
    shorter: bool
    inside: Inside | None = None


@dataclass(frozen=True, slots=True)
class Split:
    left: Share
    right: Share


@dataclass(frozen=True, slots=True)
class Capture:
    number: int
    body: Share


@dataclass(frozen=True, slots=True)
class Alternatives:
    branches: tuple[Share, ...]


@dataclass(frozen=True, slots=True)
class Rounds:
    body: Share
    least: int
    most: int | None
    groups: tuple[int, ...]
    """Those inside the body, which each round forgets."""


@dataclass(frozen=True, slots=True)
class Echo:
    reference: BackReference
    least: int = 1
    most: int | None = 1


Inside: TypeAlias = Split | Capture | Alternatives | Rounds | Echo


def share_of(node: Node) -> Share:
    shorter = preference(node) is Preference.SHORTER
    return Share(node, shorter, _inside(node, shorter) if _has_stake(node) else None)


def preference(node: Node) -> Preference | None:
    match node:
        case Repeat(body):
            return node.preference or preference(body)
        case Group(_, body):
            return preference(body)
        case Sequence(items):
            return next(filter(None, map(preference, items)), None)
        case Choice():
            return Preference.LONGER
        case _:
            return None


def _inside(node: Node, shorter: bool) -> Inside | None:
    match node:
        case Group(number, body):
            return Capture(number, share_of(body))
        case BackReference():
            return Echo(node)
        case Choice(branches):
            return Alternatives(tuple(map(share_of, branches)))
        case Sequence((only,)):
            return share_of(only).inside
        case Sequence(items):
            cut = max(1, next(n for n in range(len(items)) if _is_mixed(Sequence(items[: n + 1]))))
            return Split(share_of(Sequence(items[:cut])), share_of(Sequence(items[cut:])))
        case Repeat():
            return _inside_repeat(node, shorter)
        case _:
            return None


def _inside_repeat(node: Repeat, shorter: bool) -> Inside | None:
    body, least, most = node.body, node.least, node.most
    if isinstance(body, BackReference):
        return Echo(body, least, most)
    if least and not any(isinstance(each, BackReference) for each in parts(body)):
        # Only the last round's groups count, so the rounds before it choose as one.
        earlier = Repeat(body, least - 1, most and most - 1, None)
        return Split(Share(earlier, shorter), share_of(body))
    groups = tuple(each.number for each in parts(body) if isinstance(each, Group))
    return Rounds(share_of(body), least, most, groups)


def _has_stake(node: Node) -> bool:
    return any(isinstance(each, Group | BackReference) for each in parts(node))


def _is_mixed(node: Node) -> bool:
    wishes = {preference(each) for each in parts(node) if isinstance(each, Repeat | Choice)}
    return _has_stake(node) or wishes >= set(Preference)
