"""COPY TO: from a table or a statement to lines."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

import pyarrow as pa

from ....catalog.checks import require_on_columns
from ....catalog.objects import Schema, Table, VirtualTable
from ....catalog.privileges import Privilege
from ....formats.copy.options import CopyFormat, columnar_format, read_options
from ....formats.copy.writers import BinaryWriter, CopyWriter, CsvWriter, TextWriter
from ....formats.parquet_writer import parquet_parts
from ....planner.parse import syntax as s
from ....planner.plan.expressions import Column
from ....planner.plan.operators import Scan
from ....storage.data import Data
from ....system.monitoring import CopyProgress
from ....values.codecs import codec
from ....values.codecs.client import WireFormat
from ....values.columns import Chunk
from ....values.errors import SqlError, SqlState
from ....values.kernels import string_bytes
from ....values.types import Field
from ...transactions.context import TransactionContext
from ..authorization import authorize
from ..context import QueryContext
from ..results import Batches, CopyChunk, CopyOut, stream
from .columns import chosen, copied_columns, copied_table

_ROWS_AT_ONCE = 16_384
_BYTES_AT_ONCE = 8 * 2**20


def copy_to(command: s.CopyTo, context: QueryContext) -> CopyOut:
    source = command.source
    table = copied_table(source, context, loads=False) if isinstance(source, s.ObjectName) else None
    as_parquet = columnar_format(command, ["parquet"]) is not None
    options = read_options([] if as_parquet else command.options, context.settings, loads=False)
    if isinstance(source, s.ObjectName):
        assert table is not None
        columns, batches = _scan(table, command.columns, context)
    else:
        columns, batches = _run(source, context)
    kind = "PIPE" if command.file is None else "FILE"
    progress = context.session.tracker.copy = CopyProgress(
        "COPY TO", kind, table.oid if table else 0
    )
    if as_parquet:
        return CopyOut(True, len(columns), _parquet_chunks(columns, batches, context, progress))
    names = [each.name for each in columns]
    forced = chosen("FORCE_QUOTE", options.force_quote, names, table)
    match options.format:
        case CopyFormat.TEXT:
            writer = TextWriter(options, [codec(each.type, context) for each in columns])
        case CopyFormat.CSV:
            writer = CsvWriter(options, [codec(each.type, context) for each in columns], forced)
        case CopyFormat.BINARY:
            writer = BinaryWriter([WireFormat(each.type, True, context) for each in columns])
    chunks = _chunks(writer, names, batches, progress)
    return CopyOut(options.format is CopyFormat.BINARY, len(names), chunks)


def _scan(
    table: Table | VirtualTable, names: tuple[str, ...], context: QueryContext
) -> tuple[tuple[Column, ...], Batches]:
    if isinstance(table, Table) and not table.populated:
        raise SqlError(
            SqlState.FEATURE_NOT_SUPPORTED,
            f'cannot copy from unpopulated materialized view "{table.name}"',
            hint="Use the REFRESH MATERIALIZED VIEW command.",
        )
    if isinstance(table, Table) and table.partitioning:
        raise SqlError(
            SqlState.WRONG_OBJECT_TYPE,
            f'cannot copy from partitioned table "{table.name}"',
            hint="Try the COPY (SELECT ...) TO variant.",
        )
    attributes = copied_columns(table, names)
    require_on_columns(table, [each.id for each in attributes], Privilege.SELECT, context)
    if isinstance(table, Table) and context.authority.policies(table) is not None:
        schema = context.catalog.catalog.require(table.parent_oid, Schema)
        targets = tuple(s.Target(s.ColumnRef((each.name,))) for each in attributes)
        source = s.TableRef(s.ObjectName((schema.name, table.name), only=True))
        return _run(s.Query(s.Select(targets, (source,))), context)
    columns = tuple(Column.new(each.name, each.type) for each in attributes)
    scan = Scan(columns, table, tuple(each.id for each in attributes), table.name)
    return columns, context.run(scan)


def _run(statement: s.Query | s.Write, context: QueryContext) -> tuple[tuple[Column, ...], Batches]:
    validated = context.validate(statement)
    if validated.columns is None:
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, "COPY query must have a RETURNING clause")
    authorize(validated.accesses, context)
    batches = context.run(context.optimize(validated.plan).plan)
    columns = tuple(Column.new(each.name, each.type) for each in validated.columns)
    # A write may have to start again, so none of its rows can be sent until it is over.
    return columns, stream(list(batches)) if validated.writes else batches


def _columns(batch: Any) -> list[Chunk]:
    return batch.columns


def _chunks(
    writer: CopyWriter, names: list[str], batches: Batches, progress: CopyProgress
) -> Generator[CopyChunk]:
    with closing(batches):
        yield from (CopyChunk(lines, 0) for lines in writer.opening(names))
        for batch in batches:
            fitting = batch.num_rows * _BYTES_AT_ONCE // max(batch.nbytes, 1)
            step = max(1, min(_ROWS_AT_ONCE, fitting))
            for start in range(0, batch.num_rows, step):
                count = min(step, batch.num_rows - start)
                columns = [each.slice(start, count) for each in _columns(batch)]
                yield CopyChunk(lines := writer.lines(columns, count), count)
                progress.rows_processed += count
                progress.bytes_processed += len(string_bytes(lines))
        yield from (CopyChunk(lines, 0) for lines in writer.closing())


def _parquet_chunks(
    columns: tuple[Column, ...],
    batches: Batches,
    context: TransactionContext,
    progress: CopyProgress,
) -> Generator[CopyChunk]:
    fields, types = [Field(it.name, it.type) for it in columns], [it.type for it in columns]
    with closing(batches):
        rows = (Data(types, _columns(each), each.num_rows) for each in batches)
        for data, count in parquet_parts(fields, rows, context, context.transaction.store.path):
            parts = [data[at : at + _BYTES_AT_ONCE] for at in range(0, len(data), _BYTES_AT_ONCE)]
            yield CopyChunk(pa.array(parts, pa.binary()), count)
            progress.rows_processed += count
            progress.bytes_processed += len(data)
