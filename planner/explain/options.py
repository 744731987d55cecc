"""The options of EXPLAIN."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from ...values.errors import SqlError, SqlState
from ..parse.syntax import Option


class ExplainFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    XML = "xml"
    YAML = "yaml"


class Serialization(StrEnum):
    TEXT = "text"
    BINARY = "binary"


@dataclass(frozen=True, slots=True)
class ExplainOptions:
    format: ExplainFormat = ExplainFormat.TEXT
    analyze: bool = False
    verbose: bool = False
    costs: bool = True
    timing: bool = False
    summary: bool = False
    settings: bool = False
    generic_plan: bool = False
    serialize: Serialization | None = None
    rewrites: bool = False
    verify: bool = False


_SWITCHES = (
    *("analyze", "verbose", "costs", "timing", "summary", "settings", "generic_plan"),
    *("rewrites", "verify"),
    # These ask for counters that a column store does not have.
    *("buffers", "wal", "memory"),
)
_BOOLEANS = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}
_SERIALIZATIONS = {"none": None, "off": None, **{each.value: each for each in Serialization}}


def read_options(written: Iterable[Option]) -> ExplainOptions:
    """The last of a repeated option counts."""
    switches: dict[str, bool] = {}
    format, serialize = ExplainFormat.TEXT, None
    for option in written:
        if option.name in _SWITCHES:
            switches[option.name] = _boolean(option)
        elif option.name == "format":
            format = ExplainFormat(_choice(option, list(ExplainFormat)))
        elif option.name == "serialize":
            bare = option.value is None
            serialize = _SERIALIZATIONS["text" if bare else _choice(option, _SERIALIZATIONS)]
        else:
            message = f'unrecognized EXPLAIN option "{option.name}"'
            raise SqlError(SqlState.SYNTAX_ERROR, message, option.position)
    on = {name for name, value in switches.items() if value}
    _check_combination(on | ({"serialize"} if serialize else set()))
    analyze = "analyze" in on
    return ExplainOptions(
        format,
        analyze,
        verbose="verbose" in on,
        costs=switches.get("costs", True),
        timing=switches.get("timing", analyze),
        summary=switches.get("summary", analyze),
        settings="settings" in on,
        generic_plan="generic_plan" in on,
        serialize=serialize,
        rewrites="rewrites" in on,
        verify="verify" in on,
    )


def _boolean(option: Option) -> bool:
    if option.value is None:
        return True
    if isinstance(option.value, str) and option.value.lower() in _BOOLEANS:
        return _BOOLEANS[option.value.lower()]
    raise SqlError(SqlState.SYNTAX_ERROR, f"{option.name} requires a Boolean value")


def _choice(option: Option, choices: Iterable[str]) -> str:
    if option.value is None:
        raise SqlError(SqlState.SYNTAX_ERROR, f"{option.name} requires a parameter")
    if not isinstance(option.value, str) or option.value not in choices:
        message = f'unrecognized value for EXPLAIN option "{option.name}": "{option.value}"'
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message, option.position)
    return option.value


def _check_combination(on: set[str]) -> None:
    for name in ("wal", "timing", "serialize"):
        if name in on and "analyze" not in on:
            message = f"EXPLAIN option {name.upper()} requires ANALYZE"
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    for name in ("analyze", "verify"):
        if name in on and "generic_plan" in on:
            message = f"EXPLAIN options {name.upper()} and GENERIC_PLAN cannot be used together"
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
