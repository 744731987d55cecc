"""The ranges of the temporal types, and their infinities."""

from ..datum import DATE_INFINITY, TIMESTAMP_INFINITY, Interval
from ..errors import SqlError, SqlState
from .gregorian import DAY, JULIAN_EPOCH, to_days

DATES = range(-JULIAN_EPOCH, to_days(5_874_898, 1, 1))
TIMESTAMPS = range(-JULIAN_EPOCH * DAY, to_days(294_277, 1, 1) * DAY)

INT32 = range(-(2**31), 2**31)
INT64 = range(-(2**63), 2**63)

INTERVAL_INFINITY = Interval(INT32[-1], INT32[-1], INT64[-1])
INTERVAL_MINUS_INFINITY = Interval(INT32[0], INT32[0], INT64[0])


def out_of_range(subject: str) -> SqlError:
    return SqlError(SqlState.DATETIME_FIELD_OVERFLOW, f"{subject} out of range")


def date_infinity(value: int) -> int:
    """1 for infinity, -1 for -infinity, and 0 for a finite value; the next two likewise."""
    return (value == DATE_INFINITY) - (value == -DATE_INFINITY)


def timestamp_infinity(value: int) -> int:
    return (value == TIMESTAMP_INFINITY) - (value == -TIMESTAMP_INFINITY)


def interval_infinity(value: Interval) -> int:
    return (value == INTERVAL_INFINITY) - (value == INTERVAL_MINUS_INFINITY)


def infinite_interval(sign: float) -> Interval:
    return INTERVAL_INFINITY if sign > 0 else INTERVAL_MINUS_INFINITY


def finite_date(days: int) -> int:
    if days not in DATES:
        raise out_of_range("date")
    return days


def finite_timestamp(microseconds: int) -> int:
    if microseconds not in TIMESTAMPS or microseconds == TIMESTAMP_INFINITY:
        raise out_of_range("timestamp")
    return microseconds


def finite_interval(months: int, days: int, microseconds: int) -> Interval:
    value = Interval(months, days, microseconds)
    if not (months in INT32 and days in INT32 and microseconds in INT64) or interval_infinity(
        value
    ):
        raise out_of_range("interval")
    return value


def timestamp_rank(value: int) -> int:
    """An integer in the timestamps' order: the last years lie beyond the mark for infinity."""
    return TIMESTAMPS.stop if value == TIMESTAMP_INFINITY else value
