"""CREATE INDEX and REPLICA IDENTITY. An index is recorded, and a unique one is enforced."""

from dataclasses import replace

from ....catalog.checks import require_creating, require_owner
from ....catalog.columns import SYSTEM_COLUMNS
from ....catalog.objects import Attribute, CatalogObject, Index, IndexColumn, Schema, Table
from ....catalog.operator_classes import OPERATOR_CLASSES, default_class
from ....planner.parse import syntax as s
from ....planner.validate import Resolver, bind_index_expression, check_collation
from ....values.collations import type_collation
from ....values.errors import SqlError, SqlState, unsupported
from ....values.types import BPCHAR, CITEXT, JSON, JSONPATH, XML, Type
from ...transactions.context import TransactionContext
from ..context import SessionContext
from ..writes import verify_index
from . import naming
from .lookup import column_named, not_for_kind, own_relation
from .naming import is_free
from .options import storage_options

MAX_KEY_COLUMNS = 32
_METHODS = ("btree", "hash", "gist", "spgist", "gin", "brin")
_LOOSE = (BPCHAR, CITEXT)
"""They find texts equal that `text` does not."""


def create_index(command: s.CreateIndex, context: SessionContext) -> str:
    if command.concurrently:
        context.forbid_transaction_block("CREATE INDEX CONCURRENTLY")
    table = own_relation(command.table, context)
    require_owner(table, context)
    require_creating(context.catalog.catalog.require(table.parent_oid, Schema), context)
    if not isinstance(table, Table):
        raise not_for_kind(f'cannot create index on relation "{table.name}"', table)
    context.transaction.changes.deferral.require_settled(table, "CREATE INDEX")
    _check_method(command)
    require_narrow(len(command.elements) + len(command.include))
    predicate = command.predicate and bind_index_expression(
        command.predicate, table, context.catalog, context, predicate=True
    )
    words = naming.numbered_apart([*map(_word_for, command.elements), *command.include])
    index = Index(
        oid=context.transaction.new_oid(),
        name=command.name or naming.relation_name(table, words, "idx", context),
        parent_oid=table.parent_oid,
        owner_oid=table.owner_oid,
        table_oid=table.oid,
        columns=tuple(_key(each, table, command, context) for each in command.elements),
        include=tuple(indexed_column(table, name).id for name in command.include),
        unique=command.unique,
        nulls_distinct=command.nulls_distinct,
        method=command.method,
        predicate=predicate and predicate.stored,
        options=storage_options(command.options, s.ObjectKind.INDEX),
    )
    if is_free(table.parent_oid, index.name, context, if_not_exists=command.if_not_exists):
        add_index(index, context)
    return "CREATE INDEX"


def add_index(index: Index, context: TransactionContext) -> None:
    context.transaction.put(index)
    verify_index(index, context)


def indexed_column(table: Table, name: str) -> Attribute:
    if name in SYSTEM_COLUMNS:
        raise unsupported("index creation on system columns")
    if column := column_named(table.columns, name):
        return column
    raise SqlError(SqlState.UNDEFINED_COLUMN, f'column "{name}" does not exist')


def require_narrow(count: int) -> None:
    if count > MAX_KEY_COLUMNS:
        message = f"cannot use more than {MAX_KEY_COLUMNS} columns in an index"
        raise SqlError(SqlState.TOO_MANY_COLUMNS, message)


def require_ordered(type: Type, method: str = "btree") -> None:
    if type.is_a(JSON, JSONPATH, XML):
        raise SqlError(
            SqlState.UNDEFINED_OBJECT,
            f'data type {type.sql_name} has no default operator class for access method "{method}"',
        )


def _check_method(command: s.CreateIndex) -> None:
    method = command.method
    if method not in _METHODS:
        raise SqlError(SqlState.UNDEFINED_OBJECT, f'access method "{method}" does not exist')
    is_ordered = any(each.descending or each.nulls_first is not None for each in command.elements)
    needs = {
        "unique indexes": command.unique and method != "btree",
        "ASC/DESC options": is_ordered and method != "btree",
        "included columns": command.include and method in ("hash", "gin", "brin"),
        "multicolumn indexes": len(command.elements) > 1 and method in ("hash", "spgist"),
    }
    if lacking := next((feature for feature, is_needed in needs.items() if is_needed), None):
        message = f'access method "{method}" does not support {lacking}'
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)


