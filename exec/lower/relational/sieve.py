"""Works out a filter's simple conditions on the morsels. They cannot fail, so they may go first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from typing import Any, cast

import numpy as np
import pyarrow as pa

from ....planner.plan.expressions import (
    And,
    Cast,
    Compare,
    Comparison,
    Expr,
    InList,
    IsNull,
    Literal,
    Not,
    Or,
    Ref,
)
from ....planner.plan.properties import conjunction, conjuncts, free_columns, is_volatile
from ....values.datum import Datum
from ....values.kernels import Mask, compute, to_numpy
from ....values.types import BPCHAR, FLOAT8, INTEGERS, NUMERIC
from ..morsels.blocks import Block, Field
from ..morsels.feed import Feed, Test
from ..morsels.ranges import Ranges, complement
from ..morsels.strips import null_of
from ..scalar.dictionary import is_codable, per_code, true_ranges
from ..scalar.forms import constant
from ..scalar.value import Bounds, Value
from .formulas import Formulas, Term, aligned
from .rows import Rows
from .scope import Scope

_OPERATORS = {
    Comparison.EQ: (np.equal, np.not_equal),
    Comparison.NE: (np.not_equal, np.equal),
    Comparison.LT: (np.less, np.greater_equal),
    Comparison.LE: (np.less_equal, np.greater),
    Comparison.GT: (np.greater, np.less_equal),
    Comparison.GE: (np.greater_equal, np.less),
}
"""Where each comparison is true, and where it is false."""
_MOST_OPERANDS = 64
_FEW_STRINGS = 3


def sifted(rows: Rows, condition: Expr, scope: Scope, *, at_scan: bool = False) -> Rows:
    """The rows that meet `condition`. DataFusion gets what is left of it."""
    rest = conjuncts(condition)
    if rows.feed and not is_volatile(condition):
        feed, rest = sift(rows.feed, rest, Formulas(scope.scalars(rows.values), rows.feed))
        rows = replace(rows, source=feed)
    if not rest:
        return rows
    return rows.where(scope.scalars(rows.values).condition(conjunction(rest)), at_scan=at_scan)


def sift(feed: Feed, conditions: Sequence[Expr], formulas: Formulas) -> tuple[Feed, list[Expr]]:
    """`feed` less the rows that fail some of `conditions`, and the other conditions."""
    sieve, values = _Sieve(formulas), formulas.scalars.values
    cheap: list[Test] = []
    costly: list[Test] = []
    rest: list[Expr] = []
    for each in conditions:
        if test := sieve.test(each, True):
            is_cheap = all(values[column].is_integer for column in free_columns(each))
            (cheap if is_cheap else costly).append(test)
        else:
            rest.append(each)
    # Comparing integers costs less than gathering the rows that are left.
    for test in [*([_combined(np.logical_and, cheap)] if cheap else []), *costly]:
        feed = feed.where(test)
    return feed, rest


@dataclass(frozen=True, slots=True)
class _Sieve:
    formulas: Formulas

    def test(self, condition: Expr, truth: bool) -> Test | None:
        """Where `condition` is `truth`. Where it is NULL, it is neither."""
        scalars = self.formulas.scalars
        if self.formulas.is_constant(condition):
            known = scalars.lower(condition).constant
            return known and (lambda block: np.full(block.length, known.datum is truth))
        read = list(free_columns(condition))
        if len(read) == 1 and (value := scalars.values[read[0]]).dictionary is not None:
            results = per_code(scalars.compile(condition, read), value)
            return self._on_codes(value, [it is truth for it in results]) if results else None
        match condition:
            case And(operands) | Or(operands) if len(operands) <= _MOST_OPERANDS:
                tests = [test for each in operands if (test := self.test(each, truth))]
                combine = np.logical_and if isinstance(condition, And) == truth else np.logical_or
                return _combined(combine, tests) if len(tests) == len(operands) else None
            case Not(operand):
                return self.test(operand, not truth)
            case IsNull(operand):
                stored = self._stored(operand)
                return stored and (lambda block: is_null(block, stored[1]) == truth)
            case Ref():
                field = self.formulas.feed.fields[scalars.values[condition.column].names[0]]
                return lambda block: to_numpy(block.chunk(field), not truth) == truth
            case InList(operand, items):
                return self._against_constants(operand, Comparison.EQ, items, truth)
            case Compare(comparison, left, right) if comparison in _OPERATORS:
                if self.formulas.is_constant(left):
                    return self._against_constants(right, comparison.mirrored, [left], truth)
                if self.formulas.is_constant(right):
                    return self._against_constants(left, comparison, [right], truth)
                terms = [term for each in (left, right) if (term := self.formulas.term(each))]
                pair = aligned(terms) if len(terms) == 2 else None
                return compared(_OPERATORS[comparison][not truth], *pair) if pair else None
            case _:
                return None

    def _stored(self, expression: Expr) -> tuple[Value, Field] | None:
        if not isinstance(expression.operand if isinstance(expression, Cast) else expression, Ref):
            return None
        value = self.formulas.scalars.lower(expression)
        return (value, self.formulas.feed.fields[value.name]) if value.name else None

    def _on_codes(self, value: Value, passing: Sequence[bool]) -> Test:
        """`passing` is for each code, and last for NULL."""
        field = self.formulas.feed.fields[value.names[0]]
        test = _among(field, value.bounds, true_ranges(passing[:-1]))
        return (lambda block: test(block) | is_null(block, field)) if passing[-1] else test

    def _against_constants(
        self, operand: Expr, comparison: Comparison, items: Sequence[Expr], truth: bool
    ) -> Test | None:
        """Where the comparison with any of `items` is true, or with all of them false."""
        if not all(map(self.formulas.is_constant, items)):
            return None
        lower = self.formulas.scalars.lower
        data = [each.value if isinstance(each, Literal) else lower(each).datum for each in items]
        if None in data:
            return None
        if (term := self.formulas.term(operand)) and term.field:
            points = [_point(*each, term.value) for each in zip(data, items, strict=True)]
            if None in points:
                return None
            bounds = term.value.bounds
            ranges = sorted(
                {it for at in points if at is not None for it in _ranges(comparison, at, bounds)}
            )
            return _among(term.field, bounds, ranges if truth else complement(ranges, bounds))
        if (stored := self._stored(operand)) is None:
            return None
        value, field = stored
        if is_codable(value.type) and comparison in (Comparison.EQ, Comparison.NE):
            texts = [str(it).rstrip(" ") if value.type.is_a(BPCHAR) else str(it) for it in data]
            return _among_strings(field, texts, (comparison is Comparison.EQ) == truth)
        if value.type.is_a(FLOAT8) and len(data) == 1 and isinstance(data[0], float):
            return _against_float(field, _OPERATORS[comparison][not truth], data[0])
        return None


def compared(operator: np.ufunc, left: Term, right: Term) -> Test:
    """Of two terms at one scale."""
    nullable = [each.field for each in (left, right) if each.field and each.field.nullable]

    def test(block: Block) -> Mask:
        mask = operator(left.on(block), right.on(block))
        for numbers in map(block.numbers, nullable):
            mask &= numbers != null_of(numbers)
        return mask

    return test


def is_null(block: Block, field: Field) -> Mask:
    if not field.nullable:
        return np.zeros(block.length, np.bool_)
    if not field.numeric:
        return to_numpy(compute("is_null", block.chunk(field)))
    numbers = block.numbers(field)
    return numbers == null_of(numbers)


def _combined(combine: np.ufunc, tests: Sequence[Test]) -> Test:
    return lambda block: reduce(combine, (it(block) for it in tests))


def _point(datum: Datum, source: Expr, column: Value) -> Fraction | None:
    """Where a constant lies among the integers that stand for the column's values."""
    if not source.type.is_a(NUMERIC, *INTEGERS):
        return Fraction(constant(datum, source.type).bounds.low)
    is_finite = isinstance(datum, int) or (isinstance(datum, Decimal) and datum.is_finite())
    return Fraction(cast(int, datum)) * 10 ** (column.scale or 0) if is_finite else None


