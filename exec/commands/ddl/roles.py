"""CREATE, ALTER and DROP ROLE."""

from dataclasses import replace

from ....catalog.authority import Authority
from ....catalog.checks import refusal, require_administrator
from ....catalog.objects import (
    BOOTSTRAP_ROLE_OID,
    FIRST_USER_OID,
    CatalogObject,
    Role,
    Subscription,
    Table,
)
from ....catalog.passwords import is_empty, make_verifier
from ....planner.parse import syntax as s
from ....values.codecs import codec
from ....values.errors import Notice, SqlError, SqlState
from ....values.types import TIMESTAMPTZ
from ...transactions.context import TransactionContext
from ..context import SessionContext
from .lookup import find_role, kind_of
from .memberships import add_membership, grant_role, remove_members

_GUARDED = ("superuser", "createdb", "replication", "bypassrls")
"""Only a role that has one of these can give or take it."""
_FLAGS = (*_GUARDED, "createrole", "inherit", "login")
_MEMBERSHIPS = ("in_role", "in_group", "role", "user", "admin")
_CREATORS_GRANT = {"admin": True, "inherit": False, "set": False}


def create_role(command: s.CreateRole, context: SessionContext) -> str:
    creator = context.authority
    if not (creator.superuser or creator.role.createrole):
        detail = "Only roles with the CREATEROLE attribute may create roles."
        raise refusal("permission denied to create role", detail)
    _require_attributes([it for it in command.options if it.value == "true"], "create", creator)
    require_free_role_name(command.name, context)
    role = Role(oid=context.transaction.new_oid(), name=command.name, login=False)
    context.transaction.put(role := _with_options(role, command.options, context))
    if not creator.superuser:
        add_membership(role, creator.role, BOOTSTRAP_ROLE_OID, _CREATORS_GRANT, context)
    for option in command.options:
        for name in option.value or () if option.name in _MEMBERSHIPS else ():
            other = find_role(name, context)
            pair = (other, role) if option.name.startswith("in_") else (role, other)
            grant_role(*pair, {"admin": option.name == "admin"}, context)
    return "CREATE ROLE"


def alter_role(command: s.AlterRole, context: SessionContext) -> str:
    role, authority = find_role(command.role, context), context.authority
    require_unreserved(role)
    names = {each.name for each in command.options}
    if clash := next((each for each in command.options if each.name in _MEMBERSHIPS), None):
        raise SqlError(SqlState.SYNTAX_ERROR, "use GRANT to change memberships", clash.position)
    if role.oid != authority.role_oid or names - {"password"}:
        require_administrator(role, "alter", authority)
    _require_attributes(list(command.options), "alter", authority)
    role = _with_options(role, command.options, context)
    if role.oid == BOOTSTRAP_ROLE_OID and not role.superuser:
        detail = "The bootstrap superuser must have the SUPERUSER attribute."
        raise SqlError(
            SqlState.FEATURE_NOT_SUPPORTED, "permission denied to alter role", detail=detail
        )
    context.transaction.put(role)
    return "ALTER ROLE"


def drop_role(role: Role, context: SessionContext) -> None:
    session = context.session
    if not (session.role.superuser or session.role.createrole):
        require_administrator(role, "drop", context.authority)
    if role.oid in (session.role.oid, session.session_role.oid):
        who = "current" if role.oid == session.role.oid else "session"
        raise SqlError(SqlState.OBJECT_IN_USE, f"{who} user cannot be dropped")
    require_administrator(role, "drop", context.authority)
    if role.oid < FIRST_USER_OID:
        message = f"cannot drop role {role.name} because it is required by the database system"
        raise SqlError(SqlState.DEPENDENT_OBJECTS_STILL_EXIST, message)
    remove_members(role, context)
    if dependents := context.catalog.catalog.dependents(role.oid):
        raise SqlError(
            SqlState.DEPENDENT_OBJECTS_STILL_EXIST,
            f'role "{role.name}" cannot be dropped because some objects depend on it',
            detail="\n".join(_tie(role, each) for each in dependents),
        )
    context.transaction.drop(role.oid)


def _tie(role: Role, object: CatalogObject) -> str:
    tie = "owner of" if object.owner_oid == role.oid else "privileges for"
    for policy in object.policies if isinstance(object, Table) and tie != "owner of" else ():
        if role.oid in policy.roles:
            tie = f"target of policy {policy.name} on"
    kind = "subscription" if isinstance(object, Subscription) else kind_of(object).lower()
    return f"{tie} {kind} {object.name}"


def require_free_role_name(name: str, context: TransactionContext) -> None:
    if name.startswith("pg_") or name in ("public", "none"):
        raise _reserved(name)
    if context.catalog.catalog.role(name):
        raise SqlError(SqlState.DUPLICATE_OBJECT, f'role "{name}" already exists')


def require_unreserved(role: Role) -> None:
    if role.name.startswith("pg_"):
        raise _reserved(role.name)


def _reserved(name: str) -> SqlError:
    return SqlError(SqlState.RESERVED_NAME, f'role name "{name}" is reserved')


def _require_attributes(options: list[s.Option], verb: str, authority: Authority) -> None:
    for name in (each.name for each in options if each.name in _GUARDED):
        if not (authority.superuser or getattr(authority.role, name)):
            detail = f"Only roles with the {name.upper()} attribute may give or take it."
            raise refusal(f"permission denied to {verb} role", detail)


def _with_options(role: Role, options: tuple[s.Option, ...], context: TransactionContext) -> Role:
    for option in options:
        text = str(option.value or "")
        if option.name in _FLAGS:
            role = replace(role, **{option.name: text == "true"})
        elif option.name == "password":
            if option.value is not None and is_empty(text):
                text = ""
                context.notify(Notice("empty string is not a valid password, clearing password"))
            role = replace(role, verifier=make_verifier(text) if text else None)
        elif option.name == "valid_until":
            role = replace(role, valid_until=codec(TIMESTAMPTZ, context).parse(text))
        elif option.name == "connection_limit":
            role = replace(role, connection_limit=connection_limit(text))
    return role


def connection_limit(text: str) -> int:
    if not text.lstrip("-").isdecimal() or not -1 <= int(text) < 2**31:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f"invalid connection limit: {text}")
    return int(text)
