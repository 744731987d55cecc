"""LIMIT and OFFSET as conditions on a row's number, so that they can apply to each partition."""

from ...values.functions import builtin
from ...values.types import BOOL, INT8
from ..plan.expressions import (
    TRUE,
    Call,
    Case,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    Literal,
    Ref,
    When,
)
from ..plan.operators import ONE_ROW, Limit
from ..plan.properties import disjunction
from .building import exists, is_not_false

_ZERO = Literal(0, INT8)


def within_limit(limit: Limit, number: Column) -> list[Expr]:
    """The conditions under which `limit` keeps the row with this `number`, counted from 1."""
    match limit.count, limit.offset or _ZERO:
        case Literal(int(count)), Literal(int(offset)) if (
            min(count, offset) >= 0 and count + offset < 2**63
        ):
            last = Compare(Comparison.LE, Ref(number), Literal(count + offset, INT8))
            first = Compare(Comparison.GT, Ref(number), Literal(offset, INT8))
            return [last, first] if offset else [last]
        case count, offset:
            skipped = Coalesce((offset, _ZERO), INT8)
            conditions = [_is_valid(limit), Compare(Comparison.GT, Ref(number), skipped)]
            if count is not None:
                place = Call(builtin("-", INT8, INT8), (Ref(number), skipped), INT8)
                conditions.append(is_not_false(Compare(Comparison.LE, place, count)))
            return conditions


def _is_valid(limit: Limit) -> Expr:
    """True, or else the error that `limit` itself raises for a negative number."""
    numbers = filter(None, [limit.count, limit.offset])
    is_negative = disjunction(Compare(Comparison.LT, each, _ZERO) for each in numbers)
    error = exists(Limit(ONE_ROW, limit.count, limit.offset))
    return Case((When(is_negative, error),), TRUE, BOOL)
