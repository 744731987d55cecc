"""Numbers with a unit of time or memory, such as `5min` and `64MB`."""

import math
import re
from collections.abc import Mapping

_TIME = {"us": 1, "ms": 10**3, "s": 10**6, "min": 6 * 10**7, "h": 36 * 10**8, "d": 864 * 10**8}
_MEMORY = {"B": 1, "kB": 2**10, "MB": 2**20, "GB": 2**30, "TB": 2**40}
_SIZES = {**_TIME, **_MEMORY, "8kB": 2**13}

_QUANTITY = re.compile(r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*([A-Za-z]*)\s*", re.ASCII)


def units_like(unit: str) -> Mapping[str, int]:
    """The units that a setting counted in `unit` may be written in, smallest first."""
    return _TIME if unit in _TIME else _MEMORY


def parse_quantity(text: str, unit: str | None) -> float | None:
    """How many of `unit` the text stands for; None if it is no such quantity."""
    found = _QUANTITY.fullmatch(text)
    if found is None:
        return None
    number, written = float(found[1]), found[2]
    if written:
        if unit is None or written not in units_like(unit):
            return None
        number = number * _SIZES[written] / _SIZES[unit]
    return number if math.isfinite(number) else None


def render_quantity(count: int, unit: str | None) -> str:
    """In the largest unit that leaves a whole number."""
    if unit is None or count <= 0:
        return str(count)
    amount = count * _SIZES[unit]
    name = next(name for name, size in reversed([*units_like(unit).items()]) if amount % size == 0)
    return f"{amount // _SIZES[name]}{name}"
