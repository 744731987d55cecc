"""A lowered operator: where its rows come from, and how each of the plan's columns is read."""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
from datafusion import DataFrame, Expr, col

from ....planner.plan.expressions import Column
from ....storage.data import Data
from ....values.columns import Chunk, Vector
from ..engine import Engine, Overflow, calls_python, case, flag, new_name, unknowable
from ..morsels.blocks import Block
from ..morsels.feed import Feed
from ..scalar.choice import relabelled
from ..scalar.forms import from_vector, measured, to_chunks
from ..scalar.keys import key_of
from ..scalar.value import WIDE, Value
from .handover import batches_of, feed_from, frame_from

MOST_ROWS = 2**50
"""No operator sees more: at a billion rows a second they would take two weeks."""
_LONG = 1024
"""The bytes that a value of varying length is taken for, until it is measured."""


class Order(NamedTuple):
    value: Value
    descending: bool = False
    nulls_first: bool = False


@dataclass(frozen=True, slots=True)
class Rows:
    """Each value is a constant or a stored column, so reading it twice computes nothing twice."""

    source: DataFrame | Feed
    """A feed for as long as morsels can do the work. DataFusion can go on from one."""
    values: Mapping[Column, Value]
    most: int
    """A bound on the number of rows, for proving that sums fit."""
    parallel: bool = False
    order: tuple[Order, ...] = ()
    """A sort that is still owed. It is put off until something can tell, because DataFusion drops
    sorts that it sees no use for."""
    filtered: bool = False
    """The frame may end in a filter."""

    @property
    def feed(self) -> Feed | None:
        return self.source if isinstance(self.source, Feed) else None

    @property
    def frame(self) -> DataFrame:
        source = self.source
        return frame_from(source, self.most) if isinstance(source, Feed) else source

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
        source, stored = self._store([*values.values(), *sorted_by])
        order = (
            o._replace(value=v) for o, v in zip(self.order, stored[len(values) :], strict=True)
        )
        columns = dict(zip(values, stored, strict=False))
        return replace(self, source=source, values=columns, order=tuple(order))

    def _store(self, values: Sequence[Value]) -> tuple[DataFrame | Feed, list[Value]]:
        """A source with columns that hold `values`, and `values` as read from it."""
        if all(each.name or each.constant for each in values):
            return self.feed.keep(names_of(values)) if self.feed else self.source, list(values)
        selected: dict[str, Expr] = {}
        stored: list[Value] = []
        for value in values:
            if value.constant is None:
                name = value.name or new_name()
                selected |= value.aliased(name)
                value = value if value.name else value.stored_as(name)
            stored.append(value)
        return self.select(selected.values()), stored

    def extend(self, extra: Sequence[Value]) -> tuple[Rows, list[Value]]:
        """The same rows with `extra` stored beside their columns, and `extra` as stored."""
        if all(each.name or each.constant for each in extra):
            return self, list(extra)
        columns = [Column.new("", each.type) for each in extra]
        rows = self.project({**self.values, **dict(zip(columns, extra, strict=True))})
        return rows, [rows.values[column] for column in columns]

    def keep(self, columns: Iterable[Column]) -> Rows:
        return self.project({column: self.values[column] for column in columns})

    def where(self, condition: Expr, *, at_scan: bool = False) -> Rows:
        condition = condition if at_scan else _pinned(condition)
        return replace(self, source=self.frame.filter(condition), filtered=True)

    def sorted(self, engine: Engine) -> Rows:
        """Pay the sort that is owed."""
        if not self.order:
            return self
        rows, keys = self.extend([key_of(engine, each.value) for each in self.order])
        directed = [
            key.expr.sort(not each.descending, each.nulls_first)
            for key, each in zip(keys, self.order, strict=True)
        ]
        return replace(rows, source=rows.frame.sort(*directed))

    def stream(self, engine: Engine, columns: Sequence[Column]) -> Generator[Data]:
        rows = self.sorted(engine)
        values = [relabelled(engine, rows.values[column], column.type) for column in columns]
        types = [column.type for column in columns]
        if rows.feed and all(each.name and not each.constant for each in values):
            fields = [rows.feed.fields[name] for each in values for name in names_of([each])]
            for length, chunks in rows.feed.stream(partial(batches_of, fields)):
                yield Data(types, to_chunks(values, chunks), length)
            return
        parts = [expr for value in values for expr, _ in value.parts] or [flag(True)]
        frame = rows.select([expr.alias(new_name()) for expr in parts])
        for batch in engine.stream(frame, self.parallel):
            yield Data(types, to_chunks(values, batch), len(batch[0]))

    def collect(self, engine: Engine, columns: Sequence[Column]) -> Data:
        return Data.concat([each.type for each in columns], list(self.stream(engine, columns)))

    def cached(self, engine: Engine) -> Rows:
        """Computed now, in the forms that they have, to be read several times."""
        return appended([self], engine)

    def fits(self, engine: Engine, most: int | None = None) -> bool:
        """Whether they, or `most` of them, can be held in memory without a look at their size."""
        values = {*self.values.values(), *(each.value for each in self.order)}
        width = sum(_width(arrow) for each in values if each.name for _, arrow in each.parts)
        return (self.most if most is None else most) * width <= engine.budget.operator

    def held(self, engine: Engine) -> Rows | None:
        """Computed now, each column in one piece. None if that is more than an operator may."""
        most_bytes = None if self.fits(engine) else engine.budget.operator
        try:
            rows = self if isinstance(self.source, Feed) else appended([self], engine, most_bytes)
        except Overflow:
            return None
        assert isinstance(rows.source, Feed)
        if (whole := rows.source.whole(most_bytes)) is None:
            return None
        feed = whole.feed(engine)
        return replace(rows, source=feed, most=whole.length, parallel=feed.parallel)


