"""Builds one of DataFusion's aggregate operators: its keys and its calls."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import pyarrow as pa
from datafusion import Expr, col

from ....planner.plan.expressions import Column
from ..engine import Engine, case, cast, df, literal, new_name
from ..scalar import exact
from ..scalar.forms import width_for
from ..scalar.keys import is_own_key, key_of
from ..scalar.value import LIMITS, Bounds, Value
from .rows import Rows, opaque, rows_from

PACK_FROM = 100_000
"""For fewer rows, planning the packed key takes longer than it saves."""


@dataclass(slots=True)
class Groups:
    """The `Reducer` of one GROUP BY."""

    engine: Engine
    most: int
    slides: bool = False
    keys: dict[str, Expr] = field(default_factory=dict[str, Expr])
    calls: dict[str, tuple[str, Expr]] = field(default_factory=dict[str, tuple[str, Expr]])

    def add(self, call: Expr) -> Expr:
        name, _ = self.calls.setdefault(call.canonical_name(), (new_name(), call))
        return col(name)

    def apply(self, name: str, argument: Expr, *, distinct: bool = False) -> Expr:
        call: Any = getattr(df, name)(argument)
        return self.add(call.distinct().build() if distinct else call)

    def first(self, argument: Expr, present: Expr, key: Expr | None, descending: bool) -> Expr:
        order = None if key is None else [key.sort(not descending, False)]
        return self.add(df.first_value(argument, filter=present, order_by=order))

    def group_by(self, values: Sequence[Value], shown: Expr | None = None) -> list[Value]:
        """Group by `values`, and give the values that stand for each group.

        Where equal values differ in form, they are taken from a row for which `shown` holds.
        """
        packable = _packable(values) if self.most >= PACK_FROM else []
        packed = self._pack(packable) if len(packable) > 1 else {}
        return [packed.get(value) or self._group_by(value, shown) for value in values]

    def _group_by(self, value: Value, shown: Expr | None) -> Value:
        if value.constant is not None:
            return value
        key = key_of(self.engine, value)
        name = key.name or new_name()
        self.keys[name] = key.aliased(name)[name]
        if is_own_key(value):
            return value.stored_as(name)
        firsts = (df.first_value(expr, filter=shown) for expr, _ in value.parts)
        return value.computed(*map(self.add, firsts))

    def _pack(self, values: Sequence[Value]) -> dict[Value, Value]:
        """Group by one integer that has `values` as its digits: hashing it is much cheaper."""
        name, place = new_name(), 1
        combinations = reduce(operator.mul, map(_digit_count, values))
        reach = Bounds(0, combinations).hull(*(each.bounds for each in values))
        arrow = width_for(reach) or pa.int64()
        terms: list[Expr] = []
        unpacked: dict[Value, Value] = {}
        for value in values:
            count = _digit_count(value)
            low, null = literal(value.bounds.low, arrow), literal(count - 1, arrow)
            digit = exact.as_width(value, arrow)
            digit = digit - low if value.bounds.low else digit
            if value.nullable:
                digit = case([(value.expr.is_null(), null)], digit)
            terms.append(digit * literal(place, arrow) if place > 1 else digit)

            digit = col(name) / literal(place, arrow) % literal(count, arrow)
            restored = case([(digit != null, digit + low)]) if value.nullable else digit + low
            unpacked[value] = replace(value, expr=cast(restored, value.arrow), name=None)
            place *= count
        self.keys[name] = reduce(Expr.__add__, terms).alias(name)
        return unpacked

    def finish(self, rows: Rows, values: dict[Column, Value], *, keyed: bool) -> Rows:
        """`rows` grouped, with `values`. Without a key, even no rows are one group."""
        size = None if self.keys else self.apply("count", literal(1, pa.int64()))
        calls = [call.alias(name) for name, call in self.calls.values()]
        frame = rows.frame
        if size is not None and any("FILTER" in call for call in self.calls):
            # Looking for a total to answer from statistics, DataFusion passes a filtered one by and
            # takes the next one down for it. A join ends that search.
            frame = rows_from({}, {}, 1, self.engine).frame.join_on(frame)
        frame = frame.aggregate(list(self.keys.values()), calls)
        if size is None:
            return Rows(frame, {}, rows.most, rows.parallel).project(values)
        group = Rows(frame, {}, 1, rows.parallel)
        if keyed:
            group = group.where(size > literal(0, pa.int64()))
        totals = {
            column: each if each.constant else opaque(each) for column, each in values.items()
        }
        return group.project(totals)


def _digit_count(value: Value) -> int:
    return value.bounds.high - value.bounds.low + 1 + value.nullable


def _packable(values: Sequence[Value]) -> list[Value]:
    """As many of the integer keys as fit into 64 bits together."""
    limits = LIMITS[pa.int64()]
    integers = [
        each
        for each in dict.fromkeys(values)
        if each.is_integer and each.tag is None and not each.constant and each.bounds.within(limits)
    ]
    chosen: list[Value] = []
    combinations = 1
    for value in sorted(integers, key=_digit_count):
        combinations *= _digit_count(value)
        if combinations <= limits.high:
            chosen.append(value)
    return chosen
