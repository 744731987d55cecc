"""Aggregates for variance, covariance and linear regression."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal, localcontext
from functools import partial, reduce
from typing import ClassVar, Generic, NamedTuple

import numpy as np

from ...native.registers import F, Flag, Int, Real
from ..compiled import numerics
from ..compiled.decimals import Fixed, Numeric, Varying
from ..compiled.forms import Value, provided
from ..compiled.site import Site
from ..compiled.states import MOST_ROWS, Aggregation, MergingState
from ..floats import overflow
from ..kernels import Numbers
from ..numeric import EXACT, NAN, ZERO, divide, scale_of
from ..numeric.powers import square_root_to
from ..types import FLOAT8, FLOATS, INT8, INTEGERS, NUMERIC
from .aggregates import Count
from .declare import aggregate
from .sums import as_numeric, exact_total


class _Spread(NamedTuple):
    """Which of the variances and standard deviations it is."""

    sample: bool
    root: bool

    @staticmethod
    def named(name: str) -> "_Spread":
        return _Spread(not name.endswith("pop"), name.startswith("stddev"))


def _from_sums(spread: _Spread, count: int, total: Decimal, squares: Decimal) -> Decimal | None:
    sample, root = spread
    if count <= sample:
        return None
    if not total.is_finite():
        return NAN
    excess = EXACT.subtract(EXACT.multiply(squares, count), EXACT.multiply(total, total))
    if excess <= 0:
        return ZERO
    variance = divide(excess, Decimal(count * (count - sample)))
    return square_root_to(variance, scale_of(variance)) if root else variance


def _exact_spread(spread: _Spread, values: Sequence[Decimal | int]) -> Decimal | None:
    with localcontext(EXACT):
        total, squares = sum(values) + ZERO, sum(each * each for each in values) + ZERO
    return _from_sums(spread, len(values), total, squares)


class _ExactSpread(MergingState):
    """A count, a sum and a sum of squares."""

    def __init__(self, call: Aggregation) -> None:
        super().__init__(call)
        self._spread = _Spread.named(call.name)
        self._total, self._squares = exact_total(call.forms[0]), exact_total(call.forms[0], power=2)
        self._squares_at = 8 + self._total.size
        self.size = self._squares_at + self._squares.size

    def add(self, site: Site, at: Int, *values: Value) -> None:
        value = as_numeric(values[0])
        square = numerics.multiply(value, value)
        square = numerics.or_interpreted(site, square, EXACT.multiply, value, value)
        at.store(at.load() + 1)
        self._total.add(site, at + 8, value)
        self._squares.add(site, at + self._squares_at, square)

    def merge(self, site: Site, at: Int, later: Int) -> None:
        at.store(at.load() + later.load())
        self._total.merge(site, at + 8, later + 8)
        self._squares.merge(site, at + self._squares_at, later + self._squares_at)

    def finish(self, site: Site, at: Int) -> Value:
        is_defined = at.load() > int(self._spread.sample)
        result = provided(is_defined, lambda: Value.of(NUMERIC, self._result(site, at)))
        return result.null_if(~is_defined)

    def _result(self, site: Site, at: Int) -> Numeric:
        rows = at.load().assume(1, MOST_ROWS)
        count, freedom = Fixed.of(rows), Fixed.of(rows - int(self._spread.sample))
        total = self._total.value(site, at + 8)
        squares = self._squares.value(site, at + self._squares_at)
        excess = numerics.subtract(
            numerics.multiply(squares, count), numerics.multiply(total, total)
        )
        result = numerics.divide(excess, numerics.multiply(count, freedom))
        is_zero = (result.digits == 0) & (result.scale > 0)
        result = Varying(result.digits, is_zero.pick(0, result.scale))
        if self._spread.root:
            result = numerics.square_root(result, result.scale)

        def definition(count: Decimal, total: Decimal, squares: Decimal) -> Decimal | None:
            return _from_sums(self._spread, int(count), total, squares)

        return numerics.or_interpreted(site, result, definition, count, total, squares)


class _Series(NamedTuple):
    """Floats prepared for Youngs and Cramer's sums, which PostgreSQL adds up in row order."""

    total: float
    deviations: Numbers
    """From the second value on, n times its distance from the mean of the first n."""
    weights: Numbers
    finite_count: int
    """How many values come before the first that is not finite."""


