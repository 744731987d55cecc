"""Runs generated code on a stack of its own, so that it can stop for Python and go on later.

Generated code never allocates, raises or calls Python. It makes a request: it suspends, and `run`
calls a handler on the thread's own stack. An error there simply abandons the task. The switch of
stacks is the C library's `_setjmp` and `_longjmp`, so it needs no assembly.
"""

from __future__ import annotations

import ctypes
import mmap
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from .code import CHECKED_LINES, MOST_WORDS, Handler, TaskOffset
from .jit import Library, Tier, compile_ir, link
from .memory import EXTENTS, PADDING, Account, Allocation, Lease, bytes_at, clear

_STACK_BYTES = 16 << 20
"""No instruction needs more than 32 of them, and `programs` limits the instructions."""
_SMALL_TASK = 1 << 17
_FUEL = 1 << 20
_FUEL_WHEN_SPILLING = 1 << 14
_RECENT_EXTENTS = 32
_STRAY_ACCESS = 1 << 60

ROUTINE_HANDLERS: dict[int, Handler] = {}
"""Those of all routines. Their numbers differ from any program's own."""


class Suspended(Exception):
    """A handler raises this, with its answer, to make `run` return before the task goes on."""


class Task:
    """One thread's means to run code. It holds one call at a time."""

    def __init__(self, account: Account, check: Callable[[], None], frame_size: int = 0) -> None:
        self.account = account
        self.owner: Any = None
        """Whatever the handlers need."""
        self.heap: Lease | None = None
        """Gives the blocks of the arena that outlasts the task."""
        self.scratch: list[Allocation] = []
        self._check = check
        self._stack = _stacks.pop() if _stacks else _Stack()
        size = TaskOffset.FRAME + frame_size + 16 * _RECENT_EXTENTS
        self._block = account.allocate(size, spills=False) if size > _SMALL_TASK else None
        self.address = self._block.address if self._block else self._stack.room
        EXTENTS.add(self, self.address, size + PADDING, until_removed=True)
        self.words = bytes_at(self.address, size).cast("q")
        clear(self.address + TaskOffset.REQUEST, TaskOffset.FRAME - TaskOffset.REQUEST)
        self.words[TaskOffset.STACK // 8] = self._stack.top
        self.words[TaskOffset.EXTENTS // 8] = self.address + size - 16 * _RECENT_EXTENTS
        self._handlers: Mapping[int, Handler] = {}
        self._entry = 0
        self._misses = 0
        self.pause()

    def start(self, entry: int, handlers: Mapping[int, Handler], *words: int) -> None:
        """Prepare a call, which `run` makes."""
        self._entry, self._handlers = entry, handlers
        for at, word in enumerate(words, TaskOffset.WORDS // 8):
            self.words[at] = word
        if EXTENTS.is_kept:
            clear(self.words[TaskOffset.EXTENTS // 8], 16 * _RECENT_EXTENTS)

    def run(self) -> bool:
        """Whether the call has ended. If not, a handler has suspended it."""
        switch, words, address = _switch(), self.words, self.address
        entry, self._entry = self._entry, 0
        while request := switch(address, entry):
            entry, number = 0, request >> 3
            handler = self._handlers.get(number) or ROUTINE_HANDLERS[number]
            first = TaskOffset.WORDS // 8
            try:
                words[TaskOffset.ANSWER // 8] = (
                    handler(self, *words[first : first + (request & 7)]) or 0
                )
            except Suspended as suspension:
                words[TaskOffset.ANSWER // 8] = suspension.args[0]
                return False
        return True

    @property
    def result(self) -> int:
        return self.words[TaskOffset.ANSWER // 8]

    def pause(self) -> None:
        self._check()
        self.account.limit_mapped()
        self.words[TaskOffset.FUEL // 8] = _FUEL_WHEN_SPILLING if self.account.spilled else _FUEL

    def admit(self, address: int, size: int, place: int) -> None:
        """Checked code has touched a buffer that is not among those it used last."""
        extent = EXTENTS.around(address, size)
        if extent is None:
            line = CHECKED_LINES[place]
            raise AssertionError(f"{size} bytes at {address:#x} are in no buffer: {line}")
        self._misses += 1
        recent = bytes_at(self.words[TaskOffset.EXTENTS // 8], 16 * _RECENT_EXTENTS).cast("q")
        at = self._misses % _RECENT_EXTENTS * 2
        recent[at], recent[at + 1] = extent

    def close(self) -> None:
        EXTENTS.remove(self)
        for block in filter(None, (self._block, *self.scratch)):
            self.account.free(block)
        _stacks.append(self._stack)


@contextmanager
def task_for(account: Account, check: Callable[[], None]) -> Generator[Task]:
    task = Task(account, check)
    try:
        yield task
    finally:
        task.close()


class _Stack:
    def __init__(self) -> None:
        self._mapping = mmap.mmap(-1, _STACK_BYTES, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
        bottom = ctypes.addressof(ctypes.c_char.from_buffer(self._mapping))
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(bottom), mmap.PAGESIZE, 0)
        self.room = bottom + _STACK_BYTES - _SMALL_TASK - PADDING
        """For the words of a small task, which then needs no block."""
        self.top = (self.room & -4096) - 4096
        EXTENTS.add(self, bottom, self.room - bottom, until_removed=True)


_stacks: list[_Stack] = []
ROUTINE_HANDLERS[_STRAY_ACCESS >> 3] = Task.admit


def _field(name: str, offset: int) -> str:
    return f"%{name} = getelementptr i8, ptr %task, i64 {offset:d}"


_WORDS = "\n".join(
    f"{_field(f'at{n}', TaskOffset.WORDS + 8 * n)}\n%w{n} = load i64, ptr %at{n}"
    for n in range(MOST_WORDS)
)
_RUNTIME = f"""
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn
declare void @llvm.stackrestore.p0(ptr)

; Starts `entry` on the task's stack, or with none resumes the task. Returns its next request.
define i64 @switch(ptr %task, ptr %entry) noinline optnone "frame-pointer"="all" {{
  {_field("guest", 512)}
  {_field("request", TaskOffset.REQUEST)}
  {_field("stack", TaskOffset.STACK)}
  %again = call i32 @_setjmp(ptr %task)
  %is_back = icmp ne i32 %again, 0
  br i1 %is_back, label %back, label %go
back:
  %status = load volatile i64, ptr %request
  ret i64 %status
go:
  %is_new = icmp ne ptr %entry, null
  br i1 %is_new, label %start, label %resume
start:
  ; An array of unknown size makes this function find its own variables without the stack pointer.
  %unused = alloca i8, i32 %again
  store volatile ptr %unused, ptr %request
  %top = load ptr, ptr %stack
  call void @llvm.stackrestore.p0(ptr %top)
  call void @enter(ptr %task, ptr %entry)
  unreachable
resume:
  call void @_longjmp(ptr %guest, i32 1)
  unreachable
}}

define internal void @enter(ptr %task, ptr %entry) noinline {{
  {_field("request", TaskOffset.REQUEST)}
  {_field("answer", TaskOffset.ANSWER)}
  {_WORDS}
  %result = call i64 %entry(ptr %task{"".join(f", i64 %w{n}" for n in range(MOST_WORDS))})
  store i64 %result, ptr %answer
  store i64 0, ptr %request
  call void @_longjmp(ptr %task, i32 1)
  unreachable
}}

define i64 @suspend(ptr %task, i64 %number) noinline {{
  {_field("guest", 512)}
  {_field("request", TaskOffset.REQUEST)}
  {_field("answer", TaskOffset.ANSWER)}
  store i64 %number, ptr %request
  %again = call i32 @_setjmp(ptr %guest)
  %is_back = icmp ne i32 %again, 0
  br i1 %is_back, label %back, label %leave
leave:
  call void @_longjmp(ptr %task, i32 1)
  unreachable
back:
  %result = load volatile i64, ptr %answer
  ret i64 %result
}}

; Returns if the bytes are in the task's header or a buffer used lately, and else asks Python.
define i64 @check(ptr %task, i64 %address, i64 %size, i64 %place) {{
start:
  {_field("extents", TaskOffset.EXTENTS)}
  %recent = load ptr, ptr %extents
  %end = add i64 %address, %size
  %own = ptrtoint ptr %task to i64
  %offset = sub i64 %address, %own
  %is_own = icmp ult i64 %offset, {TaskOffset.FRAME:d}
  %is_empty = icmp eq i64 %size, 0
  %is_safe = or i1 %is_own, %is_empty
  br i1 %is_safe, label %done, label %look
look:
  %at = phi i64 [0, %start], [%next, %more]
  %from_at = getelementptr [2 x i64], ptr %recent, i64 %at, i64 0
  %to_at = getelementptr [2 x i64], ptr %recent, i64 %at, i64 1
  %from = load i64, ptr %from_at
  %to = load i64, ptr %to_at
  %starts = icmp ule i64 %from, %address
  %ends = icmp ule i64 %end, %to
  %is_forward = icmp ult i64 %address, %end
  %fits = and i1 %starts, %ends
  %is_inside = and i1 %fits, %is_forward
  br i1 %is_inside, label %done, label %more
more:
  %next = add i64 %at, 1
  %is_last = icmp eq i64 %next, {_RECENT_EXTENTS}
  br i1 %is_last, label %ask, label %look
ask:
  {_field("w0", TaskOffset.WORDS)}
  {_field("w1", TaskOffset.WORDS + 8)}
  {_field("w2", TaskOffset.WORDS + 16)}
  store i64 %address, ptr %w0
  store i64 %size, ptr %w1
  store i64 %place, ptr %w2
  %answer = call i64 @suspend(ptr %task, i64 {_STRAY_ACCESS | 3})
  br label %done
done:
  ret i64 0
}}
"""


@cache
def runtime() -> Library:
    library = link(compile_ir(_RUNTIME, Tier.BEST), {}, ("switch", "suspend", "check"))
    _for_ever.append(library)  # Two threads may both get here.
    return library


_for_ever: list[Library] = []


@cache
def _switch() -> Callable[[int, int], int]:
    """ctypes releases the GIL for the call."""
    word = ctypes.c_int64
    return ctypes.CFUNCTYPE(word, word, word)(runtime().addresses["switch"])
