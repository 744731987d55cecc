"""Which privileges each object has, and who holds them."""

from dataclasses import replace

from . import privileges
from .objects import CatalogObject, Database, EnumType, Schema, Sequence, Table, View
from .privileges import PUBLIC, Acl, Securable, handed_over


def securable_of(object: CatalogObject) -> Securable:
    match object:
        case Database():
            return privileges.DATABASE
        case Schema():
            return privileges.SCHEMA
        case Sequence():
            return privileges.SEQUENCE
        case EnumType():
            return privileges.TYPE
        case _:
            return privileges.TABLE


def acl_of(object: CatalogObject) -> Acl:
    return securable_of(object).default_acl(object.owner_oid) if object.acl is None else object.acl


def roles_in_grants(object: CatalogObject) -> set[int]:
    """The OIDs of those who gave or got a privilege on `object` or on one of its columns."""
    columns = object.columns if isinstance(object, Table | View) else ()
    acls = (object.acl or (), *(each.acl for each in columns if each.acl))
    return {oid for acl in acls for grant in acl for oid in grant.parties} - {PUBLIC}


def with_owner(object: CatalogObject, owner_oid: int) -> CatalogObject:
    def moved(acl: Acl) -> Acl:
        return handed_over(acl, object.owner_oid, owner_oid)

    if isinstance(object, Table | View):
        columns = tuple(replace(each, acl=moved(each.acl)) for each in object.columns)
        object = replace(object, columns=columns)
    return replace(object, owner_oid=owner_oid, acl=object.acl and moved(object.acl))
