"""Arithmetic on scaled integers, in a width that their bounds prove to be enough.

Each function returns None where no width is.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace

import pyarrow as pa
from datafusion import Expr

from ....values.codecs import codec
from ....values.columns import Chunk
from ....values.errors import SqlError, SqlState
from ....values.types import Type
from ..engine import Engine, case, cast, df, flag, literal, pc
from .forms import MAX_SCALE, measure, width_for
from .value import LIMITS, TAG, WIDE, Bounds, Value

_WIDTHS = list(LIMITS)


def widest(*arrows: pa.DataType) -> pa.DataType:
    return max(arrows, key=_WIDTHS.index)


def as_width(value: Value, arrow: pa.DataType) -> Expr:
    if value.arrow == arrow:
        return value.expr
    if value.constant is not None:
        return literal(None if value.is_null else value.bounds.low, arrow)
    return cast(value.expr, arrow)


def resized(value: Value, arrow: pa.DataType) -> Value:
    if value.arrow == arrow:
        return value
    return replace(value, expr=as_width(value, arrow), arrow=arrow, name=None)


def integer(number: int, like: Value) -> Value | None:
    """A constant operand for arithmetic on `like`."""
    bounds = Bounds(number, number)
    arrow = width_for(bounds)
    return arrow and Value(literal(number, arrow), like.type, arrow, bounds, 0)


def tag_of(value: Value) -> Expr:
    return literal(value.scale, TAG) if value.tag is None else value.tag


def _compute(
    apply: Callable[[Expr, Expr], Expr], left: Value, right: Value, bounds: Bounds
) -> Value | None:
    needed = width_for(bounds)
    if needed is None:
        return None
    arrow = widest(needed, left.arrow, right.arrow)
    expr = apply(as_width(left, arrow), as_width(right, arrow))
    nullable = left.nullable or right.nullable
    return Value(expr, left.type, arrow, bounds, left.scale, left.tag, nullable=nullable)


def times(value: Value, factor: int) -> Value | None:
    """The integer behind `value`, multiplied. Its scale stays as it is."""
    if factor == 1:
        return value
    bounds = value.bounds.scaled(factor)
    arrow = width_for(bounds.hull(Bounds(factor, factor)))
    if arrow is None:
        return None
    arrow = widest(arrow, value.arrow)
    changed = replace(value, arrow=arrow, bounds=bounds, name=None)
    if value.constant is not None:
        return replace(changed, expr=literal(None if value.is_null else bounds.low, arrow))
    return replace(changed, expr=as_width(value, arrow) * literal(factor, arrow))


def aligned(values: Sequence[Value]) -> list[Value] | None:
    """The same integers at one scale, each keeping its own tag if it has one."""
    scale = max(value.scale or 0 for value in values)
    result: list[Value] = []
    for value in values:
        if value.scale is not None and value.scale != scale:
            raised = times(value, 10 ** (scale - value.scale))
            if raised is None:
                return None
            value = replace(raised, scale=scale)
        result.append(value)
    return result


def _additive(
    apply: Callable[[Expr, Expr], Expr],
    bound: Callable[[Bounds, Bounds], Bounds],
    left: Value,
    right: Value,
) -> Value | None:
    pair = aligned([left, right])
    if pair is None:
        return None
    result = _compute(apply, pair[0], pair[1], bound(pair[0].bounds, pair[1].bounds))
    if result is None or (left.tag is None and right.tag is None):
        return result
    return replace(result, tag=df.greatest(tag_of(left), tag_of(right)))


def add(left: Value, right: Value) -> Value | None:
    return _additive(operator.add, Bounds.plus, left, right)


def subtract(left: Value, right: Value) -> Value | None:
    return _additive(operator.sub, lambda a, b: a.plus(b.negated()), left, right)


def remainder(left: Value, right: Value) -> Value | None:
    """`right` is never zero."""
    # The wider bounds keep the lowest integer, whose remainder by -1 overflows, out of its width.
    return _additive(operator.mod, lambda a, _: a.hull(a.negated()), left, right)


def multiply(left: Value, right: Value) -> Value | None:
    scale = (left.scale or 0) + (right.scale or 0)
    result = _compute(operator.mul, left, right, left.bounds.times(right.bounds))
    if result is None or scale > MAX_SCALE:
        return None
    varies = left.tag is not None or right.tag is not None
    return replace(result, scale=scale, tag=tag_of(left) + tag_of(right) if varies else None)


def quotient(left: Value, right: Value) -> Value | None:
    """The integers' quotient, cut towards zero. `right` is never zero."""
    if right.bounds.low > 0:
        least = right.bounds.low
        bounds = Bounds(min(0, -(-left.bounds.low // least)), max(0, left.bounds.high // least))
    else:
        bounds = left.bounds.hull(left.bounds.negated())
    if WIDE not in (left.arrow, right.arrow, width_for(bounds)):
        return _compute(Expr.__truediv__, left, right, bounds)
    # Decimal division adds four digits before it cuts, and they must fit.
    if not left.bounds.scaled(10**4).within(LIMITS[WIDE]):
        return None
    dividend, divisor = resized(left, WIDE), resized(right, WIDE)
    return _compute(lambda a, b: cast((a - a % b) / b, WIDE), dividend, divisor, bounds)


def rounded(value: Value, scale: int, *, cut: bool = False) -> Value | None:
    """At display scale `scale`, with halves going away from zero, or else `cut` towards it."""
    value = replace(value, tag=None)
    assert value.scale is not None
    if scale >= value.scale:
        raised = times(value, 10 ** (scale - value.scale)) if scale <= MAX_SCALE else None
        return raised and replace(raised, scale=scale)
    unit = 10 ** (value.scale - scale)
    divisor, half = integer(unit, value), 0 if cut else unit // 2
    bounds = value.bounds.plus(Bounds(-half, half))
    arrow = width_for(bounds)
    if divisor is None or arrow is None:
        return None
    arrow = widest(arrow, value.arrow)
    expr = as_width(value, arrow)
    if half:
        negative = expr < literal(0, arrow)
        expr = expr + case([(negative, literal(-half, arrow))], literal(half, arrow))
    result = quotient(Value(expr, value.type, arrow, bounds, value.scale), divisor)
    return result and replace(result, scale=scale)


def checked(engine: Engine, value: Value, limits: Bounds, error: Callable[[], SqlError]) -> Value:
    """`value`, raising `error` for a row outside `limits`, unless its bounds rule that out."""
    if value.bounds.within(limits):
        return value

    def check(chunk: Chunk) -> Chunk:
        if chunk.null_count < len(chunk) and not measure(chunk).within(limits):
            raise error()
        return chunk

    expr = engine.callback(check, [(value.expr, value.arrow)], value.arrow)
    return replace(value.computed(expr, value.tag), bounds=value.bounds.clipped(limits))


def as_integer_type(engine: Engine, value: Value, type: Type) -> Value:
    """A whole number as a value of `type`, with that type's overflow error."""

    def overflow() -> SqlError:
        return SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, f"{type.sql_name} out of range")

    arrow = codec(type).arrow_type
    value = replace(checked(engine, value, LIMITS[arrow], overflow), type=type, constant=None)
    return value if widest(arrow, value.arrow) == arrow else resized(value, arrow)


def divisor_of(engine: Engine, dividend: Value, divisor: Value) -> Value:
    """`divisor`, raising an error where it is zero and there is something to divide."""
    if divisor.bounds.low > 0 or divisor.bounds.high < 0:
        return divisor

    def check(divisors: Chunk, present: Chunk) -> Chunk:
        zero = pc.equal(divisors, pa.scalar(0, divisors.type))
        if pc.any(pc.and_(zero, present)).as_py():
            raise SqlError(SqlState.DIVISION_BY_ZERO, "division by zero")
        return divisors

    present = dividend.expr.is_not_null() if dividend.nullable else flag(True)
    arguments = [(divisor.expr, divisor.arrow), (present, pa.bool_())]
    return divisor.computed(engine.callback(check, arguments, divisor.arrow), divisor.tag)
