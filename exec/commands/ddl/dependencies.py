"""What depends on what, down to single columns, defaults and constraints."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ....catalog.objects import (
    Attribute,
    CatalogObject,
    ForeignKey,
    Index,
    Schema,
    Sequence,
    StoredSql,
    Table,
    View,
)
from ....catalog.state import Catalog
from .indexes import plain_columns


class Part(Enum):
    WHOLE = auto()
    COLUMN = auto()
    DEFAULT = auto()
    CONSTRAINT = auto()


class Address(NamedTuple):
    """An object, or a part of a relation."""

    oid: int
    part: Part = Part.WHOLE
    member: int = 0
    """The id of a column, or the OID of a constraint."""


@dataclass(frozen=True, slots=True)
class Dependency:
    dependent: Address
    oid: int
    """The object that it depends on."""
    columns: Collection[int] = ()
    automatic: bool = False
    """The dependent belongs to that object, and goes with it even under RESTRICT."""


def dependencies_on(address: Address, catalog: Catalog) -> Iterator[Dependency]:
    object = catalog.get(address.oid)
    assert object is not None
    if isinstance(object, Schema):
        yield from (Dependency(Address(it.oid), object.oid) for it in catalog.children(object.oid))
    elif address.part is Part.CONSTRAINT and isinstance(object, Table):
        for key in object.keys:
            if key.oid == address.member:
                yield Dependency(Address(key.index_oid), object.oid, automatic=True)
    elif address.part is not Part.DEFAULT:
        # A foreign key relies on an index, but the catalog knows only that it refers to the table.
        referred = object.table_oid if isinstance(object, Index) else object.oid
        candidates = filter(None, [catalog.get(referred), *catalog.dependents(referred)])
        for each in (it for candidate in candidates for it in _of(candidate, catalog)):
            is_concerned = address.part is Part.WHOLE or address.member in each.columns
            if each.oid == object.oid and is_concerned:
                yield each


def referenced_index(key: ForeignKey, catalog: Catalog) -> Index | None:
    """The oldest unique index on just the columns that `key` refers to."""
    wanted = sorted(key.target_columns)
    indexes = catalog.indexes(key.target_oid)
    return next(
        (it for it in indexes if it.unique and sorted(plain_columns(it) or ()) == wanted), None
    )


def _of(object: CatalogObject, catalog: Catalog) -> Iterator[Dependency]:
    whole = Address(object.oid)
    match object:
        case Table(query=None):
            for column in object.columns:
                yield from _of_column(object, column, Address(object.oid, Part.COLUMN, column.id))
            yield from _of_constraints(object, catalog)
        case Table() | View():
            yield from _of_sql(whole, object.query)
            for column in object.columns:
                yield from _of_column(object, column, whole)
        case Index():
            keys = [each.column for each in object.columns]
            ids = [*(each for each in keys if isinstance(each, int)), *object.include]
            yield Dependency(whole, object.table_oid, ids, automatic=True)
            for stored in (object.predicate, *(it for it in keys if isinstance(it, StoredSql))):
                yield from _of_sql(whole, stored, object.table_oid)
        case Sequence(owned_by=(table_oid, column_id)):
            yield Dependency(whole, table_oid, [column_id], automatic=True)
        case _:
            pass


def _of_column(relation: Table | View, column: Attribute, holder: Address) -> Iterator[Dependency]:
    yield Dependency(holder, (column.type.element or column.type).oid)
    yield from _of_sql(holder, column.generated)
    yield from _of_sql(Address(relation.oid, Part.DEFAULT, column.id), column.default)


def _of_constraints(table: Table, catalog: Catalog) -> Iterator[Dependency]:
    for check in table.checks:
        address = Address(table.oid, Part.CONSTRAINT, check.oid)
        yield from _of_sql(address, check.condition, table.oid)
    for key in table.keys:
        address = Address(table.oid, Part.CONSTRAINT, key.oid)
        columns = key.columns + catalog.require(key.index_oid, Index).include
        yield Dependency(address, table.oid, columns, automatic=True)
    for key in table.foreign_keys:
        address = Address(table.oid, Part.CONSTRAINT, key.oid)
        yield Dependency(address, table.oid, key.columns, automatic=True)
        yield Dependency(address, key.target_oid, key.target_columns)
        if index := referenced_index(key, catalog):
            yield Dependency(address, index.oid)


def _of_sql(
    dependent: Address, stored: StoredSql | None, owner_oid: int | None = None
) -> Iterator[Dependency]:
    for name in stored.names if stored else ():
        yield Dependency(dependent, name.oid, name.used_columns, automatic=name.oid == owner_oid)
