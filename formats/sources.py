"""One version of one file, and how to tell its format."""

import lzma
import os
import re
import shutil
import tempfile
import threading
import weakref
import zlib
from collections.abc import Callable, Generator, Hashable, Iterable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeAlias
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from ..storage.disk import reporting
from ..storage.filesystems import file_errors, is_remote, open_resolved, version_of
from ..values.errors import SqlError, SqlState

Watch: TypeAlias = Callable[[int], None]
"""Hears of each stretch of a file's bytes that has been read. It may raise to stop the reading."""


class FileFormat(StrEnum):
    PARQUET = "parquet"
    CSV = "csv"
    JSON = "json"
    ARROW = "arrow"
    EXCEL = "excel"
    DELTA = "delta"
    ICEBERG = "iceberg"


LAKES = (FileFormat.DELTA, FileFormat.ICEBERG)

_EXTENSIONS = {
    **dict.fromkeys(["parquet", "parq", "pq"], FileFormat.PARQUET),
    **dict.fromkeys(["csv", "tsv", "psv", "tab"], FileFormat.CSV),
    **dict.fromkeys(["json", "jsonl", "ndjson"], FileFormat.JSON),
    **dict.fromkeys(["arrow", "arrows", "feather", "ipc"], FileFormat.ARROW),
    **dict.fromkeys(["xlsx", "xlsm", "xlsb", "xls", "ods"], FileFormat.EXCEL),
}
_NAME = re.compile(
    r"(.+?)(?:\.(?:snappy|zstd|gz))?(?:\.(\w+))??(?:\.(?:gz|zst|bz2|xz|zip))?", re.I | re.S
)
_SIGNATURES = {
    rb"PAR[1E][\0-\x1f]": FileFormat.PARQUET,
    rb"ARROW1|\xff\xff\xff\xff": FileFormat.ARROW,
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": FileFormat.EXCEL,
    rb'(?:\xef\xbb\xbf)?[\s[]*\{\s*"': FileFormat.JSON,
}
_COMPRESSIONS = {
    rb"\x1f\x8b": "gzip",
    rb"\x28\xb5\x2f\xfd": "zstd",
    rb"BZh[1-9]1AY": "bz2",
    rb"\xfd7zXZ": "xz",
}
_COPY_BYTES = 1 << 20
_descriptors = threading.Semaphore(128)
"""Those that may be kept open for files, of the 1024 that a process often has."""

_arrow: Any = pa


def split_name(path: str) -> tuple[str, FileFormat | None]:
    """A file's name without its extensions, and the format that they name."""
    parts = _NAME.fullmatch(path.rstrip("/").rpartition("/")[2])
    return (parts[1], _EXTENSIONS.get((parts[2] or "").lower())) if parts else ("", None)


class ChangedFileError(SqlError):
    def __init__(self, name: str) -> None:
        message = f'"{name}" changed while the statement was reading it'
        super().__init__(SqlState.SERIALIZATION_FAILURE, message, hint="Run it again.")


class _Descriptor:
    """An open file, whose content stays even if another takes its name."""

    def __init__(self, number: int) -> None:
        self.number = number
        weakref.finalize(self, os.close, number)
        self.stamp = self.current_stamp()

    def current_stamp(self) -> Hashable:
        status = os.fstat(self.number)
        return status.st_size, status.st_mtime_ns


