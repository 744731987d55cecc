"""A lowered expression: how DataFusion computes it, and what is known of its values."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa
from datafusion import Expr, col

from ....values.columns import Chunk
from ....values.datum import Datum
from ....values.types import BOOL, Type

TAG = pa.int8()
WIDE = pa.decimal128(38, 0)
"""Serves as a 128-bit integer."""


class Bounds(NamedTuple):
    low: int
    high: int

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)

    @property
    def width(self) -> int:
        return self.high - self.low + 1

    def within(self, other: Bounds) -> bool:
        return other.low <= self.low and self.high <= other.high

    def plus(self, other: Bounds) -> Bounds:
        return Bounds(self.low + other.low, self.high + other.high)

    def negated(self) -> Bounds:
        return Bounds(-self.high, -self.low)

    def times(self, other: Bounds) -> Bounds:
        corners = [a * b for a in self for b in other]
        return Bounds(min(corners), max(corners))

    def scaled(self, factor: int) -> Bounds:
        return self.times(Bounds(factor, factor))

    def hull(self, *others: Bounds) -> Bounds:
        every = (self, *others)
        return Bounds(min(each.low for each in every), max(each.high for each in every))

    def clipped(self, limits: Bounds) -> Bounds:
        return Bounds(*(min(max(end, limits.low), limits.high) for end in self))


ZERO = Bounds(0, 0)

LIMITS: dict[pa.DataType, Bounds] = {
    pa.int16(): Bounds(-(2**15), 2**15 - 1),
    pa.int32(): Bounds(-(2**31), 2**31 - 1),
    pa.int64(): Bounds(-(2**63), 2**63 - 1),
    WIDE: Bounds(1 - 10**38, 10**38 - 1),
}
"""What each integer form holds, narrowest first."""


@dataclass(frozen=True, slots=True)
class Constant:
    datum: Datum


@dataclass(frozen=True, slots=True, eq=False)
class Value:
    """Integers, dates, times and most numerics are plain integers to DataFusion, of any width that
    holds their `bounds`. Its arithmetic wraps, so the bounds are what proves a result right."""

    expr: Expr
    type: Type
    arrow: pa.DataType
    bounds: Bounds = ZERO
    """Holds every value of `expr`, if that is an integer."""
    scale: int | None = None
    """For an exact number: `expr` is the number times ten to this power."""
    tag: Expr | None = None
    """Each value's display scale, where that is not always `scale`."""
    dictionary: Chunk | None = None
    """For a string with few values: they are these, in order, and `expr` is a position here."""
    constant: Constant | None = None
    nullable: bool = True
    name: str | None = None
    """Set when `expr` just reads the column of this name."""

    @staticmethod
    def boolean(expr: Expr) -> Value:
        return Value(expr, BOOL, pa.bool_())

    @property
    def is_integer(self) -> bool:
        return self.arrow in LIMITS

    @property
    def is_null(self) -> bool:
        return self.constant is not None and self.constant.datum is None

    @property
    def datum(self) -> Datum:
        """The constant's value; None also if this is no constant."""
        return self.constant and self.constant.datum

    @property
    def parts(self) -> list[tuple[Expr, pa.DataType]]:
        """The one or two columns that hold this value."""
        return [(self.expr, self.arrow), *([] if self.tag is None else [(self.tag, TAG)])]

    @property
    def names(self) -> tuple[str, ...]:
        """Of its `parts`, if it is stored."""
        assert self.name is not None
        return (self.name,) if self.tag is None else (self.name, f"{self.name}s")

    def computed(self, expr: Expr, tag: Expr | None = None) -> Value:
        """Another value in the same form and bounds."""
        return replace(self, expr=expr, tag=tag, constant=None, nullable=True, name=None)

    def stored_as(self, name: str) -> Value:
        """This value, read from the columns that `aliased(name)` makes."""
        tag = None if self.tag is None else col(f"{name}s")
        return replace(self, expr=col(name), tag=tag, constant=None, name=name)

    def aliased(self, name: str) -> dict[str, Expr]:
        parts = zip((name, f"{name}s"), self.parts, strict=False)
        return {n: expr if self.name == name else expr.alias(n) for n, (expr, _) in parts}
