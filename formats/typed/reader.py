"""Reads a Parquet or an Arrow file as SQL columns."""

from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from ...catalog.reader import ColumnStatistics
from ...storage.arrays import concatenate
from ...storage.data import Data
from ...values import types as t
from ...values.columns import Chunk, Vector
from ...values.kernels import from_numpy
from ...values.types import Field, Type
from ..pieces import RowGroup
from ..reader import Tell, absent, distinct_names
from ..sources import FileFormat, FileVersion, Watch
from .columns import from_arrow, type_of
from .pandas import named_range, period_frequency, period_texts
from .parquet import Parquet, decoded, readable

_BATCH_ROWS = 1 << 16

_arrow: Any = pa


class _TypedFile:
    """`declared` names the columns whose type the user has chosen, whatever that loses."""

    def __init__(
        self,
        source: FileVersion,
        format: FileFormat,
        schema: Any,
        length: int,
        declared: Collection[str],
    ) -> None:
        self.source, self._format, self._declared = source, format, declared
        self._periods = {at: it for at, each in enumerate(schema) if (it := period_frequency(each))}
        names: list[str] = schema.names
        types = [
            t.TEXT if at in self._periods else None if pa.types.is_null(each) else type_of(each)
            for at, each in enumerate(schema.types)
        ]
        # A tool that filters a file keeps its metadata, which then fits no longer.
        self._index = range(0)
        if (index := named_range(schema)) and len(index[1]) == length and index[0] not in names:
            names, types, self._index = [*names, index[0]], [*types, t.INT8], index[1]
        self.columns: Mapping[str, Type | None] = dict(
            zip(distinct_names(names), types, strict=True)
        )
        self.labels: Mapping[str, str] = {}
        self._places = dict(zip(self.columns, range(len(schema)), strict=False))

    def notes(self, fields: Sequence[Field]) -> list[str]:
        return []

    def _converted(self, column: Any, field: Field) -> Chunk:
        with readable(self.source, self._format):
            if frequency := self._periods.get(self._places.get(field.name, -1)):
                column = period_texts(column, frequency)
            return from_arrow(column, field, is_declared=field.name in self._declared)

    def _unstored(self, field: Field, start: int, length: int) -> Chunk:
        if field.name not in self.columns:
            return absent(field.type, length)
        part = self._index[start : start + length]
        return self._converted(from_numpy(np.arange(part.start, part.stop, part.step)), field)

    def _data(self, fields: Sequence[Field], stored: Sequence[Any], rows: range) -> Data:
        read = iter(stored)
        columns = [
            self._converted(next(read), each)
            if each.name in self._places
            else self._unstored(each, rows.start, len(rows))
            for each in fields
        ]
        return Data([each.type for each in fields], columns, len(rows))

    def _wanted(self, fields: Sequence[Field]) -> list[int]:
        return [self._places[each.name] for each in fields if each.name in self._places]


class ParquetFile(_TypedFile):
    def __init__(self, source: FileVersion, declared: Collection[str]) -> None:
        self._file = file = Parquet(source.held())
        super().__init__(source, FileFormat.PARQUET, file.schema, sum(file.lengths), declared)

    def batches(self, fields: Sequence[Field], watch: Watch, tell: Tell) -> Iterator[Data]:
        start, total = 0, max(sum(self._file.lengths), 1)
        for length, columns in self._file.batches(self._wanted(fields), _BATCH_ROWS):
            watch(self.source.size * length // total)
            yield self._data(fields, columns, range(start, start := start + length))

    def groups(self, fields: Sequence[Field], watch: Watch) -> Iterator[RowGroup]:
        for number, stop in enumerate(accumulate(self._file.lengths)):
            if length := self._file.lengths[number]:
                yield self._group(fields, number, stop - length, length)

    def _group(self, fields: Sequence[Field], number: int, start: int, length: int) -> RowGroup:
        def load(position: int) -> Vector:
            field = fields[position]
            if field.name not in self._places:
                return self._unstored(field, start, length)
            chunks = self._file.column(self._places[field.name], [number])
            return concatenate([self._converted(each, field) for each in chunks], field.type)

        def statistics(position: int) -> ColumnStatistics | None:
            field = fields[position]
            at = self._places.get(field.name)
            if at is None or at in self._periods or self.columns[field.name] != field.type:
                return None
            return self._file.statistics(at, number, field)

        size = self._file.metadata.row_group(number).total_byte_size
        return RowGroup(length, size, load, statistics)


class ArrowFile(_TypedFile):
    def __init__(self, source: FileVersion, declared: Collection[str]) -> None:
        with _arrow_file(source) as (schema, batches):
            length = sum(each.num_rows for each in batches) if named_range(schema) else 0
        super().__init__(source, FileFormat.ARROW, schema, length, declared)

    def batches(self, fields: Sequence[Field], watch: Watch, tell: Tell) -> Iterator[Data]:
        start, wanted = 0, self._wanted(fields)
        with _arrow_file(self.source) as (_, batches):
            for whole in batches:
                whole.validate(full=True)
                watch(whole.nbytes)
                for batch in (
                    whole.slice(at, _BATCH_ROWS) for at in range(0, len(whole), _BATCH_ROWS)
                ):
                    rows = range(start, start := start + batch.num_rows)
                    yield self._data(fields, [batch[at] for at in wanted], rows)


@contextmanager
def _arrow_file(source: FileVersion) -> Generator[tuple[Any, Iterator[Any]]]:
    """Its schema and its batches, be it in the format for files or in that for streams."""
    with source.opened() as file, readable(source, FileFormat.ARROW):
        if file.read(6) == b"ARROW1":
            reader = _arrow.ipc.open_file(file)
            yield decoded(reader.schema), map(reader.get_batch, range(reader.num_record_batches))
        else:
            file.seek(0)
            reader = _arrow.ipc.open_stream(file)
            yield decoded(reader.schema), iter(reader)
