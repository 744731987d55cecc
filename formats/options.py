"""The options that settle how a file is read, where the file itself does not."""

import codecs
import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ..catalog.columns import storable
from ..catalog.objects import PG_CATALOG_OID, Schema
from ..catalog.reader import TableStatistics
from ..catalog.search import SnapshotReader
from ..catalog.state import Catalog
from ..planner.parse import parse
from ..planner.parse import syntax as s
from ..planner.validate import resolve_type
from ..values.codecs import codec
from ..values.codecs.strings import clip_name
from ..values.errors import SqlError, SqlState
from ..values.types import BOOL, TIMESTAMPTZ, Type
from .sources import LAKES, FileFormat

EVERY_SHEET = "*"


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """How to read a file. An option that is None is inferred from the file."""

    delimiter: str | None = None
    quote: str = '"'
    escape: str | None = None
    comment: str | None = None
    encoding: str = "utf-8"
    skip: int | None = None
    header: int | None = None
    footer: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    null: str | None = None
    tidy: bool = True
    pad: bool = False
    bad_rows: str = "error"
    path: Sequence[str] = ()
    filename: str | None = None
    version: int | None = None
    as_of: int | None = None
    """A timestamptz."""
    types: Mapping[str, Type] = field(default_factory=dict[str, Type])

    @property
    def skips_bad_rows(self) -> bool:
        return self.bad_rows == "skip"


def read_format(name: str) -> FileFormat:
    try:
        return FileFormat(name.lower())
    except ValueError:
        raise _invalid("format", name, f"one of {', '.join(FileFormat)}") from None


def read_options(given: Iterable[tuple[str, str]], format: FileFormat) -> ReadOptions:
    values: dict[str, object] = {}
    for name, text in given:
        if name not in _OPTIONS:
            near = difflib.get_close_matches(name, _OPTIONS, 1)
            hint = f"Did you mean {near[0]}?" if near else f"There are {', '.join(_OPTIONS)}."
            raise SqlError(SqlState.SYNTAX_ERROR, f'option "{name}" not recognized', hint=hint)
        read, expected, formats = _OPTIONS[name]
        if name in values:
            raise SqlError(SqlState.SYNTAX_ERROR, "conflicting or redundant options")
        if format not in formats:
            message = f"the option {name} does not apply to {format} files"
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
        try:
            values[name] = read(text)
        except (ValueError, LookupError, SqlError) as error:
            cause = f" ({error})" if name == "types" else ""
            raise _invalid(name, text, expected + cause) from None
    return ReadOptions(**values)  # pyright: ignore[reportArgumentType]


def applies(name: str, format: FileFormat) -> bool:
    return name not in _OPTIONS or format in _OPTIONS[name][2]


def _invalid(name: str, text: str, expected: str) -> SqlError:
    message = f'the option {name} must be {expected}, not "{text}"'
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, message)


def _like(pattern: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError
        return text

    return read


def _count(text: str) -> int:
    return int(_like("[0-9]{1,4}")(text))


def _header(text: str) -> int:
    return _count(text) if text.isdigit() else int(codec(BOOL).parse(text))


def _delimiter(text: str) -> str:
    return "\t" if text.lower() in ("tab", "\\t") else _like(r"[\x01-\t\x0b\x0c\x0e-!#-\x7f]")(text)


def _encoding(text: str) -> str:
    name = codecs.lookup(re.sub(r"(?i)^win(?=\d)", "cp", text)).name
    "".encode(name)  # It refuses a codec that is not for text.
    return name


def _path(text: str) -> list[str]:
    """`data.items`, or as JSONPath writes it, `$.data.items[*]`."""
    keys = text.removeprefix("$").removeprefix(".").replace("[*]", "").split(".")
    return [_like(".+")(each) for each in keys]


def _filename(text: str) -> str | None:
    names = {"true": "filename", "false": None}
    return names.get(text.lower(), clip_name(_like(".+")(text)))


def _types(text: str) -> dict[str, Type]:
    builtins = SnapshotReader(
        Catalog.of(()),
        Catalog.of([Schema(oid=PG_CATALOG_OID, name="pg_catalog")]),
        0,
        (),
        "",
        lambda _: TableStatistics(0, {}),
    )
    [statement] = parse(f"CREATE TABLE file ({text})")
    elements = statement.command.elements if isinstance(statement.command, s.CreateTable) else ()
    columns = [each for each in elements if isinstance(each, s.ColumnDefinition)]
    if not columns or [*elements] != [s.ColumnDefinition(it.name, it.type) for it in columns]:
        raise ValueError("each column takes a name and a type")
    return {it.name: storable(it.name, resolve_type(it.type, builtins)) for it in columns}


_GRIDS = (FileFormat.CSV, FileFormat.EXCEL)
_TEXTS = (*_GRIDS, FileFormat.JSON)
_OPTIONS: Mapping[str, tuple[Callable[[str], object], str, tuple[FileFormat, ...]]] = {
    "delimiter": (_delimiter, "one ASCII character, or tab", (FileFormat.CSV,)),
    "quote": (_like("[!-/:-@[-`{-~]?"), "one punctuation mark, or empty", (FileFormat.CSV,)),
    "escape": (_like("[!-/:-@[-`{-~]"), "one punctuation mark", (FileFormat.CSV,)),
    "comment": (_like(r"\S{1,8}"), 'what starts such a line, as "#"', (FileFormat.CSV,)),
    "pad": (codec(BOOL).parse, "true or false", (FileFormat.CSV,)),
    "bad_rows": (_like("error|skip"), "error or skip", _TEXTS),
    "path": (_path, "keys with points between them", (FileFormat.JSON,)),
    "filename": (
        _filename,
        "true or a column's name",
        (*_TEXTS, FileFormat.PARQUET, FileFormat.ARROW),
    ),
    "version": (lambda text: int(_like("[0-9]{1,19}")(text)), "a number", LAKES),
    "as_of": (codec(TIMESTAMPTZ).parse, "a date and a time", LAKES),
    "encoding": (
        _encoding,
        "an encoding such as utf-8 or cp1252",
        (FileFormat.CSV, FileFormat.JSON),
    ),
    "skip": (_count, "a number of lines", _GRIDS),
    "header": (_header, "true, false or a number of rows", _GRIDS),
    "footer": (_count, "a number of rows", _GRIDS),
    "sheet": (str, "a name", (FileFormat.EXCEL,)),
    "decimal": (_like("[.,]"), '"." or ","', _TEXTS),
    "date_order": (_like("dmy|mdy|ymd"), "dmy, mdy or ymd", _TEXTS),
    "null": (str, "a text", _TEXTS),
    "tidy": (codec(BOOL).parse, "true or false", _TEXTS),
    "types": (_types, 'a list such as "zip text, price numeric(10,2)"', tuple(FileFormat)),
}
