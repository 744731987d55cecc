"""What a running plan needs from the session around it."""

from collections.abc import Sequence
from typing import Protocol

import pyarrow as pa

from ..catalog import objects
from ..catalog.reader import TableStatistics
from ..planner.plan.operators import Write
from ..values.columns import Vector
from ..values.datum import Datum
from ..values.environment import Environment


class Piece(Protocol):
    """Some of a relation's visible rows: a segment less its deletes, or the small writes."""

    @property
    def statistics(self) -> TableStatistics:
        """The row count is exact."""
        ...

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        """These columns, each in any form of its type. `keep` lets them stay in memory."""
        ...


class Runtime(Protocol):
    """One execution of one statement. It reads a snapshot that its own writes do not change."""

    @property
    def environment(self) -> Environment: ...

    @property
    def parameters(self) -> Sequence[Datum]: ...

    def pieces(
        self, relation: objects.Table | objects.VirtualTable | objects.Sequence
    ) -> Sequence[Piece]: ...

    def write(self, node: Write, rows: pa.Table) -> pa.Table:
        """Carry out `node` for `rows`, its input's columns by position; return those written."""
        ...
