"""The units of time, under every name that intervals, `extract` and `date_trunc` accept."""

from enum import StrEnum

from ..errors import SqlError, SqlState
from ..types import Type


class Unit(StrEnum):
    """A unit of time. Each value lists the names that the unit goes by."""

    MICROSECOND = "microsecond us usec usecs usecond useconds"
    MILLISECOND = "millisecond ms msec msecs msecond mseconds"
    SECOND = "second seconds s sec secs"
    MINUTE = "minute minutes m min mins"
    HOUR = "hour hours h hr hrs"
    DAY = "day days d"
    WEEK = "week weeks w"
    MONTH = "month months mon mons"
    QUARTER = "quarter qtr"
    YEAR = "year years y yr yrs"
    DECADE = "decade decades dec decs"
    CENTURY = "century centuries c cent"
    MILLENNIUM = "millennium millennia mil mils"
    TIMEZONE = "timezone"
    TIMEZONE_HOUR = "timezone_hour"
    TIMEZONE_MINUTE = "timezone_minute"
    DOW = "dow"
    DOY = "doy"
    EPOCH = "epoch"
    ISODOW = "isodow"
    ISOYEAR = "isoyear"
    JULIAN = "julian j jd"


ONLY_EXTRACTED = {Unit.DOW, Unit.DOY, Unit.EPOCH, Unit.ISODOW, Unit.ISOYEAR, Unit.JULIAN}

_SIGNIFICANT = 10
"""PostgreSQL compares only so many letters of a name."""
_BY_NAME = {name[:_SIGNIFICANT]: unit for unit in Unit for name in unit.split()}


def find_unit(name: str) -> Unit | None:
    return _BY_NAME.get(name[:_SIGNIFICANT].lower())


def unrecognized_unit(name: str, type: Type) -> SqlError:
    message = f'unit "{name.lower()}" not recognized for type {type.sql_name}'
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, message)


def unsupported_unit(name: str, type: Type) -> SqlError:
    message = f'unit "{name.lower()}" not supported for type {type.sql_name}'
    return SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
