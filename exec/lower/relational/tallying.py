"""Counts, sums, averages and extremes of integers, computed on the morsels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import cast

import numpy as np

from ....planner.plan.expressions import AggregateCall, Column
from ....planner.plan.operators import Aggregate
from ....values.kernels import Numbers
from ....values.types import INT4
from ..engine import Engine
from ..morsels.blocks import Block, Field
from ..morsels.feed import Feed
from ..morsels.groups import Key, Measure, grouped
from ..morsels.strips import chunk_of
from ..scalar.keys import is_own_key
from ..scalar.value import Value
from .results import Results, is_reducible, is_summed, reduced_from
from .rows import Rows, rows_from
from .sieve import is_null

_ROWS = Measure(np.add, None)


def tally(
    node: Aggregate,
    calls: Mapping[Column, AggregateCall],
    rows: Rows,
    columns: Sequence[Column],
    engine: Engine,
) -> Rows | None:
    """`columns` has the keys, and then the arguments of each call."""
    if rows.feed is None or any(it.filter or it.order or it.arguments[1:] for it in calls.values()):
        return None
    remaining = (rows.values[each] for each in columns)
    key_values = [next(remaining) for _ in node.keys]
    arguments = [next(remaining) if call.arguments else None for call in calls.values()]
    keys = [_key(value, rows.feed) for value in key_values if value.name]
    measures = _Measures(rows.feed, rows.most)
    plans = [measures.plan(call, it) for call, it in zip(calls.values(), arguments, strict=True)]
    sets = node.grouping_sets or [range(len(keys))]
    if None in keys or None in plans or (node.grouping_sets and len(keys) < len(key_values)):
        return None
    if key_values and not keys:
        return None
    keys = cast(list[Key], keys)
    if not all(sets):
        measures.wanted[_ROWS] = None  # The sum of no rows is NULL.
    groups = grouped(rows.feed, keys, sets, list(measures.wanted), measures.distinct)
    if groups is None:
        return None

    results, totals = Results(engine), dict(zip(measures.wanted, groups.measures, strict=True))
    chunks = (chunk_of(each, nullable=True) for each in groups.keys)
    values = {
        key.column: results.stored(value, next(chunks)) if value.name else value
        for key, value in zip(node.keys, key_values, strict=True)
    }
    for (column, call), value, plan in zip(calls.items(), arguments, plans, strict=True):
        assert plan is not None
        if plan.total and value:
            reduced = totals[plan.total], totals.get(plan.count)
            values[column] = results.total(call.function.name, value, call.type, *reduced)
        else:
            counts = groups.distinct_counts if call.distinct else totals[plan.count]
            values[column] = results.count(counts)
    if node.set_number:
        numbers = chunk_of(groups.set_numbers.astype(np.int32), nullable=False)
        values[node.set_number] = results.column(INT4, numbers)
    return rows_from(results.vectors, values, len(groups.set_numbers), engine)


def _key(value: Value, feed: Feed) -> Key | None:
    read = feed.fields[value.names[0]]
    is_flat = read.numeric or (read.origin is not None and not read.arrow.num_fields)
    return Key(read, value.bounds) if is_flat and is_own_key(value) else None


@dataclass(frozen=True, slots=True)
class _Plan:
    count: Measure
    """Of the rows in which the argument is not NULL."""
    total: Measure | None = None


@dataclass(slots=True)
class _Measures:
    feed: Feed
    most: int
    wanted: dict[Measure, None] = field(default_factory=dict[Measure, None])
    distinct: Key | None = None
    _known: dict[tuple[str, Field], Measure] = field(
        default_factory=dict[tuple[str, Field], Measure]
    )

    def plan(self, call: AggregateCall, value: Value | None) -> _Plan | None:
        name = call.function.name
        if name == "count" and not call.distinct and (value is None or not value.nullable):
            return self._want(_Plan(_ROWS))
        if value is None or value.name is None:
            return None
        read = self.feed.fields[value.name]
        count = self._measure("count", read) if read.nullable else _ROWS
        if call.distinct:
            key = _key(value, self.feed)
            if name != "count" or key is None or self.distinct not in (None, key):
                return None
            self.distinct = key
            return _Plan(count)
        if name == "count":
            return self._want(_Plan(count))
        if not is_reducible(name, value, call.type, self.most):
            return None
        plan = _Plan(count, self._measure("sum" if is_summed(name) else name, read))
        return self._want(plan, counts=name == "avg" or (name == "sum" and read.nullable))

    def _measure(self, name: str, read: Field) -> Measure:
        def numbers(block: Block) -> Numbers:
            if name == "count":
                return ~is_null(block, read)
            return reduced_from(name, block.numbers(read), nullable=read.nullable)

        reducer = np.add if name in ("count", "sum") else np.maximum
        return self._known.setdefault((name, read), Measure(reducer, numbers))

    def _want(self, plan: _Plan, *, counts: bool = True) -> _Plan:
        self.wanted |= dict.fromkeys(filter(None, [plan.count if counts else None, plan.total]))
        return plan
