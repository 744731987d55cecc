"""Writes a module of LLVM IR as text, with structured control flow.

    total = code.variable(0)
    with code.count(start, stop, 8) as address:
        with code.when(address.load() > 0):
            total.value += 1

Every function takes the address of its task first: see `tasks`.
"""

from __future__ import annotations

import hashlib
import sys
import zlib
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Generic, TypeAlias, overload

from .memory import Pinned
from .registers import DOUBLE_WORD, WORD, Bounds, Flag, Int, R, Real, Register

Handler: TypeAlias = Callable[..., int | None]
"""Serves a request of running code. It takes the task, then the words that the code passed."""
Lines: TypeAlias = list["str | Lines"]

MOST_WORDS = 6
"""Of a request, and of a call from Python."""
CHECKED_LINES: dict[int, str] = {}
"""The lines of Python that wrote accesses to memory, by the numbers that checked code has."""


class TaskOffset(IntEnum):
    """The offsets in a task's memory. Before these come two `jmp_buf`s; after them, the frame."""

    REQUEST = 1024
    ANSWER = 1032
    STACK = 1040
    FUEL = 1048
    SCRATCH = 1056
    """Three words, as is `HEAP`: see `arenas`."""
    HEAP = 1080
    EXTENTS = 1104
    WORDS = 1112
    FRAME = 1216


@dataclass(slots=True, eq=False)
class NativeFunction:
    name: str
    signature: str
    entry: Lines = field(default_factory=Lines)
    body: Lines = field(default_factory=Lines)
    block: str = "start"
    present: set[str] = field(default_factory=set[str])
    """The registers from elsewhere that it has fetched."""
    fetch: Callable[[Register], None] | None = None
    """Makes a register of an earlier function available in this one."""
    computed: dict[str, str] = field(default_factory=dict[str, str])
    """The results of the instructions that every path to here has run, oldest first."""

    def forget_after(self, count: int) -> None:
        while len(self.computed) > count:
            self.computed.popitem()


@dataclass(frozen=True, slots=True)
class Block:
    """A stretch of code that can be left early. A loop's can also be started again."""

    code: Code
    function: NativeFunction
    start: str
    end: str

    def leave(self, condition: Flag | None = None, *, rarely: bool = False) -> None:
        self.code.jump(self.function, self.end, condition, rarely)

    def again(self, condition: Flag | None = None) -> None:
        self.code.jump(self.function, self.start, condition, False)


class Variable(Generic[R]):
    """A value that changes. It belongs to one function."""

    def __init__(self, model: R) -> None:
        code = self._code = model.code
        self._model = model
        self._place = code.new_name()
        self._function = code.function
        code.function.entry.append(f"{self._place} = alloca {model.type}")

    @property
    def value(self) -> R:
        assert self._code.function is self._function
        return self._model.like(*self._code.write(f"load {self._model.type}, ptr {self._place}"))

    @value.setter
    def value(self, value: R | int) -> None:
        assert self._code.function is self._function
        new = self._code.int(value) if isinstance(value, int) else value
        if isinstance(new, Int):
            new = new.wide() if self._model.type == "i128" else new.narrow()
        self._code.do(f"store {self._model.type} {{}}, ptr {self._place}", new)


