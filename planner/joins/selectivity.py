"""The share of rows that a condition keeps, taking its parts to be independent."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import inf, nextafter, prod

from ...catalog.samples import point, position
from ...values.datum import Array
from ...values.types import BOOL
from ..plan.expressions import (
    And,
    Call,
    Cast,
    Column,
    Compare,
    Comparison,
    Expr,
    InList,
    IsNull,
    Literal,
    Not,
    Or,
    Quantified,
    Ref,
)
from ..plan.properties import conjuncts, free_columns
from .spread import Estimate, Spread

_UNKNOWN_RANGE = 1 / 3
_UNKNOWN_EQUALITY = 0.1
_UNKNOWN = 0.5
_PATTERNS = {"~~": 0.05, "~~*": 0.05, "~": 0.05, "~*": 0.05, "starts_with": 0.05}
_NEGATED_PATTERNS = {f"!{name}": 1 - share for name, share in _PATTERNS.items()}
_ARRAY_LENGTH = 10

_EQUALITIES = (Comparison.EQ, Comparison.NE, Comparison.NOT_DISTINCT)


def filtered(estimate: Estimate, condition: Expr) -> Estimate:
    """The rows that meet `condition`."""
    share, narrowed = _conjunction(conjuncts(condition), estimate)
    kept = estimate.resized(estimate.rows * share)
    tested = {c: replace(s, distinct=min(s.distinct, kept.rows)) for c, s in narrowed.items()}
    return Estimate(kept.rows, {**kept.columns, **tested})


def selectivity(condition: Expr, estimate: Estimate) -> float:
    match condition:
        case Literal(value):
            return 1.0 if value else 0.0
        case And(operands):
            return _conjunction(operands, estimate)[0]
        case Or(operands):
            return 1 - prod(1 - selectivity(each, estimate) for each in operands)
        case Ref():
            return _among([Literal(True, BOOL)], condition, estimate)
        case Not(Ref() as operand):
            return _among([Literal(False, BOOL)], operand, estimate)
        case Not(operand):
            return 1 - selectivity(operand, estimate)
        case IsNull(operand):
            return estimate.spread(operand).null_fraction
        case InList(operand, items):
            return _among(items, operand, estimate)
        case Quantified(Comparison.EQ, False, operand, array):
            return _among(_elements(array), operand, estimate)
        case Compare():
            return _comparison(_column_first(condition, estimate), estimate)
        case Call(function):
            return _PATTERNS.get(function.name) or _NEGATED_PATTERNS.get(function.name, _UNKNOWN)
        case _:
            return _UNKNOWN


def _conjunction(
    conditions: Iterable[Expr], estimate: Estimate
) -> tuple[float, dict[Column, Spread]]:
    """Each condition sees the columns as those before it left them, so that ranges combine."""
    narrowed: dict[Column, Spread] = {}
    share = 1.0
    for each in conditions:
        own = selectivity(each, estimate)
        share *= own
        if column := _tested_column(each, estimate):
            narrowed[column] = _narrowed(column, each, own, estimate)
            estimate = Estimate(estimate.rows, {**estimate.columns, column: narrowed[column]})
    return share, narrowed


def _tested_column(condition: Expr, estimate: Estimate) -> Column | None:
    read = [each for each in free_columns(condition) if each in estimate.columns]
    return read[0] if len(read) == 1 else None


def _narrowed(column: Column, condition: Expr, share: float, estimate: Estimate) -> Spread:
    spread = estimate.columns[column]
    of_values = min(1, share / max(1e-9, 1 - spread.null_fraction))
    if count := _values_named(condition):
        of_values = min(1, count / spread.distinct)
    bounds = None
    if isinstance(condition, Compare):
        bounds = _bounds_after(_column_first(condition, estimate), spread)
    keeps_shape = bounds or condition == Not(IsNull(Ref(column)))
    return replace(
        spread,
        distinct=max(1, spread.distinct * of_values),
        domain=max(1, spread.domain * of_values),
        null_fraction=0.0,
        bounds=bounds or spread.bounds,
        distribution=spread.distribution if keeps_shape else None,
    )


def _values_named(condition: Expr) -> int | None:
    """How many values a condition lets through, if it lists them. They may be common or rare."""
    match condition:
        case Compare(Comparison.EQ, left, right) if _is_column(left) and _literal(right):
            return 1
        case InList(operand, items) if _is_column(operand):
            return len(items)
        case _:
            return None


def _column_first(comparison: Compare, estimate: Estimate) -> Compare:
    if not _is_constant(comparison.left, estimate):
        return comparison
    return Compare(comparison.operator.mirrored, comparison.right, comparison.left)


def _comparison(comparison: Compare, estimate: Estimate) -> float:
    spread = estimate.spread(comparison.left)
    if comparison.operator not in _EQUALITIES:
        bounds = _bounds_after(comparison, spread)
        if bounds is None:
            return _UNKNOWN_RANGE
        return _overlap(bounds, spread) * (1 - spread.null_fraction)
    if _is_constant(comparison.right, estimate):
        equal = _among([comparison.right], comparison.left, estimate)
    else:
        equal = 1 / max(1, spread.distinct, estimate.spread(comparison.right).distinct)
    if comparison.operator is not Comparison.NE:
        return equal
    if _known_share(comparison.right, spread) is not None:
        return max(0, 1 - spread.null_fraction - equal)
    # Even the only value that the statistics know may differ from the constant.
    return max(1 - equal, _UNKNOWN_EQUALITY)


def _among(items: Sequence[Expr], operand: Expr, estimate: Estimate) -> float:
    spread = estimate.spread(operand)
    average = 1 / max(1, spread.distinct)
    if not _is_column(operand):
        # A function of a column tends to have far fewer values than the column.
        average = max(average, _UNKNOWN_EQUALITY**2)
    if operand.type.is_a(BOOL):
        average = max(average, _UNKNOWN)
    known = (_known_share(each, spread) for each in items)
    share = sum(average if each is None else each for each in known)
    return min(1, share) * (1 - spread.null_fraction)


def _elements(array: Expr) -> Sequence[Expr]:
    match _literal(array):
        case Literal(Array(elements), type) if type.element:
            return [Literal(each, type.element) for each in elements]
        case _:
            return [array] * _ARRAY_LENGTH


def _known_share(constant: Expr, spread: Spread) -> float | None:
    """The share of non-NULL values that equal `constant`, if the column is skewed."""
    literal = _literal(constant)
    value = literal and point(literal.value, literal.type)
    return None if value is None or not spread.distribution else spread.distribution.share_of(value)


def _bounds_after(comparison: Compare, spread: Spread) -> tuple[float, float] | None:
    constant = _literal(comparison.right)
    if constant is None or not _is_column(comparison.left):
        return None
    place = position(constant.value, constant.type)
    if place is None or (bounds := spread.extremes) is None:
        return None
    low, high = bounds
    match comparison.operator:
        case Comparison.LT:
            return low, min(high, nextafter(place, -inf))
        case Comparison.LE:
            return low, min(high, place)
        case Comparison.GT:
            return max(low, nextafter(place, inf)), high
        case Comparison.GE:
            return max(low, place), high
        case _:
            return None


def _overlap(bounds: tuple[float, float], spread: Spread) -> float:
    """The share of the values that lie within `bounds`. Without a histogram, they lie evenly."""
    low, high = spread.extremes or bounds
    if bounds[0] > bounds[1]:
        return 0.0
    one_value = 1 / max(1, spread.distinct)
    if (known := spread.distribution) and known.extremes:
        part, whole = (
            known.share_below(nextafter(last, inf)) - known.share_below(first)
            for first, last in (bounds, (low, high))
        )
        if whole > 0:
            rare = known.share_of(bounds[0]), known.share_of(bounds[1])
            least = min(one_value, *(one_value if each is None else each for each in rare))
            return max(part / whole, least)
    width = (bounds[1] / 2 - bounds[0] / 2) / (high / 2 - low / 2) if high / 2 > low / 2 else 1.0
    return one_value + width * (1 - one_value)


def _literal(expression: Expr) -> Literal | None:
    while isinstance(expression, Cast):
        expression = expression.operand
    return expression if isinstance(expression, Literal) else None


def _is_column(expression: Expr) -> bool:
    while isinstance(expression, Cast):
        expression = expression.operand
    return isinstance(expression, Ref)


def _is_constant(expression: Expr, estimate: Estimate) -> bool:
    return not any(each in estimate.columns for each in free_columns(expression))
