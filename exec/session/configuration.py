"""A session's settings over time: SET follows its transaction, and SET LOCAL ends with it."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...values.settings import DEFINITIONS, ROLE_OID, SESSION_ROLE_OID, Settings
from .setting_values import unknown_setting

TRANSACTION_MODES = ("transaction_isolation", "transaction_read_only", "transaction_deferrable")

_SURVIVE_RESET_ALL = (
    "role",
    "session_authorization",
    "is_superuser",
    ROLE_OID,
    SESSION_ROLE_OID,
    *TRANSACTION_MODES,
)


@dataclass(frozen=True, slots=True)
class Layers:
    current: Settings
    lasting: Settings
    """What `current` becomes at commit."""


class Configuration:
    """Takes values that are checked already."""

    def __init__(self, initial: Settings) -> None:
        self.layers = Layers(initial, initial)
        """Put an earlier one back to undo the changes since."""
        self._initial = initial
        self._in_default_modes: Settings | None = None
        self._custom_names: set[str] = set()

    @property
    def current(self) -> Settings:
        return self.layers.current

    def find(self, name: str) -> str | None:
        """A setting that the user made stays, empty, even if that is rolled back."""
        value = self.current.get(name)
        return "" if value is None and name in self._custom_names else value

    def show(self, name: str) -> str:
        if (value := self.find(name.lower())) is None:
            raise unknown_setting(name)
        return value

    def initial_value(self, name: str) -> str:
        return self._initial.get(name) or ""

    def change(self, values: Mapping[str, str], *, local: bool) -> None:
        self._custom_names.update(name for name in values if name not in DEFINITIONS)
        lasting = self.layers.lasting
        self.layers = Layers(
            self.current.updated(values), lasting if local else lasting.updated(values)
        )

    def reset_all(self) -> None:
        def reset(settings: Settings) -> Settings:
            return self._initial.updated({name: settings[name] for name in _SURVIVE_RESET_ALL})

        self.layers = Layers(reset(self.current), reset(self.layers.lasting))

    def start_transaction(self) -> None:
        if self.current is self._in_default_modes:
            return
        for mode in TRANSACTION_MODES:
            if self.current[mode] != (default := self.current[f"default_{mode}"]):
                self.change({mode: default}, local=True)
        self._in_default_modes = self.current

    def commit(self) -> None:
        if self.current is not (lasting := self.layers.lasting):
            self.layers = Layers(lasting, lasting)
