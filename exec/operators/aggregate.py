"""Opens an aggregate: from a table's summaries, by interpreting, by hashing or by sorting."""

from collections.abc import Sequence

from ...native.registers import Int
from ...planner.physical import HashAggregate
from ...planner.plan import operators as plans
from ...planner.plan.evaluate import Row
from ...planner.plan.expressions import AggregateCall, Ref
from ...planner.plan.properties import is_volatile
from ...storage.piece import Piece
from ...storage.table_view import StoredPiece
from ...values.compiled.forms import general_form
from ...values.datum import Datum
from ...values.functions import overloads
from . import interpreter
from .execution import Demand, PlanExecution, Rows, Stream
from .group_aggregate import group_aggregate, sorting
from .hash_aggregate import hash_aggregate, hashing
from .streams import from_rows, is_few, prepared, rows_of


def aggregate(node: plans.Aggregate, execution: PlanExecution, demand: Demand) -> Stream:
    if not node.output and not node.grouping_sets and not is_volatile(node.input):
        yield Rows([()], 1)  # As for a HAVING without aggregates, nothing need be read.
        return
    passed = {it.column: it.expression.column for it in node.keys if isinstance(it.expression, Ref)}
    filters = [(passed[it], table) for it, table in demand.filters if it in passed]
    columns = node.input.output
    parts = list(execution.open(node.input, Demand(filters=() if node.grouping_sets else filters)))
    if not is_few(*parts):
        if (row := _from_summaries(node, execution)) is not None:
            yield Rows([row], 1)
            return
        is_hashed = isinstance(node, HashAggregate)
        inputs = (hashing if is_hashed else sorting)(node).grouping.inputs
        pipelines = prepared(parts, columns, inputs, execution)
        if groups := (hash_aggregate if is_hashed else group_aggregate)(node, pipelines, execution):
            yield from groups
            return
        parts = []
    rows = interpreter.aggregate(node, rows_of(parts, columns, execution), execution)
    yield from from_rows(rows, node.output, execution, demand)


def _from_summaries(node: plans.Aggregate, execution: PlanExecution) -> Row | None:
    """The one row, if it only counts a whole table's rows or wants their least and greatest."""
    scan = node.input
    if node.keys or node.grouping_sets or not isinstance(scan, plans.Scan):
        return None
    pieces = execution.runtime.pieces(scan.relation)
    row = [_summarized(each, scan, pieces) for each in node.parts(AggregateCall)]
    if None in row:
        return None
    if execution.profile:
        execution.profile.of(scan).rows += sum(each.statistics.row_count for each in pieces)
    return row


def _summarized(call: AggregateCall, scan: plans.Scan, pieces: Sequence[Piece]) -> Datum:
    name, count = call.function.name, sum(each.statistics.row_count for each in pieces)
    if call.filter or call.distinct or call.function not in overloads(name):
        return None
    if name == "count" and not call.arguments:
        return count
    argument = call.arguments[0] if name in ("count", "min", "max") else None
    if not isinstance(argument, Ref) or argument.column not in scan.columns:
        return None
    # The summary of a segment still covers the rows that were deleted from it.
    if not all(isinstance(it, StoredPiece) and not it.has_deletes for it in pieces):
        return None
    attribute_id = scan.attribute_ids[scan.columns.index(argument.column)]
    known = [each.statistics.columns.get(attribute_id) for each in pieces]
    if name == "count":
        return count - sum(each.null_count for each in known if each) if all(known) else None
    ends = [each and (each.minimum if name == "min" else each.maximum) for each in known]
    numbers = [each for each in ends if isinstance(each, int)]
    if general_form(argument.type).kind is not Int or len(numbers) < len(ends):
        return None
    return min(numbers) if name == "min" else max(numbers)
