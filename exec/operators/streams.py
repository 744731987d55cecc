"""Turns a stream into Arrow batches or Python rows, and those into a stream."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial

from ...native import threads
from ...native.memory import array_at
from ...native.tasks import Suspended
from ...planner.plan.evaluate import Row
from ...planner.plan.expressions import Column
from ...storage.data import Data, DataPiece
from ...storage.piece import Piece
from ...storage.tape import Stretch, Tape, loads
from ...values.compiled import arrow
from ...values.compiled.forms import Form, unified
from ...values.errors import SqlError
from . import execution as limits
from .compute import Compute, Conform, Inputs
from .execution import WHOLE, Demand, Part, PlanExecution, Rows, Stream
from .measure import Counting
from .pipeline import Columns, Emitter, Link, Pipeline, Run, Step, Worker, written_for
from .scan import ScanSource

_BATCH_ROWS = 1 << 15
_PYTHON_BATCH_ROWS = 1 << 13
_BATCH_WORDS = 1 << 20
_BATCH_BYTES = 8 << 20
_SPOOLED_BYTES = 32 << 20
_FEW_COMPILED = 6
"""Rows that compiled code has made are few if they are so many times fewer than others."""


def is_few(*parts: Part) -> bool:
    """Whether it is quicker to interpret these rows than to compile code for them."""
    total = sum(
        each.most * (1 if isinstance(each, Rows) or _passed_on(each) is not None else _FEW_COMPILED)
        for each in parts
    )
    return total <= limits.FEW_ROWS


def peek(stream: Stream) -> tuple[Stream, bool]:
    """The same stream, and whether all of it `is_few`. It is opened no further than that takes."""
    rest, parts = iter(stream), list[Part]()
    for part in rest:
        parts.append(part)
        if not is_few(*parts):
            return itertools.chain(parts, rest), False
    return parts, True


def is_at_hand(part: Part) -> bool:
    """Whether its rows are few, and to get them as Python values takes no compiled code."""
    if isinstance(part, Rows):
        return part.most <= limits.FEW_ROWS
    return part.source.count <= limits.FEW_ROWS and _passed_on(part) is not None


def rows_of(
    stream: Stream, columns: Sequence[Column], execution: PlanExecution, demand: Demand = WHOLE
) -> Generator[Row]:
    for part in stream:
        if isinstance(part, Rows):
            yield from part.rows
        else:
            for data in _batches(part, columns, execution, demand):
                for start in range(0, data.length, _PYTHON_BATCH_ROWS):
                    is_whole = data.length <= _PYTHON_BATCH_ROWS
                    yield from (data if is_whole else data.slice(start, _PYTHON_BATCH_ROWS)).rows()


def batches_of(
    stream: Stream, columns: Sequence[Column], execution: PlanExecution, demand: Demand = WHOLE
) -> Generator[Data]:
    """None of them is empty."""
    for part in stream:
        if isinstance(part, Pipeline):
            yield from _batches(part, columns, execution, demand)
        elif rows := list(part.rows):
            yield Data.of_rows([column.type for column in columns], rows)


def from_rows(
    rows: Iterable[Row], columns: Sequence[Column], execution: PlanExecution, demand: Demand
) -> Stream:
    """Any number of rows. Those before an error are given before it is raised."""
    source, first = execution.watched(rows), list[Row]()
    if demand.is_row_by_row:
        yield from (Rows([each], 1) for each in source)
        return
    most = limits.FEW_ROWS + 1 if demand.rows is None else min(demand.rows, limits.FEW_ROWS + 1)
    try:
        first.extend(itertools.islice(source, most))
    except SqlError:
        yield Rows(first, len(first))
        raise
    if len(first) <= limits.FEW_ROWS:
        yield Rows(first, len(first))
        if len(first) == most:
            yield from from_rows(source, columns, execution, Demand(demand.is_lazy))
        return
    batches = _in_batches(itertools.chain(first, source), columns, len(first))
    yield from from_batches(batches, columns, execution, demand)


def _in_batches(rows: Iterator[Row], columns: Sequence[Column], count: int) -> Iterator[Data]:
    types = [column.type for column in columns]
    while batch := list(itertools.islice(rows, count)):
        yield (data := Data.of_rows(types, batch))
        count = max(
            min(4 * count, _PYTHON_BATCH_ROWS, count * _BATCH_BYTES // (data.nbytes + 1)), 1
        )


def from_batches(
    batches: Iterable[Data], columns: Sequence[Column], execution: PlanExecution, demand: Demand
) -> Stream:
    if demand.is_lazy:
        return (
            Pipeline(ScanSource.of(data, columns, execution)) for data in batches if data.length
        )
    pieces = Spool(batches, execution).pieces()
    return (
        [Pipeline(ScanSource(columns, range(1, len(columns) + 1), pieces, execution))]
        if pieces
        else []
    )


class Spool:
    """Rows that are computed once, and only as far as they are read. Many go to a file."""

    def __init__(self, batches: Iterable[Data], execution: PlanExecution) -> None:
        self._source = iter(batches)
        self._budget = execution.runtime.budget
        self._account = execution.account
        self._kept: list[DataPiece | Stretch] = []
        self._size = 0
        self._tape: Tape | None = None
        self._failure: SqlError | None = None

    def __iter__(self) -> Iterator[Piece]:
        position = 0
        while position < len(self._kept) or self._advance():
            yield self._kept[position]
            position += 1

    def pieces(self) -> Sequence[Piece]:
        self._source = loads(self._source, min(_SPOOLED_BYTES, self._budget.operator // 4))
        return list(self)

    def _advance(self) -> bool:
        # The first reader may have been a subquery whose error no row has reached yet.
        if self._failure:
            raise self._failure
        try:
            data = next(self._source, None)
        except SqlError as error:
            self._failure = error
            raise
        if data is None:
            return False
        self._size += data.nbytes
        if self._size > self._budget.operator:
            self._account.count_spilled(data.nbytes)
            self._tape = self._tape or Tape(self._budget.folder)
        self._kept.append(self._tape.append(data) if self._tape else DataPiece(data))
        return True


def as_pipelines(
    parts: Iterable[Part], columns: Sequence[Column], execution: PlanExecution
) -> list[Pipeline]:
    found: list[Pipeline] = []
    for is_compiled, alike in itertools.groupby(parts, lambda each: isinstance(each, Pipeline)):
        if is_compiled:
            found += (each for each in alike if isinstance(each, Pipeline) and each.source.count)
        elif rows := list(rows_of(alike, columns, execution)):
            data = Data.of_rows([column.type for column in columns], rows)
            found.append(Pipeline(ScanSource.of(data, columns, execution)))
    return found


def prepared(
    parts: Iterable[Part], columns: Sequence[Column], inputs: Inputs, execution: PlanExecution
) -> list[Pipeline]:
    """Pipelines that all give the columns of `inputs` in the same forms."""
    pipelines = [each.then(inputs.compute) for each in as_pipelines(parts, columns, execution)]
    return [each.then(inputs) for each in alike(pipelines, tuple(inputs.needed), execution)]


def alike(
    pipelines: list[Pipeline], columns: tuple[Column, ...], execution: PlanExecution
) -> list[Pipeline]:
    if len(pipelines) <= 1:
        return pipelines
    found = [
        written_for(each.then(_Forms(columns)), execution).published[len(each.links) + 1]
        for each in pipelines
    ]
    forms = (
        unified(column.type, [own[at] for own in found if own[at]])
        for at, column in enumerate(columns)
    )
    nullable = (not all(own[at] for own in found) for at in range(len(columns)))
    conform = Conform(
        columns,
        tuple(it.or_null() if more else it for it, more in zip(forms, nullable, strict=True)),
    )
    return [each.then(conform) for each in pipelines]


@dataclass(frozen=True, slots=True)
class _Forms(Step):
    """Finds each column's form, or None for one that is always NULL. Its code never runs."""

    columns: tuple[Column, ...]

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        values = [row[each]() for each in self.columns]
        p.publish([None if each.null.is_always else each.form for each in values])
        yield row


