"""The values of `--ray`."""

import socket
from urllib.parse import urlsplit

from .messages import Unreachable

LOCAL = "local"
AUTO = "auto"

_CONNECT_SECONDS = 5


def is_loopback(address: str) -> bool:
    return address.startswith(("127.", "localhost:", "[::1]:"))


def require_listening(address: str) -> None:
    """Ray itself would try for minutes before it gave up."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port) or "/" in address:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except ValueError:
        raise Unreachable(f"an address is HOST:PORT of the head node, {AUTO} or {LOCAL}") from None
    except OSError as error:
        raise Unreachable(error.strerror or str(error)) from None
