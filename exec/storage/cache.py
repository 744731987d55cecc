"""Columns and indexes of segment files, kept in memory within a budget."""

import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from typing import Protocol, TypeVar, cast


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Kept = TypeVar("Kept", bound=Sized)


class Cache:
    """Evicts what was used least recently."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.used = 0
        self._entries: OrderedDict[tuple[str, Hashable], tuple[Sized, int]] = OrderedDict()
        self._forgotten: deque[str] = deque()
        self._lock = threading.Lock()

    def get(self, file: str, part: Hashable, load: Callable[[], Kept], *, keep: bool) -> Kept:
        """What is kept for this part of `file`, or else what `load` gives."""
        key = (file, part)
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
                return cast(Kept, self._entries[key][0])
        value = load()
        if keep and (size := value.nbytes) <= self.budget:
            with self._lock:
                self._add(key, value, size)
        return value

    def forget(self, file: str) -> None:
        """Let go of a file's parts soon. It takes no lock, because finalizers call it."""
        self._forgotten.append(file)

    def _add(self, key: tuple[str, Hashable], value: Sized, size: int) -> None:
        gone = {self._forgotten.popleft() for _ in range(len(self._forgotten))}
        if gone:
            for stale in [each for each in self._entries if each[0] in gone]:
                self.used -= self._entries.pop(stale)[1]
        if key not in self._entries:
            self._entries[key] = (value, size)
            self.used += size
        while self.used > self.budget:
            self.used -= self._entries.popitem(last=False)[1][1]
