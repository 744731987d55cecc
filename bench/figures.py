"""What a part of the benchmark finds, and the file that keeps the latest findings of each."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

KEPT = Path(__file__).with_name("findings.json")


@dataclass(frozen=True, slots=True)
class Figure:
    """One of our numbers, beside the number that its target is stated in."""

    measure: str
    ours: float
    theirs: float
    unit: str
    against: str
    """Whose number `theirs` is. Empty if it is a plain limit."""
    at_most: float = 1.0
    """The target for `ratio`."""

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def reached(self) -> bool:
        return self.ratio <= self.at_most


@dataclass(frozen=True, slots=True)
class Timings:
    """Milliseconds for each query, by each of the peers that took turns."""

    peers: list[str]
    queries: dict[str, list[float]]


@dataclass(frozen=True, slots=True)
class Findings:
    figures: list[Figure]
    timings: Timings | None = None

    @classmethod
    def from_json(cls, kept: Mapping) -> Self:
        timings = kept["timings"] and Timings(**kept["timings"])
        return cls([Figure(**each) for each in kept["figures"]], timings)


def read_kept() -> dict[str, Findings]:
    kept = json.loads(KEPT.read_text()) if KEPT.exists() else {}
    return {part: Findings.from_json(each) for part, each in kept.items()}


def write_kept(findings: Mapping[str, Findings]) -> None:
    """A line for each part, so that running one again changes one line."""
    lines = [f"{json.dumps(part)}: {_rounded(asdict(each))}" for part, each in findings.items()]
    KEPT.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _rounded(value: object) -> str:
    return json.dumps(json.loads(json.dumps(value), parse_float=lambda x: float(f"{float(x):.4g}")))
