"""TRUNCATE."""

from .....catalog.checks import require, require_owner
from .....catalog.inheritance import family_of, references_to
from .....catalog.objects import Event, Table
from .....catalog.privileges import Privilege
from .....planner.parse import syntax as s
from .....values.errors import Notice, SqlError, SqlState
from ....transactions.context import TransactionContext
from ...writes.triggers import Triggers
from ..lookup import own_relation, wrong_kind
from ..sequences import owned_sequences


def truncate(command: s.Truncate, context: TransactionContext) -> str:
    named = [(_table(name, context), name.only) for name in command.tables]
    if any(only and table.partitioning for table, only in named):
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, "cannot truncate only a partitioned table")
    heirs = [it for each, only in named if not only for it in family_of(each, context.catalog)[1:]]
    tables = list({each.oid: each for each in (*(it for it, _ in named), *heirs)}.values())
    for table in tables:
        if table not in heirs:
            require(table, context, Privilege.TRUNCATE)
        for child, _ in references_to(table, context.catalog):
            if child not in tables:
                if not command.cascade:
                    raise _referenced(table, child)
                context.notify(Notice(f'truncate cascades to table "{child.name}"'))
                tables.append(child)
    for table in tables:
        Triggers(table, Event.TRUNCATE, (), context).begin()
    for table in tables:
        context.transaction.changes.deferral.require_settled(table, "TRUNCATE")
        context.transaction.truncate(table)
        for sequence in owned_sequences(table.oid, context) if command.restart_identity else ():
            require_owner(sequence, context)
            context.transaction.sequences.restart(sequence, sequence.start)
    return "TRUNCATE TABLE"


def _table(name: s.ObjectName, context: TransactionContext) -> Table:
    table = own_relation(name, context)
    if not isinstance(table, Table) or table.query:
        raise wrong_kind(table, "a table")
    return table


def _referenced(table: Table, child: Table) -> SqlError:
    return SqlError(
        SqlState.FEATURE_NOT_SUPPORTED,
        "cannot truncate a table referenced in a foreign key constraint",
        detail=f'Table "{child.name}" references "{table.name}".',
        hint=f'Truncate table "{child.name}" at the same time, or use TRUNCATE ... CASCADE.',
    )
