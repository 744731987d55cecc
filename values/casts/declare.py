"""The table of casts between particular types, and the decorator that fills it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar

from ..datum import Datum
from ..environment import Environment
from ..types import Type
from ..volatility import Volatility


class CastContext(IntEnum):
    """Where a cast is applied. One is allowed in a context if its own is not greater."""

    IMPLICIT = 0
    ASSIGNMENT = 1
    EXPLICIT = 2


@dataclass(frozen=True, slots=True)
class CastSite:
    """The first argument of a `contextual` definition."""

    environment: Environment
    source: Type
    target: Type
    explicit: bool


@dataclass(frozen=True, slots=True)
class CastRule:
    """A conversion. Its definition never sees NULL, and the target's modifier is applied after."""

    context: CastContext
    definition: Callable[..., Datum]
    volatility: Volatility = Volatility.IMMUTABLE
    can_fail: bool = True
    lossless: bool = False
    """Different values stay different, and keep their order."""
    contextual: bool = False


DECLARED: dict[tuple[int, int], CastRule] = {}

Definition = TypeVar("Definition", bound=Callable[..., Datum])


def cast(
    source: Type,
    target: Type,
    context: CastContext,
    *,
    volatility: Volatility = Volatility.IMMUTABLE,
    can_fail: bool = True,
    lossless: bool = False,
    contextual: bool = False,
) -> Callable[[Definition], Definition]:
    """Declare a cast. What it says of failure and loss holds for a target without a modifier."""

    def declare(definition: Definition) -> Definition:
        rule = CastRule(context, definition, volatility, can_fail, lossless, contextual)
        DECLARED[source.oid, target.oid] = rule
        return definition

    return declare


def unchanged(value: Datum) -> Datum:
    """The definition of a cast between types that hold their values alike."""
    return value
