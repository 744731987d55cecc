"""EXPLAIN ANALYZE: runs a plan and measures it."""

import time
from contextlib import closing

import pyarrow as pa

from ....catalog.objects import Table
from ....planner.explain.describe import describe
from ....planner.explain.options import ExplainOptions, Serialization
from ....planner.explain.report import Compilation, Serialized
from ....planner.explain.steps import ExplainNode, Measurement
from ....planner.parse import syntax as s
from ....planner.plan.operators import Plan
from ....planner.validate import Command, Validated, insert_from
from ....values.codecs import codec
from ....values.columns import Chunk
from ....values.kernels import byte_lengths
from ...operators import Profile
from ..context import QueryContext
from ..ddl import create_table_as, refresh
from .subject import ExplainedStatement

_ROW_HEADER = 2
_FIELD_HEADER = 4


class Analysis:
    def __init__(self, options: ExplainOptions, context: QueryContext) -> None:
        self._options = options
        self._catalog = context.catalog
        self._context = context
        self._profile = Profile()
        self.milliseconds: float | None = None
        self.serialized = Serialized(0, 0) if options.serialize else None

    def run(self, subject: ExplainedStatement, plan: Plan) -> None:
        """Carry out the statement, with `plan` as its query."""
        started = time.perf_counter()

        def fill(table: Table, _: Plan, context: QueryContext) -> int:
            insert = insert_from(
                table, table.columns, plan, context.catalog, context, is_in_domains=True
            )
            return sum(batch.num_rows for batch in context.run(insert, self._profile))

        match subject.definition:
            case s.CreateTableAs() as create:
                self._context.forbid_read_only("CREATE TABLE AS")
                create_table_as(create, self._context, fill)
            case s.RefreshMaterializedView() as command:
                self._context.forbid_read_only("REFRESH MATERIALIZED VIEW")
                refresh(command, self._context, fill)
            case None:
                self._check_writable(subject.validated)
                with closing(self._context.run(plan, self._profile)) as batches:
                    for batch in batches:
                        self._serialize(batch, plan)
        self.milliseconds = (time.perf_counter() - started) * 1000

    def steps(self, plan: Plan) -> ExplainNode:
        """What ran, or else what would."""
        profile, catalog, options = self._profile, self._catalog, self._options
        staged = profile.staged if options.analyze else self._context.stages(plan)
        if staged is None:
            return describe(plan, catalog, options, self._measurement)
        from ....planner.explain.gathers import describe_stages

        return describe_stages(staged, catalog, options, self._measurement, profile.exchanged)

    def _measurement(self, plan: Plan) -> Measurement:
        actual = self._profile.actual(plan)
        if actual is None:
            return Measurement()
        totals = actual.startup_milliseconds, actual.milliseconds, actual.rows
        startup, total, rows = (each / max(actual.loops, 1) for each in totals)
        held = actual.memory, actual.spilled
        return Measurement(startup, total, rows, actual.loops, *held)

    @property
    def compilation(self) -> Compilation | None:
        profile = self._profile
        if not profile.programs:
            return None
        milliseconds = profile.compile_seconds * 1000
        return Compilation(len(profile.programs), milliseconds, sorted(profile.interpreted))

    def _check_writable(self, validated: Validated) -> None:
        for access in validated.accesses:
            target = self._context.catalog.object(access.oid)
            is_temporary = isinstance(target, Table) and target.temporary
            if access.command is not Command.SELECT and not is_temporary:
                self._context.forbid_read_only(access.command.value)

    def _serialize(self, batch: pa.RecordBatch, plan: Plan) -> None:
        """Encode the rows as for a client, and count the time and the bytes."""
        if self.serialized is None or not plan.output:
            return
        started = time.perf_counter()
        size = batch.num_rows * (_ROW_HEADER + _FIELD_HEADER * batch.num_columns)
        columns: list[Chunk] = [batch.column(at) for at in range(batch.num_columns)]
        for column, values in zip(plan.output, columns, strict=True):
            coder = codec(column.type, self._context)
            encode = (
                coder.pack_column
                if self._options.serialize is Serialization.BINARY
                else coder.render_column
            )
            size += int(byte_lengths(encode(values)).sum())
        elapsed = (time.perf_counter() - started) * 1000
        so_far = self.serialized
        self.serialized = Serialized(so_far.milliseconds + elapsed, so_far.size + size)
