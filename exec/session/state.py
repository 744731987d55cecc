"""Everything that a session remembers from one statement to the next."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import contextmanager
from functools import partial
from threading import get_ident
from typing import TYPE_CHECKING, Protocol

from ...catalog.authority import Authority
from ...catalog.objects import Database, Role
from ...catalog.state import Catalog
from ...storage.memory import Admission
from ...system.context import Activity, CursorInfo, LockInfo, PreparedInfo
from ...system.monitoring import Monitor, Tracker
from ...system.monitoring.redaction import redacted
from ...values.environment import clock
from ...values.errors import Notice, SqlError, SqlState
from ...values.generator import RandomNumbers
from ...values.settings import DEFINITIONS, ROLE_OID, SESSION_ROLE_OID, Settings
from ..commands.context import Followers
from ..transactions.backend import Backend
from ..transactions.locks import AdvisoryKey
from ..transactions.store import Store
from .block import TransactionBlock
from .configuration import Configuration
from .identity import acting_as
from .interrupts import Interrupts, shutdown_error
from .notifications import Mailbox, Notification
from .plan_cache import PlanCache
from .portals import Portals
from .prepared import PreparedStatements

if TYPE_CHECKING:
    from ...formats.external import External
    from ..cluster.link import Cluster

_MESSAGE_LEVELS = DEFINITIONS["client_min_messages"].choices
_DEPARTURE_SECONDS = 5
_IDLE_STATES = {"I": "idle", "T": "idle in transaction", "E": "idle in transaction (aborted)"}


class Instance(Protocol):
    """What the sessions of one server share. `Engine` is the one implementation."""

    store: Store
    builtins: Catalog
    plans: PlanCache
    monitor: Monitor
    admission: Admission
    cluster: Cluster | None
    followers: Followers | None
    start_time: int

    @property
    def external(self) -> External: ...

    def states(self) -> Sequence[SessionState]: ...

    def broadcast(self, database_oid: int, notifications: Sequence[Notification]) -> None: ...

    def disconnect(self, pid: int) -> None: ...


class SessionState:
    def __init__(
        self,
        engine: Instance,
        pid: int,
        database: Database,
        role: Role,
        settings: Settings,
        wake: Callable[[], None],
    ) -> None:
        self.engine = engine
        self.pid = pid
        self.database = database
        self.login_role = role
        self.is_restricted = False
        self._authority = Authority(engine.store.catalog, database.oid, role.oid)
        self.backend = Backend(engine.store, database.oid, pid, engine.builtins)
        self.configuration = Configuration(settings)
        self.interrupts = Interrupts()
        self.portals = Portals()
        self.prepared = PreparedStatements()
        self.mailbox = Mailbox(pid, partial(engine.broadcast, database.oid), wake)
        self.tracker = Tracker(engine.monitor, self)
        self.block = TransactionBlock(
            self.backend,
            self.configuration,
            self.portals,
            self.mailbox,
            self.interrupts,
            self.tracker.counts,
        )
        self.notices: deque[Notice] = deque()
        self.on_notice: Callable[[], None] = lambda: None
        self.thread = get_ident()
        """The one that serves the current request."""
        self.random = RandomNumbers()
        self.trigger_depth = 0
        self.active = False
        self.query = ""
        self.start_time = self.query_start = clock()
        self._wake = wake

    @property
    def external(self) -> External:
        return self.engine.external

    @property
    def followers(self) -> Followers:
        if self.engine.followers is None:
            message = "only a running server can reach a subscription's source"
            hint = "Start one with howdah serve."
            raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message, hint=hint)
        return self.engine.followers

    @property
    def settings(self) -> Settings:
        return self.configuration.layers.current

    @property
    def catalog(self) -> Catalog:
        """As the transaction sees it, or as committed if that has not looked yet."""
        transaction = self.block.transaction
        if transaction is not None and transaction.has_snapshot and not self.block.failed:
            return transaction.snapshot.catalog
        return self.engine.store.catalog

    @property
    def authority(self) -> Authority:
        """The current role's. It follows every commit, whatever the transaction's snapshot."""
        transaction, committed = self.block.transaction, self.engine.store.state
        catalog = transaction.changes.catalog(committed) if transaction else committed.catalog
        known, role_oid = self._authority, int(self.settings[ROLE_OID])
        if known.catalog is not catalog or known.role_oid != role_oid:
            known = self._authority = Authority(catalog, self.database.oid, role_oid)
        return known

    @property
    def session_role(self) -> Role:
        return self.authority.of(int(self.settings[SESSION_ROLE_OID])).role

    @property
    def role(self) -> Role:
        return self.authority.role

    @contextmanager
    def acting_as(self, role_oid: int, **settings: str) -> Generator[None]:
        """Run what another role wrote with its rights. It can leave no setting behind."""
        before = self.configuration.layers, self.is_restricted
        identity = acting_as(self.authority.of(role_oid).role)
        self.configuration.change({**identity, **settings}, local=True)
        self.is_restricted = True
        try:
            yield
        finally:
            self.configuration.layers, self.is_restricted = before

    def notify(self, notice: Notice) -> None:
        level = notice.severity.lower()
        threshold = _MESSAGE_LEVELS.index(self.settings["client_min_messages"])
        if level == "info" or level in _MESSAGE_LEVELS[threshold:]:
            self.notices.append(notice)
            if get_ident() == self.thread:
                self.on_notice()

    @property
    def is_computing(self) -> bool:
        return self.active and self._wait() is None

    def abort(self, reason: SqlError) -> None:
        self.interrupts.cancel(reason)

    def terminate(self, reason: SqlError) -> None:
        self.interrupts.terminate(reason)
        self._wake()

    def await_departures(self, database_oid: int, *, force: bool) -> int:
        def others() -> set[int]:
            here = (it for it in self.engine.store.backends if it.database_oid == database_oid)
            return {each.process_id for each in here} - {self.pid}

        for each in self.engine.states():
            if force and each.pid in others():
                each.terminate(shutdown_error())
        self.interrupts.sleep(_DEPARTURE_SECONDS, until=lambda: not others())
        return len(others())

    def prepared_statements(self) -> Iterable[PreparedInfo]:
        return self.prepared.describe()

    def open_cursors(self) -> Iterable[CursorInfo]:
        return self.portals.describe()

    def activities(self) -> Iterable[Activity]:
        return [each.activity() for each in self.engine.states()]

    def locks(self) -> Iterable[LockInfo]:
        """The rows of `pg_locks`. Locks on names are left out, as PostgreSQL has none."""
        return [
            LockInfo(each.target, each.mode, each.process_id, each.granted)
            for each in self.backend.store.locks.held()
            if isinstance(each.target, int | AdvisoryKey)
        ]

    @property
    def monitor(self) -> Monitor:
        return self.engine.monitor

    @property
    def status(self) -> str:
        return "active" if self.active else _IDLE_STATES[self.block.status]

    def _wait(self) -> tuple[str, str] | None:
        if wait := self.backend.owner.wait:
            return "Lock", "relation" if wait.is_for_object else "transactionid"
        return self.tracker.wait if self.active else ("Client", "ClientRead")

    def activity(self) -> Activity:
        is_tracked = self.settings.flag("track_activities")
        return Activity(
            self.pid,
            self.database,
            self.login_role,
            self.settings["application_name"],
            self.start_time,
            self.block.start_time if self.block.transaction else None,
            self.query_start,
            self.status if is_tracked else "disabled",
            redacted(self.query) if is_tracked else "",
            self._wait(),
            self.tracker,
        )
