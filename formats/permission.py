"""Which files SQL may touch, and who may have it do so."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..catalog.authority import Authority
from ..catalog.roles import Predefined
from ..values.errors import SqlError, SqlState
from .filesystems import S3, is_remote


def resolved(location: str) -> str:
    """With no link and no `..` left, and a slash at its end."""
    return (location if is_remote(location) else os.path.realpath(location)).rstrip("/") + "/"


class AllowedFiles:
    def __init__(self, folders: Sequence[str], data: Path) -> None:
        self._folders = tuple(S3 if each == S3 else resolved(each) for each in folders)
        self._data = resolved(str(data))

    def check(self, location: str) -> None:
        path = resolved(location)
        if path.startswith(self._data):
            raise _refusal(location, "It is in the data directory.")
        if not path.startswith(self._folders) or "/../" in path:
            raise _refusal(location, "It is in no folder that the server's --allow-files names.")

    def require_role(self, authority: Authority, *, writes: bool = False) -> None:
        role = Predefined.WRITE_SERVER_FILES if writes else Predefined.READ_SERVER_FILES
        if not authority.has_privileges_of(role):
            verb = "write" if writes else "read"
            raise SqlError(
                SqlState.INSUFFICIENT_PRIVILEGE,
                f"permission denied to {verb} a file on the server",
                detail=f'Only roles with privileges of the "{role.role_name}" role may {verb} one.',
                hint="Anyone can COPY with STDIN or STDOUT, as psql's \\copy does.",
            )


def _refusal(location: str, detail: str) -> SqlError:
    message = f'permission denied for file "{location}"'
    return SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message, detail=detail)
