"""Sorts only by what varies."""

from dataclasses import replace

from ..facts import Facts
from ..plan.operators import Sort, Window
from ..plan.properties import can_fail
from .build import listed
from .declare import Rewritten, rule


@rule(Sort, Window)
def drop_constant_sort_keys(node: Sort | Window, facts: Facts) -> Rewritten | None:
    """Drop the sort keys and partition keys that hold one value, as they set no two rows apart.

    A window's ORDER BY stays, because a frame may measure distances in it.
    """
    keys = [key.expression for key in node.keys] if isinstance(node, Sort) else node.partition
    constant = [k for k in keys if facts.constant_value(k, node.input) and not can_fail(k)]
    if not constant:
        return None
    detail = f"{listed(constant)} holds one value"
    if isinstance(node, Window):
        partition = tuple(each for each in node.partition if each not in constant)
        return Rewritten(replace(node, partition=partition), detail)
    varying = tuple(key for key in node.keys if key.expression not in constant)
    return Rewritten(Sort(node.input, varying) if varying else node.input, detail)
