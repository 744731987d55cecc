"""What a transaction is told when another has changed what it relies on."""

from enum import StrEnum

from ...values.errors import SqlError, SqlState


class StaleSnapshot(SqlError):
    """The statement should be planned and run again, after `Transaction.restart_statement`."""


class Isolation(StrEnum):
    READ_UNCOMMITTED = "read uncommitted"
    READ_COMMITTED = "read committed"
    REPEATABLE_READ = "repeatable read"
    SERIALIZABLE = "serializable"

    @property
    def keeps_snapshot(self) -> bool:
        """All statements of a transaction read the same snapshot."""
        return self is Isolation.REPEATABLE_READ or self is Isolation.SERIALIZABLE

    def conflict(self, cause: str = "concurrent update") -> SqlError:
        kind = SqlError if self.keeps_snapshot else StaleSnapshot
        return kind(SqlState.SERIALIZATION_FAILURE, f"could not serialize access due to {cause}")
