"""From a path or an S3 URL to the filesystem that holds it."""

import errno
import os
import re
import secrets
import shutil
import stat
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Hashable
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import pyarrow as pa
from pyarrow import fs

from ..values.errors import SqlError, SqlState, unsupported

S3 = "s3://"
CATALOG = "iceberg://"
"""Then come the names of an Iceberg REST catalog, a namespace and a table, with slashes."""

Check: TypeAlias = Callable[[str], str]
"""Returns a location as `resolved` does, or raises if it may not be used. Open only the result."""
_Write: TypeAlias = Callable[[bytes | memoryview], object]

_Result = TypeVar("_Result")

_arrow: Any = pa
# O_PATH, which only Linux has, needs no permission to list the folder.
_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.05
_READ_BYTES = 1 << 20
_SETTLED_SECONDS = 20 * 60
"""More than S3 lets a client's clock differ from its own."""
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
    """Whether it is a URL rather than a path. A URL of another kind is refused."""
    scheme, separator, _ = location.partition("://")
    if separator and scheme.isalnum() and not location.startswith((S3, CATALOG)):
        raise unsupported(f'a URL that starts with "{scheme}://"')
    return location.startswith((S3, CATALOG))


def without_scheme(uri: str) -> str:
    """A path or an S3 URL, from the forms in which the metadata of lake tables has them."""
    return re.sub(r"^s3[an]://", S3, re.sub(r"^file:(//)?", "", uri))


def absolute(location: str) -> str:
    """As to the operating system, a `..` after a link is the parent of the link's target."""
    if is_remote(location):
        return location
    parts = Path(location).absolute().parts
    end = max((at + 1 for at, name in enumerate(parts) if name == ".."), default=1)
    return str(Path(os.path.realpath(Path(*parts[:end])), *parts[end:]))


def resolved(location: str) -> str:
    """The location with every link and `..` resolved."""
    return location if is_remote(location) else os.path.realpath(location)


def locate(location: str) -> tuple[fs.FileSystem, str]:
    """The filesystem of a path or of `s3://bucket/key`, and what that filesystem calls it.

    Only the process's environment says which S3 server is meant, so no URL can name a host.
    """
    if not is_remote(location):
        return fs.LocalFileSystem(), absolute(location)
    if location.startswith(CATALOG):
        message = f'"{location}" is in an Iceberg catalog, and can only be read as Iceberg'
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, message)
    return _s3(*s3_settings().values()), location.removeprefix(S3).rstrip("/")


def s3_settings() -> dict[str, str | None]:
    variable = os.environ.get
    keys = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
    return {
        "AWS_ENDPOINT_URL": variable("AWS_ENDPOINT_URL_S3") or variable("AWS_ENDPOINT_URL"),
        "AWS_REGION": variable("AWS_REGION") or variable("AWS_DEFAULT_REGION"),
        **{each: variable(each) for each in keys},
    }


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


def open_resolved(real: str) -> Any:
    """An Arrow file to read. `real` comes from `resolved`, and no link is followed again."""
    if is_remote(real):
        filesystem, path = locate(real)
        return filesystem.open_input_file(path)
    with _parent(real) as (folder, name):
        return _arrow.OSFile(os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=folder))


def version_of(real: str) -> Hashable:
    """What differs after any change of a file, or None if it is gone."""
    try:
        if is_remote(real):
            with open_resolved(real) as file:
                return file.metadata().get("ETag", file.size())
        status = os.stat(real)
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def listed_version(real: str, info: Any) -> Hashable:
    """`version_of`, without a request where Arrow's listing of the file shows no change.

    S3's times are whole seconds, so they tell that only once the second is surely over.
    """
    if is_remote(real) and info.mtime_ns / 1e9 < time.time() - _SETTLED_SECONDS:
        return _settled_version(real, info.size, info.mtime_ns)
    return version_of(real)


@lru_cache(maxsize=1 << 16)
def _settled_version(real: str, size: int, modified: int) -> Hashable:
    return version_of(real)


