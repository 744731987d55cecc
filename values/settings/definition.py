"""What a setting is, and which values it takes."""

from dataclasses import dataclass
from enum import StrEnum

from ..errors import SqlError, SqlState
from .quantities import parse_quantity, render_quantity, units_like


class Kind(StrEnum):
    """`pg_settings.vartype`."""

    BOOL = "bool"
    INTEGER = "integer"
    REAL = "real"
    STRING = "string"
    ENUM = "enum"


class Scope(StrEnum):
    """`pg_settings.context`: when a setting can change."""

    USER = "user"
    SUPERUSER = "superuser"
    SERVER = "postmaster"
    INTERNAL = "internal"


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    """As SHOW spells it, such as `DateStyle`."""
    default: str
    description: str
    kind: Kind = Kind.STRING
    scope: Scope = Scope.USER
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
            case Kind.BOOL:
                return self._switch(text)
            case Kind.ENUM:
                return self._choice(text)
            case Kind.INTEGER:
                return render_quantity(round(self._number(text)), self.unit)
            case Kind.REAL:
                return f"{self._number(text):g}"
            case Kind.STRING:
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
        if self.kind is Kind.INTEGER:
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
