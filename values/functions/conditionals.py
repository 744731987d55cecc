"""The syntax that builds rows, takes them apart, and chooses among values."""

from collections.abc import Sequence

import pyarrow as pa

from ..codecs import codec
from ..datum import Datum
from ..errors import SqlError, SqlState
from ..types import ANY, ANYELEMENT, BOOL, INT4, INT8, RECORD, TEXT
from ..volatility import Volatility
from .declare import CallSite, aggregate, function, syntax


@syntax("$row", [ANY], RECORD, variadic=True, strict=False, can_fail=False)
def row(*fields: Datum) -> tuple[Datum, ...]:
    return fields


@syntax("$field", [RECORD, INT4], ANY, can_fail=False)
def field(fields: tuple[Datum, ...], index: int) -> Datum:
    return fields[index]


@syntax("$nullif", [ANYELEMENT] * 2, ANYELEMENT, strict=False, can_fail=False, contextual=True)
def null_if(site: CallSite, value: Datum, other: Datum) -> Datum:
    if value is None or other is None:
        return value
    key = codec(site.argument_types[0], site.environment).key
    return None if key(value) == key(other) else value


@syntax(
    "$greatest",
    [ANYELEMENT],
    ANYELEMENT,
    variadic=True,
    strict=False,
    can_fail=False,
    contextual=True,
)
def greatest(site: CallSite, *values: Datum) -> Datum:
    key = codec(site.result_type, site.environment).key
    return max((each for each in values if each is not None), key=key, default=None)


@syntax(
    "$least", [ANYELEMENT], ANYELEMENT, variadic=True, strict=False, can_fail=False, contextual=True
)
def least(site: CallSite, *values: Datum) -> Datum:
    key = codec(site.result_type, site.environment).key
    return min((each for each in values if each is not None), key=key, default=None)


@syntax("$check_single", [INT8, ANYELEMENT], ANYELEMENT, strict=False)
def check_single(count: int | None, value: Datum) -> Datum:
    """The value of a scalar subquery that found `count` rows."""
    if count is not None and count > 1:
        message = "more than one row returned by a subquery used as an expression"
        raise SqlError(SqlState.CARDINALITY_VIOLATION, message)
    return value


@syntax("$check_option", [BOOL, TEXT], BOOL, strict=False, volatility=Volatility.VOLATILE)
def check_option(is_shown: bool | None, view: str) -> bool:
    """It is volatile so that it is neither moved nor dropped."""
    if not is_shown:
        message = f'new row violates check option for view "{view}"'
        raise SqlError(SqlState.WITH_CHECK_OPTION_VIOLATION, message)
    return True


def _all_allowed(allowed: object, _: object) -> object:
    """A batch with a row to refuse is left to the definition."""
    is_clean = isinstance(allowed, pa.BooleanArray) and allowed.true_count == len(allowed)
    return allowed if is_clean else None


@syntax(
    "$check_policy",
    [BOOL, TEXT],
    BOOL,
    strict=False,
    volatility=Volatility.VOLATILE,
    kernel=_all_allowed,
)
def check_policy(is_allowed: bool | None, message: str) -> bool:
    if not is_allowed:
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)
    return True


@aggregate("$single", [ANYELEMENT], ANYELEMENT, strict=False)
def single(values: Sequence[Datum]) -> Datum:
    return check_single(len(values), values[0]) if values else None


@function("num_nulls", [ANY], INT4, variadic=True, strict=False, can_fail=False)
def count_nulls(*values: Datum) -> int:
    return sum(each is None for each in values)


@function("num_nonnulls", [ANY], INT4, variadic=True, strict=False, can_fail=False)
def count_others(*values: Datum) -> int:
    return len(values) - count_nulls(*values)
