"""A session as its driver sees it: scripts, prepared statements and portals."""

import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from threading import get_ident
from typing import Self, TypeAlias, TypeVar

from ...catalog.columns import ResultColumn
from ...planner.parse import syntax as s
from ...planner.validate import carried_over
from ...values.datum import Datum
from ...values.environment import Environment, clock
from ...values.errors import Notice, SqlError, SqlState, unsupported
from ...values.settings import Settings
from ...values.types import FIRST_UNFIXED_OID, REGTYPE, TYPES_BY_OID, UNKNOWN, Type
from ..commands.results import CopyOut, Result, RowStream
from ..commands.writes import finish_statement
from ..transactions.transaction import disconnect
from .activations import SessionPrograms
from .cursor import ALL
from .describe import current_columns, described
from .dispatch import Needs, dispatch, needs
from .execution import Execution
from .file_columns import follow_files
from .interrupts import Deadline
from .notifications import Notification
from .plan_cache import parse_script
from .planning import plan_prepared
from .portals import Portal
from .prepared import Prepared
from .state import SessionState
from .statement_log import log_statement
from .text_results import Answer, read_result

T = TypeVar("T", str, Answer)

Deliver: TypeAlias = Callable[[Result, Environment], T]
"""Reads a result to its end."""


class Session:
    """One client's session. Only `terminate` may be called while another thread uses it.

    `sql` and `query` are complete in themselves. The other methods are the steps of PostgreSQL's
    protocol: call `start_request` before each, `fail` after any error, and `end_cycle` at rest.
    """

    def __init__(self, state: SessionState) -> None:
        self.secret = secrets.token_bytes(32)
        """What a request to cancel must know."""
        self._state = state
        self._programs = SessionPrograms()
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int:
        return self._state.pid

    @property
    def settings(self) -> Settings:
        return self._state.settings

    @property
    def status(self) -> str:
        """`I` outside a transaction block, `T` inside one, and `E` if that has failed."""
        return self._state.block.status

    def sql(self, sql: str, copy_input: Iterable[bytes] = ()) -> list[Answer]:
        """Run the statements of a text, and return the answer of each."""
        try:
            self.start_request()
            return list(self.run_script(sql, lambda r, env: read_result(r, env, copy_input)))
        except Exception:
            self.fail()
            raise
        finally:
            self.end_cycle()

    def query(self, sql: str) -> list[tuple[str | None, ...]]:
        """The rows of the last statement of a text."""
        return self.sql(sql)[-1].rows

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            try:
                self._state.block.rollback()
                self._state.portals.close_all()
                disconnect(self._state.backend)
            finally:
                self._state.engine.disconnect(self.pid)

    # Requests.

    def start_request(self) -> None:
        state = self._state
        state.thread = get_ident()
        if not state.active:
            state.active = True
            # A cancel that came while nothing ran was meant for something that is over.
            state.interrupts.forget_cancel()
        state.query_start = state.block.request_time = clock()
        state.interrupts.start_timer(state.settings.milliseconds("statement_timeout"))
        state.interrupts.check_terminated()

    def fail(self, error: SqlError | None = None) -> None:
        # A follower tries what may fail, and reports for itself what does matter.
        if error and not self._state.backend.subscription_oid:
            self._state.tracker.failed(error)
        self._state.block.fail()

    def end_cycle(self) -> None:
        self._state.active = self._state.block.in_script = False
        self._state.interrupts.start_timer(0)
        self._state.tracker.idle_since = clock()
        self._programs.forget_workspaces()

    def run_script(self, sql: str, deliver: Deliver[T]) -> Iterator[T]:
        """Yield what `deliver` makes of each result. The last comes only after the commit."""
        state = self._state
        state.prepared.discard("")
        state.portals.close("")
        statements = self._parse(sql)
        if not statements:
            state.block.commit_implicit()
        state.block.in_script = len(statements) > 1
        for statement in statements:
            state.interrupts.start_timer(self.settings.milliseconds("statement_timeout"))
            start, context = time.perf_counter(), self._enter(Prepared(statement, sql))
            outcome = self._deliver(self._start(context), context, deliver)
            if statement is statements[-1]:
                state.block.commit_implicit()
            state.tracker.finished(statement, time.perf_counter() - start, _row_count(outcome))
            yield outcome

    def prepare(self, name: str, sql: str, type_oids: Sequence[int]) -> None:
        if not name:
            self._state.prepared.discard(name)
        statements = self._parse(sql)
        if len(statements) > 1:
            message = "cannot insert multiple commands into a prepared statement"
            raise SqlError(SqlState.SYNTAX_ERROR, message)
        prepared = Prepared(next(iter(statements), None), sql)
        context = self._enter(prepared)
        declared = [_declared_type(oid, context) for oid in type_oids]
        self._state.prepared.add(name, described(prepared, declared, context))

    def prepared(self, name: str) -> Prepared:
        return self._state.prepared.get(name)

    def describe(self, prepared: Prepared) -> tuple[ResultColumn, ...] | None:
        if prepared.columns is None:
            return None
        return current_columns(prepared, self._enter(prepared))

    def parameter_oids(self, prepared: Prepared) -> list[int]:
        types = prepared.parameter_types
        if not any((each.element or each).relation_oid for each in types):
            return [each.oid for each in types]
        context = self._enter(prepared)
        return [context.listed_oid(replace(each, domain=0)) for each in types]

    def bind(
        self,
        name: str,
        prepared: Prepared,
        read_values: Callable[[Sequence[Type], Environment], Sequence[Datum]],
    ) -> Portal:
        self._state.query = prepared.text
        context = self._enter(prepared)
        _refresh_types(context)
        context.parameters = read_values(context.parameter_types, context)
        columns = current_columns(prepared, context, for_portal=True)
        portal = Portal(name, prepared, context.parameters, columns)
        if prepared.statement and isinstance(prepared.statement.command, s.Query | s.Write):
            portal.needs_describing = prepared.differs_from(columns)
        if portal.needs_describing:
            context.prepared = replace(prepared, columns=columns)
        portal.argument_types = context.parameter_types
        self._state.portals.add(portal)
        if _only_reads(context):
            # Its snapshot is that of the Bind. No row is computed until one is asked for.
            rows = self._start(context)
            assert isinstance(rows, RowStream)
            portal.open(context.deferred(rows))
        return portal

    def portal(self, name: str) -> Portal:
        return self._state.portals.get(name, "portal")

    def execute(self, portal: Portal, row_limit: int | None, deliver: Deliver[str]) -> str | None:
        """Return the command tag, or None if `row_limit` was reached first."""
        state, statement, start = self._state, portal.prepared.statement, time.perf_counter()
        state.query = portal.prepared.text
        tag = self._execute(portal, row_limit, deliver)
        portal.seconds += time.perf_counter() - start
        if tag and statement:
            state.tracker.finished(statement, portal.seconds, portal.row_count or _row_count(tag))
        return tag

    def _execute(self, portal: Portal, row_limit: int | None, deliver: Deliver[str]) -> str | None:
        context = self._enter(portal.prepared, portal.arguments, snapshot=portal.cursor is None)
        with portal.running():
            if portal.needs_describing:
                portal.prepared.require_columns(portal.columns)
            if portal.cursor is None:
                if _refresh_types(context):
                    # An enum may have changed since the Bind.
                    types = portal.argument_types, context.parameter_types
                    context.parameters = list(map(carried_over, portal.arguments, *types))
                result = self._start(context)
                if not isinstance(result, RowStream):
                    portal.spent = True
                    return self._deliver(result, context, deliver)
                # Only a plain query may be left half done while other statements run.
                portal.open(result, eagerly=row_limit is not None)
            assert portal.rows is not None and portal.cursor is not None
            batches = portal.cursor.forward(row_limit or ALL)
            tag = deliver(portal.rows.with_batches(batches), context)
            return tag if portal.cursor.at_end else None

    def close_prepared(self, name: str) -> None:
        self._state.prepared.discard(name)

    def close_portal(self, name: str) -> None:
        self._state.portals.close(name)

    def sync(self) -> None:
        self._state.block.commit_implicit()

    # What happens to a session without its asking.

    def on_notice(self, fetch: Callable[[], None]) -> None:
        """Have `fetch` called as soon as there is a notice, by the thread of the request."""
        self._state.on_notice = fetch

    def next_notice(self) -> Notice | None:
        notices = self._state.notices
        return notices.popleft() if notices else None

    def next_notification(self) -> Notification | None:
        """Notifications wait while a transaction is open."""
        received = self._state.mailbox.received
        return received.popleft() if received and not self._state.block.transaction else None

    def terminate(self, reason: SqlError) -> None:
        self._state.interrupts.terminate(reason)

    @property
    def terminated(self) -> bool:
        return self._state.interrupts.terminated

    def check_interrupts(self) -> None:
        self._state.interrupts.check()

    def check_terminated(self) -> None:
        self._state.interrupts.check_terminated()

    def idle_deadline(self) -> Deadline | None:
        """When a session that is at rest now has been so for too long."""
        deadline = self._state.interrupts.transaction_deadline
        setting, state, what = _IDLE_IN_BLOCK if self._state.block.explicit else _IDLE
        if limit := self.settings.milliseconds(setting):
            end = time.monotonic() + limit / 1000
            if deadline is None or end < deadline.time:
                return Deadline(end, SqlError(state, f"terminating connection due to {what}"))
        return deadline

    # The steps that both protocols share.

    def _parse(self, sql: str) -> Sequence[s.Statement]:
        self._state.query = sql
        try:
            statements = parse_script(sql)
        except SqlError:
            if self.settings["log_statement"] == "all":
                self._state.tracker.log("received", sql)
            raise
        for statement in statements:
            for notice in statement.notices:
                self._state.notify(notice)
        return statements

    def _enter(
        self, prepared: Prepared, arguments: Sequence[Datum] = (), *, snapshot: bool = True
    ) -> Execution:
        need, block = needs(prepared.statement), self._state.block
        if need is not Needs.NOTHING:
            block.require_healthy()
        self._programs.forget_workspaces()
        context = Execution(self._state, self._programs, prepared, arguments)
        if snapshot and need is Needs.SNAPSHOT:
            context.begin()
            if prepared.statement and self._state.engine.store.catalog.inferring:
                follow_files(prepared.statement.command, context)
        return context

    def _start(self, context: Execution) -> Result:
        statement = context.prepared.statement
        assert statement is not None
        self._state.block.statement_count += 1
        self._state.tracker.statement = statement
        log_statement(statement, context)
        return dispatch(statement.command, context)

    def _deliver(self, result: Result, context: Execution, deliver: Deliver[T]) -> T:
        outcome = deliver(result, context)
        if isinstance(result, CopyOut):
            finish_statement(context)
        if self._state.block.commits_early:
            self._state.block.commit()
        return outcome


