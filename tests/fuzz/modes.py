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


_LOOKING_UP = {
    "howdah.planner.rules.use_indexes._LEAST_ROWS": 0,
    "howdah.planner.rules.use_indexes._SCANNED_FOR_ONE_FOUND": 0,
    "howdah.exec.commands.views.running.LOOKUP_FROM_ROWS": 0,
    "howdah.exec.commands.views.running.LOOKUP_SHARE": 1,
    "howdah.storage.segment._SMALL_ROWS": 4,
    "howdah.storage.segment._FEW_IDS": 1,
}
_RULES_OFF = {"howdah.disabled_rules": "all"}

STORING = Mode(
    "storing",
    patches={
        "howdah.storage.files._KEY_FILE_ROWS": 6,
        "howdah.storage.files._PATH_COLUMN_ROWS": 6,
    },
)
"""Small segments get the files and columns of large ones."""

MODES = [
    Mode("interpreted, rules off", _RULES_OFF, modes.INTERPRETED),
    Mode("compiled", {}, modes.IN_MANY_MORSELS | _LOOKING_UP),
    Mode("compiled, rules off, spilling", _RULES_OFF, modes.SPILLING),
]
"""Without PostgreSQL, the first is taken to be right."""

OTHER_MODES = [
    Mode("interpreted", {}, modes.INTERPRETED | _LOOKING_UP),
    Mode("default"),
    Mode("short of memory", {}, {"howdah.storage.memory.Budget.operator": 2 << 20}),
]
"""The first tries the planner on many queries quickly. The others suit tables of many rows."""

CLUSTER_MODES = [
    Mode("server alone", {"howdah.distribute": "never"}),
    Mode("cluster", {"howdah.distribute": "always"}),
]
