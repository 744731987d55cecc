"""From a column's definition to its type and to where its values come from."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from .....catalog.checks import require_usable
from .....catalog.columns import storable
from .....catalog.objects import Attribute, Identity, Schema, Table
from .....planner.parse import parse_expression, quote_identifier, quote_literal
from .....planner.parse import syntax as s
from .....planner.validate import (
    Resolver,
    bind_default,
    bind_generated,
    check_collation,
    resolve_declared_type,
)
from .....values.collations import type_collation
from .....values.errors import SqlError, SqlState, unsupported
from .....values.types import INT2, INT4, INT8, Type
from ....transactions.context import TransactionContext
from ...context import SessionContext
from ..sequences import create_for_column

_SERIALS: Mapping[s.Name, Type] = {
    **dict.fromkeys([("smallserial",), ("serial2",)], INT2),
    **dict.fromkeys([("serial",), ("serial4",)], INT4),
    **dict.fromkeys([("bigserial",), ("serial8",)], INT8),
}


def bare_column(id: int, definition: s.ColumnDefinition, context: TransactionContext) -> Attribute:
    """The column without its constraints and default, which need the table to exist."""
    name = definition.name
    if serial := _serial_type(definition):
        return Attribute(id, name, serial)
    return typed_column(id, name, definition.type, definition.collation, context)


def typed_column(
    id: int, name: str, written: s.TypeName, collation: s.Name | None, context: TransactionContext
) -> Attribute:
    """It has a collation unless that is its type's default."""
    type, domain = (
        resolve_declared_type(written, context.catalog),
        context.catalog.domain(written.name),
    )
    require_usable([storable(name, type, context.catalog)], context)
    found = domain.collation if domain else None
    if collation:
        found = check_collation(collation, type, written.position, Resolver(context.catalog))
    found = None if found == type_collation(type) else found
    return Attribute(id, name, type, collation=found)


def is_serial(definition: s.ColumnDefinition) -> bool:
    return _serial_type(definition) is not None


def is_not_null(definition: s.ColumnDefinition) -> bool:
    return bool(definition.not_null or _serial_type(definition))


def with_source(
    table: Table, column: Attribute, definition: s.ColumnDefinition, context: SessionContext
) -> Attribute:
    """`column` with the default, sequence or generation expression that its definition gives."""
    if definition.generated:
        bound = bind_generated(definition.generated, column, table, context.catalog, context)
        return replace(column, generated=bound.stored, virtual=not definition.stored)
    if definition.identity:
        identity = definition.identity
        return with_sequence(table, column, identity.kind, identity.options, context)
    if _serial_type(definition):
        return with_sequence(table, column, None, (), context)
    return with_default(column, definition.default, context)


def with_default(
    column: Attribute, default: s.Spelled[s.Expression] | None, context: TransactionContext
) -> Attribute:
    if default is None or (_is_null(default.node) and not column.type.domain):
        return replace(column, default=None)
    return replace(column, default=bind_default(default, column, context.catalog, context).stored)


def with_sequence(
    table: Table,
    column: Attribute,
    identity: Identity | None,
    options: Iterable[s.SequenceOption],
    context: SessionContext,
) -> Attribute:
    """`column` with a new sequence as its default."""
    sequence = create_for_column(table, column, options, context)
    schema = context.catalog.catalog.require(sequence.parent_oid, Schema)
    name = ".".join(map(quote_identifier, (schema.name, sequence.name)))
    call = source_of(f"nextval({quote_literal(name)}::regclass)")
    return replace(with_default(column, call, context), identity=identity)


def source_of(text: str) -> s.Spelled[s.Expression]:
    return s.Spelled(parse_expression(text), text)


def _is_null(node: s.Expression) -> bool:
    return isinstance(node, s.Literal) and node.kind is s.LiteralKind.NULL


def _serial_type(definition: s.ColumnDefinition) -> Type | None:
    name = definition.type
    if name.name not in _SERIALS:
        return None
    if name.is_array:
        raise unsupported("an array of serial", name.position)
    conflicts = {
        "a type modifier": name.modifiers,
        "a collation": definition.collation,
        "a default": definition.default or definition.identity or definition.generated,
        "a NULL declaration": definition.not_null is False,
    }
    if conflict := next((what for what, is_there in conflicts.items() if is_there), None):
        message = f'serial column "{definition.name}" cannot have {conflict}'
        raise SqlError(SqlState.SYNTAX_ERROR, message, name.position)
    return _SERIALS[name.name]
