"""ALTER COLUMN ... TYPE."""

from collections.abc import Sequence
from dataclasses import replace

from .....catalog.identities import identity_sequence
from .....catalog.inheritance import references_to
from .....catalog.objects import Attribute, Index, StoredSql, Table
from .....planner.deparse import show_expression
from .....planner.deparse.names import type_name
from .....planner.parse import parse_expression, quote_identifier, quote_literal
from .....planner.parse import syntax as s
from .....planner.plan.evaluate import evaluate
from .....planner.plan.expressions import Expr
from .....planner.validate import (
    bind_check,
    bind_index_expression,
    read_expression,
    scan_table,
    validate_row_expression,
)
from .....values.casts import CastContext, cast_context
from .....values.codecs import codec
from .....values.errors import SqlError, SqlState
from .....values.types import TEXT, VARCHAR, Type
from ....transactions.context import TransactionContext
from ...context import QueryContext
from ...writes import verify_index
from ..dependencies import ObjectAddress, ObjectPart, dependencies_on, describe
from ..indexes import require_ordered
from ..members import altered_column, with_column, with_constraint
from ..sequences import change_sequence, require_integer_identity
from ..stored_rows import Formula, rewrite, verify_check, verify_domain, verify_not_null
from .columns import source_of, typed_column, with_default
from .foreign_keys import verify_reference

_USERS = {
    ObjectPart.COLUMN: "generated column",
    ObjectPart.POLICY: "policy",
    ObjectPart.TRIGGER: "trigger",
}


def change_types(table: Table, actions: Sequence[s.SetColumnType], context: QueryContext) -> None:
    """Change them all in one pass over the rows, in which each USING reads the row as it was."""
    changed, ids = table, list[int]()
    formulas: dict[int, Formula] = {}
    for action in actions:
        column = altered_column(table, action.column)
        if changed.column(column.id).type != column.type:
            message = f'cannot alter type of column "{column.name}" twice'
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
        new = typed_column(column.id, column.name, action.type, action.collation, context)
        type, collation = new.type, new.collation
        if (
            action.using
            or type.has_domain
            or collation != column.collation
            or not _holds_same_values(column.type, type)
        ):
            formulas[column.id] = _conversion(table, column, type, action.using, context)
        _require_unread(table, column, context)
        retyped = replace(_retyped(table, column, type, context), collation=collation)
        changed = with_column(changed, retyped)
        ids.append(column.id)
    changed = _with_rules_restated(table, changed, ids, context)
    if not formulas:
        context.transaction.put(changed)
        return
    for id in formulas:
        changed = with_column(changed, replace(changed.column(id), missing=None))
    rewrite(table, changed, formulas, context)
    for id in formulas:
        verify_column(changed, id, context)


def _with_rules_restated(
    old: Table, new: Table, ids: Sequence[int], context: QueryContext
) -> Table:
    """The checks and indexes on these columns keep the types that their literals and casts had.

    Read as it was written, `code > '15'` would begin to compare numbers where it compared texts.
    """

    def shown(stored: StoredSql) -> s.Spelled[s.Expression]:
        return source_of(show_expression(stored, old, None, context.catalog, context, pretty=False))

    def indexed(stored: StoredSql, *, predicate: bool = False) -> StoredSql:
        given = (shown(stored), new, context.catalog, context)
        return bind_index_expression(*given, predicate=predicate).stored

    dependents = {each for id in ids for each in _dependents(old, id, context)}
    for check in (each for each in old.checks if each.oid in dependents):
        condition = bind_check(shown(check.condition), new, context.catalog, context).stored
        new = with_constraint(new, replace(check, condition=condition))
    for index in (each for each in context.catalog.indexes(old.oid) if each.oid in dependents):
        columns = tuple(
            it if isinstance(it.column, int) else replace(it, column=indexed(it.column))
            for it in index.columns
        )
        predicate = index.predicate and indexed(index.predicate, predicate=True)
        context.transaction.put(replace(index, columns=columns, predicate=predicate))
    return new


def _dependents(table: Table, id: int, context: QueryContext) -> set[int]:
    column = ObjectAddress(table.oid, ObjectPart.COLUMN, id)
    dependencies = dependencies_on(column, context.catalog.catalog)
    return {each.dependent.member or each.dependent.oid for each in dependencies}


