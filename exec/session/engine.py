"""What the sessions of one store share: who is connected, and the plans."""

import hmac
import itertools
import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from ...catalog.objects import BOOTSTRAP_ROLE_OID, Database, Role, Schema, Table
from ...native.memory import POOL
from ...storage.memory import Admission, Watch
from ...system import builtin_catalog
from ...system.monitoring import Monitor, Peer
from ...values.collators import version_of
from ...values.environment import clock
from ...values.errors import SqlError, SqlState
from ...values.quoting import quote_identifier
from ..commands.context import Followers
from ..commands.views.keeping import keep_views
from ..transactions.store import Store
from ..transactions.views import set_keeper
from . import login
from .notifications import Notification
from .plan_cache import PlanCache
from .session import Session
from .state import SessionState

if TYPE_CHECKING:
    from ...formats.external import External
    from ..cluster.link import Cluster

_pids = itertools.count(1000)


class Engine:
    def __init__(
        self,
        store: Store,
        settings: Mapping[str, str] | None = None,
        *,
        allow_files: Sequence[str] = (),
        cluster: "Cluster | None" = None,
    ) -> None:
        """`settings` are what every session starts with, those of the whole server among them."""
        self.cluster = cluster
        self.followers: Followers | None = None
        self._allow_files = allow_files
        self._external: External | None = None
        self.defaults = login.server_settings(settings or {})
        self.monitor = Monitor()
        self.admission = Admission()
        self.store = store
        set_keeper(store, keep_views)
        self.builtins = builtin_catalog()
        self.plans = PlanCache()
        self.start_time = clock()
        self.capacity = int(self.defaults["max_connections"])
        self._lock = threading.Lock()
        self._sessions: dict[int, tuple[Session, SessionState]] = {}
        self._refresh_stale_views()

    def _refresh_stale_views(self) -> None:
        """The incremental ones that were computed under another version of a collation."""
        catalog = self.store.catalog
        for view in (
            it for it in catalog.objects() if isinstance(it, Table) and it.locale_versions
        ):
            schema = catalog.require(view.parent_oid, Schema)
            name = f"{quote_identifier(schema.name)}.{quote_identifier(view.name)}"
            try:
                if any(version_of(locale) != version for locale, version in view.locale_versions):
                    database = catalog.require(schema.parent_oid, Database).name
                    with self.connect(
                        database, catalog.require(BOOTSTRAP_ROLE_OID, Role).name
                    ) as it:
                        it.sql(f"REFRESH MATERIALIZED VIEW {name}")
            except SqlError as error:
                logging.getLogger("howdah").warning("%s may be stale: %s", name, error.message)

    @property
    def external(self) -> "External":
        """It is loaded when it is first needed, so that the server starts sooner."""
        from ...formats.external import External

        with self._lock:
            self._external = self._external or External(self.store, self._allow_files)
            return self._external

    def watching_memory(self) -> Watch:
        """A watch on the whole process's memory, for a process that holds only this engine."""
        POOL.largest_value = self.store.budget.statement
        return Watch(self.store.budget.resident, self.store.folder.cache, self.states)

    def verifier(self, user: str) -> str | None:
        return login.usable_verifier(user, self.store.catalog)

    def connect(
        self,
        database: str = "postgres",
        user: str = "postgres",
        settings: Mapping[str, str] | None = None,
        wake: Callable[[], None] = lambda: None,
        peer: Peer | None = None,
    ) -> Session:
        """Open a session, without a password. RESET goes back to `settings`.

        `wake` is called, on any thread, when the session has a notification or is told to end.
        """
        authority, found = login.admitted(user, database, self.store.catalog)
        role = authority.role
        initial = login.initial_settings(self.defaults, authority, found, settings or {})
        with self._lock:
            if len(self._sessions) >= self.capacity:
                raise SqlError(SqlState.TOO_MANY_CONNECTIONS, "sorry, too many clients already")
            login.require_within_limits(role, found, [it for _, it in self._sessions.values()])
            state = SessionState(self, next(_pids), found, role, initial, wake)
            state.tracker.peer = peer
            session = Session(state)
            self._sessions[state.pid] = (session, state)
        return session

    def disconnect(self, pid: int) -> None:
        with self._lock:
            del self._sessions[pid]

    def states(self) -> Sequence[SessionState]:
        with self._lock:
            return [state for _, state in self._sessions.values()]

    def cancel(self, pid: int, secret: bytes) -> None:
        """Stop a session's statement, for whoever knows its secret. Nobody learns if it worked."""
        if found := self._sessions.get(pid):
            session, state = found
            if hmac.compare_digest(session.secret, secret):
                state.interrupts.cancel()

    def broadcast(self, database_oid: int, notifications: Sequence[Notification]) -> None:
        # Under the lock, so that all listeners get two senders' notifications in one order.
        with self._lock:
            for _, state in self._sessions.values():
                if state.database.oid == database_oid:
                    state.mailbox.deliver(notifications)
