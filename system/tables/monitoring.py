"""Views of what the sessions are doing, and of what their statements have cost."""

import math
from collections.abc import Callable
from typing import TypeVar

from ...values.datum import Datum
from ..context import Activity, SystemContext
from ..inventory import Inventory
from ..monitoring.shapes import shape_of
from ..monitoring.statements import Usage
from ..rows import SystemRows, from_session, rows

_T = TypeVar("_T", Activity, Usage)

_HIDDEN = "<insufficient privilege>"


def _guard(context: SystemContext) -> Callable[[Callable[[_T], Datum]], Callable[[_T], Datum]]:
    """Makes a column NULL in the rows of roles that the viewer may not watch."""

    def guarded(cell: Callable[[_T], Datum]) -> Callable[[_T], Datum]:
        return lambda it: cell(it) if _may_watch(it, context) else None

    return guarded


def _may_watch(thing: Activity | Usage, context: SystemContext) -> bool:
    oid = thing.role.oid if isinstance(thing, Activity) else thing.role_oid
    return context.authority.may_watch(oid)


@from_session("pg_stat_activity")
def sessions(db: Inventory, context: SystemContext) -> SystemRows:
    guarded = _guard(context)

    def changed(it: Activity) -> int | None:
        return it.query_start if it.state == "active" else it.tracker.idle_since or it.backend_start

    def query_id(it: Activity) -> int | None:
        return it.tracker.statement and shape_of(it.tracker.statement).id

    return rows(
        context.session.activities(),
        datid=lambda it: it.database.oid,
        datname=lambda it: it.database.name,
        pid=lambda it: it.pid,
        usesysid=lambda it: it.role.oid,
        usename=lambda it: it.role.name,
        application_name=lambda it: it.application_name,
        client_addr=guarded(lambda it: it.tracker.peer and it.tracker.peer.inet),
        client_port=guarded(lambda it: it.tracker.peer and it.tracker.peer.port),
        backend_start=guarded(lambda it: it.backend_start),
        xact_start=guarded(lambda it: it.transaction_start),
        query_start=guarded(lambda it: it.query_start),
        state_change=guarded(changed),
        wait_event_type=guarded(lambda it: it.wait and it.wait[0]),
        wait_event=guarded(lambda it: it.wait and it.wait[1]),
        state=guarded(lambda it: it.state),
        query_id=guarded(query_id),
        query=lambda it: it.query if _may_watch(it, context) else _HIDDEN,
        backend_type=guarded(lambda _: "client backend"),
    )


@from_session("pg_stat_gssapi")
def gssapi(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        (it for it in context.session.activities() if _may_watch(it, context)),
        pid=lambda it: it.pid,
        gss_authenticated=False,
        encrypted=False,
        credentials_delegated=False,
    )


@from_session("pg_stat_ssl")
def encryption(db: Inventory, context: SystemContext) -> SystemRows:
    watched = (it for it in context.session.activities() if _may_watch(it, context))
    return rows(
        ((it.pid, it.tracker.peer and it.tracker.peer.encryption) for it in watched),
        pid=lambda it: it[0],
        ssl=lambda it: it[1] is not None,
        version=lambda it: it[1] and it[1].version,
        cipher=lambda it: it[1] and it[1].cipher,
        bits=lambda it: it[1] and it[1].bits,
    )


@from_session("pg_stat_progress_copy")
def copies(db: Inventory, context: SystemContext) -> SystemRows:
    watched = (it for it in context.session.activities() if _may_watch(it, context))
    return rows(
        ((it, copy) for it in watched if (copy := it.tracker.copy)),
        pid=lambda it: it[0].pid,
        datid=lambda it: it[0].database.oid,
        datname=lambda it: it[0].database.name,
        relid=lambda it: it[1].table_oid,
        command=lambda it: it[1].command,
        type=lambda it: it[1].type,
        bytes_processed=lambda it: it[1].bytes_processed,
        bytes_total=lambda it: it[1].bytes_total,
        tuples_processed=lambda it: it[1].rows_processed,
        tuples_excluded=lambda it: it[1].rows_excluded,
        tuples_skipped=lambda it: it[1].rows_skipped,
    )


@from_session("pg_stat_statements")
def statements(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        context.session.monitor.statements.usages(),
        userid=lambda it: it.role_oid,
        dbid=lambda it: it.database_oid,
        toplevel=True,
        queryid=_guard(context)(lambda it: it.shape.id),
        query=lambda it: it.shape.text if _may_watch(it, context) else _HIDDEN,
        calls=lambda it: it.calls,
        total_exec_time=lambda it: it.mean * it.calls,
        min_exec_time=lambda it: it.least if math.isfinite(it.least) else 0.0,
        max_exec_time=lambda it: it.most,
        mean_exec_time=lambda it: it.mean,
        stddev_exec_time=lambda it: it.deviation,
        rows=lambda it: it.rows,
        stats_since=lambda it: it.since,
        minmax_stats_since=lambda it: it.extremes_since,
    )


@from_session("pg_stat_statements_info")
def statements_info(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        [context.session.monitor.statements],
        dealloc=lambda it: it.evictions,
        stats_reset=lambda it: it.reset_time,
    )
