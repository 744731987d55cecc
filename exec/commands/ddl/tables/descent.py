"""What an ALTER TABLE means for the table's children, and what a child may not change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .....catalog.inheritance import children_of, parents_of
from .....catalog.objects import Index, Table
from .....planner.parse import syntax as s
from .....values.errors import SqlError, SqlState, unsupported
from ...context import QueryContext
from ..lookup import column_named
from .columns import is_serial
from .not_null import require_for_key
from .partitions import is_keyed_by_row, key_columns


def _refusal(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_TABLE_DEFINITION, message)


def require_own(table: Table, action: s.TableAction, context: QueryContext, *, only: bool) -> None:
    """Refuse an action that would make a table unlike its parents or its children."""
    parents = parents_of(table, context.catalog)
    match action:
        case s.DropColumn(name) | s.SetColumnType(name):
            require_own_column(table, name, context)
        case s.SetNotNull(name, False):
            if any(
                it.name == name and it.hands_down_not_null
                for each in parents
                for it in each.columns
            ):
                raise _refusal(f'column "{name}" is marked NOT NULL in parent table')
        case s.DropConstraint(name):
            if any(name in handed_down(each) for each in parents):
                raise _refusal(
                    f'cannot drop inherited constraint "{name}" of relation "{table.name}"'
                )
            key = next((each for each in table.keys if each.name == name), None)
            if key and context.catalog.catalog.require(key.index_oid, Index).parent_index:
                raise _refusal(
                    f'cannot drop inherited constraint "{name}" of relation "{table.name}"'
                )
            for column in (each for each in table.columns if each.not_null_name == name):
                require_own(table, s.SetNotNull(column.name, False), context, only=only)
        case s.AddConstraint(s.KeyConstraint(columns=names, primary=True)) if only:
            require_for_key(table, names, context)
        case s.SetExpression(name, None) if any(column_named(it.columns, name) for it in parents):
            raise _refusal("cannot drop generation expression from inherited column")
        case s.AlterConstraint(name, inheritable=False):
            for column in (each for each in table.columns if each.not_null_name == name):
                require_own(table, s.SetNotNull(column.name, False), context, only=only)
        case s.AddIdentity() | s.AlterIdentity() | s.DropIdentity() if table.is_partition:
            raise _refusal("cannot change the identity of a column of a partition")
        case s.AddColumn() if table.is_partition:
            raise SqlError(SqlState.WRONG_OBJECT_TYPE, "cannot add column to a partition")
        case _:
            pass
    match action:
        case (
            s.AddColumn()
            | s.SetColumnType()
            | s.AddConstraint(
                s.CheckConstraint(inheritable=True) | s.NotNullConstraint(inheritable=True)
            )
        ):
            must_descend = True
        case _:
            must_descend = isinstance(action, s.DropColumn) and table.partitioning is not None
    if only and must_descend and children_of(table, context.catalog):
        raise _refusal("this change must be made to the child tables too, so it cannot have ONLY")


def kept_from_children(table: Table, action: s.TableAction, context: QueryContext) -> s.TableAction:
    """With ONLY, SET NOT NULL on a parent makes a constraint that is not inherited."""
    if isinstance(action, s.SetNotNull) and action.not_null and children_of(table, context.catalog):
        column = column_named(table.columns, action.column)
        if column and not column.refuses_null:
            return s.AddConstraint(s.NotNullConstraint(None, column.name, inheritable=False))
    return action


def require_own_column(table: Table, name: str, context: QueryContext) -> None:
    if any(column_named(each.columns, name) for each in parents_of(table, context.catalog)):
        raise _refusal(f'cannot change inherited column "{name}"')


def require_no_key(table: Table, actions: Sequence[s.TableAction]) -> None:
    keys = {each.name for each in key_columns(table)}
    for each in actions:
        if isinstance(each, s.AddColumn) and is_keyed_by_row(table):
            raise _refusal(f'cannot add a column to "{table.name}", whose row is its partition key')
        if isinstance(each, s.DropColumn | s.SetColumnType) and each.column in keys:
            raise _refusal(
                f'cannot change column "{each.column}" of the partition key of "{table.name}"'
            )


def handed_down(parent: Table) -> set[str]:
    """The names of the checks and foreign keys that its children have copies of."""
    keys = parent.foreign_keys if parent.partitioning else ()
    return {each.name for each in (*keys, *(it for it in parent.checks if it.inheritable))}


def actions_for(
    child: Table, parent: Table, actions: Sequence[s.TableAction], context: QueryContext
) -> Iterator[s.TableAction]:
    """`parent` is as it was before them. New constraints are handed down afterwards."""
    others = [each for each in parents_of(child, context.catalog) if each.oid != parent.oid]
    dropped = {each.column for each in actions if isinstance(each, s.DropColumn)}

    def loses(name: str) -> bool:
        column = column_named(child.columns, name)
        if not (column and name in dropped and column_named(parent.columns, name)):
            return False
        is_kept = column.local or any(column_named(each.columns, name) for each in others)
        return child.is_partition or not is_kept

    for action in actions:
        match action:
            case s.AddColumn(column):
                if column_named(parent.columns, column.name) and column.name not in dropped:
                    continue
                is_own = column_named(child.columns, column.name) and not loses(column.name)
                if column.identity or is_serial(column) or is_own:
                    raise unsupported(
                        "adding to a parent a serial or identity column, or a child's own,"
                    )
                yield s.AddColumn(replace(column, not_null=None, constraints=()))
            case s.DropColumn(name) if loses(name):
                yield action
            case s.DropConstraint(name) if name in handed_down(parent):
                is_own = any(each.name == name and each.local for each in child.checks)
                if child.is_partition or not (
                    is_own or any(name in handed_down(it) for it in others)
                ):
                    yield replace(action, if_exists=True)
            case s.DropConstraint(name) | s.ValidateConstraint(name):
                is_kept = isinstance(action, s.ValidateConstraint)
                named = (each for each in parent.columns if each.not_null_name == name)
                own = [s.SetNotNull(each.name, is_kept) for each in named]
                yield from actions_for(child, parent, own, context)
            case s.SetNotNull(name, is_kept):
                origin, column = (column_named(each.columns, name) for each in (parent, child))
                if origin and column and origin.hands_down_not_null:
                    is_shared = any(
                        it.name == name and it.hands_down_not_null
                        for of in others
                        for it in of.columns
                    )
                    if is_kept or child.is_partition or not (column.not_null_local or is_shared):
                        yield action
            case s.SetColumnType(name) if any(column_named(each.columns, name) for each in others):
                raise _refusal(f'cannot alter inherited column "{name}" of relation "{child.name}"')
            case s.SetColumnType() | s.SetDefault() | s.SetExpression():
                yield action
            case s.SwitchTriggers(name=name) if child.is_partition:
                if name is None or any(
                    each.name == name and each.inherited for each in child.triggers
                ):
                    yield action
            case _:
                pass
