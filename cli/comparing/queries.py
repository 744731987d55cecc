"""The statements of a folder of SQL files, or of a PostgreSQL log in any of its three formats."""

import csv
import gzip
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...planner.parse import split_script
from ...values.errors import SqlError
from ..failure import CommandError

_LOGGED = re.compile(
    r"(?:duration: [\d.]+ ms +)?(?:statement|execute (?!fetch from)[^:\n]*): (.*)", re.S
)
_ENTRY = re.compile(r"([A-Z]+):  (?:[0-9A-Z]{5}: )?(.*)", re.S)
_PARAMETER = re.compile(r"\$\d+ = (?:NULL|'((?:[^']|'')*)')")
_CSV_START = re.compile(r"\d{4}-\d\d-\d\d [^,]*,")
_CSV_MESSAGE = 13


@dataclass(frozen=True, slots=True)
class Query:
    name: str = field(compare=False)
    text: str
    parameters: tuple[str | None, ...] = ()


def read_queries(path: Path) -> list[Query]:
    """Those of a log come once each, however often they ran."""
    if path.is_dir():
        files = sorted(it for it in path.rglob("*") if it.suffix.lower() == ".sql" and it.is_file())
        found = [it for each in files for it in _script(str(each.relative_to(path)), _text(each))]
    elif path.suffix.lower() == ".sql":
        found = list(_script(path.name, _text(path)))
    else:
        found = list(dict.fromkeys(_logged(path.name, _text(path))))
    if not found:
        advice = "" if path.is_dir() else "; a log has them if log_statement is all"
        raise CommandError(f'there is no statement in "{path}"{advice}')
    return found


def _text(path: Path) -> str:
    data = path.read_bytes()
    data = gzip.decompress(data) if path.suffix == ".gz" else data
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def _script(name: str, text: str, parameters: tuple[str | None, ...] = ()) -> Iterator[Query]:
    try:
        statements = split_script(text)
    except SqlError:
        statements = [text]  # PostgreSQL will say what is wrong with it.
    for number, statement in enumerate(statements, 1):
        yield Query(f"{name}#{number}" if len(statements) > 1 else name, statement, parameters)


def _logged(name: str, log: str) -> Iterator[Query]:
    entries = _json if log.startswith("{") else _csv if _is_csv(log) else _plain
    for line, message, detail in entries(log):
        if found := _LOGGED.fullmatch(message):
            values = _PARAMETER.finditer(detail) if detail.lower().startswith("parameters") else ()
            parameters = tuple(each[1] and each[1].replace("''", "'") for each in values)
            yield from _script(f"{name}:{line}", found[1], parameters)


def _is_csv(log: str) -> bool:
    first = log.partition("\n")[0]
    return bool(_CSV_START.match(first)) and ":  " not in first.partition('"')[0]


def _json(log: str) -> Iterator[tuple[int, str, str]]:
    for line, text in enumerate(log.split("\n"), 1):
        try:
            entry: dict[str, str] = json.loads(text)
        except ValueError:
            continue  # The last line of a log that is still being written.
        yield line, entry.get("message", ""), entry.get("detail", "")


def _csv(log: str) -> Iterator[tuple[int, str, str]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(log)))
    reader, line = csv.reader(io.StringIO(log, newline="")), 1
    for cells in reader:
        if len(cells) > _CSV_MESSAGE + 1:
            yield line, cells[_CSV_MESSAGE], cells[_CSV_MESSAGE + 1]
        line = reader.line_num + 1


def _plain(log: str) -> Iterator[tuple[int, str, str]]:
    """A message goes on in the lines that start with a tab. Its detail comes right after it."""
    entries: list[tuple[int, str, str]] = []
    line = 1
    for text in re.split(r"\n(?!\t)", log.replace("\r\n", "\n")):
        if found := _ENTRY.search(text):
            entries.append((line, found[1], found[2].replace("\n\t", "\n")))
        line += text.count("\n") + 1
    for (line, level, message), (_, kind, detail) in zip(
        entries, [*entries[1:], (0, "", "")], strict=False
    ):
        if level == "LOG":
            yield line, message, detail if kind == "DETAIL" else ""
