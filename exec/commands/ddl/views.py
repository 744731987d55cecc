"""CREATE VIEW."""

from dataclasses import replace

from ....catalog.checks import require_owner, require_usable
from ....catalog.objects import Attribute, StoredSql, View
from ....catalog.privileges import Creatable
from ....planner.deparse.names import type_name
from ....planner.parse import syntax as s
from ....planner.validate import bind_query, check_option_of, writable_columns
from ....values.errors import Notice, SqlError, SqlState
from ...transactions.context import TransactionContext
from ..context import SessionContext
from ..views.creating import redefine_above
from .attributes import result_attributes
from .defaults import initial_acl
from .lookup import wrong_kind
from .naming import is_free, require_free_type_name, schema_for
from .options import storage_options


def create_view(command: s.CreateView, context: SessionContext) -> str:
    bound = bind_query(command.query, context.catalog, context)
    name, temporary = command.name.last, command.temporary
    if not temporary and _uses_temporary_object(bound.stored, context):
        context.notify(Notice(f'view "{name}" will be a temporary view'))
        temporary = True
    schema = schema_for(command.name, context, temporary=temporary)
    columns = result_attributes(bound.columns, command.columns, context.catalog, is_view=True)
    options = storage_options(command.options, s.ObjectKind.VIEW)

    old = context.catalog.catalog.relation(schema.oid, name) if command.replace else None
    if old is None:
        is_free(schema.oid, name, context)
        require_free_type_name(schema.oid, name, context)
        old = View(
            oid=context.transaction.new_oid(),
            name=name,
            parent_oid=schema.oid,
            owner_oid=context.session.role.oid,
            acl=initial_acl(Creatable.RELATION, schema, context.session.role.oid, context),
            columns=(),
            query=bound.stored,
            temporary=schema.temporary,
        )
    require_owner(old, context)
    require_usable((each.type for each in columns), context)
    if not isinstance(old, View):
        raise wrong_kind(old, "a view")
    columns = _extended(old.columns, columns, context)
    view = replace(old, columns=columns, query=bound.stored, options=options)
    context.transaction.put(view)
    require_checkable(view, context)
    if view.query != old.query:
        redefine_above(view, context)
    return "CREATE VIEW"


def require_checkable(view: View, context: TransactionContext) -> None:
    if check_option_of(view) and not writable_columns(view, context.catalog):
        message = "WITH CHECK OPTION is supported only on automatically updatable views"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)


def _uses_temporary_object(stored: StoredSql, context: TransactionContext) -> bool:
    catalog = context.catalog.catalog
    used = filter(None, (catalog.get(name.oid) for name in stored.names))
    return any(map(catalog.is_temporary, used))


def _extended(
    old: tuple[Attribute, ...], new: tuple[Attribute, ...], context: TransactionContext
) -> tuple[Attribute, ...]:
    """Other views rely on a view's columns, so a new query may only add to them."""
    if len(new) < len(old):
        raise SqlError(SqlState.INVALID_TABLE_DEFINITION, "cannot drop columns from view")
    for before, after in zip(old, new, strict=False):
        if before.name != after.name:
            raise SqlError(
                SqlState.INVALID_TABLE_DEFINITION,
                f'cannot change name of view column "{before.name}" to "{after.name}"',
                hint="Use ALTER VIEW ... RENAME COLUMN ... to change name of view column instead.",
            )
        if before.type == after.type and before.collation != after.collation:
            message = f'cannot change collation of view column "{before.name}"'
            raise SqlError(SqlState.INVALID_TABLE_DEFINITION, message)
        if (before.type, before.type.domains) != (after.type, after.type.domains):
            was, now = (type_name(it.type, context.catalog) for it in (before, after))
            raise SqlError(
                SqlState.INVALID_TABLE_DEFINITION,
                f'cannot change data type of view column "{before.name}" from {was} to {now}',
            )
    return old + new[len(old) :]
