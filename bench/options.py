"""What the command line says to every part of the benchmark."""

from dataclasses import dataclass
from pathlib import Path

from .datasets import Tpc


@dataclass(frozen=True, slots=True)
class Options:
    queries: Path
    """A folder with tpch/ and tpcds/."""
    scale: float
    """Multiplies the size of all data."""
    runs: int
    postgresql: Path | None

    def tpc(self, name: str, scale: float = 1) -> Tpc:
        return Tpc(name, scale * self.scale, self.queries / name)

    def rows(self, count: int) -> int:
        return max(1, round(count * self.scale))
