"""What every part of the syntax tree shares: positions, names, options and source text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Generic, TypeAlias, TypeVar, cast

Name: TypeAlias = tuple[str, ...]
"""The dotted parts of a name, already folded to lower case and cut to 63 bytes."""


@dataclass(frozen=True, slots=True)
class Node:
    """Two nodes are equal if they say the same, wherever they stand."""

    position: int = field(default=0, compare=False, repr=False, kw_only=True)
    """Where an error about the node points, in characters from 0."""


N = TypeVar("N", bound=Node, covariant=True)


@dataclass(frozen=True, slots=True)
class Spelled(Node, Generic[N]):
    """A piece that the catalog stores as text. `text` parses to `node` again."""

    node: N
    text: str = field(compare=False)


@dataclass(frozen=True, slots=True)
class Identifier(Node):
    """One name in a list of columns, where an error must be able to point at it."""

    name: str


@dataclass(frozen=True, slots=True)
class ObjectName(Node):
    parts: Name
    only: bool = field(default=False, kw_only=True)
    """It leaves out the tables that inherit from this one."""

    @property
    def last(self) -> str:
        return self.parts[-1]

    def __str__(self) -> str:
        return ".".join(self.parts)


@dataclass(frozen=True, slots=True)
class Option(Node):
    """`name [value]` in the options of EXPLAIN, COPY, VACUUM, WITH (...), a database or a role."""

    name: str
    value: str | tuple[str, ...] | None = None
    """A word (folded), string or number as text; `*`; a list in parentheses; or nothing."""


def children(node: Node) -> Iterator[Node]:
    """The nodes directly under `node`, in the order of its fields."""
    for each in fields(node):
        yield from _nodes_in(getattr(node, each.name))


def _nodes_in(value: object) -> Iterator[Node]:
    if isinstance(value, Node):
        yield value
    elif isinstance(value, tuple):
        for item in cast(tuple[object, ...], value):
            yield from _nodes_in(item)


def walk(node: Node) -> Iterator[Node]:
    """`node` and everything under it, parents first."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        pending.extend(reversed(list(children(current))))
