"""Expressions as written. SQL's special syntax is already a plain call or operator."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, TypeAlias

from .base import Name, Node
from .json import IsJson, JsonConstructor, JsonFormatted, JsonQuery

if TYPE_CHECKING:
    from .queries import Query


@dataclass(frozen=True, slots=True)
class TypeName(Node):
    """SQL's own spellings are translated: `integer` is `("pg_catalog", "int4")`.

    `char` has the modifier 1, except before a literal. An interval's modifiers are PostgreSQL's:
    the mask of its fields, then the precision if there is one.
    """

    name: Name
    modifiers: tuple[int, ...] = ()
    is_array: bool = False


class LiteralKind(StrEnum):
    INTEGER = "integer"
    """Decimal digits, of any number, after an optional minus."""
    DECIMAL = "decimal"
    """With a point or an exponent."""
    STRING = "string"
    BITS = "bits"
    """`b` or `x`, and then the digits."""
    BOOLEAN = "boolean"
    """`true` or `false`."""
    NULL = "null"


@dataclass(frozen=True, slots=True)
class Literal(Node):
    """A minus before a number is part of it, as in PostgreSQL."""

    kind: LiteralKind
    text: str = ""


@dataclass(frozen=True, slots=True)
class Parameter(Node):
    number: int
    """From 1."""


@dataclass(frozen=True, slots=True)
class ColumnRef(Node):
    parts: Name


@dataclass(frozen=True, slots=True)
class Star(Node):
    """`*` or `t.*`."""

    qualifier: Name = ()


@dataclass(frozen=True, slots=True)
class Default(Node):
    """DEFAULT. It parses anywhere, and is for the validator to refuse outside a write."""


@dataclass(frozen=True, slots=True)
class FieldSelect(Node):
    """`(row).name`, or `(row).*` if `name` is None."""

    operand: Expression
    name: str | None


@dataclass(frozen=True, slots=True)
class Bounds(Node):
    """`[upper]`, or `[lower:upper]` if `is_slice`."""

    lower: Expression | None
    upper: Expression | None
    is_slice: bool = False


@dataclass(frozen=True, slots=True)
class Subscript(Node):
    operand: Expression
    bounds: tuple[Bounds, ...]


@dataclass(frozen=True, slots=True)
class Cast(Node):
    """`x::t`, `CAST(x AS t)` or `t 'literal'`."""

    operand: Expression
    type: TypeName


@dataclass(frozen=True, slots=True)
class Collate(Node):
    operand: Expression
    collation: Name


@dataclass(frozen=True, slots=True)
class Operator(Node):
    """`left` is None for a prefix operator. `!=` is `<>`, LIKE is `~~`, SIMILAR TO is `~`."""

    name: str
    left: Expression | None
    right: Expression
    schema: Name = ()
    """From `OPERATOR(schema.name)`."""


@dataclass(frozen=True, slots=True)
class And(Node):
    operands: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Or(Node):
    operands: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Not(Node):
    operand: Expression


class Truth(StrEnum):
    NULL = "NULL"
    TRUE = "TRUE"
    FALSE = "FALSE"
    UNKNOWN = "UNKNOWN"


@dataclass(frozen=True, slots=True)
class Is(Node):
    operand: Expression
    test: Truth
    negated: bool = False


@dataclass(frozen=True, slots=True)
class IsDistinct(Node):
    left: Expression
    right: Expression
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Between(Node):
    operand: Expression
    low: Expression
    high: Expression
    negated: bool = False
    symmetric: bool = False


@dataclass(frozen=True, slots=True)
class InList(Node):
    operand: Expression
    items: tuple[Expression, ...]
    negated: bool = False


@dataclass(frozen=True, slots=True)
class QuantifiedArray(Node):
    """`left op ANY (array)`, or ALL."""

    operator: str
    left: Expression
    array: Expression
    all: bool = False


@dataclass(frozen=True, slots=True)
class QuantifiedQuery(Node):
    """`left op ANY (query)`, or ALL. IN is `= ANY`, and NOT IN is a `Not` around that."""

    operator: str
    left: Expression
    query: Query
    all: bool = False


@dataclass(frozen=True, slots=True)
class Exists(Node):
    query: Query


@dataclass(frozen=True, slots=True)
class ScalarQuery(Node):
    query: Query


@dataclass(frozen=True, slots=True)
class ArrayQuery(Node):
    query: Query


@dataclass(frozen=True, slots=True)
class Array(Node):
    elements: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Row(Node):
    fields: tuple[Expression, ...]
    explicit: bool = False
    """Whether it is written with the word ROW."""


@dataclass(frozen=True, slots=True)
class When(Node):
    condition: Expression
    result: Expression


@dataclass(frozen=True, slots=True)
class Case(Node):
    operand: Expression | None
    whens: tuple[When, ...]
    otherwise: Expression | None = None


class Form(StrEnum):
    COALESCE = "coalesce"
    NULLIF = "nullif"
    GREATEST = "greatest"
    LEAST = "least"
    GROUPING = "grouping"
    MERGE_ACTION = "merge_action"


@dataclass(frozen=True, slots=True)
class SpecialForm(Node):
    """Looks like a call, but no function has its name."""

    form: Form
    arguments: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class SortKey(Node):
    expression: Expression
    descending: bool = False
    """`USING >` is DESC."""
    nulls_first: bool | None = None
    by_bytes: bool = False
    """`USING ~<~` and `USING ~>~` follow no collation."""


class FrameUnit(StrEnum):
    ROWS = "ROWS"
    RANGE = "RANGE"
    GROUPS = "GROUPS"


class BoundKind(StrEnum):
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
class FrameBound(Node):
    kind: BoundKind
    offset: Expression | None = None


@dataclass(frozen=True, slots=True)
class Frame(Node):
    """The parser has refused bounds in an impossible order."""

    unit: FrameUnit
    start: FrameBound
    end: FrameBound
    exclusion: Exclusion = Exclusion.NO_OTHERS
    between: bool = field(default=True, compare=False)
    """Whether `end` was written."""


@dataclass(frozen=True, slots=True)
class WindowSpec(Node):
    """A window in parentheses, which may build on the named window `base`."""

    base: str | None = None
    partition_by: tuple[Expression, ...] = ()
    order_by: tuple[SortKey, ...] = ()
    frame: Frame | None = None


@dataclass(frozen=True, slots=True)
class WindowName(Node):
    """`OVER name`."""

    name: str


@dataclass(frozen=True, slots=True)
class Call(Node):
    """Special syntax calls `("pg_catalog", name)`, and takes its column's name from that too."""

    name: Name
    arguments: tuple[Expression, ...] = ()
    argument_names: tuple[str, ...] = ()
    """The names of the last arguments, from `name => value`."""
    star: bool = False
    distinct: bool = False
    variadic: bool = False
    order_by: tuple[SortKey, ...] = ()
    within_group: bool = False
    """Whether `order_by` comes from WITHIN GROUP."""
    filter: Expression | None = None
    over: WindowSpec | WindowName | None = None
    is_procedure: bool = False


Expression: TypeAlias = (
    Literal
    | Parameter
    | ColumnRef
    | Star
    | Default
    | FieldSelect
    | Subscript
    | Cast
    | Collate
    | Operator
    | And
    | Or
    | Not
    | Is
    | IsDistinct
    | Between
    | InList
    | QuantifiedArray
    | QuantifiedQuery
    | Exists
    | ScalarQuery
    | ArrayQuery
    | Array
    | Row
    | Case
    | SpecialForm
    | Call
    | JsonConstructor
    | JsonQuery
    | JsonFormatted
    | IsJson
)
