"""The share of rows that a condition keeps, taking its parts to be independent."""

from collections.abc import Iterable
from dataclasses import replace
from math import prod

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
from .spread import Estimate, Spread, position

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
        case Not(operand):
            return 1 - selectivity(operand, estimate)
        case IsNull(operand):
            return estimate.spread(operand).null_fraction
        case InList(operand, items):
            return _among(len(items), operand, estimate)
        case Quantified(Comparison.EQ, False, operand):
            return _among(_ARRAY_LENGTH, operand, estimate)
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
            narrowed[column] = _narrowed(estimate.columns[column], each, own, estimate)
            estimate = Estimate(estimate.rows, {**estimate.columns, column: narrowed[column]})
    return share, narrowed


def _tested_column(condition: Expr, estimate: Estimate) -> Column | None:
    read = [each for each in free_columns(condition) if each in estimate.columns]
    return read[0] if len(read) == 1 else None


def _narrowed(spread: Spread, condition: Expr, share: float, estimate: Estimate) -> Spread:
    of_values = min(1, share / max(1e-9, 1 - spread.null_fraction))
    bounds = spread.bounds
    if isinstance(condition, Compare):
        bounds = _bounds_after(_column_first(condition, estimate), spread) or bounds
    return replace(
        spread,
        distinct=max(1, spread.distinct * of_values),
        domain=max(1, spread.domain * of_values),
        null_fraction=0.0,
        bounds=bounds,
    )


def _column_first(comparison: Compare, estimate: Estimate) -> Compare:
    if not _is_constant(comparison.left, estimate):
        return comparison
    return Compare(comparison.operator.mirrored, comparison.right, comparison.left)


def _comparison(comparison: Compare, estimate: Estimate) -> float:
    spread = estimate.spread(comparison.left)
    if comparison.operator not in _EQUALITIES:
        bounds = _bounds_after(comparison, spread)
        if spread.bounds is None or bounds is None:
            return _UNKNOWN_RANGE
        return _overlap(bounds, spread) * (1 - spread.null_fraction)
    if _is_constant(comparison.right, estimate):
        equal = _among(1, comparison.left, estimate)
    else:
        equal = 1 / max(1, spread.distinct, estimate.spread(comparison.right).distinct)
    # Even the only value that the statistics know may differ from the constant.
    return max(1 - equal, _UNKNOWN_EQUALITY) if comparison.operator is Comparison.NE else equal


def _among(count: int, operand: Expr, estimate: Estimate) -> float:
    spread = estimate.spread(operand)
    share = count / max(1, spread.distinct)
    if not _is_column(operand):
        # A function of a column tends to have far fewer values than the column.
        share = max(share, count * _UNKNOWN_EQUALITY**2)
    return min(1, share) * (1 - spread.null_fraction)


def _bounds_after(comparison: Compare, spread: Spread) -> tuple[float, float] | None:
    constant = comparison.right
    while isinstance(constant, Cast):
        constant = constant.operand
    if not isinstance(constant, Literal) or not _is_column(comparison.left):
        return None
    point = position(constant.value, constant.type)
    if point is None or spread.bounds is None:
        return None
    low, high = spread.bounds
    match comparison.operator:
        case Comparison.LT | Comparison.LE:
            return low, min(high, point)
        case Comparison.GT | Comparison.GE:
            return max(low, point), high
        case _:
            return None


def _overlap(bounds: tuple[float, float], spread: Spread) -> float:
    """The share of the values that lie within `bounds`, if they are spread evenly."""
    low, high = spread.bounds or bounds
    if bounds[0] > bounds[1]:
        return 0.0
    one_value = 1 / max(1, spread.distinct)
    width = (bounds[1] - bounds[0]) / (high - low) if high > low else 1.0
    return one_value + width * (1 - one_value)


def _is_column(expression: Expr) -> bool:
    while isinstance(expression, Cast):
        expression = expression.operand
    return isinstance(expression, Ref)


def _is_constant(expression: Expr, estimate: Estimate) -> bool:
    return not any(each in estimate.columns for each in free_columns(expression))