def _series(values: Sequence[float]) -> _Series:
    numbers, counts = np.array(values, np.float64), np.arange(1.0, len(values) + 1)
    with np.errstate(all="ignore"):
        totals = np.cumsum(numbers)
        deviations = (numbers * counts - totals)[1:]
    weights = (counts * (counts - 1))[1:]
    finite_count = int(np.argmin(np.append(np.isfinite(numbers), False)))
    return _Series(float(totals[-1]) + 0.0, deviations, weights, finite_count)


def _sum_of_products(left: _Series, right: _Series, *, by_reciprocal: bool = True) -> float:
    """PostgreSQL divides for a variance and multiplies for a regression: last digits differ."""
    count = min(left.finite_count, right.finite_count)
    with np.errstate(all="ignore"):
        products = left.deviations * right.deviations
        terms = products * (1 / left.weights) if by_reciprocal else products / left.weights
        total = float(np.cumsum(terms)[count - 2]) + 0.0 if count > 1 else 0.0
    if not math.isfinite(total):
        raise overflow()
    return total if count > terms.size else math.nan


def _float_spread(spread: _Spread, values: Sequence[float]) -> float | None:
    if len(values) <= spread.sample:
        return None
    series = _series(values)
    variance = _sum_of_products(series, series, by_reciprocal=False) / (len(values) - spread.sample)
    return math.sqrt(variance) if spread.root else variance


class _Moments(MergingState):
    """Youngs and Cramer's sums.

    These doubles follow the count: each argument's sum; for each argument 0, or NaN once a value
    was not finite; and for each of `pairs` the sum of the products of their deviations.
    """

    is_exact = False
    pairs: ClassVar[Sequence[tuple[int, int]]]

    def __init__(self, call: Aggregation) -> None:
        super().__init__(call)
        width = len(call.forms)
        self._sums = range(8, 8 + 8 * width, 8)
        self._taints = range(self._sums.stop, self._sums.stop + 8 * width, 8)
        self.size = self._taints.stop + 8 * len(self.pairs)
        self._products = dict(zip(range(self._taints.stop, self.size, 8), self.pairs, strict=True))

    def add(self, site: Site, at: Int, *values: Value) -> None:
        is_finite = reduce(Flag.__and__, (each.data.is_finite() for each in values))
        with site.code.when(~is_finite, rarely=True):
            self._read(site, at)  # An overflow is an error even if such a value follows it.
        before = at.load_real()
        count, one = _increase(at, site.code.real(1.0)), site.code.real(1.0)
        deviations: list[Real] = []
        for value, total, taint in zip(values, self._sums, self._taints, strict=True):
            deviations.append(value.data * count - _increase(at + total, value.data))
            _increase(at + taint, value.data * 0.0)
        weight = (before == 0.0).select(one, count * before)
        for offset, (left, right) in self._products.items():
            product = deviations[left] * deviations[right]
            _increase(
                at + offset, product * (one / weight) if len(values) > 1 else product / weight
            )

    def merge(self, site: Site, at: Int, later: Int) -> None:
        own, other = at.load_real(), later.load_real()
        gaps = [(at + it).load_real() / own - (later + it).load_real() / other for it in self._sums]
        for offset in range(0, self.size, 8):
            _increase(at + offset, (later + offset).load_real())
        with site.code.when(own * other > 0.0):
            for offset, (left, right) in self._products.items():
                _increase(at + offset, own * other * gaps[left] * gaps[right] / (own + other))

    def _read(self, site: Site, at: Int) -> list[Real]:
        """The count, the sums and the sums of products."""
        results = [(at + offset).load_real() for offset in (0, *self._sums)]
        for offset, pair in self._products.items():
            left, right = ((at + self._taints[each]).load_real() for each in pair)
            total, taint = (at + offset).load_real(), left + right
            site.raise_if((taint == 0.0) & ~total.is_finite(), overflow)
            results.append(total + taint)
        return results


def _increase(at: Int, amount: Real) -> Real:
    total = at.load_real() + amount
    at.store_real(total)
    return total


def _root(value: Real) -> Real:
    return value.apply("llvm.sqrt.f64")


class _FloatSpread(_Moments):
    pairs = ((0, 0),)

    def finish(self, site: Site, at: Int) -> Value:
        spread, (count, _, squares) = _Spread.named(self.call.name), self._read(site, at)
        freedom = count - float(spread.sample)
        variance = squares / freedom
        return Value(FLOAT8, _root(variance) if spread.root else variance, freedom <= 0.0)


for name in ("var_pop", "var_samp", "variance", "stddev_pop", "stddev_samp", "stddev"):
    for each in (*INTEGERS, NUMERIC):
        aggregate(name, [each], NUMERIC, can_fail=each is NUMERIC, compiled=_ExactSpread)(
            partial(_exact_spread, _Spread.named(name))
        )
    for each in FLOATS:
        aggregate(name, [each], FLOAT8, compiled=_FloatSpread)(
            partial(_float_spread, _Spread.named(name))
        )


