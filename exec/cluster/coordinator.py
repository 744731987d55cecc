"""The server's side of a staged plan: it hands out the tasks, and runs what is left to it."""

import secrets
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import starmap
from typing import TypeVar, cast

import pyarrow as pa

from ...catalog.objects import Table
from ...planner.explain.gathers import Exchanged
from ...planner.physical import physical
from ...planner.plan.operators import Plan, Write
from ...planner.plan.tree import descendants, memoized
from ...planner.stages import Intake, Stage, Staged
from ...planner.stages.portability import is_repeatable
from ...planner.stages.stage import intakes_of
from ...storage.data import Data
from ...storage.files import Manifest
from ...storage.piece import Piece
from ...values.errors import SqlError, SqlState
from .. import operators
from ..operators.runtime import Runtime
from ..transactions.transaction import Transaction
from .loading import Storing
from .messages import (
    Lost,
    Parcel,
    ParcelAddress,
    PieceRange,
    Receipt,
    Shipment,
    StageTask,
    Unreachable,
)
from .pieces import ParcelPiece, pieces_of, spans
from .publisher import Publisher
from .shipping import Statement, operators_of, pack
from .task import FedRuntime, run_task

_PATIENCE_SECONDS = 90
"""Ray takes up to a minute to give a node up."""
_PAUSE_SECONDS = 0.5
_POLL_SECONDS = 0.05

_Ready = TypeVar("_Ready")


def run_staged(
    staged: Staged,
    runtime: Runtime,
    publisher: Publisher,
    transaction: Transaction,
    profile: operators.Profile | None,
    *,
    has_effects: bool,
) -> Generator[pa.RecordBatch]:
    """The plan's rows. If a worker is lost, it starts again, unless that could be noticed."""
    environment = runtime.environment
    statement = Statement(
        environment.settings,
        environment.transaction_time,
        environment.statement_time,
        tuple(runtime.parameters),
        transaction.store.folder.place.location,
        profile is not None,
    )
    may_restart = not has_effects and profile is None
    deadline = None
    while True:
        try:
            run = _Run(staged, runtime, publisher, pack(statement), profile)
            with closing(run.rows(transaction)) as rows:
                for batch in rows:
                    may_restart = False
                    yield batch
            return
        except Lost as lost:
            deadline = deadline or time.monotonic() + _PATIENCE_SECONDS
            if not may_restart or time.monotonic() > deadline:
                message = "a worker of the Ray cluster was lost, and its work could not be repeated"
                raise SqlError(SqlState.SERIALIZATION_FAILURE, message, detail=str(lost)) from None
            time.sleep(_PAUSE_SECONDS)
            environment.check_cancelled()


