"""Turns a bound on `ctid` into one on the row id, by which a scan skips segments."""

from ...values.functions import builtin
from ...values.functions.declare import Function
from ...values.types import INT8
from ..facts import Facts
from ..plan.expressions import Call, Compare, Comparison, Expr, Literal, Parameter, Ref
from .declare import rule

_BOUNDS = {
    Comparison.EQ: "$row_id",
    Comparison.GE: "$first_row_id",
    Comparison.LT: "$first_row_id",
    Comparison.LE: "$last_row_id",
    Comparison.GT: "$last_row_id",
}


@rule(Compare)
def scan_ctid_ranges(node: Compare, facts: Facts) -> Expr | None:
    """Compare the row id, where `ctid` is compared with a literal or a parameter.

    The two are in the same order. A bound that is no row's ctid moves to the nearest that is,
    or for an equality to an id that no row has.
    """
    match node:
        case Compare(operator, Call(Function(name="$ctid"), (Ref() as row_id,)), bound):
            pass
        case Compare(operator, bound, Call(Function(name="$ctid"), (Ref() as row_id,))):
            operator = operator.mirrored
        case _:
            return None
    if operator not in _BOUNDS or not isinstance(bound, Literal | Parameter):
        return None
    return Compare(operator, row_id, Call(builtin(_BOUNDS[operator]), (bound,), INT8))
