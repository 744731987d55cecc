"""Aggregates with WITHIN GROUP: percentiles, the mode, and the rank of a hypothetical row."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from ..codecs import codec
from ..codecs.arrays import write_arrays
from ..columns import Chunk
from ..datum import Array, Datum, Interval
from ..errors import SqlError, SqlState
from ..floats import render_float
from ..kernels import Numbers, concatenated, from_numpy, taken, to_numpy
from ..runs import Runs, changes
from ..temporal import intervals
from ..types import ANY, ANYARRAY, ANYELEMENT, BPCHAR, FLOAT8, INT8, INTERVAL, Type, array_of
from .declare import CallSite, ordered_set


class _Percentile(NamedTuple):
    """A way to find the value at a fraction of the sorted values."""

    of_values: Callable[[float, Sequence[Any]], Datum]
    of_runs: Callable[[float, Runs, Chunk], Chunk]

    def declare(self, name: str, ordered: Type) -> None:
        """Declare the overloads for one fraction and for an array of them."""
        many = ANYARRAY if ordered is ANYELEMENT else array_of(ordered)
        declare = partial(ordered_set, name, direct_count=1, contextual=True)
        declare([FLOAT8, ordered], ordered, kernel=self._runs_at_one)(self._at_one)
        declare([array_of(FLOAT8), ordered], many, kernel=self._runs_at_each)(self._at_each)

    def _at_one(self, site: CallSite, fraction: Any, values: Sequence[Datum]) -> Datum:
        if fraction is None:
            return None
        if not _is_fraction(fraction):
            message = f"percentile value {render_float(fraction, FLOAT8)} is not between 0 and 1"
            raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, message)
        return self.of_values(fraction, values) if values else None

    def _at_each(self, site: CallSite, fractions: Array | None, values: Sequence[Datum]) -> Datum:
        if fractions is None or not values:
            return None
        elements = tuple(self._at_one(site, each, values) for each in fractions.elements)
        return replace(fractions, elements=elements)

    def _runs_at_one(
        self, site: CallSite, runs: Runs, fraction: Any, values: Chunk
    ) -> Chunk | None:
        if not _is_fraction(fraction):
            return None
        return _padded(site, self.of_runs(fraction, runs, values))

    def _runs_at_each(
        self, site: CallSite, runs: Runs, fractions: Array | None, values: Chunk
    ) -> Chunk | None:
        if fractions is None or fractions.lower_bounds != (1,):
            return None
        wanted = list[Any](fractions.elements)
        if not all(map(_is_fraction, wanted)):
            return None
        render = codec(site.argument_types[-1]).render_column
        texts = concatenated([render(self.of_runs(each, runs, values)) for each in wanted])
        by_run = np.arange(len(texts)).reshape(len(wanted), -1).T.ravel()
        return write_arrays(Runs(np.full(len(runs), len(wanted))), taken(texts, by_run))


def _padded(site: CallSite, picked: Chunk) -> Chunk:
    """The result has no modifier, so a char(n) must bring its padding along."""
    type = site.argument_types[-1]
    return codec(type).render_column(picked) if type.is_a(BPCHAR) else picked


def _is_fraction(fraction: float | None) -> bool:
    return fraction is not None and 0 <= fraction <= 1


def _discrete(fraction: float, values: Sequence[Datum]) -> Datum:
    return values[max(math.ceil(fraction * len(values)) - 1, 0)]


def _discrete_runs(fraction: float, runs: Runs, values: Chunk) -> Chunk:
    places = np.maximum(np.ceil(fraction * runs.lengths).astype(np.int64) - 1, 0)
    return taken(values, runs.starts + places)


def _continuous(between: Callable[..., Datum], fraction: float, values: Sequence[Datum]) -> Datum:
    place = fraction * (len(values) - 1)
    return between(values[math.floor(place)], values[math.ceil(place)], place % 1)


def _neighbours(fraction: float, runs: Runs, values: Chunk) -> tuple[Chunk, Chunk, Numbers]:
    """For each run, the values on either side of `fraction`, and how far it lies between them."""
    places = fraction * (runs.lengths - 1)
    below, above = (runs.starts + to(places).astype(np.int64) for to in (np.floor, np.ceil))
    return taken(values, below), taken(values, above), places % 1


def _between_floats(below: float, above: float, share: float) -> float:
    return below + share * (above - below) if share else below


def _float_runs(fraction: float, runs: Runs, values: Chunk) -> Chunk:
    lower, upper, shares = _neighbours(fraction, runs, values)
    below, above = to_numpy(lower), to_numpy(upper)
    with np.errstate(all="ignore"):
        return from_numpy(np.where(shares > 0, below + shares * (above - below), below))


def _between_intervals(below: Any, above: Any, share: float) -> Interval:
    if not share:
        return below
    return intervals.add(intervals.multiply(intervals.subtract(above, below), share), below)


def _interval_runs(fraction: float, runs: Runs, values: Chunk) -> Chunk:
    below, above, shares = _neighbours(fraction, runs, values)
    read = codec(INTERVAL).from_column
    results = map(_between_intervals, read(below), read(above), shares.tolist())
    return codec(INTERVAL).to_column(list(results))


_Percentile(_discrete, _discrete_runs).declare("percentile_disc", ANYELEMENT)
_Percentile(partial(_continuous, _between_floats), _float_runs).declare("percentile_cont", FLOAT8)
_Percentile(partial(_continuous, _between_intervals), _interval_runs).declare(
    "percentile_cont", INTERVAL
)


def _modes(site: CallSite, runs: Runs, values: Chunk) -> Chunk:
    keys = codec(site.result_type).key_column(values)
    starts = np.flatnonzero(runs.firsts() | changes(keys))
    counts, owners = np.diff(starts, append=len(values)), runs.numbers[starts]
    commonest_first = np.lexsort((-counts, owners))
    picks = starts[commonest_first[np.searchsorted(starts, runs.starts)]]
    return _padded(site, taken(values, picks))


@ordered_set("mode", [ANYELEMENT], ANYELEMENT, can_fail=False, contextual=True, kernel=_modes)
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
