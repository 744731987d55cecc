"""Finds the conditions of a join that a search of its sorted right input can serve."""

from dataclasses import dataclass

from .expressions import Compare, Comparison, Expr, SortKey
from .operators import Join
from .properties import can_fail, free_columns, is_volatile, output_set, split_join_condition

_ABOVE = (Comparison.GT, Comparison.GE)
_BELOW = (Comparison.LT, Comparison.LE)


@dataclass(frozen=True, slots=True)
class RangeSearch:
    """Each comparison has the right input's expression on its left."""

    order: tuple[SortKey, ...]
    start: Compare | None
    """No row matches before the first that meets this."""
    stop: Compare | None
    """It is on the first key, so no row matches after the first that fails it."""


def range_search(join: Join) -> RangeSearch | None:
    bounds = _bounds(join)
    if not bounds:
        return None
    if join.nearest:
        first = join.nearest[0]
        own = [each for each in bounds if each.left == first.expression]
        ahead, behind = (_BELOW, _ABOVE) if first.descending else (_ABOVE, _BELOW)
        start, stop = (
            next((it for it in own if it.operator in kind), None) for kind in (ahead, behind)
        )
        return RangeSearch(join.nearest, start, stop) if own else None
    stop = next((each for each in bounds if each.operator in _BELOW), None)
    starts = [each for each in bounds if each.operator in _ABOVE]
    start = next(
        (it for it in starts if stop and it.left == stop.left), starts[0] if starts else None
    )
    return RangeSearch((SortKey((stop or bounds[0]).left),), start, stop)


def _bounds(join: Join) -> list[Compare]:
    left, right = output_set(join.left), output_set(join.right)

    def is_of_right(expression: Expr) -> bool:
        return not free_columns(expression).isdisjoint(right) and free_columns(
            expression
        ).isdisjoint(left)

    found: list[Compare] = []
    for position, each in enumerate(split_join_condition(join)[1]):
        # What can fail must stay behind whatever may guard it.
        is_guarded = can_fail(each) and len(found) < position
        if (
            isinstance(each, Compare)
            and each.operator in (*_ABOVE, *_BELOW)
            and not (is_guarded or is_volatile(each))
        ):
            if is_of_right(each.left) and free_columns(each.right).isdisjoint(right):
                found.append(each)
            elif is_of_right(each.right) and free_columns(each.left).isdisjoint(right):
                found.append(Compare(each.operator.mirrored, each.right, each.left))
    return found
