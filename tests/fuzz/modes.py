"""The ways in which Howdah runs each generated query. All must give the same answer."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Mode:
    name: str
    settings: dict = field(default_factory=dict)
    """Given to SET."""
    patches: dict = field(default_factory=dict)
    """Values for constants of the source, by their dotted names."""


MODES = [
    Mode(
        "rules off",
        {"howdah.disabled_rules": "all"},
        # The tables are so small that the executor would seldom hand an expression to DataFusion.
        {"howdah.exec.lower.pipeline.FEW_ROWS": 0},
    ),
    Mode("rules on"),
]
"""Without PostgreSQL, the first is taken to be right."""

CLUSTER_MODES = [
    Mode("server alone", {"howdah.distribute": "never"}),
    Mode("cluster", {"howdah.distribute": "always"}),
]
