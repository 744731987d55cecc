"""The general-purpose aggregates."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, AnyStr, cast

from ...native.registers import Flag, Int
from ...native.strings import Builder
from ..casts import members
from ..codecs import codec
from ..compiled import keys, nested
from ..compiled.forms import Value, chosen, provided
from ..compiled.site import Site, SiteFacts, only_if
from ..compiled.states import MOST_ROWS, AggregateState, MergingState, OneValue
from ..datum import Array, Datum
from ..errors import SqlError, SqlState
from ..sizes import require_room
from ..types import (
    ANY,
    ANYARRAY,
    ANYELEMENT,
    ANYENUM,
    ANYNONARRAY,
    BOOL,
    BPCHAR,
    BYTEA,
    DATE,
    FLOATS,
    INET,
    INT2VECTOR,
    INT8,
    INTEGERS,
    INTERVAL,
    MONEY,
    NUMERIC,
    OID,
    OIDVECTOR,
    RECORD,
    TEXT,
    TID,
    TIME,
    TIMESTAMP,
    TIMESTAMPTZ,
    TIMETZ,
    array_of,
)
from .declare import CallSite, aggregate
from .sort_keys import comparable
from .subscripts import stacked, subscript_error


class Count(MergingState):
    size = 8

    def add(self, site: Site, at: Int, *values: Value) -> None:
        at.store(at.load() + 1)

    def merge(self, site: Site, at: Int, later: Int) -> None:
        at.store(at.load() + later.load())

    def finish(self, site: Site, at: Int) -> Value:
        return Value.of(INT8, at.load().assume(0, MOST_ROWS))


aggregate("count", [], INT8, strict=False, can_fail=False, compiled=Count)(len)
aggregate("count", [ANY], INT8, can_fail=False, compiled=Count)(len)


class _AnyValue(OneValue):
    def replaces(self, site: Site, new: Value, old: Value) -> Flag:
        return new.code.flag(False)


@aggregate("any_value", [ANYELEMENT], ANYELEMENT, can_fail=False, compiled=_AnyValue)
def any_value(values: Sequence[Datum]) -> Datum:
    return values[0] if values else None


def _fold(combine: Callable[[Any, Any], Datum], values: Sequence[Datum]) -> Datum:
    return reduce(combine, values) if values else None


def _extreme(choose: Callable[..., Datum], site: CallSite, values: Sequence[Datum]) -> Datum:
    """Of equal values that print differently, PostgreSQL keeps a number's last."""
    type = site.argument_types[0]
    candidates = values if type.is_a(BPCHAR) else reversed(values)
    return choose(candidates, key=codec(type, site.environment).key, default=None)


class _Extreme(OneValue):
    def replaces(self, site: Site, new: Value, old: Value) -> Flag:
        new, old = comparable(site, new), comparable(site, old)
        first, second = (new, old) if self.call.name in _LEAST else (old, new)
        return keys.less(first, second) if new.type.is_a(BPCHAR) else ~keys.less(second, first)


_LEAST = ("min", "bool_and", "every")
_ORDERED = (
    *(*INTEGERS, *FLOATS, NUMERIC, OID, TID, TEXT, BPCHAR, BYTEA, MONEY, INET),
    *(DATE, TIME, TIMETZ, TIMESTAMP, TIMESTAMPTZ, INTERVAL, ANYARRAY, ANYENUM, RECORD),
)
for each in _ORDERED:
    for name, choose in {"min": min, "max": max}.items():
        aggregate(name, [each], each, can_fail=False, contextual=True, compiled=_Extreme)(
            partial(_extreme, choose)
        )

for name, combine in {"bool_and": min, "every": min, "bool_or": max}.items():
    aggregate(name, [BOOL], BOOL, can_fail=False, compiled=_Extreme)(partial(_fold, combine))

_BITWISE = {
    "bit_and": (int.__and__, Int.__and__),
    "bit_or": (int.__or__, Int.__or__),
    "bit_xor": (int.__xor__, Int.__xor__),
}


class _Bits(MergingState):
    """The bits so far, and whether there has been a row."""

    size = 16

    def add(self, site: Site, at: Int, *values: Value) -> None:
        bits, (_, combine) = values[0].data, _BITWISE[self.call.name]
        at.store(((at + 8).load() == 0).pick(bits, combine(at.load(), bits)))
        (at + 8).store(1)

    def merge(self, site: Site, at: Int, later: Int) -> None:
        with site.code.when((later + 8).load() != 0):
            self.add(site, at, Value.of(INT8, later.load()))

    def finish(self, site: Site, at: Int) -> Value:
        result = self.call.result
        return Value(result, at.load(result.size, signed=True), (at + 8).load() == 0)


