"""The file `storage`, which says where a directory's segments are if they are not in it."""

import os
import secrets
from pathlib import Path

from . import disk, parquet
from .directory import SEGMENTS, STORAGE_FILE
from .files import SUFFIX
from .journal import Journal
from .places import Place, place_at


def segments_of(directory: Path) -> Place:
    with disk.reporting("read file", pointer := directory / STORAGE_FILE):
        return place_at(
            pointer.read_text().rstrip("\n") if pointer.exists() else directory / SEGMENTS
        )


def relocate(directory: Path, journal: Journal, storage: str) -> None:
    """Move the segments below `storage`, unless they are there. A crash leaves one whole set.

    They get a folder of their own, because a server removes the files that it does not know.
    """
    old, parent = segments_of(directory), place_at(storage).location.rstrip("/")
    if old.location.rpartition("/")[0] == parent:
        return
    new = place_at(f"{parent}/howdah-{secrets.token_hex(8)}")
    new.create()
    try:
        for _, manifest in journal.segments():
            new.write(manifest.file, parquet.read_whole(old, manifest.file, manifest.layout))
    except BaseException:
        for name in journal.files():
            new.remove(name)
        raise
    with disk.reporting("write file", draft := directory / f"{STORAGE_FILE}.partial"):
        draft.unlink(missing_ok=True)
        disk.write_file(draft, os.fsencode(f"{new.location}\n"))
        draft.rename(directory / STORAGE_FILE)
        disk.sync(directory)
    for name in old.names():
        if name.endswith(SUFFIX):
            old.remove(name)