@dataclass(frozen=True, slots=True)
class FileVersion:
    """One version of one file. Two are equal only while the file has not changed."""

    path: str
    real: str
    """Where its links led when it was checked. Only this is opened."""
    name: str
    """What messages call it."""
    size: int
    version: Hashable = None
    """What `version_of` gave when it was listed, or None for a file that never changes."""
    partition: tuple[tuple[str, str | None], ...] = ()
    """From the folders above it that are named `key=value`."""
    member: str | None = None
    """Its name in the zip file that `real` is."""
    descriptor: _Descriptor | None = field(default=None, compare=False)
    copy: object = field(default=None, compare=False)
    """The temporary file that `real` names, which lasts as long as this."""

    @staticmethod
    def spooled(name: str, content: Iterable[bytes], folder: Path) -> "FileVersion":
        """A file in `folder` that has no name there, and goes with the result."""
        with reporting("write file in", folder), tempfile.TemporaryFile(dir=folder) as file:
            file.writelines(content)
            file.flush()
            return FileVersion(
                "", "", name, file.tell(), descriptor=_Descriptor(os.dup(file.fileno()))
            )

    @contextmanager
    def opened(self) -> Generator[Any]:
        """The file's own bytes, in any order. If they were another version's, leaving raises."""
        if self.member is not None and self.descriptor is None:
            with self._stored() as (stream, _):
                yield _arrow.BufferReader(stream.read())
        else:
            with self._file() as file:
                yield file

    @contextmanager
    def unpacked(self) -> Generator[tuple[Any, Callable[[], int]]]:
        """Its content if it is compressed, and what tells how far into the file that has read."""
        with self._stored() as (stream, position):
            start = stream.read(8)
            stream.seek(0)
            method = next((it for mark, it in _COMPRESSIONS.items() if re.match(mark, start)), None)
            if method == "xz":
                with lzma.open(stream) as content:
                    yield content, position
            else:
                yield _arrow.CompressedInputStream(stream, method) if method else stream, position

    def held(self) -> "FileVersion":
        """The same version even after the file is replaced, as far as descriptors allow.

        Its readers share one position, so each must say where it reads, as Parquet's does.
        """
        if self.member is not None:
            with self._stored() as (stream, _), tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(stream, copy)
                copy.flush()
                return replace(self, descriptor=_Descriptor(os.dup(copy.fileno())))
        if is_remote(self.real):
            return self
        with self._file() as file:
            if not _descriptors.acquire(blocking=False):
                return self
            descriptor = _Descriptor(os.dup(file.fileno()))
            weakref.finalize(descriptor, _descriptors.release)
        return replace(self, descriptor=descriptor)

    def copied(self) -> "FileVersion":
        """The file as it is now, for reading at leisure while lines are added to it."""
        if is_remote(self.real):
            return self
        with file_errors(self.name), open_resolved(self.real) as file:
            copy, size = tempfile.NamedTemporaryFile(prefix="howdah-"), file.size()  # noqa: SIM115
            spans = [(min(_COPY_BYTES, size - at), at) for at in range(0, size, _COPY_BYTES)]
            copy.writelines(file.read_at(*each) for each in spans)
            copy.flush()
            if copy.tell() < size or any(
                file.read_at(*each) != os.pread(copy.fileno(), *each) for each in spans
            ):
                raise ChangedFileError(self.name)
        return replace(self, real=os.path.realpath(copy.name), version=None, copy=copy)

    def format(self) -> FileFormat:
        if named := split_name(self.path)[1]:
            return named
        with self.unpacked() as (stream, _):
            start = stream.read(256)
        return next(
            (it for mark, it in _SIGNATURES.items() if re.match(mark, start)), FileFormat.CSV
        )

    def fault(self, problem: str, hint: str | None = None, *, line: int | None = None) -> SqlError:
        place = f'"{self.name}"' if line is None else f'"{self.name}", line {line}'
        return SqlError(SqlState.BAD_COPY_FILE_FORMAT, f"{place}: {problem}", hint=hint)

    @contextmanager
    def archive(self) -> Generator[ZipFile]:
        """The zip file that this is, or is in."""
        with self._file() as file:
            try:
                found = ZipFile(file)
            except pa.ArrowInvalid:  # It seeks to before the start of a very short file.
                raise BadZipFile("it holds no file") from None
            with found:
                yield found

    @contextmanager
    def _stored(self) -> Generator[tuple[Any, Callable[[], int]]]:
        with ExitStack() as stack:
            if self.member is None:
                stream = stack.enter_context(self._file())
            else:
                archive = stack.enter_context(self.archive())
                try:
                    stream = stack.enter_context(archive.open(self.member))
                except RuntimeError as error:  # A password, or a method that Python lacks.
                    cause = "it is encrypted" if "encrypted" in str(error) else str(error).lower()
                    raise self.fault(f"it cannot be taken from its zip file: {cause}") from None
            yield stream, stream.tell

    @contextmanager
    def _file(self) -> Generator[Any]:
        held = self.descriptor
        with file_errors(self.name):
            opened = _arrow.OSFile(os.dup(held.number)) if held else open_resolved(self.real)
            try:
                with opened as file:
                    yield file
            except (BadZipFile, lzma.LZMAError, zlib.error, EOFError) as error:
                self._require_unchanged()
                raise self.fault(f"it cannot be unpacked: {error}") from None
            except (SqlError, OSError, pa.ArrowException):
                self._require_unchanged()
                raise
            self._require_unchanged()

    def _require_unchanged(self) -> None:
        if held := self.descriptor:
            is_same = held.current_stamp() == held.stamp
        else:
            is_same = self.version is None or version_of(self.real) == self.version
        if not is_same:
            raise ChangedFileError(self.name) from None
