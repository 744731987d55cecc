"""The errors for broken constraints, in PostgreSQL's words and with its fields."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ....catalog.objects import Attribute, Table
from ....catalog.privileges import Privilege
from ....planner.parse import quote_identifier
from ....storage.arrays import Integers, distinct, is_among, joined
from ....storage.keys import Keys
from ....values.codecs import codec
from ....values.columns import Chunk
from ....values.errors import SqlError, SqlState
from ....values.types import Type
from ...transactions.context import TransactionContext
from .batch import Batch
from .constraints import Reference, Unique

_LONGEST_VALUE = 64


@dataclass(frozen=True, slots=True)
class Violations:
    context: TransactionContext

    def null(self, table: Table, column: Attribute, batch: Batch, row: int) -> SqlError:
        message = (
            f'null value in column "{column.name}" of relation "{table.name}" '
            "violates not-null constraint"
        )
        detail = self._failing_row(table, batch, row)
        error = self._error(SqlState.NOT_NULL_VIOLATION, message, detail, table, None)
        error.column = column.name
        return error

    def check(self, table: Table, name: str, batch: Batch, row: int) -> SqlError:
        message = f'new row for relation "{table.name}" violates check constraint "{name}"'
        detail = self._failing_row(table, batch, row)
        return self._error(SqlState.CHECK_VIOLATION, message, detail, table, name)

    def outside_partition(self, table: Table, batch: Batch, row: int) -> SqlError:
        message = f'new row for relation "{table.name}" violates partition constraint'
        detail = self._failing_row(table, batch, row)
        return self._error(SqlState.CHECK_VIOLATION, message, detail, table, None)

    def no_partition(self, table: Table, batch: Batch, row: int) -> SqlError:
        assert table.partitioning
        keys = table.partitioning.keys
        ids = [each for each in keys if isinstance(each, int)]
        detail = None
        if len(ids) < len(keys):
            detail = self._failing_row(table, batch, row)
        elif self._may_show(table, ids):
            columns = list(map(table.column, ids))
            names = ", ".join(quote_identifier(each.name) for each in columns)
            texts = (_clipped(self._text(batch.columns[it.id], it.type, row)) for it in columns)
            detail = f"Partition key of the failing row contains ({names}) = ({', '.join(texts)})."
        message = f'no partition of relation "{table.name}" found for row'
        return self._error(SqlState.CHECK_VIOLATION, message, detail, table, None)

    def duplicate(self, unique: Unique, keys: Keys, position: int) -> SqlError:
        name = unique.index.name
        message = f'duplicate key value violates unique constraint "{name}"'
        key = self._index_key(unique, keys, position)
        detail = key and f"{key} already exists."
        return self._error(SqlState.UNIQUE_VIOLATION, message, detail, unique.table, name)

    def not_unique(self, unique: Unique, keys: Keys, position: int) -> SqlError:
        name = unique.index.name
        message = f'could not create unique index "{name}"'
        detail = f"{self._index_key(unique, keys, position) or 'A key'} is duplicated."
        return self._error(SqlState.UNIQUE_VIOLATION, message, detail, unique.table, name)

    def no_parent(self, reference: Reference, children: Batch, row: int) -> SqlError:
        key = self._columns(reference.child, reference.child_key.attributes, children, row)
        return self._orphan(reference, f'{key} is not present in table "{reference.parent.name}".')

    def partly_null(self, reference: Reference) -> SqlError:
        detail = "MATCH FULL does not allow mixing of null and nonnull key values."
        return self._orphan(reference, detail)

    def still_referenced(
        self, reference: Reference, parents: Batch, row: int, *, is_restricted: bool
    ) -> SqlError:
        child, name = reference.child, reference.key.name
        state, rule, verb = (
            (SqlState.RESTRICT_VIOLATION, "RESTRICT setting of foreign key", "is")
            if is_restricted
            else (SqlState.FOREIGN_KEY_VIOLATION, "foreign key", "is still")
        )
        message = (
            f'update or delete on table "{reference.parent.name}" violates {rule} '
            f'constraint "{name}" on table "{child.name}"'
        )
        key = self._columns(reference.parent, reference.parent_key.attributes, parents, row)
        detail = f'{key} {verb} referenced from table "{child.name}".'
        return self._error(state, message, detail, child, name)

    def _orphan(self, reference: Reference, detail: str) -> SqlError:
        child, name = reference.child, reference.key.name
        message = (
            f'insert or update on table "{child.name}" violates foreign key constraint "{name}"'
        )
        return self._error(SqlState.FOREIGN_KEY_VIOLATION, message, detail, child, name)

    def _error(
        self,
        state: SqlState,
        message: str,
        detail: str | None,
        table: Table,
        constraint: str | None,
    ) -> SqlError:
        schema = self.context.catalog.object(table.parent_oid)
        return SqlError(
            state,
            message,
            detail=detail,
            schema=schema and schema.name,
            table=table.name,
            constraint=constraint,
        )

    def _may_show(self, table: Table, ids: Iterable[int]) -> bool:
        """An error must not tell a role what it could not have read."""
        authority = self.context.authority
        sees_all_rows = authority.policies(table) is None
        return sees_all_rows and authority.allows_columns(table, Privilege.SELECT, ids)

    def _failing_row(self, table: Table, batch: Batch, row: int) -> str | None:
        shown = [each for each in table.columns if self._may_show(table, [each.id])]
        texts = ", ".join(_clipped(self._text(batch.columns[it.id], it.type, row)) for it in shown)
        if len(shown) == len(table.columns):
            return f"Failing row contains ({texts})."
        names = ", ".join(each.name for each in shown)
        return f"Failing row contains ({names}) = ({texts})." if shown else None

    def _columns(
        self, table: Table, attributes: Sequence[Attribute], batch: Batch, row: int
    ) -> str:
        if not self._may_show(table, (each.id for each in attributes)):
            return "Key"
        texts = (self._text(batch.columns[it.id], it.type, row) for it in attributes)
        return _key((each.name for each in attributes), texts)

    def _index_key(self, unique: Unique, keys: Keys, position: int) -> str | None:
        parts = [each.column for each in unique.index.columns]
        # No column has the id -1, so an expression takes the privilege on the table.
        if not self._may_show(unique.table, (it if isinstance(it, int) else -1 for it in parts)):
            return None
        names = (
            quote_identifier(unique.table.column(part).name) if isinstance(part, int) else part.text
            for part in parts
        )
        pairs = zip(keys.values, keys.definition.types, strict=True)
        return _key(names, (self._text(column, type, position) for column, type in pairs))

    def _text(self, column: Chunk, type: Type, row: int) -> str:
        (value,) = codec(type).from_column(column.slice(row, 1))
        return "null" if value is None else codec(type, self.context).render(value)


def affected_twice(is_merge: bool) -> SqlError:
    if is_merge:
        command, hint = "MERGE", "not more than one source row matches any one target row"
    else:
        command = "ON CONFLICT DO UPDATE"
        hint = (
            "no rows proposed for insertion within the same command have duplicate "
            "constrained values"
        )
    message = f"{command} command cannot affect row a second time"
    return SqlError(SqlState.CARDINALITY_VIOLATION, message, hint=f"Ensure that {hint}.")


def _key(names: Iterable[str], texts: Iterable[str]) -> str:
    return f"Key ({', '.join(names)})=({', '.join(texts)})"


def _clipped(text: str) -> str:
    data = text.encode()
    if len(data) <= _LONGEST_VALUE:
        return text
    return data[:_LONGEST_VALUE].decode(errors="ignore") + "..."


def require_unchanged(table: Table, ids: Integers, changes: Sequence[tuple[int, Integers]]) -> None:
    """A statement cannot write a row that one of its functions or triggers has changed."""
    changed = [each for oid, each in changes if oid == table.oid]
    if changed and is_among(ids, distinct(joined(changed))).any():
        raise SqlError(
            SqlState.TRIGGERED_DATA_CHANGE_VIOLATION,
            "tuple to be changed was already modified by an operation triggered by the current "
            "command",
            hint="Consider using an AFTER trigger instead of a BEFORE trigger.",
        )
