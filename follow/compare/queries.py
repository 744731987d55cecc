"""The statements of a folder of SQL files, or of a PostgreSQL log in any of its three formats."""

import csv
import gzip
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ...planner.parse import parse, split_script
from ...planner.parse import syntax as s
from ...values.errors import SqlError, SqlState

_LOGGED = re.compile(
    r"(?:duration: [\d.]+ ms +)?(?:statement|execute (?!fetch from)[^:\n]*): (.*)", re.S
)
_ENTRY = re.compile(r"([A-Z]+):  (?:[0-9A-Z]{5}: )?(.*)", re.S)
_PARAMETER = re.compile(r"\$\d+ = (?:NULL|'((?:[^']|'')*)')")
_QUERY_START = re.compile(r"\s*(select|with|insert|update|delete)\b", re.I)
"""Most of a log is such statements, and they need not be parsed."""
_CSV_START = re.compile(r"\d{4}-\d\d-\d\d [^,]*,")
_CSV_SESSION, _CSV_MESSAGE = 5, 13
_PROCESS = re.compile(r"\[(\d+)\]")


@dataclass(frozen=True, slots=True)
class ComparedQuery:
    name: str = field(compare=False)
    text: str
    parameters: tuple[str | None, ...] = ()
    settings: tuple[str, ...] = ()
    """The SET and RESET statements that are in force where it stands."""


class _Entry(NamedTuple):
    line: int
    session: str
    message: str
    detail: str


class _SessionSettings:
    """Follows the SET and RESET statements of one file, or of one session in a log."""

    def __init__(self) -> None:
        self.statements: tuple[str, ...] = ()
        self._lasting: tuple[str, ...] = ()
        self._before_block: tuple[str, ...] | None = None

    def follow(self, statement: str) -> bool:
        """Whether `statement` is a SET or a RESET."""
        if _QUERY_START.match(statement):
            return False
        try:
            [parsed] = parse(statement)
        except (SqlError, ValueError):
            return False
        match parsed.command:
            case s.Set(local=True):
                self.statements += (statement,) if self._before_block is not None else ()
            case s.Set() | s.Reset():
                # A long session repeats its settings, and only the last of equal ones counts.
                self.statements, self._lasting = (
                    (*(it for it in each if it != statement), statement)
                    for each in (self.statements, self._lasting)
                )
            case s.Begin() if self._before_block is None:
                self._before_block = self._lasting
            case s.Commit():
                self._restart(self._lasting)
            case s.Rollback() if self._before_block is not None:
                self._restart(self._before_block)
            case s.Discard(s.DiscardTarget.ALL):
                self._restart(())
            case _:
                pass
        return isinstance(parsed.command, s.Set | s.Reset)

    def _restart(self, lasting: tuple[str, ...]) -> None:
        self.statements = self._lasting = lasting
        self._before_block = None


def read_queries(path: Path) -> list[ComparedQuery]:
    """The statements at `path`. Those of a log come once each, however often they ran."""
    if path.is_dir():
        files = sorted(it for it in path.rglob("*") if it.suffix.lower() == ".sql" and it.is_file())
        found = [it for each in files for it in _file(str(each.relative_to(path)), each)]
    elif path.suffix.lower() == ".sql":
        found = list(_file(path.name, path))
    else:
        found = list(dict.fromkeys(_logged(path.name, _text(path))))
    if not found:
        advice = "" if path.is_dir() else "; a log has them if log_statement is all"
        raise SqlError(
            SqlState.INVALID_PARAMETER_VALUE, f'there is no statement in "{path}"{advice}'
        )
    return found


def _text(path: Path) -> str:
    data = path.read_bytes()
    data = gzip.decompress(data) if path.suffix == ".gz" else data
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def _file(name: str, path: Path) -> Iterator[ComparedQuery]:
    return _script(name, _text(path), _SessionSettings())


def _script(
    name: str, text: str, settings: _SessionSettings, parameters: tuple[str | None, ...] = ()
) -> Iterator[ComparedQuery]:
    try:
        statements = split_script(text)
    except SqlError:
        statements = [text]  # PostgreSQL will say what is wrong with it.
    for number, statement in enumerate(statements, 1):
        if not settings.follow(statement):
            numbered = f"{name}#{number}" if len(statements) > 1 else name
            yield ComparedQuery(numbered, statement, parameters, settings.statements)


def _logged(name: str, log: str) -> Iterator[ComparedQuery]:
    entries = _json if log.startswith("{") else _csv if _is_csv(log) else _plain
    sessions = defaultdict[str, _SessionSettings](_SessionSettings)
    for line, session, message, detail in entries(log):
        if found := _LOGGED.fullmatch(message):
            values = _PARAMETER.finditer(detail) if detail.lower().startswith("parameters") else ()
            parameters = tuple(each[1] and each[1].replace("''", "'") for each in values)
            yield from _script(f"{name}:{line}", found[1], sessions[session], parameters)


def _is_csv(log: str) -> bool:
    first = log.partition("\n")[0]
    return bool(_CSV_START.match(first)) and ":  " not in first.partition('"')[0]


def _json(log: str) -> Iterator[_Entry]:
    for line, text in enumerate(log.split("\n"), 1):
        try:
            entry: dict[str, str] = json.loads(text)
        except ValueError:
            continue  # The last line of a log that is still being written.
        yield _Entry(line, *(entry.get(key, "") for key in ("session_id", "message", "detail")))


def _csv(log: str) -> Iterator[_Entry]:
    csv.field_size_limit(max(csv.field_size_limit(), len(log)))
    reader, line = csv.reader(io.StringIO(log, newline="")), 1
    for cells in reader:
        if len(cells) > _CSV_MESSAGE + 1:
            yield _Entry(line, cells[_CSV_SESSION], *cells[_CSV_MESSAGE : _CSV_MESSAGE + 2])
        line = reader.line_num + 1


def _plain(log: str) -> Iterator[_Entry]:
    """A message goes on in the lines that start with a tab. Its detail comes right after it."""
    entries: list[tuple[int, str, str, str]] = []
    line = 1
    for text in re.split(r"\n(?!\t)", log.replace("\r\n", "\n")):
        if found := _ENTRY.search(text):
            process = _PROCESS.search(text, 0, found.start())
            entries.append(
                (line, process[1] if process else "", found[1], found[2].replace("\n\t", "\n"))
            )
        line += text.count("\n") + 1
    for (line, session, level, message), (_, _, kind, detail) in zip(
        entries, [*entries[1:], (0, "", "", "")], strict=False
    ):
        if level == "LOG":
            yield _Entry(line, session, message, detail if kind == "DETAIL" else "")
