"""Changes a setting, if the session's role and transaction allow it."""

from collections.abc import Mapping

from ...catalog.objects import Role
from ...values.errors import SqlError, SqlState
from .configuration import TRANSACTION_MODES
from .setting_values import checked_value, require_settable
from .state import SessionState


def assign(state: SessionState, name: str, text: str | None, *, local: bool) -> str:
    """Set `name`, or reset it if `text` is None, and return its new value."""
    name = name.lower()
    require_settable(name)
    if text is not None:
        value = checked_value(name, text, state.settings)
    elif name in TRANSACTION_MODES:
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, f'parameter "{name}" cannot be reset')
    else:
        value = state.configuration.initial_value(name)

    if name in TRANSACTION_MODES:
        _check_mode(state, name, value)
        state.configuration.change({name: value}, local=True)
        state.block.apply_modes()
    elif name in ("role", "session_authorization"):
        state.configuration.change(_identity(state, name, value), local=local)
    else:
        state.configuration.change({name: value}, local=local)
    return value


def _check_mode(state: SessionState, name: str, value: str) -> None:
    if value == state.settings[name] and name != "transaction_deferrable":
        return
    if (name, value) == ("transaction_read_only", "on"):
        return
    what = {
        "transaction_isolation": "SET TRANSACTION ISOLATION LEVEL",
        "transaction_read_only": "SET TRANSACTION READ WRITE",
        "transaction_deferrable": "SET TRANSACTION [NOT] DEFERRABLE",
    }[name]
    if state.block.has_savepoints:
        message = f"{what} must not be called in a subtransaction"
        raise SqlError(SqlState.ACTIVE_SQL_TRANSACTION, message)
    if state.block.ensure().has_snapshot:
        raise SqlError(SqlState.ACTIVE_SQL_TRANSACTION, f"{what} must be called before any query")


def _identity(state: SessionState, name: str, value: str) -> Mapping[str, str]:
    """Roles have no members, so only a superuser can become someone else."""
    if name == "role":
        actor = state.session_role
        role = actor if value == "none" else _role_named(state, value)
    else:
        actor, role = state.login_role, _role_named(state, value)
    if role.oid != actor.oid and not actor.superuser:
        message = f'permission denied to set {name.replace("_", " ")} "{value}"'
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)
    return {"role": "none", name: value, "is_superuser": "on" if role.superuser else "off"}


def _role_named(state: SessionState, name: str) -> Role:
    if (role := state.catalog.role(name)) is None:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f'role "{name}" does not exist')
    return role
