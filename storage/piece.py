"""What every scan reads: some rows with their statistics, a column at a time."""

from collections.abc import Hashable, Sequence
from typing import Protocol

from ..catalog.reader import TableStatistics
from ..values.columns import Vector


class Piece(Protocol):
    """Some of a relation's visible rows: a segment less its deletes, or the small writes."""

    @property
    def statistics(self) -> TableStatistics:
        """The row count is exact."""
        ...

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        """These columns, each in any form of its type. `keep` lets them stay in memory."""
        ...


class KeepingPiece(Piece, Protocol):
    """A piece that can hold on to what is derived from its rows, within the memory budget."""

    @property
    def nbytes(self) -> int:
        """About what all its columns take in memory."""
        ...

    @property
    def notes(self) -> dict[Hashable, object]:
        """A cache for small values derived from the piece, which lasts as long as it does."""
        ...

    def recall(self, name: Hashable) -> object | None: ...

    def remember(self, name: Hashable, value: object, nbytes: int) -> None: ...

    def cached_bytes(self, attribute_ids: Sequence[int]) -> int:
        """What the cache has of these columns. To ask counts as a use of them."""
        ...
