"""Routines: functions that are written like any generated code, but compiled once and called.

    @routine
    def count_spaces(code: Code, address: Int, length: Int) -> Int: ...

The annotations give its signature. Calling it with registers writes a call.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Concatenate, Generic, ParamSpec, TypeAlias, TypeVar
from typing import get_args as arguments_of
from typing import get_origin as origin_of
from typing import get_type_hints as type_hints_of

from .code import Code
from .jit import Library, Tier, compile_ir, link
from .memory import EXTENTS, PADDING, Pinned
from .registers import DOUBLE_WORD, Flag, Int, Real, Register
from .tasks import ROUTINE_HANDLERS, Task, runtime

P = ParamSpec("P")
T = TypeVar("T")

Wide: TypeAlias = Annotated[Int, 128]
"""A parameter or a result of 128 bits."""

_TYPES: dict[object, str] = {Int: "i64", Wide: "i128", Real: "double", Flag: "i1"}


@dataclass(frozen=True, slots=True)
class _Built:
    library: Library
    allocates: bool


class NativeRoutine(Generic[P, T]):
    def __init__(self, body: Callable[Concatenate[Code, P], T]) -> None:
        self._body = body
        self.module = body.__module__
        self.name = re.sub(r"\W", "_", f"{body.__module__}.{body.__qualname__}")
        self._built: dict[bool, _Built] = {}

    @cached_property
    def _signature(self) -> tuple[list[str], list[str]]:
        hints = type_hints_of(self._body, include_extras=True)
        result = hints.pop("return")
        results = arguments_of(result) if origin_of(result) is tuple else [result]
        parameters = [_TYPES[each] for each in list(hints.values())[1:]]
        return parameters, [_TYPES[each] for each in results if each is not type(None)]

    @property
    def _result_type(self) -> str:
        results = self._signature[1]
        return (
            f"{{{', '.join(results)}}}" if len(results) > 1 else results[0] if results else "void"
        )

    def __call__(self, *arguments: P.args, **_: P.kwargs) -> T:
        given: Sequence[Any] = arguments
        code: Code = next(each.code for each in given if isinstance(each, Register))
        (parameters, results), whole = self._signature, self._result_type
        if code.name != self.name:
            built = self.built(code.checked)
            code.routines[self.name] = built.library.addresses[self.name]
            code.allocations += built.allocates
            code.declare(f"{whole} @{self.name}({', '.join(['i64', *parameters])})")
        whole = whole.replace("{", "{{").replace("}", "}}")
        text = f"call {whole} @{self.name}(i64 %task{''.join(f', {it} {{}}' for it in parameters)})"
        operands = _as_types(code, given, parameters)
        outcome: Any = None
        if not results:
            code.do(text, *operands)
        elif len(results) == 1:
            outcome = _register(code, results[0], code.write(text, *operands)[0])
        else:
            both = Register(code, *code.write(text, *operands))
            outcome = tuple(
                _register(code, kind, code.write(f"extractvalue {whole} {{}}, {at}", both)[0])
                for at, kind in enumerate(results)
            )
        return outcome

    def run(self, task: Task, *words: int) -> int:
        """Call it from Python. Its parameters are words, and so is its result if it has one."""
        task.start(self.built(EXTENTS.is_kept).library.addresses[self.name], {}, *words)
        task.run()
        return task.result

    def built(self, checked: bool) -> _Built:
        if checked not in self._built:
            with _lock:
                if checked not in self._built:
                    self._built[checked] = self._build(checked)
        return self._built[checked]

    def _build(self, checked: bool) -> _Built:
        code, (parameters, results) = Code(self.name, checked=checked), self._signature
        names = code.begin(self.name, parameters, self._result_type)
        body: Callable[..., Any] = self._body
        outcome = body(code, *map(_register, [code] * len(names), parameters, names))
        given: Sequence[Any] = outcome if len(results) > 1 else [outcome][: len(results)]
        code.give(*_as_types(code, given, results))
        code.do("unreachable")
        ROUTINE_HANDLERS.update(code.handlers)
        image = compile_ir(code.text(), Tier.BEST)
        return _Built(link(image, imports_of(code), [self.name]), code.allocations > 0)


def routine(body: Callable[Concatenate[Code, P], T]) -> NativeRoutine[P, T]:
    _all.append(made := NativeRoutine(body))
    return made


def build_routines(prefixes: tuple[str, ...], is_stopped: Callable[[], bool]) -> None:
    """Compile those of some modules now, so that no query waits for them."""
    for each in list(_all):
        if each.module.startswith(prefixes) and not is_stopped():
            each.built(EXTENTS.is_kept)


def imports_of(code: Code) -> dict[str, int]:
    """The addresses of what the code refers to by name."""
    imports = {name: runtime().addresses[name] for name in ("suspend", "check")}
    imports |= code.routines
    for name, data in code.data.items():
        if name not in _static:
            _static.setdefault(name, Pinned(data + bytes(PADDING)))
        imports[name] = _static[name].address
    return imports


_all: list[NativeRoutine[..., Any]] = []
_lock = threading.RLock()
_static: dict[str, Pinned] = {}


def _register(code: Code, kind: str, name: str) -> Register:
    if kind == "i128":
        return Int(code, name, code.function, 128, DOUBLE_WORD)
    return {"i64": Int, "double": Real, "i1": Flag}[kind](code, name, code.function)


def _as_types(code: Code, values: Sequence[Any], kinds: Sequence[str]) -> list[Register]:
    return [
        code.int(value).wide() if kind == "i128" else code.int(value) if kind == "i64" else value
        for value, kind in zip(values, kinds, strict=True)
    ]
