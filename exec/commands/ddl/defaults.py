"""ALTER DEFAULT PRIVILEGES, and the privileges that new objects start with."""

from dataclasses import replace

from ....catalog.checks import refusal
from ....catalog.objects import Database, Role, Schema
from ....catalog.privileges import Acl, Creatable, DefaultAcl, granted
from ....planner.parse import syntax as s
from ...transactions.context import TransactionContext
from ..context import SessionContext
from .grants import AclChange, invalid, named_privileges, require_among
from .lookup import find_role, find_schema


def alter_default_privileges(command: s.AlterDefaultPrivileges, context: SessionContext) -> str:
    roles = [find_role(each, context) for each in command.roles] or [context.session.role]
    if not all(context.authority.has_privileges_of(each.oid) for each in roles):
        raise refusal("permission denied to change default privileges")
    if command.schemas and command.kind is Creatable.SCHEMA:
        raise invalid("cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS")
    if any(each.columns for each in command.grant.privileges):
        raise invalid("default privileges cannot be set for columns")
    for role in roles:
        for name in command.schemas or [None]:
            place = context.catalog.database if name is None else find_schema(name, context)
            if isinstance(place, Schema) and (place.temporary or not place.parent_oid):
                raise refusal(f'permission denied: "{name}" is a system schema')
            _alter(place, role, command, context)
    return "ALTER DEFAULT PRIVILEGES"


def _alter(
    place: Database | Schema,
    role: Role,
    command: s.AlterDefaultPrivileges,
    context: SessionContext,
) -> None:
    kind, possible = command.kind, command.kind.securable.privileges
    named = named_privileges(command.grant.privileges, possible)
    require_among(named, possible, kind.name.lower())
    usual = kind.securable.default_acl(role.oid) if isinstance(place, Database) else ()
    old = _entry(place, role.oid, kind)
    acl = AclChange.of(command.grant, context).applied(old.acl if old else usual, role.oid, named)
    entries = [each for each in place.default_acls if each is not old]
    if set(acl) != set(usual):
        oid = old.oid if old else context.transaction.new_oid()
        entries.append(DefaultAcl(oid, role.oid, kind, _in_order(acl)))
    context.transaction.put(replace(place, default_acls=tuple(entries)))


def initial_acl(
    kind: Creatable, schema: Schema | None, owner_oid: int, context: TransactionContext
) -> Acl | None:
    """A new object's ACL under ALTER DEFAULT PRIVILEGES, or None if it is the usual one."""
    usual = kind.securable.default_acl(owner_oid)
    everywhere = _entry(context.catalog.database, owner_oid, kind)
    here = schema and _entry(schema, owner_oid, kind)
    acl = everywhere.acl if everywhere else usual
    for grant in here.acl if here else ():
        acl = granted(acl, grant)
    return None if set(acl) == set(usual) else _in_order(acl)


def _entry(place: Database | Schema, role_oid: int, kind: Creatable) -> DefaultAcl | None:
    return next(
        (it for it in place.default_acls if (it.role_oid, it.kind) == (role_oid, kind)), None
    )


def _in_order(acl: Acl) -> Acl:
    return tuple(sorted(acl, key=lambda each: each.parties))
