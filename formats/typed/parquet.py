"""A Parquet file's columns as Arrow has them, and the statistics of its row groups."""

import io
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...catalog.reader import ColumnStatistics
from ...values import types as t
from ...values.codecs import codec
from ...values.errors import SqlError, SqlState, unsupported
from ...values.kernels import fixed_width_column
from ...values.types import Field
from ..sources import FileFormat, FileVersion
from .columns import from_arrow
from .int96 import int96_columns, with_nanoseconds
from .scalars import plain_type

BOUNDED = (*t.INTEGERS, t.NUMERIC, t.TEXT, t.DATE, t.TIMESTAMP, t.TIMESTAMPTZ)

_BATCH_BYTES = 8 << 20
_MOST_DIGITS = 76
_FEW_VALUES = 64
"""A guess for strings that take under a byte each, as only a small dictionary lets them."""
_TOP_LEVEL = re.compile(r"^  (?=required|optional|repeated)", re.MULTILINE)
_INTERVAL_PARTS = np.dtype([("months", "<i4"), ("days", "<i4"), ("nanoseconds", "<i8")])

_arrow: Any = pa
_parquet: Any = pq


@contextmanager
def readable(source: FileVersion, format: FileFormat) -> Generator[None]:
    try:
        yield
    except SqlError as error:
        if source.name not in error.message:
            error.message = f'"{source.name}": {error.message}'
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        if "crypt" in str(error).lower():
            message = f'"{source.name}" is encrypted, and encrypted files are not supported'
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message) from None
        cause = str(error).strip().partition("\n")[0]
        raise source.fault(f"it is damaged, or no {format.title()} file: {cause}") from None


def decoded(schema: Any) -> Any:
    """The schema, once its names are known to be UTF-8. Call it where `readable` is in force."""
    pending = [*schema]
    while pending:
        field = pending.pop()
        type = plain_type(field.type)
        _ = field.name, getattr(type, "tz", None)
        pending += map(type.field, range(type.num_fields))
    return schema


