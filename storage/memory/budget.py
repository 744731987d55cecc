"""How a server's memory is shared out."""

import os
from dataclasses import dataclass
from pathlib import Path

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
_OVERHEAD = 280 << 20
_ROOMY = 2 << 30
_LARGEST_SEGMENT = 192 << 20


@dataclass(frozen=True, slots=True)
class Budget:
    total: int
    folder: Path | None = None
    """Where to spill, if not to the system's place for temporary files."""

    @staticmethod
    def of(total: int | None, folder: Path | None = None) -> "Budget":
        return Budget(_machine_memory() // 2 if total is None else total, folder)

    @property
    def cache(self) -> int:
        """For columns and indexes. A small server needs more of its memory to read segments."""
        return self.total // (2 if self.total >= _ROOMY else 4)

    @property
    def statement(self) -> int:
        """For the sorts, joins and aggregates of one statement. What goes beyond it spills."""
        return max(self.total // 4, 1 << 20)

    @property
    def statements(self) -> int:
        """The same for all statements together."""
        return max((self.total - self.cache) * 2 // 3, self.statement)

    @property
    def operator(self) -> int:
        """For the Arrow columns that a statement holds in one place, such as a CTE's."""
        return max(self.total // 8, 1 << 20)

    @property
    def segment(self) -> int:
        """For the rows of a new segment, which are all in memory while it is written."""
        return min(max(self.total // 16, 16 << 20), _LARGEST_SEGMENT)

    @property
    def resident(self) -> int:
        """What the process may reach, with its code and what its allocators keep."""
        return self.total + _OVERHEAD


def _machine_memory() -> int:
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    try:
        return min(physical, int(_CONTAINER_LIMIT.read_text()))
    except (OSError, ValueError):
        return physical
