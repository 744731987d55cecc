"""Has a write store each row before it computes the next, where a function could tell.

In PostgreSQL a volatile function sees what the statement that calls it has written so far. A write
here takes its rows in batches, which is the same unless such a function uses the table.
"""

from dataclasses import replace

from ...catalog.inheritance import ancestry_of, family_of
from ...catalog.objects import Routine, Table
from ...catalog.reader import CatalogReader
from ...catalog.routines import routine_of, trigger_function
from ...values.volatility import Volatility
from ..bodies import may_use_table, reached_from
from ..facts import Facts
from ..parse.syntax import Name
from ..plan.build import selected
from ..plan.expressions import Call, Expr
from ..plan.operators import ONE_ROW, Join, JoinKind, Plan, Write
from ..plan.properties import calls_routine, free_columns, node_kinds
from ..plan.tree import bottom_up, descendants
from .declare import rule


@rule(Plan, essential=True)
def write_row_by_row(plan: Plan, facts: Facts) -> Plan | None:
    """Write each row before computing the next, if a volatile function may use the table."""

    def visit(node: Plan) -> Plan:
        if not isinstance(node, Write) or facts.row_bound(node.input) in (0, 1):
            return node
        if not _may_see_earlier_rows(node, facts.catalog):
            return node
        input = bottom_up(node.input, Plan, _streaming) if node.on_conflict else node.input
        return replace(node, input=input, is_row_by_row=True)

    may_apply = Write in node_kinds(plan) and calls_routine(plan)
    return bottom_up(plan, Plan, visit) if may_apply else None


def _may_see_earlier_rows(write: Write, catalog: CatalogReader) -> bool:
    table = write.table
    kin = {each.name for each in (*ancestry_of(table, catalog), *family_of(table, catalog))}

    def is_meant(name: Name) -> bool:
        """A view may read the table, and so may whatever another search path finds."""
        found = catalog.relation(name)
        return name[-1] in kin or not isinstance(found, Table) or found.is_incremental

    called = _called_for_each_row(write, catalog)
    reached = (it for each in called for it in reached_from(each, catalog))
    volatile = (each for each in reached if each.volatility is Volatility.VOLATILE)
    return any(may_use_table(each, is_meant, catalog) for each in volatile)


def _called_for_each_row(write: Write, catalog: CatalogReader) -> list[Routine]:
    """A function in FROM that reads no row is done before the first row is written."""
    operators = descendants(write.input, Plan)
    per_row = (each for each in operators if ONE_ROW not in each.inputs or free_columns(each))
    parts = (it for each in per_row for top in each.expressions for it in descendants(top, Expr))
    called = [it for each in parts if isinstance(each, Call) and (it := routine_of(each.function))]
    # An upsert's plan also fires the triggers before an insert.
    triggers = write.table.triggers if write.on_conflict and called else ()
    before = (each for each in triggers if each.is_before and each.for_each_row)
    return [*called, *(trigger_function(each, catalog.object) for each in before)]


def _streaming(node: Plan) -> Plan:
    """An upsert's new rows must stream past the stored ones, and so be its join's left input."""
    if isinstance(node, Join) and node.kind is JoinKind.RIGHT and calls_routine(node.right):
        return selected(Join(JoinKind.LEFT, node.right, node.left, node.condition), node.output)
    return node
