"""A worker: it runs tasks, and keeps the segments that they read."""

import pickle
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NoReturn, cast

from ...planner.physical import physical
from ...planner.stages import Intake, Stage
from ...storage.cache import Cache
from ...storage.files import SegmentFolder
from ...storage.memory import Budget
from ...storage.piece import Piece
from ...storage.places import place_at
from ...storage.table_view import StoredPiece
from ...values.datum import Datum
from ...values.environment import DetachedEnvironment
from ...values.errors import SqlError, SqlState
from .. import operators
from .messages import Parcel, ParcelAddress, PieceRange, Receipt, StageTask
from .pieces import pieces_of, sliced
from .shipping import Statement, operators_of, unpack_piece
from .task import FedRuntime, run_task

_ENDED_QUERIES = 4096
_STORAGE_HINT = "Every worker must be able to read the segments. See --storage."


class ClusterWorker:
    """Any thread may use it."""

    def __init__(self, node: str, memory: int | None) -> None:
        self._node = node
        self._budget = Budget.of(memory)
        self._cache = Cache(self._budget.cache)
        self._ended = deque[str](maxlen=_ENDED_QUERIES)

    def cancel(self, query: str) -> None:
        self._ended.append(query)

    def run(
        self,
        task: StageTask,
        parcels: Mapping[ParcelAddress, Parcel],
        published: Callable[[str], bytes],
    ) -> tuple[list[Parcel], Receipt]:
        statement: Statement = pickle.loads(task.statement)
        folder = SegmentFolder(place_at(statement.storage), self._cache, 0)

        def stored(share: PieceRange) -> Piece:
            piece = cast("StoredPiece | None", self._cache.get(share.key, "piece"))
            if piece is None:
                piece = unpack_piece(packed := published(share.key), folder)
                self._cache.put(share.key, "piece", piece, len(packed))
            return sliced(piece, share.start, share.stop)

        def read(intake: Intake) -> Sequence[Piece]:
            if intake.oid in task.shares:
                return [*map(stored, task.shares[intake.oid])]
            return pieces_of(parcels[each] for each in task.inputs[intake.oid])

        environment = _Environment(
            statement.settings, statement=statement, is_ended=lambda: task.query in self._ended
        )
        runtime = FedRuntime(_Runtime(environment, statement.parameters, self._budget), read)
        stage, profile = _stage(task.stage), operators.Profile() if statement.is_measured else None
        made, receipt = run_task(stage, runtime, task.partitions, profile)
        if (error := made[0].error) and error.state is SqlState.UNDEFINED_FILE:
            error.hint = _STORAGE_HINT
        actuals = map(profile.actual, operators_of(physical(stage.plan))) if profile else ()
        measured = {at: each for at, each in enumerate(actuals) if each}
        return made, replace(receipt, node=self._node, actuals=measured)


@lru_cache(maxsize=256)
def _stage(packed: bytes) -> Stage:
    """A plan remembers what was derived from it, so the same one is worth using again."""
    return pickle.loads(packed)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class _Environment(DetachedEnvironment):
    statement: Statement
    is_ended: Callable[[], bool]

    @property
    def transaction_time(self) -> int:
        return self.statement.transaction_time

    @property
    def statement_time(self) -> int:
        return self.statement.statement_time

    def check_cancelled(self) -> None:
        if self.is_ended():
            raise SqlError(SqlState.QUERY_CANCELED, "the statement has ended")


@dataclass(frozen=True, slots=True)
class _Runtime:
    environment: _Environment
    parameters: Sequence[Datum]
    budget: Budget

    def _refuse(self, *arguments: object, **named: object) -> NoReturn:
        raise AssertionError("a worker's stage reads nothing but intakes")

    pieces = lookup = lock_rows = write = _refuse
