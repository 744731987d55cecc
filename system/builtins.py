"""The system schemas and their relations, which every database has."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from ..catalog.objects import PG_CATALOG_OID, Attribute, Schema, VirtualTable
from ..catalog.state import Catalog
from ..planner.deparse.names import LENGTH_HEADER
from ..values.types import TYPES_BY_NAME, Type, array_of

INFORMATION_SCHEMA_OID = 13328
FIRST_VIEW_OID = 10000
"""The system relations from here on are views in PostgreSQL, and those before are tables."""

_TABLE = re.compile(r"CREATE TABLE (\w+) \((.*?)\) WITH \(oid = (\d+)\);", re.DOTALL)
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
    """Our SQL parser would add a tenth of a second to every start, and these are plain enough."""
    for name, body, oid in _TABLE.findall(Path(__file__).with_name(file).read_text()):
        columns = tuple(_column(id, each) for id, each in enumerate(body.split(","), 1))
        yield VirtualTable(oid=int(oid), name=name, parent_oid=schema_oid, columns=columns)


def _column(id: int, definition: str) -> Attribute:
    name, type, *not_null = definition.split()
    return Attribute(id, name.strip('"'), _type(type), not_null=bool(not_null))


@cache
def _type(written: str) -> Type:
    name, _, length = written.removesuffix("[]").rstrip(")").partition("(")
    type = TYPES_BY_NAME[name.strip('"')]
    type = type.with_modifier(int(length) + LENGTH_HEADER) if length else type
    return array_of(type) if written.endswith("[]") else type