def _width(arrow: pa.DataType) -> int:
    return max(arrow.bit_width // 8, 1) if pa.types.is_primitive(arrow) or arrow == WIDE else _LONG


def appended(parts: Sequence[Rows], engine: Engine, most_bytes: int | None = None) -> Rows:
    """Compute `parts`, which have the same values, one after the other."""
    first = parts[0]
    stored = stored_columns([*first.values.values(), *(each.value for each in first.order)])
    frames = [each.frame.select(*stored.values() or [flag(True)]) for each in parts]
    schema: Any = frames[0].schema()
    batches, size = list[list[Chunk]](), 0
    for frame, part in zip(frames, parts, strict=True):
        for batch in engine.stream(frame, part.parallel, most_bytes and 2 * most_bytes):
            batches.append(batch)
            if most_bytes and (size := size + sum(each.nbytes for each in batch)) > most_bytes:
                raise Overflow
    vectors: dict[str, Vector] = {
        name: pa.chunked_array([each[at] for each in batches], schema.types[at])
        for at, name in enumerate(stored)
    }

    def seen(value: Value) -> Value:
        return measured(value, vectors[value.name]) if value.name else value

    values = {column: seen(value) for column, value in first.values.items()}
    order = tuple(each._replace(value=seen(each.value)) for each in first.order)
    length = sum(len(each[0]) for each in batches)
    feed = feed_from(vectors, [*values.values(), *(each.value for each in order)], length, engine)
    return Rows(feed, values, length, feed.parallel, order)


def watched(rows: Rows, observe: Callable[[int], None], engine: Engine) -> Rows:
    """The same rows, of which `observe` is told as they pass."""

    def count(block: Block) -> list[Block]:
        observe(block.count)
        return [block]

    if rows.feed:
        return replace(rows, source=rows.feed.then(count))
    return rows.where(engine.checkpoint(observe))


def _pinned(condition: Expr) -> Expr:
    """`condition` in a form that DataFusion leaves where it is. It would push it into a lower
    filter, with a second call of whatever computes its columns, and ahead of what guards that."""
    return condition | ~unknowable()


def names_of(values: Iterable[Value]) -> list[str]:
    """Of the columns that `values` read."""
    return [name for each in values if each.name for name in each.names]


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


def with_stored_constants(rows: Rows) -> Rows:
    """`rows`, ready to be padded with NULLs."""
    return rows.project({c: opaque(it) if it.constant else it for c, it in rows.values.items()})


def rows_of(
    data: Data, columns: Sequence[Column], engine: Engine, *, in_order: bool = False
) -> Rows:
    values: dict[Column, Value] = {}
    vectors: dict[str, Vector] = {}
    for column, type, vector in zip(columns, data.types, data.vectors, strict=True):
        values[column], stored = from_vector(new_name(), type, vector)
        vectors |= stored
    return rows_from(vectors, values, data.length, engine, in_order=in_order)


def rows_from(
    vectors: Mapping[str, Vector],
    values: Mapping[Column, Value],
    length: int,
    engine: Engine,
    *,
    in_order: bool = False,
) -> Rows:
    """Rows whose `values` read these columns."""
    feed = feed_from(vectors, values.values(), length, engine)
    feed = replace(feed, parallel=False) if in_order else feed
    return Rows(feed, values, length, feed.parallel)
