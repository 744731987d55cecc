"""A pattern as the libraries' engines spell it, and when their choice of match is right."""

from collections.abc import Callable, Iterator

from .positions import membership
from .syntax import (
    END,
    START,
    Assertion,
    BackReference,
    CaptureGroup,
    Character,
    Choice,
    Concatenation,
    Look,
    Node,
    Preference,
    Repetition,
    parts,
)

_RE2_MOST_REPEATS = 1000


def for_backtracker(node: Node) -> str:
    """The pattern as the `regex` package spells it. It must have no back reference."""
    return _spell(node, _backtracker_leaf)


def for_ascii_re2(node: Node) -> str | None:
    """For Arrow's engine, on text that is all ASCII; None if that cannot express it."""
    repeats = 1
    for each in parts(node):
        if isinstance(each, BackReference | Assertion) and each not in (START, END):
            return None
        if isinstance(each, Repetition):
            repeats *= max(each.most or each.least, 1)
    return _spell(node, _re2_leaf) if repeats <= _RE2_MOST_REPEATS else None


def has_one_reading(node: Node) -> bool:
    """Whether the first match that backtracking finds is surely PostgreSQL's, with its groups.

    It is so for a flat pattern in which every repeated character but the last is stopped by a
    literal that it cannot match. Only the last has a choice, and makes it as the whole would.
    """
    atoms = list(flattened(node))
    repeats = [(at, each) for at, each in enumerate(atoms) if isinstance(each, Repetition)]
    if any(isinstance(each, Choice | BackReference) for each in atoms):
        return False
    if len({each.preference for _, each in repeats} - {None}) > 1:
        return False
    if not all(isinstance(each.body, Character) for _, each in repeats):
        return False
    variable = [(at, each) for at, each in repeats if each.least != each.most]
    return all(_stops(each.body, atoms[at + 1]) for at, each in variable[:-1])


def _stops(repeated: Node, following: Node) -> bool:
    match repeated, following:
        case Character(members), Character(_, str(literal)):
            return membership(members)[ord(literal)] == "0"
        case _:
            return False


def flattened(node: Node) -> Iterator[Node]:
    match node:
        case Concatenation(items):
            for item in items:
                yield from flattened(item)
        case CaptureGroup(_, body):
            yield from flattened(body)
        case _:
            yield node


def _spell(node: Node, leaf: Callable[[Character | Assertion], str]) -> str:
    match node:
        case Concatenation(items):
            return "".join(_spell(each, leaf) for each in items)
        case Choice(branches):
            return f"(?:{'|'.join(_spell(each, leaf) for each in branches)})"
        case Repetition(body, least, most, preference):
            lazy = "?" if preference is Preference.SHORTER else ""
            return f"(?:{_spell(body, leaf)}){{{least},{'' if most is None else most}}}{lazy}"
        case CaptureGroup(_, body):
            return f"({_spell(body, leaf)})"
        case _:
            assert not isinstance(node, BackReference)
            return leaf(node)


def _backtracker_leaf(node: Character | Assertion) -> str:
    if isinstance(node, Character):
        return node.members
    if node in (START, END):
        return r"\A" if node is START else r"\Z"
    return f"(?:{'|'.join(''.join(map(_look, looks)) for looks in node.alternatives)})"


def _look(look: Look) -> str:
    return (
        f"(?{'' if look.ahead else '<'}{'!' if look.negated else '='}{for_backtracker(look.body)})"
    )


def _re2_leaf(node: Character | Assertion) -> str:
    if isinstance(node, Assertion):
        return r"\A" if node is START else r"\z"
    table = membership(node.members)
    members = "".join(rf"\x{code:02x}" for code in range(128) if table[code] == "1")
    return f"[{members}]" if members else r"\x{100}"
