"""The views of `information_schema` on domains, composite types and the elements of arrays."""

from collections.abc import Iterator
from typing import NamedTuple

from ...catalog.objects import Attribute, Domain, Table
from ...values.collations import Collation
from ...values.types import Type
from ..context import SystemContext
from ..definitions import Definitions
from ..inventory import Inventory
from ..rows import SystemRows, from_catalog, from_session, rows
from .standard import (
    collation_cells,
    listed_columns,
    size_cells,
    takes_null,
    type_cells,
)
from .standard_routines import specific_name


@from_session("domains")
def domains(db: Inventory, context: SystemContext) -> SystemRows:
    def base(domain: Domain) -> Type:
        return db.declared_type(domain.base)

    def collation(domain: Domain) -> Collation | None:
        return domain.collation

    def default(domain: Domain) -> str | None:
        table = domain.as_table
        return Definitions(context).column_expression(table, table.columns[0])

    def data_type(domain: Domain) -> str:
        """Only this view spells out an array type."""
        return "USER-DEFINED" if db.type_home(base(domain)) else base(domain).sql_name

    return rows(
        db.all_of(Domain),
        **{**type_cells("udt", db, base), "data_type": data_type},
        **size_cells(base),
        **collation_cells(db, collation),
        domain_default=default,
        dtd_identifier="1",
    ).naming("domain", db, lambda it: it)


@from_catalog("domain_constraints")
def domain_constraints(db: Inventory) -> SystemRows:
    return (
        rows(db.domain_constraints, is_deferrable="NO", initially_deferred="NO")
        .naming("constraint", db, lambda it: it)
        .naming("domain", db, lambda it: it.table)
    )


@from_catalog("domain_udt_usage")
def domain_bases(db: Inventory) -> SystemRows:
    return rows(
        db.all_of(Domain),
        udt_catalog=db.database.name,
        udt_schema=lambda it: db.name(db.type_schema(db.declared_type(it.base))),
        udt_name=lambda it: db.declared_type(it.base).name,
    ).naming("domain", db, lambda it: it)


@from_catalog("column_domain_usage")
def columns_of_domains(db: Inventory) -> SystemRows:
    return (
        rows(
            (each for each in listed_columns(db) if each.attribute.type.domain),
            column_name=lambda it: it.attribute.name,
        )
        .naming("domain", db, lambda it: db.require(it.attribute.type.domain, Domain))
        .naming("table", db, lambda it: it.relation)
    )


@from_catalog("user_defined_types")
def composite_types(db: Inventory) -> SystemRows:
    return rows(
        db.composite_types, user_defined_type_category="STRUCTURED", is_instantiable="YES"
    ).naming("user_defined_type", db, lambda it: it)


@from_catalog("attributes")
def fields(db: Inventory) -> SystemRows:
    def declared(field: tuple[Table, Attribute]) -> Type:
        return db.declared_type(field[1].type)

    def base(field: tuple[Table, Attribute]) -> Type:
        return db.beneath_domain(field[1].type)

    def collation(field: tuple[Table, Attribute]) -> Collation | None:
        return field[1].collation

    return rows(
        ((type, each) for type in db.composite_types for each in type.columns),
        attribute_name=lambda it: it[1].name,
        ordinal_position=lambda it: it[1].id,
        is_nullable=lambda it: takes_null(it[1], db),
        **type_cells("attribute_udt", db, declared),
        **size_cells(base),
        **collation_cells(db, collation),
        dtd_identifier=lambda it: str(it[1].id),
        is_derived_reference_attribute="NO",
    ).naming("udt", db, lambda it: it[0])


class _TypeUse(NamedTuple):
    kind: str
    schema_oid: int
    name: str
    place: int
    type: Type
    collation: Collation | None = None


def _type_uses(db: Inventory) -> Iterator[_TypeUse]:
    columns = [("TABLE", it.relation, it.attribute) for it in listed_columns(db)]
    columns += [("USER-DEFINED TYPE", of, it) for of in db.composite_types for it in of.columns]
    columns += [("DOMAIN", it, it.as_table.columns[0]) for it in db.all_of(Domain)]
    for kind, owner, each in columns:
        yield _TypeUse(kind, owner.parent_oid, owner.name, each.id, each.type, each.collation)
    for oid, routine in db.routines.items():
        for place, type in enumerate((routine.result, *(it.type for it in routine.declared))):
            yield _TypeUse("ROUTINE", routine.schema_oid, specific_name(oid, routine), place, type)


@from_catalog("element_types")
def element_types(db: Inventory) -> SystemRows:
    def element(use: _TypeUse) -> Type:
        return db.declared_type(use.type).element or use.type

    def collation(use: _TypeUse) -> Collation | None:
        return use.collation

    return rows(
        (each for each in _type_uses(db) if db.declared_type(each.type).element),
        object_catalog=db.database.name,
        object_schema=lambda it: db.name(it.schema_oid),
        object_name=lambda it: it.name,
        object_type=lambda it: it.kind,
        collection_type_identifier=lambda it: str(it.place),
        **type_cells("udt", db, element),
        **collation_cells(db, collation),
        dtd_identifier=lambda it: f"a{it.place}",
    )
