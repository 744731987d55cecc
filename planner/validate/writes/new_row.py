"""Completing the row to be written: its generated columns and the results of its checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from ....catalog.objects import Table
from ....catalog.routines import before_insert, trigger_function
from ....values.functions import builtin
from ....values.types import BOOL
from ...plan.expressions import Call, Column, Expr, Ref
from ...plan.operators import Binding, CheckResult, Filter, Plan
from ...plan.properties import conjunction
from ..building import extended, fields_of, is_not_null, null
from ..context import Context
from ..stored.domains import within
from ..stored.reading import expression_over


@dataclass(frozen=True, slots=True)
class NewRow:
    values: tuple[Ref, ...]
    checks: tuple[CheckResult, ...]
    given: tuple[Sequence[Binding], ...]
    """The columns to add, in rounds that each read those before."""
    derived: tuple[Sequence[Binding], ...]

    def computed(self, plan: Plan, condition: Expr | None = None) -> Plan:
        """A `condition` drops rows before anything is derived from them."""
        plan = reduce(extended, self.given, plan)
        return reduce(extended, self.derived, Filter(plan, condition) if condition else plan)


def new_row(
    table: Table,
    values: Sequence[Expr],
    context: Context,
    shared: Sequence[Binding] = (),
    *,
    is_provisional: bool = False,
    kept: Sequence[Expr] = (),
) -> NewRow:
    """`values` has an entry for each column; that of a generated one is not used.

    `shared` defines columns that they read. A row `is_provisional` if triggers are yet to change
    it, and then nothing is derived from it. A value that is its column's in `kept` is not tested
    against the column's domain again.
    """
    columns = [Column.new(each.name, each.type, None, each.collation) for each in table.columns]
    row = tuple(map(Ref, columns))
    given: list[Binding] = []
    generated: list[Binding] = []
    for attribute, column, value in zip(table.columns, columns, values, strict=True):
        if attribute.generated and is_provisional:
            given.append(Binding(column, null(attribute.type)))
        elif attribute.generated:
            result = expression_over(attribute.generated, table, row, attribute.type, context)
            generated.append(Binding(column, within(attribute.type, result, context)))
        elif attribute.type.has_domain and not (
            kept and kept[table.columns.index(attribute)] == value
        ):
            given.append(Binding(column, within(attribute.type, value, context)))
        else:
            given.append(Binding(column, value))
    # PostgreSQL tries the checks in the order of their names.
    conditions = [
        Binding(
            Column.new(each.name, BOOL), expression_over(each.condition, table, row, BOOL, context)
        )
        for each in sorted(table.checks, key=lambda each: each.name)
        if each.enforced and not is_provisional
    ]
    checks = tuple(CheckResult(each.column.name, Ref(each.column)) for each in conditions)
    return NewRow(row, checks, (shared, given), (generated, conditions))


def after_triggers(
    table: Table, source: Plan, values: Sequence[Expr], context: Context
) -> tuple[Plan, Sequence[Expr]]:
    """The rows that the table's BEFORE INSERT triggers make of those with `values`."""
    first = trigger_function(table.triggers[0], context.resolver.catalog.object)
    function = before_insert(table, first)
    given = (
        null(it.type) if it.generated else value
        for it, value in zip(table.columns, values, strict=True)
    )
    row = Call(builtin("$row"), tuple(given), function.result)
    result = Binding(Column.new("new", function.result), Call(function, (row,), function.result))
    new = Ref(result.column)
    return Filter(extended(source, [result]), is_not_null(new)), fields_of(new)


def passing(plan: Plan, checks: Sequence[Expr]) -> Plan:
    """`plan`, failing at a row that one of row security's `checks` refuses."""
    return Filter(plan, conjunction(checks)) if checks else plan
