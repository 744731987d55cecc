"""Statements of one row, for which to start the operators would take longer than their work."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import pyarrow as pa

from ...planner.plan import operators as plans
from ...planner.plan.evaluate import Row, compile_expression
from ...planner.plan.expressions import Column, Expr, Literal, Parameter, Ref
from ...planner.plan.lookup import KeyLookup, key_lookup, unwidened
from ...planner.plan.properties import calls_routine, has_subquery
from ...planner.plan.tree import memoized
from ...storage.data import Data
from ...storage.piece import Piece
from ...values.datum import Datum
from ...values.integers import integer_range
from ...values.types import INTEGERS, Type
from .runtime import Runtime

ShortPath: TypeAlias = Callable[[Runtime], Sequence[pa.RecordBatch]]
_Getter: TypeAlias = Callable[[Row, Runtime], Datum]


@memoized
def short_path(plan: plans.Plan) -> ShortPath | None:
    """What gives the plan's rows, if it is one of these."""
    if has_subquery(plan) or calls_routine(plan):
        return None
    return _constant_row(plan) or _row_by_key(plan) or _inserted_row(plan)


def found_by(lookup: KeyLookup, values: Sequence[Datum], runtime: Runtime) -> Sequence[Piece]:
    table, columns = lookup.table, lookup.key.columns
    is_possible = all(map(_can_hold, [table.column(each).type for each in columns], values))
    return runtime.lookup(table, columns, values) if is_possible else ()


def _can_hold(type: Type, value: Datum) -> bool:
    if isinstance(value, int) and type.is_a(*INTEGERS):
        return value in integer_range(type)
    return value is not None


def _constant_row(plan: plans.Plan) -> ShortPath | None:
    """A list of literals."""
    if not isinstance(plan, plans.Project) or plan.input != plans.ONE_ROW:
        return None
    row = [each.value for each in plan.expressions if isinstance(each, Literal)]
    if len(row) < len(plan.output):
        return None
    batches = Data.of_rows([column.type for column in plan.output], [row]).batches()
    return lambda _: batches


def _row_by_key(plan: plans.Plan) -> ShortPath | None:
    """Some columns of the row that a unique key finds."""
    columns, node = plan.output, plan
    if isinstance(plan, plans.Project):
        passed = (it.expression for it in plan.bindings if it.expression.type == it.column.type)
        columns, node = [each.column for each in passed if isinstance(each, Ref)], plan.input
    lookup = key_lookup(node) if isinstance(node, plans.Filter) else None
    if not lookup or not lookup.is_whole or len(columns) < len(plan.output):
        return None
    known = dict(zip(lookup.scan.columns, lookup.scan.attribute_ids, strict=True))
    ids, types = [known[each] for each in columns], [each.type for each in columns]
    getters = _getters(lookup.values, ())

    def batches(runtime: Runtime) -> Sequence[pa.RecordBatch]:
        found = found_by(lookup, [each((), runtime) for each in getters], runtime)
        rows = (Data(types, each.read(ids), each.statistics.row_count) for each in found)
        return [batch for data in rows for batch in data.batches()]

    return batches


def _inserted_row(plan: plans.Plan) -> ShortPath | None:
    """An INSERT of one row of VALUES, without RETURNING or ON CONFLICT."""
    if not isinstance(plan, plans.Project) or plan.bindings:
        return None
    write = plan.input
    if not isinstance(write, plans.Write) or write.operation is not plans.Operation.INSERT:
        return None
    node, projections = write.input, list[plans.Project]()
    while isinstance(node, plans.Project):
        projections.insert(0, node)
        node = node.input
    if not isinstance(node, plans.Values) or len(node.rows) != 1 or write.on_conflict:
        return None
    steps = [_getters(node.rows[0], ())]
    steps += (_getters(each.expressions, each.input.output) for each in projections)
    types, counted = [each.type for each in write.output], Data((), (), 1).batches()

    def batches(runtime: Runtime) -> Sequence[pa.RecordBatch]:
        row: Row = ()
        for getters in steps:
            row = [each(row, runtime) for each in getters]
        return counted if runtime.write(write, Data.of_rows(types, [row]).table()).num_rows else ()

    return batches


def _getters(expressions: Sequence[Expr], columns: Sequence[Column]) -> list[_Getter]:
    places = {column: at for at, column in enumerate(columns)}

    def getter(expression: Expr) -> _Getter:
        match unwidened(expression):
            case Literal(value):
                return lambda row, runtime: value
            case Parameter(number):
                return lambda row, runtime: runtime.parameters[number - 1]
            case Ref(column):
                at = places[column]
                return lambda row, runtime: row[at]
            case _:
                return partial(_computed, expression, columns)

    return [*map(getter, expressions)]


def _computed(expression: Expr, columns: Sequence[Column], row: Row, runtime: Runtime) -> Datum:
    return compile_expression(expression, columns, runtime.environment, runtime.parameters)(row)
