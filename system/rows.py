"""The rows of a system table: a list of things, and for each column how to read it off one.

A column is computed only when a query reads it. One that is left out is NULL, or zero, false or
empty where NULL is not allowed. A table that nothing provides for is empty.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Generic, Protocol, TypeAlias, TypeVar

import pyarrow as pa

from ..catalog.objects import Attribute, CatalogObject, Relation, VirtualTable
from ..catalog.reader import TableStatistics
from ..storage.piece import Piece
from ..values.codecs import codec
from ..values.columns import Chunk, Vector
from ..values.datum import Array, Datum
from ..values.types import BOOL, FLOATS, XID, Category
from .context import SystemContext
from .inventory import Inventory
from .members import TableConstraint

T = TypeVar("T")

Cell: TypeAlias = Callable[[T], Datum] | str | float | None
"""How a column follows from a row's thing, or the one value that it has in all rows."""


class SystemRows(Protocol):
    @property
    def count(self) -> int: ...

    @property
    def column_names(self) -> Set[str]: ...

    def column(self, name: str) -> Sequence[Datum]: ...


@dataclass(frozen=True, slots=True)
class RowsOf(Generic[T]):
    things: Sequence[T]
    cells: Mapping[str, Cell[T]]

    @property
    def count(self) -> int:
        return len(self.things)

    @property
    def column_names(self) -> Set[str]:
        return self.cells.keys()

    def column(self, name: str) -> Sequence[Datum]:
        cell = self.cells[name]
        return list(map(cell, self.things)) if callable(cell) else [cell] * self.count

    def naming(
        self, role: str, db: Inventory, object: Callable[[T], CatalogObject | TableConstraint]
    ) -> "RowsOf[T]":
        """The rows with the catalog, schema and name columns of `information_schema` added."""
        more: dict[str, Cell[T]] = {
            f"{role}_catalog": db.database.name,
            f"{role}_schema": lambda it: db.name(object(it).parent_oid),
            f"{role}_name": lambda it: object(it).name,
        }
        return RowsOf(self.things, {**self.cells, **more})


def rows(things: Iterable[T], /, **cells: Cell[T]) -> RowsOf[T]:
    return RowsOf(list(things), cells)


CatalogRows: TypeAlias = Callable[[Inventory], SystemRows]
RelationRows: TypeAlias = Callable[[Inventory, Sequence[Relation]], SystemRows]
SessionRows: TypeAlias = Callable[[Inventory, SystemContext], SystemRows]

FROM_CATALOG: dict[str, CatalogRows] = {}
FROM_RELATIONS: dict[str, RelationRows] = {}
FROM_SESSION: dict[str, SessionRows] = {}


def from_catalog(*tables: str) -> Callable[[CatalogRows], CatalogRows]:
    """Provide rows that stay the same until the catalog changes."""

    def declare(provider: CatalogRows) -> CatalogRows:
        FROM_CATALOG.update(dict.fromkeys(tables, provider))
        return provider

    return declare


def from_relations(table: str) -> Callable[[RelationRows], RelationRows]:
    """Provide the rows of some relations. They are kept until one of those changes.

    What they show of other objects must be among what `blocks.py` compares.
    """

    def declare(provider: RelationRows) -> RelationRows:
        FROM_RELATIONS[table] = provider
        return provider

    return declare


def from_session(*tables: str) -> Callable[[SessionRows], SessionRows]:
    """Provide rows that also depend on the session, the data or the moment.

    If the table has rows from the catalog too, these are the same rows' other columns.
    """

    def declare(provider: SessionRows) -> SessionRows:
        FROM_SESSION.update(dict.fromkeys(tables, provider))
        return provider

    return declare


def array(values: Iterable[Datum]) -> Array | None:
    """NULL rather than an empty array, as the catalogs have it."""
    elements = tuple(values)
    return Array.of(elements) if elements else None


def vector(values: Iterable[Datum]) -> Array:
    """An `int2vector` or `oidvector`, which counts from 0."""
    elements = tuple(values)
    return Array(elements, (len(elements),), (0,)) if elements else Array()


class SystemPiece:
    def __init__(
        self, table: VirtualTable, rows: SystemRows, other_columns: Piece | None = None
    ) -> None:
        self._other_columns = other_columns
        self._attributes = {each.id: each for each in table.columns}
        assert rows.column_names <= {each.name for each in table.columns}
        self._rows = rows
        self._made: dict[int, Chunk] = {}
        self.statistics = TableStatistics(rows.count, {})

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        return [self._own_or_other(id) for id in attribute_ids]

    def _own_or_other(self, id: int) -> Vector:
        attribute = self._attributes.get(id)
        if self._other_columns and attribute and attribute.name not in self._rows.column_names:
            return self._other_columns.read([id])[0]
        return self.column(id)

    def column(self, id: int) -> Chunk:
        if id not in self._made:
            self._made[id] = self._computed(self._attributes.get(id))
        return self._made[id]

    def _computed(self, attribute: Attribute | None) -> Chunk:
        if attribute is None:
            return pa.nulls(self._rows.count)
        return codec(attribute.type).to_column(column_values(self._rows, attribute))


def column_values(rows: SystemRows, attribute: Attribute) -> Sequence[Datum]:
    if attribute.name in rows.column_names:
        return rows.column(attribute.name)
    return [_nothing(attribute)] * rows.count


def _nothing(attribute: Attribute) -> Datum:
    type = attribute.type
    if not attribute.not_null:
        return None
    if type.is_a(BOOL):
        return False
    if type.category is Category.NUMERIC or type.is_a(XID):
        return 0.0 if type.is_a(*FLOATS) else 0
    return Array() if type.element else ""
