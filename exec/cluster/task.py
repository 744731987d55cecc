"""Runs one task: a stage's plan over that task's rows, through the same executor as any plan."""

from collections.abc import Callable, Sequence
from contextlib import closing

import pyarrow as pa

from ...catalog import objects
from ...planner.plan.operators import LockRows, Write
from ...planner.stages import Intake, Stage
from ...storage.data import Data
from ...storage.piece import Piece
from ...values.datum import Datum
from ...values.errors import SqlError, as_sql_error
from ...values.types import Type
from .. import operators
from ..operators.runtime import Runtime
from .messages import Deposit, Depot, Parcel, Receipt, Shipment
from .parcels import parcel_of
from .partition import partitions


class FedRuntime:
    """A runtime that also reads intakes. Each is asked for once, when a plan first reaches it."""

    def __init__(self, runtime: Runtime, intake: Callable[[Intake], Sequence[Piece]]) -> None:
        self.environment = runtime.environment
        self.parameters = runtime.parameters
        self.budget = runtime.budget
        self._runtime = runtime
        self._intake = intake
        self._fed: dict[int, Sequence[Piece]] = {}

    def pieces(
        self, relation: objects.Table | objects.VirtualTable | objects.Sequence
    ) -> Sequence[Piece]:
        if not isinstance(relation, Intake):
            return self._runtime.pieces(relation)
        if relation.oid not in self._fed:
            self._fed[relation.oid] = self._intake(relation)
        return self._fed[relation.oid]

    def lookup(
        self, table: objects.Table, attribute_ids: Sequence[int], values: Sequence[Datum]
    ) -> Sequence[Piece]:
        return self._runtime.lookup(table, attribute_ids, values)

    def lock_rows(self, node: LockRows, rows: pa.Table) -> pa.Table:
        return self._runtime.lock_rows(node, rows)

    def write(self, node: Write, rows: pa.Table) -> pa.Table:
        return self._runtime.write(node, rows)


def run_task(
    stage: Stage,
    runtime: Runtime,
    count: int,
    profile: operators.Profile | None,
    depot: Depot | None = None,
) -> tuple[list[Shipment], Receipt]:
    """The task's rows in `count` partitions. Without a depot they all stay in memory."""
    output = _Output([each.type for each in stage.plan.output], count)
    try:
        with closing(operators.run(stage.plan, runtime, profile)) as batches:
            for batch in batches:
                output.add(Data.of_arrow(output.types, batch), stage.keys)
                if depot and output.held > runtime.budget.operator:
                    output.pack(depot)
        output.pack()
    except (SqlError, MemoryError, RecursionError) as error:
        return failure(error, count)
    lengths = [[parcel.length for parcel in each] for each in output.shipments]
    return [*output.shipments], Receipt(lengths, output.nbytes)


def failure(error: Exception, count: int) -> tuple[list[Shipment], Receipt]:
    """The output of a task that has failed."""
    parcel = Parcel(1, error=as_sql_error(error).with_traceback(None))
    return [[parcel]] * count, Receipt([[1]] * count, 0)


class _Output:
    def __init__(self, types: Sequence[Type], count: int) -> None:
        self.types = types
        self.shipments: list[list[Parcel | Deposit]] = [[] for _ in range(count)]
        self.nbytes = 0
        self.held = 0
        """The bytes that are not packed yet."""
        self._parts: list[list[Data]] = [[] for _ in range(count)]

    def add(self, data: Data, keys: Sequence[int]) -> None:
        self.held += data.nbytes
        if len(self._parts) == 1:
            self._parts[0].append(data)
            return
        for at, positions in partitions(data.select(keys), len(self._parts)):
            self._parts[at].append(data.take(positions))

    def pack(self, depot: Depot | None = None) -> None:
        for parts, shipment in zip(self._parts, self.shipments, strict=True):
            parcel, size = parcel_of(Data.concat(self.types, parts))
            parts.clear()
            if parcel.length:
                shipment.append(Deposit(parcel.length, depot.put(parcel)) if depot else parcel)
                self.nbytes += size
        self.held = 0
