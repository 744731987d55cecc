"""Looks again at the rows of a write or a lock that another transaction has changed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from ...catalog.objects import Table
from ...planner.optimizer import Optimized
from ...planner.plan.expressions import Column, Ref
from ...planner.plan.operators import LockRows, Plan, Write
from ...storage.arrays import (
    Integers,
    Mask,
    as_integers,
    as_mask,
    distinct,
    from_integers,
    is_among,
    joined,
    null_mask,
)
from ...storage.data import Data, DataPiece
from ...storage.piece import Piece
from ...storage.table_data import read_selections
from ...values.codecs import codec
from ...values.columns import Vector
from ...values.types import INT8, OID
from ..transactions import Snapshot

Run: TypeAlias = Callable[[Plan, Mapping[int, Sequence[Piece]]], Iterator[pa.RecordBatch]]
"""Runs a plan on the statement's snapshot, and on these scratch tables."""


@dataclass(frozen=True, slots=True)
class Rechecker:
    latest: Snapshot
    optimize: Callable[[Plan], Optimized]
    run: Run

    def __call__(self, node: Write | LockRows, rows: pa.Table, changed: Mask) -> pa.Table:
        """`rows`, with each `changed` one replaced by what the input gives for it now, if any."""
        recheck, output = node.recheck, node.input.output
        assert recheck is not None
        data = Data.of_arrow([each.type for each in output], rows)
        numbers = np.flatnonzero(changed)
        stale = _Stale(numbers, dict(zip(output, data.take(numbers).vectors, strict=True)))
        pieces: dict[int, Sequence[Piece]] = {}
        for each in recheck.pinned:
            present = stale.columns[each.present.column] if each.present else None
            pinned = stale.numbered([mark.column for mark in each.marks])
            if present is not None:
                pinned = pinned.take(np.flatnonzero(as_mask(present)))
            pieces[each.relation.oid] = [DataPiece(pinned)] if pinned.length else []
        for each in recheck.latest:
            if isinstance(node, Write) and node.on_conflict:
                pieces[each.relation.oid] = self.latest.pieces(each.table)
            else:
                versions = (_versions(*it, each.row_id, stale, self.latest) for it in each.sources)
                pieces[each.relation.oid] = [DataPiece(it) for it in versions if it.length]

        query = recheck.query
        query.optimized = query.optimized or self.optimize(query.plan).plan
        types = [each.type for each in query.plan.output]
        batches = self.run(query.optimized, pieces)
        fresh = Data.concat(types, [Data.of_arrow(types, each) for each in batches])
        computed = dict(zip(recheck.columns, fresh.vectors[1:], strict=True))
        # The other columns were carried for the recheck, which may have to run once more.
        origins = numbers.searchsorted(as_integers(fresh.vectors[0]))
        carried = data.take(numbers[origins])
        vectors = [computed.get(*each) for each in zip(output, carried.vectors, strict=True)]
        unchanged = np.flatnonzero(~changed)
        parts = [data.take(unchanged), Data(data.types, vectors, fresh.length)]
        order = joined([unchanged, numbers[origins]]).argsort(kind="stable")
        return Data.concat(data.types, parts).take(order).table()


@dataclass(frozen=True, slots=True)
class _Stale:
    """The changed rows, as the input gave them."""

    numbers: Integers
    columns: Mapping[Column, Vector]

    def numbered(self, columns: Sequence[Column]) -> Data:
        types = [INT8, *(each.type for each in columns)]
        vectors = [from_integers(self.numbers), *(self.columns[each] for each in columns)]
        return Data(types, vectors, len(self.numbers))


def _versions(
    table: Table, attribute_ids: Sequence[int | None], row_id: Ref, stale: _Stale, latest: Snapshot
) -> Data:
    """The number and the latest version of each stale row whose stored row still exists."""
    column = stale.columns[row_id.column]
    has_id = ~null_mask(column)
    ids, numbers = as_integers(column)[has_id], stale.numbers[has_id]
    found = latest.data(table.oid).locate(distinct(ids))
    stored_ids = joined([each.ids for each in found])
    order = stored_ids.argsort()
    exists = is_among(ids, stored_ids[order])
    attributes = [None if id is None else table.column(id) for id in attribute_ids]
    stored = read_selections(found, filter(None, attributes))
    types = [each.type if each else OID for each in attributes]
    oids = codec(OID).to_column([table.oid] * len(stored_ids))
    versions = Data(types, [stored[it.id] if it else oids for it in attributes], len(stored_ids))
    versions = versions.take(order[stored_ids[order].searchsorted(ids[exists])])
    return Data([INT8], [from_integers(numbers[exists])], versions.length).beside(versions)
