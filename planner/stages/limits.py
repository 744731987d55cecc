"""The limit that each task can apply before the server applies the real one."""

from ...values.functions import builtin
from ...values.types import INT8
from ..plan.expressions import And, Call, Case, Compare, Comparison, Expr, Literal, When
from ..plan.operators import Limit

_HUGE = 2**61


def rows_needed(node: Limit) -> Expr | None:
    """The count and the offset together. It is NULL for those that the server will refuse."""
    match node.count, node.offset:
        case None, _:
            return None
        case count, None:
            return count
        case Literal(int(count)), Literal(int(offset)):
            is_sane = 0 <= count <= _HUGE and 0 <= offset <= _HUGE
            return Literal(count + offset, INT8) if is_sane else None
        case count, offset:
            sane = And((*_is_sane(count), *_is_sane(offset)))
            total = Call(builtin("+", INT8, INT8), (count, offset), INT8)
            return Case((When(sane, total),), Literal(None, INT8), INT8)


def _is_sane(number: Expr) -> tuple[Expr, Expr]:
    return (
        Compare(Comparison.GE, number, Literal(0, INT8)),
        Compare(Comparison.LE, number, Literal(_HUGE, INT8)),
    )
