"""REASSIGN OWNED and DROP OWNED, which free a role to be dropped. Both work on one database."""

from collections.abc import Sequence
from dataclasses import replace

from ....catalog.access import with_owner
from ....catalog.checks import refusal
from ....catalog.delegation import founded
from ....catalog.objects import (
    FIRST_USER_OID,
    CatalogObject,
    Database,
    Index,
    Role,
    Schema,
    Subscription,
    Table,
)
from ....catalog.privileges import Acl
from ....planner.parse import syntax as s
from ....values.errors import SqlError, SqlState
from ...transactions.context import TransactionContext
from ..context import SessionContext
from .dependencies import ObjectAddress, remove
from .lookup import WithColumns, find_role
from .moves import require_giving


def reassign_owned(command: s.ReassignOwned, context: SessionContext) -> str:
    roles = _roles(command.roles, "reassign", context)
    heir = find_role(command.owner, context)
    if not context.authority.has_privileges_of(heir.oid):
        raise refusal("permission denied to reassign objects")
    for role in roles:
        for each in _tied_to(role, context):
            if each.owner_oid == role.oid:
                require_giving(each, heir, context)
                context.transaction.put(with_owner(each, heir.oid))
    return "REASSIGN OWNED"


def drop_owned(command: s.DropOwned, context: SessionContext) -> str:
    oids = {each.oid for each in _roles(command.roles, "drop", context)}
    tied = {it.oid: it for oid in oids for it in _tied_to(_role(oid, context), context)}.values()
    owned = [it for it in tied if it.owner_oid in oids and not isinstance(it, Database | Index)]
    if kept := next((each for each in owned if isinstance(each, Subscription)), None):
        message = f'cannot drop subscription "{kept.name}" with DROP OWNED'
        raise SqlError(
            SqlState.DEPENDENT_OBJECTS_STILL_EXIST, message, hint="Use DROP SUBSCRIPTION."
        )
    remove([ObjectAddress(each.oid) for each in owned], context, cascade=command.cascade)
    for oid in oids:
        for each in _tied_to(_role(oid, context), context):
            context.transaction.put(_without(each, oid, context))
    return "DROP OWNED"


def _role(oid: int, context: TransactionContext) -> Role:
    return context.catalog.catalog.require(oid, Role)


def _roles(named: Sequence[s.RoleSpec], verb: str, context: SessionContext) -> list[Role]:
    roles = [find_role(each, context) for each in named]
    for role in roles:
        if not context.authority.has_privileges_of(role.oid):
            raise refusal(f"permission denied to {verb} objects")
        if role.oid < FIRST_USER_OID:
            message = f"cannot {verb} objects owned by role {role.name}: the system needs them"
            raise SqlError(SqlState.DEPENDENT_OBJECTS_STILL_EXIST, message)
    return roles


def _tied_to(role: Role, context: SessionContext) -> list[CatalogObject]:
    catalog, here = context.catalog.catalog, context.session.database.oid

    def is_here(object: CatalogObject) -> bool:
        parent = catalog.get(object.parent_oid)
        return parent is None or here in (parent.oid, parent.parent_oid)

    return [each for each in catalog.dependents(role.oid) if is_here(each)]


def _without(object: CatalogObject, role_oid: int, context: SessionContext) -> CatalogObject:
    """Less what the role was granted, what it has granted, and its place in policies."""

    def rest(acl: Acl, owner_oid: int, beside: Acl = ()) -> Acl:
        kept = tuple(it for it in acl if it.grantee_oid != role_oid or role_oid == owner_oid)
        return founded(kept, owner_oid, beside)

    object = replace(object, acl=object.acl and rest(object.acl, object.owner_oid))
    if isinstance(object, Table):
        policies = (
            replace(it, roles=tuple(oid for oid in it.roles if oid != role_oid))
            for it in object.policies
        )
        object = replace(object, policies=tuple(each for each in policies if each.roles))
    if isinstance(object, WithColumns):
        whole, owner_oid = object.acl or (), object.owner_oid
        columns = (replace(it, acl=rest(it.acl, owner_oid, whole)) for it in object.columns)
        return replace(object, columns=tuple(columns))
    if isinstance(object, Role):
        kept = (each for each in object.memberships if each.grantor_oid != role_oid)
        return replace(object, memberships=tuple(kept))
    if isinstance(object, Schema) or object.oid == context.session.database.oid:
        assert isinstance(object, Schema | Database)
        others = (each for each in object.default_acls if each.role_oid != role_oid)
        entries = (replace(each, acl=rest(each.acl, each.role_oid)) for each in others)
        kept = (each for each in entries if each.acl or isinstance(object, Database))
        return replace(object, default_acls=tuple(kept))
    return object
