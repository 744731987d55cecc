"""The ways in which Howdah runs each generated query. All must give the same answer."""

from dataclasses import dataclass, field

from tests.exec.operators import modes


@dataclass(frozen=True)
class Mode:
    name: str
    settings: dict = field(default_factory=dict)
    """Given to SET."""
    patches: dict = field(default_factory=dict)
    """Values for constants of the source, by their dotted names."""


MODES = [
    Mode("interpreted, rules off", {"howdah.disabled_rules": "all"}, modes.INTERPRETED),
    Mode("compiled", {}, modes.IN_MANY_MORSELS),
    Mode("compiled, rules off, spilling", {"howdah.disabled_rules": "all"}, modes.SPILLING),
]
"""Without PostgreSQL, the first is taken to be right."""

CLUSTER_MODES = [
    Mode("server alone", {"howdah.distribute": "never"}),
    Mode("cluster", {"howdah.distribute": "always"}),
]
