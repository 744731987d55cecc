"""The functions that read or change the session that calls them."""

from functools import partial
from importlib.metadata import version

from ...catalog.authority import Authority
from ...catalog.roles import Predefined
from ...system.monitoring.redaction import redacted
from ...values.datum import Array, Datum, Interval
from ...values.environment import clock
from ...values.errors import Notice, SqlError, SqlState
from ...values.functions.declare import CallSite, function, set_returning
from ...values.settings import SERVER_VERSION
from ...values.types import (
    BOOL,
    FLOAT8,
    INET,
    INT4,
    INT8,
    INTERVAL,
    NAME,
    OID,
    TEXT,
    TIMESTAMPTZ,
    VOID,
    array_of,
)
from ...values.volatility import Volatility
from ..transactions.context import context_of
from .assignments import assign
from .execution import Execution
from .interrupts import shutdown_error
from .shared_snapshots import export_snapshot
from .state import SessionState

_stable = partial(function, volatility=Volatility.STABLE, contextual=True)
_volatile = partial(function, volatility=Volatility.VOLATILE, contextual=True)
_acting = partial(_volatile, has_effects=True)

_DAY_SECONDS = 86_400


def _state(site: CallSite) -> SessionState:
    context = context_of(site.environment)
    assert isinstance(context, Execution)
    return context.state


@function("version", [], TEXT, volatility=Volatility.STABLE, can_fail=False)
def version_text() -> str:
    return f"PostgreSQL {SERVER_VERSION} (Howdah {version('howdah')}), 64-bit"


@_stable("current_user", [], NAME)
@_stable("current_role", [], NAME)
@_stable("user", [], NAME)
def current_user(site: CallSite) -> str:
    return _state(site).role.name


@_stable("pg_trigger_depth", [], INT4)
def trigger_depth(site: CallSite) -> int:
    return _state(site).trigger_depth


@_stable("session_user", [], NAME)
def session_user(site: CallSite) -> str:
    return _state(site).session_role.name


@_stable("current_database", [], NAME)
@_stable("current_catalog", [], NAME)
def current_database(site: CallSite) -> str:
    return _state(site).database.name


@_stable("current_schema", [], NAME)
def current_schema(site: CallSite) -> str | None:
    return next((each.name for each in context_of(site.environment).catalog.explicit_path), None)


@_stable("current_schemas", [BOOL], array_of(NAME))
def current_schemas(site: CallSite, with_implicit: bool) -> Array:
    catalog = context_of(site.environment).catalog
    schemas = catalog.path if with_implicit else catalog.explicit_path
    return Array.of(tuple(each.name for each in schemas))


@_volatile("current_query", [], TEXT)
def current_query(site: CallSite) -> str:
    return redacted(_state(site).query)


@_stable("current_setting", [TEXT], TEXT)
@_stable("current_setting", [TEXT, BOOL], TEXT)
def current_setting(site: CallSite, name: str, missing_ok: bool = False) -> str | None:
    configuration = _state(site).configuration
    return configuration.find(name.lower()) if missing_ok else configuration.show(name)


@_volatile("set_config", [TEXT, TEXT, BOOL], TEXT, strict=False)
def set_config(site: CallSite, name: str | None, value: str | None, local: bool | None) -> str:
    if name is None:
        raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, "SET requires parameter name")
    return assign(_state(site), name, value, local=bool(local))


@_stable("pg_client_encoding", [], NAME)
def client_encoding(site: CallSite) -> str:
    return site.environment.settings["client_encoding"]


@_stable("getdatabaseencoding", [], NAME)
def database_encoding(site: CallSite) -> str:
    return site.environment.settings["server_encoding"]


@_stable("pg_backend_pid", [], INT4)
def backend_pid(site: CallSite) -> int:
    return _state(site).pid


@_stable("inet_client_addr", [], INET)
def client_address(site: CallSite) -> Datum:
    peer = _state(site).tracker.peer
    return peer and peer.inet


