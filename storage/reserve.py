"""Room that is kept free for the commit of a DROP or a TRUNCATE on a full disk."""

import os
from contextlib import suppress
from pathlib import Path

RESERVE_FILE = "reserve"
_BYTES = 1 << 20


class Reserve:
    def __init__(self, directory: Path) -> None:
        self._path = directory / RESERVE_FILE
        self._is_held = False

    def hold(self) -> None:
        """Take the room if the disk has it, and if the system can set room aside."""
        if self._is_held or not hasattr(os, "posix_fallocate"):
            return
        try:
            with open(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                os.posix_fallocate(file.fileno(), 0, _BYTES)
            self._is_held = True
        except OSError:
            self.release()

    def release(self) -> None:
        self._is_held = False
        with suppress(OSError):
            self._path.unlink()
