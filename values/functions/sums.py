"""Sums and averages."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from decimal import Decimal, localcontext
from functools import partial, reduce
from typing import cast

from ...native.code import Code
from ...native.registers import WORD, Bounds, Flag, Int, Real
from ...native.routines import Wide, routine
from ..compiled import numerics
from ..compiled.decimals import DIGIT_BOUNDS, GIVEN_UP, SPELLED, Fixed, Numeric, Varying
from ..compiled.forms import Form, Value, provided
from ..compiled.site import Site
from ..compiled.states import MOST_ROWS, Aggregation, MergingState
from ..floats import narrowed, overflow
from ..numeric import EXACT, ZERO, add, divide, normal
from ..numeric.scale import MAX_SCALE
from ..types import FLOAT4, FLOAT8, FLOATS, INT2, INT4, INT8, INTEGERS, NUMERIC
from . import floats
from .declare import aggregate, syntax


class _FixedTotal:
    """One integer, which no number of rows can overflow, and the display scale if that varies."""

    def __init__(self, bounds: Bounds, scale: int, shown: Bounds) -> None:
        self._bounds, self._scale, self._shown = bounds, scale, shown
        self._width = 8 if bounds.within(WORD) else 16
        self.size = self._width + 8 * (shown.low < shown.high)

    def add(self, site: Site, at: Int, value: Numeric) -> None:
        assert isinstance(value, Fixed)
        at.store(at.load(self._width) + value.digits, self._width)
        if self.size > self._width:
            (at + self._width).store((at + self._width).load().max(value.shown))

    def merge(self, site: Site, at: Int, later: Int) -> None:
        digits = later.load(self._width)
        shown = (later + self._width).load() if self.size > self._width else digits
        self.add(site, at, Fixed(digits, self._scale, shown))

    def value(self, site: Site, at: Int) -> Numeric:
        is_kept = self.size > self._width
        shown = (at + self._width).load() if is_kept else at.code.int(self._shown.low)
        digits = at.load(self._width).assume(*self._bounds)
        return Fixed(digits, self._scale, shown.assume(*self._shown))


_PART = 24
_HIGH_SCALE = 18


class _VaryingTotal:
    """Two numerics. Whenever the first has no room, its leading digits move into the second."""

    size = 2 * _PART

    def add(self, site: Site, at: Int, value: Numeric) -> None:
        running, own = _load(at), value.varying()
        total = numerics.add_short(running, own)
        _store(at, total)
        with site.code.when(numerics.is_given_up(total), rarely=True):
            is_done = _add_long(at, running.digits, running.scale, own.digits, own.scale)
            with site.code.when(~is_done):
                self._carry(site, at, running, value)

    def merge(self, site: Site, at: Int, later: Int) -> None:
        with site.code.count(later, later + self.size, _PART) as part:
            self.add(site, at, _load(part))

    def value(self, site: Site, at: Int) -> Numeric:
        parts = _load(at), _load(at + _PART)
        return numerics.or_interpreted(site, numerics.add(*parts), add, *parts)

    def _carry(self, site: Site, at: Int, *terms: Numeric) -> None:
        """Have Python move the terms into the second part."""
        values = (Value.of(NUMERIC, each) for each in (_load(at + _PART), *terms))
        total = site.interpret(lambda *given: reduce(EXACT.add, given), NUMERIC, *values)
        _store(at + _PART, total.lasting().data)
        site.code.fill(at, 0, _PART)


def _load(at: Int) -> Varying:
    return Varying(at.load(16), (at + 16).load().assume(SPELLED, 2 * MAX_SCALE))


def _store(at: Int, value: Varying) -> None:
    at.store(value.digits, 16)
    (at + 16).store(value.scale)


@routine
def _add_long(code: Code, at: Int, a: Wide, a_scale: Int, b: Wide, b_scale: Int) -> Flag:
    """Set a `_VaryingTotal` to its second part plus both, unless that is left to Python."""
    (a_high, a_low), (b_high, b_low) = (
        (Varying(high, high_scale), Varying(low, low_scale))
        for high, high_scale, low, low_scale in (_cut(a, a_scale), _cut(b, b_scale))
    )
    low = numerics.add(a_low, b_low).varying()
    high = numerics.add(numerics.add(_load(at + _PART), a_high), b_high).varying()
    with code.when(numerics.is_given_up(low) | numerics.is_given_up(high)):
        code.give(code.flag(False))
    for place, part in ((at, low), (at + _PART, high)):
        _store(place, part)
        with code.when(part.is_spelled):
            _store(place, Varying.spelled(part.spelling.lasting()))
    return code.flag(True)


@routine
def _cut(code: Code, digits: Wide, scale: Int) -> tuple[Wide, Int, Wide, Int]:
    """A number as the sum of its first `_HIGH_SCALE` decimals, and the rest."""
    text = Varying(digits, scale).print()
    point = text.search(lambda it: it.equal(ord(".")))
    end = point + 1 + _HIGH_SCALE
    with code.when(end >= text.length):
        code.give(digits, scale, code.int(0).wide(), code.int(0))
    high, low = Varying.parse(text.slice(0, end)), Varying.parse(text.slice(end))
    rest = (text.byte(0) == ord("-")).pick(-low.digits, low.digits)
    return high.digits, high.scale, rest, low.is_spelled.pick(GIVEN_UP, text.length - point - 1)


def exact_total(form: Form, power: int = 1) -> _FixedTotal | _VaryingTotal:
    """A part of a state, for the sum of integers or numerics, or of their squares."""
    if form.kind is Varying:
        return _VaryingTotal()
    digits, *rest = cast(Sequence[Bounds], form.bounds)
    scale, shown = (cast(int, form.detail), rest[0]) if rest else (0, Bounds(0, 0))
    most = max(-digits.low, digits.high, 1) ** power * MOST_ROWS
    if max(most, 10 ** (scale * power)) > DIGIT_BOUNDS.high:
        return _VaryingTotal()
    bounds = Bounds(-most if digits.low < 0 else 0, most)
    return _FixedTotal(bounds, scale * power, Bounds(shown.low * power, shown.high * power))


def as_numeric(value: Value) -> Numeric:
    return Fixed.of(value.data) if isinstance(value.data, Int) else value.data


class _Sum(MergingState):
    """A total, and then a count unless that is not needed."""

    def __init__(self, call: Aggregation, total_size: int = 8) -> None:
        super().__init__(call)
        self._counts = call.name == "avg" or not call.is_never_empty
        self._count_at = total_size
        self.size = total_size + 8 * self._counts

    @abstractmethod
    def _add(self, site: Site, at: Int, value: Value) -> None: ...

    @abstractmethod
    def _merge(self, site: Site, at: Int, later: Int) -> None: ...

    @abstractmethod
    def _result(self, site: Site, at: Int) -> Int | Real | Numeric: ...

    def _count(self, at: Int) -> Int:
        return (at + self._count_at).load().assume(0, MOST_ROWS)

    def add(self, site: Site, at: Int, *values: Value) -> None:
        self._add(site, at, *values)
        if self._counts:
            (at + self._count_at).store(self._count(at) + 1)

    def merge(self, site: Site, at: Int, later: Int) -> None:
        self._merge(site, at, later)
        if self._counts:
            (at + self._count_at).store(self._count(at) + self._count(later))

    def finish(self, site: Site, at: Int) -> Value:
        is_empty = site.code.flag(False) if self.call.is_never_empty else self._count(at) == 0
        result = provided(~is_empty, lambda: Value.of(self.call.result, self._result(site, at)))
        return result.null_if(is_empty)


class _IntegerSum(_Sum):
    def _add(self, site: Site, at: Int, value: Value) -> None:
        at.store(at.load() + value.data)

    def _merge(self, site: Site, at: Int, later: Int) -> None:
        at.store(at.load() + later.load())

    def _result(self, site: Site, at: Int) -> Int:
        return at.load()


class ExactSum(_Sum):
    def __init__(self, call: Aggregation) -> None:
        self._total = exact_total(call.forms[0])
        super().__init__(call, self._total.size)

    def _add(self, site: Site, at: Int, value: Value) -> None:
        self._total.add(site, at, as_numeric(value))

    def _merge(self, site: Site, at: Int, later: Int) -> None:
        self._total.merge(site, at, later)

    def _result(self, site: Site, at: Int) -> Int | Numeric:
        return self._total.value(site, at)


class _ExactAverage(ExactSum):
    def _result(self, site: Site, at: Int) -> Numeric:
        total, count = self._total.value(site, at), Fixed.of(self._count(at))
        average = numerics.divide(total, count)
        if isinstance(total, Fixed):  # It has no more digits than the total, or than 21.
            return Varying(average.digits, average.scale.assume(0, MAX_SCALE))
        return numerics.or_interpreted(site, average, divide, total, count)


class _FloatSum(_Sum):
    """The total is kept negated, so that it starts as -0, which changes nothing that is added."""

    is_exact = False

    def _add(self, site: Site, at: Int, value: Value) -> None:
        before = -at.load_real()
        total = before + value.data
        total = total.single() if self.call.result.is_a(FLOAT4) else total
        with site.code.when(~total.is_finite(), rarely=True):
            site.raise_if(before.is_finite() & value.data.is_finite(), overflow)
        at.store_real(-total)

    def _merge(self, site: Site, at: Int, later: Int) -> None:
        self._add(site, at, Value.of(FLOAT8, -later.load_real()))

    def _result(self, site: Site, at: Int) -> Real:
        return -at.load_real()


class _FloatAverage(_FloatSum):
    def _result(self, site: Site, at: Int) -> Real:
        return _average(site, -at.load_real(), self._count(at).as_real())


@aggregate("sum", [INT2], INT8, can_fail=False, compiled=_IntegerSum)
@aggregate("sum", [INT4], INT8, can_fail=False, compiled=_IntegerSum)
def sum_integers(values: Sequence[int]) -> int | None:
    return sum(values) if values else None


@aggregate("sum", [INT8], NUMERIC, can_fail=False, compiled=ExactSum)
@aggregate("sum", [NUMERIC], NUMERIC, compiled=ExactSum)
def sum_exactly(values: Sequence[Decimal | int]) -> Decimal | None:
    with localcontext(EXACT):
        return normal(sum(values) + ZERO) if values else None


def _sum_floats(add: Callable[[float, float], float], values: Sequence[float]) -> float | None:
    return reduce(add, values) if values else None


def _add_reals(left: float, right: float) -> float:
    return narrowed(left + right)


aggregate("sum", [FLOAT4], FLOAT4, compiled=_FloatSum)(partial(_sum_floats, _add_reals))
aggregate("sum", [FLOAT8], FLOAT8, compiled=_FloatSum)(partial(_sum_floats, floats.add))


def _exact_average(values: Sequence[Decimal | int]) -> Decimal | None:
    total = sum_exactly(values)
    return None if total is None else divide(total, Decimal(len(values)))


def _float_average(values: Sequence[float]) -> float | None:
    return reduce(floats.add, values, 0.0) / len(values) if values else None


for each in (*INTEGERS, NUMERIC):
    aggregate("avg", [each], NUMERIC, can_fail=each is NUMERIC, compiled=_ExactAverage)(
        _exact_average
    )
for each in FLOATS:
    aggregate("avg", [each], FLOAT8, can_fail=each is FLOAT8, compiled=_FloatAverage)(
        _float_average
    )


def _average(site: Site, total: Real, count: Real) -> Real:
    return (total + 0.0) / count


@syntax("$average", [FLOAT8, FLOAT8], FLOAT8, can_fail=False, compiled=_average)
def average(total: float, count: float) -> float:
    """The last step of an average whose sum and count were computed in parts.

    Like `avg` and unlike `/`, it lets a tiny result round to zero, and drops the sign of -0.
    """
    return (total + 0.0) / count