def _ranges(comparison: Comparison, point: Fraction, bounds: Bounds) -> list[Bounds]:
    floor, ceiling = math.floor(point), math.ceil(point)
    below, above = Bounds(bounds.low, ceiling - 1), Bounds(floor + 1, bounds.high)
    ranges = {
        Comparison.EQ: [Bounds(ceiling, floor)],
        Comparison.NE: [below, above],
        Comparison.LT: [below],
        Comparison.LE: [below._replace(high=floor)],
        Comparison.GT: [above],
        Comparison.GE: [above._replace(low=ceiling)],
    }
    return [each for each in ranges[comparison] if each.low <= each.high]


def _among(field: Field, bounds: Bounds, ranges: Sequence[Bounds]) -> Test:
    tester = Ranges(ranges, bounds, nullable=field.nullable)
    return lambda block: tester.contain(block.numbers(field))


def _among_strings(field: Field, texts: Sequence[str], found: bool) -> Test:
    wanted = pa.array(texts, pa.string())

    def test(block: Block) -> Mask:
        strings = block.chunk(field)
        if len(texts) > _FEW_STRINGS:
            mask = to_numpy(compute("is_in", strings, value_set=wanted))
        else:
            equal = (to_numpy(compute("equal", strings, each), False) for each in texts)
            mask = reduce(np.logical_or, equal)
        return mask if found else ~(mask | is_null(block, field))

    return test


def _against_float(field: Field, operator: np.ufunc, number: float) -> Test | None:
    def test(block: Block) -> Mask:
        # NaN lies above all numbers, so it compares with a finite one as infinity does.
        floats: Any = np.fmin(to_numpy(block.chunk(field)), math.inf)
        return operator(floats, number) & ~is_null(block, field)

    return test if math.isfinite(number) else None
