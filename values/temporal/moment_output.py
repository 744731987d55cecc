"""Writing finite dates, times and timestamps under a DateStyle."""

from .gregorian import DAY, MONTHS, WEEKDAYS, from_days, split_clock, weekday
from .styles import DateLayout, DateOrder, DateStyle
from .zone_rules import Period
from .zones import offset_text


def date_text(days: int, style: DateStyle) -> str:
    year, month, day = from_days(days)
    return _numeric_date(year, month, day, style) + _era(year)


def time_text(microseconds: int) -> str:
    hours, minutes, seconds, fraction = split_clock(microseconds)
    return f"{hours:02}:{minutes:02}:{seconds:02}{fraction_text(fraction)}"


def fraction_text(microseconds: int) -> str:
    return f".{microseconds:06}".rstrip("0") if microseconds else ""


def timestamp_text(local: int, style: DateStyle, period: Period | None = None) -> str:
    days, time = divmod(local, DAY)
    year, month, day = from_days(days)
    if style.layout is DateLayout.POSTGRES:
        name = MONTHS[month - 1][:3]
        date = f"{day:02} {name}" if style.order is DateOrder.DMY else f"{name} {day:02}"
        text = f"{WEEKDAYS[weekday(days)][:3]} {date} {time_text(time)} {_year(year)}"
    else:
        text = f"{_numeric_date(year, month, day, style)} {time_text(time)}"
    if period:
        is_iso = style.layout is DateLayout.ISO
        text += offset_text(period.offset) if is_iso else f" {period.abbreviation[:10]}"
    return text + _era(year)


def _numeric_date(year: int, month: int, day: int, style: DateStyle) -> str:
    if style.layout is DateLayout.ISO:
        return f"{_year(year)}-{month:02}-{day:02}"
    if style.layout is DateLayout.GERMAN:
        return f"{day:02}.{month:02}.{_year(year)}"
    first, second = (day, month) if style.order is DateOrder.DMY else (month, day)
    separator = "/" if style.layout is DateLayout.SQL else "-"
    return separator.join((f"{first:02}", f"{second:02}", _year(year)))


def _year(year: int) -> str:
    return f"{year if year > 0 else 1 - year:04}"


def _era(year: int) -> str:
    return "" if year > 0 else " BC"
