"""Typed expressions. Every cast is explicit, and `==` compares them as written."""

# Some expressions store their type and others derive it; both are read-only.
# pyright: reportIncompatibleMethodOverride=false

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import TYPE_CHECKING

from ...values.collations import Collation
from ...values.datum import Datum
from ...values.functions.declare import Function, Kind
from ...values.types import BOOL, Type
from .tree import Node, Part

if TYPE_CHECKING:
    from .operators import Plan

_ids = itertools.count(1)


def new_id() -> int:
    """An id for a column or a CTE that no plan has yet."""
    return next(_ids)


@dataclass(frozen=True, slots=True)
class Expr(Node):
    if TYPE_CHECKING:

        @property
        def type(self) -> Type: ...


@dataclass(frozen=True, slots=True)
class Predicate(Expr):
    @property
    def type(self) -> Type:
        return BOOL


@dataclass(frozen=True, slots=True)
class Column(Node):
    """A value that one operator defines. Its id alone identifies it; the names are for display."""

    id: int
    name: str = field(compare=False)
    type: Type = field(compare=False)
    qualifier: str | None = field(default=None, compare=False)
    collation: Collation | None = field(default=None, compare=False)
    """If it is not its type's. Only the validator reads it, to choose functions."""

    @staticmethod
    def new(
        name: str, type: Type, qualifier: str | None = None, collation: Collation | None = None
    ) -> Column:
        return Column(new_id(), name, type, qualifier, collation)

    def renewed(self) -> Column:
        return Column.new(self.name, self.type, self.qualifier, self.collation)


@dataclass(frozen=True, slots=True)
class Ref(Expr):
    """A column of the operator's input, or else of an enclosing query: a correlation."""

    column: Column

    @property
    def type(self) -> Type:
        return self.column.type


@dataclass(frozen=True, slots=True, eq=False)
class Literal(Expr):
    """Two literals are the same only if they are identical: `1.0` is not `1.00`."""

    value: Datum
    type: Type = field()

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Literal)
            and self.type == other.type
            and repr(self.value) == repr(other.value)
        )

    def __hash__(self) -> int:
        return hash((self.type.oid, repr(self.value)))


@dataclass(frozen=True, slots=True)
class Parameter(Expr):
    number: int
    """From 1, as in `$1`."""
    type: Type = field()


@dataclass(frozen=True, slots=True)
class Call(Expr):
    """A function or an operator, with defaults filled in and arguments in order."""

    function: Function
    arguments: tuple[Expr, ...]
    type: Type = field()


@dataclass(frozen=True, slots=True)
class Cast(Expr):
    """Converts to `type` and applies its modifier. Only an explicit cast cuts a long string."""

    operand: Expr
    type: Type = field()
    explicit: bool = False


class Comparison(StrEnum):
    EQ = "="
    NE = "<>"
    LT = "<"
    LE = "<="
    GT = ">"
    GE = ">="
    NOT_DISTINCT = "IS NOT DISTINCT FROM"

    @property
    def mirrored(self) -> Comparison:
        """The same comparison with its operands swapped."""
        return self if self is Comparison.NE else Comparison(self.translate(_MIRROR))


_MIRROR = str.maketrans("<>", "><")


@dataclass(frozen=True, slots=True)
class Compare(Predicate):
    """Compares two values of one type by that type's order. Their modifiers may differ."""

    operator: Comparison
    left: Expr
    right: Expr


@dataclass(frozen=True, slots=True)
class And(Predicate):
    """An operand fails only for rows that the operands before it have not decided."""

    operands: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Or(Predicate):
    operands: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Not(Predicate):
    operand: Expr


@dataclass(frozen=True, slots=True)
class IsNull(Predicate):
    """Tests the value itself. SQL's test of a row's fields is spelled out with this."""

    operand: Expr


@dataclass(frozen=True, slots=True)
class InList(Predicate):
    operand: Expr
    items: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class Quantified(Predicate):
    """`operand operator ANY (array)`, or ALL if `every`."""

    operator: Comparison | Function
    every: bool
    operand: Expr
    array: Expr


