"""From a path or an S3 URL to the filesystem that holds it."""

import errno
import os
import secrets
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from pyarrow import fs

from ..values.errors import SqlError, SqlState, unsupported

S3 = "s3://"

_CONNECT_SECONDS = 10
_STATES = {
    errno.ENOENT: SqlState.UNDEFINED_FILE,
    errno.EACCES: SqlState.INSUFFICIENT_PRIVILEGE,
    errno.EPERM: SqlState.INSUFFICIENT_PRIVILEGE,
    errno.EROFS: SqlState.INSUFFICIENT_PRIVILEGE,
    errno.ENOTDIR: SqlState.WRONG_OBJECT_TYPE,
    errno.EISDIR: SqlState.WRONG_OBJECT_TYPE,
    errno.ENAMETOOLONG: SqlState.FILE_NAME_TOO_LONG,
    errno.ENOSPC: SqlState.DISK_FULL,
    errno.EDQUOT: SqlState.DISK_FULL,
}


def is_remote(location: str) -> bool:
    """Whether it is an S3 URL rather than a path. A URL of another kind is refused."""
    scheme, separator, _ = location.partition("://")
    if separator and scheme.isalnum() and not location.startswith(S3):
        raise unsupported(f'a URL that starts with "{scheme}://"')
    return location.startswith(S3)


def absolute(location: str) -> str:
    return location if is_remote(location) else os.path.abspath(location)


def locate(location: str) -> tuple[fs.FileSystem, str]:
    """The filesystem of a path or of `s3://bucket/key`, and what that filesystem calls it.

    Only the process's environment says which S3 server is meant, so no URL can name a host.
    """
    if not is_remote(location):
        return fs.LocalFileSystem(), os.path.abspath(location)
    variable = os.environ.get
    filesystem = _s3(
        variable("AWS_ENDPOINT_URL_S3") or variable("AWS_ENDPOINT_URL"),
        variable("AWS_REGION") or variable("AWS_DEFAULT_REGION"),
        variable("AWS_ACCESS_KEY_ID"),
        variable("AWS_SECRET_ACCESS_KEY"),
        variable("AWS_SESSION_TOKEN"),
    )
    return filesystem, location.removeprefix(S3).rstrip("/")


@lru_cache(maxsize=4)
def _s3(
    endpoint: str | None, region: str | None, key: str | None, secret: str | None, token: str | None
) -> fs.FileSystem:
    """What the environment leaves open, the AWS SDK takes from its profile or the machine."""
    is_given = bool(key and secret)
    return fs.S3FileSystem(
        endpoint_override=endpoint,
        region=region or ("us-east-1" if endpoint else None),
        access_key=key if is_given else None,
        secret_key=secret if is_given else None,
        session_token=token if is_given else None,
        connect_timeout=_CONNECT_SECONDS,
    )


@contextmanager
def file_errors(name: str, action: str = "read file") -> Generator[None]:
    """Turn an `OSError` into "could not <action> <name>: <cause>"."""
    try:
        yield
    except OSError as error:
        number = errno.ENOENT if isinstance(error, FileNotFoundError) else error.errno
        cause = os.strerror(number) if number else str(error)
        state = _STATES.get(number or 0, SqlState.IO_ERROR)
        raise SqlError(state, f'could not {action} "{name}": {cause}') from error


@contextmanager
def replacing(location: str) -> Generator[Callable[[bytes | memoryview], object]]:
    """Gives what writes a file. That appears, or replaces an older one, only once it is whole."""
    filesystem: Any
    filesystem, path = locate(location)
    with file_errors(location, "write file"):
        if os.path.exists(path) and not os.path.isfile(path) and not is_remote(location):
            with open(path, "wb") as device:
                yield device.write
            return
        folder, _, name = (path if is_remote(location) else os.path.realpath(path)).rpartition("/")
        draft = f"{folder}/.{secrets.token_hex(8)}.part"
        try:
            with filesystem.open_output_stream(draft, compression=None) as file:
                yield file.write
            filesystem.move(draft, f"{folder}/{name}")
        except BaseException:
            with suppress(OSError):
                filesystem.delete_file(draft)
            raise
