"""The note in a data directory that tells commands where its server listens."""

import json
import os
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

ADDRESS_FILE = "howdah.address"
_LOOPBACK_FOR_WILDCARD = {"": "127.0.0.1", "*": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True, slots=True)
class ListenAddress:
    host: str
    port: int
    process_id: int
    password: str | None = field(repr=False)
    """One that lasts only as long as this server. A stored password is never written here."""


@contextmanager
def advertised(
    directory: Path, host: str, port: int, password: str | None
) -> Generator[None, None, None]:
    file = directory / ADDRESS_FILE
    address = ListenAddress(_LOOPBACK_FOR_WILDCARD.get(host, host), port, os.getpid(), password)
    # A server on a full disk must still start, so that its user can drop a table.
    with suppress(OSError):
        file.unlink(missing_ok=True)
        file.touch(0o600, exist_ok=False)
        file.write_text(json.dumps(asdict(address)))
    try:
        yield
    finally:
        with suppress(OSError):
            file.unlink()


def advertised_address(directory: Path) -> ListenAddress | None:
    """A killed server leaves its note behind, so ask only about a directory that is locked."""
    try:
        return ListenAddress(**json.loads((directory / ADDRESS_FILE).read_text()))
    except (OSError, ValueError, TypeError):
        return None
