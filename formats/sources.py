"""One file, and how to tell its format."""

import re
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeAlias

import pyarrow as pa

from ..storage.filesystems import file_errors, open_resolved
from ..values.errors import SqlError, SqlState

Watch: TypeAlias = Callable[[int], None]
"""Hears of each stretch of a file's bytes that has been read. It may raise to stop the reading."""


class Format(StrEnum):
    PARQUET = "parquet"
    CSV = "csv"
    JSON = "json"
    ARROW = "arrow"
    EXCEL = "excel"


_EXTENSIONS = {
    **dict.fromkeys(["parquet", "parq", "pq"], Format.PARQUET),
    **dict.fromkeys(["csv", "tsv", "psv"], Format.CSV),
    **dict.fromkeys(["json", "jsonl", "ndjson"], Format.JSON),
    **dict.fromkeys(["arrow", "arrows", "feather", "ipc"], Format.ARROW),
    **dict.fromkeys(["xlsx", "xlsm", "xlsb", "xls", "ods"], Format.EXCEL),
}
_NAME = re.compile(r"(.+?)(?:\.(?:snappy|zstd|gz))?(?:\.(\w+))??(?:\.(?:gz|zst|bz2))?", re.I | re.S)
_SIGNATURES = {
    rb"PAR[1E][\0-\x1f]": Format.PARQUET,
    rb"ARROW1|\xff\xff\xff\xff": Format.ARROW,
    rb"PK\3\4|\xd0\xcf\x11\xe0": Format.EXCEL,
    rb'(?:\xef\xbb\xbf)?[\s[]*\{\s*"': Format.JSON,
}
_COMPRESSIONS = {rb"\x1f\x8b": "gzip", rb"\x28\xb5\x2f\xfd": "zstd", rb"BZh[1-9]1AY": "bz2"}

_arrow: Any = pa


def split_name(path: str) -> tuple[str, Format | None]:
    """A file's name without its extensions, and the format that they name."""
    parts = _NAME.fullmatch(path.rstrip("/").rpartition("/")[2])
    return (parts[1], _EXTENSIONS.get((parts[2] or "").lower())) if parts else ("", None)


@dataclass(frozen=True, slots=True)
class Source:
    """It is equal to another only while the file stays as it is."""

    path: str
    real: str
    """Where its links led when it was checked. Only this is opened."""
    name: str
    """What messages call it."""
    size: int
    modified: int | None
    partition: tuple[tuple[str, str | None], ...] = ()
    """From the folders above it that are named `key=value`."""

    @contextmanager
    def opened(self) -> Generator[Any]:
        """The file's own bytes, in any order."""
        with file_errors(self.name), open_resolved(self.real) as file:
            yield file

    @contextmanager
    def unpacked(self) -> Generator[tuple[Any, Callable[[], int]]]:
        """Its content if it is compressed, and what tells how far into the file that has read."""
        with self.opened() as file:
            start = file.read_at(8, 0) if self.size else b""
            file.seek(0)
            method = next((it for mark, it in _COMPRESSIONS.items() if re.match(mark, start)), None)
            yield _arrow.CompressedInputStream(file, method) if method else file, file.tell

    def format(self) -> Format:
        if named := split_name(self.path)[1]:
            return named
        with self.unpacked() as (stream, _):
            start = stream.read(256)
        return next((it for mark, it in _SIGNATURES.items() if re.match(mark, start)), Format.CSV)

    def fault(self, problem: str, hint: str | None = None, *, line: int | None = None) -> SqlError:
        place = f'"{self.name}"' if line is None else f'"{self.name}", line {line}'
        return SqlError(SqlState.BAD_COPY_FILE_FORMAT, f"{place}: {problem}", hint=hint)
