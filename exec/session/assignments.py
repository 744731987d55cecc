"""Changes a setting, if the session's role and transaction allow it."""

from collections.abc import Mapping

from ...values.errors import SqlError, SqlState
from .configuration import TRANSACTION_MODES
from .identity import after_set_authorization, after_set_role
from .setting_values import checked_value, require_allowed, require_settable
from .state import SessionState


def assign(state: SessionState, name: str, text: str | None, *, local: bool) -> str:
    """Set `name`, or reset it if `text` is None, and return its new value."""
    name = name.lower()
    require_settable(name)
    require_allowed(name, state.authority)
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
        state.configuration.change(_identity(state, name, text), local=local)
    else:
        state.configuration.change({name: value}, local=local)
        if name == "transaction_timeout":
            state.block.apply_modes()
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


def _identity(state: SessionState, name: str, text: str | None) -> Mapping[str, str]:
    if state.is_restricted:
        message = f'cannot set parameter "{name}" within security-restricted operation'
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)
    if name == "session_authorization":
        return after_set_authorization(text, state.authority.of(state.login_role.oid))
    role = state.configuration.initial_value(name) if text is None else text
    return after_set_role(role, state.settings, state.authority)
