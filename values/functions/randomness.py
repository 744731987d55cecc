"""Random numbers and samples. They come from the session's generator, which `setseed` resets."""

from decimal import Decimal
from functools import partial

from ..datum import Array
from ..errors import SqlError, SqlState
from ..numeric import EXACT, scale_of
from ..types import ANYARRAY, FLOAT8, INT4, INT8, NUMERIC, VOID
from .arrays import items_of, with_items
from .declare import CallSite, Volatility, function

_random = partial(function, contextual=True, volatility=Volatility.VOLATILE)
_BOUNDS = ("min", "max")


def _invalid(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, message)


@_random("setseed", [FLOAT8], VOID)
def set_seed(site: CallSite, seed: float) -> str:
    if not -1 <= seed <= 1:
        raise _invalid(f"setseed parameter {seed:g} is out of allowed range [-1,1]")
    site.environment.random.seed(seed.hex())
    return ""


@_random("random", [], FLOAT8, can_fail=False)
def random_fraction(site: CallSite) -> float:
    return site.environment.random.random()


@_random("random", [INT4, INT4], INT4, names=_BOUNDS)
@_random("random", [INT8, INT8], INT8, names=_BOUNDS)
def random_integer(site: CallSite, lowest: int, highest: int) -> int:
    if lowest > highest:
        raise _invalid("lower bound must be less than or equal to upper bound")
    return site.environment.random.randint(lowest, highest)


@_random("random", [NUMERIC, NUMERIC], NUMERIC, names=_BOUNDS)
def random_numeric(site: CallSite, lowest: Decimal, highest: Decimal) -> Decimal:
    for role, bound in (("lower", lowest), ("upper", highest)):
        if not bound.is_finite():
            raise _invalid(f"{role} bound cannot be {'NaN' if bound.is_nan() else 'infinity'}")
    scale = max(scale_of(lowest), scale_of(highest))
    units = random_integer(
        site, int(EXACT.scaleb(lowest, scale)), int(EXACT.scaleb(highest, scale))
    )
    return EXACT.scaleb(units, -scale)


@_random(
    "random_normal",
    [FLOAT8, FLOAT8],
    FLOAT8,
    can_fail=False,
    names=("mean", "stddev"),
    defaults=(0.0, 1.0),
)
def random_normal(site: CallSite, mean: float, deviation: float) -> float:
    return site.environment.random.normalvariate(mean, deviation)


@_random("array_sample", [ANYARRAY, INT4], ANYARRAY)
def sample(site: CallSite, array: Array, count: int) -> Array:
    items = items_of(array)
    if not 0 <= count <= len(items):
        raise _invalid(f"sample size must be between 0 and {len(items)}")
    from_one = Array((), array.lengths, (1, *array.lower_bounds[1:]))
    return with_items(from_one, site.environment.random.sample(items, count))


@_random("array_shuffle", [ANYARRAY], ANYARRAY, can_fail=False)
def shuffle(site: CallSite, array: Array) -> Array:
    items = items_of(array)
    return with_items(array, site.environment.random.sample(items, len(items)))
