"""From a range to its multirange, and to text."""

from ..codecs.nested import follows_settings
from ..compiled.site import SiteFacts, only_if, same_data
from ..ranges import bound_type
from ..temporal.styles import DateLayout
from ..types import DATE, TIMESTAMP, Category
from .declare import PRINTERS, CastContext, CastRule


def as_multirange(value: str) -> str:
    return "{}" if value == "empty" else f"{{{value}}}"


TO_MULTIRANGE = CastRule(CastContext.EXPLICIT, as_multirange, can_fail=False)


def _prints_as_held(facts: SiteFacts) -> bool:
    if (bound := bound_type(facts.types[0])).is_a(DATE, TIMESTAMP):
        return facts.setting("datestyle").startswith(DateLayout.ISO)
    return not follows_settings(bound)


PRINTERS[Category.RANGE] = only_if(_prints_as_held)(same_data)
