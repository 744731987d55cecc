"""The parts of CREATE TABLE and ALTER TABLE.

The parser refuses exclusion constraints.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias

from ....catalog.objects import Identity, ReferentialAction
from .base import Identifier, Name, Node, ObjectName, Option, Spelled
from .expressions import Expression, TypeName


@dataclass(frozen=True, slots=True)
class SequenceOption(Node):
    """One of `as`, `cache`, `cycle`, `increment`, `maxvalue`, `minvalue`, `start`, `restart`,
    `owned_by` and `sequence_name`, each at most once.

    NO MAXVALUE, a bare RESTART and OWNED BY NONE have the value None.
    """

    name: str
    value: int | bool | TypeName | ObjectName | None


@dataclass(frozen=True, slots=True)
class KeyConstraint(Node):
    name: str | None
    columns: tuple[str, ...]
    primary: bool = False
    nulls_distinct: bool = True
    include: tuple[str, ...] = ()
    using_index: str | None = None
    deferrable: bool = False
    initially_deferred: bool = False


@dataclass(frozen=True, slots=True)
class CheckConstraint(Node):
    name: str | None
    condition: Spelled[Expression]
    valid: bool = True
    enforced: bool | None = None
    """None unless it is said."""
    inheritable: bool = True


@dataclass(frozen=True, slots=True)
class NotNullConstraint(Node):
    name: str | None
    column: str
    valid: bool = True
    inheritable: bool = True


@dataclass(frozen=True, slots=True)
class ForeignKeyConstraint(Node):
    name: str | None
    columns: tuple[str, ...]
    target: ObjectName
    target_columns: tuple[str, ...] = ()
    on_delete: ReferentialAction = ReferentialAction.NO_ACTION
    on_update: ReferentialAction = ReferentialAction.NO_ACTION
    match_full: bool = False
    valid: bool = True
    on_delete_columns: tuple[str, ...] = ()
    """Those that ON DELETE SET NULL or SET DEFAULT sets, if not all."""
    enforced: bool = True
    deferrable: bool = False
    initially_deferred: bool = False


Constraint: TypeAlias = KeyConstraint | CheckConstraint | NotNullConstraint | ForeignKeyConstraint


@dataclass(frozen=True, slots=True)
class IdentitySpec(Node):
    kind: Identity
    options: tuple[SequenceOption, ...] = ()


@dataclass(frozen=True, slots=True)
class ColumnDefinition(Node):
    """The parser has refused clauses that conflict, but `serial` is a type name like any other."""

    name: str
    type: TypeName
    not_null: bool | None = None
    """False after an explicit NULL."""
    default: Spelled[Expression] | None = None
    generated: Spelled[Expression] | None = None
    stored: bool = False
    identity: IdentitySpec | None = None
    collation: Name | None = None
    constraints: tuple[Constraint, ...] = ()
    """In their table form, naming this column. A bare NOT NULL is not among them."""


@dataclass(frozen=True, slots=True)
class LikeTable(Node):
    table: ObjectName
    including: frozenset[str] = frozenset()
    """Of `comments`, `constraints`, `defaults`, `generated`, `identity` and `indexes`."""


class OnCommit(StrEnum):
    PRESERVE_ROWS = "PRESERVE ROWS"
    DELETE_ROWS = "DELETE ROWS"
    DROP = "DROP"


@dataclass(frozen=True, slots=True)
class AddColumn(Node):
    column: ColumnDefinition
    if_not_exists: bool = False


@dataclass(frozen=True, slots=True)
class DropColumn(Node):
    column: str
    if_exists: bool = False
    cascade: bool = False


@dataclass(frozen=True, slots=True)
class SetColumnType(Node):
    column: str
    type: TypeName
    using: Spelled[Expression] | None = None
    collation: Name | None = None


@dataclass(frozen=True, slots=True)
class SetDefault(Node):
    column: str
    default: Spelled[Expression] | None
    """None for DROP DEFAULT."""


@dataclass(frozen=True, slots=True)
class SetNotNull(Node):
    column: str
    not_null: bool


@dataclass(frozen=True, slots=True)
class SetExpression(Node):
    column: str
    expression: Spelled[Expression] | None
    """None for DROP EXPRESSION."""
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class AddIdentity(Node):
    column: str
    identity: IdentitySpec


@dataclass(frozen=True, slots=True)
class AlterIdentity(Node):
    column: str
    kind: Identity | None
    options: tuple[SequenceOption, ...] = ()


@dataclass(frozen=True, slots=True)
class DropIdentity(Node):
    column: str
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class AddConstraint(Node):
    constraint: Constraint


@dataclass(frozen=True, slots=True)
class DropConstraint(Node):
    name: str
    if_exists: bool = False
    cascade: bool = False


@dataclass(frozen=True, slots=True)
class AlterConstraint(Node):
    name: str
    enforced: bool | None = None
    deferrable: bool | None = None
    """None leaves `initially_deferred` as it is too."""
    initially_deferred: bool = False
    inheritable: bool | None = None


@dataclass(frozen=True, slots=True)
class ValidateConstraint(Node):
    name: str


@dataclass(frozen=True, slots=True)
class StorageHint(Node):
    """Changes no answer: SET (fillfactor = 70), SET STATISTICS, SET LOGGED, CLUSTER ON, ..."""

    column: Identifier | None = None
    options: tuple[Option, ...] = ()
    """Those of SET (...)."""
    reset: tuple[str, ...] = ()
    index: str | None = None
    """That of CLUSTER ON or REPLICA IDENTITY."""
    clusters: bool = False
    """It is CLUSTER ON, or without an index SET WITHOUT CLUSTER."""
    replica_identity: str | None = None
    """As `pg_class.relreplident` has it."""


@dataclass(frozen=True, slots=True)
class SetRowSecurity(Node):
    """Each is None unless it is what the action changes."""

    enabled: bool | None = None
    forced: bool | None = None


@dataclass(frozen=True, slots=True)
class SwitchTriggers(Node):
    firing: str
    """As `pg_trigger.tgenabled` has it."""
    name: str | None
    """None for ALL or USER."""
    with_foreign_keys: bool


@dataclass(frozen=True, slots=True)
class PartitionBy(Node):
    strategy: str
    keys: tuple[str | Spelled[Expression], ...]


@dataclass(frozen=True, slots=True)
class BoundSpec(Node):
    strategy: str | None
    """None for DEFAULT."""
    first: tuple[Expression, ...] = ()
    """The list, the lower bound, or the modulus."""
    second: tuple[Expression, ...] = ()
    """The upper bound, or the remainder."""


@dataclass(frozen=True, slots=True)
class Link(Node):
    """INHERIT names the parent. With a `bound` it is ATTACH PARTITION, which names the child."""

    table: ObjectName
    bound: BoundSpec | None = None


@dataclass(frozen=True, slots=True)
class Unlink(Node):
    """NO INHERIT, or DETACH PARTITION."""

    table: ObjectName
    is_partition: bool


TableAction: TypeAlias = (
    AddColumn
    | Link
    | Unlink
    | DropColumn
    | SetColumnType
    | SetDefault
    | SetNotNull
    | SetExpression
    | AddIdentity
    | AlterIdentity
    | DropIdentity
    | AddConstraint
    | DropConstraint
    | AlterConstraint
    | ValidateConstraint
    | SetRowSecurity
    | SwitchTriggers
    | StorageHint
)
