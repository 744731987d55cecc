"""Arithmetic on integers, numerics and floats."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from .....planner.plan.expressions import Call, Comparison
from .....values.columns import Chunk
from .....values.types import FLOAT8, FLOATS, INTEGERS, NUMERIC
from ...engine import Engine, case, df, literal, pc
from .. import exact
from ..choice import choose
from ..division import divide
from ..fallback import on_rows
from ..forms import constant
from ..keys import compare
from ..value import Bounds, Value
from .table import native

_EXACT = {"+": exact.add, "-": exact.subtract, "*": exact.multiply}
_FLOAT: dict[str, Callable[..., Any]] = {
    "+": pc.add,
    "-": pc.subtract,
    "*": pc.multiply,
    "/": pc.divide,
}


def _all_exact(call: Call, arguments: Sequence[Value]) -> bool:
    return call.type.is_a(NUMERIC, *INTEGERS) and all(v.scale is not None for v in arguments)


def _typed(engine: Engine, call: Call, result: Value | None) -> Value | None:
    if result is None:
        return None
    if call.type.is_a(NUMERIC):
        return replace(result, type=call.type, constant=None)
    return exact.as_integer_type(engine, result, call.type)


@native("+", "-", "*")
def exact_arithmetic(engine: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    if not _all_exact(call, arguments):
        return None
    if len(arguments) == 1:
        sign = -1 if call.function.name == "-" else 1
        return _typed(engine, call, exact.times(arguments[0], sign))
    return _typed(engine, call, _EXACT[call.function.name](*arguments))


@native("/", "%", "mod")
def exact_division(engine: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    divides = call.function.name == "/"
    if not _all_exact(call, arguments):
        return None
    if divides and call.type.is_a(NUMERIC):
        return divide(engine, arguments[0], arguments[1])
    dividend, divisor = arguments[0], exact.divisor_of(engine, *arguments)
    if divides:
        return _typed(engine, call, exact.quotient(dividend, divisor))
    result = exact.remainder(dividend, divisor)
    if result and not call.type.is_a(NUMERIC):
        most = max(divisor.bounds.magnitude - 1, 0)
        result = replace(
            result, bounds=dividend.bounds.hull(Bounds(0, 0)).clipped(Bounds(-most, most))
        )
    return _typed(engine, call, result)


@native("abs", "@")
def absolute(engine: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    value = arguments[0]
    if call.type.is_a(*FLOATS):
        return value.computed(df.abs(value.expr))
    negated = exact.times(value, -1) if _all_exact(call, arguments) else None
    if negated is None:
        return None
    expr = exact.as_width(value, negated.arrow)
    result = negated.computed(
        case([(expr < literal(0, negated.arrow), negated.expr)], expr), value.tag
    )
    return _typed(engine, call, replace(result, bounds=Bounds(0, value.bounds.magnitude)))


@native("round", "trunc")
def round_numeric(engine: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    scale = arguments[1].datum if len(arguments) == 2 else 0
    if not _all_exact(call, arguments) or not isinstance(scale, int) or scale < 0:
        return None
    result = exact.rounded(arguments[0], scale, cut=call.function.name == "trunc")
    return _typed(engine, call, result)


@native("floor", "ceil", "ceiling")
def whole_float(_: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    if not call.type.is_a(FLOAT8):
        return None
    whole = df.floor if call.function.name == "floor" else df.ceil
    return arguments[0].computed(whole(arguments[0].expr))


@native("+", "-", "*", "/")
def float_arithmetic(engine: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    if len(arguments) != 2 or not all(each.type.is_a(*FLOATS) for each in arguments):
        return None
    name, definition = call.function.name, call.function.definition
    arrow = engine.codec(call.type).arrow_type

    def kernel(chunks: list[Chunk]) -> Chunk | None:
        """Leaves batches that may hold an overflow, underflow or zero divisor to the definition."""
        left, right = (chunk.cast(arrow) for chunk in chunks)
        if name == "/" and pc.any(pc.equal(right, 0)).as_py():
            return None
        result = _FLOAT[name](left, right)
        if pc.any(pc.is_inf(result)).as_py():
            return None
        if name in "*/" and pc.any(zero := pc.equal(result, 0)).as_py():
            operands = pc.and_(pc.not_equal(left, 0), pc.not_equal(right, 0))
            return None if pc.any(pc.and_(zero, operands)).as_py() else result
        return result

    def by_definition(row: Sequence[object]) -> object:
        return None if None in row else definition(*row)

    return on_rows(engine, by_definition, arguments, call.type, kernel=kernel)


@native("$nullif")
def null_if(engine: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    value, other = arguments
    if not value.type.is_a(other.type):
        return None
    equal = compare(engine, Comparison.EQ, value, other)
    return choose(engine, [equal], [constant(None, call.type), value], call.type)


@native("$greatest", "$least")
def extreme(engine: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    if len(arguments) != 2:
        return None
    first, second = arguments
    beats = Comparison.GT if call.function.name == "$greatest" else Comparison.LT
    replaced = first.expr.is_null() | compare(engine, beats, second, first)
    return choose(engine, [replaced], [second, first], call.type)


@native("$check_single")
def check_single(_: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    count, value = arguments
    return value if count.bounds.high <= 1 and value.type == call.type else None
