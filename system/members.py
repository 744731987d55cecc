"""The parts of relations that the catalogs list in rows of their own."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from ..catalog.objects import (
    Attribute,
    CatalogObject,
    Check,
    ForeignKey,
    Index,
    Key,
    Partitioning,
    Relation,
    Sequence,
    StoredSql,
    Table,
    View,
    VirtualTable,
)
from .builtins import FIRST_VIEW_OID

PG_TYPE_OID = 1247


@dataclass(frozen=True, slots=True)
class CatalogAddress:
    """An object or a column, by the name of the system table that lists it."""

    catalog: str
    oid: int
    column: int = 0


class RelationKind(StrEnum):
    """`pg_class.relkind`."""

    TABLE = "r"
    VIEW = "v"
    MATERIALIZED_VIEW = "m"
    SEQUENCE = "S"
    INDEX = "i"
    COMPOSITE = "c"
    PARTITIONED = "p"


def relation_kind(relation: Relation) -> RelationKind:
    match relation:
        case Table(is_type=True):
            return RelationKind.COMPOSITE
        case Table(partitioning=Partitioning()):
            return RelationKind.PARTITIONED
        case Table(query=query):
            return RelationKind.MATERIALIZED_VIEW if query else RelationKind.TABLE
        case View():
            return RelationKind.VIEW
        case VirtualTable(oid=oid):
            return RelationKind.VIEW if oid >= FIRST_VIEW_OID else RelationKind.TABLE
        case Sequence():
            return RelationKind.SEQUENCE
        case Index():
            return RelationKind.INDEX


def stored_query(object: CatalogObject | None) -> StoredSql | None:
    """The query of a view or a materialized view."""
    return object.query if isinstance(object, Table | View) else None


@dataclass(frozen=True, slots=True)
class RelationColumn:
    relation: Relation
    attribute: Attribute
    dropped: bool = False

    @property
    def expression(self) -> StoredSql | None:
        """What `pg_attrdef` holds for it."""
        attribute = self.attribute
        return attribute.generated or (None if attribute.identity else attribute.default)


class ConstraintKind(StrEnum):
    """`pg_constraint.contype`."""

    PRIMARY_KEY = "p"
    UNIQUE = "u"
    CHECK = "c"
    FOREIGN_KEY = "f"
    NOT_NULL = "n"


@dataclass(frozen=True, slots=True)
class TableConstraint:
    oid: int
    name: str
    table: Table
    definition: Key | Check | ForeignKey | Attribute
    """For NOT NULL, the column."""

    @property
    def parent_oid(self) -> int:
        return self.table.parent_oid

    @property
    def kind(self) -> ConstraintKind:
        match self.definition:
            case Key(primary=primary):
                return ConstraintKind.PRIMARY_KEY if primary else ConstraintKind.UNIQUE
            case Check():
                return ConstraintKind.CHECK
            case ForeignKey():
                return ConstraintKind.FOREIGN_KEY
            case Attribute():
                return ConstraintKind.NOT_NULL

    @property
    def columns(self) -> tuple[int, ...]:
        match self.definition:
            case Key(columns=columns) | ForeignKey(columns=columns):
                return columns
            case Check(condition=condition):
                return own_columns(condition)
            case Attribute(id=id):
                return (id,)

    @property
    def foreign_key(self) -> ForeignKey | None:
        return self.definition if isinstance(self.definition, ForeignKey) else None

    @property
    def deferrable(self) -> bool:
        return isinstance(self.definition, ForeignKey) and self.definition.deferrable

    @property
    def initially_deferred(self) -> bool:
        return isinstance(self.definition, ForeignKey) and self.definition.initially_deferred

    @property
    def valid(self) -> bool:
        if isinstance(self.definition, Attribute):
            return self.definition.not_null
        return not isinstance(self.definition, Check | ForeignKey) or self.definition.valid

    @property
    def enforced(self) -> bool:
        return not isinstance(self.definition, Check | ForeignKey) or self.definition.enforced


def own_columns(stored: StoredSql) -> tuple[int, ...]:
    """The columns of its own table that an expression reads."""
    return tuple(id for name in stored.names if not name.written for id in name.used_columns)


def index_expressions(index: Index) -> Iterator[StoredSql]:
    return (each.column for each in index.columns if isinstance(each.column, StoredSql))


def stored_options(relation: Relation) -> tuple[str, ...]:
    """A relation's storage options, each as `name=value`."""
    return relation.options if isinstance(relation, Table | View | Index) else ()
