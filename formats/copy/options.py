"""The options of COPY, and the combinations that make no sense."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeAlias, TypeVar

from ...planner.parse import syntax as s
from ...values.encodings import Encoding, client_encoding
from ...values.errors import SqlError, SqlState
from ...values.integers import parse_integer
from ...values.settings import Settings
from ...values.types import INT8

ColumnChoice: TypeAlias = tuple[str, ...] | None
"""Some columns by name, or None for `*`."""


class CopyFormat(StrEnum):
    TEXT = "text"
    CSV = "csv"
    BINARY = "binary"


class Header(StrEnum):
    ABSENT = "false"
    PRESENT = "true"
    MATCH = "match"


class OnError(StrEnum):
    STOP = "stop"
    IGNORE = "ignore"


class Verbosity(StrEnum):
    SILENT = "silent"
    DEFAULT = "default"
    VERBOSE = "verbose"


@dataclass(frozen=True, slots=True, kw_only=True)
class CopyOptions:
    format: CopyFormat
    encoding: Encoding
    delimiter: str
    null: str
    default: str | None
    quote: str
    escape: str
    header: Header
    force_quote: ColumnChoice
    force_not_null: ColumnChoice
    force_null: ColumnChoice
    on_error: OnError
    reject_limit: int | None
    freeze: bool
    restore: bool
    """The data replaces the rows of a materialized view."""
    verbosity: Verbosity

    @property
    def is_csv(self) -> bool:
        return self.format is CopyFormat.CSV


Word = TypeVar("Word", bound=StrEnum)

_NAMES = frozenset(
    {
        "format",
        "freeze",
        "restore",
        "delimiter",
        "null",
        "default",
        "header",
        "quote",
        "escape",
        "encoding",
    }
    | {"force_quote", "force_not_null", "force_null", "on_error", "reject_limit", "log_verbosity"}
)
_SWITCHES = {None: True, "true": True, "on": True, "1": True} | dict.fromkeys(
    ("false", "off", "0"), False
)
_MEANINGFUL_AFTER_BACKSLASH = "\\.abcdefghijklmnopqrstuvwxyz0123456789"

_SYNTAX = SqlState.SYNTAX_ERROR
_INVALID = SqlState.INVALID_PARAMETER_VALUE
_UNSUPPORTED = SqlState.FEATURE_NOT_SUPPORTED


def read_options(given: Sequence[s.Option], settings: Settings, *, loads: bool) -> CopyOptions:
    """`loads` is true for COPY FROM."""
    written = _Written(given)
    format = written.word("format", CopyFormat.TEXT)
    is_csv, quote = format is CopyFormat.CSV, written.text("quote", '"')
    options = CopyOptions(
        format=format,
        encoding=client_encoding(written.text("encoding", settings["client_encoding"])),
        delimiter=written.text("delimiter", "," if is_csv else "\t"),
        null=written.text("null", "" if is_csv else "\\N"),
        default=written.text("default", "") if "default" in written else None,
        quote=quote,
        escape=written.text("escape", quote),
        header=written.header(),
        force_quote=written.columns("force_quote"),
        force_not_null=written.columns("force_not_null"),
        force_null=written.columns("force_null"),
        on_error=written.word("on_error", OnError.STOP),
        reject_limit=written.positive("reject_limit"),
        freeze=written.switch("freeze"),
        restore=written.switch("restore"),
        verbosity=written.word("log_verbosity", Verbosity.DEFAULT),
    )
    checks = (*_misplaced(options, written, loads=loads), *_ambiguities(options))
    for is_broken, state, message in checks:
        if is_broken:
            raise SqlError(state, message)
    return options


class _Written:
    """The options as the statement has them."""

    def __init__(self, given: Sequence[s.Option]) -> None:
        self._options: dict[str, s.Option] = {}
        for option in given:
            if option.name not in _NAMES:
                raise SqlError(_SYNTAX, f'option "{option.name}" not recognized', option.position)
            if self._options.setdefault(option.name, option) is not option:
                raise SqlError(_SYNTAX, "conflicting or redundant options", option.position)

    def __contains__(self, name: str) -> bool:
        return name in self._options

    def text(self, name: str, absent: str) -> str:
        value = self._options[name].value if name in self else absent
        if value is None:
            raise SqlError(_SYNTAX, f"{name} requires a parameter")
        return value if isinstance(value, str) else ".".join(value)

    def word(self, name: str, absent: Word) -> Word:
        text = self.text(name, absent)
        try:
            return type(absent)(text if name == "format" else text.lower())
        except ValueError:
            message = f'COPY {name.upper()} "{text}" not recognized'
            raise SqlError(_INVALID, message, self._options[name].position) from None

    def switch(self, name: str, alternative: str = "") -> bool:
        if name not in self:
            return False
        value = self._options[name].value and self.text(name, "").lower()
        if value not in _SWITCHES:
            raise SqlError(_SYNTAX, f"{name} requires a Boolean value{alternative}")
        return _SWITCHES[value]

    def header(self) -> Header:
        if "header" in self and str(self._options["header"].value).lower() == Header.MATCH:
            return Header.MATCH
        return Header.PRESENT if self.switch("header", ' or "match"') else Header.ABSENT

    def columns(self, name: str) -> ColumnChoice:
        value = self._options[name].value if name in self else ()
        if value == "*":
            return None
        if not isinstance(value, tuple):
            message = f'argument to option "{name}" must be a list of column names'
            raise SqlError(_INVALID, message, self._options[name].position)
        return value

    def positive(self, name: str) -> int | None:
        if name not in self:
            return None
        if (number := parse_integer(self.text(name, ""), INT8)) <= 0:
            raise SqlError(_INVALID, f"{name.upper()} ({number}) must be greater than zero")
        return number


_Check: TypeAlias = tuple[bool, SqlState, str]


def _misplaced(options: CopyOptions, written: _Written, *, loads: bool) -> Iterator[_Check]:
    """Options that the format or the direction has no use for."""
    if options.format is CopyFormat.BINARY:
        for name in ("delimiter", "null", "default"):
            yield name in written, _SYNTAX, f"cannot specify {name.upper()} in BINARY mode"
        has_header = options.header is not Header.ABSENT
        yield has_header, _UNSUPPORTED, "cannot specify HEADER in BINARY mode"
        ignores = loads and options.on_error is OnError.IGNORE
        yield ignores, _SYNTAX, "only ON_ERROR STOP is allowed in BINARY mode"
    if not options.is_csv:
        for name in ("quote", "escape", "force_quote", "force_not_null", "force_null"):
            yield name in written, _UNSUPPORTED, f"COPY {name.upper()} requires CSV mode"
    if loads:
        message = "COPY FORCE_QUOTE cannot be used with COPY FROM"
        yield "force_quote" in written, _UNSUPPORTED, message
    else:
        for name in ("force_not_null", "force_null", "on_error"):
            yield name in written, _INVALID, f"COPY {name.upper()} cannot be used with COPY TO"
        yield options.freeze, _INVALID, "COPY FREEZE cannot be used with COPY TO"
        yield options.restore, _INVALID, "COPY RESTORE cannot be used with COPY TO"
        yield "default" in written, _UNSUPPORTED, "COPY DEFAULT cannot be used with COPY TO"
        message = 'cannot use "match" with HEADER in COPY TO'
        yield options.header is Header.MATCH, _UNSUPPORTED, message
    is_idle = "reject_limit" in written and options.on_error is OnError.STOP
    yield is_idle, _INVALID, "COPY REJECT_LIMIT requires ON_ERROR to be set to IGNORE"


def _ambiguities(options: CopyOptions) -> Iterator[_Check]:
    """Marks that a reader could not tell apart."""
    delimiter, quote, is_csv = options.delimiter, options.quote, options.is_csv
    for name, mark in (("delimiter", delimiter), ("quote", quote), ("escape", options.escape)):
        message = f"COPY {name} must be a single one-byte character"
        yield len(mark.encode()) != 1, _UNSUPPORTED, message
    yield delimiter in "\r\n", _INVALID, "COPY delimiter cannot be newline or carriage return"
    is_reserved = not is_csv and delimiter in _MEANINGFUL_AFTER_BACKSLASH
    yield is_reserved, _INVALID, f'COPY delimiter cannot be "{delimiter}"'
    yield is_csv and delimiter == quote, _INVALID, "COPY delimiter and quote must be different"
    for name, text, state in (
        ("NULL", options.null, _INVALID),
        ("DEFAULT", options.default or "", _UNSUPPORTED),
    ):
        message = f"COPY {name} representation cannot use newline or carriage return"
        yield "\r" in text or "\n" in text, _INVALID, message
        where = f"must not appear in the {name} specification"
        yield delimiter in text, state, f"COPY delimiter character {where}"
        yield is_csv and quote in text, state, f"CSV quote character {where}"
    message = "NULL specification and DEFAULT specification cannot be the same"
    yield options.null == options.default, _UNSUPPORTED, message


def columnar_format(command: s.CopyFrom | s.CopyTo, known: Sequence[str]) -> str | None:
    """Which of the `known` formats FORMAT names or, without FORMAT, the file's extension.

    Such a format takes no other option.
    """
    named = [each.value for each in command.options if each.name == "format"]
    implied = ["parquet"] if (command.file or "").endswith(".parquet") else []
    format = next((each for each in known if (named or implied) == [each]), None)
    if format and (other := next((it for it in command.options if it.name != "format"), None)):
        message = f"cannot specify {other.name.upper()} in {format.upper()} mode"
        raise SqlError(SqlState.SYNTAX_ERROR, message, other.position)
    return format
