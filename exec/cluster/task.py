"""Runs one task: a stage's plan over that task's rows, through the same lowering as any plan."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, cast

import pyarrow as pa

from ...catalog import objects
from ...planner.plan.operators import LockRows, Write
from ...planner.stages import Intake, Stage
from ...storage.data import Data
from ...storage.piece import Piece
from ...values.datum import Datum
from ...values.errors import SqlError, as_sql_error
from .. import operators
from ..operators.runtime import Runtime
from .messages import Parcel, Receipt
from .partition import partitions
from .shipping import parcel_of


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
    stage: Stage, runtime: Runtime, count: int, profile: operators.Profile | None
) -> tuple[list[Parcel], Receipt]:
    """The task's rows in `count` partitions."""
    types = [each.type for each in stage.plan.output]
    parts: list[list[Data]] = [[] for _ in range(count)]
    try:
        with closing(operators.run(stage.plan, runtime, profile)) as batches:
            for batch in batches:
                data = Data(types, cast(Any, batch).columns, batch.num_rows)
                if count == 1:
                    parts[0].append(data)
                    continue
                for at, positions in partitions(data.select(stage.keys), count):
                    parts[at].append(data.take(positions))
        packed = [parcel_of(Data.concat(types, parts.pop(0))) for _ in range(count)]
    except (SqlError, MemoryError, RecursionError) as error:
        packed = [(Parcel(1, error=as_sql_error(error).with_traceback(None)), 0)] * count
    parcels = [parcel for parcel, _ in packed]
    return parcels, Receipt([each.length for each in parcels], sum(size for _, size in packed))
