"""A session's settings, as an immutable value."""

from collections.abc import Mapping
from dataclasses import dataclass, field

_DEFAULTS = {
    "bytea_output": "hex",
    "datestyle": "ISO, MDY",
    "extra_float_digits": "1",
    "howdah.disabled_rules": "",
    "intervalstyle": "postgres",
    "search_path": '"$user", public',
    "timezone": "UTC",
}


@dataclass(frozen=True, slots=True)
class Settings:
    changed: Mapping[str, str] = field(default_factory=dict[str, str])

    def __getitem__(self, name: str) -> str:
        """The value as SHOW prints it. `name` is in lower case."""
        return self.changed[name] if name in self.changed else _DEFAULTS[name]
