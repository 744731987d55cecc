"""Top-N for each group: `row_number() <= k`, DISTINCT ON, and LATERAL with LIMIT."""

from dataclasses import replace

from ..facts import Facts
from ..plan.expressions import Compare, Comparison, Expr, Literal, Ref, WindowCall
from ..plan.operators import Filter, Window
from ..plan.properties import conjuncts, is_volatile
from .declare import Miss, Rewritten, rule

_RANKS = ("row_number", "rank")


@rule(Filter)
def limit_partitions(node: Filter, facts: Facts) -> Rewritten | Miss | None:
    """Let a window drop the rows that a filter on their rank would drop, before it sorts them.

    A row's number or rank depends only on the rows before it, so those that are left keep theirs.
    """
    window = node.input
    if not isinstance(window, Window) or window.limit is not None or not window.order:
        return None
    calls = dict(
        zip((Ref(each.column) for each in window.calls), window.parts(WindowCall), strict=True)
    )
    ranks = [column for column, call in calls.items() if call.function.name in _RANKS]
    limits = [it for each in conjuncts(node.condition) if (it := _limit(each, ranks)) is not None]
    if not limits or min(limits) < 1 or is_volatile(node.condition):
        return None
    if len(ranks) < len(calls) or window.reuses_sort:
        return Miss("another window function needs the rows that the filter drops")
    limited = replace(window, limit=min(limits))
    return Rewritten(replace(node, input=limited), f"each partition keeps {min(limits)}")


def _limit(condition: Expr, ranks: list[Ref]) -> int | None:
    """The greatest rank that meets the condition."""
    if not isinstance(condition, Compare):
        return None
    for rank, operator, bound in (
        (condition.left, condition.operator, condition.right),
        (condition.right, condition.operator.mirrored, condition.left),
    ):
        if rank in ranks and isinstance(bound, Literal) and isinstance(bound.value, int):
            last = {
                Comparison.EQ: bound.value,
                Comparison.LE: bound.value,
                Comparison.LT: bound.value - 1,
            }
            return last.get(operator)
    return None
