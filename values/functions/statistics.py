"""Aggregates for variance, covariance and linear regression."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal, localcontext
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..codecs import codec
from ..columns import Chunk
from ..floats import overflow
from ..kernels import Mask, Numbers, to_numpy
from ..numeric import EXACT, NAN, ZERO, divide, round_to, scale_of
from ..numeric.column_arithmetic import LARGE_POWERS_OF_TEN, Scaled, quotients
from ..numeric.forms import WIDE_DIGITS, fixed_scale, scaled_integers, untagged
from ..numeric.powers import square_root_to
from ..runs import Runs
from ..types import FLOAT8, FLOATS, INT8, INTEGERS, NUMERIC, Type
from .declare import aggregate

_DIGIT_BITS = 16

_Measure = Callable[..., Sequence[float | None]]
"""Takes a matrix per argument, with a line for each group, and gives each group's result."""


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


def _exact_spreads(runs: Runs, values: Chunk, *, sample: bool, root: bool) -> Chunk | None:
    integers, point, scales = values, 0, [0] * len(runs)
    if not pa.types.is_integer(values.type):
        parts = untagged(values)
        integers = parts and scaled_integers(parts[0])
        if parts is None or integers is None:
            return None
        point, scales = fixed_scale(parts[0]), np.maximum.reduceat(parts[1], runs.starts).tolist()
    totals, squares = _sums_and_squares(to_numpy(integers).astype(np.int64), runs.starts)
    if (spreads := _spreads(runs, totals, squares, point, scales, sample, root)) is not None:
        return spreads
    results = [
        exact_spread(
            count,
            round_to(Decimal(total).scaleb(-point, EXACT), scale),
            round_to(Decimal(square).scaleb(-2 * point, EXACT), 2 * scale),
            sample=sample,
            root=root,
        )
        for count, total, square, scale in zip(
            runs.lengths.tolist(), totals, squares, scales, strict=True
        )
    ]
    return codec(NUMERIC).to_column(results, general=True)


def _spreads(
    runs: Runs,
    totals: Numbers,
    squares: Numbers,
    point: int,
    scales: Sequence[int],
    sample: bool,
    root: bool,
) -> Chunk | None:
    """`exact_spread` of all runs at once, unless that takes more than 38 digits."""
    counts = runs.lengths
    excesses = squares * counts - totals * totals
    if excesses.max() >= 10**WIDE_DIGITS or 2 * point > WIDE_DIGITS:
        return None
    present, varies = counts > sample, excesses > 0
    variances = quotients(
        Scaled(excesses, present, 2 * point, 2 * np.array(scales)),
        Scaled(counts * (counts - sample), present, 0, np.zeros_like(counts)),
    )
    if variances is None or (scaled := Scaled.of(variances)) is None:
        return None
    numbers = scaled.numbers
    if root:
        # With one digit more than its scale, to round by.
        units = LARGE_POWERS_OF_TEN[scaled.point - scaled.scales]
        squared = numbers // units * LARGE_POWERS_OF_TEN[scaled.scales + 2]
        numbers = (np.frompyfunc(math.isqrt, 1, 1)(squared) + 5) // 10 * units
    return scaled._replace(numbers=numbers, scales=scaled.scales * varies).column()


def _sums_and_squares(integers: Numbers, starts: Numbers) -> tuple[Numbers, Numbers]:
    """Of each run, as Python's integers. They are added in digits, whose sums cannot overflow."""
    bits = max(int(integers.max()), -int(integers.min())).bit_length()
    *lower, top = range(0, min(bits, 63) + 1, _DIGIT_BITS)
    digits = {shift: (integers >> shift) & (2**_DIGIT_BITS - 1) for shift in lower}
    digits[top] = integers >> top

    def summed(terms: Numbers, shift: int) -> Numbers:
        return np.add.reduceat(terms, starts).astype(object) << shift

    totals = [summed(digit, shift) for shift, digit in digits.items()]
    squares = [
        summed(digits[one] * digits[other], one + other + (one != other))
        for one, other in combinations_with_replacement(digits, 2)
    ]
    return np.sum(totals, axis=0), np.sum(squares, axis=0)


