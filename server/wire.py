"""Whole messages in and buffered bytes out, over a link."""

from .link import Link
from .protocol.decoder import Decoder

_FLUSH_BYTES = 2**15


class Wire:
    def __init__(self, link: Link) -> None:
        self.decoder = Decoder()
        self._link = link
        self._unsent: list[bytes] = []
        self._unsent_size = 0

    def write(self, data: bytes) -> None:
        self._unsent.append(data)
        self._unsent_size += len(data)
        if self._unsent_size >= _FLUSH_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._unsent:
            data = b"".join(self._unsent)
            self._unsent, self._unsent_size = [], 0
            self._link.send(data)

    def wait(self) -> None:
        """Block until the decoder may have more, or the session may have been interrupted."""
        self.flush()
        self.decoder.feed(self._link.receive())
