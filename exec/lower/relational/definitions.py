"""Applies an aggregate's Python definition to the rows of one group or frame."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ....planner.plan.evaluate import Row
from ....planner.plan.expressions import AggregateCall, WindowCall
from ....values.codecs import Key, codec
from ....values.datum import Datum
from ....values.environment import Environment
from ....values.functions.declare import CallSite, Kind
from ....values.types import Type


class RowOrder(NamedTuple):
    position: int
    type: Type
    descending: bool = False
    nulls_first: bool = False


def sort_rows(rows: list[Row], order: Sequence[RowOrder]) -> None:
    for each in reversed(order):
        rows.sort(key=_sort_key(each), reverse=each.descending)


def _sort_key(order: RowOrder) -> Callable[[Row], tuple[int, Key]]:
    key, position = codec(order.type).key, order.position
    null = (-1 if order.nulls_first != order.descending else 1, 0)
    return lambda row: null if row[position] is None else (0, key(row[position]))


def distinct_rows(rows: list[Row], order: Sequence[RowOrder]) -> list[Row]:
    """The first of each run of `rows` that are equal in `order`."""
    keys = [_sort_key(each) for each in order]
    firsts: dict[object, Row] = {}
    for row in rows:
        firsts.setdefault(tuple(key(row) for key in keys), row)
    return list(firsts.values())


def aggregator(
    call: AggregateCall | WindowCall, environment: Environment
) -> Callable[[Sequence[Row], Row], Datum]:
    """A function of the rows, which start with the aggregated values, and the direct arguments."""
    function = call.function
    types = [each.type for each in call.arguments]
    width = len(types)
    site = CallSite(environment, tuple(types), call.type)
    if isinstance(call, AggregateCall) and function.kind is Kind.ORDERED_SET:
        width = len(call.order)
        site = CallSite(
            environment,
            (*types, *(key.expression.type for key in call.order)),
            call.type,
            tuple(key.descending for key in call.order),
            tuple(key.nulls_first for key in call.order),
        )
    definition = partial(function.definition, site) if function.contextual else function.definition

    def aggregate(rows: Sequence[Row], direct: Row) -> Datum:
        if function.strict:
            for position in range(width):
                rows = [row for row in rows if row[position] is not None]
        columns = [[row[position] for row in rows] for position in range(width)]
        return definition(*direct, *(columns or [rows]))

    return aggregate
