"""Adding a constraint to a table, whose rows must meet it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from .....catalog.objects import Attribute, Check, Index, IndexColumn, Key, Table
from .....planner.parse import parse_expression
from .....planner.parse import syntax as s
from .....planner.validate import bind_check
from .....values.errors import Notice, SqlError, SqlState
from ....transactions.context import TransactionContext
from ...context import QueryContext
from .. import indexes, members, naming
from ..lookup import column_named, current, wrong_kind
from ..naming import is_free
from ..stored_rows import verify_check
from .foreign_keys import add_foreign_key
from .not_null import add_not_null

_ORDER = (s.NotNullConstraint, s.CheckConstraint, s.KeyConstraint, s.ForeignKeyConstraint)


def add_constraints(
    table: Table, constraints: Sequence[s.Constraint], context: QueryContext
) -> None:
    """Keys come before foreign keys, which may refer to them."""
    for constraint in sorted(constraints, key=lambda each: _ORDER.index(type(each))):
        _add(current(table, context), constraint, context)


def without_repeated_keys(constraints: Sequence[s.Constraint]) -> list[s.Constraint]:
    """Within one definition, a unique key that repeats another key only lends it its name."""
    keys = [each for each in constraints if isinstance(each, s.KeyConstraint)]
    kept: list[s.KeyConstraint] = []
    for key in sorted(keys, key=lambda each: not each.primary):
        if key.using_index:
            message = "cannot use an existing index in CREATE TABLE"
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, key.position)
        same = (
            at for at, it in enumerate(kept) if replace(it, name=key.name, primary=False) == key
        )
        if (position := next(same, None)) is None:
            kept.append(key)
        else:
            kept[position] = replace(kept[position], name=kept[position].name or key.name)
    return [*kept, *(each for each in constraints if not isinstance(each, s.KeyConstraint))]


def _add(table: Table, constraint: s.Constraint, context: QueryContext) -> None:
    match constraint:
        case s.NotNullConstraint():
            add_not_null(table, constraint, context)
        case s.CheckConstraint():
            _add_check(table, constraint, context)
        case s.KeyConstraint():
            _add_key(table, constraint, context)
        case s.ForeignKeyConstraint():
            add_foreign_key(table, constraint, context)


def _add_check(table: Table, node: s.CheckConstraint, context: QueryContext) -> None:
    bound = bind_check(node.condition, table, context.catalog, context)
    words = [each.name for each in table.columns if bound.columns == (each.id,)]
    name = node.name or naming.constraint_name(table, words, "check", context)
    for each in table.checks:
        is_inherited = each.name == name and not each.local
        if is_inherited and parse_expression(each.condition.text) == node.condition.node:
            context.transaction.put(members.with_constraint(table, replace(each, local=True)))
            return
    members.require_free_constraint_name(table, name)
    enforced = node.enforced is not False
    valid = node.valid and enforced
    check = Check(context.transaction.new_oid(), name, bound.stored, valid, enforced=enforced)
    check = replace(check, inheritable=node.inheritable)
    context.transaction.put(members.with_constraint(table, check))
    if check.valid:
        verify_check(table, check, context)


def _add_key(table: Table, node: s.KeyConstraint, context: QueryContext) -> None:
    if node.using_index:
        index = _adopted_index(table, node, node.using_index, context)
    else:
        index = _new_index(table, node, context)
    index = replace(index, deferrable=node.deferrable, initially_deferred=node.initially_deferred)
    attach_key(table, index, context, primary=node.primary)


def attach_key(
    table: Table,
    index: Index,
    context: QueryContext,
    *,
    primary: bool,
    comment: str | None = None,
) -> None:
    """Put a unique index, and a key of the same name that stands on it."""
    if primary and members.primary_key(table):
        message = f'multiple primary keys for table "{table.name}" are not allowed'
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message)
    members.require_free_constraint_name(table, index.name)
    columns = index.plain_columns
    indexes.add_index(index, context)
    for id in columns if primary else ():
        add_not_null(table, s.NotNullConstraint(None, table.column(id).name), context)
        table = current(table, context)
    oid = context.transaction.new_oid()
    key = Key(
        oid,
        index.name,
        columns,
        index.oid,
        primary,
        index.nulls_distinct,
        comment,
        index.deferrable,
    )
    context.transaction.put(members.with_constraint(table, key))


def key_name(
    table: Table, columns: Iterable[str], context: TransactionContext, *, primary: bool
) -> str:
    if primary:
        return naming.relation_name(table, (), "pkey", context)
    return naming.relation_name(table, naming.numbered_apart(columns), "key", context)


def _new_index(table: Table, node: s.KeyConstraint, context: TransactionContext) -> Index:
    columns = [_key_column(table, name, node) for name in node.columns]
    include = [_key_column(table, name, node) for name in node.include]
    for position, column in enumerate(columns):
        if column in columns[:position]:
            kind = "primary key" if node.primary else "unique"
            message = f'column "{column.name}" appears twice in {kind} constraint'
            raise SqlError(SqlState.DUPLICATE_COLUMN, message, node.position)
        indexes.require_ordered(column.type)
    indexes.require_narrow(len(columns) + len(include))
    name = node.name or key_name(table, node.columns + node.include, context, primary=node.primary)
    is_free(table.parent_oid, name, context)
    return Index(
        oid=context.transaction.new_oid(),
        name=name,
        parent_oid=table.parent_oid,
        owner_oid=table.owner_oid,
        table_oid=table.oid,
        columns=tuple(IndexColumn(each.id) for each in columns),
        include=tuple(each.id for each in include),
        unique=True,
        nulls_distinct=node.nulls_distinct,
    )


def _key_column(table: Table, name: str, node: s.KeyConstraint) -> Attribute:
    if column := column_named(table.columns, name):
        return column
    message = f'column "{name}" named in key does not exist'
    raise SqlError(SqlState.UNDEFINED_COLUMN, message, node.position)


def _adopted_index(
    table: Table, node: s.KeyConstraint, name: str, context: TransactionContext
) -> Index:
    index = context.catalog.catalog.relation(table.parent_oid, name)
    if index is None:
        raise SqlError(SqlState.UNDEFINED_OBJECT, f'index "{name}" does not exist', node.position)
    if not isinstance(index, Index):
        raise wrong_kind(index, "an index")
    if index.table_oid != table.oid or members.key_of_index(table, index.oid):
        message = f'index "{name}" belongs to another table or constraint'
        raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message, node.position)
    is_reordered = any(each.descending or each.nulls_first for each in index.columns)
    if not index.unique or not index.plain_columns or is_reordered:
        raise wrong_kind(index, "a unique index on plain ascending columns, without a predicate")
    if node.primary and not index.nulls_distinct:
        message = "primary keys cannot use NULLS NOT DISTINCT indexes"
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message)
    if node.name is None or node.name == name:
        return index
    is_free(table.parent_oid, node.name, context)
    context.notify(
        Notice(
            f'ALTER TABLE / ADD CONSTRAINT USING INDEX will rename index "{name}" to "{node.name}"'
        )
    )
    return replace(index, name=node.name)
