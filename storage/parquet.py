"""A segment's columns as the bytes of a Parquet file, with a checksum for each part of it."""

from __future__ import annotations

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..catalog.objects import ROW_ID, Table
from ..values.columns import Vector
from .disk import damaged
from .places import Place

_ROW_GROUP_ROWS = 1 << 18

# The stubs of these modules lack much that is used here.
_arrow: Any = pa
_parquet: Any = pq


@dataclass(frozen=True, slots=True)
class Extent:
    """Ranges of a file, each an offset and a length, and the CRC-32 of them end to end."""

    ranges: tuple[tuple[int, int], ...]
    checksum: int

    @staticmethod
    def of(content: memoryview, ranges: Sequence[tuple[int, int]]) -> Extent:
        checksum = 0
        for start, length in ranges:
            checksum = zlib.crc32(content[start : start + length], checksum)
        return Extent(tuple(ranges), checksum)


@dataclass(frozen=True, slots=True)
class Layout:
    """What the journal keeps of a file, so that no byte of it is used unchecked."""

    size: int
    checksum: int
    footer: Extent
    columns: Mapping[int, Extent]


def encode(columns: Mapping[int, Vector], table: Table) -> tuple[memoryview, Layout]:
    names = {_field_name(each.id): each.name for each in table.columns}
    notes = {"howdah.table": table.name, "howdah.columns": json.dumps(names)}
    data = _arrow.table({_field_name(id): column for id, column in columns.items()}, metadata=notes)
    sink = pa.BufferOutputStream()
    _parquet.write_table(
        data,
        sink,
        row_group_size=_ROW_GROUP_ROWS,
        compression="snappy",
        use_dictionary=list(names),
        dictionary_pagesize_limit=1 << 17,
        column_encoding={_field_name(ROW_ID): "DELTA_BINARY_PACKED"},
        # Parquet's statistics leave NaN out, which misleads those who read them.
        write_statistics=[it.name for it in data.schema if not pa.types.is_floating(it.type)],
        store_decimal_as_integer=True,
    )
    buffer = sink.getvalue()
    content = memoryview(buffer).cast("B")
    metadata = _parquet.read_metadata(pa.BufferReader(buffer))
    footer_size = metadata.serialized_size + 8
    footer = Extent.of(content, [(len(content) - footer_size, footer_size)])
    extents = {id: Extent.of(content, _ranges(metadata, _field_name(id))) for id in columns}
    return content, Layout(len(content), zlib.crc32(content), footer, extents)


def read_column(place: Place, name: str, layout: Layout, column_id: int) -> Vector:
    path, extents = f"{place.location}/{name}", (layout.footer, layout.columns[column_id])
    with place.opened(name, [it for extent in extents for it in extent.ranges]) as file:
        if file.size() != layout.size:
            raise damaged(path, f"it has {file.size()} bytes instead of {layout.size}")
        for extent in extents:
            checksum = 0
            for start, length in extent.ranges:
                checksum = zlib.crc32(file.read_at(length, start), checksum)
            if checksum != extent.checksum:
                raise damaged(path, "its checksum does not match")
        reader = _parquet.ParquetFile(file, pre_buffer=False)
        return reader.read([_field_name(column_id)], use_threads=False).column(0)


def read_whole(place: Place, name: str, layout: Layout) -> bytes:
    content = place.read(name)
    if len(content) != layout.size or zlib.crc32(content) != layout.checksum:
        raise damaged(f"{place.location}/{name}", "its checksum does not match")
    return content


def _field_name(column_id: int) -> str:
    return "row_id" if column_id == ROW_ID else f"c{column_id}"


def _ranges(metadata: pq.FileMetaData, field: str) -> list[tuple[int, int]]:
    schema = metadata.schema
    leaves = [at for at in range(len(schema)) if schema.column(at).path.split(".")[0] == field]
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(leaf) for group in groups for leaf in leaves]
    return [
        (each.dictionary_page_offset or each.data_page_offset, each.total_compressed_size)
        for each in chunks
    ]
