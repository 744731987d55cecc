"""A time zone as a function's argument names it: by abbreviation, by name, or as an interval."""

from functools import lru_cache

from ..datum import Interval
from ..errors import SqlError, SqlState
from .abbreviations import Abbreviation, find_abbreviation
from .gregorian import SECOND, toward_zero
from .ranges import interval_infinity
from .zone_rules import History, Period
from .zones import Zone, require_zone


def named_clock(name: str, session: Zone) -> Zone | Abbreviation:
    """An abbreviation comes first, so that `CET` is one offset all year."""
    found = find_abbreviation(name, session)
    if isinstance(found, Period):
        return fixed_zone(found.offset)
    return found or require_zone(name)


def named_zone(name: str, session: Zone) -> Zone:
    """For arithmetic, where an abbreviation that has changed its offset stands for its zone."""
    clock = named_clock(name, session)
    return clock.zone if isinstance(clock, Abbreviation) else clock


def interval_zone(offset: Interval) -> Zone:
    if offset.months or offset.days:
        problem = "be finite" if interval_infinity(offset) else "not include months or days"
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f"interval time zone must {problem}")
    return fixed_zone(toward_zero(offset.microseconds, SECOND)[0])


@lru_cache(maxsize=128)
def fixed_zone(offset: int) -> Zone:
    return Zone("", History(Period(offset, "")))
