"""Gives the calls over one window a single operator."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from ..facts import Facts
from ..facts.canonical import canonical
from ..plan.operators import (
    Aggregate,
    Filter,
    Join,
    Limit,
    Plan,
    Project,
    ProjectSet,
    Sort,
    Window,
)
from .build import inline
from .declare import Miss, Rewritten, rule
from .window_stack import WindowStack, reads_result, sort_keys

_BARRIERS: dict[type[Plan], str] = {
    Filter: "a filter",
    Limit: "a limit",
    Aggregate: "a grouping",
    Join: "a join",
    ProjectSet: "a set-returning call",
}


@rule(Window)
def merge_windows(node: Window, facts: Facts) -> Rewritten | Miss | None:
    """Run the calls of windows with equal partitions and order in one operator.

    With only projections between them they see the same rows, and each call keeps its own frame.
    A call cannot join the operator whose result it reads.
    """
    stack = WindowStack.under(node)
    if not stack.windows:
        return None
    *below, top = stack.windows
    equal = [place for place, each in enumerate(below) if _keys(each) == _keys(top)]
    for place in reversed(equal):
        if merged := _merged(below, place, top):
            detail = f"{_names(below[place])}, {_names(top)} share the window by {sort_keys(top)}"
            return Rewritten(stack.rebuilt(merged), detail)
    if equal:
        return Miss(f"{_names(top)} reads the result of {_names(below[equal[-1]])}")
    return _blocked(top, stack.base)


def _keys(window: Window) -> Hashable:
    order = [(canonical(key.expression), key.descending, key.nulls_first) for key in window.order]
    return frozenset(map(canonical, window.partition)), tuple(order)


def _merged(below: Sequence[Window], place: int, top: Window) -> list[Window] | None:
    """The windows in between go first, except those that need the result of the lower one."""
    lower = below[place]
    before: list[Window] = []
    after: list[Window] = []
    for each in below[place + 1 :]:
        waits = any(reads_result(each, other) for other in [lower, *after])
        (after if waits else before).append(each)
    if any(reads_result(top, each) for each in [lower, *after]):
        return None
    merged = replace(lower, calls=lower.calls + top.calls)
    if not any(reads_result(top, each) for each in before):
        return [*below[:place], merged, *below[place + 1 :]]
    return [*below[:place], *before, merged, *after]


def _blocked(window: Window, base: Plan) -> Miss | None:
    """Why an equal window further down, if there is one, is out of reach."""
    barrier: str | None = None
    node = base
    while isinstance(node, (*_BARRIERS, Project, Sort, Window)):
        if isinstance(node, Window) and barrier and _keys(node) == _keys(window):
            return Miss(f"{barrier} stands between {_names(window)} and {_names(node)}")
        if isinstance(node, Project | Aggregate):
            bindings = node.bindings if isinstance(node, Project) else node.keys
            window = inline(window, {each.column: each.expression for each in bindings})
        barrier = barrier or _BARRIERS.get(type(node))
        node = node.inputs[0]
    return None


def _names(window: Window) -> str:
    return ", ".join(call.column.name for call in window.calls)
