"""Whether a role may open a session in a database, and which settings that starts with."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from ...catalog.authority import Authority
from ...catalog.objects import Database, Role
from ...catalog.privileges import Privilege
from ...catalog.roles import Preset
from ...catalog.state import Catalog
from ...values.environment import clock
from ...values.errors import SqlError, SqlState
from ...values.settings import DEFINITIONS, SettingContext, Settings
from .identity import after_set_role, logged_in_as
from .setting_values import checked_value, require_allowed, require_settable
from .state import SessionState


def usable_verifier(user: str, catalog: Catalog) -> str | None:
    """A password that has expired is as good as none."""
    role = catalog.role(user)
    if role is None or (role.valid_until is not None and role.valid_until < clock()):
        return None
    return role.verifier


def admitted(user: str, database_name: str, catalog: Catalog) -> tuple[Authority, Database]:
    role, database = catalog.role(user), catalog.database(database_name)
    if role is None or not role.login:
        message = f'role "{user}" {"is not permitted to log in" if role else "does not exist"}'
        raise SqlError(SqlState.INVALID_AUTHORIZATION_SPECIFICATION, message)
    if database is None:
        raise SqlError(SqlState.INVALID_CATALOG_NAME, f'database "{database_name}" does not exist')
    if not database.allow_connections:
        message = f'database "{database.name}" is not currently accepting connections'
        raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
    authority = Authority(catalog, database.oid, role.oid)
    if not authority.allows(database, Privilege.CONNECT):
        raise SqlError(
            SqlState.INSUFFICIENT_PRIVILEGE,
            f'permission denied for database "{database.name}"',
            detail="User does not have CONNECT privilege.",
        )
    return authority, database


def require_within_limits(role: Role, database: Database, open: Sequence[SessionState]) -> None:
    """The CONNECTION LIMIT of the role and of the database. Neither binds a superuser."""
    for kind, limited, count in (
        ("role", role, sum(each.login_role.oid == role.oid for each in open)),
        ("database", database, sum(each.database.oid == database.oid for each in open)),
    ):
        if 0 <= limited.connection_limit <= count and not role.superuser:
            message = f'too many connections for {kind} "{limited.name}"'
            raise SqlError(SqlState.TOO_MANY_CONNECTIONS, message)


def server_settings(requested: Mapping[str, str]) -> Settings:
    settings = Settings()
    for name, text in requested.items():
        definition = DEFINITIONS.get(name := name.lower())
        if not (definition and definition.scope is SettingContext.SERVER):
            require_settable(name)
        settings = settings.updated({name: checked_value(name, text, settings)})
    return settings


def initial_settings(
    defaults: Settings, authority: Authority, database: Database, requested: Mapping[str, str]
) -> Settings:
    """The client's requests override the presets, and those the server's `defaults`."""
    settings = defaults.updated(logged_in_as(authority.role))
    for preset in _presets(authority.role, database):
        # One that has gone stale must not lock anybody out.
        with suppress(SqlError):
            settings = _with(preset.name, preset.value, settings, authority)
    for name, text in requested.items():
        require_settable(name.lower())
        require_allowed(name.lower(), authority)
        settings = _with(name.lower(), text, settings, authority)
    return settings


def _presets(role: Role, database: Database) -> Iterable[Preset]:
    """The weakest first."""
    own = (it for oid in (0, database.oid) for it in role.presets if it.database_oid == oid)
    return (*database.presets, *own)


def _with(name: str, text: str, settings: Settings, authority: Authority) -> Settings:
    match name:
        case "role":
            return settings.updated(after_set_role(text, settings, authority))
        case "session_authorization":
            return settings
        case _:
            return settings.updated({name: checked_value(name, text, settings)})
