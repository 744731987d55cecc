"""Writing intervals in each IntervalStyle."""

from collections.abc import Callable

from ..datum import Interval
from .gregorian import HOUR, MINUTE, SECOND, toward_zero
from .moment_output import fraction_text, time_text
from .ranges import interval_infinity


def interval_text(value: Interval, style: str) -> str:
    if sign := interval_infinity(value):
        return "infinity" if sign > 0 else "-infinity"
    return _STYLES[style](value)


def _fields(value: Interval) -> tuple[int, int, int, int, int, int]:
    """Years, months, days, hours, minutes, and the rest in microseconds."""
    hours, rest = toward_zero(value.microseconds, HOUR)
    return (*toward_zero(value.months, 12), value.days, hours, *toward_zero(rest, MINUTE))


def _seconds(microseconds: int) -> str:
    seconds, fraction = divmod(abs(microseconds), SECOND)
    return f"{'-' if microseconds < 0 else ''}{seconds}{fraction_text(fraction)}"


def _counted(count: int, unit: str) -> str:
    return f"{count} {unit}{'' if count == 1 else 's'}"


def _postgres(value: Interval) -> str:
    """A positive field has a sign only after a negative one."""
    words: list[str] = []
    plus = ""
    for count, unit in zip(_fields(value), ("year", "mon", "day"), strict=False):
        if count:
            words.append((plus if count > 0 else "") + _counted(count, unit))
            plus = "+" if count < 0 else ""
    if value.microseconds or not words:
        words.append(("-" if value.microseconds < 0 else plus) + time_text(abs(value.microseconds)))
    return " ".join(words)


def _postgres_verbose(value: Interval) -> str:
    """The first field is written as positive, and `ago` turns them all around."""
    ago = next((field for field in value if field), 0) < 0
    *counts, rest = (-field if ago else field for field in _fields(value))
    units = ("year", "mon", "day", "hour", "min")
    words = [_counted(count, unit) for count, unit in zip(counts, units, strict=True) if count]
    if rest:
        words.append(f"{_seconds(rest)} sec{'' if abs(rest) == SECOND else 's'}")
    return f"@ {' '.join(words) or 0}{' ago' if ago else ''}"


def _sql_standard(value: Interval) -> str:
    """A value that the standard cannot express shows all three groups, each with its sign."""
    if not any(value):
        return "0"
    years, months = divmod(abs(value.months), 12)
    clock = time_text(abs(value.microseconds)).removeprefix("0")
    groups = (f"{years}-{months}", str(abs(value.days)), clock)
    if min(value) < 0 < max(value) or (value.months and (value.days or value.microseconds)):
        signs = ("-" if field < 0 else "+" for field in value)
        return " ".join(sign + group for sign, group in zip(signs, groups, strict=True))
    shown = groups[:1] if value.months else groups[1:] if value.days else groups[2:]
    return ("-" if min(value) < 0 else "") + " ".join(shown)


def _iso_8601(value: Interval) -> str:
    if not any(value):
        return "PT0S"
    *counts, rest = _fields(value)
    parts = [f"{n}{letter}" if n else "" for n, letter in zip(counts, "YMDHM", strict=True)]
    time = "".join(parts[3:]) + (f"{_seconds(rest)}S" if rest else "")
    return f"P{''.join(parts[:3])}{time and 'T'}{time}"


_STYLES: dict[str, Callable[[Interval], str]] = {
    "postgres": _postgres,
    "postgres_verbose": _postgres_verbose,
    "sql_standard": _sql_standard,
    "iso_8601": _iso_8601,
}
