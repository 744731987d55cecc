"""The present moment: now() and its kin."""

from ...environment import clock
from ...temporal.gregorian import DAY
from ...temporal.zones import session_zone
from ...types import DATE, TIME, TIMESTAMP, TIMESTAMPTZ
from ...volatility import Volatility
from ..declare import CallSite, Options, function

_PER_STATEMENT = Options(volatility=Volatility.STABLE, contextual=True, can_fail=False)

function("clock_timestamp", (), TIMESTAMPTZ, volatility=Volatility.VOLATILE, can_fail=False)(clock)


@function("now", (), TIMESTAMPTZ, **_PER_STATEMENT)
@function("current_timestamp", (), TIMESTAMPTZ, **_PER_STATEMENT)
@function("transaction_timestamp", (), TIMESTAMPTZ, **_PER_STATEMENT)
def now(site: CallSite) -> int:
    return site.environment.transaction_time


@function("statement_timestamp", (), TIMESTAMPTZ, **_PER_STATEMENT)
def statement_timestamp(site: CallSite) -> int:
    return site.environment.statement_time


@function("localtimestamp", (), TIMESTAMP, **_PER_STATEMENT)
def localtimestamp(site: CallSite) -> int:
    return session_zone(site.environment.settings).to_local(now(site))


@function("current_date", (), DATE, **_PER_STATEMENT)
def current_date(site: CallSite) -> int:
    return localtimestamp(site) // DAY


@function("localtime", (), TIME, **_PER_STATEMENT)
def localtime(site: CallSite) -> int:
    return localtimestamp(site) % DAY
