"""Writes the call of one function: by its compiled form, or in Python, a batch at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import Any, cast

import numpy as np
import pyarrow as pa

from ...native.arenas import allocate
from ...native.code import Block, Code
from ...native.memory import Pinned, array_at, bytes_at
from ...native.registers import Flag, Int
from ...native.strings import Text
from ...planner.plan.expressions import Call, Cast, Column, Expr, Literal, Ref
from ...planner.plan.properties import is_volatile
from ...values.casts.columns import column_converter
from ...values.codecs import codec
from ...values.columns import Chunk
from ...values.compiled import arrow, memo
from ...values.compiled.forms import Form, Holder, Payload, Value, general_form, unified
from ...values.compiled.site import SiteFacts
from ...values.datum import Datum
from ...values.environment import Environment
from ...values.errors import SqlError
from ...values.functions.declare import CallSite
from ...values.generator import STATE_SIZE
from ...values.kernels import compute, concatenated, from_numpy, nulls, taken
from ...values.types import Type
from ...values.volatility import Volatility
from .evaluation import Evaluation
from .pipeline import Emitter, Worker

_BATCH_ROWS = 8192
_FIRST_BATCH_ROWS = 64
_BATCH_BYTES = 8 << 20
_WORTH_ENCODING = 64

Definition = Callable[[Evaluation, Sequence[Datum]], Datum]


@dataclass(slots=True)
class CallFacts:
    p: Emitter
    types: Sequence[Type]
    result: Type
    constants: Sequence[Expr | None] = ()
    """Each argument that reads no row."""
    is_explicit: bool = False
    is_volatile: bool = False

    def known(self, position: int) -> Datum:
        constant = self.constants[position] if position < len(self.constants) else None
        if constant is None or isinstance(constant, Literal):
            return constant and constant.value

        def fact(execution: Evaluation) -> Literal:
            outcome = execution.outcome(constant)
            return Literal(None if isinstance(outcome, SqlError) else outcome, constant.type)

        return self.p.assume(fact).value

    def setting(self, name: str) -> Any:
        return self.p.assume(lambda execution: execution.environment.settings[name])


class CodeSite:
    """A `Site`. Each of its exits is written after the form, and only if the form took it."""

    def __init__(
        self, facts: CallFacts, definition: Definition | None = None, values: Sequence[Value] = ()
    ) -> None:
        self._p, self._facts = facts.p, facts
        self.code: Code = facts.p.code
        self.types, self.result, self.is_explicit = facts.types, facts.result, facts.is_explicit
        self.known, self.setting, self.memory = facts.known, facts.setting, facts.p.memory
        self._definition = definition
        self._values = values
        self._exits: dict[str, str] = {}
        self._computed = len(self.code.function.computed)

    def _exit(self, kind: str, condition: Flag, *, rarely: bool = True) -> None:
        if not condition.is_never:
            label = self._exits.setdefault(kind, self.code.new_name("b"))
            self.code.jump(self.code.function, label, condition, rarely)

    def fail_if(self, condition: Flag) -> None:
        assert self._definition is not None
        if not condition.is_never:
            with self.code.when(condition, rarely=True):
                _ask(self._p, self._definition, None, self._values)
                self.code.do("unreachable")
                self.code.label(self.code.new_name("b"))

    def decline_if(self, condition: Flag) -> None:
        self._exit("decline", condition)

    def null_if(self, condition: Flag) -> None:
        self._exit("null", condition, rarely=False)

    def raise_if(self, condition: Flag, error: Callable[[], SqlError]) -> None:
        def handler(_: object) -> None:
            raise error()

        if not condition.is_never:
            with self.code.when(condition, rarely=True):
                self.code.request(handler)

    def interpret(self, definition: Callable[..., Datum], result: Type, *values: Value) -> Value:
        return interpret(self._p, lambda _, data: definition(*data), result, values)

    def call(
        self,
        facts: SiteFacts,
        form: Callable[..., Any] | None,
        definition: Callable[[Environment, Any], Datum],
        value: Value,
    ) -> Value:
        site = CodeSite(
            CallFacts(self._p, facts.types, facts.result),
            lambda execution, data: definition(execution.environment, *data),
            [value],
        )
        site.setting = facts.setting
        if form is None:
            self._p.written.interpreted.add(
                f"cast of {value.type.sql_name} to {site.result.sql_name}"
            )
        return site.finish(form(site, value.data)) if form else site.by_definition()

    def constant(self, data: bytes) -> Int:
        return self.code.pinned(Pinned(data))

    def keep_row_order(self) -> None:
        self._p.written.is_serial = True

    def random_state(self) -> Int:
        """A seeded session has one sequence, in row order. Otherwise each thread has its own."""
        p = self._p
        if p.assume(lambda execution: execution.environment.random.state is not None):
            self.keep_row_order()
            return p.argument(_seeded_state)
        state = p.memory(STATE_SIZE)
        with self.code.when(state.load(STATE_SIZE) == 0, rarely=True):
            self.code.request(_seed_anew, state)
        return state

    @contextmanager
    def repeat(self) -> Generator[Block]:
        with self._p.stages.repeat() as loop:
            self.code.poll()
            yield loop

    def by_definition(self) -> Value:
        assert self._definition is not None
        return interpret(self._p, self._definition, self.result, self._values)

    def _declined(self) -> Value:
        """In real data the odd values are mostly a few marks, such as 'infinity', in many rows."""
        assert self._definition is not None
        if self._facts.is_volatile:
            return self.by_definition()
        pairs = zip_longest(self._values, self._facts.constants)
        entry = memo.recent_call(self, [value for value, constant in pairs if constant is None])
        result = general_form(self.result)
        with self.code.when(entry.load() == 0):
            _ask(self._p, self._definition, result, self._values, entry + 8)
            entry.store(1)
        return _answer(result, entry + 8)

    def finish(self, result: Value | Payload) -> Value:
        """The call's value, given what its form returned."""
        code, exits = self.code, self._exits
        value = result if isinstance(result, Value) else Value.of(self.result, result)
        value = value.relabelled(self.result) if value is result else value
        if not exits:
            return value
        forms = [value.form, *([general_form(self.result)] if "decline" in exits else [])]
        holder = Holder(code, replace(unified(self.result, forms), nullable=True))
        holder.value = value
        code.function.forget_after(self._computed)  # An exit skips the rest of the form.
        with code.block() as done:
            for kind, label in exits.items():
                done.leave()
                code.function.forget_after(self._computed)
                code.do(f"br label %{label}")
                code.label(label)
                holder.value = self._declined() if kind == "decline" else holder.form.null(code)
        return holder.value


