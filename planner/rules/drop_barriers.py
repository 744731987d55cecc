"""Removes security barriers, once nothing is left that could move below them."""

from ..facts import Facts
from ..plan.operators import Limit, Plan
from .declare import rule


@rule(Limit, essential=True)
def drop_barriers(node: Limit, facts: Facts) -> Plan | None:
    """Take a security barrier out of the finished plan, in which it would only cost time.

    What it has kept above stays there, and an operator sees only the rows that its input gives.
    """
    return node.input if node.is_barrier else None
