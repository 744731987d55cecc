"""Queries as written."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, TypeAlias

from .base import Node, ObjectName
from .expressions import Expression, SortKey, TypeName, WindowSpec
from .json import JsonTable

if TYPE_CHECKING:
    from .writes import Write


@dataclass(frozen=True, slots=True)
class Alias(Node):
    name: str
    columns: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Sample(Node):
    method: ObjectName
    arguments: tuple[Expression, ...]
    seed: Expression | None = None


@dataclass(frozen=True, slots=True)
class TableRef(Node):
    """A table, view or CTE."""

    name: ObjectName
    alias: Alias | None = None
    sample: Sample | None = None


@dataclass(frozen=True, slots=True)
class SubqueryRef(Node):
    query: Query
    alias: Alias | None = None
    lateral: bool = False


@dataclass(frozen=True, slots=True)
class TypedColumn(Node):
    name: str
    type: TypeName


@dataclass(frozen=True, slots=True)
class TableFunction(Node):
    call: Expression
    columns: tuple[TypedColumn, ...] = ()
    """From `AS (name type, ...)`, wherever that was written."""


@dataclass(frozen=True, slots=True)
class FunctionRef(Node):
    """One function, or those of ROWS FROM. `unnest(a, b)` is left as it is."""

    functions: tuple[TableFunction, ...]
    alias: Alias | None = None
    ordinality: bool = False


class JoinKind(StrEnum):
    INNER = "INNER"
    LEFT = "LEFT"
    RIGHT = "RIGHT"
    FULL = "FULL"


@dataclass(frozen=True, slots=True)
class Join(Node):
    """CROSS JOIN is an inner join with no condition."""

    kind: JoinKind
    left: FromItem
    right: FromItem
    on: Expression | None = None
    using: tuple[str, ...] = ()
    natural: bool = False
    using_alias: str | None = None
    alias: Alias | None = None


FromItem: TypeAlias = TableRef | SubqueryRef | FunctionRef | JsonTable | Join


@dataclass(frozen=True, slots=True)
class Target(Node):
    """An item of a select list or of RETURNING."""

    expression: Expression
    alias: str | None = None


class GroupingKind(StrEnum):
    EMPTY = "()"
    ROLLUP = "ROLLUP"
    CUBE = "CUBE"
    SETS = "GROUPING SETS"


@dataclass(frozen=True, slots=True)
class GroupingSet(Node):
    """As anywhere in GROUP BY, an item `(a, b)` is a `Row` that is not `explicit`."""

    kind: GroupingKind
    items: tuple[Expression | GroupingSet, ...] = ()


@dataclass(frozen=True, slots=True)
class NamedWindow(Node):
    name: str
    spec: WindowSpec


@dataclass(frozen=True, slots=True)
class Select(Node):
    """`TABLE t` is `SELECT * FROM t`, and a statement with INTO is a `CreateTableAs`."""

    targets: tuple[Target, ...]
    from_: tuple[FromItem, ...] = ()
    where: Expression | None = None
    group_by: tuple[Expression | GroupingSet, ...] = ()
    group_distinct: bool = False
    having: Expression | None = None
    windows: tuple[NamedWindow, ...] = ()
    distinct: bool = False
    """Plain DISTINCT. It is false with DISTINCT ON."""
    distinct_on: tuple[Expression, ...] = ()


@dataclass(frozen=True, slots=True)
class Values(Node):
    rows: tuple[tuple[Expression, ...], ...]


class SetOperator(StrEnum):
    UNION = "UNION"
    INTERSECT = "INTERSECT"
    EXCEPT = "EXCEPT"


@dataclass(frozen=True, slots=True)
class SetOperation(Node):
    """A run of one operator, applied from left to right over two or more `operands`."""

    operator: SetOperator
    all: bool
    operands: tuple[Query, ...]


@dataclass(frozen=True, slots=True)
class Search(Node):
    columns: tuple[str, ...]
    breadth_first: bool
    sequence_column: str


@dataclass(frozen=True, slots=True)
class Cycle(Node):
    columns: tuple[str, ...]
    mark_column: str
    mark_value: Expression
    mark_default: Expression
    path_column: str


@dataclass(frozen=True, slots=True)
class Cte(Node):
    name: str
    query: Query | Write
    columns: tuple[str, ...] = ()
    materialized: bool | None = None
    search: Search | None = None
    cycle: Cycle | None = None


@dataclass(frozen=True, slots=True)
class With(Node):
    ctes: tuple[Cte, ...]
    recursive: bool = False


class LockStrength(StrEnum):
    KEY_SHARE = "FOR KEY SHARE"
    SHARE = "FOR SHARE"
    NO_KEY_UPDATE = "FOR NO KEY UPDATE"
    UPDATE = "FOR UPDATE"


class LockWait(StrEnum):
    WAIT = "WAIT"
    NOWAIT = "NOWAIT"
    SKIP_LOCKED = "SKIP LOCKED"


@dataclass(frozen=True, slots=True)
class Locking(Node):
    strength: LockStrength
    tables: tuple[ObjectName, ...] = ()
    wait: LockWait = LockWait.WAIT


@dataclass(frozen=True, slots=True)
class Query(Node):
    """A body with the clauses that any body can have. Parentheses leave no trace."""

    body: Select | Values | SetOperation
    with_: With | None = None
    order_by: tuple[SortKey, ...] = ()
    limit: Expression | None = None
    """LIMIT ALL is the literal NULL."""
    offset: Expression | None = None
    with_ties: bool = False
    locking: tuple[Locking, ...] = ()


@dataclass(frozen=True, slots=True)
class Execute(Node):
    name: str
    arguments: tuple[Expression, ...] = ()
