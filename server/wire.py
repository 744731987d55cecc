"""Whole messages in and buffered bytes out, over a link, and through TLS once that has begun."""

import threading
from typing import Protocol

from .protocol.decoder import Decoder
from .tls import Tunnel


class ClientSocket(Protocol):
    def send(self, data: bytes) -> None:
        """Wait while the client is behind. `data` is dropped if the link is lost."""

    def receive(self) -> bytes:
        """Wait a moment for more bytes. There may be none."""
        ...

    def wake(self) -> None:
        """From any thread: have the conversation resume, though no bytes came."""


_FLUSH_BYTES = 2**15


class Wire:
    def __init__(self, link: ClientSocket) -> None:
        self.decoder = Decoder()
        self.tunnel: Tunnel | None = None
        self._link = link
        self._unsent: list[bytes] = []
        self._unsent_size = 0
        self._lock = threading.Lock()
        """Keeps `interject` out of the tunnel and the link while they are in use."""

    def feed(self, data: bytes) -> None:
        if self.tunnel:
            with self._lock:
                data = self.tunnel.decrypt(data)
        self.decoder.feed(data)

    def write(self, data: bytes) -> None:
        self._unsent.append(data)
        self._unsent_size += len(data)
        if self._unsent_size >= _FLUSH_BYTES:
            self.flush()

    def flush(self) -> None:
        data = b"".join(self._unsent)
        self._unsent, self._unsent_size = [], 0
        with self._lock:
            self._send(data)

    def interject(self, message: bytes) -> None:
        """From any thread: send a message between two others, unless some are being sent."""
        if self._lock.acquire(blocking=False):
            try:
                self._send(message)
            finally:
                self._lock.release()

    def _send(self, data: bytes) -> None:
        if data := self.tunnel.encrypt(data) if self.tunnel else data:
            self._link.send(data)

    def wait(self) -> None:
        """Block until the decoder may have more, or the session may have been interrupted."""
        self.flush()
        self.feed(self._link.receive())

    def close(self) -> None:
        self.flush()
        if self.tunnel:
            with self._lock:
                self._link.send(self.tunnel.close())
