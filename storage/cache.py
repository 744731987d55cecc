"""Columns and indexes of segment files, kept in memory within a budget."""

import threading
from collections import OrderedDict, deque
from collections.abc import Hashable, Iterable


class Cache:
    """Evicts what was used least recently."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.used = 0
        self._entries: OrderedDict[tuple[str, Hashable], tuple[object, int]] = OrderedDict()
        self._forgotten: deque[str] = deque()
        self._lock = threading.Lock()

    def get(self, file: str, part: Hashable) -> object | None:
        key = (file, part)
        with self._lock:
            entry = self._entries.get(key)
            if entry is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def size_of(self, file: str, parts: Iterable[Hashable]) -> int:
        """The bytes of those that it has. This counts as a use of them."""
        with self._lock:
            present = [key for each in parts if (key := (file, each)) in self._entries]
            for key in present:
                self._entries.move_to_end(key)
            return sum(self._entries[key][1] for key in present)

    def put(self, file: str, part: Hashable, value: object, size: int) -> None:
        with self._lock:
            self._drop_forgotten()
            if size <= self.budget and (file, part) not in self._entries:
                self._entries[file, part] = (value, size)
                self.used += size
            while self.used > self.budget:
                self.used -= self._entries.popitem(last=False)[1][1]

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.used = 0

    def forget(self, file: str) -> None:
        """Let go of a file's parts soon. It takes no lock, because finalizers call it."""
        self._forgotten.append(file)

    def _drop_forgotten(self) -> None:
        if gone := {self._forgotten.popleft() for _ in range(len(self._forgotten))}:
            for key in [each for each in self._entries if each[0] in gone]:
                self.used -= self._entries.pop(key)[1]
