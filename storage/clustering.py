"""Keeping the rows of each new segment in the order that CLUSTER has set for its table."""

import numpy as np

from ..catalog.objects import ROW_ID_ATTRIBUTE, Table
from ..catalog.state import Catalog
from ..values.codecs import codec
from ..values.kernels import compute, to_numpy
from .arrays import Integers, as_chunk, concatenate, take
from .data import table_of
from .segment import Columns


def clustered(columns: Columns, table: Table, catalog: Catalog) -> tuple[Columns, Integers | None]:
    """The rows in that order, and if any has moved, the position that each had."""
    keys = [
        (table.column(each.column), each)
        for index in catalog.indexes(table.oid)
        if index.clustered and index.method == "btree"
        for each in index.columns
        if isinstance(each.column, int) and each.column in columns
    ]
    if not keys:
        return columns, None
    values = {str(it.id): codec(it.type).key_column(as_chunk(columns[it.id])) for it, _ in keys}
    sort_keys = [
        (
            str(it.id),
            "descending" if part.descending else "ascending",
            "at_start" if part.nulls_first else "at_end",
        )
        for it, part in keys
    ]
    order = to_numpy(compute("sort_indices", table_of(values), sort_keys=sort_keys)).view(np.int64)
    if (order[1:] > order[:-1]).all():
        return columns, None
    attributes = (ROW_ID_ATTRIBUTE, *table.columns)
    return {it.id: concatenate([take(columns[it.id], order)], it.type) for it in attributes}, order
