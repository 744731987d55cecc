"""A session's transaction block: implicit, explicit or failed, with its savepoints."""

import time
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass

from ...system.monitoring import DatabaseCounts
from ...values.environment import clock
from ...values.errors import SqlError, SqlState
from ..transactions.backend import Backend
from ..transactions.conflicts import Isolation
from ..transactions.state import State
from ..transactions.transaction import Savepoint, Transaction
from .configuration import Configuration, Layers
from .interrupts import Deadline, Interrupts
from .notifications import Mailbox
from .portals import Portals


@dataclass(frozen=True, slots=True)
class _Mark:
    """The session's own transactional state at one moment."""

    settings: Layers
    portals: int
    mailbox: int


@dataclass(frozen=True, slots=True)
class _NamedSavepoint:
    name: str
    stored: Savepoint
    mark: _Mark


class TransactionBlock:
    """Begins and ends storage transactions, and keeps settings, portals and mail in step."""

    def __init__(
        self,
        backend: Backend,
        configuration: Configuration,
        portals: Portals,
        mailbox: Mailbox,
        interrupts: Interrupts,
        counts: DatabaseCounts,
    ) -> None:
        self._counts = counts
        self._backend = backend
        self._configuration = configuration
        self._portals = portals
        self._mailbox = mailbox
        self._interrupts = interrupts

        self.transaction: Transaction | None = None
        self.start_time = 0
        self.request_time: int | None = None
        """When the request came, which is the start of the first transaction that it opens."""
        self.explicit = False
        """It was opened by BEGIN, so it lasts until COMMIT or ROLLBACK."""
        self.in_script = False
        """Several statements came in one text, which makes them a block without BEGIN."""
        self.failed = False
        self.statement_count = 0
        self.commits_early = False
        """It holds a statement that must be alone, so it does not wait for a Sync."""
        self.exported: dict[str, State] = {}
        """The snapshots that other transactions may import, by name."""
        self._start = self._mark()
        self._savepoints: list[_NamedSavepoint] = []

    @property
    def status(self) -> str:
        """The transaction status of ReadyForQuery: `I`, `T` or `E`."""
        return "E" if self.failed else "T" if self.explicit else "I"

    @property
    def is_block(self) -> bool:
        is_nested = self.transaction is not None and bool(self.transaction.outer_statements)
        return self.explicit or self.in_script or is_nested

    @property
    def has_savepoints(self) -> bool:
        return bool(self._savepoints)

    def require_block(self, command: str, *, explicit: bool = False) -> None:
        if not (self.explicit if explicit else self.is_block):
            message = f"{command} can only be used in transaction blocks"
            raise SqlError(SqlState.NO_ACTIVE_SQL_TRANSACTION, message)

    def require_alone(self, command: str) -> None:
        if self.is_block or self.statement_count > 1:
            message = f"{command} cannot run inside a transaction block"
            raise SqlError(SqlState.ACTIVE_SQL_TRANSACTION, message)
        self.commits_early = True

    def require_healthy(self) -> None:
        if self.failed:
            raise SqlError(
                SqlState.IN_FAILED_SQL_TRANSACTION,
                "current transaction is aborted, commands ignored until end of transaction block",
            )

    def ensure(self) -> Transaction:
        """The current transaction, which begins now if there is none."""
        if self.transaction is None:
            self._start = self._mark()
            self._configuration.start_transaction()
            self.transaction = Transaction(self._backend)
            self.start_time = self.request_time or clock()
            self.apply_modes()
        self.request_time = None
        return self.transaction

    def apply_modes(self) -> None:
        """Give the transaction what the settings say of it."""
        settings = self._configuration.current
        transaction = self.ensure()
        transaction.isolation = Isolation(settings["transaction_isolation"])
        transaction.read_only = settings.flag("transaction_read_only")
        limit = settings.milliseconds("transaction_timeout")
        if not limit:
            self._interrupts.transaction_deadline = None
        elif self._interrupts.transaction_deadline is None:
            message = "terminating connection due to transaction timeout"
            error = SqlError(SqlState.TRANSACTION_TIMEOUT, message)
            self._interrupts.transaction_deadline = Deadline(time.monotonic() + limit / 1000, error)

    def commit(self) -> None:
        if self.transaction is None:
            return
        try:
            self._portals.prepare_commit(self._start.portals)
            self.transaction.commit()
        except Exception:
            self.rollback()
            raise
        self._counts.add("xact_commit")
        self._configuration.commit()
        self._forget()
        self._mailbox.commit()

    def commit_implicit(self) -> None:
        if not self.explicit:
            self.commit()

    def rollback(self) -> None:
        if self.transaction is not None:
            self._return_to(self._start)
            self.transaction.rollback()
            self._counts.add("xact_rollback")
            self._forget()

    def fail(self) -> None:
        """Undo at once what the error dooms, so that its locks keep nobody waiting."""
        if not self.explicit:
            self.rollback()
        elif not self.failed:
            if self._savepoints:
                self._restore(self._savepoints[-1])
            else:
                self.ensure().rollback()
                self._configuration.layers = self._start.settings
            self.failed = True

    def savepoint(self, name: str) -> None:
        self._savepoints.append(_NamedSavepoint(name, self.ensure().savepoint(), self._mark()))

    @contextmanager
    def subtransaction(self) -> Generator[None]:
        """An exception that leaves it undoes what was done in it."""
        self.savepoint("")
        own = self._savepoints[-1]
        try:
            yield
        except BaseException:
            self._restore(own)
            raise
        finally:
            self._savepoints.pop()

    def release(self, name: str) -> None:
        index = self._index_of(name)
        # Of all settings, only this one ends with the subtransaction that changed it.
        read_only = self._savepoints[index].mark.settings.current["transaction_read_only"]
        self._configuration.change({"transaction_read_only": read_only}, local=True)
        self.apply_modes()
        del self._savepoints[index:]

    def rollback_to(self, name: str) -> None:
        del self._savepoints[self._index_of(name) + 1 :]
        self._restore(self._savepoints[-1])
        self.failed = False

    def _index_of(self, name: str) -> int:
        for index in reversed(range(len(self._savepoints))):
            if self._savepoints[index].name == name:
                return index
        message = f'savepoint "{name}" does not exist'
        raise SqlError(SqlState.INVALID_SAVEPOINT_SPECIFICATION, message)

    def _restore(self, savepoint: _NamedSavepoint) -> None:
        self._return_to(savepoint.mark)
        self.ensure().rollback_to(savepoint.stored)
        self.apply_modes()

    def _mark(self) -> _Mark:
        return _Mark(self._configuration.layers, self._portals.mark(), self._mailbox.mark())

    def _return_to(self, mark: _Mark) -> None:
        self._portals.rollback_to(mark.portals)
        self._mailbox.rollback_to(mark.mailbox)
        self._configuration.layers = mark.settings

    def _forget(self) -> None:
        self.transaction = None
        self.explicit = self.failed = self.commits_early = False
        self.statement_count = 0
        self._savepoints.clear()
        self.exported.clear()
        self._interrupts.transaction_deadline = None
