"""What the declarations of this family share."""

from typing import TypedDict

from ...compiled.site import SiteFacts
from ...datum import Interval
from ...errors import SqlError
from ...temporal.gregorian import DAY
from ...temporal.zone_names import interval_zone, named_clock
from ...temporal.zones import Zone, require_zone, session_zone
from ...types import TIMESTAMPTZ, Type
from ...volatility import Volatility
from ..declare import CallSite


class _SiteOptions(TypedDict):
    volatility: Volatility
    contextual: bool


IN_SESSION_ZONE = _SiteOptions(volatility=Volatility.STABLE, contextual=True)


def zone_of(site: CallSite | SiteFacts) -> Zone:
    if isinstance(site, CallSite):
        return session_zone(site.environment.settings)
    return require_zone(site.setting("timezone"))


def zone_for(facts: SiteFacts, type: Type) -> Zone | None:
    """The zone in which values of the type have their calendar."""
    return zone_of(facts) if type.is_a(TIMESTAMPTZ) else None


def known_zone(facts: SiteFacts, position: int) -> Zone | None:
    """The zone that a constant argument names, if it is an ordinary one."""
    name = facts.known(position)
    try:
        if isinstance(name, str):
            clock = named_clock(name, zone_of(facts))
            return clock if isinstance(clock, Zone) else None
        if isinstance(name, Interval) and abs(name.microseconds) <= DAY:
            return interval_zone(name)
    except SqlError:
        pass  # The definition raises it, if a row gets that far.
    return None
