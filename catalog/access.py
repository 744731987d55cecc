"""Which privileges each object has, and which roles it names."""

from dataclasses import replace

from . import privileges
from .objects import (
    BOOTSTRAP_ROLE_OID,
    CatalogObject,
    Database,
    Domain,
    EnumType,
    RangeType,
    Role,
    Routine,
    Schema,
    Sequence,
    Table,
    View,
    VirtualTable,
)
from .privileges import PUBLIC, Acl, Grant, Securable, handed_over, lettered, open_schema_acl
from .roles import Membership, Predefined

_SECRET_TABLES = frozenset(
    {"pg_authid", "pg_shadow", "pg_statistic", "pg_statistic_ext_data", "pg_user_mapping"}
)
_MONITORING = (
    Membership(10308, Predefined.READ_ALL_SETTINGS.value, BOOTSTRAP_ROLE_OID),
    Membership(10309, Predefined.READ_ALL_STATS.value, BOOTSTRAP_ROLE_OID),
    Membership(10310, Predefined.STAT_SCAN_TABLES.value, BOOTSTRAP_ROLE_OID),
)
PREDEFINED_ROLES = tuple(
    Role(
        oid=each.value,
        name=each.role_name,
        login=False,
        memberships=_MONITORING if each is Predefined.MONITOR else (),
    )
    for each in Predefined
)
"""They are stored only once they have been changed."""


def securable_of(object: CatalogObject) -> Securable:
    match object:
        case Database():
            return privileges.DATABASE
        case Schema():
            return privileges.SCHEMA
        case Sequence():
            return privileges.SEQUENCE
        case EnumType() | Domain() | RangeType() | Table(is_type=True):
            return privileges.TYPE
        case Routine():
            return privileges.FUNCTION
        case _:
            return privileges.TABLE


def acl_of(object: CatalogObject) -> Acl:
    """Who holds what, whether or not anything was ever granted."""
    if object.acl is not None:
        return object.acl
    default = securable_of(object).default_acl(object.owner_oid)
    match object:
        case VirtualTable(name=name) if name not in _SECRET_TABLES:
            return (*default, Grant(PUBLIC, object.owner_oid, lettered("r")))
        case Schema(parent_oid=0):
            return open_schema_acl(object.owner_oid)
        case _:
            return default


def roles_in_grants(object: CatalogObject) -> set[int]:
    """The OIDs of those who gave or got a privilege on `object` or on one of its columns."""
    columns = object.columns if isinstance(object, Table | View) else ()
    acls = (object.acl or (), *(each.acl for each in columns if each.acl))
    return {oid for acl in acls for grant in acl for oid in grant.parties} - {PUBLIC}


def roles_named(object: CatalogObject) -> set[int]:
    """Its owner, and the roles in its grants, default privileges, policies and memberships."""
    named = {object.owner_oid, *roles_in_grants(object)}
    if isinstance(object, Database | Schema):
        for default in object.default_acls:
            named |= {default.role_oid, *(each.grantee_oid for each in default.acl)}
    elif isinstance(object, Table):
        named.update(oid for each in object.policies for oid in each.roles)
    elif isinstance(object, Role):
        named |= {oid for each in object.memberships for oid in (each.role_oid, each.grantor_oid)}
    return named - {PUBLIC}


def with_owner(object: CatalogObject, owner_oid: int) -> CatalogObject:
    def moved(acl: Acl) -> Acl:
        return handed_over(acl, object.owner_oid, owner_oid)

    if isinstance(object, Table | View):
        columns = tuple(replace(each, acl=moved(each.acl)) for each in object.columns)
        object = replace(object, columns=columns)
    return replace(object, owner_oid=owner_oid, acl=object.acl and moved(object.acl))
