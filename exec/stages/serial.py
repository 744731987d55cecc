"""Runs a staged plan in this process, one task after another."""

from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from typing import TypeAlias

import pyarrow as pa

from ...planner.stages import Intake, Staged
from ...values.errors import SqlError
from .. import lower
from ..runtime import Piece, Runtime
from .pieces import BatchPiece, share
from .task import FedRuntime, run_task

Output: TypeAlias = Sequence[tuple[int, Piece]]
"""What one task gave, each piece with its partition."""
Keeper: TypeAlias = Callable[[Iterable[tuple[int, pa.RecordBatch]]], Output]


def in_memory(batches: Iterable[tuple[int, pa.RecordBatch]]) -> Output:
    return [(partition, BatchPiece(batch)) for partition, batch in batches]


def run_staged(
    staged: Staged, runtime: Runtime, tasks: int, keep: Keeper = in_memory
) -> Generator[pa.RecordBatch]:
    """The rows of the plan. A stage runs when its output is first read, which `keep` holds."""
    outcomes: dict[int, list[Output] | SqlError] = {}

    def outputs(number: int) -> list[Output]:
        stage = staged.stages[number]
        if number not in outcomes:
            try:
                outcomes[number] = [
                    keep(run_task(stage, FedRuntime(runtime, partial(read, task)), tasks))
                    for task in range(1 if stage.on_server else tasks)
                ]
            except SqlError as error:
                outcomes[number] = error
        if isinstance(outcome := outcomes[number], SqlError):
            raise outcome
        return outcome

    def read(task: int, intake: Intake) -> Sequence[Piece]:
        if not isinstance(intake.origin, int):
            pieces = runtime.pieces(intake.origin)
            return share(pieces, task, tasks) if intake.divided else pieces
        given = outputs(intake.origin)
        if intake.divided and staged.stages[intake.origin].keys:
            return [piece for output in given for at, piece in output if at == task]
        given = given[task : task + 1] if intake.divided else given
        return [piece for output in given for _, piece in output]

    return lower.run(staged.root, FedRuntime(runtime, partial(read, 0)))
