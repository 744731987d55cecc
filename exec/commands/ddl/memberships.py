"""GRANT and REVOKE of roles."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ....catalog.checks import refusal
from ....catalog.objects import BOOTSTRAP_ROLE_OID, Role
from ....catalog.roles import Membership, Predefined
from ....planner.parse import syntax as s
from ....values.errors import Notice, SqlError, SqlState
from ...transactions.context import TransactionContext
from ..context import SessionContext
from .lookup import find_role


def grant_or_revoke_roles(command: s.GrantRole, context: SessionContext) -> str:
    options = {each.name: each.value == "true" for each in command.options}
    grantor = find_role(command.grantor, context) if command.grantor else None
    for name in command.roles:
        for spec in command.members:
            role, member = find_role(name, context), find_role(spec, context)
            if command.revoke:
                grantor_oid = _grantor(role, grantor, "revoke", context)
                _revoke(role, member, grantor_oid, options, context, cascade=command.cascade)
            else:
                grant_role(role, member, options, context, grantor)
    return "REVOKE ROLE" if command.revoke else "GRANT ROLE"


def grant_role(
    role: Role,
    member: Role,
    options: Mapping[str, bool],
    context: TransactionContext,
    grantor: Role | None = None,
) -> None:
    grantor_oid, authority = _grantor(role, grantor, "grant", context), context.authority
    if Predefined.DATABASE_OWNER in (role.oid, member.oid):
        message = 'role "pg_database_owner" cannot have explicit members or be a member of any role'
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    if member.oid in authority.of(role.oid).joined:
        message = f'role "{role.name}" is a member of role "{member.name}"'
        raise SqlError(SqlState.INVALID_GRANT_OPERATION, message)
    if options.get("admin") and grantor_oid != BOOTSTRAP_ROLE_OID:
        others = [each for each in _grants_of(role, context) if each[0].oid != member.oid]
        if grantor_oid not in _administrators(others):
            message = "ADMIN option cannot be granted back to your own grantor"
            raise SqlError(SqlState.INVALID_GRANT_OPERATION, message)
    add_membership(role, member, grantor_oid, options, context)


def add_membership(
    role: Role,
    member: Role,
    grantor_oid: int,
    options: Mapping[str, bool],
    context: TransactionContext,
) -> None:
    member = context.catalog.catalog.require(member.oid, Role)
    old = _find(member, role, grantor_oid)
    new = old or Membership(
        context.transaction.new_oid(), role.oid, grantor_oid, inherit=member.inherit
    )
    if (new := replace(new, **options)) == old:
        context.notify(Notice(f'role "{member.name}" has already been granted "{role.name}"'))
    else:
        _exchange(member, old, new, context)


def _revoke(
    role: Role,
    member: Role,
    grantor_oid: int,
    options: Mapping[str, bool],
    context: TransactionContext,
    *,
    cascade: bool,
) -> None:
    if (old := _find(member, role, grantor_oid)) is None:
        message = f'role "{member.name}" has not been granted membership in role "{role.name}"'
        context.notify(Notice(message, SqlState.WARNING, "WARNING"))
        return
    _exchange(member, old, replace(old, **options) if options else None, context)
    grants = list(_grants_of(role, context))
    for holder, grant in grants:
        if grant.grantor_oid not in _administrators(grants):
            if not cascade:
                raise dependent_privileges()
            _exchange(context.catalog.catalog.require(holder.oid, Role), grant, None, context)


def dependent_privileges() -> SqlError:
    hint = "Use CASCADE to revoke them too."
    return SqlError(SqlState.DEPENDENT_OBJECTS_STILL_EXIST, "dependent privileges exist", hint=hint)


def remove_members(role: Role, context: TransactionContext) -> None:
    for holder, grant in list(_grants_of(role, context)):
        _exchange(context.catalog.catalog.require(holder.oid, Role), grant, None, context)


def _grantor(role: Role, named: Role | None, verb: str, context: TransactionContext) -> int:
    """The role in whose name the current role grants or revokes `role`."""
    authority, message = (
        context.authority,
        f'permission denied to {verb} role "{role.name}"',
    )
    if role.superuser and not authority.superuser:
        raise refusal(message, f"Only superusers may {verb} roles with the SUPERUSER attribute.")
    if named is None:
        found = authority.administrator(role.oid, authority.inherited)
        found = BOOTSTRAP_ROLE_OID if authority.superuser else found
    elif not authority.has_privileges_of(named.oid):
        raise refusal(f'permission denied to {verb} privileges as role "{named.name}"')
    elif named.oid == BOOTSTRAP_ROLE_OID or verb == "revoke":
        found = named.oid if authority.administers(role.oid) else None
    else:
        found = authority.administrator(role.oid, [named.oid])
    if found is None:
        raise refusal(message, f'Only roles with the ADMIN option on "{role.name}" may {verb} it.')
    return found


def _grants_of(role: Role, context: TransactionContext) -> Iterator[tuple[Role, Membership]]:
    for holder in context.catalog.catalog.dependents(role.oid):
        if isinstance(holder, Role):
            yield from ((holder, it) for it in holder.memberships if it.role_oid == role.oid)


def _administrators(grants: list[tuple[Role, Membership]]) -> set[int]:
    """The roles whose ADMIN option goes back to the first user by a chain of these grants."""
    found = {BOOTSTRAP_ROLE_OID}
    while (
        more := {it.oid for it, grant in grants if grant.admin and grant.grantor_oid in found}
        - found
    ):
        found |= more
    return found


def _find(member: Role, role: Role, grantor_oid: int) -> Membership | None:
    wanted = (role.oid, grantor_oid)
    return next((it for it in member.memberships if (it.role_oid, it.grantor_oid) == wanted), None)


def _exchange(
    member: Role, old: Membership | None, new: Membership | None, context: TransactionContext
) -> None:
    kept = (each for each in member.memberships if each != old)
    context.transaction.put(replace(member, memberships=(*kept, *filter(None, [new]))))
