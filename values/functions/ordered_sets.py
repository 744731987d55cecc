"""Aggregates with WITHIN GROUP: percentiles, the mode, and the rank of a hypothetical row."""

import math
import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, TypeVar, cast

from ...native.registers import Int, Real
from ...native.strings import Builder, Text
from ..casts.lookup import compiled_printer
from ..casts.numbers import print_float
from ..codecs import codec
from ..compiled.forms import Value, chosen, provided
from ..compiled.site import Partial, Site, SiteFacts
from ..compiled.states import Sorted
from ..datum import Array, Datum, Interval
from ..errors import SqlError, SqlState
from ..floats import render_float
from ..temporal import intervals
from ..types import (
    ANY,
    ANYARRAY,
    ANYELEMENT,
    FLOAT8,
    FLOATS,
    INT8,
    INTEGERS,
    INTERVAL,
    NUMERIC,
    Type,
    array_of,
)
from .declare import CallSite, ordered_set

Number = TypeVar("Number", float, Real)

_MOST_UNROLLED = 32
"""Fractions in an array, where each has code of its own."""


class _Percentile(NamedTuple):
    """A way to find the value at a fraction of the sorted values, of which there are some."""

    definition: Callable[[float, Sequence[Any]], Datum]
    form: Callable[[Site, Real, Sorted], Value]

    def declare(self, name: str, ordered: Type) -> None:
        """Declare the overloads for one fraction and for an array of them."""
        many = ANYARRAY if ordered is ANYELEMENT else array_of(ordered)
        declare = partial(ordered_set, name, direct_count=1, contextual=True)
        declare([FLOAT8, ordered], ordered, compiled=self._one_form)(self._at_one)
        compiled = Partial(_has_plain_fractions, self._array_form)
        declare([array_of(FLOAT8), ordered], many, compiled=compiled)(self._at_each)

    def _at_one(self, site: CallSite, fraction: Any, values: Sequence[Datum]) -> Datum:
        if fraction is None:
            return None
        _check_fraction(fraction)
        return self.definition(fraction, values) if values else None

    def _at_each(self, site: CallSite, fractions: Array | None, values: Sequence[Datum]) -> Datum:
        if fractions is None or not values:
            return None
        elements = tuple(self._at_one(site, each, values) for each in fractions.elements)
        return replace(fractions, elements=elements)

    def _one_form(self, site: Site, values: Sorted, fraction: Value) -> Value:
        site.null_if(fraction.null)
        with site.code.when(~((fraction.data >= 0.0) & (fraction.data <= 1.0)), rarely=True):
            site.interpret(_check_fraction, FLOAT8, fraction)
        site.null_if(values.count == 0)
        return self.form(site, fraction.data, values)

    def _array_form(self, site: Site, values: Sorted, _: Value) -> Value | Text:
        code, fractions = site.code, cast(Array, site.known(0)).elements
        table = site.constant(struct.pack(f"{len(fractions)}d", *fractions))
        site.null_if(values.count == 0)

        def pick(at: Int | int) -> Value:
            return self.form(site, (table + at * 8).load_real(), values)

        if (printer := _number_printer(site)) is None:
            picks = map(pick, range(len(fractions)))
            return site.interpret(lambda *given: Array.of(given), site.result, *picks)
        array = Builder.new(code)
        with code.count(0, len(fractions)) as at:
            array.append_byte((at == 0).pick(ord("{"), ord(",")))
            array.append(printer(site, pick(at).data))
        array.append(b"}")
        return array.text()


def _check_fraction(fraction: float) -> None:
    if not 0 <= fraction <= 1:
        message = f"percentile value {render_float(fraction, FLOAT8)} is not between 0 and 1"
        raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, message)


def _has_plain_fractions(facts: SiteFacts) -> bool:
    fractions = facts.known(0)
    return (
        isinstance(fractions, Array)
        and fractions.lower_bounds == (1,)
        and all(isinstance(each, float) and 0 <= each <= 1 for each in fractions.elements)
        and (len(fractions.elements) <= _MOST_UNROLLED or _number_printer(facts) is not None)
    )


def _number_printer(facts: SiteFacts) -> Callable[..., Text] | None:
    """An array holds a number as its exact text, which needs no quotes."""
    type = facts.types[-1]
    if type.is_a(*FLOATS):
        return partial(print_float, type=type)
    return compiled_printer(type, facts) if type.is_a(*INTEGERS, NUMERIC) else None


def _discrete(fraction: float, values: Sequence[Datum]) -> Datum:
    return values[max(math.ceil(fraction * len(values)) - 1, 0)]


def _discrete_form(site: Site, fraction: Real, values: Sorted) -> Value:
    place = (fraction * values.count.as_real()).apply("llvm.ceil.f64").truncated()
    return values.value((place - 1).max(0))


def _continuous(between: Callable[..., Datum], fraction: float, values: Sequence[Datum]) -> Datum:
    place = fraction * (len(values) - 1)
    below, share = values[math.floor(place)], place % 1
    return between(below, values[math.ceil(place)], share) if share else below


def _continuous_form(site: Site, fraction: Real, values: Sorted) -> Value:
    place = fraction * (values.count - 1).as_real()
    first = place.truncated()
    below, share = values.value(first), place - first.as_real()

    def between() -> Value:
        above = values.value(first + 1)
        if below.type.is_a(FLOAT8):
            return Value.of(FLOAT8, _between_floats(below.data, above.data, share))
        return site.interpret(_between_intervals, INTERVAL, below, above, Value.of(FLOAT8, share))

    is_between = share > 0.0
    return chosen(below.type.plain, [(is_between, provided(is_between, between))], below)


def _between_floats(below: Number, above: Number, share: Number) -> Number:
    return below + share * (above - below)


def _between_intervals(below: Interval, above: Interval, share: float) -> Interval:
    return intervals.add(intervals.multiply(intervals.subtract(above, below), share), below)


_Percentile(_discrete, _discrete_form).declare("percentile_disc", ANYELEMENT)
for each, between in {FLOAT8: _between_floats, INTERVAL: _between_intervals}.items():
    _Percentile(partial(_continuous, between), _continuous_form).declare("percentile_cont", each)


def _mode_form(site: Site, values: Sorted) -> Value:
    code = site.code
    site.null_if(values.count == 0)
    start, best, most = code.variable(0), code.variable(0), code.variable(0)
    with code.count(1, values.count) as at:
        start.value = values.differs(at).pick(at, start.value)
        with code.when(at - start.value > most.value):
            best.value, most.value = start.value, at - start.value
    return values.value(best.value)


@ordered_set("mode", [ANYELEMENT], ANYELEMENT, can_fail=False, contextual=True, compiled=_mode_form)
def mode(site: CallSite, values: Sequence[Datum]) -> Datum:
    runs = groupby(values, codec(site.argument_types[-1], site.environment).key)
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
