"""From a path, a folder or a pattern to the files that it stands for."""

import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

from pyarrow import fs

from ..storage.filesystems import (
    CATALOG,
    S3,
    Check,
    file_errors,
    is_remote,
    listed_version,
    locate,
    resolved,
)
from ..values.errors import SqlError, SqlState, unsupported
from .sources import FileFormat, FileVersion, split_name

METADATA_FILE = re.compile(r"\.metadata\.json(\.gz)?$")
"""The end of the name of an Iceberg table's."""

_WILDCARD = re.compile(r"[*?[]")
_IN_ZIP = re.compile(r"(?is)(.*?\.zip)/(.+)")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_HIDDEN = (".", "_", "~$")
"""Such as `_SUCCESS`, and the lock file of a workbook that is open."""
_TEXT = re.compile(r"(?i)\.(txt|dat)(\.(gz|zst|bz2|xz))?$")
_PROSE = re.compile(r"(?i)(read_?me|licen[cs]e|notice|changelog|changes|notes)(\.|$)")
_REQUESTS_AT_ONCE = 16


@dataclass(frozen=True, slots=True)
class Listing:
    """The files of a source. Two listings are equal only while no file has changed."""

    sources: tuple[FileVersion, ...]
    left_out: tuple[str, ...] = ()
    """The other files of its folders."""


def fixed_part(location: str) -> str:
    """Up to the first folder with a wildcard."""
    wildcard = _WILDCARD.search(location)
    return location[: location.rfind("/", 0, wildcard.start()) + 1] or "." if wildcard else location


def check_location(location: str, check: Check) -> None:
    """Raises if a path or a pattern starts or ends in a place that is not allowed."""
    check(fixed_part(location))
    check(location)


def list_files(
    locations: Sequence[str], format: FileFormat | None = None, check: Check = resolved
) -> Listing:
    """`check` sees each place before it is looked at, and raises if that is not allowed."""
    found: dict[str, FileVersion] = {}
    left_out: list[str] = []
    for location in locations:
        check_location(location, check)
        walk = _Walk(location, format, check)
        with file_errors(location):
            sources = list(walk.sources())
        if not sources:
            kind = f"{format} file" if format else "data file"
            raise SqlError(SqlState.UNDEFINED_FILE, f'there is no {kind} in "{location}"')
        for each in sources:
            found.setdefault(each.path, each)
        left_out += walk.left_out
    return Listing(tuple(found.values()), tuple(left_out))


def entries(location: str) -> tuple[list[str], list[str]]:
    """The data files and the folders that are directly in a folder or a zip file, and the rest."""
    filesystem, path = locate(location)
    with file_errors(location):
        info = _info(filesystem, path)
        if _is_zip(info):
            members = list_files([location])
            return [each.name for each in members.sources], [*members.left_out]
        inside = _shown(children(filesystem, path)) if _is_folder(info) else []
    names = {f"{location.rstrip('/')}/{each.base_name}": each for each in inside}
    data = [name for name, it in names.items() if _is_folder(it) or _is_zip(it) or is_data(name)]
    return data, [each for each in names if each not in data]


def is_data(path: str) -> bool:
    """By its name. A text file is, unless it is called something like README."""
    name = path.rpartition("/")[2]
    return bool(split_name(name)[1] or (_TEXT.search(name) and not _PROSE.match(name)))


def lake_format(location: str) -> FileFormat | None:
    """Delta or Iceberg, if such a table is at the location."""
    if location.startswith(CATALOG) or METADATA_FILE.search(location):
        return FileFormat.ICEBERG
    filesystem, path = locate(location)
    with file_errors(location):
        is_folder = _is_folder(_info(filesystem, path))
        return _lake(filesystem, children(filesystem, path)) if is_folder else None


def children(filesystem: Any, folder: str) -> list[Any]:
    found = filesystem.get_file_info(fs.FileSelector(folder, allow_not_found=True))
    kinds = (fs.FileType.File, fs.FileType.Directory)
    return sorted((each for each in found if each.type in kinds), key=lambda each: each.path)


