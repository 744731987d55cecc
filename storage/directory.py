"""The data directory, and the lock that keeps a second server out of it."""

import fcntl
import os
from pathlib import Path

from ..values.errors import SqlError, SqlState
from . import disk
from .journal import FILE_NAME, Journal, OpenMode

LOCK_FILE = "howdah.lock"
SEGMENTS = "segments"
INDEXES = "indexes"
STORAGE_FILE = "storage"


class Directory:
    """Locked from its opening to `close`, or to the end of the process."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        with disk.reporting("use data directory", path):
            if disk.exists(path / FILE_NAME):
                # This refuses a newer format before anything is touched.
                Journal(
                    path / FILE_NAME, OpenMode.READ if _has_wal(path) else OpenMode.AT_REST
                ).close()
            path.mkdir(0o700, parents=True, exist_ok=True)
            self._lock = _take_lock(path)
        try:
            self._prepare()
            self.journal = Journal(self.path / FILE_NAME, OpenMode.WRITE)
        except SqlError:
            os.close(self._lock)
            raise

    def close(self) -> None:
        self.journal.close()
        os.close(self._lock)

    def _prepare(self) -> None:
        with disk.reporting("use data directory", self.path):
            (self.path / SEGMENTS).mkdir(0o700, exist_ok=True)
            if not os.access(self.path / SEGMENTS, os.W_OK):
                raise PermissionError("Permission denied")
            journal = self.path / FILE_NAME
            is_new = not disk.exists(journal) or not journal.stat().st_size
            is_elsewhere = disk.exists(self.path / STORAGE_FILE)
            if is_new and (is_elsewhere or any((self.path / SEGMENTS).iterdir())):
                # A new journal would name no segment, and so have them all swept away.
                message = f'data directory "{self.path}" has segments, but no {FILE_NAME}'
                raise SqlError(SqlState.DATA_CORRUPTED, message)
            if not disk.exists(journal):
                disk.write_file(journal, b"")
                disk.sync(self.path.parent)


def read_journal(path: Path) -> Journal:
    """The journal of a directory that a server may be using."""
    with disk.reporting("use data directory", path):
        if not disk.exists(path / FILE_NAME):
            raise SqlError(SqlState.UNDEFINED_FILE, f'"{path}" is not a Howdah data directory')
        may_change = _has_wal(path) or os.access(path, os.W_OK)
    return Journal(path / FILE_NAME, OpenMode.READ if may_change else OpenMode.AT_REST)


def _has_wal(path: Path) -> bool:
    return disk.exists(path / f"{FILE_NAME}-wal")


def _take_lock(path: Path) -> int:
    descriptor = os.open(path / LOCK_FILE, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.ftruncate(descriptor, 0)
        os.write(descriptor, f"{os.getpid()}\n".encode())
    except BlockingIOError:
        holder = os.read(descriptor, 32).decode(errors="replace").strip()
        os.close(descriptor)
        message = f'data directory "{path}" is in use by another server (process {holder})'
        raise SqlError(SqlState.OBJECT_IN_USE, message) from None
    except OSError:
        os.close(descriptor)
        raise
    return descriptor