class _Run:
    def __init__(
        self,
        staged: Staged,
        runtime: Runtime,
        publisher: Publisher,
        statement: bytes,
        profile: operators.Profile | None,
    ) -> None:
        self._staged, self._runtime, self._profile = staged, runtime, profile
        self._publisher, self._transport = publisher, publisher.transport
        self._statement = statement
        self._query = secrets.token_hex(8)
        self._workers = self._transport.begin(self._query)
        self._submitted: set[int] = set()
        self._own: dict[int, tuple[list[Shipment], Receipt]] = {}
        """The output of the stages that the server has run."""
        self._lock = threading.RLock()

    def rows(self, transaction: Transaction) -> Generator[pa.RecordBatch]:
        try:
            if self._staged.load:
                yield from Data([], [], self._load(self._staged.load, transaction)).batches()
            else:
                fed = FedRuntime(self._runtime, self._read)
                yield from operators.run(self._staged.root, fed, self._profile)
            if self._profile:
                self._measure(self._profile)
        finally:
            with suppress(Unreachable):
                self._transport.end(self._query)

    def _read(self, intake: Intake) -> Sequence[Piece]:
        """All of it, for the server."""
        if not isinstance(intake.origin, int):
            return self._runtime.pieces(intake.origin)
        stage = self._staged.stages[intake.origin]
        if stage.on_server:
            return pieces_of(self._run_here(stage)[0])
        self._submit(stage)
        return [
            ParcelPiece(length, partial(self._fetch, ParcelAddress(stage.number, task, at), parcel))
            for task, receipt in enumerate(self._receipts(stage))
            for at, lengths in enumerate(receipt.lengths)
            for parcel, length in enumerate(lengths)
        ]

    def _load(self, write: Write, transaction: Transaction) -> int:
        """Have the workers store the rows of the last stage, and count them."""
        stage, store = self._staged.stages[-1], transaction.store
        transaction.lock_for_writing(write.table)
        self._submit(stage)
        counts = [each.rows for each in self._receipts(stage)]
        ids = [write.input.output.index(each.column) + 1 for each in write.values]

        def task(number: int, count: int) -> StageTask:
            first_id = store.reserve_row_ids(count)
            work = pack(Storing(write.table, ids, first_id, store.folder.segment_bytes))
            inputs = {0: [ParcelAddress(stage.number, number, 0)]}
            return StageTask(self._query, self._statement, work, 1, {}, inputs)

        self._transport.submit(stage.number + 1, list(starmap(task, enumerate(counts))), True)
        parcels = [
            self._fetch(ParcelAddress(stage.number + 1, at, 0), 0) for at in range(len(counts))
        ]
        for each in parcels:
            if not each.error:
                transaction.rows.adopt(write.table, cast("list[Manifest]", each.content))
        if error := next((each.error for each in parcels if each.error), None):
            raise error
        if self._profile:
            for node in descendants(physical(self._staged.root), Plan):
                self._profile.of(node).add(operators.Actual(loops=1, rows=sum(counts)))
        return sum(counts)

    def _run_here(self, stage: Stage) -> tuple[list[Shipment], Receipt]:
        with self._lock:
            known = self._own.get(stage.number)
        if known is None:
            fed = FedRuntime(self._runtime, self._read)
            known = run_task(stage, fed, self._partitions(stage), self._profile)
            self._runtime.environment.check_cancelled()
        with self._lock:
            return self._own.setdefault(stage.number, known)

    def _submit(self, stage: Stage) -> None:
        """Put its output where workers can read it, or have it on its way there."""
        if stage.number in self._submitted:
            return
        intakes = () if stage.on_server else _intakes(stage.plan)
        sources = [self._staged.stages[it.origin] for it in intakes if isinstance(it.origin, int)]
        # The workers get theirs first, to have work while the server runs its own.
        for source in sorted(sources, key=lambda each: each.on_server):
            self._submit(source)
        shipments = self._run_here(stage)[0] if stage.on_server else None
        with self._lock:
            if stage.number in self._submitted:
                return
            if shipments:
                self._transport.put(self._query, stage.number, shipments)
            else:
                self._transport.submit(stage.number, self._tasks(stage), is_repeatable(stage.plan))
            self._submitted.add(stage.number)

    def _tasks(self, stage: Stage) -> list[StageTask]:
        intakes = _intakes(stage.plan)
        shares = {i.oid: self._shares(i, i.origin) for i in intakes if isinstance(i.origin, Table)}
        sources = [
            (it, self._staged.stages[it.origin]) for it in intakes if isinstance(it.origin, int)
        ]
        packed = stage.plan.memo.get(pack) or stage.plan.memo.setdefault(pack, pack(stage))
        return [
            StageTask(
                self._query,
                self._statement,
                cast(bytes, packed),
                self._partitions(stage),
                {oid: each[task] for oid, each in shares.items()},
                {it.oid: self._addresses(source, task, it.divided) for it, source in sources},
            )
            for task in range(self._workers)
        ]

    def _shares(self, intake: Intake, table: Table) -> list[list[PieceRange]]:
        """For each task."""
        pieces = self._runtime.pieces(table)
        places = self._publisher.places(pieces, table)
        counts = [each.statistics.row_count for each in pieces]
        count = self._workers
        dealt = (spans(counts, *((at, count) if intake.divided else (0, 1))) for at in range(count))
        return [
            [PieceRange(*places[it.position], it.start, it.stop) for it in each] for each in dealt
        ]

    def _addresses(self, source: Stage, task: int, divided: bool) -> list[ParcelAddress]:
        senders = range(1 if source.on_server else self._workers)
        partitions = range(self._partitions(source))
        if divided and source.keys:
            partitions = partitions[task : task + 1]
        elif divided:
            senders = senders[task : task + 1]
        return [ParcelAddress(source.number, sender, at) for sender in senders for at in partitions]

    def _partitions(self, stage: Stage) -> int:
        return self._workers if stage.keys else 1

    def _receipts(self, stage: Stage) -> Sequence[Receipt]:
        return self._awaited(partial(self._transport.receipts, self._query, stage.number))

    def _fetch(self, address: ParcelAddress, parcel: int) -> Parcel:
        return self._awaited(partial(self._transport.fetch, self._query, address, parcel))

    def _awaited(self, poll: Callable[[float], _Ready | None]) -> _Ready:
        while (ready := poll(_POLL_SECONDS)) is None:
            self._runtime.environment.check_cancelled()
        return ready

    def _measure(self, profile: operators.Profile) -> None:
        profile.staged = self._staged
        for number in sorted({*self._submitted, *self._own}):
            stage = self._staged.stages[number]
            receipts = [self._own[number][1]] if stage.on_server else self._receipts(stage)
            nodes = list(operators_of(physical(stage.plan)))
            for receipt in receipts:
                # A subquery that stands in two places is listed twice.
                for operator, actual in {
                    id(nodes[at]): (nodes[at], it) for at, it in receipt.actuals.items()
                }.values():
                    profile.of(operator).add(cast(operators.Actual, actual))
            profile.exchanged[number] = Exchanged(
                workers=0 if stage.on_server else len(receipts),
                nodes=len({each.node for each in receipts if each.node}),
                rows=sum(each.rows for each in receipts),
                bytes=sum(each.nbytes for each in receipts),
            )


_intakes = memoized(intakes_of)
