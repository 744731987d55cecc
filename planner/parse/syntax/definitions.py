"""Statements that define, change and remove objects."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from ....catalog.privileges import Creatable
from .access import (
    AlterPolicy,
    CreatePolicy,
    DropOwned,
    DropPolicy,
    GrantRole,
    ReassignOwned,
    RoleSpec,
)
from .base import Name, Node, ObjectName, Option, Spelled
from .expressions import Expression, TypeName
from .queries import Execute, Query
from .routines import (
    CreateAggregate,
    CreateRoutine,
    CreateTrigger,
    DropTrigger,
    RenameTrigger,
    RoutineOptions,
)
from .subscriptions import (
    AlterSubscription,
    CreateSubscription,
    DropSubscription,
    VerifySubscription,
)
from .tables import (
    AddConstraint,
    BoundSpec,
    ColumnDefinition,
    Constraint,
    DropConstraint,
    LikeTable,
    OnCommit,
    PartitionBy,
    SequenceOption,
    SetDefault,
    SetNotNull,
    TableAction,
    ValidateConstraint,
)


class ObjectKind(StrEnum):
    """Spelled as in a command tag."""

    DATABASE = "DATABASE"
    SCHEMA = "SCHEMA"
    TABLE = "TABLE"
    VIEW = "VIEW"
    MATERIALIZED_VIEW = "MATERIALIZED VIEW"
    SEQUENCE = "SEQUENCE"
    INDEX = "INDEX"
    TYPE = "TYPE"
    DOMAIN = "DOMAIN"
    EXTENSION = "EXTENSION"
    COLLATION = "COLLATION"
    ROLE = "ROLE"
    FUNCTION = "FUNCTION"
    PROCEDURE = "PROCEDURE"
    AGGREGATE = "AGGREGATE"
    ROUTINE = "ROUTINE"
    COLUMN = "COLUMN"
    CONSTRAINT = "CONSTRAINT"
    POLICY = "POLICY"
    TRIGGER = "TRIGGER"


ROUTINE_KINDS = (
    ObjectKind.FUNCTION,
    ObjectKind.PROCEDURE,
    ObjectKind.AGGREGATE,
    ObjectKind.ROUTINE,
)


@dataclass(frozen=True, slots=True)
class AlterRoutine(Node):
    kind: ObjectKind
    name: ObjectName
    options: RoutineOptions


@dataclass(frozen=True, slots=True)
class CreateDatabase(Node):
    name: str
    options: tuple[Option, ...] = ()


@dataclass(frozen=True, slots=True)
class AlterDatabase(Node):
    name: str
    options: tuple[Option, ...] = ()


@dataclass(frozen=True, slots=True)
class CreateCollation(Node):
    name: ObjectName
    options: tuple[Option, ...] = ()
    source: Name | None = None
    if_not_exists: bool = False


@dataclass(frozen=True, slots=True)
class RefreshCollationVersion(Node):
    kind: ObjectKind
    name: ObjectName


@dataclass(frozen=True, slots=True)
class CreateExtension(Node):
    name: str
    schema: str | None = None
    if_not_exists: bool = False


@dataclass(frozen=True, slots=True)
class CreateSchema(Node):
    name: str | None
    """None if it is named after its owner."""
    owner: RoleSpec | None = None
    if_not_exists: bool = False
    elements: tuple[Definition, ...] = ()


@dataclass(frozen=True, slots=True)
class CreateTable(Node):
    name: ObjectName
    elements: tuple[ColumnDefinition | Constraint | LikeTable, ...]
    temporary: bool = False
    if_not_exists: bool = False
    on_commit: OnCommit | None = None
    options: tuple[Option, ...] = ()
    parents: tuple[ObjectName, ...] = ()
    bound: BoundSpec | None = None
    """Set for PARTITION OF, whose columns have no type."""
    partition_by: PartitionBy | None = None


@dataclass(frozen=True, slots=True)
class CreateExternalTable(Node):
    name: ObjectName
    columns: tuple[tuple[str, TypeName], ...]
    locations: tuple[str, ...]
    format: str | None = None
    options: tuple[Option, ...] = ()
    if_not_exists: bool = False


@dataclass(frozen=True, slots=True)
class CreateTableAs(Node):
    """Also SELECT INTO and CREATE MATERIALIZED VIEW."""

    name: ObjectName
    query: Spelled[Query] | Execute
    columns: tuple[str, ...] = ()
    materialized: bool = False
    with_data: bool = True
    temporary: bool = False
    if_not_exists: bool = False
    on_commit: OnCommit | None = None
    options: tuple[Option, ...] = ()
    incremental: bool = False
    fixed_settings: tuple[tuple[str, str], ...] = ()
    """Those of an incremental view that comes from a dump."""


@dataclass(frozen=True, slots=True)
class CreateView(Node):
    """A RECURSIVE view's query is already wrapped in its WITH RECURSIVE."""

    name: ObjectName
    query: Spelled[Query]
    columns: tuple[str, ...] = ()
    replace: bool = False
    temporary: bool = False
    options: tuple[Option, ...] = ()
    """WITH CHECK OPTION is the option `check_option`."""


