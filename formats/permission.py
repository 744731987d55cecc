"""Which files SQL may touch, and who may have it do so."""

import os
from collections.abc import Sequence
from pathlib import Path

from ..catalog.authority import Authority
from ..catalog.roles import Predefined
from ..storage.filesystems import is_remote, resolved
from ..storage.relocation import is_storage_folder
from ..values.errors import SqlError, SqlState


class AllowedFiles:
    def __init__(self, folders: Sequence[str], data: Path, segments: str) -> None:
        self._folders = tuple(
            each if each.endswith("://") else _as_folder(each) for each in folders
        )
        self._data = (_as_folder(str(data)), _as_folder(segments))

    def check(self, location: str) -> str:
        """The path to open, which has no links.

        A `..` after a link leads elsewhere than it seems to, and both places must be allowed.
        """
        real = resolved(location)
        seeming = real if is_remote(location) else resolved(os.path.abspath(location))
        for path in (real.rstrip("/") + "/", seeming.rstrip("/") + "/"):
            if path.startswith(self._data) or any(map(is_storage_folder, path.split("/"))):
                raise _refusal(location, "It is in the data directory, or in its storage.")
            if not path.startswith(self._folders) or "/../" in path or "/./" in path:
                detail = "It is in no folder that the server's --allow-files names."
                raise _refusal(location, detail)
        return real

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


def _as_folder(location: str) -> str:
    return resolved(location).rstrip("/") + "/"


def _refusal(location: str, detail: str) -> SqlError:
    message = f'permission denied for file "{location}"'
    return SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message, detail=detail)
