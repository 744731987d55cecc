"""The actions of ALTER TABLE on one column."""

from collections.abc import Sequence
from dataclasses import replace

from .....catalog.columns import SYSTEM_COLUMNS, require_room
from .....catalog.domains import effective_default
from .....catalog.identities import identity_sequence
from .....catalog.objects import Attribute, Table
from .....catalog.routines import routine_of
from .....planner.parse import syntax as s
from .....planner.plan.evaluate import evaluate
from .....planner.plan.expressions import Call, Expr
from .....planner.plan.tree import descendants
from .....planner.validate import bind_generated
from .....values.errors import SqlError, SqlState
from .....values.volatility import Volatility
from ....transactions.context import TransactionContext
from ...context import QueryContext, SessionContext
from ..dependencies import ObjectAddress, ObjectPart, remove
from ..lookup import WithColumns, column_named, current, excuse, no_column
from ..members import altered_column, column_error, is_free_column_name, primary_key, with_column
from ..sequences import change_sequence, require_integer_identity
from ..stored_rows import formula_of, rewrite, verify_domain
from . import columns
from .constraints import without_repeated_keys
from .not_null import set_not_null
from .retype import verify_column

_NOT_READY = SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE


def add_column(table: Table, action: s.AddColumn, context: QueryContext) -> Sequence[s.Constraint]:
    """Add and fill the column, and return the constraints that it has yet to get."""
    definition = action.column
    if not is_free_column_name(table, definition.name, context, if_not_exists=action.if_not_exists):
        return ()
    require_room(table.last_column_id + 1)
    bare = columns.bare_column(table.last_column_id + 1, definition, context)
    table = replace(table, columns=(*table.columns, bare), last_column_id=bare.id)
    column = columns.with_source(table, bare, definition, context)
    _fill(table, column, context)
    table = current(table, context)
    verify_domain(table, table.column(column.id), context)
    constraints = without_repeated_keys(definition.constraints)
    if columns.is_not_null(definition) and not any(
        isinstance(it, s.NotNullConstraint) for it in constraints
    ):
        constraints.append(s.NotNullConstraint(None, column.name))
    return constraints


def _fill(table: Table, column: Attribute, context: QueryContext) -> None:
    """A default that is the same for every row is noted once, and no row is touched."""
    if stored := column.generated or effective_default(column, context.catalog):
        formula = formula_of(stored, table, column.type, context)
        if column.generated or _is_declared_volatile(value := formula(())):
            rewrite(table, with_column(table, column), {column.id: formula}, context)
            return
        column = replace(column, missing=evaluate(value, context))
    context.transaction.put(with_column(table, column))


def _is_declared_volatile(default: Expr) -> bool:
    """Here PostgreSQL calls a STABLE function once, whatever its body does."""
    functions = (it.function for it in descendants(default, Expr) if isinstance(it, Call))
    return any((routine_of(it) or it).volatility is Volatility.VOLATILE for it in functions)


def drop_column(table: Table, action: s.DropColumn, context: TransactionContext) -> None:
    if action.column in SYSTEM_COLUMNS:
        message = f'cannot drop system column "{action.column}"'
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    if column := column_named(table.columns, action.column):
        remove(
            [ObjectAddress(table.oid, ObjectPart.COLUMN, column.id)],
            context,
            cascade=action.cascade,
        )
    else:
        excuse(no_column(table, action.column), action.if_exists, context)


def set_default(relation: WithColumns, action: s.SetDefault, context: TransactionContext) -> None:
    column = altered_column(relation, action.column)
    if column.identity or column.generated:
        kind = "an identity" if column.identity else "a generated"
        raise column_error(SqlState.SYNTAX_ERROR, relation, column, f"is {kind} column")
    column = columns.with_default(column, action.default, context)
    context.transaction.put(with_column(relation, column))


def set_nullability(table: Table, action: s.SetNotNull, context: QueryContext) -> None:
    column = altered_column(table, action.column)
    if action.not_null:
        set_not_null(table, column, context)
    else:
        drop_not_null(table, column, context)


def drop_not_null(table: Table, column: Attribute, context: TransactionContext) -> None:
    if column.identity:
        raise column_error(SqlState.SYNTAX_ERROR, table, column, "is an identity column")
    if (key := primary_key(table)) and column.id in key.columns:
        message = f'column "{column.name}" is in a primary key'
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message)
    indexes = context.catalog.indexes(table.oid)
    if any(each.is_replica_identity and column.id in each.plain_columns for each in indexes):
        message = f'column "{column.name}" is in index used as replica identity'
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message)
    nullable = replace(column, not_null=False, not_null_name=None, not_null_comment=None)
    context.transaction.put(with_column(table, nullable))


def set_expression(table: Table, action: s.SetExpression, context: QueryContext) -> None:
    column = altered_column(table, action.column)
    if not column.generated:
        error = column_error(_NOT_READY, table, column, "is not a generated column")
        excuse(error, action.if_exists, context)
    elif action.expression is None:
        context.transaction.put(with_column(table, replace(column, generated=None, virtual=False)))
    else:
        stored = bind_generated(action.expression, column, table, context.catalog, context).stored
        changed = with_column(table, replace(column, generated=stored))
        formula = formula_of(stored, table, column.type, context)
        rewrite(table, changed, {column.id: formula}, context)
        verify_column(changed, column.id, context)


def add_identity(table: Table, action: s.AddIdentity, context: SessionContext) -> None:
    column = altered_column(table, action.column)
    require_integer_identity(column.type)
    if not column.not_null:
        complaint = "must be declared NOT NULL before identity can be added"
        raise column_error(_NOT_READY, table, column, complaint)
    if column.identity:
        raise column_error(_NOT_READY, table, column, "is already an identity column")
    if column.default or column.generated:
        raise column_error(_NOT_READY, table, column, "already has a default value")
    identity = action.identity
    column = columns.with_sequence(table, column, identity.kind, identity.options, context)
    context.transaction.put(with_column(table, column))


def alter_identity(table: Table, action: s.AlterIdentity, context: TransactionContext) -> None:
    column = altered_column(table, action.column)
    if not column.identity:
        raise column_error(_NOT_READY, table, column, "is not an identity column")
    if action.options:
        change_sequence(identity_sequence(column, context.catalog), action.options, context)
    if action.kind:
        context.transaction.put(with_column(table, replace(column, identity=action.kind)))


def drop_identity(table: Table, action: s.DropIdentity, context: TransactionContext) -> None:
    column = altered_column(table, action.column)
    if not column.identity:
        error = column_error(_NOT_READY, table, column, "is not an identity column")
        excuse(error, action.if_exists, context)
        return
    sequence = identity_sequence(column, context.catalog)
    context.transaction.put(with_column(table, replace(column, identity=None, default=None)))
    remove([ObjectAddress(sequence.oid)], context, cascade=False)