class Code:
    def __init__(self, name: str = "", *, checked: bool = False) -> None:
        self.name = name
        """That of the routine being written, if this is one."""
        self.checked = checked
        """Every access to memory is tested against the buffers that exist."""
        self.handlers: dict[int, Handler] = {}
        self.routines: dict[str, int] = {}
        """The address of each that it calls."""
        self.data: dict[str, bytes] = {}
        self.buffers: dict[Pinned, tuple[int, Int]] = {}
        """Each with the word of the task in which the code expects its address."""
        self.allocations = 0
        """How many places so far take scratch memory."""
        self.frame_size = 0
        self.function = NativeFunction("", "")
        self.task = Int(self, "%task", None)
        self.closers: list[Callable[[], None]] = []
        """What must be ended when the innermost open block ends."""
        self._functions: list[NativeFunction] = []
        self._declarations: dict[str, None] = {}
        self._frame_words: dict[str, int] = {}
        self._own: set[str] = set()
        self._count = 0
        self._impure: tuple[str, ...] = ("load", "call", "phi")

    # Instructions.

    def new_name(self, prefix: str = "%r") -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def use(self, register: Register, function: NativeFunction) -> str:
        home, name = register.home, register.name
        if home is not function and home is not None and name not in function.present:
            function.present.add(name)
            if (offset := self._frame_words.get(name)) is not None:
                function.entry.append(
                    f"{name}.at = getelementptr i8, ptr %frame, i64 {offset}\n"
                    f"{name} = load i64, ptr {name}.at"
                )
            else:
                assert function.fetch, "the register belongs to another function"
                function.fetch(register)
        return name

    def write(self, text: str, *operands: Register) -> tuple[str, NativeFunction]:
        """An instruction with a result. Each `{}` in the text stands for an operand.

        If the same result is sure to have been computed already, this gives that.
        """
        function = self.function
        instruction = text.format(*[self.use(it, function) for it in operands])
        name = function.computed.get(instruction)
        if name is None:
            self._count += 1
            name = f"%r{self._count}"
            function.body.append(f"{name} = {instruction}")
            if not text.startswith(self._impure):
                function.computed[instruction] = name
        return name, function

    @contextmanager
    def reading_constants(self) -> Generator[None]:
        """Nothing writes to what is loaded here, so each load need be made only once."""
        outer, self._impure = self._impure, ("call", "phi")
        yield
        self._impure = outer

    @contextmanager
    def writing_to(self, lines: Lines) -> Generator[None]:
        """Put instructions, with no branch among them, at an earlier place in this function."""
        function = self.function
        outer, function.body, function.computed = (function.body, function.computed), lines, {}
        yield
        function.body, function.computed = outer

    def do(self, text: str, *operands: Register) -> None:
        function = self.function
        function.body.append(text.format(*[self.use(it, function) for it in operands]))

    def declare(self, signature: str) -> None:
        self._declarations[f"declare {signature}"] = None

    def int_of(self, bits: int, bounds: Bounds, text: str, *operands: Register) -> Int:
        whole = WORD if bits == 64 else DOUBLE_WORD
        if not bounds.within(whole):
            bounds = whole
        elif bounds.low == bounds.high:
            return Int(self, str(bounds.low), None, bits, bounds)
        return Int(self, *self.write(text, *operands), bits, bounds)

    def flag_of(self, text: str, *operands: Register) -> Flag:
        return Flag(self, *self.write(text, *operands))

    def real_of(self, text: str, *operands: Register) -> Real:
        return Real(self, *self.write(text, *operands))

    # Constants and storage.

    def int(self, value: Int | int) -> Int:
        if isinstance(value, Int):
            return value
        bits = 64 if WORD.low <= value <= WORD.high else 128
        return Int(self, f"{value:d}", None, bits, Bounds(value, value))

    def word(self, pattern: int) -> Int:
        """A constant of 64 bits, which may be written without a sign."""
        return self.int(pattern - (1 << 64) if pattern >> 63 == 1 else pattern)

    def real(self, value: Real | float) -> Real:
        return value if isinstance(value, Real) else Real(self, Real.spelled(value))

    def flag(self, value: bool) -> Flag:
        return Flag(self, "true" if value else "false")

    def static(self, data: bytes) -> Int:
        """The address of bytes that last as long as the process, so never of a user's."""
        symbol = f"data_{hashlib.sha256(data).hexdigest()[:24]}"
        self.data[symbol] = data
        self._declarations[f"@{symbol} = external global i8"] = None
        return Int(self, f"ptrtoint (ptr @{symbol} to i64)", None)

    def look_up(self, table: Sequence[int], index: Int) -> Int:
        """An entry of a static table of integers."""
        bounds = Bounds(min(table), max(table))
        size = bounds.size
        data = b"".join(each.to_bytes(size, "little", signed=bounds.low < 0) for each in table)
        return (self.static(data) + index * size).load(size, signed=bounds.low < 0).assume(*bounds)

    @overload
    def variable(self, initial: int) -> Variable[Int]: ...
    @overload
    def variable(self, initial: R) -> Variable[R]: ...
    def variable(self, initial: Register | int) -> Variable[Any]:
        first = self.int(initial) if isinstance(initial, int) else initial
        model = first
        if isinstance(first, Int):
            model = Int(self, "", None, first.bits, Bounds.signed(first.bits))
        variable = Variable(model)
        variable.value = first
        return variable

    def local(self, size: int) -> Int:
        """The address of some bytes that last until this function returns."""
        name = self.new_name()
        self.function.entry.append(
            f"{name}.at = alloca [{size} x i8], align 16\n{name} = ptrtoint ptr {name}.at to i64"
        )
        return Int(self, name, self.function)

    def reserve(self, size: int) -> int:
        """The offset in the task of some bytes that last from one call to the next."""
        offset = TaskOffset.FRAME + self.frame_size
        self.frame_size += -(-size // 8) * 8
        return offset

    def own(self, offset: int) -> Int:
        """The address of a word of the task, which checked code need not test."""
        address = self.task + offset
        self._own.add(address.name)
        return address

    def frame_word(self, offset: int) -> Int:
        """A word of the task that stays the same during a call. Any function can use it."""
        name = self.new_name()
        self._frame_words[name] = offset
        return Int(self, name, _NOWHERE)

    def pinned(self, buffer: Pinned) -> Int:
        """The address of a buffer that lasts as long as this code. It is not part of the text."""
        if buffer not in self.buffers:
            offset = self.reserve(8)
            self.buffers[buffer] = offset, self.frame_word(offset)
        return self.buffers[buffer][1]

    # Control flow.

    def label(self, name: str) -> None:
        self.function.body.append(f"{name}:")
        self.function.block = name

    def jump(
        self, function: NativeFunction, target: str, condition: Flag | None, rarely: bool
    ) -> None:
        assert function is self.function
        if condition is not None and condition.is_never:
            return
        after = self.new_name("b")
        if condition is None:
            self.do(f"br label %{target}")
        else:
            self.do(f"br i1 {{}}, label %{target}, label %{after}{_RARELY * rarely}", condition)
        self.label(after)

    @contextmanager
    def scope(self) -> Generator[None]:
        outer, self.closers = self.closers, []
        function, known = self.function, len(self.function.computed)
        yield
        while self.closers:
            self.closers.pop()()
        self.closers = outer
        function.forget_after(known)

    @contextmanager
    def when(self, condition: Flag, *, rarely: bool = False) -> Generator[None]:
        if condition.is_always:
            with self.scope():
                yield
            return
        then, end = self.new_name("b"), self.new_name("b")
        self.do(f"br i1 {{}}, label %{then}, label %{end}{_RARELY * rarely}", condition)
        self.label(then)
        with self.scope():
            yield
        self.do(f"br label %{end}")
        self.label(end)

    def provided(self, condition: Flag, compute: Callable[[], Sequence[R]]) -> Sequence[R]:
        """What `compute` gives where the condition holds, and harmless values elsewhere."""
        if condition.is_always:
            return compute()
        function, before = self.function, self.function.block
        with self.when(condition):
            results = compute()
            assert self.function is function
            last = function.block
        return [
            it
            if it.home is None
            else it.like(
                *self.write(f"phi {it.type} [{{}}, %{last}], [{it.filler}, %{before}]", it)
            )
            for it in results
        ]

    @contextmanager
    def block(self, *, repeats: bool = False) -> Generator[Block]:
        block = Block(self, self.function, self.new_name("b"), self.new_name("b"))
        self.do(f"br label %{block.start}")
        self.label(block.start)
        with self.scope():
            yield block
        self.do(f"br label %{block.start if repeats else block.end}")
        self.label(block.end)

    @contextmanager
    def loop(self) -> Generator[Block]:
        with self.block(repeats=True) as block:
            yield block

    @contextmanager
    def count(self, start: Int | int, stop: Int | int, step: Int | int = 1) -> Generator[Int]:
        """A loop upwards from `start`, while below `stop`."""
        first, last = self.int(start), self.int(stop)
        counter = self.variable(first)
        with self.loop() as loop:
            current = counter.value
            loop.leave(current >= last)
            counter.value = current + step
            yield current.assume(first.bounds.low, max(last.bounds.high - 1, first.bounds.low))

    @contextmanager
    def bits(self, mask: Int) -> Generator[Int]:
        """A loop over the places of the bits that are set, from the lowest."""
        left = self.variable(mask)
        with self.loop() as loop:
            current = left.value
            loop.leave(current == 0)
            left.value = current & current - 1
            yield current.trailing_zeros().assume(0, 63)

    # Functions.

    def begin(self, name: str, parameters: Sequence[str], result: str) -> list[str]:
        """Start to write another function. This returns the names of its parameters."""
        names = [self.new_name() for _ in parameters]
        listed = "".join(f", {kind} {it}" for kind, it in zip(parameters, names, strict=True))
        self.function = NativeFunction(name, f"{result} @{name}(i64 %task{listed})")
        self._functions.append(self.function)
        return names

    @contextmanager
    def define(self, name: str, parameter_count: int) -> Generator[list[Int]]:
        """A function from words to a word. That is 0, unless it `give`s another."""
        outer = self.function
        names = self.begin(name, ["i64"] * parameter_count, "i64")
        with self.scope():
            yield [Int(self, each, self.function) for each in names]
        self.do("ret i64 0")
        self.function = outer

    def address_of(self, function: str) -> Int:
        return Int(self, f"ptrtoint (ptr @{function} to i64)", None)

    def call(self, function: str | Int, *words: Int | int) -> Int:
        """Call a function that `define` made, by its name or by its address."""
        callee = (
            Register(self, f"@{function}")
            if isinstance(function, str)
            else Register(self, *self.write("inttoptr i64 {} to ptr", function))
        )
        text = f"call i64 {{}}(i64 %task{', i64 {}' * len(words)})"
        return self.int_of(64, WORD, text, callee, *map(self.int, words))

    def call_c(self, address: Int, *words: Int | int) -> Int:
        """Call a function of a C library that takes integers and pointers."""
        callee = Register(self, *self.write("inttoptr i64 {} to ptr", address))
        text = f"call i64 {{}}({', '.join(['i64 {}'] * len(words))})"
        return self.int_of(64, WORD, text, callee, *map(self.int, words))

    def give(self, *results: Register) -> None:
        """Return from the function."""
        if not results:
            self.do("ret void")
        elif len(results) == 1:
            self.do(f"ret {results[0].type} {{}}", *results)
        else:
            kind = f"{{{{{', '.join(each.type for each in results)}}}}}"
            whole = Register(self, "poison")
            for at, each in enumerate(results):
                text = f"insertvalue {kind} {{}}, {each.type} {{}}, {at}"
                whole = Register(self, *self.write(text, whole, each))
            self.do(f"ret {kind} {{}}", whole)
        self.label(self.new_name("b"))

    # The task.

    def request(self, handler: Handler, *words: Int | int) -> Int:
        """Suspend the task, for Python to call `handler`. It goes on with the handler's answer."""
        number = (zlib.crc32(self.name.encode()) << 16) + len(self.handlers) + 1
        self.handlers[number] = handler
        for at, word in enumerate(words):
            self.own(TaskOffset.WORDS + 8 * at).store(word)
        self.declare("i64 @suspend(i64, i64) cold")
        return self.call("suspend", number << 3 | len(words))

    def poll(self, work: Int | int = 1) -> None:
        """Count some rows' worth of work, and now and then let Python look for a cancel."""
        fuel = self.own(TaskOffset.FUEL)
        left = fuel.load() - work
        fuel.store(left)
        with self.when(left < 0, rarely=True):
            self.request(_pause)

    def copy(self, target: Int, source: Int, size: Int | int) -> None:
        """The two stretches must not overlap."""
        self._on_bytes("memcpy.p0.p0.i64", "ptr", target, self._span(source, size), size)

    def fill(self, target: Int, byte: Int | int, size: Int | int) -> None:
        value = Register(self, *self.write("trunc i64 {} to i8", self.int(byte)))
        self._on_bytes("memset.p0.i64", "i8", target, value, size)

    def _span(self, address: Int, size: Int | int) -> Register:
        self.check_access(address, size)
        return Register(self, *self.write("inttoptr i64 {} to ptr", address))

    def _on_bytes(
        self, name: str, kind: str, target: Int, other: Register, size: Int | int
    ) -> None:
        self.declare(f"void @llvm.{name}(ptr, {kind}, i64, i1)")
        text = f"call void @llvm.{name}(ptr {{}}, {kind} {{}}, i64 {{}}, i1 false)"
        self.do(text, self._span(target, size), other, self.int(size))

    def check_access(self, address: Int, size: Int | int) -> None:
        if not self.checked or address.name in self._own:
            return
        access = f"check {address.name}, {self.int(size).name}"
        if access not in self.function.computed:
            self.function.computed[access] = ""
            self.declare("i64 @check(i64, i64, i64, i64)")
            line = _calling_line()
            CHECKED_LINES[place := zlib.crc32(line.encode()) >> 1] = line
            self.call("check", address, size, place)

    def text(self) -> str:
        lines = [*self._declarations, '!0 = !{!"branch_weights", i32 1, i32 2000}']
        for each in self._functions:
            lines += (f"define {each.signature} nounwind {{", "%frame = inttoptr i64 %task to ptr")
            _flatten([each.entry, "br label %start\nstart:", each.body, "}"], lines)
        return "\n".join(lines)


_RARELY = ", !prof !0"
_NOWHERE = NativeFunction("", "")


def _pause(task: Any) -> None:
    task.pause()


def _flatten(lines: Lines, into: list[str]) -> None:
    for each in lines:
        if isinstance(each, str):
            into.append(each)
        else:
            _flatten(each, into)


def _calling_line() -> str:
    frame = sys._getframe(1)  # pyright: ignore[reportPrivateUsage]
    while frame.f_back and frame.f_globals["__name__"] in (__name__, Int.__module__):
        frame = frame.f_back
    return f"{frame.f_globals['__name__']}, line {frame.f_lineno}"
