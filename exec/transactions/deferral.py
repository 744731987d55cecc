"""The checks of deferred constraints, which wait for COMMIT or for SET CONSTRAINTS."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from ...catalog.objects import CatalogObject, ForeignKey, Index, Trigger
from ...values.errors import SqlError, SqlState


@dataclass(frozen=True, slots=True, eq=False)
class PendingCheck:
    key: ForeignKey | Trigger | Index
    table_oid: int
    """The table whose change called for it."""
    run: Callable[[], None]
    earlier: PendingCheck | None = field(repr=False)
    """A list that shares its tail, so that a savepoint need not copy it."""


@dataclass(frozen=True, slots=True)
class Deferral:
    """The deferred checks of a transaction. Like the rest of the write set, it is immutable."""

    all: bool | None = None
    """Whether SET CONSTRAINTS ALL last said DEFERRED."""
    named: Mapping[int, bool] = field(default_factory=dict[int, bool])
    """The same for single constraints, by OID."""
    last: PendingCheck | None = None

    def defers(self, key: ForeignKey | Trigger | Index) -> bool:
        default = key.initially_deferred if self.all is None else self.all
        return key.deferrable and self.named.get(key.oid, default)

    def adding(
        self, key: ForeignKey | Trigger | Index, table_oid: int, run: Callable[[], None]
    ) -> Deferral:
        return replace(self, last=PendingCheck(key, table_oid, run, self.last))

    def pending(self) -> Iterator[PendingCheck]:
        """The checks that still wait, in the order in which they were added."""
        checks: list[PendingCheck] = []
        check = self.last
        while check:
            checks.append(check)
            check = check.earlier
        return reversed(checks)

    def split(self) -> tuple[list[PendingCheck], Deferral]:
        """The checks of the constraints that are no longer deferred, and what is left."""
        due, rest = list[PendingCheck](), replace(self, last=None)
        for check in self.pending():
            if self.defers(check.key):
                rest = rest.adding(check.key, check.table_oid, check.run)
            else:
                due.append(check)
        return due, rest

    def require_settled(self, table: CatalogObject, command: str) -> None:
        if any(each.table_oid == table.oid for each in self.pending()):
            message = f'cannot {command} "{table.name}" because it has pending trigger events'
            raise SqlError(SqlState.OBJECT_IN_USE, message)
