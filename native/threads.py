"""Spreads work over the cores. numpy and Arrow do theirs without the GIL."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Generic, TypeVar

_USABLE = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
CORES = min(_USABLE, int(os.environ.get("HOWDAH_THREADS") or _USABLE))
"""A worker of a cluster takes only those that Ray gives its node."""

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_helpers = ThreadPoolExecutor(max(CORES - 1, 1), "howdah-morsel")


def spread(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """`work` of each item, in order. The caller takes part, so no query waits for another's."""
    if len(items) <= 1:
        return [work(each) for each in items]
    waiting, results = deque(enumerate(items)), dict[int, _Result]()

    def drain() -> None:
        try:
            while True:
                try:
                    position, item = waiting.popleft()
                except IndexError:
                    return
                results[position] = work(item)
        finally:
            waiting.clear()

    helping = [_helpers.submit(drain) for _ in range(min(CORES, len(items)) - 1)]
    try:
        drain()
    finally:
        started = [each for each in helping if not each.cancel()]
        wait(started)
    for each in started:
        each.result()
    return [results[position] for position in range(len(items))]


class lazy(Generic[_Item, _Result]):
    """`cached_property` without the lock that Python 3.11 holds for all instances of a class."""

    def __init__(self, compute: Callable[[_Item], _Result]) -> None:
        self._compute = compute

    def __get__(self, owner: _Item, _: object = None) -> _Result:
        value = vars(owner)[self._compute.__name__] = self._compute(owner)
        return value
