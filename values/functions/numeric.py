"""Arithmetic, rounding, powers and logarithms of numeric."""

import math
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from functools import partial

from ...native.registers import Int
from ..compiled import numerics
from ..compiled import powers as compiled_powers
from ..compiled.decimals import Numeric
from ..compiled.site import Site, same_data
from ..errors import SqlError, SqlState
from ..numeric import EXACT, NAN, ZERO, arithmetic, normal, powers, round_to, scale_of
from ..numeric.scale import MAX_SCALE, MAX_WHOLE_DIGITS, too_large
from ..types import INT4, INT8, NUMERIC
from .declare import function, operator

_ONE_NUMERIC = [NUMERIC]
_TWO_NUMERICS = [NUMERIC, NUMERIC]
_MAX_FACTORIAL = 32177

for declare, name, definition, operation in (
    (operator, "+", arithmetic.add, numerics.add),
    (operator, "-", arithmetic.subtract, numerics.subtract),
    (operator, "*", arithmetic.multiply, numerics.multiply),
    (operator, "/", arithmetic.divide, numerics.divide),
    (operator, "%", arithmetic.remainder, numerics.remainder),
    (function, "mod", arithmetic.remainder, numerics.remainder),
    (function, "div", arithmetic.divide_whole, numerics.divide_whole),
):
    declare(name, _TWO_NUMERICS, NUMERIC, compiled=numerics.declining(operation))(definition)

for declare, name, definition, form in (
    (operator, "+", EXACT.plus, same_data),
    (operator, "-", EXACT.minus, numerics.declining(numerics.negate)),
    (operator, "@", EXACT.abs, numerics.declining(numerics.absolute)),
    (function, "abs", EXACT.abs, numerics.declining(numerics.absolute)),
):
    declare(name, _ONE_NUMERIC, NUMERIC, can_fail=False, compiled=form)(definition)

for declare, name in ((operator, "^"), (function, "pow"), (function, "power")):
    form = numerics.declining(compiled_powers.power)
    declare(name, _TWO_NUMERICS, NUMERIC, compiled=form)(powers.power)

_common_logarithm = partial(powers.logarithm, Decimal(10))
for name, parameters, definition, operation in (
    ("sqrt", _ONE_NUMERIC, powers.square_root, numerics.square_root),
    ("exp", _ONE_NUMERIC, powers.exponential, compiled_powers.exponential),
    ("ln", _ONE_NUMERIC, powers.natural_logarithm, compiled_powers.natural_logarithm),
    ("log", _TWO_NUMERICS, powers.logarithm, compiled_powers.logarithm),
    ("log", _ONE_NUMERIC, _common_logarithm, compiled_powers.common_logarithm),
    ("log10", _ONE_NUMERIC, _common_logarithm, compiled_powers.common_logarithm),
):
    function(name, parameters, NUMERIC, compiled=numerics.declining(operation))(definition)


def _round(rounding: str, value: Decimal, scale: int = 0) -> Decimal:
    return round_to(value, min(max(scale, -MAX_WHOLE_DIGITS - 1), MAX_SCALE), rounding)


def _round_form(rounding: str, site: Site, value: Numeric, scale: Int | int = 0) -> Numeric:
    if isinstance(known := site.known(1), int):
        scale = known
    return numerics.or_declined(site, numerics.rounded(value, scale, rounding))


def _round_quotient(rounding: str, left: Decimal, right: Decimal, scale: int) -> Decimal:
    return _round(rounding, arithmetic.divide(left, right), scale)


def _round_quotient_form(
    rounding: str, site: Site, left: Numeric, right: Numeric, scale: Int
) -> Numeric:
    known = site.known(2)
    if isinstance(known, int) and (
        exact := numerics.rounded_quotient(left, right, known, rounding)
    ):
        site.fail_if(right.digits == 0)
        return exact
    quotient = numerics.divide(left, right)
    return numerics.or_declined(site, numerics.rounded(quotient, scale, rounding))


ROUNDINGS = {
    "round": ROUND_HALF_UP,
    "trunc": ROUND_DOWN,
    "floor": ROUND_FLOOR,
    "ceil": ROUND_CEILING,
    "ceiling": ROUND_CEILING,
}
"""Each also has a function `$NAME_quotient`, of a dividend, a divisor and a scale."""

for name, rounding in ROUNDINGS.items():
    form = partial(_round_form, rounding)
    fused = partial(_round_quotient_form, rounding)
    function(f"${name}_quotient", [NUMERIC, NUMERIC, INT4], NUMERIC, compiled=fused)(
        partial(_round_quotient, rounding)
    )
    function(name, _ONE_NUMERIC, NUMERIC, compiled=form)(partial(_round, rounding))
    if name in ("round", "trunc"):
        function(name, [NUMERIC, INT4], NUMERIC, compiled=form)(partial(_round, rounding))


@function("sign", _ONE_NUMERIC, NUMERIC, can_fail=False, compiled=numerics.declining(numerics.sign))
def sign(value: Decimal) -> Decimal:
    return EXACT.compare(value, ZERO)


@function("scale", _ONE_NUMERIC, INT4, can_fail=False, compiled=numerics.display_scale)
def display_scale(value: Decimal) -> int | None:
    return scale_of(value) if value.is_finite() else None


_trim_scale = numerics.declining(numerics.trimmed)


def _min_scale(site: Site, value: Numeric) -> Int:
    return numerics.display_scale(site, numerics.trimmed(value))


@function("trim_scale", _ONE_NUMERIC, NUMERIC, can_fail=False, compiled=_trim_scale)
def trim_scale(value: Decimal) -> Decimal:
    return normal(EXACT.normalize(value))


@function("min_scale", _ONE_NUMERIC, INT4, can_fail=False, compiled=_min_scale)
def min_scale(value: Decimal) -> int | None:
    return display_scale(trim_scale(value))


def _on_scaled(operation: Callable[[int, int], int], left: Decimal, right: Decimal) -> Decimal:
    if not (left.is_finite() and right.is_finite()):
        return NAN
    scale = max(scale_of(left), scale_of(right))
    result = operation(int(EXACT.scaleb(left, scale)), int(EXACT.scaleb(right, scale)))
    return normal(EXACT.scaleb(result, -scale))


function("gcd", _TWO_NUMERICS, NUMERIC, can_fail=False)(partial(_on_scaled, math.gcd))
function("lcm", _TWO_NUMERICS, NUMERIC)(partial(_on_scaled, math.lcm))


@function("factorial", [INT8], NUMERIC)
def factorial(count: int) -> Decimal:
    if count < 0:
        message = "factorial of a negative number is undefined"
        raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, message)
    if count > _MAX_FACTORIAL:
        raise too_large()
    return Decimal(math.factorial(count))
