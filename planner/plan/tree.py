"""One generic traversal for every immutable tree of the plan."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Self, TypeVar, cast

T = TypeVar("T")
N = TypeVar("N", bound="Node")


@dataclass(frozen=True, slots=True)
class Node:
    """An expression, an operator, or a part that groups expressions inside one of them."""

    memo: dict[object, object] = field(
        default_factory=dict[object, object], init=False, repr=False, compare=False
    )
    """Facts about this very node: see `memoized`."""

    def parts(self, kind: type[N]) -> list[N]:
        """The nearest nodes of `kind` inside this one, looking through tuples and `Part`s."""
        found: list[N] = []
        for name in _field_names(type(self)):
            _collect(getattr(self, name), kind, found)
        return found

    def map_parts(self, kind: type[N], change: Callable[[N], N]) -> Self:
        """This node with `change` applied to its `parts`; the same object if none changed."""
        old = [getattr(self, name) for name in _field_names(type(self))]
        new = [_map(value, kind, change) for value in old]
        if all(a is b for a, b in zip(old, new, strict=True)):
            return self
        return type(self)(*new)


@dataclass(frozen=True, slots=True)
class Part(Node):
    """A group of expressions that is not one itself, such as a sort key."""


def memoized(derive: Callable[[N], T]) -> Callable[[N], T]:
    """Remember on each node what a pure function of that node returned."""

    def remembered(node: N) -> T:
        try:
            return cast(T, node.memo[derive])
        except KeyError:
            result = node.memo[derive] = derive(node)
            return result

    remembered.__doc__ = derive.__doc__
    return remembered


def descendants(root: N, kind: type[N]) -> Iterator[N]:
    """`root` and the nodes of `kind` below it, parents first."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.parts(kind)))


def bottom_up(root: N, kind: type[N], change: Callable[[N], N]) -> N:
    """Apply `change` to each of the `descendants`, children first."""
    return change(root.map_parts(kind, lambda child: bottom_up(child, kind, change)))


@cache
def _field_names(kind: type[Node]) -> tuple[str, ...]:
    return tuple(each.name for each in fields(kind) if each.init)


def _collect(value: object, kind: type[N], found: list[N]) -> None:
    if isinstance(value, kind):
        found.append(value)
    elif type(value) is tuple:
        for item in cast(tuple[object, ...], value):
            _collect(item, kind, found)
    elif isinstance(value, Part):
        found.extend(value.parts(kind))


def _map(value: object, kind: type[N], change: Callable[[N], N]) -> object:
    if isinstance(value, kind):
        return change(value)
    if type(value) is tuple:
        old = cast(tuple[object, ...], value)
        new = tuple([_map(item, kind, change) for item in old])
        return old if all(a is b for a, b in zip(old, new, strict=True)) else new
    if isinstance(value, Part):
        return value.map_parts(kind, change)
    return value
