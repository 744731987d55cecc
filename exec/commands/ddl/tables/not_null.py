"""NOT NULL constraints, which have names, may be NOT VALID, and are inherited."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from .....catalog.inheritance import children_of
from .....catalog.objects import Attribute, Table
from .....planner.parse import syntax as s
from .....values.errors import SqlError, SqlState
from ...context import QueryContext
from .. import members, naming
from ..lookup import find_column
from ..stored_rows import verify_not_null


def merged(constraints: Iterable[s.NotNullConstraint]) -> list[s.NotNullConstraint]:
    """Merges a CREATE TABLE's NOT NULL constraints into one for each column, named ones first."""
    found: dict[str, s.NotNullConstraint] = {}
    for each in sorted(constraints, key=lambda it: it.name is None):
        first = found.setdefault(each.column, each)
        if each.inheritable != first.inheritable or each.name not in (None, first.name):
            message = f'conflicting not-null constraints on column "{each.column}"'
            raise SqlError(SqlState.SYNTAX_ERROR, message, each.position)
    return list(found.values())


def with_not_null(
    table: Table, node: s.NotNullConstraint, taken: Collection[str | None] = ()
) -> Table:
    """A name that is not given is none of those `taken`."""
    column = members.altered_column(table, node.column)
    if column.refuses_null:
        _require_compatible(table, column, node)
        return members.with_column(table, replace(column, not_null_local=True))
    if node.name:
        members.require_free_constraint_name(table, node.name)
    column = replace(
        column,
        not_null=node.valid,
        not_null_name=node.name or naming.not_null_name(table, column.name, taken),
        not_null_inheritable=node.inheritable,
        not_null_local=True,
    )
    return members.with_column(table, column)


def add_not_null(table: Table, node: s.NotNullConstraint, context: QueryContext) -> None:
    before = members.altered_column(table, node.column)
    context.transaction.put(table := with_not_null(table, node))
    if node.valid and not before.not_null:
        verify_not_null(table, before, context)


def set_not_null(table: Table, column: Attribute, context: QueryContext) -> None:
    """SET NOT NULL and VALIDATE CONSTRAINT."""
    if not column.refuses_null:
        add_not_null(table, s.NotNullConstraint(None, column.name), context)
    elif not column.not_null:
        context.transaction.put(table := members.with_column(table, replace(column, not_null=True)))
        verify_not_null(table, column, context)


def inherit_not_null(
    child: Table, origin: Attribute, context: QueryContext, *, is_new: bool = False
) -> None:
    """A new table has no rows, so its constraint is valid whatever its parent's is."""
    column = find_column(child, origin.name)
    node = s.NotNullConstraint(None, column.name, origin.not_null or is_new)
    if column.refuses_null:
        _require_compatible(child, column, node)
        return
    is_free = origin.not_null_name not in set(naming.constraint_names(child))
    child = with_not_null(child, replace(node, name=origin.not_null_name if is_free else None))
    context.transaction.put(
        child := members.with_column(child, replace(child.column(column.id), not_null_local=False))
    )
    if node.valid:
        verify_not_null(child, column, context)


def require_for_key(table: Table, names: Iterable[str], context: QueryContext) -> None:
    """With ONLY, the children must already have the NOT NULL of a new primary key."""
    for child in children_of(table, context.catalog):
        for column in (each for each in child.columns if each.name in names):
            if not column.refuses_null:
                raise members.column_error(
                    SqlState.INVALID_TABLE_DEFINITION, child, column, "is not marked NOT NULL"
                )
            _require_compatible(child, column, s.NotNullConstraint(None, column.name))


def _require_compatible(table: Table, column: Attribute, node: s.NotNullConstraint) -> None:
    subject = f'constraint "{column.not_null_name}" on relation "{table.name}"'
    if node.inheritable != column.not_null_inheritable:
        message = f"cannot change NO INHERIT status of NOT NULL {subject}"
    elif node.valid and not column.not_null:
        message = f"incompatible NOT VALID {subject}"
    elif node.name not in (None, column.not_null_name):
        message = f'cannot create not-null constraint "{node.name}": there is the {subject}'
    else:
        return
    raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
