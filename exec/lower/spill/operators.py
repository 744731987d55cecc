"""Runs a join, an aggregate or a window on one part of its input at a time."""

from collections.abc import Callable, Iterator, Sequence

from ....planner.plan.expressions import Column
from ....planner.plan.operators import JoinKind
from ....storage.data import Data
from ....storage.tape import loads
from ..engine import Engine
from ..relational.rows import Rows
from ..scalar.value import Value
from .buckets import Buckets, fitting
from .held import rows_of_stream

_ROW_BY_ROW = (JoinKind.INNER, JoinKind.LEFT, JoinKind.SEMI, JoinKind.ANTI)
"""What these make of a left row does not depend on the other left rows."""


def by_keys(
    rows: Rows,
    keys: Sequence[Value],
    operator: Callable[[Rows], Rows],
    output: Sequence[Column],
    engine: Engine,
) -> Rows:
    """For an operator that never looks at rows with different `keys` together."""
    buckets = Buckets.of(rows, keys, engine)
    results = (operator(buckets.rows(each)).stream(engine, output) for each in fitting(buckets))
    return rows_of_stream((data for each in results for data in each), output, engine)


def joined_in_parts(
    kind: JoinKind,
    sides: Sequence[tuple[Rows, Sequence[Value]]],
    join: Callable[[Rows, Rows], Rows],
    output: Sequence[Column],
    engine: Engine,
) -> Rows:
    """`sides` are the left and the right input, each with its keys."""
    left, right = (Buckets.of(rows, keys, engine) for rows, keys in sides)

    def results() -> Iterator[Data]:
        for buckets in fitting(left, right):
            held = right.rows(buckets)
            if kind in _ROW_BY_ROW:
                probes = map(left.rows_in, loads(left.stream(buckets), engine.budget.operator // 2))
            else:
                probes = [left.rows(buckets)]
            for each in probes:
                yield from join(each, held).stream(engine, output)

    return rows_of_stream(results(), output, engine)