def _key(
    element: s.IndexElement, table: Table, command: s.CreateIndex, context: TransactionContext
) -> IndexColumn:
    if isinstance(element.key, str):
        column = indexed_column(table, element.key)
        key, type = column.id, column.type
    else:
        bound = bind_index_expression(element.key, table, context.catalog, context)
        node = element.key.node
        is_column = isinstance(node, s.ColumnRef) and column_named(table.columns, node.parts[-1])
        key, type = bound.columns[0] if is_column else bound.stored, bound.type
    require_ordered(type, command.method)
    collation = None
    if element.collation:
        resolver = Resolver(context.catalog)
        collation = check_collation(element.collation, type, element.position, resolver)
    if isinstance(key, int) and collation == (table.column(key).collation or type_collation(type)):
        collation = None
    nulls_first = element.descending if element.nulls_first is None else element.nulls_first
    name = (
        _operator_class(element.operator_class, type, command) if element.operator_class else None
    )
    return IndexColumn(key, element.descending, nulls_first, name, collation)


def _operator_class(written: s.Name, type: Type, command: s.CreateIndex) -> str | None:
    """Its name, unless it is the default. One that is not known can only be a hint."""
    name, method = written[-1], command.method
    known = OPERATOR_CLASSES.get((method, name))
    if known is None and (command.unique or not name.endswith("_ops")):
        message = (
            f'operator class "{".".join(written)}" does not exist for access method "{method}"'
        )
        raise SqlError(SqlState.UNDEFINED_OBJECT, message)
    if known and not known.takes(type):
        message = f'operator class "{name}" does not accept data type {type.sql_name}'
        raise SqlError(SqlState.DATATYPE_MISMATCH, message)
    if command.unique and known and any(known.type.is_a(it) != type.is_a(it) for it in _LOOSE):
        raise unsupported(f"a unique index with {name} on {type.sql_name}")
    return None if known and known == default_class(method, type) else name


def _word_for(element: s.IndexElement) -> str:
    return element.key if isinstance(element.key, str) else word_for_expression(element.key.node)


def word_for_expression(node: s.Expression) -> str:
    """What stands for an expression in the name of its index."""
    match node:
        case s.ColumnRef(parts) | s.Call(parts):
            return parts[-1]
        case s.Cast(inner) | s.Collate(inner) | s.Subscript(inner):
            return word_for_expression(inner)
        case s.JsonQuery(output=output):
            return output.function
        case s.SpecialForm(form):
            return form.value
        case _:
            return "expr"


def set_replica_identity(
    table: CatalogObject, kind: str, index_name: str | None, context: TransactionContext
) -> None:
    if not isinstance(table, Table) or table.is_type:
        message = f'ALTER action REPLICA IDENTITY cannot be performed on relation "{table.name}"'
        raise not_for_kind(message, table)
    for index in context.catalog.indexes(table.oid):
        if is_chosen := index.name == index_name:
            _require_identifying(index, table)
        if index.is_replica_identity != is_chosen:
            context.transaction.put(replace(index, is_replica_identity=is_chosen))
    context.transaction.put(replace(table, replica_identity=kind))


def _require_identifying(index: Index, table: Table) -> None:
    refusal = f'index "{index.name}" cannot be used as replica identity because'
    if not index.unique:
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, f"{refusal} it is not unique")
    if index.deferrable or not index.plain_columns:
        message = f"{refusal} it is deferrable, partial or on an expression"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    for column in map(table.column, index.plain_columns):
        if not column.refuses_null:
            message = f'{refusal} column "{column.name}" is nullable'
            raise SqlError(SqlState.WRONG_OBJECT_TYPE, message)
