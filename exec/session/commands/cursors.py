"""DECLARE, FETCH, MOVE and CLOSE."""

from dataclasses import replace

from ....planner.parse import syntax as s
from ....planner.plan.operators import Write
from ....planner.plan.properties import node_kinds
from ....values.errors import SqlError, SqlState, unsupported
from ...commands.results import Batches, Done, RowStream
from ..cursor import ALL, Cursor
from ..execution import Execution
from ..locking_cursor import LockedIds, LockingCursor, with_locked_ids
from ..plan_cache import Planned
from ..planning import plan_statement
from ..portals import Portal
from .queries import run_planned


def declare(command: s.DeclareCursor, context: Execution) -> Done:
    if not command.hold:
        context.state.block.require_block("DECLARE CURSOR")
    prepared = context.prepared
    assert prepared.statement is not None
    planned = plan_statement(
        command.query, prepared.statement.text, prepared.parameter_types, context
    )
    locks = bool(command.query.locking)
    if Write in node_kinds(planned.validated.plan) or (planned.validated.writes and not locks):
        raise unsupported("DECLARE CURSOR with a data-modifying statement in WITH")
    if locks and (command.hold or command.scroll):
        raise unsupported("a SCROLL or WITH HOLD cursor with FOR UPDATE or FOR SHARE")
    locked_ids: list[LockedIds] = []
    if locks:
        plan, locked_ids = with_locked_ids(planned.validated.plan)
        planned = Planned(replace(planned.validated, plan=plan))
    rows = run_planned(planned, context, locks_as_read=all(it.skippable for it in locked_ids))
    assert isinstance(rows, RowStream)
    rows = context.deferred(rows)
    portal = Portal(
        command.name,
        prepared,
        context.parameters,
        rows.columns,
        binary=(command.binary,) * len(rows.columns),
        holdable=command.hold,
        scrollable=command.scroll is not False and not locks,
    )
    if locked_ids:
        portal.rows, portal.cursor = rows, LockingCursor(rows, locked_ids, context.transaction)
    else:
        portal.open(rows)
    context.state.portals.add(portal)
    return Done("DECLARE CURSOR")


def fetch(command: s.Fetch, context: Execution) -> Done | RowStream:
    portal = context.state.portals.get(command.cursor, "cursor")
    if portal.cursor is None or portal.columns is None:
        message = f'portal "{portal.name}" cannot be run'
        raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
    count = ALL if command.count is None else command.count
    if command.move:
        with portal.running():
            return Done(f"MOVE {portal.cursor.move(command.direction, count)}")
    # A refusal must come before the rows are described to the client.
    portal.require_usable()
    batches = _fetched(portal, portal.cursor, command.direction, count)
    return RowStream(portal.columns, batches, "FETCH", binary=any(portal.binary))


def close(command: s.CloseCursor, context: Execution) -> Done:
    portals = context.state.portals
    if command.name is None:
        portals.close_all()
        return Done("CLOSE CURSOR ALL")
    portals.close(portals.get(command.name, "cursor").name)
    return Done("CLOSE CURSOR")


def _fetched(portal: Portal, cursor: Cursor, direction: s.FetchDirection, count: int) -> Batches:
    with portal.running():
        yield from cursor.fetch(direction, count)
