"""Gives a running plan its data: one snapshot, the system views, and the means to write."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Protocol

import numpy as np
import pyarrow as pa

from ...catalog import objects
from ...planner.optimizer import Optimized
from ...planner.plan.operators import LockRows, Plan, Write, is_scratch
from ...storage.arrays import Mask, as_integers
from ...storage.data import Data, DataPiece
from ...storage.piece import Piece
from ...system import virtual_pieces
from ...system.context import SystemContext
from ...values.datum import Datum
from ...values.kernels import from_numpy
from .. import operators
from ..commands.results import Batches
from ..commands.writes import lock_rows, outdated, write
from ..transactions.context import TransactionContext
from ..transactions.row_locks import RowLock
from ..transactions.rows import Wait
from ..transactions.transaction import Transaction
from .rechecks import Rechecker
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

    @property
    def scratch(self) -> Mapping[int, Sequence[Piece]]: ...

    def optimize(self, plan: Plan) -> Optimized: ...


class PlanRuntime:
    def __init__(self, context: PlanContext) -> None:
        self.environment = self._context = context
        self.parameters = context.parameters
        self.budget = context.transaction.store.budget
        self._snapshot = context.transaction.snapshot
        self._base = context.transaction.base
        self._pieces = dict(context.scratch)
        """By OID: the relations that have been read, and the scratch tables."""

    def pieces(
        self, relation: objects.Table | objects.VirtualTable | objects.Sequence
    ) -> Sequence[Piece]:
        if relation.oid not in self._pieces:
            self._pieces[relation.oid] = self._read(relation)
        return self._pieces[relation.oid]

    def _read(
        self, relation: objects.Table | objects.VirtualTable | objects.Sequence
    ) -> Sequence[Piece]:
        if is_scratch(relation):
            return ()
        if isinstance(relation, objects.VirtualTable):
            return virtual_pieces(relation, self._context)
        if isinstance(relation, objects.Table) and relation.source:
            return self._context.session.external.provider(relation).pieces(self._context)
        return self._snapshot.pieces(relation)

    def lookup(
        self, table: objects.Table, attribute_ids: Sequence[int], values: Sequence[Datum]
    ) -> Sequence[Piece]:
        return self._snapshot.lookup(table, attribute_ids, values)

    def lock_rows(self, node: LockRows, rows: pa.Table) -> pa.Table:
        output = node.input.output
        ids = as_integers(rows.column(output.index(node.row_id.column)))
        strength, wait = _STRENGTHS[node.strength], _WAITS[node.wait]
        got = lock_rows(node.table, ids, strength, self._context, wait)
        rows = rows if got.all() else rows.filter(from_numpy(got))
        changed = np.zeros(rows.num_rows, np.bool_)
        for each in node.recheck.latest if node.recheck else ():
            ids = as_integers(rows.column(output.index(each.row_id.column)))
            changed |= outdated(each.table, ids, self._base, self._context)
        return self._recheck(node, rows, changed) if changed.any() else rows

    def write(self, node: Write, rows: pa.Table) -> pa.Table:
        if not is_scratch(node.table):
            return write(node, rows, self._context, self._recheck)
        output = node.input.output
        data = Data.of_arrow([each.type for each in output], rows)
        kept = data.select([output.index(each.column) for each in node.values])
        self._pieces[node.table.oid] = [*self.pieces(node.table), DataPiece(kept)]
        return rows

    def _recheck(self, node: Write | LockRows, rows: pa.Table, changed: Mask) -> pa.Table:
        latest = self._snapshot.moved_to(self._context.transaction.store.state)
        return Rechecker(latest, self._context.optimize, self._run_with)(node, rows, changed)

    def _run_with(self, plan: Plan, scratch: Mapping[int, Sequence[Piece]]) -> Batches:
        runtime = copy(self)
        runtime._pieces = {**self._pieces, **scratch}
        return operators.run(plan, runtime)
