"""What a conversation needs of the connection that carries it."""

from typing import Protocol


class Link(Protocol):
    def send(self, data: bytes) -> None:
        """Wait while the client is behind, then queue `data`. It is dropped if the link is lost."""

    def receive(self) -> bytes:
        """Wait for more bytes. Gives none if the link is woken."""
        ...

    def wake(self) -> None:
        """From any thread: have the conversation resume, though no bytes came."""
