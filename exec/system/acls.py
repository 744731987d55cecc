"""Access control lists as `aclitem` values, and those of the system's own objects."""

import re

from ...catalog.access import acl_of
from ...catalog.objects import CatalogObject, Schema, VirtualTable
from ...catalog.privileges import (
    PUBLIC,
    Acl,
    Grant,
    handed_over,
    in_order,
    lettered,
    open_schema_acl,
)
from ...values.datum import Array
from .inventory import Inventory

_SECRET_TABLES = ("pg_authid", "pg_shadow")


def effective_acl(object: CatalogObject, db: Inventory) -> Acl:
    """Who holds what, whether or not anything was ever granted."""
    match object:
        case VirtualTable(name=name) if name not in _SECRET_TABLES:
            return (*acl_of(object), Grant(PUBLIC, object.owner_oid, lettered("r")))
        case Schema(parent_oid=0):
            return open_schema_acl(object.owner_oid)
        case Schema():
            return handed_over(acl_of(object), object.owner_oid, db.schema_owner(object))
        case _:
            return acl_of(object)


def acl_column(object: CatalogObject | None, db: Inventory) -> Array | None:
    """NULL stands for the default."""
    if object is None or object.acl is None:
        return None
    return acl_items(effective_acl(object, db), db)


def acl_items(acl: Acl, db: Inventory) -> Array:
    return Array.of(tuple(_item(each, db) for each in acl))


def _item(grant: Grant, db: Inventory) -> str:
    letters = "".join(it + "*" * (it in grant.options) for it in in_order(grant.privileges))
    return f"{_role(grant.grantee_oid, db)}={letters}/{_role(grant.grantor_oid, db)}"


def _role(oid: int, db: Inventory) -> str:
    if oid == PUBLIC:
        return ""
    name = next((role.name for role in db.roles if role.oid == oid), str(oid))
    return name if re.fullmatch(r"\w+", name, re.ASCII) else '"' + name.replace('"', '""') + '"'