class _Walk:
    def __init__(self, location: str, format: FileFormat | None, check: Check) -> None:
        self._location, self._format, self._check = location, format, check
        self._filesystem, self._path = locate(location)
        self._root = self._path
        self.left_out: list[str] = []

    def sources(self) -> Iterator[FileVersion]:
        location, path = self._location, self._path
        matches = [_info(self._filesystem, path)]
        if matches[0].type == fs.FileType.NotFound:
            inside = _IN_ZIP.fullmatch(location)
            if inside and _is_zip(archive := _info(*locate(inside[1]))):
                [whole] = _Walk(inside[1], None, self._check)._described([archive])
                yield from self._members(whole, inside[2])
                return
            if not _WILDCARD.search(location):
                raise FileNotFoundError
            self._root = locate(fixed_part(location))[1]
            matches = [*self._matching(self._root, path[len(self._root) :].strip("/").split("/"))]
        if self._root != path or _is_folder(matches[0]):
            self._refuse_part_of_lake(self._root)
        files = [it for each in matches for it in self._data_in(each)]
        for info, source in zip(files, self._described(files), strict=True):
            yield from self._members(source, None) if _is_zip(info) else [source]

    def _described(self, files: Sequence[Any]) -> list[FileVersion]:
        def source(info: Any) -> FileVersion:
            real = self._check(name := self._name(info))
            partition = _partition(info.path[len(self._root) :].strip("/"))
            return FileVersion(
                info.path, real, name, info.size, listed_version(real, info), partition
            )

        if not is_remote(self._location) or len(files) < 2:
            return list(map(source, files))
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            return list(pool.map(source, files))

    def _name(self, info: Any) -> str:
        if info.path == self._path:
            return self._location
        if is_remote(self._location):
            return S3 + info.path
        shown = self._location if self._root == self._path else fixed_part(self._location)
        return f"{shown.rstrip('/')}/{info.path[len(self._root) :].strip('/')}"

    def _members(self, archive: FileVersion, pattern: str | None) -> list[FileVersion]:
        with archive.archive() as opened:
            sizes = {it.filename: it.file_size for it in opened.infolist() if not it.is_dir()}
        names = sorted(it for it in sizes if not any(map(_is_hidden, it.split("/"))))
        if pattern is not None:
            chosen = (
                [pattern] if pattern in sizes else [n for n in names if fnmatchcase(n, pattern)]
            )
        else:
            chosen = names if len(names) == 1 else self._chosen(names)
            self.left_out += [f"{archive.name}/{it}" for it in sorted({*names} - {*chosen})]
        return [
            replace(
                archive,
                path=f"{archive.path}/{each}",
                name=f"{archive.name}/{each}",
                size=sizes[each],
                partition=archive.partition + _partition(each),
                member=each,
            )
            for each in chosen
        ]

    def _matching(self, folder: str, patterns: Sequence[str]) -> Iterator[Any]:
        pattern, *rest = patterns
        if pattern == "**" and rest:
            yield from self._matching(folder, rest)
        for each in _shown(self._children(folder)):
            if each.base_name == pattern or fnmatchcase(each.base_name, pattern):
                if not rest:
                    yield each
                elif _is_folder(each):
                    yield from self._matching(each.path, patterns if pattern == "**" else rest)

    def _data_in(self, match: Any) -> list[Any]:
        if not _is_folder(match):
            return [match]
        files = {each.path: each for each in self._below(match.path)}
        chosen = {*self._chosen(list(files)), *(it for it in files if _is_zip(files[it]))}
        self.left_out += [self._name(info) for path, info in files.items() if path not in chosen]
        return [info for path, info in files.items() if path in chosen]

    def _chosen(self, paths: Sequence[str]) -> list[str]:
        """Hive gives its files no extension, so those count where there are no others."""
        format = self._format
        named = [it for it in paths if is_data(it) and format in (None, split_name(it)[1] or "csv")]
        bare = [it for it in paths if "." not in it.rpartition("/")[2]]
        texts = [it for it in paths if is_data(it) and not split_name(it)[1]]
        return named or [it for it in bare if not _PROSE.match(it.rpartition("/")[2])] or texts

    def _below(self, folder: str) -> Iterator[Any]:
        inside = self._children(folder)
        unseen = (it for it in inside if it.base_name.startswith("_") and is_data(it.path))
        self.left_out += map(self._name, unseen)
        for each in _shown(inside):
            yield from self._below(each.path) if _is_folder(each) else [each]

    def _children(self, folder: str) -> list[Any]:
        if not is_remote(self._location) and os.path.islink(folder):
            self._check(folder)  # Even the names of the files behind a link may be secret.
        inside = children(self._filesystem, folder)
        self._refuse_lake(folder, inside)
        return inside

    def _refuse_part_of_lake(self, folder: str) -> None:
        parent, _, name = folder.rstrip("/").rpartition("/")
        if parent and (name == "data" or "=" in name):
            wanted = [f"{parent}/{each}" for each in ("_delta_log", "metadata", ".hoodie")]
            filesystem: Any = self._filesystem
            try:
                found = [filesystem.get_file_info(each) for each in wanted]
            except OSError:  # A user may be allowed to see only this folder.
                return
            self._refuse_lake(parent, found)
            self._refuse_part_of_lake(parent)

    def _refuse_lake(self, folder: str, inside: Sequence[Any]) -> None:
        if lake := _lake(self._filesystem, inside):
            raise SqlError(
                SqlState.WRONG_OBJECT_TYPE,
                f'"{S3 * is_remote(self._location)}{folder}" is a table in the format '
                f"{lake.title()}, whose files also hold deleted rows",
                hint=f"Read that folder alone, with read_{lake} or the format {lake}.",
            )


def _lake(filesystem: Any, inside: Sequence[Any]) -> FileFormat | None:
    folders = {each.base_name: each.path for each in inside if _is_folder(each)}
    if "_delta_log" in folders:
        return FileFormat.DELTA
    if ".hoodie" in folders:
        raise unsupported("a Hudi table")
    described = children(filesystem, folders["metadata"]) if "metadata" in folders else []
    return FileFormat.ICEBERG if any(METADATA_FILE.search(it.path) for it in described) else None


def _shown(inside: Sequence[Any]) -> list[Any]:
    return [
        each
        for each in inside
        if not each.base_name.startswith(_HIDDEN) or (_is_folder(each) and "=" in each.base_name)
    ]


def _is_hidden(name: str) -> bool:
    return name.startswith(_HIDDEN) and "=" not in name


def _info(filesystem: Any, path: str) -> Any:
    info = filesystem.get_file_info(path)
    if info.type == fs.FileType.Unknown:
        raise OSError("it is a pipe or a device, and a file is read more than once")
    return info


def _is_folder(info: Any) -> bool:
    return info.type == fs.FileType.Directory


def _is_zip(info: Any) -> bool:
    return info.type == fs.FileType.File and info.path.lower().endswith(".zip")


def _partition(path: str) -> tuple[tuple[str, str | None], ...]:
    pairs = (each.partition("=") for each in path.split("/")[:-1])
    return tuple(
        (unquote(key), None if value == _HIVE_NULL else unquote(value))
        for key, equals, value in pairs
        if key and equals
    )
