"""From a path, a folder or a pattern to the files that it stands for."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

from pyarrow import fs

from ..storage.filesystems import S3, Check, file_errors, is_remote, locate, resolved
from ..values.errors import SqlError, SqlState
from .sources import Format, Source, split_name

_WILDCARD = re.compile(r"[*?[]")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_HIDDEN = (".", "_", "~$")
"""Such as `_SUCCESS`, and the lock file of a workbook that is open."""


def fixed_part(location: str) -> str:
    """Up to the first folder with a wildcard."""
    wildcard = _WILDCARD.search(location)
    return location[: location.rfind("/", 0, wildcard.start()) + 1] or "." if wildcard else location


def check_location(location: str, check: Check) -> None:
    """Raises if a path or a pattern starts or ends in a place that is not allowed."""
    check(fixed_part(location))
    check(location)


def list_files(
    locations: Sequence[str],
    format: Format | None = None,
    check: Check = resolved,
) -> tuple[Source, ...]:
    """`check` sees each place before it is looked at, and raises if that is not allowed."""
    found: dict[str, Source] = {}
    for location in locations:
        check_location(location, check)
        with file_errors(location):
            sources = list(_listed(location, format, check))
        if not sources:
            kind = f"{format} file" if format else "data file"
            raise SqlError(SqlState.UNDEFINED_FILE, f'there is no {kind} in "{location}"')
        for each in sources:
            found.setdefault(each.path, each)
    return tuple(found.values())


def entries(location: str) -> list[str]:
    """The data files and the folders that are directly in a folder."""
    filesystem, path = locate(location)
    with file_errors(location):
        inside = _children(filesystem, path) if _is_folder(_info(filesystem, path)) else []
    named = (it.base_name for it in inside if _is_folder(it) or split_name(it.path)[1])
    return [f"{location.rstrip('/')}/{name}" for name in named]


def _listed(location: str, format: Format | None, check: Check) -> Iterator[Source]:
    filesystem, path = locate(location)
    root, matches = path, [_info(filesystem, path)]
    if matches[0].type == fs.FileType.NotFound:
        if not _WILDCARD.search(location):
            raise FileNotFoundError
        root = locate(fixed_part(location))[1]
        matches = list(_matching(filesystem, root, path[len(root) :].strip("/").split("/"), check))
    for match in matches:
        files = _data_in(filesystem, match.path, format, check) if _is_folder(match) else [match]
        for each in files:
            below = each.path[len(root) :].strip("/")
            if each.path == path:
                name = location
            elif is_remote(location):
                name = S3 + each.path
            else:
                shown = location if root == path else fixed_part(location)
                name = f"{shown.rstrip('/')}/{below}"
            yield Source(each.path, check(name), name, each.size, each.mtime_ns, _partition(below))


def _matching(
    filesystem: fs.FileSystem, folder: str, patterns: Sequence[str], check: Check
) -> Iterator[Any]:
    pattern, *rest = patterns
    if pattern == "**" and rest:
        yield from _matching(filesystem, folder, rest, check)
    for each in _children(filesystem, folder, check):
        if each.base_name == pattern or fnmatchcase(each.base_name, pattern):
            if not rest:
                yield each
            elif _is_folder(each):
                below = patterns if pattern == "**" else rest
                yield from _matching(filesystem, each.path, below, check)


def _data_in(
    filesystem: fs.FileSystem, folder: str, format: Format | None, check: Check
) -> list[Any]:
    """Hive gives its files no extension, so those count where there are no others."""
    files = [(each, split_name(each.path)[1]) for each in _below(filesystem, folder, check)]
    named = [each for each, found in files if found and format in (None, found)]
    return named or [each for each, _ in files if "." not in each.base_name]


def _below(filesystem: fs.FileSystem, folder: str, check: Check) -> Iterator[Any]:
    for each in _children(filesystem, folder, check):
        yield from _below(filesystem, each.path, check) if _is_folder(each) else [each]


def _children(filesystem: Any, folder: str, check: Check = resolved) -> list[Any]:
    if isinstance(filesystem, fs.LocalFileSystem) and os.path.islink(folder):
        check(folder)  # Even the names of the files behind a link may be secret.
    found = filesystem.get_file_info(fs.FileSelector(folder, allow_not_found=True))
    shown = (
        each
        for each in found
        if each.type in (fs.FileType.File, fs.FileType.Directory)
        and (not each.base_name.startswith(_HIDDEN) or (_is_folder(each) and "=" in each.base_name))
    )
    return sorted(shown, key=lambda each: each.path)


def _info(filesystem: Any, path: str) -> Any:
    info = filesystem.get_file_info(path)
    if info.type == fs.FileType.Unknown:
        raise OSError("it is a pipe or a device, and a file is read more than once")
    return info


def _is_folder(info: Any) -> bool:
    return info.type == fs.FileType.Directory


def _partition(path: str) -> tuple[tuple[str, str | None], ...]:
    pairs = (each.partition("=") for each in path.split("/")[:-1])
    return tuple(
        (unquote(key), None if value == _HIVE_NULL else unquote(value))
        for key, equals, value in pairs
        if key and equals
    )
