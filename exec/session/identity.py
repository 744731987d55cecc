"""Who a session is: SET ROLE and SET SESSION AUTHORIZATION.

The roles are kept among the settings, so that they follow transactions as those do. They are kept
by OID, since a name can pass to another role while the session lasts.
"""

from collections.abc import Mapping

from ...catalog.authority import Authority
from ...catalog.objects import Role
from ...values.errors import SqlError, SqlState
from ...values.settings import ROLE_OID, SESSION_ROLE_OID, Settings


def logged_in_as(role: Role) -> Mapping[str, str]:
    return {
        "session_authorization": role.name,
        SESSION_ROLE_OID: str(role.oid),
        **acting_as(role),
        "role": "none",
    }


def acting_as(role: Role) -> Mapping[str, str]:
    superuser = "on" if role.superuser else "off"
    return {"role": role.name, ROLE_OID: str(role.oid), "is_superuser": superuser}


def after_set_role(name: str, settings: Settings, authority: Authority) -> Mapping[str, str]:
    session = authority.of(int(settings[SESSION_ROLE_OID]))
    if name == "none":
        return {**acting_as(session.role), "role": "none"}
    role = _role_named(name, authority)
    if not session.can_become(role.oid):
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, f'permission denied to set role "{name}"')
    return acting_as(role)


def after_set_authorization(name: str | None, login: Authority) -> Mapping[str, str]:
    """The settings after SET SESSION AUTHORIZATION. No name means the login role."""
    role = login.role if name is None else _role_named(name, login)
    if role.oid != login.role_oid and not login.superuser:
        message = f'permission denied to set session authorization "{name}"'
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)
    return logged_in_as(role)


def _role_named(name: str, authority: Authority) -> Role:
    if (role := authority.catalog.role(name)) is None:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f'role "{name}" does not exist')
    return role