def _seeded_state(_: object, worker: Worker) -> int:
    return cast(Pinned, worker.execution.environment.random.state).address


def _seed_anew(_: object, state: int) -> None:
    bytes_at(state, STATE_SIZE)[:] = os.urandom(STATE_SIZE)


def _ask(
    p: Emitter,
    definition: Definition,
    result: Form | None,
    values: Sequence[Value],
    target: Int | int = 0,
) -> Int:
    """The address of the words of the result. Without a form for that, an error is due.

    At a `target`, they stay valid until it gets others. Else they do until the next request.
    """
    forms, words = [each.form for each in values], [word for it in values for word in it.words()]
    size = 8 * max(len(words), result.word_count if result else 1)
    area = p.code.local(size)
    for at, word in enumerate(words):
        (area + 8 * at).store(word)

    def handler(_: object, worker: Worker, address: int, target: int) -> None:
        worker.run.check()
        given, at, data = bytes_at(address, size).cast("q"), 0, list[Datum]()
        for form in forms:
            data.append(form.datum(given[at : at + form.word_count].tolist()))
            at += form.word_count
        outcome = definition(worker.execution, data)
        assert result, "a compiled form has failed where its definition does not"
        encoded = worker.held[_ask, target] = result.encode(outcome)
        answer = bytes_at(target, 8 * result.word_count).cast("q") if target else given
        for at, word in enumerate(encoded.words):
            answer[at] = word

    p.request(handler, area, target)
    return area


def _answer(form: Form, address: Int) -> Value:
    value = form.from_words((address + 8 * at).load() for at in range(form.word_count))
    if (text := value.outside) is None:
        return value
    copy = allocate(address.code, text.length)
    text.copy_to(copy)
    return value.moved(Text(copy, text.length))


def interpret(p: Emitter, definition: Definition, type: Type, values: Sequence[Value]) -> Value:
    """Write a call of Python for one row."""
    result = general_form(type)
    return _answer(result, _ask(p, definition, result, values))


