"""Making files durable, and telling clients what the disk refused."""

import errno
import os
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from ..values.errors import SqlError, SqlState

_STATES = {
    errno.ENOSPC: SqlState.DISK_FULL,
    errno.EDQUOT: SqlState.DISK_FULL,
    errno.ENOENT: SqlState.UNDEFINED_FILE,
    errno.EMFILE: SqlState.INSUFFICIENT_RESOURCES,
}


@contextmanager
def reporting(action: str, path: Path | str) -> Generator[None]:
    """Turn an `OSError` into "could not <action> <path>: <cause>"."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        state = _STATES.get(error.errno or 0, SqlState.IO_ERROR)
        raise SqlError(state, f'could not {action} "{path}": {cause}') from error


def damaged(path: Path | str, cause: str) -> SqlError:
    return SqlError(SqlState.DATA_CORRUPTED, f'file "{path}" is damaged: {cause}')


def exists(path: Path) -> bool:
    """Unlike `Path.exists` from Python 3.14 on, this takes no failure to look for a no."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def write_file(path: Path, content: memoryview | bytes) -> None:
    """Create `path`, and return once its content and its name would survive a loss of power."""
    with reporting("write file", path):
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            rest = memoryview(content)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            os.fsync(descriptor)
            sync(path.parent)
        except OSError:
            path.unlink()
            raise
        finally:
            os.close(descriptor)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
