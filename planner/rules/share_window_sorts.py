"""Orders a query's windows so that the fewest sorts serve them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..facts import Facts
from ..facts.canonical import canonical
from ..plan.expressions import SortKey
from ..plan.operators import Window
from .declare import Miss, Rewritten, rule
from .window_stack import WindowStack, reads_result, sort_keys


@dataclass(slots=True)
class _SharedSort:
    """One sort, and the windows that run on it. The first has the most keys, and does the sort."""

    windows: list[Window]
    cuts: list[frozenset[str]]
    """Sets of the first window's partition keys that must each lead its sort. They are nested."""

    def add(self, window: Window) -> bool:
        """Take `window` if its keys can be a prefix of this sort's."""
        leader = self.windows[0]
        own, partition = _partition(window), _partition(leader)
        order = [(canonical(k.expression), k.descending, k.nulls_first) for k in window.order]
        sorted_by = [(canonical(k.expression), k.descending, k.nulls_first) for k in leader.order]
        extra = max(len(own) - len(partition), 0)
        # Order keys that fall on the leader's partition keys need the direction that those get.
        inside = order[: max(len(partition) - len(own), 0)]
        if any(descending or nulls_first for _, descending, nulls_first in inside):
            return False
        cuts = [own.union(key for key, _, _ in inside[:count]) for count in range(len(inside) + 1)]
        if extra:
            fits, cuts = own == partition.union(key for key, _, _ in sorted_by[:extra]), []
        else:
            fits = cuts[-1] <= partition and len(cuts[-1]) == len(own) + len(inside)
        rest = order[len(inside) :]
        nested = all(new <= old or old <= new for new in cuts for old in self.cuts)
        if not (fits and nested and rest == sorted_by[extra : extra + len(rest)]):
            return False
        self.windows.append(window)
        self.cuts += cuts
        return True

    def arranged(self) -> list[Window]:
        """The windows, each with its partition keys in the order of the sort."""
        leader = self.windows[0]
        partition = sorted(
            map(canonical, leader.partition),
            key=lambda key: sum(key not in cut for cut in self.cuts),
        )
        keys = partition + [canonical(key.expression) for key in leader.order]
        return [
            replace(
                each,
                partition=tuple(sorted(each.partition, key=lambda e: keys.index(canonical(e)))),
                reuses_sort=place > 0,
            )
            for place, each in enumerate(self.windows)
        ]


@rule(Window)
def share_window_sorts(node: Window, facts: Facts) -> Rewritten | Miss | None:
    """Run a window right after one whose sort keys begin with its own, and sort only once.

    Rows in order of (a, b) are in order of (a), and a window leaves its rows in their order. Each
    still finds peers by its own keys. Direction and the place of NULLs are part of a key.
    """
    stack = WindowStack.under(node)
    if len(stack.windows) < 2 or any(each.reuses_sort for each in stack.windows):
        return None
    sorts = _schedule(stack.windows)
    shared = [each for each in sorts if len(each.windows) > 1]
    if not shared:
        return _near_miss(stack.windows)
    detail = "; ".join(
        f"{len(each.windows)} windows share the sort by {sort_keys(each.arranged()[0])}"
        for each in shared
    )
    return Rewritten(stack.rebuilt(one for each in sorts for one in each.arranged()), detail)


def _schedule(windows: Sequence[Window]) -> list[_SharedSort]:
    """Greedily: the ready window with the most keys sorts, and all that it serves follow it."""
    # A window without keys needs no sort. At the bottom, it stays to see the input's own order.
    sorts = [] if _key_count(windows[0]) else [_SharedSort([windows[0]], [])]
    pending = sorted(windows[len(sorts) :], key=_key_count, reverse=True)
    while pending:
        ready = [w for w in pending if not any(reads_result(w, other) for other in pending)]
        taken = next((w for w in ready if _key_count(w) and sorts and sorts[-1].add(w)), None)
        if not taken:
            taken = ready[0]
            sorts.append(_SharedSort([taken], []))
        pending = [each for each in pending if each is not taken]
    return sorts


def _near_miss(windows: Sequence[Window]) -> Miss | None:
    ascending = [
        replace(each, order=tuple(SortKey(key.expression) for key in each.order))
        for each in windows
    ]
    for each in _schedule(ascending):
        if len(each.windows) > 1:
            keys = sort_keys(each.windows[0])
            return Miss(f"the windows over {keys} differ in direction or in the place of NULLs")
    return None


def _partition(window: Window) -> frozenset[str]:
    return frozenset(map(canonical, window.partition))


def _key_count(window: Window) -> int:
    return len(window.partition) + len(window.order)
