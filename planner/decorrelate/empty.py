"""What aggregates give for no rows. A join loses that row, which is known as the COUNT bug."""

from ..plan.expressions import AggregateCall, Coalesce, Column, Expr, Literal, Ref
from ..plan.operators import Binding

_FOR_NO_ROWS: dict[str, int | float] = {
    "count": 0,
    "regr_count": 0,
    "rank": 1,
    "dense_rank": 1,
    "percent_rank": 0.0,
    "cume_dist": 1.0,
}
"""These are never NULL, and every other aggregate of no rows is."""


def or_empty_value(call: Binding, column: Column) -> Expr:
    """The value of an aggregate `call`, from a `column` that is NULL where there were no rows."""
    assert isinstance(call.expression, AggregateCall)
    value = _FOR_NO_ROWS.get(call.expression.function.name)
    if value is None:
        return Ref(column)
    return Coalesce((Ref(column), Literal(value, column.type)), column.type)
