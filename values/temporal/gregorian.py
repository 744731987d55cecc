"""The proleptic Gregorian calendar, in days from 1970-01-01. Year 0 is 1 BC.

The arithmetic has no branches, so that one definition serves a number and generated code.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...native.registers import N

Integers: TypeAlias = NDArray[np.int64]

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
"""Each in microseconds."""

SECONDS_PER_DAY = 86_400
DAYS_PER_ERA = 146_097
"""The calendar repeats, weekdays included, after these 400 years."""
JULIAN_EPOCH = 2_440_588
"""The Julian day of 1970-01-01."""
POSTGRES_EPOCH = 10_957
"""2000-01-01, from which the binary forms count."""

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")

# Years are counted from March here, which puts the leap day last.
_MARCH_OF_YEAR_ZERO = -719_468


def to_days(year: N, month: N, day: N | int) -> N:
    """A month or a day past its range carries over."""
    months = year * 12 + month - 3
    years = months // 12
    leap_days = years // 4 - years // 100 + years // 400
    return years * 365 + leap_days + (153 * (months % 12) + 2) // 5 + day - 1 + _MARCH_OF_YEAR_ZERO


def from_days(days: N) -> tuple[N, N, N]:
    """The year, the month and the day."""
    quarters = 4 * (days - _MARCH_OF_YEAR_ZERO) + 3
    century = quarters // DAYS_PER_ERA
    in_century = quarters % DAYS_PER_ERA // 4 * 4 + 3
    in_year = in_century % 1461 // 4 * 5 + 2
    month = in_year // 153 + 2
    return century * 100 + in_century // 1461 + month // 12, month % 12 + 1, in_year % 153 // 5 + 1


def year_start(year: N) -> N:
    return to_days(year, year * 0 + 1, 1)


def month_length(year: N, month: N) -> N:
    return to_days(year, month + 1, 1) - to_days(year, month, 1)


def weekday(days: N) -> N:
    """The day of the week, from 0 for Sunday."""
    return (days + 4) % 7


def week_start(days: N) -> N:
    """The Monday on or before the day."""
    return days - (days + 3) % 7


def day_of_year(days: N) -> N:
    return days - year_start(from_days(days)[0]) + 1


def iso_year(days: N) -> N:
    """A week belongs to the year of its Thursday."""
    return from_days(week_start(days) + 3)[0]


def iso_week(days: N) -> N:
    return (day_of_year(week_start(days) + 3) + 6) // 7


def iso_year_start(year: int) -> int:
    return week_start(to_days(year, 1, 4))


def split_clock(microseconds: int) -> tuple[int, int, int, int]:
    """Hours, minutes, seconds and microseconds of a length that is not negative."""
    seconds, fraction = divmod(microseconds, SECOND)
    return seconds // 3600, seconds // 60 % 60, seconds % 60, fraction


def toward_zero(dividend: int, divisor: int) -> tuple[int, int]:
    """`divmod` by a positive divisor, with the dividend's sign on both results."""
    quotient, remainder = divmod(abs(dividend), divisor)
    return (-quotient, -remainder) if dividend < 0 else (quotient, remainder)
