"""What code that reads or changes a transaction needs from the running statement."""

from typing import Protocol, cast

from ...catalog.authority import Authority
from ...catalog.search import SnapshotReader
from ...values.environment import Environment, require_session
from .transaction import Transaction


class TransactionContext(Environment, Protocol):
    """If the statement raises, the session undoes whatever it did.

    A session's statements run one at a time, but not always on the same thread.
    """

    @property
    def transaction(self) -> Transaction: ...

    @property
    def catalog(self) -> SnapshotReader:
        """The statement's snapshot, with every catalog change of its transaction so far."""
        ...

    @property
    def authority(self) -> Authority:
        """What the current role may do now."""
        ...


def context_of(environment: Environment) -> TransactionContext:
    """The statement behind a contextual function's `CallSite.environment`."""
    require_session(environment)
    return cast(TransactionContext, environment)
