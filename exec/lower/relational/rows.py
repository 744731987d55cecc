"""A lowered operator: a DataFrame, and how each of the plan's columns is read from it."""

from __future__ import annotations

from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import pyarrow as pa
from datafusion import DataFrame, Expr, col

from ....planner.plan.expressions import Column
from ....values.columns import Vector
from ..data import Data, table_of
from ..engine import (
    BATCH_ROWS,
    PARTITIONS,
    Engine,
    calls_python,
    case,
    flag,
    frame_of,
    new_name,
    unknowable,
)
from ..scalar.choice import relabelled
from ..scalar.forms import from_vector, to_chunks
from ..scalar.keys import key_of
from ..scalar.value import Value

MOST_ROWS = 2**50
"""No operator sees more: at a billion rows a second they would take two weeks."""


class Order(NamedTuple):
    value: Value
    descending: bool = False
    nulls_first: bool = False


@dataclass(frozen=True, slots=True)
class Rows:
    """Each value is a constant or a stored column, so reading it twice computes nothing twice."""

    frame: DataFrame
    values: Mapping[Column, Value]
    most: int
    """A bound on the number of rows, for proving that sums fit."""
    parallel: bool = False
    order: tuple[Order, ...] = ()
    """A sort that is still owed. It is put off until something can tell, because DataFusion drops
    sorts that it sees no use for."""
    filtered: bool = False
    """The frame may end in a filter."""

    def select(self, exprs: Collection[Expr]) -> DataFrame:
        frame = self.frame
        if self.filtered and any(map(calls_python, exprs)):
            # DataFusion moves a projection below a filter, where it meets the rows that should be
            # gone, unless the filter reads a column that the projection drops.
            fence = new_name()
            frame = frame.with_column(fence, flag(True)).filter(_pinned(col(fence)))
        return frame.select(*exprs)

    def project(self, values: Mapping[Column, Value]) -> Rows:
        """The same rows with just these columns."""
        sorted_by = [each.value for each in self.order]
        frame, stored = self._store([*values.values(), *sorted_by])
        order = (
            o._replace(value=v) for o, v in zip(self.order, stored[len(values) :], strict=True)
        )
        columns = dict(zip(values, stored, strict=False))
        return replace(self, frame=frame, values=columns, order=tuple(order))

    def _store(self, values: Sequence[Value]) -> tuple[DataFrame, list[Value]]:
        """A frame with columns that hold `values`, and `values` as read from it."""
        selected: dict[str, Expr] = {}
        stored: list[Value] = []
        for value in values:
            if value.constant is None:
                name = value.name or new_name()
                selected |= value.aliased(name)
                value = value if value.name else value.stored_as(name)
            stored.append(value)
        if all(each.name or each.constant for each in values):
            return self.frame, stored
        return self.select(selected.values()), stored

    def extend(self, extra: Sequence[Value]) -> tuple[Rows, list[Value]]:
        """The same rows with `extra` stored beside their columns, and `extra` as stored."""
        if all(each.name or each.constant for each in extra):
            return self, list(extra)
        columns = [Column.new("", each.type) for each in extra]
        rows = self.project({**self.values, **dict(zip(columns, extra, strict=True))})
        return rows, [rows.values[column] for column in columns]

    def keep(self, columns: Iterable[Column]) -> Rows:
        return replace(self, values={column: self.values[column] for column in columns})

    def where(self, condition: Expr, *, at_scan: bool = False) -> Rows:
        condition = condition if at_scan else _pinned(condition)
        return replace(self, frame=self.frame.filter(condition), filtered=True)

    def sorted(self, engine: Engine) -> Rows:
        """Pay the sort that is owed."""
        if not self.order:
            return self
        rows, keys = self.extend([key_of(engine, each.value) for each in self.order])
        directed = [
            key.expr.sort(not each.descending, each.nulls_first)
            for key, each in zip(keys, self.order, strict=True)
        ]
        return replace(rows, frame=rows.frame.sort(*directed))

    def stream(self, engine: Engine, columns: Sequence[Column]) -> Generator[Data]:
        rows = self.sorted(engine)
        values = [relabelled(engine, rows.values[column], column.type) for column in columns]
        parts = [expr for value in values for expr, _ in value.parts] or [flag(True)]
        frame = rows.select([expr.alias(new_name()) for expr in parts])
        types = [column.type for column in columns]
        for batch in engine.stream(frame, self.parallel):
            yield Data(types, to_chunks(values, batch), len(batch[0]))

    def collect(self, engine: Engine, columns: Sequence[Column]) -> Data:
        return Data.concat([each.type for each in columns], list(self.stream(engine, columns)))

    def cached(self, engine: Engine) -> Rows:
        """Computed now, in the forms that they have, to be read several times."""
        return appended([self], engine)

    def materialized(self, engine: Engine) -> Rows:
        """Computed now. If a sort was owed, the rows lie in its order in one partition."""
        columns = list(self.values)
        return rows_of(self.collect(engine, columns), columns, in_order=bool(self.order))


def appended(parts: Sequence[Rows], engine: Engine) -> Rows:
    """Compute `parts`, which have the same values, one after the other."""
    stored = stored_columns(parts[0].values.values())
    frames = [each.frame.select(*stored.values() or [flag(True)]) for each in parts]
    schema: Any = frames[0].schema()
    batches = [
        batch
        for frame, part in zip(frames, parts, strict=True)
        for batch in engine.stream(frame, part.parallel)
    ]
    vectors: dict[str, Vector] = {
        name: pa.chunked_array([each[at] for each in batches], schema.types[at])
        for at, name in enumerate(stored)
    }
    return rows_from(vectors, parts[0].values, sum(len(each[0]) for each in batches))


def _pinned(condition: Expr) -> Expr:
    """`condition` in a form that DataFusion leaves where it is. It would push it into a lower
    filter, with a second call of whatever computes its columns, and ahead of what guards that."""
    return condition | ~unknowable()


def stored_columns(values: Iterable[Value]) -> dict[str, Expr]:
    """The columns that `values` read, by name."""
    return {name: expr for v in values if v.name for name, expr in v.aliased(v.name).items()}


def opaque(value: Value) -> Value:
    """`value` as a column that DataFusion does not know to be constant.

    It knows that of literals and of totals over all rows. It would go on believing it after an
    outer join has added NULLs, and drop needed sorts.
    """
    exprs = [case([(unknowable(), expr)]) for expr, _ in value.parts]
    return replace(value.computed(*exprs), nullable=value.nullable)


def rows_of(data: Data, columns: Sequence[Column], *, in_order: bool = False) -> Rows:
    """Hand `data` to DataFusion, without copying it."""
    values: dict[Column, Value] = {}
    vectors: dict[str, Vector] = {}
    for column, type, vector in zip(columns, data.types, data.vectors, strict=True):
        values[column], stored = from_vector(new_name(), type, vector)
        vectors |= stored
    return rows_from(vectors, values, data.length, in_order=in_order)


def rows_from(
    vectors: Mapping[str, Vector],
    values: Mapping[Column, Value],
    length: int,
    *,
    in_order: bool = False,
) -> Rows:
    """Rows whose `values` read these columns."""
    table = table_of(vectors or {new_name(): pa.nulls(length)})
    if length <= BATCH_ROWS:
        table = table.combine_chunks()
    batches = table.to_batches(BATCH_ROWS) or [pa.RecordBatch.from_pylist([], table.schema)]
    count = 1 if in_order else min(PARTITIONS, len(batches))
    partitions = [batches[first::count] for first in range(count)]
    return Rows(frame_of(partitions), values, length, parallel=count > 1)
