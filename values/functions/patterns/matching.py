"""The `~` operators, on an engine that a cancelled statement can stop."""

from functools import lru_cache

import regex

from ...environment import Environment
from ...types import BOOL, BPCHAR, NAME, TEXT
from ..declare import CallSite, operator
from .translation import Flags, invalid_pattern, translate

_FIRST_TIMEOUT = 0.1
_EXACT_CASE, _ANY_CASE = Flags(), Flags(ignore_case=True)


@lru_cache(maxsize=256)
def compile_pattern(pattern: str, flags: Flags) -> regex.Pattern[str]:
    try:
        return regex.compile(translate(pattern, flags), regex.VERSION1)
    except RecursionError:
        raise invalid_pattern("regular expression is too complex") from None


def search(
    compiled: regex.Pattern[str], text: str, environment: Environment
) -> regex.Match[str] | None:
    """A search cannot be resumed, so it starts over with twice the time after each check."""
    timeout = _FIRST_TIMEOUT
    while True:
        try:
            return compiled.search(text, timeout=timeout)  # pyright: ignore[reportUnknownMemberType]
        except TimeoutError:
            environment.check_cancelled()
            timeout *= 2


def _declare(name: str, flags: Flags, *, wanted: bool) -> None:
    def matches(site: CallSite, text: str, pattern: str) -> bool:
        return bool(search(compile_pattern(pattern, flags), text, site.environment)) == wanted

    for subject in (TEXT, BPCHAR, NAME):
        operator(name, (subject, TEXT), BOOL, contextual=True)(matches)


_declare("~", _EXACT_CASE, wanted=True)
_declare("!~", _EXACT_CASE, wanted=False)
_declare("~*", _ANY_CASE, wanted=True)
_declare("!~*", _ANY_CASE, wanted=False)
