"""A query's whole result as text, and the ways in which two results can agree."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ....planner.plan.operators import Plan
from ....values.codecs import codec
from ....values.columns import Chunk
from ....values.kernels import compute, from_numpy, to_numpy
from ....values.types import BPCHAR, FLOAT4, FLOATS, INTERVAL, JSONB, NUMERIC, Type
from ..context import QueryContext


@dataclass(frozen=True, slots=True)
class ComparedRows:
    row_count: int
    types: Sequence[Type]
    texts: Sequence[Chunk]
    """Each column as a client would get it."""
    values: Sequence[Chunk]
    """Each column in a form that is equal where SQL has its values equal."""

    @staticmethod
    def of(plan: Plan, context: QueryContext) -> "ComparedRows":
        with closing(context.run(plan)) as stream:
            batches = list(stream)
        types = [column.type for column in plan.output]
        texts: list[Chunk] = []
        values: list[Chunk] = []
        for at, type in enumerate(types):
            coder = codec(type, context)
            parts: list[Chunk] = [batch.column(at) for batch in batches]
            column = pa.concat_arrays(coder.unify(parts or [coder.to_column([])]))
            texts.append(coder.render_column(column))
            if (type.element or type).is_a(NUMERIC, INTERVAL, BPCHAR, JSONB):
                values.append(coder.key_column(column))
            else:
                values.append(column if type.is_a(*FLOATS) else texts[-1])
        return ComparedRows(sum(batch.num_rows for batch in batches), types, texts, values)

    def is_identical(self, other: "ComparedRows", *, in_order: bool) -> bool:
        ours, theirs = (each.texts if in_order else _sorted(each.texts) for each in (self, other))
        return self.row_count == other.row_count and all(map(_equal, ours, theirs))

    def is_close(self, other: "ComparedRows") -> bool:
        """Whether the rows are equal in any order, but for the form of a value and for rounding."""
        if self.row_count != other.row_count:
            return False
        # Floats come last, so that their rounding changes the order of as few rows as it can.
        places = sorted(range(len(self.types)), key=lambda at: self.types[at].is_a(*FLOATS))
        ours, theirs = (_sorted([each.values[at] for at in places]) for each in (self, other))
        return all(map(_close, ours, theirs, (self.types[at] for at in places)))


def _sorted(columns: Sequence[Chunk]) -> Sequence[Chunk]:
    if not columns:
        return columns
    ranks = [to_numpy(compute("rank", each, tiebreaker="dense")) for each in reversed(columns)]
    order = from_numpy(np.lexsort(ranks))
    return [compute("take", each, order) for each in columns]


def _equal(ours: Chunk, theirs: Chunk) -> bool:
    return ours.equals(theirs)


def _close(ours: Chunk, theirs: Chunk, type: Type) -> bool:
    if not type.is_a(*FLOATS):
        return _equal(ours, theirs)
    tolerance = 1e-4 if type.is_a(FLOAT4) else 1e-9
    return _equal(compute("is_null", ours), compute("is_null", theirs)) and np.allclose(
        to_numpy(ours), to_numpy(theirs), rtol=tolerance, atol=tolerance**2, equal_nan=True
    )
