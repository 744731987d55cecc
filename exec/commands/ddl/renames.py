"""ALTER ... RENAME. Objects refer to each other by id, so nothing else has to change."""

from collections.abc import Sequence
from dataclasses import replace

from ....catalog.checks import require, require_createdb, require_creating
from ....catalog.inheritance import children_of, family_of, parents_of
from ....catalog.objects import (
    Attribute,
    CatalogObject,
    Database,
    Domain,
    EnumType,
    ForeignKey,
    Index,
    Key,
    Role,
    Routine,
    Schema,
    Table,
    UserCollation,
    UserType,
)
from ....catalog.privileges import Privilege
from ....planner.parse import syntax as s
from ....values.errors import SqlError, SqlState, unsupported
from ...transactions.context import TransactionContext
from ..context import QueryContext, SessionContext
from . import domains, members, naming
from .databases import require_free_database_name, require_unused
from .dependencies import require_unheld
from .enums import redefine_enum
from .lookup import WithColumns, column_named, find_altered, not_for_kind
from .naming import (
    is_free,
    require_free_collation_name,
    require_free_signature,
    require_free_type_name,
)
from .roles import require_free_role_name, require_unreserved
from .schemas import is_free_schema_name
from .tables.descent import handed_down


def rename(command: s.Rename, context: QueryContext) -> str:
    # As in PostgreSQL, these forms do not mind what kind of relation they are given.
    is_column = command.column is not None and command.kind is not s.ObjectKind.TYPE
    is_lax = command.kind is s.ObjectKind.INDEX or is_column
    kind = s.ObjectKind.TABLE if is_lax else command.kind
    if object := find_altered(kind, command.name, context, if_exists=command.if_exists):
        if command.column is not None:
            for each in _sharing_column(object, command.column, command.name.only, context):
                _rename_column(each, command.column, command.new_name, context)
        elif command.constraint is not None and isinstance(object, Domain):
            domains.rename_constraint(object, command.constraint, command.new_name, context)
        elif command.constraint is not None:
            _rename_constraint(
                object, command.constraint, command.new_name, command.name.only, context
            )
        else:
            _rename_object(object, command.new_name, context)
    return f"ALTER {command.kind}"


def _rename_object(object: CatalogObject, name: str, context: QueryContext) -> None:
    _require_free(object, name, context)
    if isinstance(object, EnumType):
        redefine_enum(replace(object, name=name), context)
        return
    if (
        isinstance(object, Routine)
        and object.bound
        and f"{object.name}." in object.bound.text.lower()
    ):
        raise unsupported("renaming a function whose body qualifies a parameter by its name")
    context.transaction.put(replace(object, name=name))
    if isinstance(object, Index):
        table = context.catalog.catalog.require(object.table_oid, Table)
        if key := members.key_of_index(table, object.oid):
            members.require_free_constraint_name(table, name)
            context.transaction.put(members.with_constraint(table, replace(key, name=name)))


def _require_free(object: CatalogObject, name: str, context: SessionContext) -> None:
    match object:
        case Database():
            require_createdb("rename", context)
            require_free_database_name(name, context)
            if object.oid == context.session.database.oid:
                message = "current database cannot be renamed"
                raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
            require_unused(object, context)
        case Role():
            require_unreserved(object)
            if object.oid in (context.session.role.oid, context.session.session_role.oid):
                raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, "session user cannot be renamed")
            require_free_role_name(name, context)
        case Schema():
            require(context.catalog.database, context, Privilege.CREATE)
            is_free_schema_name(name, context)
        case UserCollation():
            require_creating(context.catalog.catalog.require(object.parent_oid, Schema), context)
            require_free_collation_name(object.parent_oid, name, context)
        case Routine():
            require_creating(context.catalog.catalog.require(object.parent_oid, Schema), context)
            require_free_signature(replace(object, name=name), context)
        case _:
            if not isinstance(object, UserType):
                require_creating(
                    context.catalog.catalog.require(object.parent_oid, Schema), context
                )
                is_free(object.parent_oid, name, context)
            if isinstance(object, UserType | WithColumns):
                require_free_type_name(object.parent_oid, name, context)


def _sharing_column(
    relation: CatalogObject, name: str, only: bool, context: QueryContext
) -> Sequence[CatalogObject]:
    if not isinstance(relation, Table):
        return [relation]
    family = family_of(relation, context.catalog)
    oids = {each.oid for each in family}
    parents = (it for each in family for it in parents_of(each, context.catalog))
    if (only and family[1:]) or any(
        it.oid not in oids and column_named(it.columns, name) for it in parents
    ):
        message = f'inherited column "{name}" must be renamed in its parent and all its children'
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message)
    return family


def _rename_column(
    relation: CatalogObject, old: str, new: str, context: TransactionContext
) -> None:
    if not isinstance(relation, WithColumns):
        raise not_for_kind(f'cannot rename columns of relation "{relation.name}"', relation)
    column = members.altered_column(relation, old)
    members.is_free_column_name(relation, new, context)
    require_unheld(relation, context)
    context.transaction.put(members.with_column(relation, replace(column, name=new)))


def _rename_constraint(
    table: CatalogObject, old: str, new: str, only: bool, context: QueryContext
) -> None:
    if not isinstance(table, Table):
        raise not_for_kind(f'cannot rename constraints of relation "{table.name}"', table)
    constraint = members.find_constraint(table, old)
    if isinstance(constraint, Key):
        _rename_object(context.catalog.catalog.require(constraint.index_oid, Index), new, context)
        return
    if isinstance(constraint, ForeignKey) and (table.parents or table.inherited):
        raise unsupported("renaming a foreign key of a parent or a child")
    children = children_of(table, context.catalog) if old in _inheritable_names(table) else ()
    inherited = (old in _inheritable_names(each) for each in parents_of(table, context.catalog))
    if any(inherited) or (only and children):
        message = f'inherited constraint "{old}" must be renamed in its parent and all its children'
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message)
    for each in family_of(table, context.catalog) if children else [table]:
        if old in naming.constraint_names(each):
            _rename_own_constraint(each, old, new, context)


def _inheritable_names(table: Table) -> set[str | None]:
    not_nulls = (each.not_null_name for each in table.columns if each.hands_down_not_null)
    return {*not_nulls, *handed_down(table)}


def _rename_own_constraint(table: Table, old: str, new: str, context: QueryContext) -> None:
    constraint = members.find_constraint(table, old)
    members.require_free_constraint_name(table, new)
    if isinstance(constraint, Attribute):
        context.transaction.put(members.with_column(table, replace(constraint, not_null_name=new)))
    else:
        context.transaction.put(members.with_constraint(table, replace(constraint, name=new)))
