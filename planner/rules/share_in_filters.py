"""Computes once what a filter's conditions repeat, as BETWEEN does."""

from ..facts import Facts
from ..plan.build import filtered, selected
from ..plan.operators import Filter
from ..plan.properties import can_fail, conjunction, conjuncts, output_set
from .declare import Rewritten, rule
from .share_equal_expressions import share_equal_expressions
from .subexpressions import first_to_share, is_costly, share_subexpressions


@rule(Filter, name=share_equal_expressions.name)
def share_in_filters(node: Filter, facts: Facts) -> Rewritten | None:
    """Split a filter before the first conjunct that computes something for later ones too.

    The shared value is computed between the two halves, so it keeps the guards that it had. The
    filter would sink below that projection again, so this runs after filters are placed.
    """
    # Plain tests stay next to the scan, where they find keys and skip segments.
    conditions = sorted(conjuncts(node.condition), key=lambda e: is_costly(e) or can_fail(e))
    place = first_to_share(conditions, output_set(node.input))
    if place is None:
        return None
    rest = Filter(filtered(node.input, conditions[:place]), conjunction(conditions[place:]))
    shared = share_subexpressions(rest)
    if not isinstance(shared, Rewritten):
        return None
    return Rewritten(selected(shared.plan, node.output), shared.detail)
