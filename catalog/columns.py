"""What a relation's columns may be: how many, under which names, and of which types."""

from ..values.errors import SqlError, SqlState
from ..values.types import Category, Type

SYSTEM_COLUMNS = frozenset({"tableoid", "cmax", "xmax", "cmin", "xmin", "ctid"})
MAX_COLUMNS = 1600


def require_room(count: int) -> None:
    if count > MAX_COLUMNS:
        raise SqlError(SqlState.TOO_MANY_COLUMNS, f"tables can have at most {MAX_COLUMNS} columns")


def refuse_system_name(name: str) -> None:
    if name in SYSTEM_COLUMNS:
        message = f'column name "{name}" conflicts with a system column name'
        raise SqlError(SqlState.DUPLICATE_COLUMN, message)


def storable(column: str, type: Type) -> Type:
    if (type.element or type).category in (Category.PSEUDO, Category.UNKNOWN):
        message = f'column "{column}" has pseudo-type {type.sql_name}'
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message)
    return type
