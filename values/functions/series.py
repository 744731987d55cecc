"""Series of numbers."""

from collections.abc import Iterator
from decimal import Decimal

from ..datum import Datum
from ..errors import SqlError, SqlState
from ..numeric import ONE, add
from ..types import ANYELEMENT, INT4, INT8, NUMERIC
from .declare import set_returning


def _zero_step() -> SqlError:
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, "step size cannot equal zero")


@set_returning("generate_series", [INT4, INT4], INT4, can_fail=False)
@set_returning("generate_series", [INT8, INT8], INT8, can_fail=False)
@set_returning("generate_series", [INT4, INT4, INT4], INT4)
@set_returning("generate_series", [INT8, INT8, INT8], INT8)
def integer_series(start: int, stop: int, step: int = 1) -> Iterator[int]:
    if not step:
        raise _zero_step()
    return iter(range(start, stop + (1 if step > 0 else -1), step))


@set_returning("generate_series", [NUMERIC, NUMERIC], NUMERIC)
@set_returning("generate_series", [NUMERIC, NUMERIC, NUMERIC], NUMERIC)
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