def _passed_on(pipeline: Pipeline) -> dict[Column, Column] | None:
    """Which column of its scan each column is, if the pipeline does no more than pass them on."""
    if not isinstance(pipeline.source, ScanSource) or pipeline.source.is_selective:
        return None
    sources = {each: each for each in pipeline.source.columns}
    for link in pipeline.links:
        if isinstance(link, Counting):
            continue
        step = link.step
        own = step.sources if isinstance(step, Compute) and not step.keeps_input else None
        if own is None or not all(each in sources for each in own.values()):
            return None
        sources = {column: sources[each] for column, each in own.items()}
    return sources


def _batches(
    pipeline: Pipeline, columns: Sequence[Column], execution: PlanExecution, demand: Demand
) -> Iterator[Data]:
    if not pipeline.source.count:
        return
    if (sources := _passed_on(pipeline)) is None or not isinstance(
        scan := pipeline.source, ScanSource
    ):
        yield from _in_order(pipeline, tuple(columns), execution, demand)
        return
    places = {column: at for at, column in enumerate(scan.columns)}
    positions, types = [places[sources[it]] for it in columns], [it.type for it in columns]
    for data in scan.batches():
        execution.environment.check_cancelled()
        for link in pipeline.links:
            if isinstance(link, Counting):
                link.count(data.length)
        yield data.select(positions).relabelled(types)


