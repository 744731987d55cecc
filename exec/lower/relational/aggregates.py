"""Grouping and aggregation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import pyarrow as pa

from ....planner.plan.evaluate import Row
from ....planner.plan.expressions import AggregateCall, Case, Column, Expr, Literal, When
from ....planner.plan.operators import Aggregate
from ....planner.plan.properties import is_volatile
from ....values.columns import Chunk
from ....values.functions.declare import Kind
from ....values.types import BOOL, INT4
from ..data import Data
from ..engine import df, flag
from ..scalar.fallback import as_general
from ..scalar.forms import constant, general_form, to_chunks
from ..scalar.value import Value
from .definitions import RowOrder, aggregator, distinct_rows, sort_rows
from .groups import Groups
from .reductions import reduce_natively, skips_nulls
from .rows import Order, Rows
from .scope import Scope
from .union import union_of


@dataclass(frozen=True, slots=True)
class _Inputs:
    """What a call reads of each row."""

    arguments: Sequence[Value]
    order: Sequence[Order]
    filter: Value | None


def lower_aggregate(node: Aggregate, scope: Scope) -> Rows:
    rows = scope.rows(node.input)
    calls = {each.column: _call_of(each.expression) for each in node.calls}
    needed = [each.expression for each in node.keys]
    needed += [expression for call in calls.values() for expression in _row_expressions(call)]
    rows, columns = _computed(rows, needed, scope)
    if node.grouping_sets is None:
        return _grouped(node, calls, range(len(node.keys)), rows, columns, scope)

    # Each set reads the input, so it is computed first. The empty set of no rows is a row.
    rows = replace(rows.keep(columns), order=()).cached(scope.engine)
    branches: list[Rows] = []
    for number, positions in enumerate(node.grouping_sets):
        branch = _grouped(node, calls, positions, rows, columns, scope)
        numbered = {node.set_number: constant(number, INT4)} if node.set_number else {}
        branches.append(replace(branch, values={**branch.values, **numbered}))
    return union_of([(each, node.output) for each in branches], node.output, scope.engine)


def _call_of(expression: Expr) -> AggregateCall:
    assert isinstance(expression, AggregateCall)
    return expression


def masked(expression: Expr, condition: Expr | None) -> Expr:
    """`expression`, not even computed for the rows that a FILTER leaves out."""
    if condition is None:
        return expression
    return Case((When(condition, expression),), Literal(None, expression.type), expression.type)


def _row_expressions(call: AggregateCall) -> list[Expr]:
    """The arguments, the sort keys and the filter, in that order."""
    arguments = () if call.function.kind is Kind.ORDERED_SET else call.arguments
    if call.filter and not arguments and not call.order:
        arguments = (Literal(True, BOOL),)
    read = [masked(each, call.filter) for each in (*arguments, *(k.expression for k in call.order))]
    return [*read, call.filter] if call.filter else read


def _computed(rows: Rows, expressions: Sequence[Expr], scope: Scope) -> tuple[Rows, list[Column]]:
    """`rows` with a column for each of `expressions`, and no others."""
    scalars = scope.scalars(rows.values)
    values: dict[Column, Value] = {}
    known: dict[Expr, Column] = {}
    columns: list[Column] = []
    for expression in expressions:
        if expression not in known or is_volatile(expression):
            known[expression] = Column.new("", expression.type)
            values[known[expression]] = scalars.lower_coded(expression)
        columns.append(known[expression])
    return rows.project(values), columns


def _grouped(
    node: Aggregate,
    calls: dict[Column, AggregateCall],
    positions: Sequence[int],
    rows: Rows,
    columns: Sequence[Column],
    scope: Scope,
) -> Rows:
    groups = Groups(scope.engine, rows.most)
    remaining = (rows.values[column] for column in columns)
    key_values = [next(remaining) for _ in node.keys]
    values = {key.column: constant(None, key.column.type) for key in node.keys}
    representatives = groups.group_by([key_values[at] for at in positions])
    values.update(zip((node.keys[at].column for at in positions), representatives, strict=True))
    keys = scope.scalars(dict(values))
    for column, call in calls.items():
        read = [next(remaining) for _ in _row_expressions(call)]
        condition = read.pop() if call.filter else None
        arguments, sorted_by = (
            read[: len(read) - len(call.order)],
            read[len(read) - len(call.order) :],
        )
        order = [
            Order(v, k.descending, k.nulls_first)
            for v, k in zip(sorted_by, call.order, strict=True)
        ]
        name, native = call.function.name, None
        if skips_nulls(name) and not order:
            native = reduce_natively(groups, name, arguments, call.type, call.distinct)
        if native is None:
            direct = call.arguments if call.function.kind is Kind.ORDERED_SET else ()
            inputs = _Inputs(arguments, order or (() if call.distinct else rows.order), condition)
            native = _by_definition(groups, call, inputs, [keys.lower(each) for each in direct])
        values[column] = native
    return groups.finish(rows, values, keyed=bool(positions))


def _by_definition(
    groups: Groups, call: AggregateCall, inputs: _Inputs, direct: Sequence[Value]
) -> Value:
    """Gather each group's rows into a list, and give that to the aggregate's definition."""
    engine = groups.engine
    gathered = [*inputs.arguments, *(each.value for each in inputs.order)] or [
        Value.boolean(flag(True))
    ]
    parts = [part for value in gathered for part in value.parts]
    condition = inputs.filter and inputs.filter.expr
    lists = groups.add(df.array_agg(df.struct(*(expr for expr, _ in parts)), filter=condition))
    arrow = pa.list_(pa.struct([(f"c{at}", arrow) for at, (_, arrow) in enumerate(parts)]))

    width = len(inputs.arguments)
    order = [RowOrder(width + at, o.value.type, *o[1:]) for at, o in enumerate(inputs.order)]
    identity = [RowOrder(at, value.type) for at, value in enumerate(inputs.arguments)]
    aggregate = aggregator(call, engine.environment)

    def of_group(rows: list[Row], direct_row: Row) -> object:
        engine.check_running()
        sort_rows(rows, [*order, *identity] if call.distinct else order)
        return aggregate(distinct_rows(rows, identity) if call.distinct else rows, direct_row)

    def of_groups(lists: Any, *direct_parts: Chunk) -> Chunk:
        members = _python_rows(gathered, lists.flatten().flatten(), len(lists.flatten()))
        ends = [0, *lists.value_lengths().fill_null(0).to_numpy().cumsum().tolist()]
        directs = _python_rows(direct, direct_parts, len(lists))
        results = [
            of_group(members[a:b], row) for (a, b), row in zip(pairwise(ends), directs, strict=True)
        ]
        return as_general(engine.codec(call.type).to_column(results, general=True), call.type)

    form = general_form(call.type)
    arguments = [(lists, arrow), *(part for each in direct for part in each.parts)]
    return form.computed(engine.callback(of_groups, arguments, form.arrow))


def _python_rows(values: Sequence[Value], parts: Sequence[Chunk], length: int) -> list[Row]:
    return list(Data([each.type for each in values], to_chunks(values, parts), length).rows())
