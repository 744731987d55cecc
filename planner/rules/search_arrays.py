"""Tests an array itself, where a subquery only lists its elements."""

from ...values.datum import Array
from ...values.functions import builtin
from ...values.types import ANYARRAY
from ..facts import Facts
from ..plan.expressions import (
    Coalesce,
    Compare,
    Comparison,
    Expr,
    Literal,
    Quantified,
    Ref,
    Subquery,
)
from ..plan.operators import ONE_ROW, Project, ProjectSet, SetCall
from ..plan.properties import free_columns, is_volatile
from .declare import rule


@rule(Subquery)
def search_arrays(node: Subquery, facts: Facts) -> Expr | None:
    """Turn `x IN (SELECT unnest(a))` into `x = ANY (a)`, where `a` is of the outer row.

    Both are the OR of the test over the elements. A NULL array gives no rows, as an empty one does.
    """
    if not isinstance(test := node.test, Compare) or is_volatile(node):
        return None
    plan, element = node.plan, test.right
    while isinstance(plan, Project) and len(plan.bindings) == 1:
        plan, (binding,) = plan.input, plan.bindings
        if element != Ref(binding.column):
            return None
        element = binding.expression
    match plan:
        case ProjectSet(input, (SetCall((column,), call),)) if (
            input == ONE_ROW
            and call.function is builtin("unnest", ANYARRAY)
            and test.operator is not Comparison.NOT_DISTINCT
            and element == Ref(column)
            and free_columns(call)
            and free_columns(test.left).isdisjoint(node.plan.output)
            and not column.type.fields
        ):
            [array] = call.arguments
            listed = Coalesce((array, Literal(Array(), array.type)), array.type)
            return Quantified(test.operator, False, test.left, listed)
        case _:
            return None
