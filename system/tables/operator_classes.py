"""`pg_opclass` and `pg_opfamily`."""

from collections.abc import Iterable, Mapping
from functools import cache

from ...catalog.objects import BOOTSTRAP_ROLE_OID, PG_CATALOG_OID
from ...catalog.operator_classes import OPERATOR_CLASSES, default_class
from ...values.types import Type
from ..inventory import Inventory
from ..routines import numbered
from ..rows import SystemRows, from_catalog, rows
from .cluster import ACCESS_METHODS


@cache
def class_oids() -> Mapping[tuple[str, str], int]:
    """The OID of each operator class, by access method and name."""
    return _oids(OPERATOR_CLASSES)


@cache
def family_oids() -> Mapping[tuple[str, str], int]:
    return _oids({(each.method, each.family) for each in OPERATOR_CLASSES.values()})


def _oids(keys: Iterable[tuple[str, str]]) -> Mapping[tuple[str, str], int]:
    return {key: oid for oid, key in numbered((" ".join(each), each) for each in keys).items()}


def class_oid(method: str, name: str | None, type: Type) -> int:
    """The OID of an index key's operator class, or 0 if an extension brings the class."""
    default = default_class(method, type)
    return class_oids().get((method, name or (default.name if default else "")), 0)


@from_catalog("pg_opclass")
def classes(db: Inventory) -> SystemRows:
    return rows(
        OPERATOR_CLASSES.values(),
        oid=lambda it: class_oids()[it.method, it.name],
        opcmethod=lambda it: ACCESS_METHODS[it.method],
        opcname=lambda it: it.name,
        opcnamespace=PG_CATALOG_OID,
        opcowner=BOOTSTRAP_ROLE_OID,
        opcfamily=lambda it: family_oids()[it.method, it.family],
        opcintype=lambda it: it.type.oid,
        opcdefault=lambda it: it.is_default,
    )


@from_catalog("pg_opfamily")
def families(db: Inventory) -> SystemRows:
    return rows(
        family_oids(),
        oid=lambda it: family_oids()[it],
        opfmethod=lambda it: ACCESS_METHODS[it[0]],
        opfname=lambda it: it[1],
        opfnamespace=PG_CATALOG_OID,
        opfowner=BOOTSTRAP_ROLE_OID,
    )
