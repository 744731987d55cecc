"""Joins on an OR of equalities or on an array, by lookups in place of a test of every pair."""

from dataclasses import replace

from ..facts import Facts
from ..plan.alternatives import alternative_keys
from ..plan.operators import Join
from ..plan.properties import is_lateral
from .declare import Rewritten, rule


@rule(Join)
def hash_alternatives(node: Join, facts: Facts) -> Rewritten | None:
    """Give a join on `a = x OR b = y` a hash table for each equality.

    Every match meets one of them, and is tried for the first. The whole condition is still tested.
    In `a = ANY (array)`, each distinct element is a key, so that a match is found once.
    """
    if node.searches or node.has_alternatives or is_lateral(node):
        return None
    if not (keys := alternative_keys(node)):
        return None
    tables = f"{len(keys)} hash tables" if keys[1:] else "a hash table"
    return Rewritten(replace(node, has_alternatives=True), f"it has {tables}")
