"""The table of a COPY, and the columns that it and its options name."""

from collections.abc import Sequence

from ....catalog.objects import Attribute, Table, VirtualTable
from ....formats.copy.options import ColumnChoice
from ....planner.parse import syntax as s
from ....values.errors import SqlError, SqlState
from ...transactions.context import TransactionContext
from ..ddl.lookup import find_column, find_relation, kind_of


def copied_table(
    name: s.ObjectName, context: TransactionContext, *, loads: bool
) -> Table | VirtualTable:
    relation = find_relation(name, context)
    if isinstance(relation, VirtualTable) or (
        isinstance(relation, Table) and not (loads and relation.query)
    ):
        return relation
    raise SqlError(
        SqlState.WRONG_OBJECT_TYPE,
        f'cannot copy {"to" if loads else "from"} {kind_of(relation).lower()} "{relation.name}"',
        hint=None if loads else "Try the COPY (SELECT ...) TO variant.",
    )


def copied_columns(table: Table | VirtualTable, names: Sequence[str]) -> tuple[Attribute, ...]:
    """The columns in `names`, or if there are none, all that are not generated."""
    if not names:
        return tuple(each for each in table.columns if not each.generated)
    columns: list[Attribute] = []
    for name in names:
        column = find_column(table, name)
        if column.generated:
            raise SqlError(
                SqlState.INVALID_COLUMN_REFERENCE,
                f'column "{name}" is a generated column',
                detail="Generated columns cannot be used in COPY.",
            )
        if column in columns:
            raise SqlError(SqlState.DUPLICATE_COLUMN, f'column "{name}" specified more than once')
        columns.append(column)
    return tuple(columns)


def chosen(
    option: str, choice: ColumnChoice, copied: Sequence[str], table: Table | VirtualTable | None
) -> list[bool]:
    """For each of the `copied` columns, whether a FORCE option names it."""
    if table and choice:
        copied_columns(table, choice)
    for name in choice or ():
        if name not in copied:
            if table is None:
                raise SqlError(SqlState.UNDEFINED_COLUMN, f'column "{name}" does not exist')
            message = f'{option} column "{name}" not referenced by COPY'
            raise SqlError(SqlState.INVALID_COLUMN_REFERENCE, message)
    return [choice is None or name in choice for name in copied]
