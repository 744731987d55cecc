"""The table of functions and operators, and the decorators that fill it.

A declaration gives PostgreSQL's signature and a plain Python definition. That definition is the
meaning: it folds constants, runs wherever nothing faster exists, and is what faster forms are
tested against.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import TypedDict, TypeVar, Unpack

from ..compiled.site import Compiled
from ..datum import Datum
from ..environment import Environment
from ..locales import Alphabet
from ..types import Field, Type
from ..volatility import Volatility


class Kind(Enum):
    """How a function is called in SQL, and so how its definition is called in Python."""

    SCALAR = auto()
    """Takes a value per argument."""
    OPERATOR = auto()
    """The same. With one parameter it is a prefix operator."""
    SET_RETURNING = auto()
    """Takes a value per argument and yields values, or tuples if it has several `columns`."""
    AGGREGATE = auto()
    """Takes a list per argument, filtered and in order; a strict one sees no row with a NULL."""
    ORDERED_SET = auto()
    """Takes a value per direct argument, then lists like an aggregate."""
    WINDOW = auto()
    """Takes a `WindowRow`, then a list per argument that spans the partition."""
    SYNTAX = auto()
    """A scalar that only the planner calls, such as the one behind `ARRAY[...]`."""


@dataclass(frozen=True, slots=True)
class CallSite:
    """The first argument of a `contextual` definition."""

    environment: Environment
    argument_types: tuple[Type, ...]
    result_type: Type
    descending: tuple[bool, ...] = ()
    nulls_first: tuple[bool, ...] = ()
    """With `descending`, the WITHIN GROUP order of an ordered-set aggregate."""
    alphabet: Alphabet = Alphabet.SIMPLE
    """That of the call's collation."""


@dataclass(frozen=True, slots=True, eq=False)
class Function:
    """One overload. There is one object per overload, so they compare by identity."""

    kind: Kind
    name: str
    parameters: tuple[Type, ...]
    result: Type
    definition: Callable[..., Datum]
    volatility: Volatility = Volatility.IMMUTABLE
    strict: bool = True
    """A NULL argument gives NULL, and the definition is not called."""
    can_fail: bool = True
    """Some input raises an error, so the call must not be moved past what guards it."""
    has_effects: bool = False
    """It locks, writes or signals, so it must not be called for a row that no reader asks for."""
    contextual: bool = False
    variadic: bool = False
    """The last parameter repeats. Its values reach the definition as separate arguments."""
    names: tuple[str, ...] = ()
    defaults: tuple[Datum, ...] = ()
    """The values of the last parameters, where a call leaves them out."""
    columns: tuple[Field, ...] = ()
    """The OUT parameters."""
    direct_count: int = 0
    """How many of an ordered-set aggregate's parameters come before WITHIN GROUP."""
    kernel: Callable[..., object] | None = None
    """The definition on whole columns. It takes an Arrow array per argument, or a plain value
    for a constant, and returns an array; or None, to leave that batch to the definition.
    """

    compiled: Compiled | None = None
    """The definition as generated code: see `compiled.site`."""
    extension: str | None = None
    """The one that must be installed for SQL to name it."""

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(each.name for each in self.parameters)})"


class Options(TypedDict, total=False):
    volatility: Volatility
    strict: bool
    can_fail: bool
    has_effects: bool
    contextual: bool
    variadic: bool
    names: tuple[str, ...]
    defaults: tuple[Datum, ...]
    columns: tuple[Field, ...]
    direct_count: int
    kernel: Callable[..., object] | None
    compiled: Compiled | None


DECLARED: defaultdict[str, list[Function]] = defaultdict(list)
EXTENDED: defaultdict[str, list[Function]] = defaultdict(list)
"""Those of the extensions."""

Definition = TypeVar("Definition", bound=Callable[..., Datum])


@dataclass(frozen=True, slots=True)
class Declarator:
    kind: Kind
    extension: str | None = None

    def of(self, extension: str) -> "Declarator":
        return Declarator(self.kind, extension)

    def __call__(
        self, name: str, parameters: Sequence[Type], result: Type, **options: Unpack[Options]
    ) -> Callable[[Definition], Definition]:
        def declare(definition: Definition) -> Definition:
            signature = self.kind, name, tuple(parameters), result
            overload = Function(*signature, definition, **options, extension=self.extension)
            (EXTENDED if self.extension else DECLARED)[name].append(overload)
            return definition

        return declare


function = Declarator(Kind.SCALAR)
operator = Declarator(Kind.OPERATOR)
set_returning = Declarator(Kind.SET_RETURNING)
aggregate = Declarator(Kind.AGGREGATE)
ordered_set = Declarator(Kind.ORDERED_SET)
window_function = Declarator(Kind.WINDOW)
syntax = Declarator(Kind.SYNTAX)