class _Sums(NamedTuple, Generic[F]):
    """The sums of y and x, and of the products of their deviations, over `n` rows."""

    n: F
    y: F
    x: F
    yy: F
    xx: F
    xy: F


def _regression(
    finish: Callable[[_Sums[float]], float | None], ys: Sequence[float], xs: Sequence[float]
) -> float | None:
    if not xs:
        return None
    y, x = _series(ys), _series(xs)
    products = _sum_of_products(y, y), _sum_of_products(x, x), _sum_of_products(x, y)
    return finish(_Sums(float(len(xs)), y.total, x.total, *products))


def _correlation(s: _Sums[float]) -> float | None:
    if not (s.xx and s.yy):
        return None
    spread = math.sqrt(s.xx * s.yy)
    return s.xy / (spread if 0 < spread < math.inf else math.sqrt(s.xx) * math.sqrt(s.yy))


def _determination(s: _Sums[float]) -> float | None:
    if not (s.xx and s.yy):
        return 1.0 if s.xx else None
    spread = s.xx * s.yy
    return s.xy * s.xy / spread if 0 < spread < math.inf else s.xy / s.xx * (s.xy / s.yy)


_REGRESSIONS: dict[str, Callable[[_Sums[float]], float | None]] = {
    "corr": _correlation,
    "covar_pop": lambda s: s.xy / s.n,
    "covar_samp": lambda s: s.xy / (s.n - 1) if s.n > 1 else None,
    "regr_avgx": lambda s: s.x / s.n,
    "regr_avgy": lambda s: s.y / s.n,
    "regr_intercept": lambda s: (s.y - s.x * s.xy / s.xx) / s.n if s.xx else None,
    "regr_r2": _determination,
    "regr_slope": lambda s: s.xy / s.xx if s.xx else None,
    "regr_sxx": lambda s: s.xx,
    "regr_sxy": lambda s: s.xy,
    "regr_syy": lambda s: s.yy,
}


def _correlation_form(s: _Sums[Real]) -> tuple[Real, Flag]:
    spread = _root(s.xx * s.yy)
    spread = ((spread > 0.0) & spread.is_finite()).select(spread, _root(s.xx) * _root(s.yy))
    return s.xy / spread, (s.xx == 0.0) | (s.yy == 0.0)


def _determination_form(s: _Sums[Real]) -> tuple[Real, Flag]:
    spread = s.xx * s.yy
    is_usual = (spread > 0.0) & spread.is_finite()
    share = is_usual.select(s.xy * s.xy / spread, s.xy / s.xx * (s.xy / s.yy))
    return (s.yy == 0.0).select(share.code.real(1.0), share), s.xx == 0.0


_REGRESSION_FORMS: dict[str, Callable[[_Sums[Real]], tuple[Real, Flag]]] = {
    "corr": _correlation_form,
    "covar_pop": lambda s: (s.xy / s.n, s.n == 0.0),
    "covar_samp": lambda s: (s.xy / (s.n - 1.0), s.n <= 1.0),
    "regr_avgx": lambda s: (s.x / s.n, s.n == 0.0),
    "regr_avgy": lambda s: (s.y / s.n, s.n == 0.0),
    "regr_intercept": lambda s: ((s.y - s.x * s.xy / s.xx) / s.n, s.xx == 0.0),
    "regr_r2": _determination_form,
    "regr_slope": lambda s: (s.xy / s.xx, s.xx == 0.0),
    "regr_sxx": lambda s: (s.xx, s.n == 0.0),
    "regr_sxy": lambda s: (s.xy, s.n == 0.0),
    "regr_syy": lambda s: (s.yy, s.n == 0.0),
}
"""Each gives the result, and whether that is NULL."""


class _Regression(_Moments):
    pairs = ((0, 0), (1, 1), (1, 0))

    def finish(self, site: Site, at: Int) -> Value:
        return Value(FLOAT8, *_REGRESSION_FORMS[self.call.name](_Sums(*self._read(site, at))))


for name, finish in _REGRESSIONS.items():
    aggregate(name, [FLOAT8, FLOAT8], FLOAT8, compiled=_Regression)(partial(_regression, finish))


@aggregate("regr_count", [FLOAT8, FLOAT8], INT8, can_fail=False, compiled=Count)
def count_pairs(ys: Sequence[float], xs: Sequence[float]) -> int:
    return len(xs)
