"""Gives a running plan its data: one snapshot, the system views, and the means to write."""

from collections.abc import Sequence
from typing import Protocol

import pyarrow as pa

from ...catalog import objects
from ...planner.plan.operators import LockRows, Write
from ...storage.piece import Piece
from ...system import virtual_pieces
from ...system.context import SystemContext
from ...values.columns import Vector
from ...values.datum import Datum
from ..commands.writes import write
from ..transactions.context import TransactionContext
from ..transactions.rows import RowLock, Wait
from ..transactions.transaction import Transaction
from .state import SessionState

_STRENGTHS = {f"FOR {each.name.replace('_', ' ')}": each for each in RowLock}
_WAITS = {"WAIT": Wait.BLOCK, "NOWAIT": Wait.NOWAIT, "SKIP LOCKED": Wait.SKIP_LOCKED}


class PlanContext(SystemContext, TransactionContext, Protocol):
    """A plan may read the system views and users' files, and write tables."""

    @property
    def parameters(self) -> Sequence[Datum]: ...

    @property
    def transaction(self) -> Transaction: ...

    @property
    def session(self) -> SessionState: ...


class PlanRuntime:
    def __init__(self, context: PlanContext) -> None:
        self.environment = self._context = context
        self.parameters = context.parameters
        self.budget = context.transaction.store.budget
        self._snapshot = context.transaction.snapshot
        self._pieces: dict[int, Sequence[Piece]] = {}

    def pieces(
        self, relation: objects.Table | objects.VirtualTable | objects.Sequence
    ) -> Sequence[Piece]:
        if relation.oid not in self._pieces:
            self._pieces[relation.oid] = self._read(relation)
        return self._pieces[relation.oid]

    def _read(
        self, relation: objects.Table | objects.VirtualTable | objects.Sequence
    ) -> Sequence[Piece]:
        if isinstance(relation, objects.VirtualTable):
            return virtual_pieces(relation, self._context)
        if isinstance(relation, objects.Table) and relation.source:
            return self._context.session.external.provider(relation).pieces(self._context)
        return self._snapshot.pieces(relation)

    def lookup(
        self, table: objects.Table, attribute_ids: Sequence[int], values: Sequence[Datum]
    ) -> Sequence[Piece]:
        return self._snapshot.lookup(table, attribute_ids, values)

    def lock(self, node: LockRows, row_ids: Vector) -> Sequence[bool]:
        rows = self._context.transaction.rows
        return rows.lock(node.table, row_ids, _STRENGTHS[node.strength], _WAITS[node.wait]).tolist()

    def write(self, node: Write, rows: pa.Table) -> pa.Table:
        return write(node, rows, self._context)