for name, (combine, _) in _BITWISE.items():
    for each in INTEGERS:
        aggregate(name, [each], each, can_fail=False, compiled=_Bits)(partial(_fold, combine))


class _Joined(AggregateState):
    """A `Builder`, whose address is 0 until the first value comes."""

    size = Builder.SIZE
    holds_every_value = True

    def add(self, site: Site, at: Int, *values: Value) -> None:
        code, (value, delimiter), joined = site.code, values, Builder(at)
        with code.when(~value.null):
            is_first = at.load() == 0
            with code.when(is_first):
                joined.clear()
            with code.when(~is_first & ~delimiter.null):
                joined.append(keys.present(delimiter).decoded().data)
            joined.append(keys.present(value).decoded().data)

    def finish(self, site: Site, at: Int) -> Value:
        return Value(self.call.result, Builder(at).text(), at.load() == 0)


def string_agg(
    values: Sequence[AnyStr | None], delimiters: Sequence[AnyStr | None]
) -> AnyStr | None:
    """Each value but the first comes after its own delimiter."""
    rows = [(v, d) for v, d in zip(values, delimiters, strict=True) if v is not None]
    if not rows:
        return None
    require_room(sum(len(v) + len(d or ()) for v, d in rows))
    first, rest = rows[0][0], list[Any](d + v if d else v for v, d in rows[1:])
    return first + first[:0].join(rest)


for each in (TEXT, BYTEA):
    aggregate(
        "string_agg",
        [each, each],
        each,
        strict=False,
        can_fail=False,
        names=("value", "delimiter"),
        compiled=_Joined,
    )(string_agg)


class _Collected(AggregateState):
    size = Builder.SIZE
    holds_every_value = True

    def add(self, site: Site, at: Int, *values: Value) -> None:
        members.add_element(site, Builder(at), values[0])

    def finish(self, site: Site, at: Int) -> Value:
        return Value(self.call.result, nested.closed(Builder(at)), Builder(at).length == 0)


@aggregate(
    "array_agg",
    [ANYNONARRAY],
    ANYARRAY,
    strict=False,
    can_fail=False,
    contextual=True,
    compiled=_Collected,
)
def collect_values(site: CallSite, values: Sequence[Datum]) -> Array | None:
    return Array.of(tuple(values)) if values else None


def _are_in_braces(facts: SiteFacts) -> bool:
    [type] = facts.types
    return members.is_transparent(type) and not type.is_a(INT2VECTOR, OIDVECTOR)


class _Stacked(_Collected):
    """It collects the arrays' texts. Unless they are lists of one length, Python stacks them."""

    def finish(self, site: Site, at: Int) -> Value:
        code, type, texts = site.code, self.call.result, super().finish(site, at)
        out, size, is_odd = Builder.new(code), code.variable(0), code.variable(code.flag(False))
        with nested.elements(texts.data) as item:
            array = nested.unquoted(item)
            count = nested.count_elements(array.address, array.length)
            is_odd.value |= ~nested.is_list(array) | (count == 0)
            is_odd.value |= (out.length > 0) & (count != size.value)
            size.value = count
            nested.add_item(out, array)

        def stack(items: Array) -> Array | None:
            return collect_arrays(
                [it and codec(type).parse(it) for it in cast(Any, items.elements)]
            )

        given = Value.of(array_of(TEXT), texts.data)
        odd = provided(is_odd.value, lambda: site.interpret(stack, type, given))
        return chosen(type, [(is_odd.value, odd)], Value(type, nested.closed(out), texts.null))


@aggregate(
    "array_agg", [ANYARRAY], ANYARRAY, strict=False, compiled=only_if(_are_in_braces)(_Stacked)
)
def collect_arrays(values: Sequence[Array | None]) -> Array | None:
    arrays = [each for each in values if each is not None]
    if len(arrays) < len(values):
        raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, "cannot accumulate null arrays")
    if not arrays:
        return None
    if not arrays[0].elements:
        raise subscript_error("cannot accumulate empty arrays")
    result = stacked(arrays)
    if result is None:
        raise subscript_error("cannot accumulate arrays of different dimensionality")
    return result