def patiently(call: Callable[[], _Result], check_cancelled: Callable[[], None]) -> _Result:
    """Nothing can interrupt a request to S3, so it waits on a thread that can be left behind."""
    outcome: Future[_Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="howdah-s3", daemon=True).start()
    while not wait([outcome], _POLL_SECONDS).done:
        check_cancelled()
    return outcome.result()


def content_of(
    location: str, check: Check, check_cancelled: Callable[[], None]
) -> Generator[bytes]:
    """A file's bytes, a part at a time."""
    real = check(location)

    def waiting(call: Callable[[], Any]) -> Any:
        check_cancelled()
        return patiently(call, check_cancelled) if is_remote(real) else call()

    with file_errors(location):
        stream = waiting(lambda: open_resolved(real))
        while data := waiting(lambda: stream.read(_READ_BYTES)):
            yield data


@contextmanager
def replacing(
    location: str, check: Check = resolved, check_cancelled: Callable[[], None] = lambda: None
) -> Generator[_Write]:
    """Gives what writes a file. That appears, or replaces an older one, only once it is whole."""
    real = check(location)
    with file_errors(location, "write file"):
        if is_remote(real):
            yield from _replacing_object(*locate(real), check_cancelled)
        elif real.startswith("/proc/"):  # A pipe such as /dev/stdout is only a link there.
            with open(location, "wb") as pipe:
                yield pipe.write
        else:
            with _parent(real) as (folder, name):
                yield from _replacing_file(folder, name)


def _replacing_object(
    filesystem: Any, path: str, check_cancelled: Callable[[], None]
) -> Generator[_Write]:
    """Arrow cannot abandon an upload, and S3 cannot rename a large object. So the content waits
    in a local file until it is whole, and an upload that has begun is not stopped."""

    def upload(descriptor: int) -> None:
        with open(descriptor, "rb") as draft:
            draft.seek(0)
            with filesystem.open_output_stream(path, compression=None) as file:
                shutil.copyfileobj(draft, file, _READ_BYTES)

    with tempfile.TemporaryFile() as draft:
        yield draft.write
        draft.flush()
        descriptor = os.dup(draft.fileno())
    patiently(lambda: upload(descriptor), check_cancelled)


def _replacing_file(folder: int, name: str) -> Generator[_Write]:
    """The new file has the mode of the old one, and is durable before it takes its place."""
    try:
        old = os.stat(name, dir_fd=folder, follow_symlinks=False)
    except FileNotFoundError:
        old = None
    if old and not stat.S_ISREG(old.st_mode):
        with open(os.open(name, os.O_WRONLY | os.O_NOFOLLOW, dir_fd=folder), "wb") as device:
            yield device.write
        return
    draft, flags = _draft_name(), os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        with open(os.open(draft, flags, 0o600 if old else 0o666, dir_fd=folder), "wb") as file:
            if old:
                _keep_access(file.fileno(), old)
            yield file.write
            file.flush()
            os.fsync(file.fileno())
        os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft, dir_fd=folder)
        raise
    with suppress(PermissionError):  # A folder that we may write but not read cannot be synced.
        readable = os.open(".", os.O_RDONLY, dir_fd=folder)
        try:
            os.fsync(readable)
        finally:
            os.close(readable)


def _keep_access(descriptor: int, old: os.stat_result) -> None:
    mode = old.st_mode & 0o777
    try:
        os.fchown(descriptor, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
    except PermissionError:
        mode &= ~stat.S_IRWXG  # What the old group could do is not for another group.
    os.fchmod(descriptor, mode)


def _draft_name() -> str:
    return f".{secrets.token_hex(8)}.part"


@contextmanager
def _parent(real: str) -> Generator[tuple[int, str]]:
    """The open folder of a path that had no links, and its last name.

    It is opened one name at a time, so a link that was put there since is an error.
    """
    *names, last = real.split("/")[1:]
    folder = os.open("/", _FOLDER)
    try:
        for name in names:
            outer, folder = folder, os.open(name, _FOLDER, dir_fd=folder)
            os.close(outer)
        yield folder, last or "."
    finally:
        os.close(folder)
