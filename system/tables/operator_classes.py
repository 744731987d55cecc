"""`pg_opclass` and `pg_opfamily`."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from ...catalog.objects import BOOTSTRAP_ROLE_OID, PG_CATALOG_OID, InstalledExtension
from ...catalog.operator_classes import OPERATOR_CLASSES, OperatorClass, key_class
from ...values.types import Type
from ..inventory import Inventory
from ..routines import numbered
from ..rows import SystemRows, from_catalog, rows
from .cluster import ACCESS_METHODS


class ListedClass(NamedTuple):
    definition: OperatorClass
    extension: InstalledExtension | None

    @property
    def oid(self) -> int:
        return _class_oids()[self.definition.method, self.definition.name]

    @property
    def family_oid(self) -> int:
        return _family_oids()[self.definition.method, self.definition.family]

    @property
    def schema_oid(self) -> int:
        return self.extension.parent_oid if self.extension else PG_CATALOG_OID

    @property
    def owner_oid(self) -> int:
        return self.extension.owner_oid if self.extension else BOOTSTRAP_ROLE_OID


def listed_classes(db: Inventory) -> list[ListedClass]:
    installed = {None: None, **{each.name: each for each in db.all_of(InstalledExtension)}}
    there = (each for each in OPERATOR_CLASSES.values() if each.extension in installed)
    return [ListedClass(each, installed[each.extension]) for each in there]


@cache
def _class_oids() -> Mapping[tuple[str, str], int]:
    """The OID of each operator class, by access method and name."""
    return _oids(OPERATOR_CLASSES)


@cache
def _family_oids() -> Mapping[tuple[str, str], int]:
    return _oids({(each.method, each.family) for each in OPERATOR_CLASSES.values()})


def _oids(keys: Iterable[tuple[str, str]]) -> Mapping[tuple[str, str], int]:
    return {key: oid for oid, key in numbered((" ".join(each), each) for each in keys).items()}


def class_oid(method: str, name: str | None, type: Type) -> int:
    """The OID of an index key's operator class, or 0 if that is not known."""
    found = key_class(method, name, type)
    return _class_oids()[method, found.name] if found else 0


@from_catalog("pg_opclass")
def classes(db: Inventory) -> SystemRows:
    return rows(
        listed_classes(db),
        oid=lambda it: it.oid,
        opcmethod=lambda it: ACCESS_METHODS[it.definition.method],
        opcname=lambda it: it.definition.name,
        opcnamespace=lambda it: it.schema_oid,
        opcowner=lambda it: it.owner_oid,
        opcfamily=lambda it: it.family_oid,
        opcintype=lambda it: it.definition.type.oid,
        opcdefault=lambda it: it.definition.is_default,
    )


@from_catalog("pg_opfamily")
def families(db: Inventory) -> SystemRows:
    return rows(
        {each.family_oid: each for each in listed_classes(db)}.values(),
        oid=lambda it: it.family_oid,
        opfmethod=lambda it: ACCESS_METHODS[it.definition.method],
        opfname=lambda it: it.definition.family,
        opfnamespace=lambda it: it.schema_oid,
        opfowner=lambda it: it.owner_oid,
    )
