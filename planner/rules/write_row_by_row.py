"""Has a write store each row before it computes the next, where a function could tell.

In PostgreSQL a volatile function sees what the statement that calls it has written so far. A write
here takes its rows in batches, which is the same unless such a function uses the table, or a
trigger or RETURNING asks a sequence for the number that its row took.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...catalog.inheritance import ancestry_of, family_of
from ...catalog.objects import Routine, Table, Timing
from ...catalog.reader import CatalogReader
from ...catalog.routines import routine_of, trigger_function
from ...values.volatility import Volatility
from ..bodies import may_call, may_use_table, reached_from
from ..facts import Facts
from ..parse.syntax import Name
from ..plan.build import selected
from ..plan.expressions import Call
from ..plan.operators import ONE_ROW, Filter, Join, JoinKind, Plan, Project, ProjectSet, Write
from ..plan.properties import (
    calls_routine,
    computed_by,
    free_columns,
    is_builtin_call,
    is_sequence_call,
    is_volatile,
    node_kinds,
)
from ..plan.tree import bottom_up, descendants
from .declare import rule
from .isolate_routine_calls import computed_in_turn

_LAST_NUMBER = ("currval", "lastval")


@rule(Plan, essential=True)
def write_row_by_row(plan: Plan, facts: Facts) -> Plan | None:
    """Write each row before computing the next, if a volatile function may use the table."""

    def visit(node: Plan, readers: tuple[Plan, ...]) -> Plan:
        if Write not in node_kinds(node):
            return node
        if isinstance(node, Write) and facts.row_bound(node.input) not in (0, 1):
            node = _paced(node, readers, facts.catalog)
        readers = (*readers, node) if isinstance(node, Project | ProjectSet | Filter) else ()
        return node.map_parts(Plan, lambda each: visit(each, readers))

    return visit(plan, ())


def _paced(write: Write, readers: Sequence[Plan], catalog: CatalogReader) -> Write:
    """The `readers` get each row as soon as it is written."""
    input = write.input
    if is_volatile(input) and _asks_for_last_number(write, readers, catalog):
        input = bottom_up(input, Plan, _numbering_singly)
    elif not _may_see_earlier_rows(write, readers, catalog):
        return write
    input = bottom_up(input, Plan, _streaming) if write.on_conflict else input
    return replace(write, input=input, is_row_by_row=True)


def _asks_for_last_number(write: Write, readers: Sequence[Plan], catalog: CatalogReader) -> bool:
    if any(is_builtin_call(each, *_LAST_NUMBER) for each in computed_by(readers)):
        return True
    tables = family_of(write.table, catalog)
    fired = {it.oid: it for each in tables for it in _fired_before(each, catalog)}.values()
    return any(may_call(each, _LAST_NUMBER, catalog) for each in (*_called_by(readers), *fired))


def _may_see_earlier_rows(write: Write, readers: Sequence[Plan], catalog: CatalogReader) -> bool:
    called = [*_called_for_each_row(write, catalog), *_called_by(readers)]
    if not called:
        return False
    table = write.table
    kin = {each.name for each in (*ancestry_of(table, catalog), *family_of(table, catalog))}

    def is_meant(name: Name) -> bool:
        """A view may read the table, and so may whatever another search path finds."""
        found = catalog.relation(name)
        return name[-1] in kin or not isinstance(found, Table) or found.is_incremental

    reached = (it for each in called for it in reached_from(each, catalog))
    volatile = (each for each in reached if each.volatility is Volatility.VOLATILE)
    return any(may_use_table(each, is_meant, catalog) for each in volatile)


def _called_for_each_row(write: Write, catalog: CatalogReader) -> list[Routine]:
    """A function in FROM that reads no row is done before the first row is written."""
    operators = descendants(write.input, Plan) if calls_routine(write.input) else ()
    called = _called_by(it for it in operators if ONE_ROW not in it.inputs or free_columns(it))
    # An upsert's plan also fires the triggers before an insert.
    return called + _fired_before(write.table, catalog) if write.on_conflict and called else called


def _fired_before(table: Table, catalog: CatalogReader) -> list[Routine]:
    """An INSTEAD OF trigger counts, as it too runs before the next row is computed."""
    before = (it for it in table.triggers if it.for_each_row and it.timing is not Timing.AFTER)
    return [trigger_function(each, catalog.object) for each in before]


def _called_by(operators: Iterable[Plan]) -> list[Routine]:
    functions = (each.function for each in computed_by(operators) if isinstance(each, Call))
    return [it for each in functions if (it := routine_of(each))]


def _numbering_singly(node: Plan) -> Plan:
    if isinstance(node, Project) and any(map(is_sequence_call, computed_by([node]))):
        return computed_in_turn(node)
    return node


def _streaming(node: Plan) -> Plan:
    """An upsert's new rows must stream past the stored ones, and so be its join's left input."""
    match node:
        case Join(JoinKind.RIGHT, stored, new) if calls_routine(new) or is_volatile(new):
            return selected(Join(JoinKind.LEFT, new, stored, node.condition), node.output)
        case _:
            return node
