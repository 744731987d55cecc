"""Aggregates with WITHIN GROUP: percentiles, the mode, and the rank of a hypothetical row."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

from ..codecs import codec
from ..datum import Array, Datum, Interval
from ..errors import SqlError, SqlState
from ..floats import render_float
from ..temporal import intervals
from ..types import ANY, ANYARRAY, ANYELEMENT, FLOAT8, INT8, INTERVAL, Type, array_of
from .declare import CallSite, ordered_set

Percentile = Callable[[float, Sequence[Any]], Datum]


def _declare_percentile(name: str, ordered: Type, percentile: Percentile) -> None:
    """Declare the overloads for one fraction and for an array of them."""
    many = ANYARRAY if ordered is ANYELEMENT else array_of(ordered)
    ordered_set(name, [FLOAT8, ordered], ordered, direct_count=1)(partial(_at_one, percentile))
    ordered_set(name, [array_of(FLOAT8), ordered], many, direct_count=1)(
        partial(_at_each, percentile)
    )


def _at_one(percentile: Percentile, fraction: Any, values: Sequence[Datum]) -> Datum:
    if fraction is None:
        return None
    if not 0 <= fraction <= 1:
        message = f"percentile value {render_float(fraction, FLOAT8)} is not between 0 and 1"
        raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, message)
    return percentile(fraction, values) if values else None


def _at_each(percentile: Percentile, fractions: Array | None, values: Sequence[Datum]) -> Datum:
    if fractions is None or not values:
        return None
    elements = tuple(_at_one(percentile, each, values) for each in fractions.elements)
    return replace(fractions, elements=elements)


def _discrete(fraction: float, values: Sequence[Datum]) -> Datum:
    return values[max(math.ceil(fraction * len(values)) - 1, 0)]


def _continuous(between: Callable[..., Datum], fraction: float, values: Sequence[Datum]) -> Datum:
    place = fraction * (len(values) - 1)
    below, above = values[math.floor(place)], values[math.ceil(place)]
    return between(below, above, place % 1) if place % 1 else below


def _between_floats(below: float, above: float, share: float) -> float:
    return below + share * (above - below)


def _between_intervals(below: Interval, above: Interval, share: float) -> Interval:
    return intervals.add(intervals.multiply(intervals.subtract(above, below), share), below)


_declare_percentile("percentile_disc", ANYELEMENT, _discrete)
_declare_percentile("percentile_cont", FLOAT8, partial(_continuous, _between_floats))
_declare_percentile("percentile_cont", INTERVAL, partial(_continuous, _between_intervals))


@ordered_set("mode", [ANYELEMENT], ANYELEMENT, can_fail=False, contextual=True)
def mode(site: CallSite, values: Sequence[Datum]) -> Datum:
    runs = groupby(values, codec(site.result_type, site.environment).key)
    return max((list(run) for _, run in runs), key=len, default=[None])[0]


class _Hypothesis:
    """The rows of a group, seen from a row that is not among them."""

    def __init__(self, site: CallSite, arguments: Sequence[Any]) -> None:
        width = len(arguments) // 2
        self._site = site
        self._keys = [codec(each, site.environment).key for each in site.argument_types[-width:]]
        self._own = self._key(arguments[:width])
        self.rows = [self._key(row) for row in zip(*arguments[width:], strict=True)]

    def _key(self, row: Sequence[Datum]) -> tuple[Any, ...]:
        return tuple(None if v is None else key(v) for key, v in zip(self._keys, row, strict=True))

    def before(self) -> list[tuple[Any, ...]]:
        return [row for row in self.rows if self._is_before(row)]

    def peer_count(self) -> int:
        return self.rows.count(self._own)

    def _is_before(self, row: tuple[Any, ...]) -> bool:
        order = zip(row, self._own, self._site.descending, self._site.nulls_first, strict=True)
        for theirs, own, descending, nulls_first in order:
            if theirs != own:
                if theirs is None or own is None:
                    return (theirs is None) == nulls_first
                return (theirs < own) != descending
        return False


_HYPOTHETICAL: dict[str, tuple[Type, Callable[[_Hypothesis], float]]] = {
    "rank": (INT8, lambda h: len(h.before()) + 1),
    "dense_rank": (INT8, lambda h: len(set(h.before())) + 1),
    "percent_rank": (FLOAT8, lambda h: len(h.before()) / max(len(h.rows), 1)),
    "cume_dist": (FLOAT8, lambda h: (len(h.before()) + h.peer_count() + 1) / (len(h.rows) + 1)),
}


def _hypothetical(
    measure: Callable[[_Hypothesis], float], site: CallSite, *arguments: Any
) -> float:
    """Takes the row's values, then a list for each of them."""
    return measure(_Hypothesis(site, arguments))


for name, (result, measure) in _HYPOTHETICAL.items():
    ordered_set(
        name,
        [ANY],
        result,
        variadic=True,
        direct_count=1,
        strict=False,
        can_fail=False,
        contextual=True,
    )(partial(_hypothetical, measure))
