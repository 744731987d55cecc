"""Aggregates for variance, covariance and linear regression."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal, localcontext
from functools import partial
from typing import NamedTuple

import numpy as np

from ..floats import overflow
from ..kernels import Numbers
from ..numeric import EXACT, NAN, ZERO, divide, scale_of
from ..numeric.powers import square_root_to
from ..types import FLOAT8, FLOATS, INT8, INTEGERS, NUMERIC
from .declare import aggregate


def exact_spread(
    count: int, total: Decimal, squares: Decimal, *, sample: bool, root: bool
) -> Decimal | None:
    """The variance, or its `root`, of `count` values with this sum and this sum of squares."""
    if count <= sample:
        return None
    if not total.is_finite():
        return NAN
    excess = EXACT.subtract(EXACT.multiply(squares, count), EXACT.multiply(total, total))
    if excess <= 0:
        return ZERO
    variance = divide(excess, Decimal(count * (count - sample)))
    return square_root_to(variance, scale_of(variance)) if root else variance


def _exact_spread(values: Sequence[Decimal | int], *, sample: bool, root: bool) -> Decimal | None:
    with localcontext(EXACT):
        total, squares = sum(values) + ZERO, sum(each * each for each in values) + ZERO
    return exact_spread(len(values), total, squares, sample=sample, root=root)


class _Series(NamedTuple):
    """Floats prepared for Youngs and Cramer's sums, which PostgreSQL adds up in row order."""

    total: float
    deviations: Numbers
    """From the second value on, n times its distance from the mean of the first n."""
    weights: Numbers
    finite: bool


def _series(values: Sequence[float]) -> _Series:
    numbers = np.array(values, np.float64)
    counts = np.arange(1.0, len(numbers) + 1)
    with np.errstate(all="ignore"):
        totals = np.cumsum(numbers)
        deviations = (numbers * counts - totals)[1:]
    weights = (counts * (counts - 1))[1:]
    return _Series(float(totals[-1]) + 0.0, deviations, weights, bool(np.isfinite(numbers).all()))


def _sum_of_products(left: _Series, right: _Series, *, by_reciprocal: bool = True) -> float:
    """PostgreSQL divides for a variance and multiplies for a regression: last digits differ."""
    if not (left.finite and right.finite):
        return math.nan
    with np.errstate(all="ignore"):
        products = left.deviations * right.deviations
        terms = products * (1 / left.weights) if by_reciprocal else products / left.weights
        result = float(np.cumsum(terms)[-1]) + 0.0 if len(terms) else 0.0
    if not math.isfinite(result):
        raise overflow()
    return result


def _float_spread(values: Sequence[float], *, sample: bool, root: bool) -> float | None:
    if len(values) <= sample:
        return None
    series = _series(values)
    variance = _sum_of_products(series, series, by_reciprocal=False) / (len(values) - sample)
    return math.sqrt(variance) if root else variance


for name in ("var_pop", "var_samp", "variance", "stddev_pop", "stddev_samp", "stddev"):
    sample, root = not name.endswith("pop"), name.startswith("stddev")
    for each in (*INTEGERS, NUMERIC):
        aggregate(name, [each], NUMERIC, can_fail=each is NUMERIC)(
            partial(_exact_spread, sample=sample, root=root)
        )
    for each in FLOATS:
        aggregate(name, [each], FLOAT8)(partial(_float_spread, sample=sample, root=root))


class _Sums(NamedTuple):
    """The sums of x and y, and of the products of their deviations, over `n` rows."""

    n: int
    x: float
    y: float
    xx: float
    yy: float
    xy: float


def _regression(
    finish: Callable[[_Sums], float | None], ys: Sequence[float], xs: Sequence[float]
) -> float | None:
    if not xs:
        return None
    x, y = _series(xs), _series(ys)
    products = _sum_of_products(x, x), _sum_of_products(y, y), _sum_of_products(x, y)
    return finish(_Sums(len(xs), x.total, y.total, *products))


def _correlation(s: _Sums) -> float | None:
    if not (s.xx and s.yy):
        return None
    spread = math.sqrt(s.xx * s.yy)
    return s.xy / (spread if 0 < spread < math.inf else math.sqrt(s.xx) * math.sqrt(s.yy))


def _determination(s: _Sums) -> float | None:
    if not (s.xx and s.yy):
        return 1.0 if s.xx else None
    spread = s.xx * s.yy
    return s.xy * s.xy / spread if 0 < spread < math.inf else s.xy / s.xx * (s.xy / s.yy)


_REGRESSIONS: dict[str, Callable[[_Sums], float | None]] = {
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
for name, finish in _REGRESSIONS.items():
    aggregate(name, [FLOAT8, FLOAT8], FLOAT8)(partial(_regression, finish))


@aggregate("regr_count", [FLOAT8, FLOAT8], INT8, can_fail=False)
def count_pairs(ys: Sequence[float], xs: Sequence[float]) -> int:
    return len(xs)
