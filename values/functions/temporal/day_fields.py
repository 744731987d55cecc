"""The fields of a date. Each definition serves one day and a numpy column of days."""

from collections.abc import Callable, Mapping

from ...temporal import gregorian
from ...temporal.gregorian import JULIAN_EPOCH, Integers, N, from_days
from ...temporal.units import Unit


def _year(days: N) -> N:
    return from_days(days)[0]


def _without_zero(count: N) -> N:
    """1 BC is year -1, and the century before the first is -1."""
    return count - (count <= 0)


def _fields() -> Mapping[Unit, Callable[[N], N]]:
    return {
        Unit.DAY: lambda days: from_days(days)[2],
        Unit.WEEK: gregorian.iso_week,
        Unit.MONTH: lambda days: from_days(days)[1],
        Unit.QUARTER: lambda days: (from_days(days)[1] + 2) // 3,
        Unit.YEAR: lambda days: _without_zero(_year(days)),
        Unit.DECADE: lambda days: _year(days) // 10,
        Unit.CENTURY: lambda days: _without_zero((_year(days) + 99) // 100),
        Unit.MILLENNIUM: lambda days: _without_zero((_year(days) + 999) // 1000),
        Unit.DOW: gregorian.weekday,
        Unit.DOY: gregorian.day_of_year,
        Unit.ISODOW: lambda days: gregorian.weekday(days - 1) + 1,
        Unit.ISOYEAR: lambda days: _without_zero(gregorian.iso_year(days)),
        Unit.JULIAN: lambda days: days + JULIAN_EPOCH,
        Unit.EPOCH: lambda days: days * gregorian.SECONDS_PER_DAY,
    }


OF_DATE: Mapping[Unit, Callable[[int], int]] = _fields()
OF_DATES: Mapping[Unit, Callable[[Integers], Integers]] = _fields()
