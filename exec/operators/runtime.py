"""What a running plan needs from the session around it."""

from collections.abc import Sequence
from typing import Protocol

import pyarrow as pa

from ...catalog import objects
from ...planner.plan.operators import LockRows, Write
from ...storage.memory import Budget
from ...storage.piece import Piece
from ...values.datum import Datum
from ...values.environment import Environment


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
        """The rows with these values in these columns. Unless those are a key, maybe others too."""
        ...

    def lock_rows(self, node: LockRows, rows: pa.Table) -> pa.Table:
        """Lock the stored row behind each of `rows`, its input's columns by position.

        Returns those that were locked and still qualify, in order, and with their latest values.
        Below a LIMIT, pass no more rows than it still wants: each one stays locked.
        """
        ...

    def write(self, node: Write, rows: pa.Table) -> pa.Table:
        """Carry out `node` for `rows`, its input's columns by position; return those written."""
        ...
