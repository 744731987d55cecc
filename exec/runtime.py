"""What a running plan needs from the session around it."""

from collections.abc import Hashable, Sequence
from typing import Protocol

import pyarrow as pa

from ..catalog import objects
from ..catalog.reader import TableStatistics
from ..planner.plan.operators import LockRows, Write
from ..values.columns import Vector
from ..values.datum import Datum
from ..values.environment import Environment
from .memory import Budget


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
        """For small things, which last as long as the piece."""
        ...

    def recall(self, name: Hashable) -> object | None: ...

    def remember(self, name: Hashable, value: object, nbytes: int) -> None: ...


class Runtime(Protocol):
    """One execution of one statement. It reads a snapshot that its own writes do not change."""

    @property
    def environment(self) -> Environment: ...

    @property
    def parameters(self) -> Sequence[Datum]: ...

    @property
    def budget(self) -> Budget: ...

    def pieces(
        self, relation: objects.Table | objects.VirtualTable | objects.Sequence
    ) -> Sequence[Piece]: ...

    def lookup(
        self, table: objects.Table, attribute_ids: Sequence[int], values: Sequence[Datum]
    ) -> Sequence[Piece]:
        """The row with these values in the columns of a key, found without a scan."""
        ...

    def lock(self, node: LockRows, row_ids: Vector) -> Sequence[bool]:
        """Lock these rows, and say of each whether it was locked rather than skipped."""
        ...

    def write(self, node: Write, rows: pa.Table) -> pa.Table:
        """Carry out `node` for `rows`, its input's columns by position; return those written."""
        ...