@dataclass(frozen=True, slots=True)
class RefreshMaterializedView(Node):
    name: ObjectName
    with_data: bool = True
    concurrently: bool = False


@dataclass(frozen=True, slots=True)
class IndexElement(Node):
    key: str | Spelled[Expression]
    descending: bool = False
    nulls_first: bool | None = None
    collation: Name | None = None
    operator_class: Name | None = None


@dataclass(frozen=True, slots=True)
class CreateIndex(Node):
    name: str | None
    table: ObjectName
    elements: tuple[IndexElement, ...]
    unique: bool = False
    nulls_distinct: bool = True
    method: str = "btree"
    include: tuple[str, ...] = ()
    predicate: Spelled[Expression] | None = None
    if_not_exists: bool = False
    concurrently: bool = False
    options: tuple[Option, ...] = ()


@dataclass(frozen=True, slots=True)
class CreateSequence(Node):
    name: ObjectName
    options: tuple[SequenceOption, ...] = ()
    temporary: bool = False
    if_not_exists: bool = False


@dataclass(frozen=True, slots=True)
class AlterSequence(Node):
    name: ObjectName
    options: tuple[SequenceOption, ...]
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class CreateEnum(Node):
    name: ObjectName
    labels: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class CreateComposite(Node):
    name: ObjectName
    fields: tuple[ColumnDefinition, ...]


@dataclass(frozen=True, slots=True)
class CreateRange(Node):
    name: ObjectName
    subtype: TypeName
    collation: ObjectName | None = None
    subtype_diff: ObjectName | None = None
    multirange_type_name: ObjectName | None = None


@dataclass(frozen=True, slots=True)
class CreateDomain(Node):
    name: ObjectName
    definition: ColumnDefinition


@dataclass(frozen=True, slots=True)
class AlterDomain(Node):
    name: ObjectName
    action: SetDefault | SetNotNull | AddConstraint | DropConstraint | ValidateConstraint


@dataclass(frozen=True, slots=True)
class AddEnumLabel(Node):
    name: ObjectName
    label: str
    neighbor: str | None = None
    before: bool = False
    if_not_exists: bool = False


@dataclass(frozen=True, slots=True)
class RenameEnumLabel(Node):
    name: ObjectName
    old: str
    new: str


@dataclass(frozen=True, slots=True)
class AlterTable(Node):
    """Also ALTER VIEW, MATERIALIZED VIEW, INDEX and SEQUENCE with a table's actions."""

    kind: ObjectKind
    name: ObjectName
    actions: tuple[TableAction, ...]
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class Rename(Node):
    """Renames the object, or else its `column` or its `constraint`."""

    kind: ObjectKind
    name: ObjectName
    new_name: str
    column: str | None = None
    constraint: str | None = None
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class SetSchema(Node):
    kind: ObjectKind
    name: ObjectName
    schema: str
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class SetOwner(Node):
    kind: ObjectKind
    name: ObjectName
    owner: RoleSpec
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class Drop(Node):
    kind: ObjectKind
    names: tuple[ObjectName, ...]
    if_exists: bool = False
    cascade: bool = False
    force: bool = False
    """DROP DATABASE ... WITH (FORCE)."""
    concurrently: bool = False


