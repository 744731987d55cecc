"""The file `storage`, which says where a directory's segments are if they are not in it."""

import logging
import os
import re
import secrets
from collections.abc import Iterable
from pathlib import Path

from ..values.errors import SqlError, SqlState
from . import disk, parquet
from .directory import SEGMENTS, STORAGE_FILE
from .files import SUFFIX
from .journal import Journal
from .ownership import OWNER_FILE, StorageOwner, claim, owner_of
from .places import Place, place_at

_FOLDER_NAME = re.compile("howdah-[0-9a-f]{16}")
_log = logging.getLogger("howdah")


def segments_of(directory: Path) -> Place:
    with disk.reporting("read file", pointer := directory / STORAGE_FILE):
        return place_at(
            pointer.read_text().rstrip("\n") if disk.exists(pointer) else directory / SEGMENTS
        )


def is_storage_folder(name: str) -> bool:
    """Whether it is named as those that hold the segments of some data directory."""
    return _FOLDER_NAME.fullmatch(name) is not None


def own_segments(directory: Path, journal: Journal, storage: str | None) -> Place:
    """A place that holds the directory's segments and is its alone, below `storage` if given.

    A server removes the files that it does not know. So a directory that cannot show that it
    owns its segments, such as a copy of another, first copies them to a folder of its own.
    """
    with disk.reporting("use data directory", directory):
        place, is_elsewhere = segments_of(directory), disk.exists(directory / STORAGE_FILE)
    is_linked = not is_elsewhere and (directory / SEGMENTS).is_symlink()
    owner = owner_of(place) if is_elsewhere or is_linked else None
    is_ours = owner.is_same(StorageOwner.at(directory)) if owner else not is_elsewhere
    parent = place.location.rpartition("/")[0]
    wanted = place_at(storage).location.rstrip("/") if storage else parent
    if is_ours and wanted == parent:
        if is_elsewhere or is_linked:
            claim(place, directory)
        return place
    new = place_at(f"{wanted}/howdah-{secrets.token_hex(8)}")
    if is_ours:
        _move(directory, journal, place, new)
    else:
        _copy(directory, journal, place, new)
    claim(new, directory)
    return new


def _move(directory: Path, journal: Journal, old: Place, new: Place) -> None:
    manifests = (manifest for _, manifest in journal.segments())
    _fill(
        directory, new, ((it.file, parquet.read_whole(old, it.file, it.layout)) for it in manifests)
    )
    for name in old.names():
        if name.endswith(SUFFIX) or name == OWNER_FILE:
            old.remove(name)


def _copy(directory: Path, journal: Journal, old: Place, new: Place) -> None:
    """A file that is damaged or gone fails only those who read it, as it did in `old`."""
    named, present = journal.files(), set(old.names())
    if named and not present:
        raise SqlError(
            SqlState.UNDEFINED_FILE,
            f'the segments of data directory "{directory}" are no longer in "{old.location}"',
            hint="If it is a copy, its original has moved them. Make copies with howdah backup.",
        )
    _fill(directory, new, ((name, old.read(name)) for name in named & present))
    _log.warning(
        'data directory "%s" is not known as the owner of "%s", which is left as it is; '
        'its segments are now in "%s"',
        *(directory, old.location, new.location),
    )


def _fill(directory: Path, new: Place, files: Iterable[tuple[str, bytes]]) -> None:
    """Write the files, and only then point the directory at them. A crash leaves one whole set."""
    new.create()
    written = [OWNER_FILE]
    try:
        claim(new, directory)
        for name, content in files:
            written.append(name)
            new.write(name, content)
    except BaseException:
        for name in written:
            new.remove(name)
        raise
    with disk.reporting("write file", draft := directory / f"{STORAGE_FILE}.partial"):
        draft.unlink(missing_ok=True)
        disk.write_file(draft, os.fsencode(f"{new.location}\n"))
        draft.rename(directory / STORAGE_FILE)
        disk.sync(directory)
