"""A worker: it runs tasks, and keeps the segments that they read."""

import pickle
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import NoReturn, cast

from ...planner.physical import physical
from ...planner.stages import Stage
from ...storage.cache import Cache
from ...storage.files import SegmentFolder
from ...storage.filesystems import version_of
from ...storage.memory import Budget
from ...storage.piece import KeepingPiece, Piece
from ...storage.places import place_at
from ...values.datum import Datum
from ...values.environment import DetachedEnvironment
from ...values.errors import SqlError, SqlState
from .. import operators
from .loading import Storing
from .messages import Depot, Parcel, ParcelAddress, Receipt, Shipment, StageTask
from .pieces import pieces_of, sliced
from .shipping import Statement, operators_of, unpack_pieces
from .task import FedRuntime, failure, run_task

_ENDED_QUERIES = 4096
_MISSING = SqlState.UNDEFINED_FILE
_STORAGE_HINT = "Every worker must be able to read the segments. See --storage."


class ClusterWorker:
    """Any thread may use it."""

    def __init__(self, node: str, memory: int | None, depot: Depot) -> None:
        self._node = node
        self._depot = depot
        self._budget = Budget.of(memory)
        self._cache = Cache(self._budget.cache)
        self._ended = deque[str](maxlen=_ENDED_QUERIES)

    def cancel(self, query: str) -> None:
        self._ended.append(query)

    def version(self, file: str) -> object:
        try:
            return version_of(file)
        except (OSError, SqlError):
            return None

    def run(
        self,
        task: StageTask,
        shipments: Mapping[ParcelAddress, Shipment],
        published: Callable[[str], bytes],
    ) -> tuple[list[Shipment], Receipt]:
        statement: Statement = pickle.loads(task.statement)
        folder = SegmentFolder(place_at(statement.storage), self._cache, 0)

        @cache
        def pieces_under(key: str) -> Sequence[KeepingPiece]:
            pieces = cast("Sequence[KeepingPiece] | None", self._cache.get(key, "pieces"))
            if pieces is None:
                pieces = unpack_pieces(packed := published(key), folder, environment)
                self._cache.put(key, "pieces", pieces, len(packed))
            return pieces

        def read(oid: int) -> Sequence[Piece]:
            if (shares := task.shares.get(oid)) is not None:
                return [
                    sliced(pieces_under(it.key)[it.position], it.start, it.stop) for it in shares
                ]
            return pieces_of((shipments[each] for each in task.inputs[oid]), self._depot)

        environment = _Environment(
            statement.settings, statement=statement, is_ended=lambda: task.query in self._ended
        )
        if isinstance(stage := _stage(task.stage), Storing):
            try:
                manifests = stage.run(read(*task.inputs), folder, environment)
            except (SqlError, MemoryError) as error:
                return failure(error, 1)
            return [[Parcel(len(manifests), manifests)]], Receipt([], 0)
        runtime = FedRuntime(
            _Runtime(environment, statement.parameters, self._budget), lambda it: read(it.oid)
        )
        profile = operators.Profile() if statement.is_measured else None
        made, receipt = run_task(stage, runtime, task.partitions, profile, self._depot)
        for first in made[0][:1]:
            if isinstance(first, Parcel) and first.error and first.error.state is _MISSING:
                first.error.hint = _STORAGE_HINT
        actuals = map(profile.actual, operators_of(physical(stage.plan))) if profile else ()
        measured = {at: each for at, each in enumerate(actuals) if each}
        return made, replace(receipt, node=self._node, actuals=measured)


@lru_cache(maxsize=256)
def _stage(packed: bytes) -> Stage | Storing:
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
