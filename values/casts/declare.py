"""The table of casts between particular types, and the decorator that fills it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar

from ..compiled.site import Compiled
from ..datum import Datum
from ..environment import Environment
from ..types import Category, Type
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
    compiled: Compiled | None = None
    """The definition as generated code: see `compiled.site`."""


DECLARED: dict[tuple[int, int], CastRule] = {}

PRINTERS: dict[int | Category, Compiled] = {}
"""By a type's OID or else its category, the compiled form of its codec's `render`."""
READERS: dict[int | Category, Compiled] = {}
"""The same for `parse`, without a modifier."""
FITTERS: dict[int | Category, Compiled] = {}
"""The same for `fit`, to the modifier of the site's result."""
CONVERTERS: dict[int | Category, Compiled] = {}
"""The compiled form of the casts that convert each of a value's parts, by the target."""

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
    compiled: Compiled | None = None,
) -> Callable[[Definition], Definition]:
    """Declare a cast. What it says of failure and loss holds for a target without a modifier."""

    def declare(definition: Definition) -> Definition:
        rule = CastRule(context, definition, volatility, can_fail, lossless, contextual, compiled)
        DECLARED[source.oid, target.oid] = rule
        return definition

    return declare


def unchanged(value: Datum) -> Datum:
    """The definition of a cast between types that hold their values alike."""
    return value
