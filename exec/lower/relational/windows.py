"""Window functions: with numpy, or else on DataFusion's operator, or else by their definitions.

Only DataFusion's SQL form of a window gets every frame right, so the calls are generated as SQL.
They hold our own column names and integers, and never a user's text.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa
from datafusion import Expr as Native
from datafusion import col

from ....planner.plan.expressions import (
    Column,
    Edge,
    Exclusion,
    Expr,
    Frame,
    FrameBound,
    FrameUnit,
    Literal,
    WindowCall,
)
from ....planner.plan.operators import Window
from ....values.functions.declare import Kind
from ....values.types import BOOL, FLOAT8, FLOATS, INT8
from ..engine import Engine, cast, flag, new_name
from ..scalar.choice import choose, relabelled
from ..scalar.dictionary import decoded
from ..scalar.keys import key_of
from ..scalar.value import Bounds, Value
from ..spill.operators import by_keys
from .aggregates import masked
from .formulas import lowered_on
from .frames import Offsets, WindowPart, compute_in_python, offsets_of
from .reductions import reduce_natively
from .rows import Order, Rows, opaque, stored_columns
from .scope import Scope
from .spanning import is_spanned, spanned

_RANKS = ("row_number", "rank", "dense_rank")
_FRACTIONS = ("percent_rank", "cume_dist")
_NEED_PEERS = ("rank", "dense_rank", *_FRACTIONS)
_MOST_OFFSET = 2**31


@dataclass(slots=True)
class _Calls:
    """The calls of one window operator, and the columns that they read."""

    inputs: dict[str, tuple[str, Native]] = field(default_factory=dict[str, tuple[str, Native]])
    names: dict[tuple[str, str], str] = field(default_factory=dict[tuple[str, str], str])

    def read(self, expr: Native) -> str:
        return self.inputs.setdefault(expr.canonical_name(), (new_name(), expr))[0]

    def add(self, call: str, frame: str = "ROWS UNBOUNDED PRECEDING") -> Native:
        return col(self.names.setdefault((call, frame), new_name()))


@dataclass(frozen=True, slots=True)
class _Frames:
    """The `Reducer` of one frame."""

    engine: Engine
    most: int
    slides: bool
    calls: _Calls
    frame: str

    def apply(self, name: str, argument: Native, *, distinct: bool = False) -> Native:
        return self.calls.add(f"{name}({self.calls.read(argument)})", self.frame)

    def first(
        self, argument: Native, present: Native, key: Native | None, descending: bool
    ) -> None:
        return None


def lower_window(node: Window, scope: Scope) -> Rows:
    engine, rows = scope.engine, scope.rows(node.input)
    if not rows.fits(engine):
        keys = [scope.scalars(rows.values).lower(each) for each in node.partition]
        if (held := rows.held(engine)) is None and any(not each.constant for each in keys):
            return by_keys(rows, keys, partial(_in_memory, node, scope), node.output, engine)
        rows = held or rows
    return _in_memory(node, scope, rows)


def _in_memory(node: Window, scope: Scope, rows: Rows) -> Rows:
    engine = scope.engine
    calls = {each.column: _call_of(each.expression) for each in node.calls}
    if node.order or any(call.function.name in _NEED_PEERS for call in calls.values()):
        rows = replace(rows, order=())
    keys = [*node.partition, *(key.expression for key in node.order)]
    arguments = [each for call in calls.values() for each in _row_expressions(call)]
    rows, values = lowered_on(rows, [*keys, *arguments], scope)
    rows, values = rows.extend(values)

    remaining = iter(values)
    partition = [next(remaining) for _ in node.partition]
    order = [Order(next(remaining), key.descending, key.nulls_first) for key in node.order]
    parts: dict[Column, WindowPart] = {}
    for column, call in calls.items():
        inputs = [next(remaining) for _ in _row_expressions(call)]
        condition = inputs.pop() if call.filter else None
        parts[column] = WindowPart(call, inputs, condition, offsets_of(call.frame, scope))
    if all(is_spanned(each, rows.most) for each in parts.values()):
        rows = rows if rows.feed else rows.cached(engine)
        if (whole := rows.feed and rows.feed.whole()) is not None:
            return spanned(rows, whole, partition, order, parts).keep(node.output)

    # Without an ORDER BY of its own, a window sees its rows in the order that they came in.
    arrival, rows = rows.order, replace(rows, order=())
    native, results = _Calls(), dict[Column, Value]()
    for column, part in parts.items():
        part = replace(part, arguments=[decoded(engine, each) for each in part.arguments])
        if result := _natively(part, bool(order), native, rows.most, engine):
            results[column] = result
    # Calls that share an operator must see tied rows in one order.
    if len(results) < len(calls):
        rows = replace(rows, order=arrival)
        return compute_in_python(rows, partition, order, parts, engine).keep(node.output)
    order = order or list(arrival)
    if any(map(_sums_floats, calls.values())):
        # To reuse an opposite sort DataFusion would turn the frame round, and then subtract.
        order = [each._replace(value=opaque(each.value)) for each in order]
    rows = _applied(rows, partition, order, native, engine)
    if all(each.constant for each in partition):
        results = {column: opaque(value) for column, value in results.items()}
    return rows.project({**rows.keep(node.input.output).values, **results})


def _call_of(expression: Expr) -> WindowCall:
    assert isinstance(expression, WindowCall)
    return expression


def _sums_floats(call: WindowCall) -> bool:
    return call.function.name in ("sum", "avg") and call.type.is_a(*FLOATS)


def _row_expressions(call: WindowCall) -> list[Expr]:
    if call.filter is None:
        return list(call.arguments)
    arguments = call.arguments or (Literal(True, BOOL),)
    return [*(masked(each, call.filter) for each in arguments), call.filter]


def _natively(
    part: WindowPart, ordered: bool, calls: _Calls, most: int, engine: Engine
) -> Value | None:
    call, arguments = part.call, part.arguments
    name = call.function.name
    if name in _RANKS:
        rank = cast(calls.add(f"{name}()"), pa.int64())
        return Value(rank, INT8, pa.int64(), Bounds(0, most), 0, nullable=False)
    if name in _FRACTIONS:
        return Value(calls.add(f"{name}()"), FLOAT8, pa.float64())
    if name in ("lag", "lead"):
        return _shifted(call, arguments, calls, engine)
    frame = _frame_sql(call.frame, part.offsets, ordered)
    if frame is None:
        return None
    if name in ("first_value", "last_value"):
        parts = [calls.add(f"{name}({calls.read(expr)})", frame) for expr, _ in arguments[0].parts]
        return relabelled(engine, arguments[0].computed(*parts), call.type)
    if call.function.kind is not Kind.AGGREGATE:
        return None
    slides = call.frame.start.edge is not Edge.UNBOUNDED_PRECEDING
    return reduce_natively(_Frames(engine, most, slides, calls, frame), name, arguments, call.type)


def _shifted(
    call: WindowCall, arguments: Sequence[Value], calls: _Calls, engine: Engine
) -> Value | None:
    value = arguments[0]
    offset = arguments[1].datum if len(arguments) > 1 else 1
    if not isinstance(offset, int):
        return None
    name = "lead" if (offset > 0) == (call.function.name == "lead") else "lag"

    def shift(expr: Native) -> Native:
        return (
            calls.add(f"{name}({calls.read(expr)}, {abs(offset)})")
            if offset
            else col(calls.read(expr))
        )

    found = value.computed(*(shift(expr) for expr, _ in value.parts))
    if len(arguments) < 3:
        return relabelled(engine, found, call.type)
    return choose(engine, [shift(flag(True)).is_null()], [arguments[2], found], call.type)


def _frame_sql(frame: Frame, offsets: Offsets, ordered: bool) -> str | None:
    has_offset = offsets != (None, None)
    if frame.exclusion is not Exclusion.NO_OTHERS:
        return None
    if frame.unit is not FrameUnit.ROWS and (has_offset or not ordered):
        return None if has_offset else "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
    if any(isinstance(offset, int) and offset > _MOST_OFFSET for offset in offsets):
        return None
    start, end = _distance(frame.start, offsets[0]), _distance(frame.end, offsets[1])
    if start > end:
        return None
    # Without offsets GROUPS is RANGE, and unlike that it takes keys of any type.
    unit = "ROWS" if frame.unit is FrameUnit.ROWS else "GROUPS"
    return f"{unit} BETWEEN {_bound_sql(frame.start, start)} AND {_bound_sql(frame.end, end)}"


def _distance(bound: FrameBound, offset: object) -> int:
    size = offset if isinstance(offset, int) else 2 * _MOST_OFFSET
    if bound.edge is Edge.CURRENT_ROW:
        return 0
    return -size if bound.edge in (Edge.PRECEDING, Edge.UNBOUNDED_PRECEDING) else size


def _bound_sql(bound: FrameBound, distance: int) -> str:
    if distance == 0:
        return Edge.CURRENT_ROW
    return bound.edge if bound.offset is None else f"{abs(distance)} {bound.edge}"


def _applied(
    rows: Rows, partition: Sequence[Value], order: Sequence[Order], calls: _Calls, engine: Engine
) -> Rows:
    def key(value: Value) -> str:
        stored = key_of(engine, value)
        return stored.name or calls.read(stored.expr)

    clauses: list[str] = []
    if keys := [key(each) for each in partition if each.constant is None]:
        clauses.append(f"PARTITION BY {', '.join(keys)}")
    if order:
        directed = (
            f"{key(value)} {'DESC' if descending else 'ASC'} NULLS {'FIRST' if first else 'LAST'}"
            for value, descending, first in order
        )
        clauses.append(f"ORDER BY {', '.join(directed)}")
    kept = stored_columns([*rows.values.values(), *(each.value for each in order)])
    inputs = [expr.alias(name) for name, expr in calls.inputs.values()]
    frame = rows.select([*kept.values(), *inputs]) if inputs else rows.frame
    windows = [
        frame.parse_sql_expr(f"{call} OVER ({' '.join([*clauses, extent])})").alias(name)
        for (call, extent), name in calls.names.items()
    ]
    return (
        replace(rows, source=frame.window(*windows), filtered=False)
        if windows
        else replace(rows, source=frame)
    )
