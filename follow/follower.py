"""The thread that follows one subscription.

It streams while the source's catalog stays as it is. Many schema changes send no message, so it
looks at the catalog before every write. After a change it synchronizes, in one local transaction:

1. A temporary slot gives a snapshot of the source, and that snapshot's position in the WAL.
2. The tables that the stream can still describe are streamed up to that position.
3. The others are copied from the snapshot.

The first copy, and the one after a lost slot, are the case in which step 2 has no tables.
"""

import hashlib
import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress

import psycopg

from ..catalog.objects import Subscription
from ..exec.session import Engine
from ..planner.parse import quote_identifier, quote_literal
from ..system.monitoring.following import FollowerStatus, ObjectState
from ..values.environment import clock
from ..values.errors import SqlError, SqlState
from . import source as sources
from .changes import ChangeBatch, Diverged
from .client import Connection, one_line
from .first_copy import Progress
from .layout import PublishedSchema, PublishedTable, Pulse, read_layout, read_pulse
from .locales import take_locale
from .mirror import Mirror, published_rows
from .replica import Replica
from .settings import copy_settings
from .stream import POLL_SECONDS, Stream, position_text

_BATCH_SECONDS = 0.3
"""The least time from one commit to the next."""
_BACKLOG_SECONDS = 1.0
"""The most, while the source sends without a pause."""
_IDLE_SECONDS = 0.5
_GUARD_SECONDS = 0.02
"""From one look at the replica identities to the next, unless a look takes a tenth of that."""
_RETRY_SECONDS = (0.1, 0.5, 1, 2, 5)
_YEAR_2000 = 946_684_800 * 10**6
"""The stream counts its microseconds from then."""
_SETTINGS = "the settings of the database"
_CONFLICTS = (psycopg.errors.LockNotAvailable, psycopg.errors.UndefinedTable)

_log = logging.getLogger("howdah")


class _Stopped(Exception):
    pass


class _CatalogChanged(Exception):
    pass


