"""What a random sample shows of a column's values: the common ones, and a histogram."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from typing import Self, SupportsFloat, TypeAlias, cast

from ..values.datum import DATE_INFINITY, TIMESTAMP_INFINITY, Datum
from ..values.types import BOOL, BPCHAR, DATE, TIMETZ, UUID, Category, Type

Point: TypeAlias = float | str
"""Stands for a value in estimates. Equal values have one point, whichever type each has."""

_COMMON_VALUES = 32
_BUCKETS = 32
_LONGEST_TEXT = 32
_DAY = 86_400_000_000
_ON_A_LINE = (Category.NUMERIC, Category.DATETIME)
_TEXTS = (Category.STRING, Category.ENUM)


@dataclass(frozen=True, slots=True)
class Sample:
    size: int
    """How many rows were drawn, those with a NULL too."""
    common: tuple[tuple[Point, int], ...]
    """The values that were drawn most often, and how often."""
    placed: int
    """How many of the rows have a `position`."""
    histogram: tuple[float, ...]
    """Positions in order, with equally many of those rows between any two neighbours."""

    @classmethod
    def of(cls, values: Sequence[Datum], type: Type) -> Self:
        drawn = _points([each for each in values if each is not None], type)
        points = Counter(drawn)
        common = points.most_common(_COMMON_VALUES)
        if len(points) > _COMMON_VALUES:
            common = [each for each in common if each[1] > 1]
        line = sorted(each for each in drawn if isinstance(each, float))
        buckets = max(1, min(_BUCKETS, len(line) - 1))
        steps = range(buckets + 1) if line else ()
        histogram = tuple(line[step * (len(line) - 1) // buckets] for step in steps)
        return cls(len(values), tuple(common), len(line), histogram)


def has_points(type: Type) -> bool:
    is_placed = type.category in _ON_A_LINE and not type.is_a(TIMETZ)
    return is_placed or type.category in _TEXTS or type.is_a(BOOL, UUID)


def point(value: Datum, type: Type) -> Point | None:
    return None if value is None else next(iter(_points([value], type)), None)


def position(value: Datum, type: Type) -> float | None:
    """A finite number or time as a place on a line. Dates and timestamps share theirs."""
    found = point(value, type) if type.category in _ON_A_LINE else None
    return found if isinstance(found, float) else None


def _points(values: Sequence[Datum], type: Type) -> Sequence[Point]:
    """The points of the `values` that have one. No value is NULL."""
    if type.category is Category.NUMERIC:
        return [*filter(isfinite, map(float, cast(Sequence[SupportsFloat], values)))]
    if type.category is Category.DATETIME and not type.is_a(TIMETZ):
        unit, infinity = (_DAY, DATE_INFINITY) if type.is_a(DATE) else (1, TIMESTAMP_INFINITY)
        return [float(it * unit) for it in cast(Sequence[int], values) if abs(it) != infinity]
    if type.category in _TEXTS:
        padding = " " if type.is_a(BPCHAR) else ""
        texts = (each.rstrip(padding) for each in cast(Sequence[str], values))
        return [it if len(it) <= _LONGEST_TEXT else f"#{zlib.crc32(it.encode())}" for it in texts]
    if type.is_a(UUID):
        return [each.hex() for each in cast(Sequence[bytes], values)]
    return [*map(str, values)] if type.is_a(BOOL) else ()
