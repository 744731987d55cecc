"""Finds rows by a key or an index. A plan that does no more than that needs no operators."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from ...planner.plan import operators as plans
from ...planner.plan.expressions import Literal, Parameter, Ref
from ...planner.plan.lookup import KeyLookup, key_lookup, unwidened
from ...planner.plan.tree import memoized
from ...storage.data import Data
from ...storage.piece import Piece
from ...values.datum import Datum
from ...values.integers import integer_range
from ...values.types import INTEGERS, Type
from .runtime import Runtime


def found_by(lookup: KeyLookup, values: Sequence[Datum], runtime: Runtime) -> Sequence[Piece]:
    table, columns = lookup.table, lookup.key.columns
    is_possible = all(map(_can_hold, [table.column(each).type for each in columns], values))
    return runtime.lookup(table, columns, values) if is_possible else ()


def _can_hold(type: Type, value: Datum) -> bool:
    if isinstance(value, int) and type.is_a(*INTEGERS):
        return value in integer_range(type)
    return value is not None


class PlainLookup(NamedTuple):
    """Some columns of the row whose key is given."""

    lookup: KeyLookup
    values: Sequence[Literal | Parameter]
    attribute_ids: Sequence[int]
    types: Sequence[Type]

    def batches(self, runtime: Runtime) -> list[pa.RecordBatch]:
        given = runtime.parameters
        values = [
            it.value if isinstance(it, Literal) else given[it.number - 1] for it in self.values
        ]
        return [
            batch
            for it in found_by(self.lookup, values, runtime)
            for batch in Data(
                self.types, it.read(self.attribute_ids), it.statistics.row_count
            ).batches()
        ]


@memoized
def plain_lookup(plan: plans.Plan) -> PlainLookup | None:
    columns, node = plan.output, plan
    if isinstance(plan, plans.Project):
        passed = (it.expression for it in plan.bindings if it.expression.type == it.column.type)
        columns, node = [each.column for each in passed if isinstance(each, Ref)], plan.input
    lookup = key_lookup(node) if isinstance(node, plans.Filter) else None
    if not lookup or not lookup.is_whole or len(columns) < len(plan.output):
        return None
    values = [it for it in map(unwidened, lookup.values) if isinstance(it, Literal | Parameter)]
    if len(values) < len(lookup.values):
        return None
    ids = dict(zip(lookup.scan.columns, lookup.scan.attribute_ids, strict=True))
    return PlainLookup(lookup, values, [ids[it] for it in columns], [it.type for it in columns])
