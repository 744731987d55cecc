"""REINDEX and extended statistics. Each checks what it names, and has nothing else to do.

An index's data is derived from its table, and every segment has statistics of its own.
"""

from ....catalog.checks import require_owner
from ....catalog.objects import Index, Table
from ....planner.parse import syntax as s
from ....planner.validate import bind_index_expression
from ....values.errors import SqlError, SqlState
from ..context import SessionContext
from .indexes import indexed_column
from .lookup import find_relation, find_schema, not_for_kind, own_relation, wrong_kind
from .vacuum import may_maintain


def reindex(command: s.Reindex, context: SessionContext) -> str:
    kind, name, database = command.kind, command.name, context.catalog.database
    if name is None or kind is s.ObjectKind.DATABASE:
        if name and name.last != database.name:
            message = "can only reindex the currently open database"
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
        require_owner(database, context)
    elif kind is s.ObjectKind.SCHEMA:
        require_owner(find_schema(name.last, context), context)
    else:
        named = find_relation(name, context)
        if kind is s.ObjectKind.INDEX and not isinstance(named, Index):
            raise wrong_kind(named, "an index")
        table = named
        if kind is s.ObjectKind.INDEX and isinstance(named, Index):
            table = context.catalog.object(named.table_oid)
        if not isinstance(table, Table):
            raise wrong_kind(named, "a table or materialized view")
        if not may_maintain(table, context):
            message = f"permission denied for {kind.lower()} {named.name}"
            raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)
    return "REINDEX"


def statistics(command: s.StatisticsHint, context: SessionContext) -> str:
    if command.table:
        table = own_relation(command.table, context)
        require_owner(table, context)
        if not isinstance(table, Table):
            raise not_for_kind(f'cannot define statistics for relation "{table.name}"', table)
        for key in command.keys:
            if isinstance(key, str):
                indexed_column(table, key)
            else:
                bind_index_expression(key, table, context.catalog, context)
    return command.tag
