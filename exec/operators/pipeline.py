"""Writes a pipeline's steps as one program, and runs that over its morsels on several threads.

Code is written once for a plan and a series of steps. It has no address and no constant in it:
those are words of each task, so that other plans of the same shape share the machine code too.
"""

from __future__ import annotations

import itertools
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from ...native import threads
from ...native.arenas import reset_scratch
from ...native.code import Code, Handler
from ...native.memory import EXTENTS, Allocation, clear
from ...native.programs import Program, program_for
from ...native.registers import Int
from ...native.routines import imports_of
from ...native.stages import Stages
from ...native.tasks import Task
from ...planner.plan.expressions import Column, Expr, Literal
from ...values.compiled.forms import Encoded, Form, Value, form_of_constant
from ...values.datum import Datum
from ...values.errors import SqlError
from .evaluation import Evaluation

T = TypeVar("T", bound=Hashable)

_MORSEL_ROWS = 1 << 18
_MOST_MORSEL_ROWS = 1 << 20
"""For code that takes only a nanosecond a row."""
_LEAST_MORSEL_ROWS = 1 << 12
_LEAST_MORSEL_SECONDS = 7e-4
_MOST_MORSELS = 1 << 10
"""Of a source whose rows fan out so far that each could be one."""
_MORSELS_PER_THREAD = 8
_PROGRAMS_PER_PLAN = 256
_VARIANTS = 8


Columns: TypeAlias = Mapping[Column, Callable[[], Value]]
"""A row in generated code. A column is loaded where it is used, so a row that is dropped before
then never touches it."""


class Step(ABC):
    """A piece of a pipeline's code. Equal steps write the same code, so they hold no data."""

    @abstractmethod
    def emit(self, p: Emitter, row: Columns) -> AbstractContextManager[Columns]:
        """Write the code. What is written inside the context runs for each row that it gives."""


class Link:
    """A step in one run, with the data that its code works on."""

    fan_out = 1.0
    """About how many rows it looks at for each that it gets."""
    most_out = 1.0
    """It never gives more rows for each."""
    keeps_rows_apart = True
    """Dropping a row before it does no more than drop what it would have made of that row."""
    is_serial = False
    """Only one thread at a time may run it."""

    def __init__(self, step: Step) -> None:
        self._step = step

    @property
    def step(self) -> Step:
        return self._step

    def begin(self, published: Any, run: Run) -> None:
        """The code is written, and has `published` this."""

    def pause(self, worker: Worker) -> None:
        """The worker has ended a morsel, or given some of its rows."""

    def end_morsel(self, worker: Worker, number: int) -> None:
        pass


class Source(Link, ABC):
    """The start of a pipeline."""

    count: int
    """It gives no more rows than this."""

    @property
    def likely_share(self) -> float:
        """Of those, by the statistics of its columns."""
        return 1

    @property
    def is_selective(self) -> bool:
        """Whether it may give far fewer."""
        return False

    @abstractmethod
    def morsels(self, rows: int) -> Sequence[Any]:
        """Its work, in order, in pieces of about so many rows."""

    @abstractmethod
    def words(self, morsel: Any, worker: Worker) -> Sequence[int]:
        """What its code reads with `Emitter.morsel_word`."""


@dataclass(frozen=True, slots=True)
class Pipeline:
    source: Source
    links: tuple[Link, ...] = ()

    def then(self, *links: Link | Step) -> Pipeline:
        more = (Link(each) if isinstance(each, Step) else each for each in links)
        return Pipeline(self.source, (*self.links, *more))

    @property
    def fan_out(self) -> float:
        return math.prod(each.fan_out for each in self.links)

    @property
    def work(self) -> float:
        """About how many rows it goes through."""
        return self.source.count * self.fan_out

    @property
    def most(self) -> float:
        return self.source.count and self.source.count * math.prod(it.most_out for it in self.links)


@dataclass
class Written:
    """A pipeline's code, with what a run must check and supply."""

    frame_size: int = 0
    handlers: dict[int, Handler] = field(default_factory=dict[int, Handler])
    published: dict[int, Any] = field(default_factory=dict[int, Any])
    interpreted: set[str] = field(default_factory=set[str])
    guards: list[tuple[Callable[[Evaluation], object], object]] = field(default_factory=list[Any])
    fixed: list[tuple[int, Encoded]] = field(default_factory=list[Any])
    constants: list[tuple[int, Expr, Form]] = field(default_factory=list[Any])
    arguments: list[tuple[int, int, Callable[[Any, Worker], int]]] = field(
        default_factory=list[Any]
    )
    morsel_words: dict[int, int] = field(default_factory=dict[int, int])
    zeroed: list[tuple[int, int]] = field(default_factory=list[Any])
    is_serial: bool = False
    """Only one thread at a time may run it."""
    seconds_per_row: float = 0.0
    """Of its source, in the last run."""
    text: str = ""
    imports: dict[str, int] = field(default_factory=dict[str, int])

    @cached_property
    def program(self) -> Program:
        return program_for(self.text, self.imports)


