"""INSERT, UPDATE, DELETE and MERGE as written."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from .base import Node
from .expressions import Bounds, Expression, SortKey
from .queries import FromItem, Query, TableRef, Target, With


@dataclass(frozen=True, slots=True)
class ColumnTarget(Node):
    """A column that is written, or the part of it that subscripts and field names pick."""

    name: str
    path: tuple[Bounds | str, ...] = ()


@dataclass(frozen=True, slots=True)
class Assignment(Node):
    target: ColumnTarget
    value: Expression


@dataclass(frozen=True, slots=True)
class RowAssignment(Node):
    """`(a, b) = value`. Only a `Row` or a `ScalarQuery` is valid as the value."""

    targets: tuple[ColumnTarget, ...]
    value: Expression


@dataclass(frozen=True, slots=True)
class Returning(Node):
    targets: tuple[Target, ...]
    old_alias: str | None = None
    new_alias: str | None = None


class Overriding(StrEnum):
    SYSTEM = "SYSTEM"
    USER = "USER"


@dataclass(frozen=True, slots=True)
class OnConflict(Node):
    """DO NOTHING has no `assignments`."""

    keys: tuple[SortKey, ...] = ()
    key_predicate: Expression | None = None
    constraint: str | None = None
    assignments: tuple[Assignment | RowAssignment, ...] = ()
    where: Expression | None = None


@dataclass(frozen=True, slots=True)
class Insert(Node):
    table: TableRef
    columns: tuple[ColumnTarget, ...]
    source: Query | None
    """None for DEFAULT VALUES."""
    overriding: Overriding | None = None
    on_conflict: OnConflict | None = None
    returning: Returning | None = None
    with_: With | None = None


@dataclass(frozen=True, slots=True)
class Update(Node):
    table: TableRef
    assignments: tuple[Assignment | RowAssignment, ...]
    from_: tuple[FromItem, ...] = ()
    where: Expression | None = None
    returning: Returning | None = None
    with_: With | None = None


@dataclass(frozen=True, slots=True)
class Delete(Node):
    table: TableRef
    using: tuple[FromItem, ...] = ()
    where: Expression | None = None
    returning: Returning | None = None
    with_: With | None = None


class MergeMatch(StrEnum):
    MATCHED = "MATCHED"
    NOT_MATCHED_BY_SOURCE = "NOT MATCHED BY SOURCE"
    NOT_MATCHED_BY_TARGET = "NOT MATCHED BY TARGET"


@dataclass(frozen=True, slots=True)
class MergeInsert(Node):
    columns: tuple[ColumnTarget, ...] = ()
    values: tuple[Expression, ...] = ()
    """Empty for DEFAULT VALUES."""
    overriding: Overriding | None = None


@dataclass(frozen=True, slots=True)
class MergeUpdate(Node):
    assignments: tuple[Assignment | RowAssignment, ...]


@dataclass(frozen=True, slots=True)
class MergeDelete(Node):
    pass


@dataclass(frozen=True, slots=True)
class MergeWhen(Node):
    match: MergeMatch
    condition: Expression | None
    action: MergeInsert | MergeUpdate | MergeDelete | None
    """None for DO NOTHING."""


@dataclass(frozen=True, slots=True)
class Merge(Node):
    table: TableRef
    source: FromItem
    on: Expression
    whens: tuple[MergeWhen, ...]
    returning: Returning | None = None
    with_: With | None = None


Write: TypeAlias = Insert | Update | Delete | Merge
