"""LIMIT and OFFSET. The input stops as soon as enough rows have come."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import cast

from ...planner.plan import operators as plans
from ...storage.data import Data
from ...values.errors import SqlError, SqlState
from .execution import Demand, PlanExecution, Rows, Stream
from .pipeline import Pipeline
from .streams import batches_of, from_batches

_ALL = 2**63 - 1


def limit(node: plans.Limit, execution: PlanExecution, demand: Demand) -> Stream:
    skipped, wanted = _limits(node, execution)
    if not wanted:
        return
    most = skipped + wanted if skipped + wanted < _ALL else None
    asked = Demand(is_lazy=True, rows=most, is_row_by_row=demand.is_row_by_row)

    def batches(part: Pipeline) -> Iterator[Data]:
        nonlocal skipped, wanted
        with closing(batches_of([part], node.output, execution, asked)) as found:
            for data in found:
                taken = data.slice(min(skipped, data.length), wanted)
                skipped, wanted = max(skipped - data.length, 0), wanted - taken.length
                if taken.length:
                    yield taken
                if not wanted:
                    return

    for part in execution.open(node.input, asked):
        if isinstance(part, Rows):
            rows = list(islice(part.rows, min(skipped + wanted, _ALL)))
            taken = rows[skipped:]
            skipped, wanted = max(skipped - len(rows), 0), wanted - len(taken)
            yield Rows(taken, len(taken))
        else:
            yield from from_batches(batches(part), node.output, execution, demand)
        if not wanted:
            return


def _limits(node: plans.Limit, execution: PlanExecution) -> tuple[int, int]:
    """How many rows to skip, and how many to give at most."""
    offset, count = (
        cast("int | None", it and execution.value_of(it)) for it in (node.offset, node.count)
    )
    if offset is not None and offset < 0:
        state = SqlState.INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE
        raise SqlError(state, "OFFSET must not be negative")
    if count is not None and count < 0:
        raise SqlError(SqlState.INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, "LIMIT must not be negative")
    return offset or 0, _ALL if count is None else count
