"""Views of the subscriptions, and of how their followers are doing."""

from ...catalog.objects import Subscription, Table
from ...values.environment import clock
from ..context import SystemContext
from ..inventory import Inventory
from ..monitoring.following import FollowerStatus, ObjectState
from ..rows import SystemRows, array, from_session, rows


def _subscriptions(db: Inventory) -> list[Subscription]:
    return [it for it in db.reader.children(db.database.oid) if isinstance(it, Subscription)]


def _statuses(db: Inventory, context: SystemContext) -> list[tuple[Subscription, FollowerStatus]]:
    known = context.session.monitor.followers
    return [(it, known.get(it.oid) or FollowerStatus()) for it in _subscriptions(db)]


@from_session("pg_subscription")
def definitions(db: Inventory, context: SystemContext) -> SystemRows:
    may_read = context.authority.superuser
    return rows(
        _subscriptions(db),
        oid=lambda it: it.oid,
        subdbid=lambda it: it.parent_oid,
        subskiplsn=0,
        subname=lambda it: it.name,
        subowner=lambda it: it.owner_oid,
        subenabled=lambda it: it.enabled,
        substream="f",
        subtwophasestate="d",
        subpasswordrequired=True,
        subconninfo=lambda it: it.connection if may_read else "<insufficient privilege>",
        subslotname=lambda it: it.slot,
        subsynccommit="off",
        subpublications=lambda it: array(it.publications),
        suborigin="any",
    )


@from_session("pg_subscription_rel")
def tables(db: Inventory, context: SystemContext) -> SystemRows:
    oids = {each.oid for each in _subscriptions(db)}
    found = (it for schema in db.schemas for it in db.reader.children(schema.oid))
    return rows(
        (
            it
            for it in found
            if isinstance(it, Table) and it.subscription_oid in oids
            if not (it.query or it.temporary)
        ),
        srsubid=lambda it: it.subscription_oid,
        srrelid=lambda it: it.oid,
        srsubstate=lambda it: "r" if it.populated else "d",
    )


@from_session("pg_stat_subscription")
def workers(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        _statuses(db, context),
        subid=lambda it: it[0].oid,
        subname=lambda it: it[0].name,
        worker_type=lambda it: it[1].pid and "apply",
        pid=lambda it: it[1].pid,
        received_lsn=lambda it: it[1].received,
        last_msg_send_time=lambda it: it[1].sent_time,
        last_msg_receipt_time=lambda it: it[1].receipt_time,
        latest_end_lsn=lambda it: it[1].applied,
        latest_end_time=lambda it: it[1].current_time,
    )


@from_session("pg_stat_subscription_stats")
def errors(db: Inventory, context: SystemContext) -> SystemRows:
    return rows(
        _statuses(db, context),
        subid=lambda it: it[0].oid,
        subname=lambda it: it[0].name,
        apply_error_count=lambda it: it[1].apply_errors,
        sync_error_count=lambda it: it[1].copy_errors,
    )


@from_session("howdah_subscriptions")
def progress(db: Inventory, context: SystemContext) -> SystemRows:
    """An error may quote a row, which only a superuser is sure to be allowed."""
    may_read = context.authority.superuser
    return rows(
        _statuses(db, context),
        subname=lambda it: it[0].name,
        state=lambda it: it[1].state if it[0].enabled else "disabled",
        lag_seconds=lambda it: it[1].lag_seconds(clock()),
        retained_wal_bytes=lambda it: it[1].retained_bytes,
        error=lambda it: it[1].error if may_read else None,
    )


@from_session("howdah_subscription_objects")
def objects(db: Inventory, context: SystemContext) -> SystemRows:
    def current(object: ObjectState, status: FollowerStatus) -> ObjectState:
        if (copying := status.copying) and copying[0] == object.name:
            return ObjectState(object.name, "copying", f"{copying[1]:,} rows so far")
        return object

    may_read = context.authority.superuser
    return rows(
        (
            (subscription, current(each, status))
            for subscription, status in _statuses(db, context)
            for each in status.objects
        ),
        subname=lambda it: it[0].name,
        object=lambda it: it[1].name,
        state=lambda it: it[1].state,
        detail=lambda it: it[1].detail if may_read else None,
    )
