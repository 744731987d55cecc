"""A segment's columns as the bytes of a Parquet file, with a checksum for each part of it."""

from __future__ import annotations

import itertools
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from ..catalog.objects import ROW_ID, Attribute
from ..values.columns import Chunk, Vector
from ..values.kernels import reinterpret
from .arrays import as_chunk
from .disk import damaged
from .parquet_types import StoredAs, from_parquet, to_parquet
from .places import Place, Ranges

_ROW_GROUP_ROWS = 1 << 14
"""A lookup reads and decodes so many values of each column that it needs."""
_TRIAL_ROWS = 2048

# The stubs of these modules lack much that is used here.
_arrow: Any = pa
_parquet: Any = pq


@dataclass(frozen=True, slots=True)
class Extent:
    """Ranges of a file, each an offset and a length, and the CRC-32 of them end to end."""

    ranges: tuple[tuple[int, int], ...]
    checksum: int
    group_checksums: tuple[int, ...] = ()
    """For a column, that of each row group's ranges."""

    @staticmethod
    def of(content: memoryview, groups: Sequence[Ranges]) -> Extent:
        parts = [[content[start : start + length] for start, length in each] for each in groups]
        ranges = tuple(itertools.chain(*groups))
        return Extent(ranges, _checksum(itertools.chain(*parts)), tuple(map(_checksum, parts)))

    def in_group(self, group: int) -> Extent:
        leaves = len(self.ranges) // len(self.group_checksums)
        return Extent(self.ranges[group * leaves :][:leaves], self.group_checksums[group])


@dataclass(frozen=True, slots=True)
class FileLayout:
    """What the journal keeps of a file, so that no byte of it is used unchecked."""

    size: int
    checksum: int
    footer: Extent
    columns: Mapping[int, Extent]
    group_rows: int = 0
    """The rows of each row group but the last, or 0 if columns can be checked only whole."""
    conversions: Mapping[int, StoredAs] = field(default_factory=dict[int, StoredAs])
    """Of the columns that have another form in memory."""


def encode(
    columns: Mapping[int, Vector], attributes: Sequence[Attribute], table_name: str
) -> tuple[memoryview, FileLayout]:
    names = {_field_name(each.id): each.name for each in attributes if each.id != ROW_ID}
    notes = {"howdah.table": table_name, "howdah.columns": json.dumps(names)}
    converted = {each.id: to_parquet(columns[each.id], each.type) for each in attributes}
    fields = {_field_name(id): column for id, (column, _) in converted.items()}
    trials = dict(leaf for name, it in fields.items() for leaf in _leaves(name, _trial(it)))
    repeating = [path for path, trial in trials.items() if _repeats(trial)]
    plain = trials.keys() - set(repeating)
    sink = pa.BufferOutputStream()
    _parquet.write_table(
        _arrow.table(fields, metadata=notes),
        sink,
        row_group_size=_ROW_GROUP_ROWS,
        compression="zstd",
        compression_level=1,
        use_dictionary=repeating,
        column_encoding={path: _encoding(trials[path].type) for path in plain},
        # Parquet's statistics leave NaN out, which misleads those who read them.
        write_statistics=[path for path, it in trials.items() if not pa.types.is_floating(it.type)],
        store_decimal_as_integer=True,
    )
    buffer = sink.getvalue()
    content = memoryview(buffer).cast("B")
    metadata = _parquet.read_metadata(pa.BufferReader(buffer))
    footer_size = metadata.serialized_size + 8
    footer = Extent.of(content, [[(len(content) - footer_size, footer_size)]])
    ranges = _ranges(metadata)
    extents = {id: Extent.of(content, ranges[_field_name(id)]) for id in columns}
    conversions = {id: each for id, (_, each) in converted.items() if each}
    checksum = zlib.crc32(content)
    return content, FileLayout(
        len(content), checksum, footer, extents, _ROW_GROUP_ROWS, conversions
    )


