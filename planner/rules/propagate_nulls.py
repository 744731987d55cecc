"""Makes a strict operation on a NULL literal that NULL."""

from ...values.functions.declare import Kind
from ..facts import Facts
from ..plan.expressions import Call, Cast, Compare, Comparison, Expr, Literal
from ..plan.properties import children
from .declare import rule


@rule(Call, Cast, Compare, essential=True)
def propagate_nulls(node: Call | Cast | Compare, facts: Facts) -> Expr | None:
    """Replace a strict operation on a NULL literal by NULL.

    PostgreSQL does not compute the other operands, so `n / 0 = NULL` raises no error. That is part
    of the answer, and so this rule stays on.
    """
    has_null = any(isinstance(each, Literal) and each.value is None for each in children(node))
    return Literal(None, node.type) if has_null and _is_strict(node) else None


def _is_strict(node: Call | Cast | Compare) -> bool:
    match node:
        case Call(function):
            return function.strict and function.kind is not Kind.SET_RETURNING
        case Compare(operator):
            return operator is not Comparison.NOT_DISTINCT
        case Cast():
            return True
