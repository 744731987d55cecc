"""One transaction: its statements' snapshots, its savepoints, its locks and its end."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from threading import get_ident

from ...catalog.incremental import views_over
from ...catalog.objects import CatalogObject, Schema, Table
from ...catalog.state import Catalog
from ...storage.segment import Columns
from ...values.errors import SqlError, SqlState
from . import definitions
from .backend import Backend
from .changes import NO_CHANGES, Changes
from .commit import apply_on_commit, commit_changes, require_current
from .conflicts import Isolation, StaleSnapshot
from .deferral import Deferral
from .locks import LockMode, Owner, Target, WaitPolicy
from .row_locks import RowLocks, RowRequest
from .rows import RowWriter
from .sequences import Sequences
from .snapshot import Snapshot
from .state import State
from .statement import StatementState
from .store import Store
from .views import with_views

_NO_TIMEOUT = WaitPolicy(lambda: None)


@dataclass(frozen=True)
class Savepoint:
    changes: Changes
    row_locks: RowLocks
    lock_count: int


class Transaction:
    """One thread at a time may use it. Others read its changes and claims, which are values."""

    def __init__(
        self,
        backend: Backend,
        isolation: Isolation = Isolation.READ_COMMITTED,
        read_only: bool = False,
    ) -> None:
        self.backend = backend
        self.store = backend.store
        self.isolation = isolation
        self.read_only = read_only
        self.has_snapshot = False
        self.has_moved_sequences = False
        self.wait_policy = _NO_TIMEOUT
        self.changes = NO_CHANGES
        self.row_locks: RowLocks = {}
        self.row_request: RowRequest | None = None
        self.added_labels: set[tuple[int, str]] = set()
        """Those that it added to enums of earlier transactions, each with its enum's OID."""
        self.statement = StatementState(NO_CHANGES)
        self.outer_statements: tuple[StatementState, ...] = ()
        """Those that `statement` runs inside of."""
        self._pinned: Snapshot | None = None
        self._base: State | None = None
        self._snapshot: tuple[Changes, Snapshot] | None = None
        self._reads: set[int] = set()
        self._locks: dict[tuple[Target, LockMode], int] = {}
        self._savepoints: tuple[weakref.ref[Savepoint], ...] = ()

    @property
    def id(self) -> int:
        """A number that no other transaction has. Those who first ask later get greater ones."""
        return self._id

    @cached_property
    def _id(self) -> int:
        return self.store.new_transaction_id()

    @property
    def owner(self) -> Owner:
        return self.backend.owner

    @property
    def rows(self) -> RowWriter:
        return RowWriter(self)

    @property
    def sequences(self) -> Sequences:
        return Sequences(self)

    def start_statement(
        self, check_cancelled: Callable[[], None], lock_timeout: float | None = None
    ) -> None:
        """Come before each statement. Its snapshot is taken when it first asks for one."""
        self.wait_policy = WaitPolicy(check_cancelled, lock_timeout)
        self.backend.check_cancelled = check_cancelled
        self.statement = StatementState(self.changes, is_first=not self.has_snapshot)
        if not self.isolation.keeps_snapshot:
            self._forget_snapshot()

    @contextmanager
    def nested(self, pinned: Snapshot | None) -> Generator[None]:
        """Run statements inside this one. They read `pinned`, or else each its own snapshot."""
        outer = self.outer_statements
        saved = self.statement, self.base, self._snapshot, self._pinned, self.wait_policy
        self.outer_statements = (*outer, self.statement)
        self.statement, self._pinned = StatementState(self.changes), pinned
        try:
            yield
        finally:
            self.outer_statements = outer
            self.statement, self._base, self._snapshot, self._pinned, self.wait_policy = saved

    def restart_statement(self) -> None:
        """Undo the statement after `StaleSnapshot`. It keeps its locks, lest it starve."""
        self.changes = self.statement.changes_before
        self.statement = StatementState(self.changes)
        self._forget_snapshot()
        self._release_locks(len(self._locks))

    @property
    def base(self) -> State:
        """The committed state that the statement reads."""
        if self._base is None:
            self._base = self.store.state
            self.has_snapshot = True
        return self._base

    @property
    def snapshot(self) -> Snapshot:
        """`base` with the transaction's changes so far. Later changes do not alter it."""
        if self._pinned:
            return self._pinned
        if self._snapshot is None or self._snapshot[0] is not self.changes:
            snapshot = Snapshot(self.base, self.changes, self.backend, self._reads)
            self._snapshot = (self.changes, snapshot)
        return self._snapshot[1]

    def adopt(self, base: State) -> None:
        """Read what another transaction reads. No statement of this one has taken a snapshot."""
        self._base, self._snapshot, self.has_snapshot = base, None, True

    def savepoint(self) -> Savepoint:
        """To release a savepoint, drop the reference to it."""
        savepoint = Savepoint(self.changes, self.row_locks, len(self._locks))
        self._savepoints = (*(it for it in self._savepoints if it()), weakref.ref(savepoint))
        return savepoint

    def rollback_to(self, savepoint: Savepoint) -> None:
        """Undo the changes since `savepoint`, and free the locks taken since."""
        position = next(at for at, each in enumerate(self._savepoints) if each() is savepoint)
        self._savepoints = self._savepoints[: position + 1]
        self.changes = savepoint.changes
        self.row_locks = savepoint.row_locks
        self.statement = StatementState(self.changes)
        self._release_locks(savepoint.lock_count)

    def restorable_changes(self) -> list[Changes]:
        """Every write set that the transaction could still commit from. Any thread may ask."""
        recent = [self.changes, self.statement.changes_before]
        saved = filter(None, (each() for each in self._savepoints))
        return [*recent, *(each.changes for each in saved)]

    @property
    def has_changes(self) -> bool:
        """Whether `commit` may have to wait for the disk."""
        return bool(self.changes) or self.has_moved_sequences

    def set_constraints(self, deferral: Deferral) -> None:
        """Run the checks that `deferral` no longer defers."""
        due, rest = deferral.split()
        self.changes = self.changes.with_deferral(rest)
        for check in due:
            check.run()

    def commit(self) -> None:
        """Make the changes durable and visible. If this raises, the transaction is rolled back."""
        try:
            if self.changes:
                if self.changes.deferral.last:
                    self.set_constraints(replace(self.changes.deferral, all=False, named={}))
                self.changes = apply_on_commit(self.changes, self.base)
            if self.has_changes:
                is_checked = self.isolation is Isolation.SERIALIZABLE and self.changes
                reads = {oid: self.base.revision(oid) for oid in self._reads if is_checked}
                commit_changes(self.store, self._with_views(), reads)
        finally:
            self.rollback()

    def _with_views(self) -> Changes:
        """The changes, and what they make of the incremental views as those are by now.

        Only now are the views locked, so writers wait for each other's commits and for no more.
        """
        changes, locked = self.changes, set[int]()
        while True:
            state = self.store.state
            views = views_over([*changes.tables, *changes.objects], changes.catalog(state))
            if locked.issuperset(each.oid for each in views):
                return with_views(views, state, changes, self.backend)
            for each in views:
                self.lock(each.oid, LockMode.SHARE_UPDATE_EXCLUSIVE)
                locked.add(each.oid)

    def rollback(self) -> None:
        self.changes = NO_CHANGES
        self.statement = StatementState(NO_CHANGES)
        self.wait_policy = _NO_TIMEOUT
        self._savepoints = ()
        self._forget_snapshot()
        self.row_locks = {}
        self.has_moved_sequences = False
        self.store.writers.discard(self)
        if self._locks:
            self._release_locks(0)

    def new_oid(self) -> int:
        return self.store.new_oid()

    def put(self, object: CatalogObject) -> None:
        """Create or replace an object, once no other transaction stands in the way."""
        definitions.put(self, object)

    def drop(self, oid: int) -> None:
        """Drop an object with all that is inside it. Its other dependents are the caller's."""
        definitions.drop(self, oid)

    def temporary_schema(self) -> Schema:
        database_oid, name = self.backend.database_oid, self.backend.temporary_name
        schema = self.snapshot.catalog.schema(database_oid, name)
        if schema is None:
            schema = Schema(oid=self.new_oid(), name=name, parent_oid=database_oid, temporary=True)
            self.put(schema)
        return schema

    def truncate(self, table: Table) -> None:
        definitions.claim_table(self, table, LockMode.ACCESS_EXCLUSIVE)
        self.changes = self.changes.truncating(table.oid)

    def is_new_or_truncated(self, table_oid: int) -> bool:
        """Whether the table was made or emptied since the last savepoint, or the beginning."""
        saved = [savepoint.changes for each in self._savepoints if (savepoint := each())]
        before = saved[-1] if saved else NO_CHANGES
        if table_oid not in self.base.tables and table_oid not in before.objects:
            return True
        return self.changes.table(table_oid).truncations > before.table(table_oid).truncations

    def rewrite(self, table: Table, batches: Iterable[Columns]) -> None:
        """Replace every row. The batches have the rows' ids, and no constraint is checked."""
        self.truncate(table)
        for columns in batches:
            self.rows.add(table, columns)
            self.rows.spill(table)

    def lock_for_writing(self, table: Table) -> None:
        """Keep the table's definition and constraints as the statement's plan has them."""
        definitions.claim_table(self, table, LockMode.ROW_EXCLUSIVE)

    def hold_still(self, tables: Iterable[Table]) -> None:
        """Keep their rows and definitions as the statement sees them, to verify a new rule."""
        definitions.hold_still(self, (each.oid for each in tables), LockMode.SHARE_ROW_EXCLUSIVE)

    def require_current_read(self, table: Table) -> None:
        """Under SERIALIZABLE, fail now if a read of `table` will fail the commit."""
        if self.isolation is Isolation.SERIALIZABLE and table.oid in self._reads:
            require_current(self.store.state, {table.oid: self.base.revision(table.oid)})

    def lock_targets(self, targets: Iterable[tuple[Table, LockMode]]) -> None:
        """Lock the tables that a plan changes, before it has any effect that could be repeated."""
        for table, mode in targets:
            definitions.claim_table(self, table, mode)
            self.statement.targets |= {table.oid}
        # The statement must see all that the holder of a lock did.
        is_behind = self.statement.has_waited and self.base is not self.store.state
        if is_behind and not self.isolation.keeps_snapshot:
            raise self.isolation.conflict()

    def lock_table(self, oid: int, mode: LockMode, wait: bool = True) -> None:
        """LOCK TABLE. As the first statement, it leaves the snapshot for the next to take."""
        if not self.lock(oid, mode, wait=wait):
            relation = self.snapshot.catalog.get(oid)
            message = f'could not obtain lock on relation "{relation.name if relation else oid}"'
            raise SqlError(SqlState.LOCK_NOT_AVAILABLE, message)
        if self.statement.is_first and not self._reads and not self.changes:
            self.has_snapshot = False
            self._forget_snapshot()

    def lock(self, target: Target, mode: LockMode, *, wait: bool = True) -> bool:
        """Hold a lock to the end of the transaction. False if that needs a `wait`."""
        if (target, mode) not in self._locks:
            locks, owner = self.store.locks, self.backend.owner
            if wait:
                self.statement.has_waited |= locks.acquire(owner, target, mode, self.wait_policy)
            elif not locks.try_acquire(owner, target, mode):
                return False
            # The threads of one query may ask at once, through nextval. One of them keeps it.
            if self._locks.setdefault((target, mode), asker := get_ident()) != asker:
                locks.release(owner, [(target, mode)])
        return True

    def forbid_read_only(self, action: str) -> None:
        if self.read_only:
            message = f"cannot execute {action} in a read-only transaction"
            raise SqlError(SqlState.READ_ONLY_SQL_TRANSACTION, message)

    def _forget_snapshot(self) -> None:
        self._base = self._snapshot = None

    def _release_locks(self, keep: int) -> None:
        later = [self._locks.popitem()[0] for _ in range(len(self._locks) - keep)]
        self.store.locks.release(self.backend.owner, later)


@contextmanager
def separate_transaction(
    store: Store, database_oid: int, builtins: Catalog
) -> Generator[Transaction]:
    """A transaction that belongs to no session. It commits unless the block raises."""
    backend = Backend(store, database_oid, 0, builtins)
    transaction = Transaction(backend)
    try:
        yield transaction
        transaction.commit()
    finally:
        transaction.rollback()
        disconnect(backend)


def disconnect(backend: Backend) -> None:
    """Drop a session's temporary objects and free its locks. No transaction may be open."""
    store = backend.store
    try:
        backend.release_advisory_locks()
        while schema := store.catalog.schema(backend.database_oid, backend.temporary_name):
            transaction = Transaction(backend)
            try:
                transaction.drop(schema.oid)
                transaction.commit()
            except StaleSnapshot:
                continue
            finally:
                transaction.rollback()
    finally:
        store.connected.discard(backend)
