"""A session's settings, as an immutable value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from .catalog import DEFINITIONS, ROLE_OID, SERVER_VERSION, SESSION_ROLE_OID
from .definition import SettingContext, SettingDefinition, SettingType, parse_quantity, split_names

__all__ = [
    "DEFINITIONS",
    "ROLE_OID",
    "SERVER_VERSION",
    "SESSION_ROLE_OID",
    "SettingContext",
    "SettingDefinition",
    "SettingType",
    "Settings",
]


@dataclass(frozen=True, slots=True)
class Settings:
    """Names are in lower case, and values are as SHOW prints them."""

    changed: Mapping[str, str] = field(default_factory=dict[str, str])

    def __getitem__(self, name: str) -> str:
        return self.changed[name] if name in self.changed else DEFINITIONS[name].default

    def get(self, name: str) -> str | None:
        return self[name] if name in DEFINITIONS else self.changed.get(name)

    def updated(self, values: Mapping[str, str]) -> Self:
        return type(self)({**self.changed, **values})

    def flag(self, name: str) -> bool:
        return self[name] == "on"

    def milliseconds(self, name: str) -> int:
        value = self[name]
        return int(value) if value in ("0", "-1") else round(parse_quantity(value, "ms") or 0)

    def in_base_unit(self, name: str) -> str:
        """The value as `pg_settings.setting` has it: without a unit."""
        unit = DEFINITIONS[name].unit
        return self[name] if unit is None else f"{parse_quantity(self[name], unit):.0f}"

    @property
    def search_path(self) -> tuple[str, ...]:
        """The schemas' names, with `$user` left as it is."""
        return split_names(self["search_path"]) or ()
