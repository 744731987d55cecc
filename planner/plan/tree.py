"""One generic traversal for every immutable tree of the plan."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from functools import cache
from operator import attrgetter, is_
from typing import Self, TypeAlias, TypeVar, cast

T = TypeVar("T")
N = TypeVar("N", bound="Node")
Kinds: TypeAlias = type[N] | tuple[type[N], ...]


@dataclass(frozen=True, slots=True)
class Node:
    """An expression, an operator, or a part that groups expressions inside one of them."""

    memo: dict[object, object] = field(
        default_factory=dict[object, object], init=False, repr=False, compare=False
    )
    """Facts about this very node: see `memoized`."""

    def parts(self, kind: Kinds[N]) -> list[N]:
        """The nearest nodes of `kind` inside this one, looking through tuples and `Part`s."""
        found: list[N] = []
        _collect(_field_getter(type(self))(self), kind, found)
        return found

    def map_parts(self, kind: Kinds[N], change: Callable[[N], N]) -> Self:
        """This node with `change` applied to its `parts`; the same object if none changed."""
        old = _field_getter(type(self))(self)
        new = _map(old, kind, change)
        return self if new is old else type(self)(*new)


@dataclass(frozen=True, slots=True)
class Part(Node):
    """A group of expressions that is not one itself, such as a sort key."""


def memoized(derive: Callable[[N], T]) -> Callable[[N], T]:
    """Remember on each node what a pure function of that node returned."""

    def remembered(node: N) -> T:
        memo = node.memo
        if derive not in memo:
            memo[derive] = derive(node)
        return memo[derive]  # pyright: ignore[reportReturnType]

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
def _field_getter(kind: type[Node]) -> Callable[[Node], tuple[object, ...]]:
    names = [each.name for each in fields(kind) if each.init]
    if len(names) > 1:
        return attrgetter(*names)
    return lambda node: tuple([getattr(node, name) for name in names])


def _collect(values: tuple[object, ...], kind: Kinds[N], found: list[N]) -> None:
    for value in values:
        if isinstance(value, kind):
            found.append(value)
        elif type(value) is tuple:
            _collect(cast("tuple[object, ...]", value), kind, found)
        elif isinstance(value, Part):
            _collect(_field_getter(type(value))(value), kind, found)


def _map(
    values: tuple[object, ...], kind: Kinds[N], change: Callable[[N], N]
) -> tuple[object, ...]:
    changed: list[object] = []
    for value in values:
        if isinstance(value, kind):
            changed.append(change(value))
        elif type(value) is tuple:
            changed.append(_map(cast("tuple[object, ...]", value), kind, change))
        elif isinstance(value, Part):
            changed.append(value.map_parts(kind, change))
        else:
            changed.append(value)
    return values if all(map(is_, values, changed)) else tuple(changed)