def _trial(column: Vector) -> Chunk:
    """Some rows from its middle."""
    return as_chunk(column.slice(max(len(column) - _TRIAL_ROWS, 0) // 2, _TRIAL_ROWS))


def _leaves(path: str, values: Any) -> Iterator[tuple[str, Chunk]]:
    """The columns that Parquet makes of a field, by its names for them."""
    if pa.types.is_struct(values.type):
        for name, member in zip(values.type.names, values.flatten(), strict=True):
            yield from _leaves(f"{path}.{name}", member)
    elif pa.types.is_list(values.type):
        yield from _leaves(f"{path}.list.element", values.flatten())
    else:
        yield path, getattr(values, "storage", values)


def _repeats(trial: Chunk) -> bool:
    """Whether a dictionary would make the column smaller."""
    if pa.types.is_decimal128(trial.type):
        return True
    if pa.types.is_decimal64(trial.type):
        trial = reinterpret(trial, pa.int64())
    return len(trial.unique()) < 0.9 * (len(trial) - trial.null_count)


def _encoding(form: pa.DataType) -> str:
    """For a column that has no dictionary."""
    if pa.types.is_integer(form) or pa.types.is_temporal(form) or pa.types.is_decimal64(form):
        return "DELTA_BINARY_PACKED"
    return "DELTA_LENGTH_BYTE_ARRAY" if form in (pa.binary(), pa.string()) else "PLAIN"


class SegmentReader:
    """Reads the columns of one file. Any thread may use it.

    Arrow takes time for every column of a file to open it. So it stays open to Arrow, as a
    `_CheckedFile`, which holds no descriptor.
    """

    def __init__(self, place: Place, name: str, layout: FileLayout) -> None:
        self._place, self._name, self._layout = place, name, layout
        self._idle: list[tuple[_CheckedFile, Any]] = []
        [footer] = self._fetch(layout.footer).values()
        self._metadata = _parquet.read_metadata(pa.BufferReader(footer))

    def read(self, column_id: int, group: int | None = None) -> Vector:
        """A column, or what one row group has of it."""
        extent = self._layout.columns[column_id]
        parts = self._fetch(extent if group is None else extent.in_group(group))
        try:
            file, decoder = self._idle.pop()
        except IndexError:
            file = _CheckedFile(self._layout.size)
            decoder = _parquet.ParquetFile(file, metadata=self._metadata, pre_buffer=False)
        file.parts = parts
        groups = range(self._metadata.num_row_groups) if group is None else [group]
        table = decoder.read_row_groups(groups, [_field_name(column_id)], use_threads=False)
        file.parts = {}
        self._idle.append((file, decoder))
        conversion = self._layout.conversions.get(column_id)
        return from_parquet(table.column(0), conversion) if conversion else table.column(0)

    def _fetch(self, extent: Extent) -> dict[int, pa.Buffer]:
        path = f"{self._place.location}/{self._name}"
        size, parts = self._place.read_ranges(self._name, extent.ranges)
        if size != self._layout.size:
            raise damaged(path, f"it has {size} bytes instead of {self._layout.size}")
        if _checksum(map(memoryview, parts)) != extent.checksum:
            raise damaged(path, "its checksum does not match")
        return {start: part for (start, _), part in zip(extent.ranges, parts, strict=True)}


class _CheckedFile:
    """A file, for Arrow, of which only some `parts` can be read, each by its offset."""

    mode, closed = "rb", False

    def __init__(self, size: int) -> None:
        self.parts: Mapping[int, pa.Buffer] = {}
        self._size, self._offset = size, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> None:
        self._offset = offset + (self._size if whence == os.SEEK_END else 0)

    def tell(self) -> int:
        return self._offset

    def read(self, size: int) -> pa.Buffer:
        return self.parts[self._offset].slice(0, size)

    def close(self) -> None:
        pass


def read_whole(place: Place, name: str, layout: FileLayout) -> bytes:
    content = place.read(name)
    if len(content) != layout.size or zlib.crc32(content) != layout.checksum:
        raise damaged(f"{place.location}/{name}", "its checksum does not match")
    return content


def _field_name(column_id: int) -> str:
    if column_id == ROW_ID:
        return "row_id"
    return f"c{column_id}" if column_id > 0 else f"p{-column_id}"


def _checksum(parts: Iterable[memoryview]) -> int:
    checksum = 0
    for each in parts:
        checksum = zlib.crc32(each, checksum)
    return checksum


def _ranges(metadata: pq.FileMetaData) -> dict[str, list[Ranges]]:
    """Where each field is, by row group."""
    schema, leaves = metadata.schema, defaultdict[str, list[int]](list)
    for at in range(len(schema)):
        leaves[schema.column(at).path.split(".")[0]].append(at)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    return {
        name: [[_range(group.column(at)) for at in own] for group in groups]
        for name, own in leaves.items()
    }


def _range(chunk: pq.ColumnChunkMetaData) -> tuple[int, int]:
    return chunk.dictionary_page_offset or chunk.data_page_offset, chunk.total_compressed_size
