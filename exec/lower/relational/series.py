"""Set-returning functions."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from itertools import islice, zip_longest
from typing import cast

import numpy as np
import pyarrow as pa

from ....planner.plan.evaluate import Row, bind
from ....planner.plan.expressions import Column
from ....planner.plan.operators import ONE_ROW, Plan, ProjectSet, SetCall
from ....storage.data import Data
from ....values.errors import SqlError, SqlState
from ....values.functions.declare import Kind
from ....values.types import INT8, INTEGERS
from ..engine import BATCH_ROWS, literal
from ..scalar import exact
from ..scalar.forms import width_for
from ..scalar.value import Bounds, Value
from .rows import Rows, rows_of
from .scope import Scope

_MOST_BLOCKS = 2**24


def project_set(node: ProjectSet, scope: Scope) -> Generator[Data]:
    calls = [_compile(each, node.input.output, scope) for each in node.calls]
    nulls = [(None,) * len(each.columns) for each in node.calls]
    types = [column.type for column in node.output[len(node.input.output) :]]

    def expand(data: Data) -> Iterator[tuple[int, Row]]:
        for position, row in enumerate(data.rows()):
            for number, results in enumerate(zip_longest(*(call(row) for call in calls)), 1):
                fields = [v for got, null in zip(results, nulls, strict=True) for v in got or null]
                yield position, [*fields, number] if node.ordinality else fields

    for data in scope.stream(node.input):
        expanded = expand(data)
        while block := list(islice(expanded, BATCH_ROWS)):
            scope.engine.check_running()
            positions, rows = zip(*block, strict=True)
            yield data.take(positions).beside(Data.of_rows(types, rows))


def _compile(
    part: SetCall, columns: tuple[Column, ...], scope: Scope
) -> Callable[[Row], Iterable[Row | None]]:
    """A function from an input row to the rows of the call's columns."""
    call, scalars = part.call, scope.scalars()
    arguments = [scalars.compile(each, columns) for each in call.arguments]
    types = (each.type for each in call.arguments)
    definition = bind(call.function, types, call.type, scope.engine.environment)
    returns_set = call.function.kind is Kind.SET_RETURNING
    spreads = len(part.columns) != 1 or (
        bool(call.type.fields) and not part.columns[0].type.is_a(call.type)
    )

    def results(row: Row) -> Iterable[Row | None]:
        values = [argument(row) for argument in arguments]
        if call.function.strict and any(value is None for value in values):
            return () if returns_set else [None]
        result = definition(*values)
        found = cast(Iterable[Row | None], result if returns_set else [result])
        return found if spreads else zip(found)

    return results


def is_integer_series(plan: Plan) -> bool:
    match plan:
        case ProjectSet(below, (SetCall(_, call),), None) if below == ONE_ROW:
            return call.function.name == "generate_series" and call.type.is_a(*INTEGERS)
        case _:
            return False


def lower_series(node: ProjectSet, scope: Scope) -> Rows:
    """A series of integers, as the sums of a block's start and an offset, so that it streams."""
    [part] = node.calls
    [column] = part.columns
    values = [scope.evaluate(each) for each in part.call.arguments]
    if None in values:
        return rows_of(Data.of_rows([column.type], []), [column], scope.engine)
    start, stop, step = (*cast(list[int], values), 1)[:3]
    if step == 0:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "step size cannot equal zero")
    count = max((stop - start) // step + 1, 0)
    if count <= BATCH_ROWS or abs(stop - start) >= 2**62:
        return rows_of(_progression(start, step, count, column), [column], scope.engine)

    block_count = -(-count // BATCH_ROWS)
    first, offset = Column.new("", INT8), Column.new("", INT8)
    starts = _progression(0, step * BATCH_ROWS, block_count, first)
    blocks = rows_of(starts, [first], scope.engine, in_order=True)
    offsets = rows_of(_progression(0, step, BATCH_ROWS, offset), [offset], scope.engine)
    distance = blocks.values[first].expr + offsets.values[offset].expr
    end = literal(stop - start, pa.int64())
    inside = distance <= end if step > 0 else distance >= end
    rows = Rows(blocks.frame.join_on(offsets.frame), {}, count)
    bounds = Bounds(min(start, stop), max(start, stop))
    value = Value(distance + literal(start, pa.int64()), column.type, pa.int64(), bounds, 0)
    value = replace(exact.resized(value, width_for(bounds) or pa.int64()), nullable=False)
    return rows.where(inside & scope.engine.checkpoint()).project({column: value})


def _progression(start: int, step: int, count: int, column: Column) -> Data:
    if count > _MOST_BLOCKS:
        raise SqlError(SqlState.PROGRAM_LIMIT_EXCEEDED, "the series has too many values")
    # A product may wrap, but then the sum wraps back, as every value lies between the ends.
    values = np.arange(count, dtype=np.int64) * np.int64(step) + np.int64(start)
    vector = pa.array(values, pa.int64() if column.type.is_a(INT8) else pa.int32())
    return Data([column.type], [vector], count)
