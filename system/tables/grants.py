"""The views of `information_schema` on privileges."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...catalog.access import acl_of
from ...catalog.objects import CatalogObject, Domain, Sequence
from ...catalog.privileges import COLUMN, PUBLIC, TABLE, Acl, Privilege, Privileges, in_order
from ..inventory import Inventory
from ..rows import Cell, RowsOf, SystemRows, from_catalog, rows
from .standard import listed_columns, listed_tables, yes_or_no


@dataclass(frozen=True, slots=True)
class _Held:
    object: CatalogObject
    column: str | None
    grantee_oid: int
    grantor_oid: int
    privilege: Privilege
    grantable: bool


def _held(
    object: CatalogObject, acl: Acl, among: Privileges, column: str | None = None
) -> Iterator[_Held]:
    for grant in acl:
        for privilege in in_order(grant.privileges & among):
            grantable = privilege in grant.options or grant.grantee_oid == object.owner_oid
            yield _Held(object, column, *grant.parties, privilege, grantable)


def _rows(held: Iterable[_Held], db: Inventory, **cells: Cell[_Held]) -> RowsOf[_Held]:
    return rows(
        held,
        grantor=lambda it: db.name(it.grantor_oid),
        grantee=lambda it: "PUBLIC" if it.grantee_oid == PUBLIC else db.name(it.grantee_oid),
        privilege_type=lambda it: it.privilege.keyword,
        is_grantable=lambda it: yes_or_no(it.grantable),
        **cells,
    )


@from_catalog("table_privileges", "role_table_grants")
def table_privileges(db: Inventory) -> SystemRows:
    standard = TABLE.privileges - {Privilege.MAINTAIN}
    return _rows(
        (it for each in listed_tables(db) for it in _held(each, acl_of(each), standard)),
        db,
        with_hierarchy=lambda it: yes_or_no(it.privilege is Privilege.SELECT),
    ).naming("table", db, lambda it: it.object)


@from_catalog("column_privileges", "role_column_grants")
def column_privileges(db: Inventory) -> SystemRows:
    def held() -> Iterator[_Held]:
        for column in listed_columns(db):
            relation, attribute = column.relation, column.attribute
            acl = (*acl_of(relation), *attribute.acl)
            found = _held(relation, acl, COLUMN.privileges, attribute.name)
            yield from dict.fromkeys(found) if attribute.acl else found

    named = _rows(held(), db, column_name=lambda it: it.column)
    return named.naming("table", db, lambda it: it.object)


@from_catalog("usage_privileges", "role_usage_grants")
def usage_privileges(db: Inventory) -> SystemRows:
    usage = frozenset([Privilege.USAGE])
    objects = (*db.all_of(Sequence), *db.all_of(Domain))
    return _rows(
        (it for each in objects for it in _held(each, acl_of(each), usage)),
        db,
        object_type=lambda it: "DOMAIN" if isinstance(it.object, Domain) else "SEQUENCE",
    ).naming("object", db, lambda it: it.object)
