"""Keys: forms of a value on which DataFusion's bitwise equality and order are SQL's."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from datafusion import Expr

from ....planner.plan.expressions import Comparison
from ....values.codecs import codec
from ....values.columns import Chunk
from ....values.types import BPCHAR, FLOATS, NUMERIC
from ..engine import Engine, case, df, flag, literal, pc
from . import exact
from .forms import to_chunk, to_chunks, width_for
from .value import LIMITS, WIDE, Bounds, Value

_SIGN = pa.int8()
_OPERATORS: dict[Comparison, Callable[[Any, Any], Expr]] = {
    Comparison.EQ: operator.eq,
    Comparison.NE: operator.ne,
    Comparison.LT: operator.lt,
    Comparison.LE: operator.le,
    Comparison.GT: operator.gt,
    Comparison.GE: operator.ge,
}


def is_own_key(value: Value) -> bool:
    """Whether values that are equal are also identical, and ordered as their bits are."""
    if value.is_integer:
        return value.tag is None
    if value.type.is_a(BPCHAR):
        return value.type.modifier >= 0
    return not value.type.is_a(NUMERIC, *FLOATS) and codec(value.type).key_is_value


def key_of(engine: Engine, value: Value) -> Value:
    """Only `expr`, `arrow` and `name` of the result have a meaning."""
    if value.is_integer or is_own_key(value):
        return replace(value, tag=None)
    if value.type.is_a(*FLOATS):
        # Arrow's order is total, but has two zeros and many NaNs.
        zero, nan = literal(0.0, value.arrow), literal(math.nan, value.arrow)
        return value.computed(df.nanvl(value.expr + zero, nan))
    if value.type.is_a(BPCHAR):
        if isinstance(value.datum, str):
            return value.computed(literal(value.datum.rstrip(" "), value.arrow))
        return value.computed(
            engine.callback(codec(value.type).key_column, value.parts, value.arrow)
        )
    return _general_key(engine, value)


def _general_key(engine: Engine, value: Value) -> Value:
    coder = codec(value.type)
    sample = coder.key_column(coder.to_column([value.datum]))
    if value.constant is not None:
        return Value(literal(sample[0].as_py(), sample.type), value.type, sample.type)

    def keys(*parts: Chunk) -> Chunk:
        return coder.key_column(to_chunk(value, parts))

    return Value(engine.callback(keys, value.parts, sample.type), value.type, sample.type)


def comparable(engine: Engine, values: Sequence[Value]) -> list[Value]:
    """Keys in one form, for values of one type."""
    if all(value.is_integer for value in values) and (integers := exact.aligned(values)):
        # The narrowest width in use that holds them all, so that the fewest bytes are cast.
        bounds = integers[0].bounds.hull(*(each.bounds for each in integers))
        used = {each.arrow for each in integers}
        fitting = (
            arrow for arrow, limits in LIMITS.items() if arrow in used and bounds.within(limits)
        )
        arrow = next(fitting, None) or width_for(bounds) or WIDE
        return [exact.resized(replace(each, tag=None), arrow) for each in integers]
    make = _general_key if values[0].type.is_a(NUMERIC) else key_of
    return [make(engine, value) for value in values]


def compare(engine: Engine, comparison: Comparison, left: Value, right: Value) -> Expr:
    if left.is_integer and right.is_integer:
        left, right = _coarsened(left, right), _coarsened(right, left)
    elif left.type.is_a(NUMERIC) and comparison is not Comparison.NOT_DISTINCT:
        return _OPERATORS[comparison](_sign_of_difference(engine, left, right), literal(0, _SIGN))
    a, b = (key.expr for key in comparable(engine, [left, right]))
    if comparison is Comparison.NOT_DISTINCT:
        return case([(a == b, flag(True))], a.is_null() & b.is_null())
    if comparison is Comparison.EQ:
        # From a filter's `a = b` DataFusion infers constants, keeps them past outer joins and
        # lossy casts, and then drops sorts that are needed.
        return ~(a != b)
    return _OPERATORS[comparison](a, b)


def _sign_of_difference(engine: Engine, left: Value, right: Value) -> Expr:
    """Of two numerics in any form. Rounding keeps their order, so floats settle all but ties."""
    coder = codec(NUMERIC)

    def signs(*parts: Chunk) -> Chunk:
        columns = [coder.render_column(each) for each in to_chunks([left, right], parts)]
        roughly = _signs(*(each.cast(pa.float64()) for each in columns))
        tied = pc.equal(roughly, pa.scalar(0, _SIGN))
        exactly = _signs(*(coder.key_column(each.filter(tied)) for each in columns))
        return pc.replace_with_mask(roughly, tied, exactly)

    return engine.callback(signs, [*left.parts, *right.parts], _SIGN)


def _signs(left: Chunk, right: Chunk) -> Chunk:
    return pc.subtract(pc.greater(left, right).cast(_SIGN), pc.less(left, right).cast(_SIGN))


def _coarsened(value: Value, other: Value) -> Value:
    """A constant with just one digit more than `other` has, which compares with it the same."""
    excess = (value.scale or 0) - (other.scale or 0) - 1
    if value.datum is None or other.constant is not None or excess < 0:
        return value
    whole, rest = divmod(value.bounds.low, 10 ** (excess + 1))
    digits, scale = (whole * 10 + 5, 1) if rest else (whole, 0)
    bounds = Bounds(digits, digits)
    arrow = width_for(bounds) or pa.null()
    scale += other.scale or 0
    return replace(value, expr=literal(digits, arrow), arrow=arrow, bounds=bounds, scale=scale)