class PythonCall:
    """The topmost node of an expression, by its definition or its kernel."""

    def __init__(self, node: Expr, operands: Sequence[Expr]) -> None:
        self._node = node
        self._operands = operands

    def definition(self, execution: Evaluation, data: Sequence[Datum]) -> Datum:
        return execution.prepared(self, self._evaluator)(data)

    def _evaluator(self, execution: Evaluation) -> Callable[[Sequence[Datum]], Datum]:
        columns = [Column.new("", each.type) for each in self._operands]
        stand_ins = map(Ref, columns)
        return execution.evaluator(self._node.map_parts(Expr, lambda _: next(stand_ins)), columns)

    def emit_batched(self, p: Emitter, values: Sequence[Value | None], guard: Flag) -> Value:
        """Cut the pipeline here. An operand without a value is a constant."""
        code, result = p.code, general_form(self._node.type)
        written = [arrow.writable(each.null_if(~guard)) for each in values if each]
        forms = iter([each.form for each in written])
        layout = [each and next(forms) for each in values]
        place = code.reserve(8 * arrow.BUFFERS) // 8

        def handler(_: object, worker: Worker, rows: int, count: int, size: int) -> int:
            worker.run.check()
            count = min(count, worker.held.get((self, "rows"), _FIRST_BATCH_ROWS))
            words = array_at(rows, count * size // 8).reshape(count, -1)
            words = words[
                : arrow.rows_within(list(filter(None, layout)), words[:, 1:], _BATCH_BYTES)
            ]
            pinned = worker.held[self] = arrow.pin(result, self._compute(layout, words, worker))
            for at, address in enumerate(pinned.addresses, place):
                worker.task.words[at] = address
            worker.held[self, "rows"] = max(_BATCH_BYTES * len(words) // (pinned.nbytes + 1), 1)
            return len(words)

        number = p.stages.cut(
            words=[guard.as_int(), *(word for each in written for word in each.words())],
            capacity=_BATCH_ROWS,
            prepare=partial(p.request, handler),
        )
        buffers = code.task + 8 * place
        return arrow.read(result, lambda at: (buffers + 8 * at).load(), number)

    def _compute(self, layout: Sequence[Form | None], words: arrow.Words, worker: Worker) -> Chunk:
        execution, type = worker.execution, self._node.type
        is_wanted = words[:, 0] != 0
        if not is_wanted.any():
            return nulls(len(words), codec(type).arrow_type)
        wanted = words if is_wanted.all() else words[is_wanted]
        columns = iter(arrow.columns_of(list(filter(None, layout)), wanted[:, 1:], worker.helper))
        operands = [
            next(columns) if form else execution.value_of(operand)
            for form, operand in zip(layout, self._operands, strict=True)
        ]
        varying = [at for at, form in enumerate(layout) if form]
        results = self._by_kernel(execution, operands, varying)
        if results is None and len(varying) > 1:
            results = self._by_kernel_in_groups(execution, operands, varying)
        if results is None:
            results = self._by_definition(execution, operands, varying, len(wanted))
        if len(wanted) == len(words):
            return results
        return compute("take", results, pa.array(np.cumsum(is_wanted) - 1, mask=~is_wanted))

    def _by_kernel(
        self, execution: Evaluation, operands: Sequence[Any], varying: Sequence[int]
    ) -> Chunk | None:
        node, environment = self._node, execution.environment
        if not varying or any(each is None for each in operands):
            return None
        if isinstance(node, Cast):
            convert = column_converter(node.operand.type, node.type, node.explicit, environment)
            return convert and convert(operands[0])
        if not isinstance(node, Call) or node.function.kernel is None:
            return None
        site = CallSite(environment, tuple(each.type for each in node.arguments), node.type)
        leading = [site] if node.function.contextual else []
        return cast(Chunk | None, node.function.kernel(*leading, *operands))

    def _by_kernel_in_groups(
        self, execution: Evaluation, operands: Sequence[Any], varying: Sequence[int]
    ) -> Chunk | None:
        """Most kernels want one column and constants. Patterns from a small table are nearly so."""
        if not isinstance(self._node, Call) or not self._node.function.kernel or self.is_volatile:
            return None
        first, *others = varying
        models, groups = _distinct([operands[at] for at in others])
        if len(models) * _WORTH_ENCODING > len(groups):
            return None
        parts: list[Chunk] = []
        for number, model in enumerate(models.tolist()):
            own = list(operands)
            own[first] = column = taken(operands[first], np.flatnonzero(groups == number))
            for at in others:
                [own[at]] = codec(self._operands[at].type).from_column(operands[at].slice(model, 1))
            part = self._by_kernel(execution, own, [first])
            if part is None:
                part = self._by_definition(execution, own, [first], len(column))
            parts.append(part)
        if len({each.type for each in parts}) > 1:
            return None
        return taken(concatenated(parts), np.argsort(np.argsort(groups, kind="stable")))

    def _by_definition(
        self, execution: Evaluation, operands: Sequence[Any], varying: Sequence[int], count: int
    ) -> Chunk:
        """It is called once for each distinct row of arguments."""
        places = None
        if count >= _WORTH_ENCODING and varying and not self.is_volatile:
            firsts, places = _distinct([operands[at] for at in varying])
            operands = [
                taken(it, firsts) if at in varying else it for at, it in enumerate(operands)
            ]
            count = len(firsts)
        lists = [
            codec(self._operands[at].type).from_column(each) if at in varying else [each] * count
            for at, each in enumerate(operands)
        ]
        rows = zip(*lists, strict=True) if lists else [()] * count
        evaluate = execution.prepared(self, self._evaluator)
        results = list(map(evaluate, execution.watched(rows)))
        column = codec(self._node.type).to_column(results, general=True)
        return column if places is None else taken(column, places)

    @property
    def is_volatile(self) -> bool:
        node = self._node
        if isinstance(node, Call):
            return node.function.volatility is Volatility.VOLATILE
        return is_volatile(node)


def _distinct(columns: Sequence[Any]) -> tuple[Any, Any]:
    """The first row of each kind, told apart by their bits, and each row's place among those."""
    codes: Any = 0
    for column in (
        part for each in columns for part in (each.flatten() if each.type.num_fields else [each])
    ):
        bits = column
        if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
            bits = column.view(pa.binary(column.type.byte_width))
        encoded: Any = compute("dictionary_encode", bits, null_encoding="encode")
        codes = codes * len(encoded.dictionary) + encoded.indices.to_numpy().astype(np.int64)
        encoded = compute("dictionary_encode", from_numpy(codes))
        codes = encoded.indices.to_numpy().astype(np.int64)
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    return firsts, codes
