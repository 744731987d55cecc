"""Writes and row locks. The runtime does them, a batch at a time."""

from collections.abc import Iterator

from ...planner.plan import operators as plans
from ...planner.plan.properties import node_kinds
from ...storage.data import Data
from ...storage.tape import loads
from .execution import Demand, PlanExecution, Stream
from .streams import batches_of, from_batches

_BATCHES_IN_A_SEGMENT = 8
_MANY_ROWS = frozenset({plans.Scan, plans.CteScan, plans.ProjectSet})
_LOCKED_SINGLY = 1000
"""For a cursor, which should lock little more than it has fetched."""


def write(node: plans.Write, execution: PlanExecution, demand: Demand) -> Stream:
    types = [column.type for column in node.output]
    asked = Demand(is_lazy=True, is_row_by_row=node.is_row_by_row)
    batches = batches_of(execution.open(node.input, asked), node.output, execution)
    # Other writes must see all their rows at once, to find one that is changed twice.
    only_adds = node.operation is plans.Operation.INSERT and node.on_conflict is None
    is_piecewise = only_adds or node.is_row_by_row
    is_load = only_adds and not node.is_row_by_row
    if node.is_row_by_row:
        batches = (data.slice(at, 1) for data in batches for at in range(data.length))
    if is_load and node.table.keys and not _MANY_ROWS.isdisjoint(node_kinds(node.input)):
        # Each batch is looked up in all earlier ones that are still in memory.
        batches = loads(batches, execution.runtime.budget.segment // _BATCHES_IN_A_SEGMENT)

    def written() -> Iterator[Data]:
        for data in batches if is_piecewise else [Data.concat(types, list(batches))]:
            if data.length:
                yield Data.of_arrow(types, execution.runtime.write(node, data.table()))

    return from_batches(written(), node.output, execution, demand)


def lock_rows(node: plans.LockRows, execution: PlanExecution, demand: Demand) -> Stream:
    types = [column.type for column in node.output]

    def locked() -> Iterator[Data]:
        given = 0
        stream = execution.open(node.input, demand.streamed(node.input))
        for data in batches_of(stream, node.output, execution):
            start = 0
            while start < data.length:
                if demand.rows is not None:
                    count = max(demand.rows - given, 1)
                else:
                    count = 1 if demand.is_lazy and given < _LOCKED_SINGLY else data.length
                rows = execution.runtime.lock_rows(node, data.slice(start, count).table())
                start, given = start + count, given + rows.num_rows
                yield Data.of_arrow(types, rows)

    return from_batches(locked(), node.output, execution, demand)
