"""Narrows a grouping to the keys that vary."""

from dataclasses import replace

from ..explain.expressions import show
from ..facts import Facts
from ..plan.operators import Aggregate
from ..plan.properties import substitute
from .build import restored
from .declare import Miss, Rewritten, rule


@rule(Aggregate)
def pull_up_group_constants(node: Aggregate, facts: Facts) -> Rewritten | Miss | None:
    """Drop group keys that hold one value, and project that value above.

    Such a key splits no group. One key always stays, because an aggregate without keys returns a
    row even for empty input. A key of grouping sets is NULL in the rows of the sets without it.
    """
    values = [(key, facts.constant_value(key.expression, node.input)) for key in node.keys]
    constant = [(key, value) for key, value in values if value]
    if not constant:
        reasons = (facts.why_not_constant(key.expression, node.input) for key in node.keys)
        return next((Miss(reason) for reason in reasons if reason), None)
    first = constant[0][0].column.name
    if node.grouping_sets is not None:
        return Miss(f"{first} is a key of ROLLUP, CUBE or GROUPING SETS")
    if len(constant) == len(node.keys):
        constant = constant[1:]
    if not constant:
        return Miss(f"{first} is the last key, and without it empty input would give a row")
    pulled = {key.column: value for key, value in constant}
    keys = tuple(key for key in node.keys if key.column not in pulled)
    # The direct arguments of an ordered-set aggregate read the keys.
    calls = tuple(substitute(call, pulled) for call in node.calls)
    detail = ", ".join(f"{column.name} is always {show(each)}" for column, each in pulled.items())
    return Rewritten(restored(replace(node, keys=keys, calls=calls), node.output, pulled), detail)