class Parquet:
    def __init__(self, source: FileVersion) -> None:
        self.source = source
        self.metadata: Any = None
        with self._opened() as file:
            schema, stored = decoded(file.schema_arrow), str(file.schema)
            self.metadata = file.metadata
            int96 = int96_columns(file.metadata)
            self._int96 = {at for at, name in enumerate(schema.names) if name in int96}
        self._leaves = _leaves(schema)
        self._intervals: set[int] = set()
        self._refused: dict[int, str] = {}
        # Arrow shows these two types as their bytes, and names them only in this text.
        for at, text in enumerate(_TOP_LEVEL.split(stored)[1:]):
            if re.search(r" \(Variant\(\d+\)\) \{$", text, re.MULTILINE):
                self._refused[at] = "Parquet's type VARIANT"
            elif " (Interval);\n" in text and schema.types[at].num_fields:
                self._refused[at] = "an interval in a list or a struct"
            elif " (Interval);\n" in text:
                self._intervals.add(at)
                schema = schema.set(at, schema.field(at).with_type(pa.month_day_nano_interval()))
        self.schema: Any = schema
        self.lengths: list[int] = [
            self.metadata.row_group(at).num_rows for at in range(self.metadata.num_row_groups)
        ]

    def column(self, at: int, groups: Sequence[int]) -> list[Any]:
        """A column's values in these row groups, in chunks."""

        def read(unit: str) -> Any:
            with self._opened(unit) as file:
                leaves = list(self._leaves[at])
                return file.reader.read_row_groups(groups, leaves, use_threads=False).column(0)

        column, length = read("us"), sum(self.lengths[each] for each in groups)
        if len(column) != length:
            raise self.source.fault(f"it is damaged: {len(column)} values for {length} rows")
        with readable(self.source, FileFormat.PARQUET):
            if at in self._int96:
                return [self._restored(at, column.combine_chunks(), read("ns").combine_chunks())]
            return [self._restored(at, each, None) for each in column.chunks]

    def batches(self, wanted: Sequence[int], most_rows: int) -> Iterator[tuple[int, list[Any]]]:
        """The number of rows and the wanted columns, a few megabytes at a time."""
        with ExitStack() as stack:
            files = [
                stack.enter_context(self._opened(it))
                for it in ("us", "ns")[: 1 + bool(self._int96)]
            ]
            for number, length in enumerate(self.lengths):
                size = max(self.metadata.row_group(number).total_byte_size, 1)
                step = min(max(length * _BATCH_BYTES // size, 1), most_rows)
                for both in zip(*(it.iter_batches(step, [number]) for it in files), strict=True):
                    columns = [self._restored(at, both[0][at], both[-1][at]) for at in wanted]
                    yield both[0].num_rows, columns

    def statistics(self, at: int, group: int, field: Field) -> ColumnStatistics | None:
        """`field` has the column's own type."""
        arrow = self.schema.types[at]
        chunk = None if arrow.num_fields else self._sound_chunk(group, self._leaves[at][0])
        if chunk is None or (known := chunk.statistics) is None:
            return None
        ends = _ends(known, arrow) if known.has_min_max and field.type.is_a(*BOUNDED) else None
        distinct = known.distinct_count or chunk.num_values
        if field.type.is_a(t.TEXT) and chunk.total_uncompressed_size < chunk.num_values:
            distinct = min(distinct, _FEW_VALUES)
        return summary(ends, field, known.null_count if known.has_null_count else 1, distinct)

    def _sound_chunk(self, group: int, leaf: int) -> Any:
        """A column chunk's metadata, or None if its statistics might not be safe to ask for.

        Where that metadata is damaged, pyarrow's accessors abort the process. Its reader makes
        the same checks and raises, so that goes first, over a file with no pages.
        """
        column = self.metadata.schema.column(leaf)
        # The reader does not check that bounds of this type are as long as the schema says.
        if column.physical_type == "FIXED_LEN_BYTE_ARRAY" and not _is_tight_decimal(column):
            return None
        with readable(self.source, FileFormat.PARQUET):
            self._without_pages.read_row_groups([group], [leaf], use_threads=False)
            chunk = self.metadata.row_group(group).column(leaf)
        if chunk.physical_type != column.physical_type:
            raise self.source.fault(f'it is damaged: column "{column.path}" has two types')
        return chunk

    @cached_property
    def _without_pages(self) -> Any:
        options = {"metadata": self.metadata, "pre_buffer": False, "buffer_size": 64}
        return _parquet.ParquetFile(_NoPages(), **options).reader

    def _restored(self, at: int, column: Any, nanoseconds: Any) -> Any:
        if at in self._refused:
            raise unsupported(f'column "{self.schema.names[at]}": {self._refused[at]}')
        if at in self._intervals:
            return _intervals(column)
        return with_nanoseconds(column, nanoseconds) if at in self._int96 else column

    @contextmanager
    def _opened(self, int96_unit: str = "us") -> Generator[Any]:
        """Spark's old timestamps can overflow as nanoseconds."""
        with self.source.opened() as file, readable(self.source, FileFormat.PARQUET):
            yield _parquet.ParquetFile(
                file,
                metadata=self.metadata,
                coerce_int96_timestamp_unit=int96_unit,
                page_checksum_verification=True,
                arrow_extensions_enabled=True,
                pre_buffer=False,
                buffer_size=1 << 20,
            )


class _NoPages(io.RawIOBase):
    """A file that is long enough for any footer, and in which every read finds nothing."""

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.tell()

    def tell(self) -> int:
        return 1 << 60

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        return b""


def _is_tight_decimal(column: Any) -> bool:
    """Whether its values have just the bytes that its precision needs."""
    is_decimal = column.logical_type.type == "DECIMAL" and column.precision <= _MOST_DIGITS
    return is_decimal and column.length == (10**column.precision - 1).bit_length() // 8 + 1


def summary(ends: Any, field: Field, null_count: int, distinct: int) -> ColumnStatistics:
    """`ends` is an Arrow column of a lower and an upper bound, or None.

    Some writers order decimals and strings as signed bytes. Their bounds come out inverted.
    """
    minimum = maximum = None
    if ends is not None and not ends.null_count:
        try:
            lower, upper = codec(field.type).from_column(from_arrow(ends, field))
            if not codec(field.type).key(upper) < codec(field.type).key(lower):
                minimum, maximum = lower, upper
        except SqlError:
            pass  # Such as a string that was cut short within a character.
    if isinstance(minimum, int) and isinstance(maximum, int):
        distinct = min(distinct, maximum - minimum + 1)
    return ColumnStatistics(minimum, maximum, null_count, distinct)


def _leaves(schema: Any) -> list[range]:
    """For each column, the Parquet leaf columns that hold it."""

    def count(arrow: Any) -> int:
        arrow = getattr(arrow, "storage_type", arrow)
        return sum(count(arrow.field(at).type) for at in range(arrow.num_fields)) or 1

    found: list[range] = []
    for each in schema.types:
        start = found[-1].stop if found else 0
        found.append(range(start, start + count(each)))
    return found


def _ends(known: Any, arrow: Any) -> Any:
    try:
        if pa.types.is_timestamp(arrow) or pa.types.is_date(arrow):
            stored = _stored_moments(known)
            return _arrow.array([known.min_raw, known.max_raw], stored) if stored else None
        values = [known.min, known.max]
        is_plain = all(isinstance(each, int | str | Decimal) for each in values)
        return _arrow.array(values, arrow) if is_plain else None
    except (ValueError, ArithmeticError, pa.ArrowException):
        return None


def _stored_moments(known: Any) -> Any:
    """The unit in the file can differ from that of the Arrow schema that it keeps."""
    logical = known.logical_type
    if logical.type == "DATE":
        return pa.date32()
    units = {"milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}
    unit = next((it for name, it in units.items() if name in str(logical)), None)
    is_instant = "isAdjustedToUTC=true" in str(logical)
    return unit and _arrow.timestamp(unit, "UTC" if is_instant else None)


def _intervals(column: Any) -> Any:
    """Parquet's are months, days and milliseconds."""
    stored = np.frombuffer(column.buffers()[1] or b"", "<u4", 3 * len(column), 12 * column.offset)
    parts = np.empty(len(column), _INTERVAL_PARTS)
    parts["months"], parts["days"] = stored[0::3].view("<i4"), stored[1::3].view("<i4")
    parts["nanoseconds"] = stored[2::3].astype(np.int64) * 1_000_000
    return fixed_width_column(parts.view(np.uint8), pa.month_day_nano_interval(), column)
