"""What is guessed about a set of rows: how many there are, and how their values are spread."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ..plan.expressions import Cast, Column, Expr, Ref
from ..plan.properties import free_columns
from .derived import most_values
from .distribution import Distribution

MOST_ROWS = 1e18


@dataclass(frozen=True, slots=True, eq=False)
class Origin:
    """The table or grouping that some columns come from, before any filter."""

    rows: float
    keys: tuple[frozenset[Column], ...] = ()


@dataclass(frozen=True, slots=True)
class Spread:
    """The values of one column."""

    distinct: float
    domain: float
    """How many values those were drawn from. A filter on another column leaves this as it was."""
    null_fraction: float = 0.0
    bounds: tuple[float, float] | None = None
    """The least and the greatest value, by their `position`."""
    origin: Origin | None = None
    original: Column | None = None
    """The column of `origin` that this is a copy of."""
    distribution: Distribution | None = None
    """Of the stored column, while nothing but `bounds` is known to have changed it."""

    @property
    def extremes(self) -> tuple[float, float] | None:
        """Its `bounds`, or else those of its sample. A float or an infinite date has no others."""
        return self.bounds or (self.distribution and self.distribution.extremes)

    @staticmethod
    def unknown(rows: float) -> "Spread":
        return Spread(rows, rows)

    def sampled(self, rows: float, fraction: float) -> "Spread":
        """After a random `fraction` of `rows` rows is kept."""
        if fraction >= 1 or self.distinct <= 1:
            return self
        survives = 1 - (1 - fraction) ** max(1, rows / self.distinct)
        return replace(self, distinct=max(1, self.distinct * survives))


@dataclass(frozen=True, slots=True)
class Estimate:
    rows: float
    columns: Mapping[Column, Spread]

    def spread(self, expression: Expr) -> Spread:
        match expression:
            case Ref(column) if column in self.columns:
                return self.columns[column]
            case Cast(operand, target) if operand.type.category is target.category:
                return self._limited(self.spread(operand), expression)
            case _:
                distinct = 1.0
                for column in free_columns(expression):
                    if column in self.columns:
                        distinct = min(self.rows, distinct * self.columns[column].distinct)
                return self._limited(Spread.unknown(distinct), expression)

    def _limited(self, spread: Spread, expression: Expr) -> Spread:
        most = most_values(expression, lambda it: self.spread(it).distinct, self._span)
        if most is None or most >= spread.distinct:
            return spread
        return Spread(max(1, most), max(1, most), spread.null_fraction, spread.bounds)

    def _span(self, expression: Expr) -> float | None:
        bounds = self.spread(expression).extremes
        return None if bounds is None else max(0, bounds[1] - bounds[0])

    def resized(self, rows: float) -> "Estimate":
        """Some of the rows, taken at random, or each of them several times."""
        rows = min(max(1, rows), MOST_ROWS)
        if rows >= self.rows:
            return Estimate(rows, self.columns)
        fraction = rows / self.rows
        return Estimate(rows, {c: s.sampled(self.rows, fraction) for c, s in self.columns.items()})
