"""Works out a scan's simplest conditions with Arrow's kernels, before DataFusion sees the rows.

Arrow compares narrow integers several times faster than DataFusion, whose AND also copies the batch
between operands. These conditions cannot fail, so they may go before the others.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from math import ceil, floor
from typing import TypeAlias

import pyarrow as pa

from ....planner.plan.expressions import And, Cast, Compare, Comparison, Expr, InList, Not, Or, Ref
from ....planner.plan.properties import conjuncts, free_columns, is_volatile
from ....values.columns import Vector
from ..engine import pc, workers
from ..scalar.dictionary import per_code, true_ranges
from ..scalar.lowering import Scalars
from ..scalar.value import WIDE, Bounds, Value

_Test: TypeAlias = Callable[[], Vector]

_KERNELS = {
    Comparison.EQ: "equal",
    Comparison.NE: "not_equal",
    Comparison.LT: "less",
    Comparison.LE: "less_equal",
    Comparison.GT: "greater",
    Comparison.GE: "greater_equal",
}
_MOST_RANGES = 8


def sift(
    condition: Expr, scalars: Scalars, vectors: Mapping[str, Vector]
) -> tuple[Vector | None, list[Expr]]:
    """Where some of `condition` holds for the columns in `vectors`, and its other conjuncts."""
    sieve = _Sieve(scalars, vectors)
    tests = [(each, sieve.test(each)) for each in conjuncts(condition)]
    masks = [workers.submit(test) for _, test in tests if test]
    mask = reduce(pc.and_kleene, (each.result() for each in masks)) if masks else None
    return mask, [each for each, test in tests if test is None]


@dataclass(frozen=True, slots=True)
class _Sieve:
    scalars: Scalars
    vectors: Mapping[str, Vector]

    def test(self, condition: Expr) -> _Test | None:
        read = list(free_columns(condition))
        if is_volatile(condition) or not read:
            return None
        if len(read) == 1 and (value := self.scalars.values[read[0]]).dictionary is not None:
            results = per_code(self.scalars.compile(condition, read), value)
            exact = results and results[-1] is None and None not in results[:-1]
            return self._among(value, true_ranges(results[:-1])) if results and exact else None
        match condition:
            case And(operands) | Or(operands) if len(operands) <= _MOST_RANGES:
                tests = [test for each in operands if (test := self.test(each))]
                combine = pc.and_kleene if isinstance(condition, And) else pc.or_kleene
                if len(tests) == len(operands):
                    return lambda: reduce(combine, (test() for test in tests))
                return None
            case Not(operand):
                negated = self.test(operand)
                return None if negated is None else lambda: pc.invert(negated())
            case InList(operand, items):
                return self.test(Or(tuple(Compare(Comparison.EQ, operand, each) for each in items)))
            case Compare(comparison, left, right) if comparison in _KERNELS:
                sides = self._operand(left), self._operand(right)
                return sides[0] and sides[1] and self._compare(comparison, sides[0], sides[1])
            case _:
                return None

    def _operand(self, expression: Expr) -> Value | None:
        """A stored column of integers, or a constant one."""
        bare = expression.operand if isinstance(expression, Cast) else expression
        if free_columns(expression) and not isinstance(bare, Ref):
            return None
        value = self.scalars.lower(expression)
        stored = value.name is not None and value.arrow != WIDE
        return value if value.is_integer and (stored or value.datum is not None) else None

    def _compare(self, comparison: Comparison, left: Value, right: Value) -> _Test | None:
        if left.name and right.name:
            columns = self.vectors[left.name], self.vectors[right.name]
            kernel = getattr(pc, _KERNELS[comparison])
            return (lambda: kernel(*columns)) if left.scale == right.scale else None
        column, fixed = (left, right) if left.name else (right, left)
        point = Fraction(fixed.bounds.low * 10 ** (column.scale or 0), 10 ** (fixed.scale or 0))
        below = Bounds(column.bounds.low, ceil(point) - 1)
        above = Bounds(floor(point) + 1, column.bounds.high)
        if column is right:
            comparison = comparison.mirrored
        ranges = {
            Comparison.EQ: [Bounds(ceil(point), floor(point))],
            Comparison.NE: [below, above],
            Comparison.LT: [below],
            Comparison.LE: [below._replace(high=floor(point))],
            Comparison.GT: [above],
            Comparison.GE: [above._replace(low=ceil(point))],
        }
        return self._among(column, ranges[comparison])

    def _among(self, value: Value, ranges: Sequence[Bounds]) -> _Test | None:
        assert value.name is not None
        column, (least, greatest) = self.vectors[value.name], value.bounds

        def compared(kernel: Callable[..., Vector], number: int) -> Vector:
            return kernel(column, pa.scalar(number, value.arrow))

        def within(low: int, high: int) -> Vector:
            low, high = max(low, least), min(high, greatest)
            if low > high:
                return compared(pc.less, least)
            if low == high:
                return compared(pc.equal, low)
            if low == least or high == greatest:
                return compared(
                    *((pc.less_equal, high) if low == least else (pc.greater_equal, low))
                )
            return pc.and_(compared(pc.greater_equal, low), compared(pc.less_equal, high))

        if len(ranges) > _MOST_RANGES:
            return None
        return lambda: reduce(pc.or_, (within(*each) for each in ranges or [Bounds(1, 0)]))
