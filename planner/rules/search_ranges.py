"""Joins on inequalities, by a search in place of a test of every pair."""

from dataclasses import replace

from ..facts import Facts
from ..facts.keys import is_unique
from ..plan.expressions import Ref
from ..plan.operators import Join
from ..plan.properties import is_lateral, split_join_condition
from ..plan.ranges import range_search
from .declare import Rewritten, rule


@rule(Join)
def search_ranges(node: Join, facts: Facts) -> Rewritten | None:
    """Sort a join's right input by what its condition bounds, and try only the rows in range.

    In that order, the rows that meet an upper bound come first. And no row meets a lower bound,
    on any expression, before the greatest value so far does. The whole condition is still tested.
    """
    if node.searches or node.has_alternatives or is_lateral(node) or range_search(node) is None:
        return None
    keys = [it.right.column for it in split_join_condition(node)[0] if isinstance(it.right, Ref)]
    if keys and not node.nearest and is_unique(node.right, keys):
        return None  # There is one row to try.
    return Rewritten(replace(node, searches=True), "the right input is searched by halves")