_IDLE = ("idle_session_timeout", SqlState.IDLE_SESSION_TIMEOUT, "idle-session timeout")
_IDLE_IN_BLOCK = (
    "idle_in_transaction_session_timeout",
    SqlState.IDLE_IN_TRANSACTION_SESSION_TIMEOUT,
    "idle-in-transaction timeout",
)


def _refresh_types(context: Execution) -> bool:
    """Bring the parameters' types up to date, and tell whether any is one that can change."""
    prepared = context.prepared
    if not prepared.has_user_types:
        return False
    prepared.refresh_types(context.catalog)
    context.parameter_types = prepared.parameter_types
    return True


def _row_count(outcome: str | Answer) -> int:
    count = (outcome if isinstance(outcome, str) else outcome.tag).rpartition(" ")[2]
    return int(count) if count.isdigit() else 0


def _only_reads(context: Execution) -> bool:
    statement = context.prepared.statement
    if statement is None or not isinstance(statement.command, s.Query):
        return False
    return not plan_prepared(statement.command, context).validated.writes


def _declared_type(oid: int, context: Execution) -> Type | None:
    if oid in (0, UNKNOWN.oid):
        return None
    if type := TYPES_BY_OID.get(oid) or context.catalog.type_by_oid(oid):
        return type
    # The OID of a table's row is known only to the system's catalogs.
    if (name := context.object_name(REGTYPE, oid)).isdigit():
        if oid < FIRST_UNFIXED_OID:
            raise unsupported(f"the type with OID {oid}")
        raise SqlError(SqlState.UNDEFINED_OBJECT, f"type with OID {oid} does not exist")
    return context.type_named(name)
