"""SQL's aggregates in terms of DataFusion's, for groups and for window frames alike."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeAlias

import pyarrow as pa
from datafusion import Expr

from ....values.columns import Chunk
from ....values.errors import SqlError, SqlState
from ....values.types import BOOL, FLOAT4, FLOAT8, FLOATS, INT8, NUMERIC, Type
from ..engine import Engine, case, cast, df, flag, literal, pc
from ..scalar import exact
from ..scalar.choice import relabelled
from ..scalar.division import divide, magnitude
from ..scalar.forms import width_for
from ..scalar.keys import is_own_key, key_of
from ..scalar.value import Bounds, Value


class Reducer(Protocol):
    """Collects the calls of DataFusion's aggregates, and gives the columns of their results."""

    @property
    def engine(self) -> Engine: ...

    @property
    def most(self) -> int: ...

    @property
    def slides(self) -> bool:
        """Rows leave the frame, and DataFusion takes them back out of its running result."""
        ...

    def apply(self, name: str, argument: Expr, *, distinct: bool = False) -> Expr: ...

    def first(
        self, argument: Expr, present: Expr, key: Expr | None, descending: bool
    ) -> Expr | None:
        """`argument` in the first row where `present` holds; None where that is not offered."""
        ...


@dataclass(frozen=True, slots=True)
class Reduction:
    """A call with one argument, which is NULL in the rows that its FILTER leaves out."""

    name: str
    argument: Value
    type: Type
    distinct: bool = False


_Lowering: TypeAlias = Callable[[Reducer, Reduction], Value | None]


def reduce_natively(
    reducer: Reducer, name: str, arguments: Sequence[Value], type: Type, distinct: bool = False
) -> Value | None:
    """The aggregate's value over the reducer's results, or None if it needs its definition."""
    lowering = _LOWERINGS.get(name)
    if lowering is None or len(arguments) > 1:
        return None
    argument = arguments[0] if arguments else replace(Value.boolean(flag(True)), nullable=False)
    return lowering(reducer, Reduction(name, argument, type, distinct))


def skips_nulls(name: str) -> bool:
    """Whether a row that FILTER leaves out may as well be NULL."""
    return name in _LOWERINGS


def _count(reducer: Reducer, call: Reduction) -> Value:
    counted = call.argument.expr if call.argument.nullable else literal(1, pa.int64())
    if call.distinct:
        counted = key_of(reducer.engine, call.argument).expr
    expr = reducer.apply("count", counted, distinct=call.distinct)
    return Value(expr, INT8, pa.int64(), Bounds(0, reducer.most), 0, nullable=False)


def _sum(reducer: Reducer, call: Reduction) -> Value | None:
    value = call.argument
    if call.distinct and not is_own_key(value):
        return None
    if value.type.is_a(*FLOATS):
        return _float_sum(reducer, call)
    bounds = value.bounds.times(Bounds(0, reducer.most))
    needed = width_for(bounds)
    if value.scale is None or needed is None or not (call.type.is_a(NUMERIC, INT8)):
        return None
    arrow = exact.widest(needed, value.arrow, pa.int64())
    total = reducer.apply("sum", exact.as_width(value, arrow), distinct=call.distinct)
    tag = None
    if value.tag is not None:
        tag = reducer.apply("max", case([(value.expr.is_not_null(), value.tag)]))
    result = Value(total, call.type, arrow, bounds, value.scale, tag)
    return (
        result if call.type.is_a(NUMERIC) else exact.as_integer_type(reducer.engine, result, INT8)
    )


def _float_sum(reducer: Reducer, call: Reduction) -> Value | None:
    if reducer.slides:
        return None
    value = call.argument
    arrow = pa.float32() if call.type.is_a(FLOAT4) else pa.float64()
    total = cast(reducer.apply("sum", cast(value.expr, pa.float64())), arrow)
    # In Arrow's total order NaN lies above infinity.
    infinite = df.abs(value.expr) >= literal(math.inf, value.arrow)
    excused = reducer.apply("bool_or", infinite)

    def check(totals: Chunk, excuses: Chunk) -> Chunk:
        if pc.any(pc.invert(pc.or_(pc.is_finite(totals), excuses))).as_py():
            raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow")
        return totals

    checked = reducer.engine.callback(check, [(total, arrow), (excused, pa.bool_())], arrow)
    return Value(checked, call.type, arrow)


def _average(reducer: Reducer, call: Reduction) -> Value | None:
    total = _sum(reducer, call) if call.type.is_a(NUMERIC, FLOAT8) else None
    if total is None:
        return None
    count = _count(reducer, call)
    if call.type.is_a(FLOAT8):
        return total.computed(total.expr / cast(count.expr, pa.float64()))
    return divide(reducer.engine, total, count, limit=magnitude(call.argument))


def _extreme(reducer: Reducer, call: Reduction) -> Value | None:
    value = call.argument
    if is_own_key(value) and value.arrow != pa.bool_():
        return relabelled(
            reducer.engine, value.computed(reducer.apply(call.name, value.expr)), call.type
        )
    # DataFusion's own `min` and `max` of floats lose NaN and infinity.
    return _pick(reducer, call, key_of(reducer.engine, value).expr)


def _pick(reducer: Reducer, call: Reduction, key: Expr | None = None) -> Value | None:
    value = call.argument
    present, descending = value.expr.is_not_null(), call.name == "max"
    parts = [reducer.first(expr, present, key, descending) for expr, _ in value.parts]
    picked = [each for each in parts if each is not None]
    return relabelled(reducer.engine, value.computed(*picked), call.type) if picked else None


def _boolean(reducer: Reducer, call: Reduction) -> Value:
    # As numbers, because DataFusion's `bool_and` and `bool_or` cannot slide.
    extreme = "max" if call.name == "bool_or" else "min"
    number = reducer.apply(extreme, cast(call.argument.expr, pa.int8()))
    return Value(cast(number, pa.bool_()), BOOL, pa.bool_())


_LOWERINGS: dict[str, _Lowering] = {
    "count": _count,
    "sum": _sum,
    "avg": _average,
    "min": _extreme,
    "max": _extreme,
    "any_value": _pick,
    "bool_and": _boolean,
    "every": _boolean,
    "bool_or": _boolean,
}
