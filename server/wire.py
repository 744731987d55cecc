"""Whole messages in and buffered bytes out, over a link, and through TLS once that has begun."""

from .link import Link
from .protocol.decoder import Decoder
from .tls import Tunnel

_FLUSH_BYTES = 2**15


class Wire:
    def __init__(self, link: Link) -> None:
        self.decoder = Decoder()
        self.tunnel: Tunnel | None = None
        self._link = link
        self._unsent: list[bytes] = []
        self._unsent_size = 0

    def feed(self, data: bytes) -> None:
        self.decoder.feed(self.tunnel.decrypt(data) if self.tunnel else data)

    def write(self, data: bytes) -> None:
        self._unsent.append(data)
        self._unsent_size += len(data)
        if self._unsent_size >= _FLUSH_BYTES:
            self.flush()

    def flush(self) -> None:
        data = b"".join(self._unsent)
        self._unsent, self._unsent_size = [], 0
        if data := self.tunnel.encrypt(data) if self.tunnel else data:
            self._link.send(data)

    def wait(self) -> None:
        """Block until the decoder may have more, or the session may have been interrupted."""
        self.flush()
        self.feed(self._link.receive())

    def close(self) -> None:
        self.flush()
        if self.tunnel:
            self._link.send(self.tunnel.close())
