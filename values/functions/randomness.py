"""Random numbers, from the session's generator, and random samples, which `setseed` leaves be."""

import math
import random
import textwrap
from decimal import Decimal
from functools import partial

from ...native.registers import Int, Real
from ..compiled.forms import Value
from ..compiled.site import Site
from ..datum import Array
from ..errors import SqlError, SqlState
from ..generator import RandomNumbers, draw
from ..numeric import EXACT, add, scale_of
from ..types import ANYARRAY, FLOAT8, INT4, INT8, NUMERIC, VOID
from ..volatility import Volatility
from .arrays import items_of, with_items
from .declare import CallSite, function

_random = partial(function, contextual=True, volatility=Volatility.VOLATILE)
_BOUNDS = ("min", "max")


def _invalid(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, message)


def _seed_in_turn(site: Site, _: Real) -> Value:
    site.random_state()
    return site.by_definition()


@_random("setseed", [FLOAT8], VOID, compiled=_seed_in_turn)
def set_seed(site: CallSite, seed: float) -> str:
    if not -1 <= seed <= 1:
        raise _invalid(f"setseed parameter {seed:g} is out of allowed range [-1,1]")
    site.environment.random.seed(seed)
    return ""


def _fraction(state: Int) -> Real:
    return draw(state).unsigned_shift(12).as_real() * 2.0**-52


def _fraction_form(site: Site) -> Real:
    return _fraction(site.random_state())


@_random("random", [], FLOAT8, can_fail=False, compiled=_fraction_form)
def random_fraction(site: CallSite) -> float:
    return site.environment.random.fraction()


def _integer_form(site: Site, lowest: Int, highest: Int) -> Int:
    site.fail_if(lowest > highest)
    code, state, span = site.code, site.random_state(), highest - lowest
    drawn = code.variable(0)
    with code.when(span != 0), code.loop() as loop:
        drawn.value = draw(state).unsigned_shift(span.leading_zeros())
        loop.leave(~span.below(drawn.value))
    return (lowest + drawn.value).assume(lowest.bounds.low, highest.bounds.high)


@_random("random", [INT4, INT4], INT4, names=_BOUNDS, compiled=_integer_form)
@_random("random", [INT8, INT8], INT8, names=_BOUNDS, compiled=_integer_form)
def random_integer(site: CallSite, lowest: int, highest: int) -> int:
    _check_order(lowest, highest)
    return lowest + site.environment.random.up_to(highest - lowest)


def _check_order(lowest: int | Decimal, highest: int | Decimal) -> None:
    if lowest > highest:
        raise _invalid("lower bound must be less than or equal to upper bound")


@_random("random", [NUMERIC, NUMERIC], NUMERIC, names=_BOUNDS)
def random_numeric(site: CallSite, lowest: Decimal, highest: Decimal) -> Decimal:
    for role, bound in (("lower", lowest), ("upper", highest)):
        if not bound.is_finite():
            raise _invalid(f"{role} bound cannot be {'NaN' if bound.is_nan() else 'infinity'}")
    scale = max(scale_of(lowest), scale_of(highest))
    _check_order(lowest, highest)
    span = int(EXACT.scaleb(EXACT.subtract(highest, lowest), scale))
    units = _draw_digits(site.environment.random, span, -scale % 4)
    return add(lowest, EXACT.scaleb(units, -scale))


def _draw_digits(generator: RandomNumbers, highest: int, unused: int) -> int:
    """From 0 to `highest`, drawn as PostgreSQL does: in base 10000, four digits at a time.

    The last digit has room for `unused` more decimal places than the number has.
    """
    rest = max((Decimal(highest).adjusted() + unused) // 4 - 3, 0)
    fours, ones = divmod(max(rest - bool(unused), 0), 4)
    widths = [16] * fours + [4] * ones + [4 - unused] * bool(rest and unused)
    while True:
        drawn = generator.up_to(highest // 10 ** sum(widths))
        for width in widths:
            digits = f"{generator.up_to(10**width - 1):0{width}}"
            # Of four digits drawn at once, the least significant comes first.
            drawn = drawn * 10**width + int("".join(reversed(textwrap.wrap(digits, 4))))
        if drawn <= highest:
            return drawn


def _normal_form(site: Site, mean: Real, deviation: Real) -> Real:
    state = site.random_state()
    radius, turn = (-_fraction(state) + 1.0 for _ in range(2))
    length = (radius.apply("log") * -2.0).apply("llvm.sqrt.f64")
    return deviation * (length * (turn * (2 * math.pi)).apply("sin")) + mean


@_random(
    "random_normal",
    [FLOAT8, FLOAT8],
    FLOAT8,
    can_fail=False,
    names=("mean", "stddev"),
    defaults=(0.0, 1.0),
    compiled=_normal_form,
)
def random_normal(site: CallSite, mean: float, deviation: float) -> float:
    return deviation * site.environment.random.normal() + mean


@function("array_sample", [ANYARRAY, INT4], ANYARRAY, volatility=Volatility.VOLATILE)
def sample(array: Array, count: int) -> Array:
    items = items_of(array)
    if not 0 <= count <= len(items):
        raise _invalid(f"sample size must be between 0 and {len(items)}")
    from_one = Array((), array.lengths, (1, *array.lower_bounds[1:]))
    return with_items(from_one, random.sample(items, count))


@function("array_shuffle", [ANYARRAY], ANYARRAY, can_fail=False, volatility=Volatility.VOLATILE)
def shuffle(array: Array) -> Array:
    items = items_of(array)
    return with_items(array, random.sample(items, len(items)))
