"""What a setting is, and which values it takes, such as `5min`, `64MB` or a list of names."""

import math
import re
import string
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from ..errors import SqlError, SqlState

_TIME = {"us": 1, "ms": 10**3, "s": 10**6, "min": 6 * 10**7, "h": 36 * 10**8, "d": 864 * 10**8}
_MEMORY = {"B": 1, "kB": 2**10, "MB": 2**20, "GB": 2**30, "TB": 2**40}
_SIZES = {**_TIME, **_MEMORY, "8kB": 2**13}

_QUANTITY = re.compile(r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*([A-Za-z]*)\s*", re.ASCII)


def units_like(unit: str) -> Mapping[str, int]:
    """The units that a setting counted in `unit` may be written in, smallest first."""
    return _TIME if unit in _TIME else _MEMORY


def parse_quantity(text: str, unit: str | None) -> float | None:
    """How many of `unit` the text stands for; None if it is no such quantity."""
    found = _QUANTITY.fullmatch(text)
    if found is None:
        return None
    number, written = float(found[1]), found[2]
    if written:
        if unit is None or written not in units_like(unit):
            return None
        number = number * _SIZES[written] / _SIZES[unit]
    return number if math.isfinite(number) else None


def render_quantity(count: int, unit: str | None) -> str:
    """A quantity as text, in the largest unit that leaves a whole number."""
    if unit is None or count <= 0:
        return str(count)
    amount = count * _SIZES[unit]
    name = next(name for name, size in reversed([*units_like(unit).items()]) if amount % size == 0)
    return f"{amount // _SIZES[name]}{name}"


_NAME = re.compile(r'\s*(?:"((?:[^"]|"")*)"|([^\s,"][^\s,]*))\s*(,|\Z)')
_FOLD = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@lru_cache(maxsize=256)
def split_names(text: str) -> tuple[str, ...] | None:
    """The names, folded unless they are quoted; None if `text` is no list."""
    if not text.strip():
        return ()
    names: list[str] = []
    offset = 0
    while found := _NAME.match(text, offset):
        quoted, plain, comma = found.groups()
        names.append(plain.translate(_FOLD) if plain else quoted.replace('""', '"'))
        if not comma:
            return tuple(names)
        offset = found.end()
    return None


class SettingType(StrEnum):
    """`pg_settings.vartype`."""

    BOOL = "bool"
    INTEGER = "integer"
    REAL = "real"
    STRING = "string"
    ENUM = "enum"


class SettingContext(StrEnum):
    """`pg_settings.context`: when a setting can change."""

    USER = "user"
    SUPERUSER = "superuser"
    SERVER = "postmaster"
    INTERNAL = "internal"


@dataclass(frozen=True, slots=True)
class SettingDefinition:
    name: str
    """As SHOW spells it, such as `DateStyle`."""
    default: str
    description: str
    kind: SettingType = SettingType.STRING
    scope: SettingContext = SettingContext.USER
    choices: tuple[str, ...] = ()
    minimum: float = 0
    maximum: float = 2**31 - 1
    unit: str | None = None
    supported: tuple[str, ...] | None = None
    """If the other values would change answers in a way that is not built, those that are."""
    reported: bool = False
    """The client is told of each change."""
    listed: bool = True
    """It appears in SHOW ALL and `pg_settings`."""

    def normalize(self, text: str) -> str:
        """`text` as SHOW prints it, or raise."""
        match self.kind:
            case SettingType.BOOL:
                return self._switch(text)
            case SettingType.ENUM:
                return self._choice(text)
            case SettingType.INTEGER:
                return render_quantity(round(self._number(text)), self.unit)
            case SettingType.REAL:
                return f"{self._number(text):g}"
            case SettingType.STRING:
                return text

    def invalid(self, text: str, detail: str | None = None, hint: str | None = None) -> SqlError:
        message = f'invalid value for parameter "{self.name}": "{text}"'
        return SqlError(SqlState.INVALID_PARAMETER_VALUE, message, detail=detail, hint=hint)

    def _switch(self, text: str) -> str:
        if (switch := _read_switch(text)) is None:
            message = f'parameter "{self.name}" requires a Boolean value'
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
        return switch

    def _choice(self, text: str) -> str:
        for candidate in (text.lower(), _read_switch(text)):
            if candidate is not None and candidate in self.choices:
                return candidate
        raise self.invalid(text, hint=f"Available values: {', '.join(self.choices)}.")

    def _number(self, text: str) -> float:
        number = parse_quantity(text, self.unit)
        if number is None:
            units = self.unit and f"Valid units are {', '.join(units_like(self.unit))}."
            raise self.invalid(text, hint=units)
        if self.kind is SettingType.INTEGER:
            number = round(number)
        if not self.minimum <= number <= self.maximum:
            unit = f" {self.unit}" if self.unit else ""
            raise SqlError(
                SqlState.INVALID_PARAMETER_VALUE,
                f'{number}{unit} is outside the valid range for parameter "{self.name}" '
                f"({self.minimum}{unit} .. {self.maximum}{unit})",
            )
        return number


def _read_switch(text: str) -> str | None:
    word = text.lower()
    if word in ("on", "1") or (word and ("true".startswith(word) or "yes".startswith(word))):
        return "on"
    if word in ("of", "off", "0") or (word and ("false".startswith(word) or "no".startswith(word))):
        return "off"
    return None
