"""The compiled forms of aggregates and window functions.

An aggregate's is a class of `AggregateState`. Groups, windows and spilling all use the same one.

An ordered-set aggregate's takes a `Site`, the `Sorted` values of a group, and a `Value` for each
direct argument. A window function's takes a `Site`, a `RowPosition`, and for each argument a
function from a position in the partition to its `Value` there.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from ...native.registers import Flag, Int
from ..types import Type
from .forms import Form, Value
from .layouts import Layout
from .site import Site

MOST_ROWS = 2**50
"""No statement lives to add more: at a nanosecond each, they take 13 days."""


@dataclass(frozen=True, slots=True)
class Aggregation:
    """What is known of one call of an aggregate."""

    name: str
    forms: Sequence[Form]
    """Of its arguments. They may be `Coded`."""
    result: Type
    is_never_empty: bool
    """At least one row is added before it is finished."""


class AggregateState(ABC):
    """Some bytes that stand for the rows so far. They start as zeros.

    One that cannot merge is filled and finished in one go, so it may point into scratch memory.
    """

    size: int
    holds_every_value: ClassVar[bool] = False
    """Its result has all bytes of its first argument's texts, and a byte for any other value."""

    def __init__(self, call: Aggregation) -> None:
        self.call = call

    @abstractmethod
    def add(self, site: Site, at: Int, *values: Value) -> None:
        """A strict aggregate is given no NULL."""

    @abstractmethod
    def finish(self, site: Site, at: Int) -> Value: ...


class MergingState(AggregateState):
    """Whatever it points to must be lasting."""

    is_exact: ClassVar[bool] = True
    """The result is the same however the rows are split between states."""

    @abstractmethod
    def merge(self, site: Site, at: Int, later: Int) -> None:
        """Add the rows of another state, which stays as it is."""


class OneValue(MergingState):
    """Keeps one of the values that it is given."""

    def __init__(self, call: Aggregation) -> None:
        super().__init__(call)
        self._layout = Layout.keeping([replace(call.forms[0], nullable=False)], start=1)
        self.size = self._layout.size

    @abstractmethod
    def replaces(self, site: Site, new: Value, old: Value) -> Flag: ...

    def add(self, site: Site, at: Int, *values: Value) -> None:
        [value], is_set = values, at.load(1) != 0
        [wins] = site.code.provided(
            is_set, lambda: [self.replaces(site, value, self._layout.load(at, 0))]
        )
        with site.code.when(wins | ~is_set, rarely=True):
            at.store(1, 1)
            self._layout.store(at, 0, value.lasting())

    def merge(self, site: Site, at: Int, later: Int) -> None:
        with site.code.when(later.load(1) != 0):
            self.add(site, at, self._layout.load(later, 0))

    def finish(self, site: Site, at: Int) -> Value:
        value = self._layout.load(at, 0)
        return value if self.call.is_never_empty else value.null_if(at.load(1) == 0)


def merges(compiled: object) -> bool:
    return isinstance(compiled, type) and issubclass(compiled, MergingState)


@dataclass(frozen=True, slots=True, eq=False)
class Sorted:
    """A group's values that are not NULL, in order."""

    count: Int
    value: Callable[[Int], Value]
    differs: Callable[[Int], Flag]
    """Whether a value, other than the first, is unequal to the one before it."""


@dataclass(frozen=True, slots=True, eq=False)
class RowPosition:
    """Where a row stands in its partition. Positions count from 0."""

    position: Int
    partition_size: Int
    peers: Callable[[], tuple[Int, Int]]
    """The position of its first peer, and the one after its last."""
    peer_group: Callable[[], Int]
    frame: Callable[[], Sequence[tuple[Int, Int]]]
    """Stretches in order, each a start and a stop that is not before it."""
