"""VACUUM and ANALYZE.

Statistics are exact for each segment from the moment it is written. So both statements do one job:
they fold a table's small writes into segments, and compact its deleted rows away.
"""

from collections.abc import Iterator

from ....catalog.objects import Schema, Table, VirtualTable
from ....catalog.privileges import Privilege
from ....planner.parse import syntax as s
from ....values.errors import Notice, SqlError, SqlState
from ...operators.encodings import study
from ...transactions.context import TransactionContext
from ..context import SessionContext
from .lookup import find_column, find_relation

_ANALYZE_OPTIONS = frozenset({"verbose", "skip_locked", "buffer_usage_limit"})
_VACUUM_OPTIONS = _ANALYZE_OPTIONS | {
    *("full", "freeze", "analyze", "disable_page_skipping", "index_cleanup", "process_main"),
    *("process_toast", "truncate", "parallel", "skip_database_stats", "only_database_stats"),
}


def vacuum(command: s.Vacuum, context: SessionContext) -> str:
    word = "VACUUM" if command.vacuum else "ANALYZE"
    _check_options(command, word)
    if command.vacuum:
        context.forbid_transaction_block(word)
    tables = _named_tables(command, word, context) if command.tables else _all_tables(context)
    store = context.transaction.store
    for table in list(tables):
        context.check_cancelled()
        if not may_maintain(table, context):
            message = f'permission denied to {word.lower()} "{table.name}", skipping it'
            context.notify(Notice(message, SqlState.WARNING, "WARNING"))
        elif store.catalog.get(table.oid):
            store.vacuum(table.oid)
            latest = context.transaction.snapshot.moved_to(store.state)
            # A materialized view without rows may be one that gives an error if it is read.
            if _analyzes(command) and latest.data(table.oid).row_count:
                study(latest.pieces(table), table, store.budget, context.check_cancelled)
    return word


def _analyzes(command: s.Vacuum) -> bool:
    return not command.vacuum or any(each.name == "analyze" for each in command.options)


def may_maintain(table: Table, context: TransactionContext) -> bool:
    authority = context.authority
    return authority.allows(table, Privilege.MAINTAIN) or authority.owns(context.catalog.database)


def _check_options(command: s.Vacuum, word: str) -> None:
    for option in command.options:
        if option.name not in (_VACUUM_OPTIONS if command.vacuum else _ANALYZE_OPTIONS):
            message = f'unrecognized {word} option "{option.name}"'
            raise SqlError(SqlState.SYNTAX_ERROR, message, option.position)

    if not _analyzes(command) and any(columns for _, columns in command.tables):
        message = "ANALYZE option must be specified when a column list is provided"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)


def _named_tables(command: s.Vacuum, word: str, context: TransactionContext) -> Iterator[Table]:
    for name, columns in command.tables:
        relation = find_relation(name, context)
        if not isinstance(relation, Table | VirtualTable):
            message = f'skipping "{relation.name}" --- cannot {word.lower()} non-tables'
            context.notify(Notice(message, SqlState.WARNING, "WARNING"))
            continue
        if len({find_column(relation, each).id for each in columns}) < len(columns):
            message = f'a column of relation "{relation.name}" appears more than once'
            raise SqlError(SqlState.DUPLICATE_COLUMN, message)
        if isinstance(relation, Table):
            yield relation


def _all_tables(context: SessionContext) -> Iterator[Table]:
    catalog = context.catalog.catalog
    for schema in catalog.children(context.session.database.oid):
        if isinstance(schema, Schema) and not schema.temporary:
            yield from (each for each in catalog.children(schema.oid) if isinstance(each, Table))
