"""The fixtures that pytest finds wherever Howdah is installed.

Every pytest run loads this file, so it imports the server only for a test that asks for one.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from ..server import Server


@pytest.fixture
def howdah_server() -> Iterator[Server]:
    """An empty Howdah server of this test's own."""
    from ..server import start

    with start() as server:
        yield server


@pytest.fixture
def howdah_dsn(howdah_server: Server) -> str:
    """The DSN of `howdah_server`."""
    return howdah_server.dsn
