"""The costs that EXPLAIN shows, scaled so that a row costs about what it does in PostgreSQL."""

from collections.abc import Sequence
from math import log2

from ..joins.costs import join_cost
from ..joins.estimates import Estimator
from ..plan.operators import Aggregate, Join, Limit, Plan, SetOperation, Sort
from ..plan.properties import split_join_condition
from .steps import Forecast

LOOKUP_COST = 1.0
_ROW_COST = 0.01
_VARYING_WIDTH = 32


def forecast(plan: Plan, inputs: Sequence[Forecast], estimator: Estimator) -> Forecast:
    """The cost of `plan`, given the costs of the nodes below it."""
    rows = estimator.rows(plan)
    width = sum(each.type.size if each.type.size > 0 else _VARYING_WIDTH for each in plan.output)
    total = sum(each.total_cost for each in inputs) + _work(plan, inputs, rows) * _ROW_COST
    match plan, inputs:
        case Aggregate() | Sort() | SetOperation(), _:
            startup = total
        case Join(), [streamed, held]:
            startup = streamed.startup_cost + held.total_cost
        case _:
            startup = inputs[0].startup_cost if inputs else 0.0
    return Forecast(startup, total, rows, width)


def _work(plan: Plan, inputs: Sequence[Forecast], rows: float) -> float:
    match plan, inputs:
        case Join(), [streamed, held]:
            hashed = bool(split_join_condition(plan)[0])
            return join_cost(streamed.rows, held.rows, rows, hashed=hashed)
        case Sort(), _:
            return rows * log2(rows + 1)
        case Limit(), _:
            return rows
        case _:
            return max(rows, sum(each.rows for each in inputs))
