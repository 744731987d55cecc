"""The tree of a path, and its normal text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import TypeAlias

from ..json.syntax import quote
from ..json.tree import dump

DEEPEST = 2**32 - 1
"""The level `last` of `.**`."""
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
PRIORITIES = {
    "||": 0,
    "&&": 1,
    **dict.fromkeys((*COMPARISONS, "starts with"), 2),
    **dict.fromkeys("+-", 3),
    **dict.fromkeys("*/%", 4),
}
SIGN_PRIORITY = 5


class Symbol(StrEnum):
    ROOT = "$"
    CURRENT = "@"
    LAST = "last"


class Wildcard(StrEnum):
    MEMBERS = ".*"
    ELEMENTS = "[*]"


@dataclass(frozen=True, slots=True)
class Constant:
    value: bool | Decimal | str | None


@dataclass(frozen=True, slots=True)
class Variable:
    name: str


@dataclass(frozen=True, slots=True)
class Signed:
    sign: str
    operand: Node


@dataclass(frozen=True, slots=True)
class Binary:
    operator: str
    left: Node
    right: Node


@dataclass(frozen=True, slots=True)
class Test:
    """`!`, `exists` or `is unknown`."""

    word: str
    operand: Node


@dataclass(frozen=True, slots=True)
class LikeRegex:
    operand: Node
    pattern: str
    flags: str


@dataclass(frozen=True, slots=True)
class Chain:
    head: Node
    steps: tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Member:
    name: str


@dataclass(frozen=True, slots=True)
class Subscripts:
    ranges: tuple[tuple[Node, ...], ...]
    """Each is an index, or a first and a last one."""


@dataclass(frozen=True, slots=True)
class Descendants:
    first: int = 0
    last: int = DEEPEST


@dataclass(frozen=True, slots=True)
class Filter:
    condition: Node


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    arguments: tuple[Decimal | str, ...] = ()


Node: TypeAlias = Symbol | Constant | Variable | Signed | Binary | Test | LikeRegex | Chain
Step: TypeAlias = Member | Wildcard | Subscripts | Descendants | Filter | Method


@dataclass(frozen=True, slots=True)
class Path:
    root: Node
    is_lax: bool


def is_predicate(node: Node) -> bool:
    if isinstance(node, Binary):
        return PRIORITIES[node.operator] < PRIORITIES["+"]
    return isinstance(node, Test | LikeRegex)


def parts(node: Node | Step) -> Iterator[Node | Step]:
    """`node` and all that is in it."""
    match node:
        case Signed(_, inner) | Test(_, inner) | LikeRegex(inner) | Filter(inner):
            children = [inner]
        case Binary(_, left, right):
            children = [left, right]
        case Chain(head, steps):
            children = [head, *steps]
        case Subscripts(ranges):
            children = [index for each in ranges for index in each]
        case _:
            children = []
    yield node
    for child in children:
        yield from parts(child)


def path_text(path: Path) -> str:
    return "strict " * (not path.is_lax) + _text(path.root, enclosed=True)


def _text(node: Node, *, enclosed: bool = False) -> str:
    match node:
        case Symbol():
            return node.value
        case Constant(value):
            return dump(value)
        case Variable(name):
            return f"${quote(name)}"
        case Chain(head, steps):
            # PostgreSQL leaves some of these parentheses out, and then cannot read its own text.
            is_number = isinstance(head, Constant) and isinstance(head.value, Decimal)
            is_bare = isinstance(head, Symbol | Variable | Constant) and not is_number
            return (_text(head) if is_bare else f"({_text(head)})") + "".join(map(_step, steps))
        case Test(word, operand):
            return {"!": "!({})", "exists": "exists ({})"}.get(word, "({}) is unknown").format(
                _text(operand)
            )
        case Signed(sign, operand):
            text = sign + _operand(operand, SIGN_PRIORITY)
        case Binary(operator, left, right):
            text = f" {operator} ".join(_operand(it, PRIORITIES[operator]) for it in (left, right))
        case LikeRegex(operand, pattern, flags):
            text = f"{_text(operand, enclosed=True)} like_regex {quote(pattern)}"
            text += f' flag "{flags}"' if flags else ""
    return f"({text})" if enclosed else text


def _operand(node: Node, outer: int) -> str:
    if isinstance(node, Binary):
        return _text(node, enclosed=PRIORITIES[node.operator] <= outer)
    return _text(node, enclosed=isinstance(node, Signed) and outer == SIGN_PRIORITY)


def _step(step: Step) -> str:
    match step:
        case Wildcard():
            return step.value
        case Member(name):
            return f".{quote(name)}"
        case Subscripts(ranges):
            return f"[{','.join(' to '.join(map(_text, each)) for each in ranges)}]"
        case Descendants(first, last):
            levels = ("last" if it == DEEPEST else str(it) for it in dict.fromkeys((first, last)))
            return ".**" if step == Descendants() else f".**{{{' to '.join(levels)}}}"
        case Filter(condition):
            return f"?({_text(condition)})"
        case Method(name, arguments):
            return f".{name}({','.join(map(dump, arguments))})"
