"""Runs one task: a stage's plan over that task's rows, through the same lowering as any plan."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any

import pyarrow as pa

from ...catalog import objects
from ...planner.plan.operators import LockRows, Write
from ...planner.stages import Intake, Stage
from ...values.columns import Vector
from ...values.datum import Datum
from .. import lower
from ..lower.data import Data
from ..lower.partition import partitions
from ..runtime import Piece, Runtime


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

    def lock(self, node: LockRows, row_ids: Vector) -> Sequence[bool]:
        return self._runtime.lock(node, row_ids)

    def write(self, node: Write, rows: pa.Table) -> pa.Table:
        return self._runtime.write(node, rows)


def run_task(
    stage: Stage, runtime: Runtime, count: int, profile: lower.Profile | None = None
) -> Generator[tuple[int, pa.RecordBatch]]:
    """The task's rows, each batch with its partition. A stage without keys has only the first."""
    types = [stage.plan.output[at].type for at in stage.keys]
    with closing(lower.run(stage.plan, runtime, profile)) as batches:
        for batch in batches:
            if not stage.keys or count == 1:
                yield 0, batch
                continue
            rows: Any = batch
            keys = Data(types, [rows.column(at) for at in stage.keys], batch.num_rows)
            yield from ((at, rows.take(positions)) for at, positions in partitions(keys, count))
