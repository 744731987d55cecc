"""COPY FROM: each block of the input runs through the plan of an INSERT."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from ....catalog.checks import require_on_columns, require_owner
from ....catalog.domains import effective_default
from ....catalog.objects import Attribute, Relation, Table, VirtualTable
from ....catalog.privileges import Privilege
from ....catalog.reader import TableStatistics
from ....formats.copy.binary_reader import BinaryReader
from ....formats.copy.block import BLOCK_BYTES, CopyBlock, whereabouts
from ....formats.copy.columnar_reader import ColumnarReader
from ....formats.copy.options import CopyFormat, OnError, columnar_format, read_options
from ....formats.copy.text_reader import TextReader
from ....planner.parse import syntax as s
from ....planner.plan.evaluate import Compiled, compile_expression
from ....planner.plan.expressions import Case, Column, Ref, When
from ....planner.plan.operators import Binding, LockRows, Plan, Project, Scan, Write
from ....planner.plan.properties import calls_routine
from ....planner.plan.tree import descendants
from ....planner.validate import (
    insert_from,
    read_expression,
    read_in_domain,
    require_row_security_on,
)
from ....storage.memory import Budget
from ....storage.piece import Piece
from ....system.monitoring import CopyProgress
from ....values.columns import Vector
from ....values.datum import Datum
from ....values.errors import SqlError, SqlState
from ....values.kernels import from_numpy
from ....values.types import BOOL
from ... import operators
from ...transactions import LockMode
from ...transactions.context import TransactionContext
from ..context import QueryContext
from ..ddl.lookup import find_relation
from ..results import CopyIn
from ..writes import begin_write, finish_statement, insert
from .columns import chosen, copied_columns, copied_table

_INPUT = VirtualTable(oid=0, name="stdin", columns=())
"""Its column `n` is the nth copied one, and its column `-n` says where that asks for DEFAULT."""
_ROW_ERROR_CLASSES = ("22", "23")
_MOST_AHEAD = 64
"""Reading goes on for so many blocks while a segment is written, if there is memory for them."""


def copy_from(command: s.CopyFrom, context: QueryContext) -> CopyIn:
    restores = any(each.name == "restore" for each in command.options) and (
        read_options(command.options, context.settings, loads=True).restore
    )
    if restores:
        table = _restored(command, context)
    else:
        table = copied_table(command.table, context, loads=True)
    if not isinstance(table, Table):
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, f"permission denied for table {table.name}")
    columns = copied_columns(table, command.columns)
    require_on_columns(table, [each.id for each in columns], Privilege.INSERT, context)
    if context.authority.policies(table) is not None:
        require_row_security_on(table, context.settings)
        message = "COPY FROM not supported with row-level security"
        raise SqlError(
            SqlState.FEATURE_NOT_SUPPORTED, message, hint="Use INSERT statements instead."
        )
    if not table.temporary:
        context.forbid_read_only("COPY FROM")
    columnar = columnar_format(command, ["parquet", "arrow"])
    options = read_options([] if columnar else command.options, context.settings, loads=True)
    # FREEZE changes nothing here, but a script must not come to rely on what PostgreSQL refuses.
    if options.freeze and not context.transaction.is_new_or_truncated(table.oid):
        raise SqlError(
            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
            "cannot perform COPY FREEZE because the table was not created or truncated "
            "in the current subtransaction",
        )
    is_binary = options.format is CopyFormat.BINARY or columnar is not None
    names = [each.name for each in columns]
    never_null = chosen("FORCE_NOT_NULL", options.force_not_null, names, table)
    null_if_quoted = chosen("FORCE_NULL", options.force_null, names, table)
    blocks: Callable[[Iterable[bytes]], Iterable[CopyBlock]]
    if columnar:
        reader = ColumnarReader(table, columns, context, takes_all=not command.columns)
        from_parquet = partial(reader.parquet_blocks, folder=context.transaction.store.path)
        blocks = from_parquet if columnar == "parquet" else reader.arrow_blocks
    elif is_binary:
        blocks = BinaryReader(table, columns, context).blocks
    else:
        tests = dict(_domain_tests(columns, context)) if options.on_error is OnError.IGNORE else {}
        blocks = TextReader(
            table, columns, options, context, tests, never_null, null_if_quoted
        ).blocks
    source = _source(table, columns, context, has_defaults=options.default is not None)
    where = command.where and command.where.node
    plan = insert_from(table, columns, source, context.catalog, context, where=where)
    kind = "PIPE" if command.file is None else "FILE"
    progress = context.session.tracker.copy = CopyProgress("COPY FROM", kind, table.oid)
    loader = _Loader(table, context.optimize(plan).plan, context, progress)
    # Now, while the statement can still start again: the client sends its data only once.
    context.transaction.lock_targets([(table, LockMode.ROW_EXCLUSIVE)])
    for each in descendants(plan, Plan):
        if isinstance(each, Write):
            begin_write(each, context)
    return CopyIn(is_binary, len(columns), lambda it: loader.load(blocks(progress.of(it))))


def _domain_tests(
    columns: Sequence[Attribute], context: QueryContext
) -> Iterator[tuple[int, Compiled]]:
    """Rows are read while others are written, so a test that calls a routine must wait."""
    for position, each in enumerate(columns):
        column = Column.new(each.name, each.type)
        test = read_in_domain(Ref(column), each.type, context.catalog, context)
        if not (isinstance(test, Ref) or calls_routine(test)):
            yield position, compile_expression(test, [column], context)


def _restored(command: s.CopyFrom, context: QueryContext) -> Table:
    """Only the owner may give a materialized view or a generated column values of any kind."""
    view = find_relation(command.table, context)
    require_owner(view, context)
    named = (
        (it for it in view.columns if it.name in command.columns) if isinstance(view, Table) else ()
    )
    given = [each for each in named if each.generated]
    if isinstance(view, Table) and given:
        copied_table(command.table, context, loads=True)
        columns = (replace(it, generated=None) if it in given else it for it in view.columns)
        return replace(view, columns=tuple(columns))
    if not isinstance(view, Table) or view.query is None:
        message = f'"{view.name}" is not a materialized view, and no generated column is named'
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, message)
    if view.is_incremental:
        message = f'cannot copy to incremental materialized view "{view.name}"'
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, message)
    context.transaction.put(view := replace(view, populated=True))
    context.transaction.truncate(view)
    return view


def _source(
    table: Table,
    attributes: Sequence[Attribute],
    context: TransactionContext,
    *,
    has_defaults: bool,
) -> Plan:
    scanned = {id: Column.new(each.name, each.type) for id, each in enumerate(attributes, 1)}
    bindings: list[Binding] = []
    for id, attribute in enumerate(attributes, 1):
        given, type = scanned[id], attribute.type
        if has_defaults and (stored := effective_default(attribute, context.catalog)):
            asks = scanned[-id] = Column.new("is_default", BOOL)
            default = read_expression(stored, table, (), type, context.catalog, context)
            value = Case((When(Ref(asks), default),), Ref(given), type)
            bindings.append(Binding(given.renewed(), value))
        else:
            bindings.append(Binding.passing(given))
    return Project(Scan(tuple(scanned.values()), _INPUT, tuple(scanned), "stdin"), tuple(bindings))


@dataclass(frozen=True, slots=True)
class _BlockPiece:
    block: CopyBlock

    @property
    def statistics(self) -> TableStatistics:
        return TableStatistics(len(self.block), {})

    def read(self, attribute_ids: Sequence[int], *, keep: bool = True) -> list[Vector]:
        columns, defaulted = self.block.columns, self.block.defaulted
        never = from_numpy(np.zeros(len(self.block), np.bool_))
        return [
            columns[id - 1] if id > 0 else defaulted.get(-id - 1, never) for id in attribute_ids
        ]


@dataclass(frozen=True, slots=True)
class _Loader:
    table: Table
    plan: Plan
    context: TransactionContext
    progress: CopyProgress

    def load(self, blocks: Iterable[CopyBlock]) -> int:
        """Blocks are inserted while later ones are read: Arrow does both without the GIL."""
        pending = deque[Future[None]]()
        room = self.context.transaction.store.budget.total // 16
        ahead = min(max(room // BLOCK_BYTES, 2), _MOST_AHEAD)

        def insert(block: CopyBlock, earlier: Future[None] | None) -> None:
            if earlier:
                earlier.result()
            self._insert_or_blame(block)

        with ThreadPoolExecutor(1, "howdah-copy") as inserter:
            try:
                for block in blocks:
                    pending.append(inserter.submit(insert, block, pending[-1] if pending else None))
                    while len(pending) > ahead or (pending and pending[0].done()):
                        pending.popleft().result()
            finally:
                # Their rows come before any that could not be read, so their error wins.
                if pending:
                    pending[-1].result()
        finish_statement(self.context)
        return self.progress.rows_processed

    def _insert_or_blame(self, block: CopyBlock) -> None:
        """If a row is refused, try ever smaller parts of the block until its line is known."""
        transaction = self.context.transaction
        before, statement = transaction.savepoint(), transaction.statement.copy()
        try:
            count = self._insert(block)
        except SqlError as error:
            if error.state.startswith(_ROW_ERROR_CLASSES):
                if (middle := len(block) // 2) > 0:
                    transaction.rollback_to(before)
                    transaction.statement = statement
                    self._insert_or_blame(block.slice(0, middle))
                    self._insert_or_blame(block.slice(middle, len(block)))
                else:
                    error.context = whereabouts(self.table.name, int(block.lines[0]))
            raise
        self.progress.rows_processed += count
        self.progress.rows_excluded += len(block) - count

    def _insert(self, block: CopyBlock) -> int:
        runtime = _BlockRuntime(self.context, _BlockPiece(block))
        return sum(batch.num_rows for batch in operators.run(self.plan, runtime))


@dataclass(frozen=True, slots=True)
class _BlockRuntime:
    """The plan can have no subquery, so the block is all that it reads."""

    environment: TransactionContext
    piece: _BlockPiece
    parameters: Sequence[Datum] = ()

    @property
    def budget(self) -> Budget:
        return self.environment.transaction.store.budget

    def pieces(self, relation: Relation) -> Sequence[Piece]:
        return [self.piece]

    def lookup(
        self, table: Table, attribute_ids: Sequence[int], values: Sequence[Datum]
    ) -> Sequence[Piece]:
        raise AssertionError("the plan of a COPY reads no table")

    def lock_rows(self, node: LockRows, rows: pa.Table) -> pa.Table:
        raise AssertionError("the plan of a COPY reads no table")

    def write(self, node: Write, rows: pa.Table) -> pa.Table:
        return insert(node, rows, self.environment)