@dataclass(frozen=True, slots=True)
class _OutputStep(Step):
    columns: tuple[Column, ...]

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        values = [arrow.writable(row[each]()) for each in self.columns]
        words = [word for each in values for word in each.words()]
        capacity = max(min(_BATCH_ROWS, _BATCH_WORDS // (len(words) + 1)), 1)
        p.publish([each.form for each in values])
        p.stages.cut(
            words=words,
            capacity=capacity,
            fill=p.argument(lambda link, _: min(link.fill, capacity)),
            prepare=partial(p.request, _Output.take),
        )
        yield row


@dataclass(slots=True)
class _Outbox:
    batches: deque[Data] = field(default_factory=deque[Data])
    is_done: bool = False
    failure: SqlError | None = None


class _Output(Link):
    def __init__(self, columns: tuple[Column, ...], fill: int) -> None:
        super().__init__(_OutputStep(columns))
        self.fill = fill
        self._types = [column.type for column in columns]
        self._forms: Sequence[Form] = ()

    def begin(self, published: Sequence[Form], run: Run) -> None:
        self._forms = published

    def take(self, worker: Worker, address: int, count: int, size: int) -> None:
        words = array_at(address, count * size // 8).reshape(count, -1)
        words = words[: arrow.rows_within(self._forms, words, _BATCH_BYTES)]
        vectors = arrow.columns_of(self._forms, words, worker.helper)
        worker.held[self].batches.append(Data(self._types, vectors, len(words)))
        raise Suspended(len(words))


def _in_order(
    pipeline: Pipeline, columns: tuple[Column, ...], execution: PlanExecution, demand: Demand
) -> Iterator[Data]:
    """Threads work on neighbouring morsels. Nothing runs while the reader has the turn."""
    output = _Output(columns, _BATCH_ROWS if demand.rows is None else max(demand.rows, 1))
    run = Run(pipeline.then(output), execution)
    waiting, busy, idle = deque(range(len(run.morsels))), deque[Worker](), list[Worker]()
    most_busy = run.most_threads
    width = most_busy if demand.rows is None else 1

    def advance(worker: Worker) -> None:
        box: _Outbox = worker.held[output]
        try:
            if not worker.is_started:
                worker.start(worker.morsel)
            while not box.is_done and sum(each.nbytes + each.length for each in box.batches) < room:
                box.is_done = worker.advance()
        except SqlError as error:
            box.is_done, box.failure = True, error

    room = _BATCH_BYTES if demand.rows is None else 1
    with ExitStack() as workers:
        while waiting or busy:
            while waiting and len(busy) < width:
                worker = idle.pop() if idle else workers.enter_context(run.worker(len(busy)))
                worker.morsel, worker.is_started = waiting.popleft(), False
                worker.held[output] = _Outbox()
                busy.append(worker)
            threads.spread(advance, [each for each in busy if not each.held[output].is_done])
            while busy:
                box: _Outbox = busy[0].held[output]
                while box.batches:
                    yield box.batches.popleft()
                if box.failure:
                    raise box.failure
                if not box.is_done:
                    break
                idle.append(busy.popleft())
                width = most_busy
    run.note_pace()
