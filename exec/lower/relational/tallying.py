"""Counts, sums, averages and extremes of integers, computed on the morsels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import cast

import numpy as np
import pyarrow as pa
from datafusion import col

from ....planner.plan.expressions import AggregateCall, Column
from ....planner.plan.operators import Aggregate
from ....values.columns import Vector
from ....values.kernels import Numbers
from ....values.types import INT4, INT8, NUMERIC
from ..data import same_form
from ..engine import Engine, new_name
from ..morsels.blocks import Block, Field
from ..morsels.feed import Feed
from ..morsels.groups import Key, Measure, grouped
from ..morsels.strips import DTYPES, chunk_of, null_of, widened
from ..scalar.division import quotients_of
from ..scalar.forms import constant, from_vector, measured
from ..scalar.keys import is_own_key
from ..scalar.value import LIMITS, Bounds, Value
from .rows import Rows, rows_from
from .sieve import is_null

_NULL = null_of(DTYPES[pa.int64()])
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

    result = _Result(engine, dict(zip(measures.wanted, groups.measures, strict=True)))
    strips = iter(groups.keys)
    values = {
        key.column: result.stored(value, chunk_of(next(strips), nullable=True))
        if value.name
        else value
        for key, value in zip(node.keys, key_values, strict=True)
    }
    for (column, call), argument, plan in zip(calls.items(), arguments, plans, strict=True):
        assert plan is not None
        counts = groups.distinct_counts if call.distinct else None
        values[column] = result.of_call(call, argument, plan, counts)
    if node.set_number:
        numbers = chunk_of(groups.set_numbers.astype(np.int32), nullable=False)
        values[node.set_number] = result.stored(constant(0, INT4), numbers)
    return rows_from(result.vectors, values, len(groups.set_numbers), engine)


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
        count = self._measure("count", np.add, read) if read.nullable else _ROWS
        if call.distinct:
            key = _key(value, self.feed)
            if name != "count" or key is None or self.distinct not in (None, key):
                return None
            self.distinct = key
            return _Plan(count)
        if name == "count":
            return self._want(_Plan(count))
        if not read.numeric or value.tag is not None or not same_form(value.type, call.type):
            return None
        if name in ("min", "max"):
            return self._want(_Plan(count, self._measure(name, np.maximum, read)), counts=False)
        fits = value.bounds.times(Bounds(0, self.most)).magnitude <= LIMITS[pa.int64()].high
        if name in ("sum", "avg") and fits and call.type.is_a(NUMERIC, INT8):
            plan = _Plan(count, self._measure("sum", np.add, read))
            return self._want(plan, counts=name == "avg" or read.nullable)
        return None

    def _measure(self, name: str, reducer: np.ufunc, read: Field) -> Measure:
        return self._known.setdefault((name, read), Measure(reducer, partial(_INPUTS[name], read)))

    def _want(self, plan: _Plan, *, counts: bool = True) -> _Plan:
        self.wanted |= dict.fromkeys(filter(None, [plan.count if counts else None, plan.total]))
        return plan


def _summed(read: Field, block: Block) -> Numbers:
    numbers = block.numbers(read)
    return numbers * (numbers != null_of(numbers)) if read.nullable else numbers


def _maximized(read: Field, block: Block) -> Numbers:
    return widened(block.numbers(read), DTYPES[pa.int64()], nullable=read.nullable)


_INPUTS = {
    "count": lambda read, block: ~is_null(block, read),
    "sum": _summed,
    "max": _maximized,
    # Negated, NULL stays what it is: below all else.
    "min": lambda read, block: -_maximized(read, block),
}


@dataclass(slots=True)
class _Result:
    engine: Engine
    measures: Mapping[Measure, Numbers]
    vectors: dict[str, Vector] = field(default_factory=dict[str, Vector])

    def stored(self, like: Value, vector: Vector) -> Value:
        name = new_name()
        self.vectors[name] = vector
        return measured(replace(like.stored_as(name), arrow=vector.type), vector)

    def of_call(
        self, call: AggregateCall, argument: Value | None, plan: _Plan, counts: Numbers | None
    ) -> Value:
        counts = self.measures.get(plan.count) if counts is None else counts
        if plan.total is None or argument is None:
            assert counts is not None
            return self._count(counts)
        name, totals = call.function.name, self.measures[plan.total]
        if name == "min":
            totals = -totals
        elif name != "max" and counts is not None:
            totals = np.where(counts > 0, totals, _NULL)
        vector = chunk_of(totals, nullable=True)
        if argument.dictionary is not None:
            vector = vector.cast(argument.arrow)
        total = self.stored(replace(argument, type=call.type), vector)
        if name != "avg":
            return total
        assert counts is not None
        operands = total, self._count(np.maximum(counts, 1))
        column = quotients_of(self.engine, operands, [self.vectors[it.names[0]] for it in operands])
        value, stored = from_vector(new_name(), NUMERIC, column)
        self.vectors |= stored
        return value

    def _count(self, counts: Numbers) -> Value:
        return self.stored(Value(col("count"), INT8, pa.int64(), scale=0), pa.array(counts))
