"""Turns a stream of any length into rows that further operators can read."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from ....planner.plan.expressions import Column
from ....storage.data import Data
from ....storage.tape import Tape, loads
from ..engine import Engine
from ..relational.compact import compact_feed
from ..relational.rows import Rows, rows_of

_STRETCHES_AT_ONCE = 8


def rows_of_stream(
    stream: Iterable[Data], columns: Sequence[Column], engine: Engine, *, in_order: bool = False
) -> Rows:
    """In memory if they fit, and else on a tape."""
    stream, parts, size = iter(stream), list[Data](), 0
    while size <= engine.budget.operator:
        if (data := next(stream, None)) is None:
            whole = Data.concat([each.type for each in columns], parts)
            return rows_of(whole, columns, engine, in_order=in_order)
        parts.append(data)
        size += data.nbytes
    tape, most = Tape(engine.budget.folder), engine.budget.operator // _STRETCHES_AT_ONCE
    earlier = (parts.pop(0) for _ in range(len(parts)))
    stretches = [tape.append(each) for each in loads(chain(earlier, stream), most)]
    values, feed = compact_feed(columns, range(1, len(columns) + 1), stretches, engine)
    feed = replace(feed, parallel=feed.parallel and not in_order)
    return Rows(feed, values, sum(it.statistics.row_count for it in stretches), feed.parallel)
