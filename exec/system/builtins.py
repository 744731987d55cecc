"""The system schemas and their relations, which every database has."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ...catalog.objects import PG_CATALOG_OID, Attribute, Schema, VirtualTable
from ...catalog.state import Catalog
from ...planner.deparse.names import LENGTH_HEADER
from ...planner.parse import parse
from ...planner.parse import syntax as s
from ...values.types import TYPES_BY_NAME, array_of

INFORMATION_SCHEMA_OID = 13328
FIRST_VIEW_OID = 10000
"""The system relations from here on are views in PostgreSQL, and those before are tables."""

_FILES = {
    "catalogs.sql": PG_CATALOG_OID,
    "views.sql": PG_CATALOG_OID,
    "information_schema.sql": INFORMATION_SCHEMA_OID,
}


@cache
def builtin_catalog() -> Catalog:
    schemas = (
        Schema(oid=PG_CATALOG_OID, name="pg_catalog", comment="system catalog schema"),
        Schema(oid=INFORMATION_SCHEMA_OID, name="information_schema"),
    )
    tables = (table for file, schema_oid in _FILES.items() for table in _tables(file, schema_oid))
    return Catalog.of([*schemas, *tables])


def catalog_table(name: str) -> VirtualTable:
    table = builtin_catalog().relation(PG_CATALOG_OID, name)
    assert isinstance(table, VirtualTable)
    return table


def _tables(file: str, schema_oid: int) -> Iterator[VirtualTable]:
    for statement in parse(Path(__file__).with_name(file).read_text()):
        match statement.command:
            case s.CreateTable(name, elements, options=(s.Option("oid", str(oid)),)):
                definitions = (each for each in elements if isinstance(each, s.ColumnDefinition))
                columns = tuple(_column(id, each) for id, each in enumerate(definitions, 1))
                yield VirtualTable(
                    oid=int(oid), name=name.last, parent_oid=schema_oid, columns=columns
                )
            case _:
                raise AssertionError(f"{file} holds something other than a table with its OID")


def _column(id: int, definition: s.ColumnDefinition) -> Attribute:
    type = TYPES_BY_NAME[definition.type.name[-1]]
    if lengths := definition.type.modifiers:
        type = type.with_modifier(lengths[0] + LENGTH_HEADER)
    if definition.type.is_array:
        type = array_of(type)
    return Attribute(id, definition.name, type, not_null=bool(definition.not_null))
