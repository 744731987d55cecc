"""What one statement knows of the tables whose rows are not in the store."""

from collections.abc import Sequence

from ...catalog.objects import Files, Table
from ...catalog.reader import TableStatistics
from ...values.types import Field
from ..commands.context import SessionContext


class ExternalTables:
    __slots__ = ("_context", "_file_tables")

    def __init__(self, context: SessionContext) -> None:
        self._context = context
        self._file_tables: dict[int, Table] = {}

    def file_table(self, files: Files, columns: Sequence[Field], is_vouched: bool) -> Table:
        context, external = self._context, self._context.session.external
        if not is_vouched:
            external.allowed.require_role(context.authority)
            columns = external.describe(files, context, external.allowed.check, columns)
        table = external.file_table(files, columns)
        self._file_tables[table.oid] = table
        return table

    def statistics(self, oid: int) -> TableStatistics:
        """The statistics of any relation, stored or external."""
        context = self._context
        snapshot = context.transaction.snapshot
        table = snapshot.catalog.get(oid) or self._file_tables.get(oid)
        if isinstance(table, Table) and table.source:
            return context.session.external.provider(table).statistics(context)
        return snapshot.statistics(oid)
