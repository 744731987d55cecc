"""Series of numbers."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from decimal import Decimal

from ...native.registers import Flag, Int
from ..compiled import numerics
from ..compiled.decimals import Fixed, Numeric
from ..compiled.forms import Holder, Value, general_form
from ..compiled.site import Site
from ..datum import Datum
from ..errors import SqlError, SqlState
from ..numeric import ONE, add
from ..types import ANYELEMENT, INT4, INT8, NUMERIC
from .declare import set_returning


def _zero_step() -> SqlError:
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, "step size cannot equal zero")


@contextmanager
def _integer_form(site: Site, start: Int, stop: Int, step: Int | int = 1) -> Generator[tuple[Int]]:
    step, bounds = site.code.int(step), start.bounds.hull(stop.bounds)
    site.fail_if(step == 0)
    cursor = site.code.variable(start.wide() if site.result.is_a(INT8) else start)
    with site.repeat() as loop:
        current = cursor.value
        loop.leave((step > 0).select(current > stop, current < stop))
        cursor.value = current + step
        yield (current.assume(*bounds).fitted(),)


@set_returning("generate_series", [INT4, INT4], INT4, can_fail=False, compiled=_integer_form)
@set_returning("generate_series", [INT8, INT8], INT8, can_fail=False, compiled=_integer_form)
@set_returning("generate_series", [INT4, INT4, INT4], INT4, compiled=_integer_form)
@set_returning("generate_series", [INT8, INT8, INT8], INT8, compiled=_integer_form)
def integer_series(start: int, stop: int, step: int = 1) -> Iterator[int]:
    if not step:
        raise _zero_step()
    return iter(range(start, stop + (1 if step > 0 else -1), step))


def _is_word(value: Numeric) -> Flag:
    """NaN and the infinities end with a letter."""
    own = value.varying()
    [last] = own.scale.code.provided(own.is_spelled, lambda: [(own.spelling.end - 1).load(1)])
    return own.is_spelled & (last > ord("9"))


@contextmanager
def _numeric_form(
    site: Site, start: Numeric, stop: Numeric, step: Numeric | None = None
) -> Generator[tuple[Numeric]]:
    code = site.code
    step = step or Fixed.of(code.int(1))
    direction = step.varying().compare(Fixed.of(code.int(0)).varying())
    site.fail_if(_is_word(start) | _is_word(stop) | _is_word(step) | (direction == 0))
    cursor = Holder(code, general_form(NUMERIC))
    cursor.value = Value.of(NUMERIC, start)
    with site.repeat() as loop:
        current = cursor.value.data
        loop.leave(current.compare(stop.varying()) * direction > 0)
        following = numerics.or_interpreted(site, numerics.add(current, step), add, current, step)
        cursor.value = Value.of(NUMERIC, following).lasting()
        yield (current,)


@set_returning("generate_series", [NUMERIC, NUMERIC], NUMERIC, compiled=_numeric_form)
@set_returning("generate_series", [NUMERIC, NUMERIC, NUMERIC], NUMERIC, compiled=_numeric_form)
def numeric_series(start: Decimal, stop: Decimal, step: Decimal = ONE) -> Iterator[Decimal]:
    for role, value in (("start value", start), ("stop value", stop), ("step size", step)):
        if not value.is_finite():
            message = f"{role} cannot be {'NaN' if value.is_nan() else 'infinity'}"
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    if not step:
        raise _zero_step()
    while start <= stop if step > 0 else start >= stop:
        yield start
        start = add(start, step)


@set_returning("$row_by_row", [ANYELEMENT], ANYELEMENT, strict=False)
def row_by_row(value: Datum) -> Iterator[Datum]:
    """The set of one value. Its argument is computed for one row at a time, in order."""
    yield value
