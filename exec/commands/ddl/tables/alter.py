"""ALTER TABLE: the order of its actions, and those on constraints and options."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from .....catalog.checks import require_owner
from .....catalog.inheritance import children_of
from .....catalog.objects import (
    Attribute,
    CatalogObject,
    Check,
    ForeignKey,
    Index,
    Key,
    Table,
    View,
)
from .....catalog.references import objects_in
from .....planner.parse import syntax as s
from .....values.errors import SqlError, SqlState, unsupported
from ....transactions.context import TransactionContext
from ...context import QueryContext
from .. import members
from ..cluster import choose_order
from ..dependencies import ObjectAddress, ObjectPart, remove, require_unheld
from ..indexes import set_replica_identity
from ..lookup import WithColumns, current, excuse, find_altered, kind_of, not_for_kind
from ..options import storage_options
from ..stored_rows import verify_check
from ..triggers import switch_triggers
from ..views import require_checkable
from . import alter_columns, descent, inheritance
from .constraints import add_constraints
from .foreign_keys import verify_reference
from .not_null import set_not_null
from .retype import change_types


class _Stage(Enum):
    FIRST = auto()
    AFTER_TYPES = auto()
    BEFORE_CONSTRAINTS = auto()
    LAST = auto()


def alter_table(command: s.AlterTable, context: QueryContext) -> str:
    """As in PostgreSQL, actions run by kind: what is dropped goes first, wherever it is written."""
    relation = find_altered(command.kind, command.name, context, if_exists=command.if_exists)
    if isinstance(relation, Table) and not relation.query:
        actions, indexes = command.actions, context.catalog.indexes(relation.oid)
        if command.name.only:
            actions = tuple(descent.kept_from_children(relation, it, context) for it in actions)
        for action in actions:
            descent.require_own(relation, action, context, only=command.name.only)
        _alter_family(relation, actions, context, only=command.name.only)
        if relation.is_type and not current(relation, context).columns:
            raise unsupported("a composite type with no field")
        if command.name.only:
            inheritance.require_partitionable(current(relation, context), context)
        else:
            inheritance.hand_down(current(relation, context), context, indexes)
    elif isinstance(relation, Index) and isinstance(action := command.actions[0], s.Link):
        inheritance.link_indexes(relation, action, context)
    elif relation:
        for action in command.actions:
            _alter_other(
                context.catalog.catalog.require(relation.oid, CatalogObject), action, context
            )
    return f"ALTER {command.kind}"


def _alter_family(
    table: Table, actions: tuple[s.TableAction, ...], context: QueryContext, *, only: bool = False
) -> None:
    context.transaction.changes.deferral.require_settled(table, "ALTER TABLE")
    descent.require_no_key(table, actions)
    _alter_table(table, actions, context)
    for oid in [each.oid for each in children_of(table, context.catalog)]:
        child = context.catalog.catalog.require(oid, Table)
        if own := () if only else tuple(descent.actions_for(child, table, actions, context)):
            require_owner(child, context)
            _alter_family(child, own, context)
        changed = current(child, context)
        columns = tuple(
            replace(it, local=it.local and it.id <= child.last_column_id) for it in changed.columns
        )
        if (
            settled := inheritance.with_own_members(replace(changed, columns=columns), context)
        ) != changed:
            context.transaction.put(settled)


def _alter_table(table: Table, actions: tuple[s.TableAction, ...], context: QueryContext) -> None:
    retypings = [each for each in actions if isinstance(each, s.SetColumnType)]
    nodes = (node for each in retypings for node in s.walk(each))
    read_by_using = {node.parts[-1] for node in nodes if isinstance(node, s.ColumnRef)}

    def run(stage: _Stage) -> None:
        for action in actions:
            if type(action) in _ACTIONS and _stage_of(action, read_by_using) is stage:
                _ACTIONS[type(action)](current(table, context), action, context)

    run(_Stage.FIRST)
    if retypings:
        require_unheld(table, context)
        change_types(current(table, context), retypings, context)
    run(_Stage.AFTER_TYPES)
    constraints: list[s.Constraint] = []
    for action in actions:
        if isinstance(action, s.AddColumn):
            constraints += alter_columns.add_column(current(table, context), action, context)
        elif isinstance(action, s.AddConstraint):
            constraints.append(action.constraint)
    if retypings or current(table, context).last_column_id > table.last_column_id:
        _require_reshapable(current(table, context), context)
    run(_Stage.BEFORE_CONSTRAINTS)
    add_constraints(table, constraints, context)
    run(_Stage.LAST)


def _require_reshapable(table: Table, context: TransactionContext) -> None:
    if any(table.oid in objects_in(each.type) for each in table.columns):
        message = f"composite type {table.name} cannot be made a member of itself"
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message)
    require_unheld(table, context)


def _stage_of(action: s.TableAction, read_by_using: Collection[str]) -> _Stage:
    match action:
        case s.DropColumn(column) if column in read_by_using:
            return _Stage.AFTER_TYPES
        case s.DropColumn() | s.DropConstraint() | s.DropIdentity():
            return _Stage.FIRST
        case s.SetDefault(_, None) | s.SetNotNull(_, False) | s.SetExpression(_, None):
            return _Stage.FIRST
        case s.SetNotNull() | s.SetExpression():
            return _Stage.BEFORE_CONSTRAINTS
        case _:
            return _Stage.LAST


def _alter_other(
    relation: CatalogObject, action: s.TableAction, context: TransactionContext
) -> None:
    if isinstance(action, s.StorageHint):
        _take_hint(relation, action, context)
    elif isinstance(action, s.SetDefault) and isinstance(relation, View):
        alter_columns.set_default(relation, action, context)
    else:
        words = re.sub(r"\B([A-Z])", r" \1", type(action).__name__).upper()
        message = f'ALTER action {words} cannot be performed on relation "{relation.name}"'
        raise not_for_kind(message, relation)


def _take_hint(relation: CatalogObject, action: s.StorageHint, context: TransactionContext) -> None:
    if action.column and isinstance(relation, WithColumns):
        members.altered_column(relation, action.column.name)
    if action.index and all(
        it.name != action.index for it in context.catalog.indexes(relation.oid)
    ):
        message = f'index "{action.index}" for table "{relation.name}" does not exist'
        raise SqlError(SqlState.UNDEFINED_OBJECT, message)
    if action.clusters:
        choose_order(relation, action.index, context)
    if action.replica_identity:
        set_replica_identity(relation, action.replica_identity, action.index, context)
    if action.options or action.reset:
        if not isinstance(relation, WithColumns | Index):
            raise not_for_kind(f'cannot set options for relation "{relation.name}"', relation)
        kept = (each for each in relation.options if each.partition("=")[0] not in action.reset)
        options = storage_options(action.options, kind_of(relation), kept)
        context.transaction.put(relation := replace(relation, options=options))
        if isinstance(relation, View):
            require_checkable(relation, context)


def _drop_constraint(table: Table, action: s.DropConstraint, context: TransactionContext) -> None:
    try:
        constraint = members.find_constraint(table, action.name)
    except SqlError as error:
        excuse(error, action.if_exists, context)
        return
    if isinstance(constraint, Attribute):
        alter_columns.drop_not_null(table, constraint, context)
    else:
        address = ObjectAddress(table.oid, ObjectPart.CONSTRAINT, constraint.oid)
        remove([address], context, cascade=action.cascade)


def _validate(table: Table, action: s.ValidateConstraint, context: QueryContext) -> None:
    match constraint := members.find_constraint(table, action.name):
        case Check(enforced=False) | ForeignKey(enforced=False):
            message = "cannot validate NOT ENFORCED constraint"
            raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
        case Check(valid=False) | ForeignKey(valid=False):
            valid = replace(constraint, valid=True)
            table = members.with_constraint(table, valid)
            context.transaction.put(table)
            if isinstance(valid, Check):
                verify_check(table, valid, context)
            else:
                verify_reference(table, valid, context)
        case Attribute():
            set_not_null(table, constraint, context)
        case Key():
            raise SqlError(
                SqlState.WRONG_OBJECT_TYPE,
                f'cannot validate constraint "{action.name}" of relation "{table.name}"',
                detail="This operation is not supported for this type of constraint.",
            )
        case _:
            pass


def _alter_constraint(table: Table, action: s.AlterConstraint, context: TransactionContext) -> None:
    key = members.find_constraint(table, action.name)
    if isinstance(key, Attribute) and action.inheritable is not None:
        column = replace(key, not_null_inheritable=action.inheritable)
        context.transaction.put(members.with_column(table, column))
        return
    if action.inheritable is not None:
        message = (
            f'constraint "{action.name}" of relation "{table.name}" is not a not-null constraint'
        )
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, message)
    if not isinstance(key, ForeignKey):
        message = f'constraint "{action.name}" of relation "{table.name}" is not a foreign key'
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, message)
    if action.deferrable is not None:
        key = replace(
            key, deferrable=action.deferrable, initially_deferred=action.initially_deferred
        )
        context.transaction.put(table := members.with_constraint(table, key))
    if action.enforced is not None and action.enforced != key.enforced:
        key = replace(key, enforced=action.enforced, valid=action.enforced)
        table = members.with_constraint(table, key)
        context.transaction.put(table)
        verify_reference(table, key, context)


def _set_row_security(table: Table, action: s.SetRowSecurity, context: TransactionContext) -> None:
    if action.enabled is not None:
        context.transaction.put(replace(table, row_security=action.enabled))
    else:
        context.transaction.put(replace(table, forces_row_security=bool(action.forced)))


_ACTIONS: Mapping[type[s.TableAction], Callable[[Table, Any, QueryContext], None]] = {
    s.Link: inheritance.link_tables,
    s.Unlink: inheritance.unlink_tables,
    s.DropColumn: alter_columns.drop_column,
    s.SetDefault: alter_columns.set_default,
    s.SetNotNull: alter_columns.set_nullability,
    s.SetExpression: alter_columns.set_expression,
    s.AddIdentity: alter_columns.add_identity,
    s.AlterIdentity: alter_columns.alter_identity,
    s.DropIdentity: alter_columns.drop_identity,
    s.DropConstraint: _drop_constraint,
    s.ValidateConstraint: _validate,
    s.AlterConstraint: _alter_constraint,
    s.SetRowSecurity: _set_row_security,
    s.SwitchTriggers: switch_triggers,
    s.StorageHint: _take_hint,
}
"""Those that run one at a time. New columns, new constraints and new types are taken together."""
