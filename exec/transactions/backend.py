"""What one session keeps in the store from one transaction to the next."""

from collections import Counter
from collections.abc import Callable

from ...catalog.objects import Table
from ...catalog.state import Catalog
from ...values.errors import SqlError, SqlState
from .locks import AdvisoryKey, LockMode, Owner, WaitPolicy
from .store import Store


class Backend:
    def __init__(self, store: Store, database_oid: int, process_id: int, builtins: Catalog) -> None:
        self.store = store
        self.database_oid = database_oid
        self.process_id = process_id
        self.builtins = builtins
        self.owner = Owner(process_id)
        self.temporary_name = f"pg_temp_{process_id}"
        self.subscription_oid = 0
        """Set in the session through which a subscription is followed."""
        self.current_values: dict[int, int] = {}
        """What `currval` gives, by the sequence's OID."""
        self.last_sequence_oid: int | None = None
        self.check_cancelled: Callable[[], None] = lambda: None
        """That of its latest statement."""
        self._advisory_locks = Counter[tuple[AdvisoryKey, LockMode]]()
        store.connected.add(self)

    def check_access(self, table: Table) -> None:
        schema = self.store.catalog.get(table.parent_oid) if table.temporary else None
        if schema and schema.name != self.temporary_name:
            message = "cannot access temporary tables of other sessions"
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)

    def discard_sequences(self) -> None:
        self.current_values.clear()
        self.last_sequence_oid = None

    def lock_advisory(
        self, key: AdvisoryKey, mode: LockMode, wait_policy: WaitPolicy | None
    ) -> bool:
        """Hold a lock until it is let go. Without `wait_policy`, give False instead of waiting."""
        if wait_policy:
            self.store.locks.acquire(self.owner, key, mode, wait_policy)
        elif not self.store.locks.try_acquire(self.owner, key, mode):
            return False
        self._advisory_locks[key, mode] += 1
        return True

    def unlock_advisory(self, key: AdvisoryKey, mode: LockMode) -> bool:
        if not self._advisory_locks[key, mode]:
            return False
        self._advisory_locks -= Counter([(key, mode)])
        self.store.locks.release(self.owner, [(key, mode)])
        return True

    def release_advisory_locks(self) -> None:
        self.store.locks.release(self.owner, self._advisory_locks.elements())
        self._advisory_locks.clear()
