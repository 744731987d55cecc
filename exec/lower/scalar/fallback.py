"""Runs in Python, a batch at a time, what DataFusion cannot compute exactly."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeAlias

import pyarrow as pa

from ....planner.plan.evaluate import compile_expression
from ....planner.plan.expressions import Call, Cast, Column, Expr, Literal, Ref
from ....values.casts.columns import column_converter
from ....values.codecs import codec
from ....values.columns import Chunk
from ....values.datum import Datum
from ....values.errors import SqlError
from ....values.functions.declare import CallSite
from ....values.types import NUMERIC, Type
from ....values.volatility import Volatility
from ..engine import Engine, pc, unknowable
from .forms import as_physical, general_form, to_chunks
from .value import Value

Kernel: TypeAlias = Callable[[list[Chunk]], Chunk | None]
BatchFunction: TypeAlias = Callable[[list[Chunk], int], Chunk]
"""Takes the columns of a batch, and its length."""

_ROWS_BETWEEN_CHECKS = 4096
_WORTH_ENCODING = 64


def on_columns(
    engine: Engine,
    compute: BatchFunction,
    inputs: Sequence[Value],
    type: Type,
    *,
    volatile: bool = False,
) -> Value:
    """The value that `compute` makes of the `inputs`' columns and their length."""
    form = general_form(type)

    def call(*parts: Chunk) -> Chunk:
        return as_general(compute(to_chunks(inputs, parts), len(parts[0])), type)

    arguments = [part for each in inputs for part in each.parts]
    if volatile:
        arguments.append((unknowable(), pa.bool_()))
    return form.computed(engine.callback(call, arguments, form.arrow))


def as_general(column: Chunk, type: Type) -> Chunk:
    """`column` in the form that `general_form` promises DataFusion."""
    coder = codec(type.plain)
    if column.type != coder.arrow_type:
        column = (
            coder.render_column(column) if type.is_a(NUMERIC) else column.cast(coder.arrow_type)
        )
    return as_physical(column)


def on_rows(
    engine: Engine,
    compute: Callable[[Sequence[Datum]], Datum],
    inputs: Sequence[Value],
    type: Type,
    *,
    volatile: bool = False,
    kernel: Kernel | None = None,
) -> Value:
    """The value that `compute` makes of each row of `inputs`, for batches that `kernel` leaves."""
    on_batch = _batched(engine, compute, inputs, type, volatile, kernel)
    return on_columns(engine, on_batch, inputs, type, volatile=volatile)


def _batched(
    engine: Engine,
    compute: Callable[[Sequence[Datum]], Datum],
    inputs: Sequence[Value],
    type: Type,
    volatile: bool,
    kernel: Kernel | None,
) -> BatchFunction:
    def row_by_row(chunks: list[Chunk], length: int) -> Chunk:
        columns = [codec(v.type).from_column(c) for v, c in zip(inputs, chunks, strict=True)]
        rows = zip(*columns, strict=True) if columns else iter([()] * length)
        results: list[Datum] = []
        while len(results) < length:
            engine.check_running()
            results.extend(map(compute, islice(rows, _ROWS_BETWEEN_CHECKS)))
        return codec(type).to_column(results, general=True)

    def on_batch(chunks: list[Chunk], length: int) -> Chunk:
        if kernel and (result := kernel(chunks)) is not None:
            return result
        if volatile or len(chunks) != 1 or length < _WORTH_ENCODING or chunks[0].type.num_fields:
            return row_by_row(chunks, length)
        distinct, places = _encoded(chunks[0])
        return row_by_row([distinct], len(distinct)).take(places)

    return on_batch


def _encoded(chunk: Chunk) -> tuple[Chunk, Chunk]:
    """The distinct values, told apart by their bits, and where each row's is among them."""
    bits = chunk
    if pa.types.is_floating(chunk.type) or pa.types.is_decimal(chunk.type):
        bits = chunk.view(pa.binary(chunk.type.byte_width))
    encoded = pc.dictionary_encode(bits, null_encoding="encode")
    return encoded.dictionary.view(chunk.type), encoded.indices


def failing(engine: Engine, error: SqlError, type: Type) -> Value:
    """A value that raises `error` if any row asks for it."""

    def fail(_chunks: list[Chunk], _length: int) -> Chunk:
        raise error

    return on_columns(engine, fail, [], type)


def call_in_python(engine: Engine, expression: Expr, operands: Sequence[Value]) -> Value:
    """The topmost node of `expression` by its definition, on operands that are already lowered."""
    inputs, compute = batch_function(engine, expression, operands)
    return on_columns(engine, compute, inputs, expression.type, volatile=_is_volatile(expression))


def _is_volatile(node: Expr) -> bool:
    return isinstance(node, Call) and node.function.volatility is Volatility.VOLATILE


def batch_function(
    engine: Engine, expression: Expr, operands: Sequence[Value]
) -> tuple[list[Value], BatchFunction]:
    """The operands that are columns, and what the topmost node of `expression` makes of them."""
    volatile = _is_volatile(expression)
    if volatile:
        # Its kernel learns from these columns how many values to make.
        operands = [replace(each, constant=None) for each in operands]
    inputs = [each for each in operands if each.constant is None]
    columns = [Column.new("", each.type) for each in inputs]
    remaining = iter(columns)
    stand_ins = iter(
        Ref(next(remaining)) if each.constant is None else Literal(each.datum, each.type)
        for each in operands
    )
    node = expression.map_parts(Expr, lambda _: next(stand_ins))
    compiled = compile_expression(node, columns, engine.environment)
    kernel = _kernel(engine, node, operands) if isinstance(node, Call) else None
    if isinstance(node, Cast):
        convert = column_converter(node.operand.type, node.type, node.explicit, engine.environment)
        kernel = convert and _on_first(convert)
    return inputs, _batched(engine, compiled, inputs, expression.type, volatile, kernel)


def _on_first(convert: Callable[[Chunk], Chunk | None]) -> Kernel:
    return lambda chunks: convert(chunks[0])


def _kernel(engine: Engine, call: Call, operands: Sequence[Value]) -> Kernel | None:
    kernel = call.function.kernel
    if kernel is None or not operands or any(each.is_null for each in operands):
        return None
    site = CallSite(engine.environment, tuple(each.type for each in operands), call.type)
    leading = [site] if call.function.contextual else []

    def apply(chunks: list[Chunk]) -> Chunk | None:
        remaining = iter(chunks)
        arguments = [next(remaining) if v.constant is None else v.datum for v in operands]
        return kernel(*leading, *arguments)  # pyright: ignore[reportReturnType]

    return apply
