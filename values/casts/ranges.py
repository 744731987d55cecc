"""From a range to its multirange."""

from ..ranges import FAMILIES
from .declare import CastContext, cast


def as_multirange(value: str) -> str:
    return "{}" if value == "empty" else f"{{{value}}}"


for _, single, multiple in FAMILIES:
    cast(single, multiple, CastContext.EXPLICIT, can_fail=False)(as_multirange)
