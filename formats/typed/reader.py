"""Reads Parquet and Arrow files. Several make one table, by the names of their columns."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ...planner.deparse.names import format_type
from ...storage.data import Data
from ...values import types as t
from ...values.codecs import codec
from ...values.columns import Chunk
from ...values.errors import SqlError, SqlState
from ...values.kernels import nulls
from ...values.types import Field, Type
from ..sources import Format, Source, Watch
from .columns import fields_of, from_arrow
from .int96 import int96_columns, unwrapped

_BATCH_BYTES = 8 << 20
_BATCH_ROWS = 1 << 16
_WIDENINGS = ((*t.INTEGERS, t.NUMERIC), t.FLOATS)

_arrow: Any = pa
_parquet: Any = pq


@contextmanager
def readable(source: Source, format: Format) -> Generator[None]:
    try:
        yield
    except SqlError as error:
        if source.name not in error.message:
            error.message = f'"{source.name}": {error.message}'
        raise
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        if "crypt" in str(error).lower():
            message = f'"{source.name}" is encrypted, and encrypted files are not supported'
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message) from None
        cause = str(error).strip().partition("\n")[0]
        raise source.fault(f"it is damaged, or no {format.title()} file: {cause}") from None


@contextmanager
def parquet_file(source: Source, metadata: object = None) -> Generator[Any]:
    with source.opened() as file, readable(source, Format.PARQUET):
        yield _parquet.ParquetFile(
            file,
            metadata=metadata,
            # Spark's old timestamps overflow as nanoseconds.
            coerce_int96_timestamp_unit="us",
            page_checksum_verification=True,
            arrow_extensions_enabled=True,
            pre_buffer=False,
            buffer_size=1 << 20,
        )


@contextmanager
def _arrow_file(source: Source) -> Generator[tuple[Any, Iterator[Any]]]:
    """Its schema and its batches, be it in the format for files or in that for streams."""
    with source.opened() as file, readable(source, Format.ARROW):
        if file.read(6) == b"ARROW1":
            reader = _arrow.ipc.open_file(file)
            yield reader.schema, map(reader.get_batch, range(reader.num_record_batches))
        else:
            file.seek(0)
            reader = _arrow.ipc.open_stream(file)
            yield reader.schema, iter(reader)


class TypedReader:
    def __init__(self, sources: Sequence[Source], format: Format, watch: Watch) -> None:
        self.metadata: dict[Source, Any] = {}
        """Of Parquet files."""
        self.schemas: dict[Source, Any] = {}
        for source in sources:
            watch(0)
            if format is Format.ARROW:
                with _arrow_file(source) as (schema, _):
                    self.schemas[source] = schema
            else:
                with parquet_file(source) as file:
                    self.schemas[source], self.metadata[source] = file.schema_arrow, file.metadata
        self.fields = {source: fields_of(schema) for source, schema in self.schemas.items()}
        self._int96 = {source: int96_columns(it) for source, it in self.metadata.items()}
        self.names = list({it.name: None for fields in self.fields.values() for it in fields})

    def describe(self, declared: Sequence[Field]) -> tuple[list[Field], list[str]]:
        types: dict[str, Type] = {}
        given = {each.name: each.type for each in declared}
        for source, fields in self.fields.items():
            for field, arrow in zip(fields, self.schemas[source].types, strict=True):
                if field.name not in given and not pa.types.is_null(arrow):
                    types[field.name] = _common(types.get(field.name, field.type), field, source)
        return [Field(name, (types | given).get(name, t.TEXT)) for name in self.names], []

    def batches(self, source: Source, fields: Sequence[Field], watch: Watch) -> Iterator[Data]:
        places = {each.name: at for at, each in enumerate(self.fields[source])}
        for batch in self._batches(source, watch):
            with readable(source, Format.PARQUET if source in self.metadata else Format.ARROW):
                columns = [
                    self.converted(source, batch.column(places[each.name]), each)
                    if each.name in places
                    else absent(each.type, batch.num_rows)
                    for each in fields
                ]
            yield Data([each.type for each in fields], columns, batch.num_rows)

    def converted(self, source: Source, column: Any, field: Field) -> Chunk:
        is_int96 = field.name in self._int96.get(source, ())
        return from_arrow(unwrapped(column) if is_int96 else column, field)

    def _batches(self, source: Source, watch: Watch) -> Iterator[Any]:
        if metadata := self.metadata.get(source):
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            sizes = [(each.num_rows, each.total_byte_size) for each in groups]
            step = min(
                (rows * _BATCH_BYTES // max(size, 1) for rows, size in sizes if rows), default=1
            )
            with parquet_file(source, metadata) as file:
                for at in range(len(sizes)):
                    for batch in file.iter_batches(min(max(step, 1), _BATCH_ROWS), [at]):
                        watch(source.size * batch.num_rows // max(metadata.num_rows, 1))
                        yield batch
            return
        with _arrow_file(source) as (_, batches):
            for batch in batches:
                batch.validate(full=True)
                watch(batch.nbytes)
                yield from (
                    batch.slice(at, _BATCH_ROWS) for at in range(0, len(batch), _BATCH_ROWS)
                )


def absent(type: Type, length: int) -> Chunk:
    return nulls(length, codec(type).to_column([None]).type)


def _common(known: Type, field: Field, source: Source) -> Type:
    if known == field.type:
        return known
    for family in _WIDENINGS:
        if known.is_a(*family) and field.type.is_a(*family):
            return max(known.plain, field.type.plain, key=family.index)
    raise source.fault(
        f'column "{field.name}" is {format_type(field.type)}, '
        f"but {format_type(known)} in an earlier file",
        f'Set the option types to one that holds both, such as "{field.name} text".',
    )
