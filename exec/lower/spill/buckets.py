"""Cuts rows by the hash of their keys into parts that fit in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ....planner.plan.expressions import Column
from ....storage.data import Data
from ....storage.tape import Stretch, Tape, loads
from ..engine import Engine
from ..partition import partitions
from ..relational.rows import Order, Rows, rows_of
from ..scalar.value import Value

_BUCKETS = 256


@dataclass(frozen=True, slots=True)
class Buckets:
    """Rows with equal keys are in one bucket. An order that they owe comes back with them."""

    engine: Engine
    columns: Sequence[Column]
    order: Sequence[tuple[Column, Order]]
    stretches: Sequence[Sequence[Stretch]]

    @staticmethod
    def of(rows: Rows, keys: Sequence[Value], engine: Engine) -> "Buckets":
        order = [(Column.new("", each.value.type), each) for each in rows.order]
        values = {**rows.values, **{column: each.value for column, each in order}}
        by_key = {Column.new("", each.type): each for each in keys}
        stream = replace(rows, order=()).project({**values, **by_key})
        tape, buckets = Tape(engine.budget.folder), [list[Stretch]() for _ in range(_BUCKETS)]
        for load in loads(stream.stream(engine, [*values, *by_key]), engine.budget.operator // 2):
            load = load.combined()
            hashed = load.select(range(len(values), len(load.types)))
            kept = load.select(range(len(values)))
            for bucket, positions in partitions(hashed, _BUCKETS, salt=1):
                buckets[bucket].append(tape.append(kept.take(positions)))
        return Buckets(engine, list(values), order, buckets)

    def nbytes(self, bucket: int) -> int:
        return sum(each.nbytes for each in self.stretches[bucket])

    def stream(self, buckets: range) -> Iterator[Data]:
        for bucket in buckets:
            for each in self.stretches[bucket]:
                self.engine.check_running()
                yield each.data()

    def rows(self, buckets: range) -> Rows:
        types = [each.type for each in self.columns]
        return self.rows_in(Data.concat(types, list(self.stream(buckets))))

    def rows_in(self, data: Data) -> Rows:
        rows = rows_of(data.combined(), self.columns, self.engine)
        order = tuple(each._replace(value=rows.values[column]) for column, each in self.order)
        return replace(rows, order=order)


def fitting(*sides: Buckets) -> Iterator[range]:
    """Neighbours that fit in memory together, or single buckets that do not."""
    most, start, size = sides[0].engine.budget.operator // 2, 0, 0
    for bucket in range(_BUCKETS):
        more = sum(each.nbytes(bucket) for each in sides)
        if size and size + more > most:
            yield range(start, bucket)
            start, size = bucket, 0
        size += more
    yield range(start, _BUCKETS)
