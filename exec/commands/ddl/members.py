"""Finding and replacing the columns and constraints of a relation."""

from dataclasses import replace
from typing import TypeVar

from ....catalog.columns import SYSTEM_COLUMNS, refuse_system_name
from ....catalog.objects import Attribute, Check, ForeignKey, Key, Policy, Table, Trigger
from ....values.errors import SqlError, SqlState
from ...transactions.context import TransactionContext
from .lookup import WithColumns, column_named, excuse, find_column
from .naming import constraint_names

R = TypeVar("R", bound=WithColumns)
C = TypeVar("C", Key, Check, ForeignKey)


def with_column(relation: R, column: Attribute) -> R:
    columns = (column if each.id == column.id else each for each in relation.columns)
    return replace(relation, columns=tuple(columns))


def with_constraint(table: Table, constraint: Key | Check | ForeignKey) -> Table:
    """`constraint` replaces the one of its OID, or else is added."""
    match constraint:
        case Key():
            return replace(table, keys=_including(table.keys, constraint))
        case Check():
            return replace(table, checks=_including(table.checks, constraint))
        case ForeignKey():
            return replace(table, foreign_keys=_including(table.foreign_keys, constraint))


def _including(constraints: tuple[C, ...], new: C) -> tuple[C, ...]:
    return tuple({each.oid: each for each in (*constraints, new)}.values())


def altered_column(relation: WithColumns, name: str) -> Attribute:
    if isinstance(relation, Table) and name in SYSTEM_COLUMNS:
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, f'cannot alter system column "{name}"')
    return find_column(relation, name)


def is_free_column_name(
    relation: WithColumns, name: str, context: TransactionContext, *, if_not_exists: bool = False
) -> bool:
    if isinstance(relation, Table):
        refuse_system_name(name)
    if column_named(relation.columns, name) is None:
        return True
    message = f'column "{name}" of relation "{relation.name}" already exists'
    excuse(SqlError(SqlState.DUPLICATE_COLUMN, message), if_not_exists, context)
    return False


def find_constraint(table: Table, name: str) -> Key | Check | ForeignKey | Attribute:
    """A NOT NULL constraint is given as its column."""
    for constraint in (*table.keys, *table.checks, *table.foreign_keys):
        if constraint.name == name:
            return constraint
    for column in table.columns:
        if column.not_null_name == name:
            return column
    message = f'constraint "{name}" of relation "{table.name}" does not exist'
    raise SqlError(SqlState.UNDEFINED_OBJECT, message)


def require_free_constraint_name(table: Table, name: str) -> None:
    if name in constraint_names(table):
        message = f'constraint "{name}" for relation "{table.name}" already exists'
        raise SqlError(SqlState.DUPLICATE_OBJECT, message)


def primary_key(table: Table) -> Key | None:
    return next((each for each in table.keys if each.primary), None)


def key_of_index(table: Table, index_oid: int) -> Key | None:
    return next((each for each in table.keys if each.index_oid == index_oid), None)


def column_error(
    state: SqlState, table: WithColumns, column: Attribute, complaint: str
) -> SqlError:
    return SqlError(state, f'column "{column.name}" of relation "{table.name}" {complaint}')


def find_policy(table: Table, name: str) -> Policy:
    if policy := next((each for each in table.policies if each.name == name), None):
        return policy
    message = f'policy "{name}" for table "{table.name}" does not exist'
    raise SqlError(SqlState.UNDEFINED_OBJECT, message)


def with_policy(table: Table, new: Policy) -> Table:
    return replace(table, policies=tuple(new if it.oid == new.oid else it for it in table.policies))


def find_trigger(relation: WithColumns, name: str) -> Trigger:
    if trigger := next((each for each in relation.triggers if each.name == name), None):
        return trigger
    message = f'trigger "{name}" for table "{relation.name}" does not exist'
    raise SqlError(SqlState.UNDEFINED_OBJECT, message)


def with_trigger(relation: R, new: Trigger) -> R:
    triggers = [new, *(each for each in relation.triggers if each.oid != new.oid)]
    return replace(relation, triggers=tuple(sorted(triggers, key=lambda each: each.name)))
