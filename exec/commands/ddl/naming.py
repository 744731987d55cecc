"""Where a new object goes and what it is called: its schema, and a name such as `orders_pkey`."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from ....catalog.checks import require_creating, require_temporary
from ....catalog.objects import Routine, Schema, Table
from ....catalog.state import FullName, NameClass
from ....planner.parse import syntax as s
from ....values.codecs.strings import MAX_NAME_BYTES
from ....values.errors import SqlError, SqlState
from ...transactions.context import TransactionContext
from ..context import SessionContext
from .lookup import WithColumns, excuse, find_schema

_TEMPORARY = "pg_temp"


def schema_for(name: s.ObjectName, context: SessionContext, *, temporary: bool = False) -> Schema:
    reader = context.catalog
    if len(name.parts) > 2:
        reader.relation(name.parts)  # It refuses a name in another database.
    written = name.parts[-2] if len(name.parts) > 1 else None
    if written == _TEMPORARY or (written is None and (temporary or _path_is_temporary(context))):
        require_temporary(context)
        return context.transaction.temporary_schema()

    schema = reader.creation_schema() if written is None else find_schema(written, context)
    if schema is None:
        message = "no schema has been selected to create in"
        raise SqlError(SqlState.INVALID_SCHEMA_NAME, message, name.position)
    if schema.temporary and schema != reader.temporary_schema:
        message = "cannot create relations in temporary schemas of other sessions"
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message, name.position)
    if temporary and not schema.temporary:
        message = "cannot create temporary relation in non-temporary schema"
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message, name.position)
    require_user_schema(schema, name.last)
    require_creating(schema, context)
    return schema


def require_user_schema(schema: Schema, name: str) -> None:
    if not schema.parent_oid:
        raise SqlError(
            SqlState.INSUFFICIENT_PRIVILEGE,
            f'permission denied to create "{schema.name}.{name}"',
            detail="System catalog modifications are currently disallowed.",
        )


def is_free(
    schema_oid: int, name: str, context: TransactionContext, *, if_not_exists: bool = False
) -> bool:
    """Whether a relation can have this name. If not, that is an error without `if_not_exists`."""
    if context.catalog.catalog.relation(schema_oid, name) is None:
        return True
    error = SqlError(SqlState.DUPLICATE_TABLE, f'relation "{name}" already exists')
    excuse(error, if_not_exists, context)
    return False


def require_free_type_name(schema_oid: int, name: str, context: TransactionContext) -> None:
    """In PostgreSQL each table and view is also a type, so it shares its name with no enum."""
    catalog = context.catalog.catalog
    if catalog.named(FullName(NameClass.TYPES, schema_oid, name)) or isinstance(
        catalog.relation(schema_oid, name), WithColumns
    ):
        raise SqlError(SqlState.DUPLICATE_OBJECT, f'type "{name}" already exists')


def require_free_collation_name(schema_oid: int, name: str, context: TransactionContext) -> None:
    if context.catalog.catalog.collation(schema_oid, name):
        raise SqlError(SqlState.DUPLICATE_OBJECT, f'collation "{name}" already exists')


def require_free_signature(routine: Routine, context: TransactionContext) -> None:
    if context.catalog.catalog.named(FullName.of(routine)):
        message = f'function "{routine.name}" already exists with same argument types'
        raise SqlError(SqlState.DUPLICATE_FUNCTION, message)


def _path_is_temporary(context: SessionContext) -> bool:
    """Whether the first usable schema of the search path is the one that is made on demand."""
    path = context.settings.search_path
    return _TEMPORARY in path and not any(
        context.catalog.schema(context.session.role.name if name == "$user" else name)
        for name in path[: path.index(_TEMPORARY)]
    )


def constraint_names(table: Table) -> Iterator[str]:
    yield from (each.name for each in (*table.keys, *table.checks, *table.foreign_keys))
    yield from filter(None, (each.not_null_name for each in table.columns))


def relation_name(
    table: Table, columns: Iterable[str], label: str, context: TransactionContext
) -> str:
    """For an index or a sequence of `table`. A key's index names the key too."""
    catalog, own = context.catalog.catalog, set(constraint_names(table))
    return _first_free(
        table, columns, label, lambda it: it in own or bool(catalog.relation(table.parent_oid, it))
    )


def constraint_name(
    table: Table, columns: Iterable[str], label: str, context: TransactionContext
) -> str:
    """A name that no constraint in the schema has, as `information_schema` expects."""
    neighbors = context.catalog.catalog.children(table.parent_oid)
    tables = (each for each in neighbors if isinstance(each, Table))
    taken = {it.name for each in tables for it in (*each.checks, *each.foreign_keys)}
    taken.update(constraint_names(table))
    return _first_free(table, columns, label, taken.__contains__)


def not_null_name(table: Table, column: str, taken: Iterable[str | None] = ()) -> str:
    return _first_free(table, [column], "not_null", {*constraint_names(table), *taken}.__contains__)


def numbered_apart(names: Iterable[str]) -> list[str]:
    """`names`, with a number after each repeat."""
    distinct: list[str] = []
    for name in names:
        candidates = (f"{name}{number or ''}" for number in itertools.count())
        distinct.append(next(each for each in candidates if each not in distinct))
    return distinct


def _first_free(
    table: Table, columns: Iterable[str], label: str, is_taken: Callable[[str], bool]
) -> str:
    middle = "_".join(columns)
    names = (_joined(table.name, middle, f"{label}{number or ''}") for number in itertools.count())
    return next(itertools.filterfalse(is_taken, names))


def _joined(table: str, middle: str, label: str) -> str:
    """The label stays whole, and the longer of the other two parts gives way."""
    first, second = table.encode(), middle.encode()
    room = MAX_NAME_BYTES - len(label) - (2 if middle else 1)
    while len(first) + len(second) > room:
        first, second = (first[:-1], second) if len(first) > len(second) else (first, second[:-1])
    parts = (first.decode(errors="ignore"), second.decode(errors="ignore"), label)
    return "_".join(filter(None, parts))
