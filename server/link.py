"""What a conversation needs of the connection that carries it."""

from typing import Protocol


class Link(Protocol):
    def send(self, data: bytes) -> None:
        """Wait while the client is behind. `data` is dropped if the link is lost."""

    def receive(self) -> bytes:
        """Wait a moment for more bytes. There may be none."""
        ...

    def wake(self) -> None:
        """From any thread: have the conversation resume, though no bytes came."""
