"""A Parquet file as pieces to scan: each row group, with its statistics, a column at a time."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from ...catalog.reader import ColumnStatistics
from ...storage.arrays import concatenate
from ...values import types as t
from ...values.codecs import codec
from ...values.columns import Vector
from ...values.datum import Datum
from ...values.errors import SqlError
from ...values.types import Field
from ..pieces import Group
from ..sources import Source
from .columns import from_arrow
from .reader import TypedReader, absent, parquet_file

_BOUNDED = (*t.INTEGERS, t.NUMERIC, t.TEXT, t.DATE, t.TIMESTAMP, t.TIMESTAMPTZ)
_FEW_VALUES = 64
"""A guess for strings that take under a byte each, as only a small dictionary lets them."""

_arrow: Any = pa


def row_groups(reader: TypedReader, source: Source, fields: Sequence[Field]) -> Iterator[Group]:
    metadata, schema = reader.metadata[source], reader.schemas[source]
    places = {each.name: at for at, each in enumerate(reader.fields[source])}
    leaves = _leaves(schema)
    for number in range(metadata.num_row_groups):
        group = metadata.row_group(number)

        def load(position: int, number: int = number, length: int = group.num_rows) -> Vector:
            field = fields[position]
            if field.name not in places:
                return absent(field.type, length)
            with parquet_file(source, metadata) as file:
                wanted = list(leaves[places[field.name]])
                column = file.reader.read_row_group(number, wanted, use_threads=False).column(0)
                if len(column) != length:
                    raise source.fault(f"it is damaged: {len(column)} values for {length} rows")
                chunks = [reader.converted(source, each, field) for each in column.chunks]
                return concatenate(chunks, field.type)

        def statistics(position: int, group: Any = group) -> ColumnStatistics | None:
            field, at = fields[position], places.get(fields[position].name)
            if at is None or reader.fields[source][at] != field or schema.types[at].num_fields:
                return None
            return _statistics(group.column(leaves[at][0]), field, schema.types[at])

        if group.num_rows:
            yield Group(group.num_rows, group.total_byte_size, load, statistics)


def _leaves(schema: Any) -> list[range]:
    """For each column, those of Parquet's own that hold it."""

    def count(arrow: Any) -> int:
        arrow = getattr(arrow, "storage_type", arrow)
        return sum(count(arrow.field(at).type) for at in range(arrow.num_fields)) or 1

    found: list[range] = []
    for each in schema.types:
        start = found[-1].stop if found else 0
        found.append(range(start, start + count(each)))
    return found


def _statistics(chunk: Any, field: Field, arrow: Any) -> ColumnStatistics | None:
    if (known := chunk.statistics) is None:
        return None
    minimum = maximum = None
    if known.has_min_max and field.type.is_a(*_BOUNDED):
        minimum, maximum = _bounds(known, field, arrow)
    distinct = known.distinct_count or chunk.num_values
    if isinstance(minimum, int) and isinstance(maximum, int):
        distinct = min(distinct, maximum - minimum + 1)
    elif field.type.is_a(t.TEXT) and chunk.total_uncompressed_size < chunk.num_values:
        distinct = min(distinct, _FEW_VALUES)
    null_count = known.null_count if known.has_null_count else 1
    return ColumnStatistics(minimum, maximum, null_count, distinct)


def _bounds(known: Any, field: Field, arrow: Any) -> tuple[Datum, Datum]:
    try:
        if pa.types.is_timestamp(arrow) or pa.types.is_date(arrow):
            stored = _stored_moments(known)
            ends = _arrow.array([known.min_raw, known.max_raw], stored) if stored else None
        else:
            values = [known.min, known.max]
            is_plain = all(isinstance(each, int | str | Decimal) for each in values)
            ends = _arrow.array(values, arrow) if is_plain else None
        if ends is not None:
            minimum, maximum = codec(field.type).from_column(from_arrow(ends, field))
            return minimum, maximum
    except (SqlError, ValueError, ArithmeticError, pa.ArrowException):
        pass  # Such as a string that was cut short within a character.
    return None, None


def _stored_moments(known: Any) -> Any:
    """The unit in the file can differ from that of the Arrow schema that it keeps."""
    logical = known.logical_type
    if logical.type == "DATE":
        return pa.date32()
    units = {"milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}
    unit = next((it for name, it in units.items() if name in str(logical)), None)
    is_instant = "isAdjustedToUTC=true" in str(logical)
    return unit and _arrow.timestamp(unit, "UTC" if is_instant else None)