@_stable("inet_client_port", [], INT4)
def client_port(site: CallSite) -> int | None:
    peer = _state(site).tracker.peer
    return peer and peer.port


@_stable("inet_server_addr", [], INET)
def server_address(site: CallSite) -> Datum:
    peer = _state(site).tracker.peer
    return peer and peer.reached and peer.reached.inet


@_stable("inet_server_port", [], INT4)
def server_port(site: CallSite) -> int | None:
    peer = _state(site).tracker.peer
    return peer and peer.reached and peer.reached.port


@_stable("pg_postmaster_start_time", [], TIMESTAMPTZ)
@_stable("pg_conf_load_time", [], TIMESTAMPTZ)
def server_start_time(site: CallSite) -> int:
    return _state(site).engine.start_time


@_acting("pg_cancel_backend", [INT4], BOOL)
def cancel_backend(site: CallSite, pid: int) -> bool:
    if target := _signal_target(site, pid):
        target.interrupts.cancel()
    return target is not None


@_acting("pg_terminate_backend", [INT4, INT8], BOOL, names=("pid", "timeout"), defaults=(0,))
def terminate_backend(site: CallSite, pid: int, timeout: int) -> bool:
    """With a `timeout` in milliseconds, it is true only if the session ends within that."""
    if (target := _signal_target(site, pid)) is None:
        return False
    target.terminate(shutdown_error())
    _state(site).interrupts.sleep(timeout / 1000, lambda: target not in target.engine.states())
    return timeout <= 0 or target not in target.engine.states()


@_volatile(
    "pg_stat_statements_reset",
    [OID, OID, INT8, BOOL],
    TIMESTAMPTZ,
    names=("userid", "dbid", "queryid", "minmax_only"),
    defaults=(0, 0, 0, False),
)
def reset_statements(site: CallSite, role: int, database: int, shape: int, extremes: bool) -> int:
    if not _state(site).authority.superuser:
        message = "permission denied for function pg_stat_statements_reset"
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)
    return _state(site).monitor.statements.reset(role, database, shape, extremes_only=extremes)


@_volatile("pg_export_snapshot", [], TEXT)
def export(site: CallSite) -> str:
    return export_snapshot(_state(site))


@_acting("pg_notify", [TEXT, TEXT], VOID, strict=False)
def notify(site: CallSite, channel: str | None, payload: str | None) -> str:
    _state(site).mailbox.notify(channel or "", payload or "")
    return ""


@set_returning("pg_listening_channels", [], TEXT, volatility=Volatility.STABLE, contextual=True)
def listening_channels(site: CallSite) -> tuple[str, ...]:
    return _state(site).mailbox.channels


@_acting("pg_sleep", [FLOAT8], VOID)
def sleep(site: CallSite, seconds: float) -> str:
    with _state(site).tracker.waiting("Timeout", "PgSleep"):
        _state(site).interrupts.sleep(seconds)
    return ""


@_acting("pg_sleep_for", [INTERVAL], VOID)
def sleep_for(site: CallSite, span: Interval) -> str:
    return sleep(site, (span.months * 30 + span.days) * _DAY_SECONDS + span.microseconds / 1e6)


@_acting("pg_sleep_until", [TIMESTAMPTZ], VOID)
def sleep_until(site: CallSite, moment: int) -> str:
    return sleep(site, (moment - clock()) / 1e6)


def _signal_target(site: CallSite, pid: int) -> SessionState | None:
    state = _state(site)
    target = next((each for each in state.engine.states() if each.pid == pid), None)
    if target is None:
        state.notify(Notice(f"PID {pid} is not a backend process", SqlState.WARNING, "WARNING"))
    elif not _may_signal(state.authority, target.login_role.oid):
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, "permission denied to signal that session")
    return target


def _may_signal(authority: Authority, role_oid: int) -> bool:
    if authority.of(role_oid).superuser:
        return authority.superuser
    return any(map(authority.has_privileges_of, (role_oid, Predefined.SIGNAL_BACKEND)))
