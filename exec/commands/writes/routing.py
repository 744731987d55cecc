"""Which partition each row of a batch belongs in."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ....catalog.inheritance import children_of, ids_in, parents_of
from ....catalog.objects import Bound, HashBound, ListBound, RangeBound, RangeEnd, Table
from ....planner.validate import partition_key_types
from ....storage.arrays import Integers, Mask, null_mask
from ....values import kernels
from ....values.codecs import codec
from ....values.columns import Chunk
from ....values.datum import Datum
from ....values.partition_hashes import row_hashes
from ...transactions.context import TransactionContext
from .batch import Batch
from .expressions import compute
from .violations import Violations


def as_rows_of(member: Table, batch: Batch, table: Table) -> Batch:
    """Rows of `table`, with the columns that a parent or a child shares, under that one's ids."""
    pairs = ids_in(member, table).items()
    return Batch(batch.ids, {new: batch.columns[old] for old, new in pairs if old in batch.columns})


def destinations(table: Table, batch: Batch, context: TransactionContext) -> Integers:
    """For each row, the OID of the partition that holds rows and takes this one."""
    found = np.full(len(batch), 0 if table.partitioning else table.oid, np.int64)
    if not (table.partitioning and len(batch)):
        return found
    keys = _Keys(table, batch, context)
    for child in sorted(children_of(table, context.catalog), key=lambda each: each.bound is None):
        if (taken := keys.within(child.bound) if child.bound else found == 0).any():
            found[taken] = (
                destinations(child, as_rows_of(child, batch.where(taken), table), context)
                if child.partitioning
                else child.oid
            )
            if found.all():
                return found
    raise Violations(context).no_partition(table, batch, int(found.argmin()))


def belongs(table: Table, batch: Batch, context: TransactionContext) -> Mask:
    """Which rows are within the table's bound, and within those of the tables above it."""
    if not table.is_partition:
        return np.ones(len(batch), np.bool_)
    [parent] = parents_of(table, context.catalog)
    batch = as_rows_of(parent, batch, table)
    keys, fits = _Keys(parent, batch, context), belongs(parent, batch, context)
    if table.bound:
        return fits & keys.within(table.bound)
    for sibling in children_of(parent, context.catalog):
        if sibling.bound:
            fits &= ~keys.within(sibling.bound)
    return fits


def require_belonging(table: Table, batch: Batch, context: TransactionContext) -> None:
    if table.is_partition and len(batch) and not (fits := belongs(table, batch, context)).all():
        raise Violations(context).outside_partition(table, batch, int(fits.argmin()))


class _Keys:
    """The partition keys of a batch of a partitioned table's rows."""

    def __init__(self, table: Table, batch: Batch, context: TransactionContext) -> None:
        assert table.partitioning
        self._count = len(batch)
        self._types = partition_key_types(table, context.catalog)
        self._codecs = [codec(each.plain) for each in self._types]
        self._columns = [
            batch.columns[key]
            if isinstance(key, int)
            else compute(key, type, table, batch, context)
            for key, type in zip(table.partitioning.keys, self._types, strict=True)
        ]

    @cached_property
    def _ordered(self) -> list[Chunk]:
        return [it.key_column(of) for it, of in zip(self._codecs, self._columns, strict=True)]

    @cached_property
    def _nulls(self) -> Mask:
        return np.any([null_mask(each) for each in self._columns], axis=0)

    @cached_property
    def _hashes(self) -> NDArray[np.uint64]:
        return row_hashes(self._columns, self._types)

    def within(self, bound: Bound) -> Mask:
        match bound:
            case HashBound(modulus, remainder):
                return self._hashes % np.uint64(modulus) == remainder
            case ListBound(values):
                listed = self._listed(0, values)
                return kernels.to_numpy(
                    kernels.compute("is_in", self._ordered[0], value_set=listed), False
                ).astype(np.bool_)
            case RangeBound(lower, upper):
                return ~self._nulls & ~self._before(lower) & self._before(upper)

    def _listed(self, at: int, values: Sequence[Datum]) -> Chunk:
        keys = self._codecs[at].key_column(self._codecs[at].to_column(values))
        return kernels.recast(keys, self._ordered[at].type)

    def _before(self, ends: Sequence[RangeEnd]) -> Mask:
        """The last key decides only where those before it tie."""
        before = np.zeros(self._count, np.bool_)
        for at, (side, value) in reversed([*enumerate(ends)]):
            if side:
                before = np.full(self._count, side > 0)
            else:
                pair = self._ordered[at], self._listed(at, [value])[0]
                less, ties = (
                    kernels.to_numpy(kernels.compute(name, *pair), False).astype(np.bool_)
                    for name in ("less", "equal")
                )
                before = less | (ties & before)
        return before
