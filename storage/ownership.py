"""The file `owner`, which names the one data directory that may change a folder of segments.

A copy of a directory has the same bytes, so a directory is known by what no copy keeps.
"""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from . import disk
from .directory import SEGMENTS
from .journal import FILE_NAME
from .places import Place

OWNER_FILE = "owner"


@dataclass(frozen=True, slots=True)
class StorageOwner:
    path: str
    device: int
    file_system: int
    inodes: list[int]
    changed: int
    """The ctime of the directory's own `segments`, which lies unused."""

    @staticmethod
    def at(directory: Path) -> "StorageOwner":
        with disk.reporting("use data directory", directory):
            own, segments = directory.stat(), (directory / SEGMENTS).lstat()
            return StorageOwner(
                os.path.realpath(directory),
                own.st_dev,
                os.statvfs(directory).f_fsid,
                [own.st_ino, segments.st_ino, (directory / FILE_NAME).stat().st_ino],
                segments.st_ctime_ns,
            )

    def is_same(self, other: "StorageOwner") -> bool:
        """It holds through a rename, a `chown`, or a reboot that numbers the devices anew."""
        return (
            self.inodes == other.inodes
            # A copy on another disk may have the same inodes by chance.
            and (self.file_system == other.file_system or self.changed == other.changed)
            # A snapshot that is mounted elsewhere has the same inodes and times.
            and (self.path == other.path or self.device == other.device)
        )


def owner_of(place: Place) -> StorageOwner | None:
    if OWNER_FILE not in place.names():
        return None
    try:
        return StorageOwner(**json.loads(place.read(OWNER_FILE)))
    except (ValueError, TypeError):  # A crash cut it short.
        return None


def claim(place: Place, directory: Path) -> None:
    """A crash leaves the folder with no owner, and then nobody removes anything from it."""
    if (owner := StorageOwner.at(directory)) != owner_of(place):
        place.remove(OWNER_FILE)
        place.write(OWNER_FILE, json.dumps(asdict(owner)).encode())
