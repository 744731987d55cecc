"""From a range to its multirange."""

from .declare import CastContext, CastRule


def as_multirange(value: str) -> str:
    return "{}" if value == "empty" else f"{{{value}}}"


TO_MULTIRANGE = CastRule(CastContext.EXPLICIT, as_multirange, can_fail=False)
