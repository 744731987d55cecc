"""Grouping and aggregation."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from ....planner.plan.expressions import AggregateCall, Case, Column, Expr, Literal, When
from ....planner.plan.operators import Aggregate
from ....planner.plan.properties import is_volatile
from ....values.functions.declare import Kind
from ....values.types import BOOL, INT4
from ..engine import Overflow
from ..scalar.forms import constant
from ..scalar.value import Value
from ..spill.held import rows_of_stream
from ..spill.operators import by_keys
from .formulas import lowered_on
from .gathered import Inputs, reduce_gathered
from .groups import Groups
from .reductions import reduce_natively, skips_nulls
from .rows import Order, Rows
from .scope import Scope
from .tallying import tally
from .union import union_of


def lower_aggregate(node: Aggregate, scope: Scope) -> Rows:
    rows = scope.rows(node.input)
    calls = {each.column: _call_of(each.expression) for each in node.calls}
    needed = [each.expression for each in node.keys]
    needed += [expression for call in calls.values() for expression in _row_expressions(call)]
    rows, columns = _computed(rows, needed, scope)
    engine, keys = scope.engine, [rows.values[each] for each in columns[: len(node.keys)]]
    sets = node.grouping_sets or [range(len(keys))]
    common = [it for at, it in enumerate(keys) if it.name and all(at in each for each in sets)]
    with suppress(Overflow):
        if tallied := tally(node, calls, rows, columns, engine):
            return tallied
    in_memory = partial(_by_datafusion, node, calls, columns, scope)
    if not common or rows.fits(engine):
        return in_memory(rows)
    if held := in_memory(rows).held(engine):
        return held

    def of_part(part: Rows) -> Rows:
        with suppress(Overflow):
            return tally(node, calls, part, columns, engine) or in_memory(part)
        return in_memory(part)

    return by_keys(rows, common, of_part, node.output, engine)


def _by_datafusion(
    node: Aggregate,
    calls: dict[Column, AggregateCall],
    columns: Sequence[Column],
    scope: Scope,
    rows: Rows,
) -> Rows:
    if node.grouping_sets is None:
        return _grouped(node, calls, range(len(node.keys)), rows, columns, scope)

    # Each set reads the input, so it is computed first. The empty set of no rows is a row.
    engine, rows = scope.engine, replace(rows.keep(columns), order=())
    if held := rows.held(engine):
        with suppress(Overflow):
            if tallied := tally(node, calls, held, columns, engine):
                return tallied
    rows = held or rows_of_stream(rows.stream(engine, [*rows.values]), [*rows.values], engine)
    branches: list[Rows] = []
    for number, positions in enumerate(node.grouping_sets):
        branch = _grouped(node, calls, positions, rows, columns, scope)
        numbered = {node.set_number: constant(number, INT4)} if node.set_number else {}
        branches.append(replace(branch, values={**branch.values, **numbered}))
    return union_of([(each, node.output) for each in branches], node.output, engine)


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
    computed: dict[Column, Expr] = {}
    known: dict[Expr, Column] = {}
    columns: list[Column] = []
    for expression in expressions:
        if expression not in known or is_volatile(expression):
            known[expression] = Column.new("", expression.type)
            computed[known[expression]] = expression
        columns.append(known[expression])
    rows, values = lowered_on(rows, list(computed.values()), scope)
    return rows.project(dict(zip(computed, values, strict=True))), columns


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
            direct: list[Value] = []
            if call.function.kind is Kind.ORDERED_SET:
                direct, arguments = [keys.lower(each) for each in call.arguments], sorted_by
            order = order or (() if call.distinct else rows.order)
            native = reduce_gathered(groups, call, Inputs(arguments, order, condition, direct))
        values[column] = native
    return groups.finish(rows, values, keyed=bool(positions))