class Emitter:
    """What a step writes its code with."""

    def __init__(self, execution: Evaluation, interleaved_calls: int = 0) -> None:
        """So many calls of sequence functions must all be made for one row before the next."""
        self.code = Code(checked=EXTENTS.is_kept)
        self.stages = Stages(self.code)
        self.position = 0
        """That of the step whose turn it is."""
        self.written = Written()
        self._execution = execution
        self._morsel_words: dict[int, Int] = {}
        self._interleaved_calls = interleaved_calls
        self.sequences: list[Datum] = []
        """That of each call of a sequence function so far, or None where it could be any."""

    @property
    def interleaves_sequences(self) -> bool:
        return self._interleaved_calls > 0

    def note_sequence_call(self, oid: Datum) -> None:
        self.sequences.append(oid)
        self.stages.is_row_by_row = len(self.sequences) < self._interleaved_calls

    def argument(self, supply: Callable[[Any, Worker], int]) -> Int:
        """A word that each thread gets from the step's link, before its first morsel."""
        offset = self.code.reserve(8)
        self.written.arguments.append((offset // 8, self.position, supply))
        return self.code.frame_word(offset)

    def morsel_word(self, number: int) -> Int:
        if number not in self._morsel_words:
            offset = self.code.reserve(8)
            self.written.morsel_words[number] = offset // 8
            self._morsel_words[number] = self.code.frame_word(offset)
        return self._morsel_words[number]

    def zeroed(self, size: int) -> int:
        """The offset in each thread's task of bytes that start as zeros."""
        offset = self.code.reserve(size)
        self.written.zeroed.append((offset, size))
        return offset

    def memory(self, size: int) -> Int:
        return self.code.task + self.zeroed(size)

    def request(self, handler: Callable[..., int | None], *words: Int | int) -> Int:
        """Python is to call `handler` with the step's link, the worker and these words."""
        position = self.position

        def serve(task: Task, *given: int) -> int | None:
            return handler(task.owner.links[position], task.owner, *given)

        return self.code.request(serve, *words)

    def publish(self, result: object) -> None:
        """Tell the step's link what writing its code has settled, such as a record's layout.

        Later steps hold it. It must compare by value, or they are written anew whenever this is.
        """
        self.written.published[self.position] = result

    def assume(self, fact: Callable[[Evaluation], T]) -> T:
        """Something that the code depends on. Where it differs, the code is written anew."""
        self.written.guards.append((fact, found := fact(self._execution)))
        return found

    def constant(self, expression: Expr) -> Value | None:
        """The value of an expression that reads no row, or None if that is an error."""
        if isinstance(expression, Literal):
            form = form_of_constant(expression.type, expression.value)
        else:
            form = self.assume(lambda execution: _form_of(expression, execution))
        if form is None:
            return None
        if form.nullable:
            return form.null(self.code)
        offset = self.code.reserve(8 * form.word_count)
        if isinstance(expression, Literal):
            self.written.fixed.append((offset // 8, form.encode(expression.value)))
        else:
            self.written.constants.append((offset // 8, expression, form))
        return form.from_words(
            self.code.frame_word(offset + 8 * at) for at in range(form.word_count)
        )

    def write(self, steps: Sequence[Step]) -> Written:
        code, written = self.code, self.written
        with self.stages.entry("main", 0), ExitStack() as open_steps:
            row: Columns = {}
            for self.position, step in enumerate(steps):
                row = open_steps.enter_context(step.emit(self, row))
                open_steps.callback(setattr, self, "position", self.position)
                open_steps.enter_context(code.scope())
        for pinned, (offset, _) in code.buffers.items():
            written.fixed.append((offset // 8, Encoded([pinned.address], pinned)))
        written.zeroed += [(each, 8) for each in self.stages.cursors]
        written.frame_size, written.handlers = code.frame_size, code.handlers
        written.text, written.imports = self.stages.text(), imports_of(code)
        return written


def _form_of(constant: Expr, execution: Evaluation) -> Form | None:
    outcome = execution.outcome(constant)
    return None if isinstance(outcome, SqlError) else form_of_constant(constant.type, outcome)


def written_for(pipeline: Pipeline, execution: Evaluation) -> Written:
    steps, programs = (
        (pipeline.source.step, *(it.step for it in pipeline.links)),
        execution.programs,
    )
    variants: Sequence[Written] = programs.get(steps, ())
    for each in variants:
        if all(fact(execution) == found for fact, found in each.guards):
            return each
    start = time.perf_counter()
    written = (emitter := Emitter(execution)).write(steps)
    if len(oids := emitter.sequences) > 1 and (None in oids or len(set(oids)) < len(oids)):
        # In batches, a currval would see the nextval of the batch's last row.
        guards, written = written.guards, Emitter(execution, len(oids)).write(steps)
        written.guards += guards
    if len(programs) >= _PROGRAMS_PER_PLAN:
        programs.clear()
    programs[steps] = (written, *variants[: _VARIANTS - 1])
    if execution.profile:
        execution.profile.compile_seconds += time.perf_counter() - start
    return written


class Run:
    """A pipeline that is ready to start."""

    def __init__(self, pipeline: Pipeline, execution: Evaluation) -> None:
        self.execution = execution
        self.source = pipeline.source
        self.links: Sequence[Link] = (pipeline.source, *pipeline.links)
        self.written = written = written_for(pipeline, execution)
        self.constants = [
            (at, form.encode(execution.outcome(expression)))
            for at, expression, form in written.constants
        ]
        self.heap = execution.lease()
        self.work = pipeline.work
        is_serial = written.is_serial or any(each.is_serial for each in pipeline.links)
        self.most_threads = 1 if is_serial else threads.CORES
        for position, link in enumerate(self.links):
            link.begin(written.published.get(position), self)
        self.morsels = self.source.morsels(self._morsel_rows(pipeline))
        self.seconds = 0.0
        self.failure: BaseException | None = None
        if execution.profile:
            execution.profile.note(written.program, written.interpreted)

    def _morsel_rows(self, pipeline: Pipeline) -> int:
        """Few enough to keep all threads busy, and enough to be worth Python's start of each."""
        count, pace = self.source.count, self.written.seconds_per_row
        least = _LEAST_MORSEL_ROWS / max(pipeline.fan_out, 1)
        most = _MORSEL_ROWS
        if pace:
            worthwhile = _LEAST_MORSEL_SECONDS / pace
            least, most = max(least, worthwhile), max(most, min(worthwhile, _MOST_MORSEL_ROWS))
        even = min(
            count / (threads.CORES * _MORSELS_PER_THREAD), _MORSEL_ROWS / max(pipeline.fan_out, 1)
        )
        return int(min(max(even, least, count / _MOST_MORSELS, 1), most))

    def check(self) -> None:
        if self.failure:
            raise self.failure
        self.execution.environment.check_cancelled()

    @contextmanager
    def worker(self, slot: int) -> Generator[Worker]:
        worker = Worker(self, slot)
        try:
            worker.supply()
            yield worker
        finally:
            worker.close()

    def to_end(self) -> None:
        waiting = iter(range(len(self.morsels)))

        def work(slot: int) -> None:
            if (first := next(waiting, None)) is None:
                return
            try:
                with self.worker(slot) as worker:
                    for number in itertools.chain([first], waiting):
                        worker.start(number)
                        worker.advance()
            except BaseException as error:
                self.failure = self.failure or error

        threads.spread(work, range(min(self.most_threads, len(self.morsels))))
        if failure := self.failure:
            self.failure = None
            raise failure
        self.note_pace()

    def note_pace(self) -> None:
        self.written.seconds_per_row = self.seconds / max(self.source.count, 1)


class Worker:
    """One thread's share of a run. Links keep what is a thread's own under its `slot`."""

    def __init__(self, run: Run, slot: int) -> None:
        self.run = run
        self.slot = slot
        self.links = run.links
        self.execution = run.execution
        self.held: dict[Hashable, Any] = {}
        """What the code may still refer to."""
        self.task = Task(run.execution.account, run.check, run.written.frame_size)
        self.task.owner, self.task.heap = self, run.heap
        self.morsel = 0
        self.is_started = False
        self._buffer: Allocation | None = None
        self._helper: Task | None = None

    def supply(self) -> None:
        written, words = self.run.written, self.task.words
        for offset, size in written.zeroed:
            clear(self.task.address + offset, size)
        for first, encoded in (*written.fixed, *self.run.constants):
            for at, word in enumerate(encoded.words, first):
                words[at] = word
        for at, position, supply in written.arguments:
            words[at] = supply(self.links[position], self)

    @property
    def helper(self) -> Task:
        """For a handler to run a routine on, while the pipeline's own task is suspended."""
        if self._helper is None:
            self._helper = Task(self.execution.account, self.run.check)
        return self._helper

    def buffer(self, size: int) -> Allocation:
        """Room for the source to work on one morsel in."""
        if self._buffer is None or self._buffer.size < size:
            if self._buffer:
                self.execution.account.free(self._buffer)
            self._buffer = self.execution.account.allocate(size + size // 4)
        return self._buffer

    def start(self, number: int) -> None:
        run, task, self.morsel, self.is_started = self.run, self.task, number, True
        task.pause()
        reset_scratch(task)
        given = run.source.words(run.morsels[number], self)
        for each, at in run.written.morsel_words.items():
            task.words[at] = given[each]
        left = len(run.morsels) - number
        rows = 0 if run.source.is_selective else run.work * left / len(run.morsels)
        entry, seconds = run.written.program.entry(rows, run.seconds / max(number, 1) * left)
        if self.execution.profile:
            self.execution.profile.compile_seconds += seconds
        task.start(entry, run.written.handlers)

    def advance(self) -> bool:
        """Whether the morsel is done. If not, its output must be taken before it goes on."""
        start = time.perf_counter()
        is_done = self.task.run()
        self.run.seconds += (seconds := time.perf_counter() - start)
        self.run.written.program.has_run(seconds)
        for link in self.links:
            link.pause(self)
            if is_done:
                link.end_morsel(self, self.morsel)
        return is_done

    def close(self) -> None:
        self.task.owner = None
        if self._buffer:
            self.execution.account.free(self._buffer)
        for task in filter(None, (self.task, self._helper)):
            task.close()
