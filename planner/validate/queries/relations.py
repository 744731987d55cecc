"""The namespace of a table, a view or a subquery."""

from collections.abc import Iterable
from dataclasses import replace

from ....catalog.objects import (
    Attribute,
    Index,
    PolicyCommand,
    Provided,
    Table,
    View,
    refuse_composite,
)
from ....values.codecs import codec
from ....values.errors import SqlError, SqlState, unsupported
from ....values.types import BOOL
from ...parse import syntax as s
from ...plan.expressions import Column, Ref
from ...plan.operators import Plan, Values
from ..building import barrier
from ..context import Context
from ..dispatch import validate_rows
from ..names.namespaces import (
    QueryNamespace,
    ScopeField,
    SourceNamespace,
    TableNamespace,
    TransitionNamespace,
    ViewNamespace,
    aliased,
    full_scan,
)
from ..names.scopes import CatalogScope, SelectScope
from ..resolver import FoundRelation
from ..results import Command
from ..rows import OpenQuery
from ..stored.names import pinned_context, stored_query
from ..stored.policies import RowSecurity
from ..stored.reading import define_virtual
from .locking import locking_of
from .sampling import sample_condition

_NAMES_SHOWN = 30


def find_relation(name: s.ObjectName, context: Context) -> FoundRelation:
    found = context.resolver.relation(name.parts)
    if found is None:
        message, hint = f'relation "{name}" does not exist', _served_tables(context)
        raise SqlError(SqlState.UNDEFINED_TABLE, message, name.position, hint=hint)
    refuse_composite(found.relation)
    return found


def _served_tables(context: Context) -> str | None:
    """Nobody chose the names of the tables that files gave, so they are easy to get wrong."""
    catalog = context.resolver.catalog
    inside = catalog.children(public.oid) if (public := catalog.schema("public")) else ()
    names = sorted(
        it.name for it in inside if isinstance(it, Table) and isinstance(it.source, Provided)
    )
    more = f" and {len(names) - _NAMES_SHOWN} more" * (len(names) > _NAMES_SHOWN)
    return (
        f"The tables served in place are {', '.join(names[:_NAMES_SHOWN])}{more}."
        if names
        else None
    )


def relation_namespace(node: s.TableRef, select: SelectScope) -> SourceNamespace:
    common_table = select.common_table(node.name.last) if len(node.name.parts) == 1 else None
    namespace = common_table.reference(node) if common_table else _stored(node, select)
    if node.sample:
        if not (isinstance(namespace, TableNamespace) and isinstance(namespace.relation, Table)):
            message = "TABLESAMPLE clause can only be applied to tables and materialized views"
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
        namespace.sample = sample_condition(node.sample, namespace.row_id(), select)
    return namespace


def _stored(node: s.TableRef, select: SelectScope) -> SourceNamespace:
    context, alias = select.context, node.alias or s.Alias(node.name.last)
    if transition := context.transition_table(node.name):
        return TransitionNamespace(alias.name, *full_scan(transition, alias.name, alias))
    found = find_relation(node.name, context)
    relation = found.relation
    read = context.note_access(relation.oid, Command.SELECT)
    match relation:
        case Index():
            raise SqlError(
                SqlState.WRONG_OBJECT_TYPE,
                f'cannot open relation "{relation.name}"',
                detail="This operation is not supported for indexes.",
            )
        case View():
            return _view(relation, found.attributes, alias, select).report_to(read)
        case _:
            table = TableNamespace(
                relation, found.attributes, alias, context.resolver, only=node.name.only
            )
            define_virtual(table, context)
            if security := RowSecurity.of(relation, context):
                locks = [PolicyCommand.UPDATE] if locking_of(alias.name, select) else []
                table.guard = security.shows(table.current_row(), [*locks, PolicyCommand.SELECT])
            return table.report_to(read)


def _view(
    view: View, attributes: tuple[Attribute, ...], alias: s.Alias, select: SelectScope
) -> ViewNamespace:
    if select.context.transcript:
        # Printing needs only its columns. So a view that reads itself does not stop a dump.
        empty = Values(tuple(Column.new(each.name, each.type) for each in view.columns), ())
        return ViewNamespace(view, attributes, alias, empty, select.context.resolver)
    context = view_context(view, select.context)
    query = stored_query(view.query)
    if locking := locking_of(alias.name, select):
        query = replace(query, locking=query.locking + locking)
        select.context.note_access(view.oid, Command.UPDATE)
    try:
        plan = validate_rows(query, CatalogScope(context)).plan(context)
    except SqlError as error:
        error.position = None  # It points into the view's text, and not into the statement's.
        raise
    if len(plan.output) != len(view.columns):
        raise unsupported(f'view "{view.name}", which expands a row that has since changed shape,')
    plan = fenced(plan, [view])
    return ViewNamespace(view, attributes, alias, plan, select.context.resolver)


def view_context(view: View, outer: Context) -> Context:
    if view.oid in outer.open_views:
        message = f'infinite recursion detected in rules for relation "{view.name}"'
        raise SqlError(SqlState.INVALID_OBJECT_DEFINITION, message)
    context = pinned_context(view.query, outer)
    role_oid = None if _is_on("security_invoker", view) else view.owner_oid
    return replace(context, role_oid=role_oid, open_views=(*outer.open_views, view.oid))


def fenced(plan: Plan, views: Iterable[View]) -> Plan:
    is_barrier = any(_is_on("security_barrier", each) for each in views)
    return barrier(plan) if is_barrier else plan


def _is_on(option: str, view: View) -> bool:
    given = (each.partition("=") for each in view.options)
    return any(name == option and codec(BOOL).parse(value) for name, _, value in given)


def query_namespace(rows: OpenQuery, alias: s.Alias | None, context: Context) -> QueryNamespace:
    plan = rows.plan(context)
    names = aliased([each.name for each in rows.targets], alias)
    fields = [
        ScopeField(name, Ref(column), target.origin)
        for name, column, target in zip(names, plan.output, rows.targets, strict=True)
    ]
    return QueryNamespace(alias and alias.name, fields, plan)
