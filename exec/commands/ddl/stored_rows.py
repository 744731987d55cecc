"""The rows that a table has already: testing them against a new rule, and computing them anew."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, TypeAlias

from ....catalog.objects import Attribute, Check, Schema, StoredSql, Table
from ....planner.plan.expressions import Column, Expr, IsNull, Literal, Not, Ref
from ....planner.plan.operators import Binding, Filter, Limit, Project
from ....planner.validate import read_expression, read_in_domain, scan_table
from ....values.columns import Chunk
from ....values.errors import SqlError, SqlState
from ....values.types import BOOL, INT8, Type
from ...transactions.context import TransactionContext
from ..context import QueryContext

Formula: TypeAlias = Callable[[Sequence[Column]], Expr]
"""Gives an expression over a row, which is held in one column for each of the table's."""


def formula_of(stored: StoredSql, table: Table, type: Type, context: TransactionContext) -> Formula:
    return lambda row: read_expression(stored, table, row, type, context.catalog, context)


def verify_check(table: Table, check: Check, context: QueryContext) -> None:
    holds = formula_of(check.condition, table, BOOL, context)
    if has_row(table, lambda row: Not(holds(row)), context):
        raise SqlError(
            SqlState.CHECK_VIOLATION,
            f'check constraint "{check.name}" of relation "{table.name}" is violated by some row',
            schema=_schema_name(table, context),
            table=table.name,
            constraint=check.name,
        )


def verify_domain(table: Table, column: Attribute, context: QueryContext) -> None:
    """Reading a column's values as its domain raises the error for any that is not in it."""
    if column.type.has_domain:
        at = table.columns.index(column)

        def tested(row: Sequence[Column]) -> Expr:
            return read_in_domain(Ref(row[at]), column.type, context.catalog, context)

        deque(stored_rows(table, context, {column.id: tested}), maxlen=0)


def verify_not_null(table: Table, column: Attribute, context: QueryContext) -> None:
    position = [each.id for each in table.columns].index(column.id)
    if has_row(table, lambda row: IsNull(Ref(row[position])), context):
        raise SqlError(
            SqlState.NOT_NULL_VIOLATION,
            f'column "{column.name}" of relation "{table.name}" contains null values',
            schema=_schema_name(table, context),
            table=table.name,
            column=column.name,
        )


def stored_rows(
    table: Table, context: QueryContext, formulas: Mapping[int, Formula] | None = None
) -> Iterator[dict[int, Chunk]]:
    """The rows as they are at this call, by column id. `formulas` replace some of the columns."""
    scan = scan_table(table)
    bindings = dict(zip(scan.attribute_ids, map(Binding.passing, scan.columns), strict=True))
    for id, formula in (formulas or {}).items():
        value = formula(scan.columns[:-1])
        bindings[id] = Binding(Column.new(table.column(id).name, value.type), value)
    batches = context.run(context.optimize(Project(scan, tuple(bindings.values()))).plan)
    return (dict(zip(bindings, _columns(batch), strict=True)) for batch in batches)


def rewrite(old: Table, new: Table, formulas: Mapping[int, Formula], context: QueryContext) -> None:
    """Put `new`, whose rows are those of `old` with `formulas` applied. Nothing is verified."""
    rows = stored_rows(old, context, formulas)
    context.transaction.put(new)
    context.transaction.rewrite(new, rows)


def _columns(batch: Any) -> list[Chunk]:
    return batch.columns


def has_row(table: Table, condition: Formula, context: QueryContext) -> bool:
    if not context.catalog.statistics(table.oid).row_count:
        return False
    # The optimizer believes a table's constraints, which are the very thing in doubt.
    columns = tuple(replace(each, not_null=False) for each in table.columns)
    scan = scan_table(replace(table, columns=columns, keys=(), checks=(), foreign_keys=()))
    first = Limit(Filter(scan, condition(scan.columns[:-1])), Literal(1, INT8))
    with closing(context.run(context.optimize(Project(first, ())).plan)) as batches:
        return any(batch.num_rows for batch in batches)


def _schema_name(table: Table, context: TransactionContext) -> str:
    return context.catalog.catalog.require(table.parent_oid, Schema).name
