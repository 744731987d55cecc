"""Groups by an id alone, where the other keys only describe what it identifies."""

from dataclasses import replace

from ...values.functions import builtin
from ..facts import Facts
from ..plan.build import selected
from ..plan.expressions import AggregateCall, Ref
from ..plan.operators import Aggregate, Binding
from ..plan.properties import free_columns
from .build import listed
from .declare import Rewritten, rule

_MOST_KEYS = 100
"""Each is tested against all others."""


@rule(Aggregate)
def drop_dependent_group_keys(node: Aggregate, facts: Facts) -> Rewritten | None:
    """Take a group key that the other keys determine from any row, and do not hash it.

    Such a key splits no group. One key always stays, because an aggregate without keys returns a
    row even for empty input.
    """
    if node.grouping_sets is not None or not 2 <= len(node.keys) <= _MOST_KEYS:
        return None
    # The direct arguments of an ordered-set aggregate read the keys.
    read = {column for call in node.calls for column in free_columns(call.expression)}
    kept = list(node.keys)
    for key in sorted(node.keys, key=_has_fixed_width, reverse=True)[::-1]:
        others = [each for each in kept if each is not key]
        columns = [each.expression.column for each in others if isinstance(each.expression, Ref)]
        is_free = columns and key.column not in read
        if is_free and facts.is_determined(key.expression, node.input, columns):
            kept = others
    dropped = [key for key in node.keys if key not in kept]
    if not dropped:
        return None
    narrow = replace(node, keys=tuple(kept), calls=(*node.calls, *map(_from_any_row, dropped)))
    following, given = (listed(key.expression for key in each) for each in (dropped, kept))
    return Rewritten(selected(narrow, node.output), f"({given}) determines ({following})")


def _has_fixed_width(key: Binding) -> bool:
    """If two keys determine each other, the one of fixed width is cheaper to keep."""
    return key.column.type.size > 0


def _from_any_row(key: Binding) -> Binding:
    call = AggregateCall(builtin("any_value"), (key.expression,), key.column.type)
    return Binding(key.column, call)
