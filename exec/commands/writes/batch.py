"""Some rows of one table, by column."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ....catalog.objects import ROW_ID, Attribute
from ....storage.arrays import (
    Integers,
    Mask,
    as_chunk,
    as_integers,
    concatenate,
    from_integers,
    joined,
    take,
)
from ....storage.keys import KeyDefinition, Keys
from ....storage.segment import Columns, conformed
from ....storage.table_data import TableData, read_selections
from ....values.codecs import codec
from ....values.columns import Chunk
from ....values.datum import Datum


@dataclass(frozen=True, slots=True)
class Batch:
    ids: Integers
    columns: Mapping[int, Chunk]
    """By attribute id. It may have only some of the table's."""

    @staticmethod
    def of(columns: Columns) -> Batch:
        rest = {id: as_chunk(column) for id, column in columns.items() if id != ROW_ID}
        return Batch(as_integers(columns[ROW_ID]), rest)

    @staticmethod
    def of_rows(
        ids: Integers, rows: Sequence[Sequence[Datum]], attributes: Sequence[Attribute]
    ) -> Batch:
        columns = {
            each.id: as_chunk(conformed(codec(each.type).to_column([it[at] for it in rows]), each))
            for at, each in enumerate(attributes)
        }
        return Batch(ids, columns)

    @staticmethod
    def read(data: TableData, ids: Integers, attributes: Iterable[Attribute]) -> Batch:
        """The rows among `ids` that still exist, in the order of `ids`."""
        order = ids.argsort()
        found = data.locate(ids[order])
        stored = Batch.of(
            {
                ROW_ID: from_integers(joined([each.ids for each in found])),
                **read_selections(found, attributes),
            }
        )
        if len(stored) < 2:
            return stored
        return stored.take(order[ids[order].searchsorted(stored.ids)].argsort())

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, positions: Integers) -> Batch:
        columns = {id: take(column, positions) for id, column in self.columns.items()}
        return Batch(self.ids[positions], columns)

    def where(self, mask: Mask) -> Batch:
        return self if mask.all() else self.take(mask.nonzero()[0])

    def patched(self, mask: Mask, rows: Batch, attributes: Sequence[Attribute]) -> Batch:
        """With `rows` in the places that `mask` marks."""
        places = np.arange(len(self))
        places[mask] = len(self) + np.arange(len(rows))
        both = (
            concatenate([self.columns[it.id], rows.columns[it.id]], it.type) for it in attributes
        )
        pairs = zip(attributes, both, strict=True)
        return Batch(self.ids, {it.id: take(as_chunk(column), places) for it, column in pairs})

    def with_columns(self, columns: Mapping[int, Chunk]) -> Batch:
        return Batch(self.ids, {**self.columns, **columns})

    def stored(self) -> Columns:
        return {ROW_ID: from_integers(self.ids), **self.columns}

    def keys(self, definition: KeyDefinition) -> Keys:
        return definition.keys([self.columns[it.id] for it in definition.attributes], len(self))

    def with_nulls(self, attributes: Iterable[Attribute]) -> Batch:
        nulls: dict[int, Chunk] = {
            each.id: pa.nulls(len(self), self.columns[each.id].type) for each in attributes
        }
        return Batch(self.ids, {**self.columns, **nulls})

    def rows(self, attributes: Sequence[Attribute]) -> list[tuple[Datum, ...]]:
        return rows_of([self.columns[each.id] for each in attributes], attributes, len(self))


def rows_of(
    columns: Sequence[Chunk], attributes: Sequence[Attribute], count: int
) -> list[tuple[Datum, ...]]:
    pairs = zip(attributes, columns, strict=True)
    values = [codec(attribute.type).from_column(column) for attribute, column in pairs]
    return list(zip(*values, strict=True)) if values else [()] * count
