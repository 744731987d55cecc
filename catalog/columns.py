"""The columns of a result, and the limits on a relation's: their number, names and types."""

from dataclasses import dataclass

from ..values.collations import Collation
from ..values.errors import SqlError, SqlState, unsupported
from ..values.types import Category, Type
from .objects import Table
from .reader import CatalogReader

SYSTEM_COLUMNS = frozenset({"tableoid", "cmax", "xmax", "cmin", "xmin", "ctid"})
MAX_COLUMNS = 1600


def require_room(count: int) -> None:
    if count > MAX_COLUMNS:
        raise SqlError(SqlState.TOO_MANY_COLUMNS, f"tables can have at most {MAX_COLUMNS} columns")


def refuse_system_name(name: str) -> None:
    if name in SYSTEM_COLUMNS:
        message = f'column name "{name}" conflicts with a system column name'
        raise SqlError(SqlState.DUPLICATE_COLUMN, message)


def storable(column: str, type: Type, catalog: CatalogReader | None = None) -> Type:
    """Of the rows, only a composite type's can be stored, as a table's columns may change."""
    if catalog and (oid := (type.element or type).relation_oid):
        relation = catalog.object(oid)
        if isinstance(relation, Table) and relation.is_type:
            return type
        raise unsupported(f'a table\'s row as the type of column "{column}"')
    if (type.element or type).category in (Category.PSEUDO, Category.UNKNOWN):
        message = f'column "{column}" has pseudo-type {type.sql_name}'
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message)
    return type


@dataclass(frozen=True, slots=True)
class ResultColumn:
    """A field of a RowDescription. The ids are 0 unless it is a plain column of a relation."""

    name: str
    type: Type
    table_oid: int = 0
    attribute_id: int = 0
    listed_type_oid: int = 0
    """Set where clients know the type by another OID than its own."""
    collation: Collation | None = None
    """If it is not its type's."""
