"""Cuts a loop over rows into stages, each a loop over a batch of what the one before let through.

Code after `cut` reads as if it went on with the same row, and may use any earlier register: those
that it does use are stored in the batch and loaded again. A cut makes a filter free of branches,
gives a prefetch time to arrive, and lets Python work on many rows at once.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypeAlias

from .arenas import Mark
from .code import Block, Code, Lines, NativeFunction, Variable
from .registers import Flag, Int, Register

BATCH_ROWS = 256

Prepare: TypeAlias = Callable[[Int, Int, Int], Int]
"""Takes the address of some rows, their count and size, and says how many of them are ready."""


@dataclass(slots=True)
class _Exit:
    """Where a function hands rows to the next stage."""

    stage: str
    cursor: Variable[Int]
    start: Int
    saved: int
    """The task's word that holds how full the batch is between calls."""


class Stages:
    def __init__(self, code: Code) -> None:
        self.code = code
        self._exits: dict[NativeFunction, _Exit] = {}
        self._sizes: dict[str, int] = {}
        self.cursors: list[int] = []
        """The task's words that must be 0 before a call."""
        self.is_row_by_row = False
        """While this is so, a cut passes each row on at once."""

    @contextmanager
    def entry(self, name: str, parameter_count: int) -> Generator[list[Int]]:
        with self.code.define(name, parameter_count) as parameters:
            with self.code.scope():
                yield parameters
            self.drain()

    @contextmanager
    def rows(self, start: Int | int, stop: Int | int, step: Int | int = 1) -> Generator[Int]:
        """A counted loop whose turns share no scratch memory."""
        mark = Mark.here(self.code)
        with self.code.count(start, stop, step) as current:
            with self.code.scope():
                yield current
            mark.recycle(self.drain)

    @contextmanager
    def repeat(self) -> Generator[Block]:
        """The same for a loop that must be left."""
        mark = Mark.here(self.code)
        with self.code.loop() as loop:
            with self.code.scope():
                yield loop
            mark.recycle(self.drain)

    def drain(self) -> None:
        """Send the rows that wait after this function through all later stages."""
        self._hand_over(1)

    def _hand_over(self, drains: int) -> None:
        if exit := self._exits.get(self.code.function):
            self.code.call(exit.stage, exit.cursor.value, drains)
            exit.cursor.value = exit.start

    def cut(
        self,
        keep: Flag | None = None,
        *,
        words: Sequence[Int] = (),
        capacity: int = BATCH_ROWS,
        fill: Int | None = None,
        prepare: Prepare | None = None,
    ) -> Int:
        """Go on in a new stage, with the rows that `keep` holds for, until the open block ends.

        A batch goes on when it has `fill` rows, or else its `capacity`. Each row starts with
        `words`, for `prepare` to read. This returns its place among those prepared with it.
        """
        code, before = self.code, self.code.function
        assert before not in self._exits
        capacity = 1 if self.is_row_by_row and fill is None else capacity
        name, saved = code.new_name("stage"), code.reserve(8)
        self.cursors.append(saved)
        # How large a row is, and so where the batch lies, is known only once the stage is written.
        size, offset = (Int(code, f"<{name} {it}>", None) for it in ("size", "offset"))
        self._sizes[size.name] = 8 * len(words)

        with code.writing_to(before.entry):
            start = code.task + offset
            cursor = code.variable(start + code.own(saved).load())
        self._exits[before] = _Exit(name, cursor, start, saved)
        row, stores, loads = cursor.value, Lines(), Lines()
        code.check_access(row, size)
        for at, word in enumerate(words):
            (row + 8 * at).store(word)
        before.body.append(stores)
        cursor.value = row + (size if keep is None else keep.pick(size, 0))
        with code.when(
            cursor.value == start + size * (capacity if fill is None else fill), rarely=True
        ):
            self._hand_over(0)

        stack = ExitStack()
        end, drains = stack.enter_context(code.define(name, 2))
        stack.callback(self._end_stage, drains, offset.name, size.name, capacity)
        own_row, number = stack.enter_context(self._batch(code.task + offset, end, size, prepare))
        code.function.body.append(loads)

        def fetch(register: Register) -> None:
            at, it, kind = self._sizes[size.name], code.use(register, before), register.type
            self._sizes[size.name] += 16 if kind == "i128" else 8
            for lines, base, access in (
                (stores, row, f"store {kind} {it}"),
                (loads, own_row, f"{it} = load {kind}"),
            ):
                place = code.new_name()
                lines.append(
                    f"{place}.row = inttoptr i64 {base.name} to ptr\n"
                    f"{place} = getelementptr i8, ptr {place}.row, i64 {at}\n"
                    f"{access}, ptr {place}, align 8"
                )

        code.function.fetch = fetch
        code.closers.append(stack.close)
        return number

    @contextmanager
    def _batch(
        self, start: Int, end: Int, size: Int, prepare: Prepare | None
    ) -> Generator[tuple[Int, Int]]:
        code = self.code
        if prepare is None:
            with self.rows(start, end, size) as row:
                yield row, code.int(0)
            return
        first = code.variable(start)
        with code.loop() as loop:
            rest = first.value
            loop.leave(rest == end)
            ready = prepare(rest, (end - rest).quotient(size), size)
            with self.rows(0, ready) as number:
                yield rest + number * size, number
            self.drain()  # What was prepared lasts only until the next time.
            first.value = rest + ready * size

    def _end_stage(self, drains: Int, offset: str, size: str, capacity: int) -> None:
        code = self.code
        if exit := self._exits.get(code.function):
            with code.when(drains != 0):
                self.drain()
            code.own(exit.saved).store(exit.cursor.value - exit.start)
        self._sizes[size] = max(self._sizes[size], 8)
        self._sizes[offset] = code.reserve(self._sizes[size] * capacity)

    def text(self) -> str:
        text = self.code.text()
        for name, value in self._sizes.items():
            text = text.replace(name, str(value))
        return text