@dataclass(frozen=True, slots=True)
class Truncate(Node):
    tables: tuple[ObjectName, ...]
    restart_identity: bool = False
    cascade: bool = False


@dataclass(frozen=True, slots=True)
class Comment(Node):
    """For a column, constraint or policy, `name` is the relation and `member` the thing in it."""

    kind: ObjectKind
    name: ObjectName
    text: str | None
    member: str | None = None


@dataclass(frozen=True, slots=True)
class CreateRole(Node):
    """NOLOGIN is the option `login` with the value `false`. CREATE USER gives `login` too."""

    name: str
    options: tuple[Option, ...] = ()


@dataclass(frozen=True, slots=True)
class AlterRole(Node):
    role: RoleSpec
    options: tuple[Option, ...] = ()


@dataclass(frozen=True, slots=True)
class Cluster(Node):
    table: ObjectName | None = None
    index: str | None = None
    options: tuple[Option, ...] = ()


@dataclass(frozen=True, slots=True)
class Reindex(Node):
    kind: ObjectKind
    name: ObjectName | None
    """None for the current database."""


@dataclass(frozen=True, slots=True)
class StatisticsHint(Node):
    """A statement about extended statistics. Only CREATE has a `table` and `keys`."""

    tag: str
    table: ObjectName | None = None
    keys: tuple[str | Spelled[Expression], ...] = ()


@dataclass(frozen=True, slots=True)
class Vacuum(Node):
    """VACUUM, or ANALYZE if not `vacuum`. Each table comes with its listed columns."""

    vacuum: bool
    tables: tuple[tuple[ObjectName, tuple[str, ...]], ...] = ()
    options: tuple[Option, ...] = ()


@dataclass(frozen=True, slots=True)
class GrantedPrivilege(Node):
    name: str | None
    """None for ALL."""
    columns: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class GrantTarget(Node):
    kind: ObjectKind
    names: tuple[ObjectName, ...]
    whole_schemas: bool = False
    """The names are schemas, and every object of the kind in them is meant."""


@dataclass(frozen=True, slots=True)
class Grant(Node):
    """Also REVOKE."""

    revoke: bool
    privileges: tuple[GrantedPrivilege, ...]
    target: GrantTarget
    grantees: tuple[RoleSpec, ...]
    grant_option: bool
    """WITH GRANT OPTION, or GRANT OPTION FOR."""
    grantor: RoleSpec | None
    cascade: bool


@dataclass(frozen=True, slots=True)
class AlterDefaultPrivileges(Node):
    roles: tuple[RoleSpec, ...]
    schemas: tuple[str, ...]
    kind: Creatable
    grant: Grant
    """It names no object."""


Definition: TypeAlias = (
    CreateDatabase
    | CreateSchema
    | CreateTable
    | CreateTableAs
    | CreateView
    | RefreshMaterializedView
    | CreateIndex
    | CreateSequence
    | AlterSequence
    | CreateEnum
    | CreateComposite
    | CreateRange
    | CreateDomain
    | AlterDomain
    | AddEnumLabel
    | RenameEnumLabel
    | AlterTable
    | Rename
    | SetSchema
    | SetOwner
    | Drop
    | Truncate
    | Comment
    | CreateRole
    | AlterRole
    | AlterDatabase
    | Grant
    | GrantRole
    | AlterDefaultPrivileges
    | ReassignOwned
    | DropOwned
    | CreatePolicy
    | AlterPolicy
    | DropPolicy
    | CreateCollation
    | RefreshCollationVersion
    | CreateExtension
    | AlterSubscription
    | CreateSubscription
    | DropSubscription
    | VerifySubscription
    | CreateExternalTable
    | CreateRoutine
    | CreateTrigger
    | RenameTrigger
    | DropTrigger
    | CreateAggregate
    | AlterRoutine
    | Vacuum
    | Reindex
    | StatisticsHint
    | Cluster
)