class Follower:
    def __init__(
        self,
        engine: Engine,
        subscription: Subscription,
        local_dsn: str,
        status: FollowerStatus,
        progress: Progress | None,
    ) -> None:
        self.subscription = subscription
        self._engine, self._local_dsn = engine, local_dsn
        self._status, self._progress = status, progress
        self._stopping = threading.Event()
        self._lock = threading.Lock()
        self._sockets: set[socket.socket] = set()
        self._verifications: list[Future[str]] = []
        self._distrusted: set[int] = set()
        self._failures = 0
        self._goal: tuple[int, int] | None = None
        """A position of the source, and when it was there."""
        jobs = (self._run, self._guard) if subscription.owns_publication else (self._run,)
        self._threads = [
            threading.Thread(target=each, name="howdah-follower", daemon=True) for each in jobs
        ]
        for each in self._threads:
            each.start()

    def stop(self) -> None:
        self._stopping.set()
        with self._lock:
            for each in self._sockets:
                with suppress(OSError):
                    each.shutdown(socket.SHUT_RDWR)
        for thread in self._threads:
            thread.join()

    def verify(self) -> Future[str]:
        future = Future[str]()
        with self._lock:
            self._verifications.append(future)
        if self._stopping.is_set():
            self._refuse_verifications("the subscription has stopped")
        return future

    def _run(self) -> None:
        status = self._status
        while not self._stopping.is_set():
            try:
                self._follow()
            except Exception as error:
                if not self._stopping.is_set():
                    self._note(error)
            status.pid = status.copying = None
            self._stopping.wait(_RETRY_SECONDS[min(self._failures, len(_RETRY_SECONDS) - 1)])
        self._refuse_verifications("the subscription has stopped")

    def _guard(self) -> None:
        """Keeps the source's writes from failing, whatever the other thread is busy with."""
        while not self._stopping.is_set():
            # The other thread meets the same errors, and reports them.
            with suppress(psycopg.Error, SqlError, _Stopped), self._connected() as source:
                pause = 0.0
                while not self._stopping.wait(min(max(pause, _GUARD_SECONDS), _IDLE_SECONDS)):
                    started = time.monotonic()
                    sources.unpublish_keyless(source, self.subscription.publications[0])
                    pause = 10 * (time.monotonic() - started)
            self._stopping.wait(_RETRY_SECONDS[1])

    def _note(self, error: Exception) -> None:
        status, is_expected = self._status, isinstance(error, psycopg.Error | SqlError)
        text = one_line(error) if isinstance(error, psycopg.Error) else str(error)
        if isinstance(error, SqlError):
            text = "; ".join(filter(None, (text, error.detail, error.hint)))
        if text != status.error:
            name = self.subscription.name
            _log.error('subscription "%s": %s', name, text, exc_info=not is_expected)
        status.copy_errors += status.state == "copying"
        status.apply_errors += status.state != "copying"
        status.state, status.error = "error", text
        self._failures += 1
        self._refuse_verifications(text)

    def _follow(self) -> None:
        local = psycopg.connect(self._local_dsn, autocommit=True, prepare_threshold=None)
        with self._held(local), self._connected() as source:
            self._status.pid = local.info.backend_pid
            notes = self._copy_settings(local)
            replica = Replica(self._engine, local, self.subscription.oid, self._check_stopped)
            self._show(replica.layout, is_copied=bool(replica.position))
            with self._connected(replication=True) as connection:
                cluster = Stream(connection, self._check_stopped).identity()
            query = "SELECT oid FROM pg_database WHERE datname = current_database()"
            identity = f"{cluster} {sources.ask(source, query)[0][0]}"
            while True:
                replica.reset()
                try:
                    self._advance(source, replica, identity, notes)
                except _CatalogChanged:
                    self._check_stopped()
                except Diverged as error:
                    _log.warning("%s, so it is copied again", error)
                    self._distrusted.add(error.table.oid)

    def _advance(
        self, source: Connection, replica: Replica, identity: str, notes: list[tuple[str, str]]
    ) -> None:
        layout = replica.layout
        if not self._is_continuous(source, replica.position) or layout.identity != identity:
            self._distrusted |= {each.oid for each in layout.tables}
        elif not (self._distrusted or self._verifications) and (
            read_pulse(source, self.subscription).version == layout.version
        ):
            self._stream(source, replica, layout)
        self._status.state = "copying"
        sources.update_publication(source, self.subscription)
        sources.require_publications(source, self.subscription)
        if not layout.identity:
            # Until their rows have come, the tables are there to say so.
            with self._connected() as reader:
                reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                empty = self._locked_layout(source, reader, identity)
                empty.left_out += notes
                replica.begin()
                Mirror(reader, replica, layout, empty, self._copying, None).apply(set())
            replica.commit(0, empty)
            self._show(empty, is_copied=False)
        else:
            self._synchronize(source, replica, layout, identity)

    def _is_continuous(self, source: Connection, position: int) -> bool:
        """Whether the slot still has all that follows `position`. Afterwards there is a slot.

        Only committed positions are acknowledged. So if the slot is further, it is another slot,
        or the data directory is an older one.
        """
        name = str(self.subscription.slot)
        slot = sources.find_slot(source, name)
        if slot and not slot.is_lost and slot.confirmed is not None:
            is_continuous = slot.confirmed <= position
        else:
            is_continuous = False
            if slot:
                sources.ask(source, "SELECT pg_drop_replication_slot(%s)", name)
            with self._connected(replication=True) as connection:
                Stream(connection, self._check_stopped).create_slot(name)
        if position and not is_continuous:
            _log.warning('slot "%s" has lost changes, so all tables are copied again', name)
        return is_continuous

    def _stream(self, source: Connection, replica: Replica, layout: PublishedSchema) -> None:
        """It ends only with an exception."""
        status, committed = self._status, replica.position
        batch = ChangeBatch(layout.tables, committed, is_exact=layout.has_all_writes)
        with self._streaming(committed) as stream:
            stream.acknowledge(committed)
            status.state, status.applied, last = "streaming", committed, time.monotonic()
            while True:
                received = stream.receive(last + _BATCH_SECONDS - time.monotonic())
                batch.add(received)
                if batch.is_full(replica):
                    self._check_catalog(source, layout, batch)
                    batch.write(replica)
                if received.is_cut_off:
                    is_early = time.monotonic() < last + _BACKLOG_SECONDS
                else:
                    is_early = batch.is_empty and time.monotonic() < last + _IDLE_SECONDS
                if batch.in_transaction or is_early:
                    if not received.sizes:
                        stream.wait()
                    continue
                started = clock()
                pulse = self._check_catalog(source, layout, batch)
                if batch.position > committed:
                    batch.write(replica)
                    replica.commit(committed := batch.position)
                    stream.acknowledge(committed)
                last = time.monotonic()
                self._note_progress(batch, pulse, started)
                if batch.is_empty and pulse.position > committed:
                    stream.ask_position()
                if self._verifications:
                    raise _CatalogChanged

    def _check_catalog(
        self, source: Connection, layout: PublishedSchema, batch: ChangeBatch
    ) -> Pulse:
        while not (pulse := read_pulse(source, self.subscription)).sees(batch.xids):
            self._check_stopped()
            time.sleep(POLL_SECONDS / 10)
        if pulse.version != layout.version:
            raise _CatalogChanged
        return pulse

    def _note_progress(self, batch: ChangeBatch, pulse: Pulse, now: int) -> None:
        status = self._status
        status.received = status.applied = batch.position
        if batch.sent_time and (sent := batch.sent_time + _YEAR_2000) != status.sent_time:
            status.sent_time, status.receipt_time = sent, now
        status.retained_bytes, status.error, self._failures = pulse.retained_bytes, None, 0
        for goal in filter(None, (self._goal, (pulse.position, now))):
            self._goal = goal
            if batch.position < goal[0]:
                break
            status.current_time = goal[1]

    def _synchronize(
        self, source: Connection, replica: Replica, old: PublishedSchema, identity: str
    ) -> None:
        verifications, started, is_first = list(self._verifications), clock(), not replica.position
        with self._connected() as reader:
            with self._connected(replication=True) as connection:
                snapshot = Stream(connection, self._check_stopped).export_snapshot()
                reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                reader.execute(f"SET TRANSACTION SNAPSHOT {quote_literal(snapshot.name)}".encode())
            new = self._locked_layout(source, reader, identity)
            new.left_out += [each for each in old.left_out if each[0] == _SETTINGS]
            replica.begin()

            def catch_up(kept: list[PublishedTable]) -> None:
                before = {each.oid: each for each in old.tables}
                batch = ChangeBatch(
                    kept, replica.position, is_exact=new.has_all_writes, before=before
                )
                self._catch_up(batch, replica, snapshot.position)

            mirror = Mirror(reader, replica, old, new, self._copying, catch_up)
            copied = mirror.apply(self._distrusted)
            different = [
                it.name for it in new.tables if verifications and _differs(it, reader, replica)
            ]
        replica.commit(snapshot.position, new)
        self._distrusted.clear()
        self._status.current_time = started
        self._show(new, is_copied=True)
        known = {(what, why) for what, why in old.left_out if not is_first}
        for what, why in new.left_out:
            if (what, why) not in known:
                _log.warning("not followed: %s: %s", what, why)
        if copied:
            name, count = self.subscription.name, sum(bool(each.feeds) for each in new.tables)
            _log.info('subscription "%s" has copied %d of %d tables', name, copied, count)
        self._answer(verifications, different, len(new.tables), position_text(snapshot.position))

    def _locked_layout(
        self, source: Connection, reader: Connection, identity: str
    ) -> PublishedSchema:
        """Rewrites and PostgreSQL's catalog functions pay no heed to a snapshot. So the catalog
        must still be the snapshot's once the tables are locked."""
        subscription = self.subscription
        try:
            layout = read_layout(reader, subscription, identity)
            if names := ", ".join(each.name for each in layout.tables):
                reader.execute(f"LOCK {names} IN ACCESS SHARE MODE".encode())
            obstacles = sources.obstacles(reader) if subscription.owns_publication else {}
            is_due = subscription.owns_publication and sources.publication_edits(
                reader, subscription.publications[0]
            )
        except _CONFLICTS:
            raise _CatalogChanged from None
        if is_due or read_pulse(source, subscription).version != layout.version:
            raise _CatalogChanged
        for name in layout.unpublished:
            layout.left_out.append((name, obstacles.get(name, "it is not in the publication")))
        return layout

    def _catch_up(self, batch: ChangeBatch, replica: Replica, end: int) -> None:
        batch.end = end
        with self._streaming(batch.position) as stream:
            while batch.position < end:
                batch.add(received := stream.receive())
                if batch.is_full(replica):
                    batch.write(replica)
                if not received.sizes:
                    stream.wait()
                    stream.ask_position()
        batch.write(replica)

    def _copy_settings(self, local: Connection) -> list[tuple[str, str]]:
        if self._engine.store.catalog.require(self.subscription.oid, Subscription).layout:
            return []
        with self._held(sources.connect(self.subscription.connection, as_it_is=True)) as source:
            with local.transaction():
                take_locale(source, local)
            try:
                with local.transaction():
                    copy_settings(source, local)
            except SqlError as error:
                return [(_SETTINGS, error.message)]
        return []

    def _show(self, layout: PublishedSchema, *, is_copied: bool) -> None:
        state = "following" if is_copied else "waiting"
        self._status.objects = [
            *(ObjectState(each.name, state) for each in layout.tables),
            *(ObjectState(what, "not followed", why) for what, why in layout.left_out),
        ]

    @contextmanager
    def _copying(self, table: str, estimate: int | None) -> Generator[Callable[[int], None]]:
        status, count = self._status, 0
        with self._progress(table, estimate) if self._progress else nullcontext() as show:

            def advance(rows: int) -> None:
                nonlocal count
                count += rows
                status.copying = table, count
                if show:
                    show(rows)

            advance(0)
            yield advance
        status.copying = None

    def _answer(
        self, asked: Iterable[Future[str]], different: list[str], count: int, position: str
    ) -> None:
        for future in asked:
            with self._lock:
                self._verifications.remove(future)
            if different:
                message = f"at {position}, these differ from the source: {', '.join(different)}"
                future.set_exception(SqlError(SqlState.DATA_CORRUPTED, message))
            else:
                future.set_result(f"at {position}, no table of {count} differs from the source")

    def _refuse_verifications(self, reason: str) -> None:
        with self._lock:
            asked, self._verifications = self._verifications, []
        for future in asked:
            message = f"cannot verify: {reason}"
            future.set_exception(SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message))

    def _check_stopped(self) -> None:
        if self._stopping.is_set():
            raise _Stopped

    @contextmanager
    def _streaming(self, position: int) -> Generator[Stream]:
        subscription, deadline = self.subscription, time.monotonic() + _RETRY_SECONDS[-1]
        with self._connected(replication=True) as connection:
            stream = Stream(connection, self._check_stopped)
            while True:
                # The source takes a moment to notice that our last stream has ended.
                with suppress(*[psycopg.errors.ObjectInUse] * (time.monotonic() < deadline)):
                    stream.start(str(subscription.slot), subscription.publications, position)
                    break
                stream.wait()
            yield stream

    def _connected(self, *, replication: bool = False) -> AbstractContextManager[Connection]:
        return self._held(sources.connect(self.subscription.connection, replication=replication))

    @contextmanager
    def _held(self, connection: Connection) -> Generator[Connection]:
        """Closes it afterwards. Until then, `stop` can end any wait on it."""
        with closing(connection), socket.socket(fileno=os.dup(connection.fileno())) as link:
            with self._lock:
                self._sockets.add(link)
            try:
                self._check_stopped()
                yield connection
            finally:
                with self._lock:
                    self._sockets.remove(link)


def _differs(table: PublishedTable, source: Connection, replica: Replica) -> bool:
    local = replica.table(table.local_oid)
    columns = ", ".join(quote_identifier(each.name) for each in local.columns)
    theirs = sum(_checksum(source, columns, published_rows(each)) for each in table.feeds)
    return theirs != _checksum(replica.connection, columns, f"ONLY {replica.name(local)}")


def _checksum(connection: Connection, columns: str, rows: str) -> int:
    """The same for the same rows in any order."""
    statement = f"COPY (SELECT {columns} FROM {rows}) TO STDOUT"
    with connection.cursor().copy(statement.encode()) as lines:
        return sum(int.from_bytes(hashlib.blake2b(it, digest_size=16).digest()) for it in lines)