class _Series(NamedTuple):
    """Floats prepared for Youngs and Cramer's sums, which PostgreSQL adds up in row order.

    Each line of the matrices is a group of its own.
    """

    totals: Numbers
    deviations: Numbers
    """From the second value on, n times its distance from the mean of the first n."""
    weights: Numbers
    finite: Mask


def _series(numbers: Numbers) -> _Series:
    counts = np.arange(1.0, numbers.shape[1] + 1)
    with np.errstate(all="ignore"):
        totals = np.cumsum(numbers, axis=1)
        deviations = (numbers * counts - totals)[:, 1:]
    weights = (counts * (counts - 1))[1:]
    finite = np.asarray(np.isfinite(numbers).all(axis=1))
    return _Series(totals[:, -1] + 0.0, deviations, weights, finite)


def _sums_of_products(left: _Series, right: _Series, *, by_reciprocal: bool = True) -> Numbers:
    """PostgreSQL divides for a variance and multiplies for a regression: last digits differ."""
    finite = left.finite & right.finite
    with np.errstate(all="ignore"):
        products = left.deviations * right.deviations
        terms = products * (1 / left.weights) if by_reciprocal else products / left.weights
        sums = np.cumsum(terms, axis=1)[:, -1] + 0.0 if terms.size else np.zeros(len(finite))
    if not np.isfinite(sums[finite]).all():
        raise overflow()
    return np.where(finite, sums, np.nan)


def _float_runs(measure: _Measure, runs: Runs, *columns: Chunk) -> Chunk:
    numbers = [to_numpy(each).astype(np.float64) for each in columns]
    results = np.empty(len(runs), object)
    for alike, rows in runs.by_length():
        results[alike] = measure(*(each[rows] for each in numbers))
    return codec(FLOAT8).to_column(results.tolist())


def _float_values(measure: _Measure, *columns: Sequence[float]) -> float | None:
    return measure(*(np.array([each], np.float64) for each in columns))[0] if columns[0] else None


def _declare_on_floats(name: str, parameters: Sequence[Type], measure: _Measure) -> None:
    kernel = partial(_float_runs, measure)
    aggregate(name, parameters, FLOAT8, kernel=kernel)(partial(_float_values, measure))


def _float_spreads(numbers: Numbers, *, sample: bool, root: bool) -> Sequence[float | None]:
    freedom = numbers.shape[1] - sample
    if not freedom:
        return [None] * len(numbers)
    series = _series(numbers)
    variances = _sums_of_products(series, series, by_reciprocal=False) / freedom
    return (np.sqrt(variances) if root else variances).tolist()


for name in ("var_pop", "var_samp", "variance", "stddev_pop", "stddev_samp", "stddev"):
    sample, root = not name.endswith("pop"), name.startswith("stddev")
    for each in (*INTEGERS, NUMERIC):
        kernel = partial(_exact_spreads, sample=sample, root=root)
        aggregate(name, [each], NUMERIC, can_fail=each is NUMERIC, kernel=kernel)(
            partial(_exact_spread, sample=sample, root=root)
        )
    for each in FLOATS:
        _declare_on_floats(name, [each], partial(_float_spreads, sample=sample, root=root))


class _Sums(NamedTuple):
    """The sums of x and y, and of the products of their deviations, over `n` rows."""

    n: int
    x: float
    y: float
    xx: float
    yy: float
    xy: float


def _regressions(
    finish: Callable[[_Sums], float | None], ys: Numbers, xs: Numbers
) -> Sequence[float | None]:
    x, y = _series(xs), _series(ys)
    products = _sums_of_products(x, x), _sums_of_products(y, y), _sums_of_products(x, y)
    lines = np.column_stack((x.totals, y.totals, *products)).tolist()
    return [finish(_Sums(xs.shape[1], *line)) for line in lines]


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
    _declare_on_floats(name, [FLOAT8, FLOAT8], partial(_regressions, finish))


@aggregate("regr_count", [FLOAT8, FLOAT8], INT8, can_fail=False)
def count_pairs(ys: Sequence[float], xs: Sequence[float]) -> int:
    return len(xs)
