"""A stored column's common values and histogram, merged from the samples of its segments."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from math import sqrt

from ...catalog.reader import SampledRows
from ...catalog.samples import Point

_DEVIATIONS = 5
"""A column is skewed if a value exceeds the average by so many standard deviations."""
_LEAST_DRAWS = 4


class Distribution:
    """Shares are of the rows that are not NULL. Nothing is read until one is asked for."""

    def __init__(
        self, samples: Callable[[], Sequence[SampledRows]], distinct: float, null_fraction: float
    ) -> None:
        self._read_samples = samples
        self._distinct = distinct
        self._present = max(1e-9, 1 - null_fraction)

    def share_of(self, value: Point) -> float | None:
        """None if the values are about equally common, or nothing is known."""
        if not (common := self._common):
            return None
        if value in common:
            return common[value]
        rest = max(0, 1 - sum(common.values())) / max(1, self._distinct - len(common))
        return min(rest, *common.values())

    @cached_property
    def extremes(self) -> tuple[float, float] | None:
        """The least and the greatest position that was drawn. None if there is no histogram."""
        histograms = [each.histogram for _, each in self._samples if each.histogram]
        if not histograms:
            return None
        return min(each[0] for each in histograms), max(each[-1] for each in histograms)

    def share_below(self, position: float) -> float:
        """Only if there are `extremes`."""
        below = total = 0.0
        for rows, sample in self._samples:
            if sample.histogram:
                weight = rows * sample.placed / sample.size
                below += weight * _share_below(position, sample.histogram)
                total += weight
        return below / total

    @cached_property
    def _samples(self) -> Sequence[SampledRows]:
        return self._read_samples()

    @cached_property
    def _common(self) -> Mapping[Point, float]:
        """Where values are spread evenly, a sample's counts are noise and the average better."""
        draws, shares = Counter[Point](), dict[Point, float]()
        all_rows = sum(rows for rows, _ in self._samples)
        for rows, sample in self._samples:
            for value, count in sample.common:
                draws[value] += count
                share = count / sample.size * rows / all_rows / self._present
                shares[value] = min(1, shares.get(value, 0) + share)
        if all(rows <= sample.size for rows, sample in self._samples):
            return shares
        expected = sum(each.size for _, each in self._samples) * self._present / self._distinct
        if max(draws.values(), default=0) < expected + _DEVIATIONS * (sqrt(expected) + 1):
            return {}
        return {value: share for value, share in shares.items() if draws[value] >= _LEAST_DRAWS}


def _share_below(position: float, histogram: Sequence[float]) -> float:
    after = bisect_left(histogram, position)
    if after in (0, len(histogram)):
        return min(after, 1)
    low, high = histogram[after - 1], histogram[after]
    # Halves, because the distance between two floats can overflow.
    within = (position / 2 - low / 2) / ((high / 2 - low / 2) or 1)
    return (after - 1 + within) / (len(histogram) - 1)
