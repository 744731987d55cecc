"""Sorts runs that fit in memory, and merges them by sorting their stretches a few at a time."""

from collections.abc import Generator, Sequence
from dataclasses import replace

import pyarrow as pa

from ....planner.plan.expressions import Column
from ....storage.arrays import Integers, as_chunk, as_integers
from ....storage.data import Data
from ....storage.tape import Stretch, Tape, loads
from ....values.codecs import codec
from ....values.columns import Chunk
from ..engine import Engine, pc
from ..relational.rows import Rows

_DIRECTIONS = {False: "ascending", True: "descending"}
_STRETCHES_PER_RUN = 256
"""Merging holds one of each run, so it can merge about so many runs."""


def in_order(rows: Rows, columns: Sequence[Column], engine: Engine) -> Generator[Data]:
    """`rows` in the order that they owe, however many they are."""
    if not rows.order or rows.fits(engine):
        yield from rows.stream(engine, columns)
    elif held := rows.held(engine):
        yield from held.stream(engine, columns)
    else:
        for data in _sorted_outside(rows, columns, engine):
            yield data.select(range(len(columns)))


def _sorted_outside(rows: Rows, columns: Sequence[Column], engine: Engine) -> Generator[Data]:
    values = {each.renewed(): rows.values[each] for each in columns}
    values |= {
        Column.new("", it.value.type): it.value
        for it in rows.order
        if it.value not in values.values()
    }
    places = [list(values.values()).index(each.value) for each in rows.order]
    types, most = [each.type for each in values], engine.budget.operator // 2

    def positions_in_order(data: Data) -> Integers:
        """Of equal rows, the earlier comes first. DataFusion's sort would take thrice the room."""
        keys: list[tuple[Chunk, bool]] = []
        for each, at in zip(rows.order, places, strict=True):
            key = codec(types[at]).key_column(as_chunk(data.vectors[at]))
            if key.null_count:
                keys.append((pc.is_null(key), each.nulls_first))
            keys.append((key, each.descending))
        table = pa.table({str(at): key for at, (key, _) in enumerate(keys)})
        directions = [(str(at), _DIRECTIONS[down]) for at, (_, down) in enumerate(keys)]
        return as_integers(pc.sort_indices(table, sort_keys=directions))

    tape, stretches, firsts = Tape(engine.budget.folder), list[Stretch](), list[Data]()
    for load in loads(replace(rows, order=()).project(values).stream(engine, [*values]), most):
        load = load.combined()
        order = positions_in_order(load)
        step = load.length // _STRETCHES_PER_RUN + 1
        stretches += (
            tape.append(load.take(order[at : at + step])) for at in range(0, len(order), step)
        )
        firsts.append(load.take(order[::step]))

    # Once every stretch that starts before some row is in memory, all rows before that one are.
    starts = Data.concat(types, firsts).combined()
    pending, size = list[Data](), 0
    numbers: list[int] = positions_in_order(starts).tolist()
    for number in numbers:
        if size >= most:
            data = Data.concat(types, [*pending, starts.slice(number, 1)]).combined()
            order = positions_in_order(data)
            bound = int(order.argmax())
            pending, size = [data.take(order[bound + 1 :])], 0
            yield data.take(order[:bound])
        pending.append(stretches[number].data())
        size += stretches[number].nbytes
    data = Data.concat(types, pending).combined()
    yield data.take(positions_in_order(data))
