"""Where segment files are: in a folder, which may be a shared one, or on S3."""

from collections.abc import Generator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import pyarrow as pa

from . import disk

_arrow: Any = pa

Ranges: TypeAlias = Sequence[tuple[int, int]]
"""Parts of a file, each an offset and a length."""


class Place(Protocol):
    @property
    def location(self) -> str:
        """An absolute path or a URL."""
        ...

    def create(self) -> None: ...

    def names(self) -> list[str]: ...

    def read_ranges(self, name: str, ranges: Ranges) -> tuple[int, list[pa.Buffer]]:
        """The size of a file, and as much as it has of each range."""
        ...

    def read(self, name: str) -> bytes: ...

    def write(self, name: str, content: memoryview | bytes) -> None:
        """Write a file, and return only once it is durable."""
        ...

    def remove(self, name: str) -> None:
        """It does not fail, because the next start sweeps up what is left."""


def place_at(location: str | Path) -> Place:
    return Bucket(str(location)) if "://" in str(location) else Folder(Path(location))


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.location = str(self.path)

    def create(self) -> None:
        with disk.reporting("create directory", self.path):
            self.path.mkdir(0o700, parents=True)
            disk.sync(self.path.parent)

    def names(self) -> list[str]:
        with disk.reporting("open directory", self.path):
            return [each.name for each in self.path.iterdir()]

    def read_ranges(self, name: str, ranges: Ranges) -> tuple[int, list[pa.Buffer]]:
        path = f"{self.location}/{name}"
        with disk.reporting("read file", path), _arrow.OSFile(path) as file:
            return _ranges_of(file, ranges)

    def read(self, name: str) -> bytes:
        with disk.reporting("read file", self.path / name):
            return (self.path / name).read_bytes()

    def write(self, name: str, content: memoryview | bytes) -> None:
        disk.write_file(self.path / name, content)

    def remove(self, name: str) -> None:
        with suppress(OSError):
            (self.path / name).unlink()


class Bucket:
    def __init__(self, url: str) -> None:
        from . import filesystems  # Arrow's S3 takes long to load.

        self.location = url
        self._reporting = filesystems.file_errors
        self._filesystem: Any
        self._filesystem, self._prefix = filesystems.locate(url)

    def create(self) -> None:
        with self._reporting(self.location, "create directory"):
            self._filesystem.create_dir(self._prefix)

    def names(self) -> list[str]:
        from pyarrow.fs import FileSelector

        with self._reporting(self.location, "open directory"):
            found = self._filesystem.get_file_info(FileSelector(self._prefix, allow_not_found=True))
        return [each.base_name for each in found]

    def read_ranges(self, name: str, ranges: Ranges) -> tuple[int, list[pa.Buffer]]:
        with self._input(name) as file:
            return _ranges_of(file, ranges)

    def read(self, name: str) -> bytes:
        with self._input(name) as file:
            return file.read()

    def write(self, name: str, content: memoryview | bytes) -> None:
        with (
            self._reporting(f"{self.location}/{name}", "write file"),
            self._filesystem.open_output_stream(f"{self._prefix}/{name}", compression=None) as file,
        ):
            file.write(content)

    def remove(self, name: str) -> None:
        with suppress(OSError, pa.ArrowException):
            self._filesystem.delete_file(f"{self._prefix}/{name}")

    @contextmanager
    def _input(self, name: str) -> Generator[Any]:
        with (
            self._reporting(f"{self.location}/{name}"),
            self._filesystem.open_input_file(f"{self._prefix}/{name}") as file,
        ):
            yield file


def _ranges_of(file: Any, ranges: Ranges) -> tuple[int, list[pa.Buffer]]:
    size: int = file.size()
    parts: list[pa.Buffer] = []
    for start, length in ranges:
        file.seek(min(start, size))
        parts.append(file.read_buffer(length))
    return size, parts
