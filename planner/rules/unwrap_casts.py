"""Compares a column in its own type, where a cast only widened it."""

from ...values.types import TEXT, VARCHAR
from ..facts import Facts
from ..facts.canonical import MIRRORED
from ..facts.equality import converted, is_constant, is_widening, order
from ..plan.expressions import Cast, Compare, Comparison, Expr, InList, Literal
from .declare import rule


@rule(Compare, InList)
def unwrap_casts(node: Compare | InList, facts: Facts) -> Expr | None:
    """Narrow the literal of a comparison, and drop the cast that widened its other side.

    A widening cast keeps order and equality, so the two agree if the literal survives the way
    there and back. If it falls between two narrow values, an inequality moves to the nearer one:
    `n < 2.5` is `n <= 2`. Any other cast stays.
    """
    match node:
        case Compare(operator, Cast(a) as left, Cast(b) as right) if a.type.is_a(b.type):
            return Compare(operator, a, b) if is_widening(left) and is_widening(right) else None
        case Compare(operator, Cast() as cast, Literal() as literal):
            return _narrowed_comparison(operator, cast, literal)
        case Compare(operator, Literal() as literal, Cast() as cast):
            return _narrowed_comparison(MIRRORED.get(operator, operator), cast, literal)
        case Compare(operator, Cast(column) as cast, other) | Compare(
            Comparison.EQ as operator, other, Cast(column) as cast
        ) if column.type.is_a(VARCHAR) and cast.type == TEXT and is_constant(other):
            # Every text is a varchar, so a parameter can be narrowed too.
            return Compare(operator, column, Cast(other, VARCHAR))
        case InList(Cast() as cast, items) if is_widening(cast):
            narrowed = [_narrowed(each, cast) for each in items if isinstance(each, Literal)]
            exact = tuple(literal for literal, error in filter(None, narrowed) if not error)
            return InList(cast.operand, exact) if len(exact) == len(items) else None
        case _:
            return None


def _narrowed_comparison(operator: Comparison, cast: Cast, literal: Literal) -> Expr | None:
    if not is_widening(cast) or not (narrowed := _narrowed(literal, cast)):
        return None
    nearest, error = narrowed
    if not error:
        return Compare(operator, cast.operand, nearest)
    if operator in (Comparison.LT, Comparison.LE):
        return Compare(Comparison.LE if error < 0 else Comparison.LT, cast.operand, nearest)
    if operator in (Comparison.GT, Comparison.GE):
        return Compare(Comparison.GT if error < 0 else Comparison.GE, cast.operand, nearest)
    return None


def _narrowed(literal: Literal, cast: Cast) -> tuple[Literal, int] | None:
    """A value of the narrow type next to `literal`, and how it is ordered against it."""
    narrow = converted(literal, cast.operand.type.plain)
    if narrow and narrow.value is None:
        return narrow, 0
    back = narrow and converted(narrow, cast.type)
    return (narrow, order(back, literal)) if narrow and back else None
