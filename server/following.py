"""Keeps a follower running for each enabled subscription in the catalog."""

from __future__ import annotations

import secrets
import threading
from collections.abc import Callable, Generator
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from ..catalog.objects import BOOTSTRAP_ROLE_OID, Database, Role, Subscription
from ..catalog.state import Catalog
from ..exec.session import Engine
from ..system.monitoring.following import FollowerStatus
from ..values.environment import Environment
from ..values.errors import SqlError, SqlState
from .listener import running
from .options import ServerOptions

if TYPE_CHECKING:
    from ..follow.first_copy import Progress
    from ..follow.follower import Follower

_POLL_SECONDS = 0.1


@contextmanager
def following(engine: Engine, progress: Progress | None = None) -> Generator[None]:
    supervisor = engine.followers = _Supervisor(engine, progress)
    try:
        yield
    finally:
        supervisor.stop()
        engine.followers = None


@contextmanager
def private_listener(engine: Engine) -> Generator[Callable[[str, str], str]]:
    """A follower is a client, as an import is, of a listener that only it can log in to.

    This gives what makes a DSN from the names of a database and of an application.
    """
    from psycopg.conninfo import make_conninfo

    options = ServerOptions(port=0, password=(password := secrets.token_hex(16)), is_private=True)
    with running(engine, options) as port:
        yield lambda database, application: make_conninfo(
            host=options.host,
            hostaddr=options.host,
            port=port,
            dbname=database,
            user=engine.store.catalog.require(BOOTSTRAP_ROLE_OID, Role).name,
            password=password,
            sslmode="disable",
            channel_binding="disable",
            client_encoding="UTF8",
            application_name=application,
        )


class _Supervisor:
    """`follow/` is imported only once it is needed, so that other servers start sooner."""

    def __init__(self, engine: Engine, progress: Progress | None) -> None:
        self._engine, self._progress = engine, progress
        self._followers: dict[int, Follower] = {}
        self._retired: set[int] = set()
        self._seen: Catalog | None = None
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._resources = ExitStack()
        self._dsn: Callable[[str, str], str] | None = None
        self._thread = threading.Thread(target=self._run, name="howdah-subscriptions", daemon=True)
        self._thread.start()

    def prepare(
        self, subscription: Subscription, environment: Environment, *, creates_slot: bool
    ) -> None:
        from ..follow.source import prepare

        prepare(subscription, environment, creates_slot=creates_slot)

    def verify(self, subscription: Subscription, environment: Environment) -> str:
        self._reconcile()
        if (follower := self._followers.get(subscription.oid)) is None:
            message = f'subscription "{subscription.name}" has stopped'
            raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
        answer = follower.verify()
        while not wait([answer], _POLL_SECONDS).done:
            environment.check_cancelled()
        return answer.result()

    def retire(self, subscription: Subscription, environment: Environment) -> None:
        from ..follow.source import retire

        self._retired.add(subscription.oid)
        self._reconcile(is_due=True)
        try:
            retire(subscription, environment.check_cancelled)
        except BaseException:
            self._retired.discard(subscription.oid)
            self._reconcile(is_due=True)
            raise

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self._reconcile(is_due=True)
        self._resources.close()

    def _run(self) -> None:
        while not self._stopping.wait(_POLL_SECONDS):
            self._reconcile()

    def _reconcile(self, *, is_due: bool = False) -> None:
        with self._lock:
            catalog, statuses = self._engine.store.catalog, self._engine.monitor.followers
            if catalog is self._seen and not is_due:
                return
            self._seen = catalog
            wanted = {
                each.oid: replace(each, layout="")
                for database in catalog.children(0)
                if isinstance(database, Database) and not self._stopping.is_set()
                for each in catalog.children(database.oid)
                if isinstance(each, Subscription) and each.enabled and each.oid not in self._retired
            }
            for oid, follower in list(self._followers.items()):
                if wanted.get(oid) != follower.subscription:
                    self._followers.pop(oid).stop()
            for oid in [each for each in statuses if catalog.get(each) is None]:
                del statuses[oid]
            for oid in wanted.keys() - self._followers.keys():
                self._followers[oid] = self._start(wanted[oid], catalog)

    def _start(self, subscription: Subscription, catalog: Catalog) -> Follower:
        from ..follow.follower import Follower

        self._dsn = self._dsn or self._resources.enter_context(private_listener(self._engine))
        database = catalog.require(subscription.parent_oid, Database).name
        dsn = self._dsn(database, f"subscription {subscription.name}")
        status = self._engine.monitor.followers.setdefault(subscription.oid, FollowerStatus())
        return Follower(self._engine, subscription, dsn, status, self._progress)
