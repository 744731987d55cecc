"""The table that a statement changes."""

from ....catalog.objects import Attribute, Table, View, VirtualTable
from ....values.errors import SqlError, SqlState, unsupported
from ...parse import syntax as s
from ..names.namespaces import TableNamespace
from ..names.scopes import SelectScope
from ..queries.relations import find_relation
from ..results import Command


class TargetNamespace(TableNamespace):
    """Its fields are the row as it was."""

    def __init__(self, node: s.TableRef, command: Command, select: SelectScope) -> None:
        context = select.context
        self.table = _writable(node.name, select)
        self.alias = node.alias.name if node.alias else node.name.last
        context.note_access(self.table.oid, command)
        super().__init__(self.table, self.table.columns, s.Alias(self.alias), context.resolver)

    def attribute(self, target: s.ColumnTarget) -> Attribute:
        for each in self.attributes:
            if each.name == target.name:
                return each
        qualified = target.name == self.alias and target.path
        raise SqlError(
            SqlState.UNDEFINED_COLUMN,
            f'column "{target.name}" of relation "{self.table.name}" does not exist',
            target.position,
            hint="A target column cannot be qualified with the table's name."
            if qualified
            else None,
        )


def _writable(name: s.ObjectName, select: SelectScope) -> Table:
    match find_relation(name, select.context).relation:
        case Table(query=None) as table:
            return table
        case View():
            raise unsupported("writing through a view", name.position)
        case VirtualTable():
            message = f"permission denied for table {name.last}"
            raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)
        case other:
            kind = "materialized view" if isinstance(other, Table) else type(other).__name__.lower()
            raise SqlError(SqlState.WRONG_OBJECT_TYPE, f'cannot change {kind} "{other.name}"')