@dataclass(frozen=True, slots=True)
class When(Part):
    condition: Expr
    result: Expr


@dataclass(frozen=True, slots=True)
class Case(Expr):
    arms: tuple[When, ...]
    otherwise: Expr
    type: Type = field()


@dataclass(frozen=True, slots=True)
class Coalesce(Expr):
    operands: tuple[Expr, ...]
    type: Type = field()


@dataclass(frozen=True, slots=True)
class Let(Expr):
    """Computes a volatile `value` once for a `body` that reads it several times, as `Bound`."""

    value: Expr
    body: Expr

    @property
    def type(self) -> Type:
        return self.body.type


@dataclass(frozen=True, slots=True)
class Bound(Expr):
    """The value of the nearest `Let` in whose body this is."""

    type: Type = field()


class SubqueryKind(Enum):
    SCALAR = auto()
    EXISTS = auto()
    ANY = auto()
    ARRAY = auto()


@dataclass(frozen=True, slots=True)
class Subquery(Expr):
    """ANY is the OR of `test` over the plan's rows; ALL is written as NOT ANY (NOT test).

    Only uncorrelated subqueries without a test reach the executor, which runs each once.
    """

    kind: SubqueryKind
    plan: Plan
    type: Type = field()
    test: Expr | None = None


@dataclass(frozen=True, slots=True)
class SortKey(Part):
    expression: Expr
    descending: bool = False
    nulls_first: bool = False


@dataclass(frozen=True, slots=True)
class AggregateCall(Expr):
    """Stands only as a call of an `Aggregate`.

    An ordered-set aggregate has its direct arguments in `arguments`, where they read the
    aggregate's key columns, and its aggregated ones in `order`.
    """

    function: Function
    arguments: tuple[Expr, ...]
    type: Type = field()
    distinct: bool = False
    order: tuple[SortKey, ...] = ()
    filter: Expr | None = None


class FrameUnit(StrEnum):
    ROWS = "ROWS"
    RANGE = "RANGE"
    GROUPS = "GROUPS"


class Edge(StrEnum):
    UNBOUNDED_PRECEDING = "UNBOUNDED PRECEDING"
    PRECEDING = "PRECEDING"
    CURRENT_ROW = "CURRENT ROW"
    FOLLOWING = "FOLLOWING"
    UNBOUNDED_FOLLOWING = "UNBOUNDED FOLLOWING"


class Exclusion(StrEnum):
    NO_OTHERS = "NO OTHERS"
    CURRENT_ROW = "CURRENT ROW"
    GROUP = "GROUP"
    TIES = "TIES"


@dataclass(frozen=True, slots=True)
class FrameBound(Part):
    edge: Edge
    offset: Expr | None = None
    """Reads no column. A bigint, or for RANGE the type that `in_range` takes."""


@dataclass(frozen=True, slots=True)
class Frame(Part):
    unit: FrameUnit = FrameUnit.RANGE
    start: FrameBound = FrameBound(Edge.UNBOUNDED_PRECEDING)
    end: FrameBound = FrameBound(Edge.CURRENT_ROW)
    exclusion: Exclusion = Exclusion.NO_OTHERS


@dataclass(frozen=True, slots=True)
class WindowCall(Expr):
    """A window function or an aggregate over a frame. Stands only as a call of a `Window`."""

    function: Function
    arguments: tuple[Expr, ...]
    type: Type = field()
    frame: Frame = Frame()
    filter: Expr | None = None


def map_fixed_parts(call: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Changes what a call does not compute from a row: its frame's offsets or direct arguments."""
    if isinstance(call, WindowCall):
        return call.map_parts(Frame, lambda frame: frame.map_parts(Expr, change))
    if isinstance(call, AggregateCall) and call.function.kind is Kind.ORDERED_SET:
        arguments = tuple(map(change, call.arguments))
        return call if arguments == call.arguments else replace(call, arguments=arguments)
    return call


TRUE = Literal(True, BOOL)
FALSE = Literal(False, BOOL)
