"""Runs `jsonb_path_query` as two functions that have compiled forms."""

from ...values.functions import builtin
from ...values.types import JSONB
from ..facts import Facts
from ..plan.expressions import Call, Expr
from .declare import rule


@rule(Call)
def unnest_path_results(node: Call, facts: Facts) -> Expr | None:
    """Take the elements of `jsonb_path_query_array` in place of the rows of `jsonb_path_query`.

    Both find all the items before they give the first, so they fail alike.
    """
    for suffix in ("", "_tz"):
        if node.function is builtin(f"jsonb_path_query{suffix}"):
            array = Call(builtin(f"jsonb_path_query_array{suffix}"), node.arguments, JSONB)
            return Call(builtin("jsonb_array_elements"), (array,), JSONB)
    return None
