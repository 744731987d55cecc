"""Access control lists as `aclitem` values, and those of the system's own objects."""

import re

from ..catalog.objects import CatalogObject
from ..catalog.privileges import (
    PUBLIC,
    Acl,
    Grant,
    in_order,
)
from ..values.datum import Array
from .inventory import Inventory


def acl_column(object: CatalogObject | None, db: Inventory) -> Array | None:
    """NULL stands for the default."""
    if object is None or object.acl is None:
        return None
    return acl_items(object.acl, db)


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
