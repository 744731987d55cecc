"""Everything that one EXPLAIN has to say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from .options import ExplainOptions
from .steps import ExplainNode


@dataclass(frozen=True, slots=True)
class AppliedRule:
    rule: str
    detail: str
    change: tuple[ExplainNode, ExplainNode] | None = None
    """The part of the plan that it rewrote, before and after."""


@dataclass(frozen=True, slots=True)
class NearMiss:
    rule: str
    reason: str


class Verdict(StrEnum):
    SAME = "same"
    ALLOWED = "allowed difference"
    UNDECIDED = "undecided"
    DIFFERENT = "different"


@dataclass(frozen=True, slots=True)
class Verification:
    """How a query's rows with the rules on compare to those with the rules off."""

    verdict: Verdict
    detail: str
    rule: str | None = None
    """The rule that makes the difference."""


@dataclass(frozen=True, slots=True)
class Serialized:
    milliseconds: float
    size: int


@dataclass(frozen=True, slots=True)
class Compilation:
    pipelines: int
    milliseconds: float
    """Spent on writing and compiling code that was not there yet."""
    interpreted: Sequence[str]
    """The functions for which the pipelines called Python."""


@dataclass(frozen=True, slots=True)
class ExplainReport:
    options: ExplainOptions
    plan: ExplainNode
    planning_time: float
    rewrites: tuple[AppliedRule, ...] = ()
    misses: tuple[NearMiss, ...] = ()
    settings: Mapping[str, str] = field(default_factory=dict[str, str])
    verification: Verification | None = None
    serialized: Serialized | None = None
    compilation: Compilation | None = None
    execution_time: float | None = None

    @property
    def rule_names(self) -> str:
        return ", ".join(dict.fromkeys(each.rule for each in self.rewrites))
