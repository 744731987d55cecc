"""Skips the removal of duplicates where there are none, or where they change nothing."""

from dataclasses import replace

from ..facts import Facts
from ..plan.expressions import AggregateCall, Expr, Ref
from ..plan.operators import Aggregate, Plan, Project
from ..plan.properties import ignores_duplicates
from .build import listed
from .declare import Rewritten, rule


@rule(Aggregate)
def drop_needless_distinct(node: Aggregate, facts: Facts) -> Rewritten | None:
    """Drop a DISTINCT on columns that are unique already.

    A nullable UNIQUE column is not, as its NULLs make one group; nor is a key that a join repeats.
    """
    if node.grouping_sets is not None:
        return None
    keys = [key.expression for key in node.keys]
    if keys and not node.calls and _are_unique(keys, node.input, facts):
        return Rewritten(Project(node.input, node.keys), f"({listed(keys)}) is unique")
    dropped: list[Expr] = []

    def plain(call: Expr) -> Expr:
        if not (isinstance(call, AggregateCall) and call.distinct):
            return call
        # The other aggregates take distinct values in sorted order, and some show it.
        name = call.function.name
        counts = name == "count" and _are_unique([*keys, *call.arguments], node.input, facts)
        without = replace(call, distinct=False)
        if not counts and not ignores_duplicates(without):
            return call
        dropped.append(call)
        return without

    changed = node.map_parts(Expr, plain)
    return Rewritten(changed, f"{listed(dropped)} needs no DISTINCT") if dropped else None


def _are_unique(expressions: list[Expr], input: Plan, facts: Facts) -> bool:
    return facts.is_unique(input, [each.column for each in expressions if isinstance(each, Ref)])