def verify_column(table: Table, id: int, context: QueryContext) -> None:
    """After a column's values or type have changed, every rule about it must hold again."""
    catalog, column = context.catalog.catalog, table.column(id)
    verify_domain(table, column, context)
    if column.not_null:
        verify_not_null(table, column, context)
    dependents = _dependents(table, id, context)
    for check in table.checks:
        if check.oid in dependents and check.valid:
            verify_check(table, check, context)
    for index in catalog.indexes(table.oid):
        if index.oid in dependents:
            _verify_index(table, index, context)
    own = [(table, key) for key in table.foreign_keys]
    for child, key in (*own, *references_to(table, context.catalog)):
        if key.oid in dependents:
            verify_reference(child, key, context)


def _verify_index(table: Table, index: Index, context: TransactionContext) -> None:
    for key in (each.column for each in index.columns):
        value = table.column(key) if isinstance(key, int) else _read(key, table, None, context)
        require_ordered(value.type, index.method)
    verify_index(index, context)


def _read(stored: StoredSql, table: Table, type: Type | None, context: TransactionContext) -> Expr:
    row = scan_table(table).columns[:-1]
    return read_expression(stored, table, row, type, context.catalog, context)


def _holds_same_values(old: Type, new: Type) -> bool:
    """Whether the rows can stay as they are, as when a varchar is made longer."""
    if old.is_a(TEXT, VARCHAR) and new.is_a(TEXT, VARCHAR):
        return new.modifier < 0 or 0 <= old.modifier <= new.modifier
    return old == new


def _conversion(
    table: Table,
    column: Attribute,
    type: Type,
    using: s.Spelled[s.Expression] | None,
    context: TransactionContext,
) -> Formula:
    if using and column.generated:
        message = "cannot specify USING when altering type of generated column"
        raise SqlError(SqlState.INVALID_COLUMN_DEFINITION, message, using.position)
    if not using and not _is_assignable(column.type, type):
        raise SqlError(
            SqlState.DATATYPE_MISMATCH,
            f'column "{column.name}" cannot be cast automatically to type {type.sql_name}',
            hint="You might need to specify "
            f'"USING {quote_identifier(column.name)}::{type_name(type, context.catalog)}".',
        )
    node = using.node if using else s.ColumnRef((column.name,))
    return lambda row: validate_row_expression(node, table, row, type, context.catalog, context)


def _require_unread(table: Table, column: Attribute, context: TransactionContext) -> None:
    catalog = context.catalog.catalog
    for each in dependencies_on(ObjectAddress(table.oid, ObjectPart.COLUMN, column.id), catalog):
        if not each.automatic and each.dependent.part is not ObjectPart.CONSTRAINT:
            user = _USERS.get(each.dependent.part, "view or rule")
            raise SqlError(
                SqlState.FEATURE_NOT_SUPPORTED,
                f"cannot alter type of a column used by a {user}",
                detail=f'{describe(each.dependent, context)} depends on column "{column.name}"',
            )


def _retyped(table: Table, column: Attribute, type: Type, context: TransactionContext) -> Attribute:
    if column.identity:
        require_integer_identity(type)
        change_sequence(identity_sequence(column, context.catalog), (), context, type)
    elif column.default and _is_untyped(column.default) and not column.type.is_a(type):
        column = with_default(
            column, _typed_default(table, column, column.default, context), context
        )
    stored = column.default or column.generated
    is_typed = stored and not _is_untyped(stored)
    if stored and is_typed and not _is_assignable(_read(stored, table, None, context).type, type):
        what = "default" if column.default else "generation expression"
        raise SqlError(
            SqlState.DATATYPE_MISMATCH,
            f'{what} for column "{column.name}" '
            f"cannot be cast automatically to type {type.sql_name}",
        )
    return replace(column, type=type)


def _typed_default(
    table: Table, column: Attribute, default: StoredSql, context: TransactionContext
) -> s.Spelled[s.Expression]:
    """A bare string was a value of the old type, and must not be read as one of the new."""
    type = column.type.plain
    text = codec(type).render(evaluate(_read(default, table, type, context), context))
    return source_of(f"{quote_literal(text)}::{type_name(type, context.catalog)}")


def _is_untyped(stored: StoredSql) -> bool:
    node = parse_expression(stored.text)
    return isinstance(node, s.Literal) and node.kind is s.LiteralKind.STRING


def _is_assignable(source: Type, target: Type) -> bool:
    return cast_context(source, target) in (CastContext.IMPLICIT, CastContext.ASSIGNMENT)
