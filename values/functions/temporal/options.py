"""What the declarations of this family share."""

from collections.abc import Callable
from typing import TypedDict

import pyarrow as pa

from ...columns import Chunk
from ...temporal.zones import Zone, session_zone
from ...volatility import Volatility
from ..declare import CallSite
from ..vectorize import Kernel, as_column


class _SiteOptions(TypedDict):
    volatility: Volatility
    contextual: bool


IN_SESSION_ZONE = _SiteOptions(volatility=Volatility.STABLE, contextual=True)


def zone_of(site: CallSite) -> Zone:
    return session_zone(site.environment.settings)


def column_at(index: int) -> Callable[[Kernel], Kernel]:
    """Use a kernel where that argument is a column, and the others are constants."""

    def guard(kernel: Kernel) -> Kernel:
        def guarded(*arguments: object) -> Chunk | None:
            others = (*arguments[:index], *arguments[index + 1 :])
            varies = any(each is None or isinstance(each, pa.Array) for each in others)
            return None if varies or as_column(arguments[index]) is None else kernel(*arguments)

        return guarded

    return guard
