"""Segments as files in a folder. A file lives while a commit names it or a snapshot holds it."""

from __future__ import annotations

import gc
import secrets
import weakref
from collections.abc import Collection, Hashable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import pyarrow as pa

from ..catalog.objects import ROW_ID, ROW_ID_ATTRIBUTE, Attribute, Table
from ..catalog.samples import Sample
from ..catalog.state import Catalog
from ..values.columns import Chunk, Vector
from ..values.json.key_paths import KeyPath
from ..values.json.parts import JsonType
from ..values.numeric.forms import from_plain_texts, narrowed, to_general
from ..values.types import JSONB, NUMERIC
from . import parquet
from .arrays import Integers, as_chunk, as_integers, chunked, chunks_of, concatenate, distinct, take
from .cache import Cache
from .clustering import clustered
from .key_files import KeyFolder
from .keys import KeyIndex, reading_of
from .path_columns import PathColumn, as_texts, shredded, type_of
from .places import Place
from .segment import Columns, IdRange, Segment
from .summary import Summary, sample_of
from .table_data import LiveSegment, TableData, read_parts

SUFFIX = ".parquet"

SEGMENT_ROWS = 1_000_000
"""A segment is full at about so many, or when it takes its folder's `segment_bytes` in memory."""
_KEY_FILE_ROWS = 1 << 13
"""A smaller segment has its indexes in the cache. Compaction keeps such segments few."""
_PATH_COLUMN_ROWS = 1 << 13
"""In a smaller one, paths are found in the documents when they are first read."""
_PARSED_FOOTER = 12
"""About how many times its size a footer takes in memory."""


@dataclass(frozen=True, slots=True)
class Manifest:
    """All that is known of a segment's file without opening it."""

    file: str
    row_count: int
    memory_size: int
    ids: IdRange
    layout: parquet.FileLayout
    summaries: Mapping[int, Summary]
    samples: Mapping[int, Sample] = field(default_factory=dict[int, Sample])
    paths: tuple[PathColumn, ...] = ()


class FileSegment(Segment):
    """Its file is removed with the last reference to it, unless it is `retain`ed."""

    def __init__(self, manifest: Manifest, folder: SegmentFolder) -> None:
        super().__init__(manifest.row_count, manifest.ids)
        self.manifest = manifest
        self.name = manifest.file
        self.key_folder = folder.keys if manifest.row_count >= _KEY_FILE_ROWS else None
        self._folder = folder
        self._removal: weakref.finalize[[str], FileSegment] | None = None

    def retain(self) -> None:
        """Keep the file, which the journal names from now on."""
        if self._removal:
            self._folder.newly_retired.discard(self.manifest.file)
            self._removal.detach()
            self._removal = None

    def retire(self) -> None:
        """Remove the file once nothing reads it."""
        if not self._removal:
            self._folder.newly_retired.add(self.manifest.file)
            self._removal = weakref.finalize(self, self._folder.remove, self.manifest.file)

    @property
    def nbytes(self) -> int:
        return self.manifest.memory_size

    def recall(self, name: Hashable) -> object | None:
        return self._folder.cache.get(self.manifest.file, name)

    def remember(self, name: Hashable, value: object, size: int) -> None:
        """Keep something that was derived from the file, while the cache has room."""
        self._folder.cache.put(self.manifest.file, name, value, size)

    def cached_bytes(self, column_ids: Iterable[int]) -> int:
        return self._folder.cache.size_of(self.manifest.file, column_ids)

    def sample(self, attribute: Attribute) -> Sample | None:
        return self.manifest.samples.get(attribute.id)

    def _stored(self, column_id: int, keep: bool) -> Vector | None:
        if column_id not in self.manifest.layout.columns:
            return None
        column = cast("Vector | None", self.recall(column_id))
        if column is None:
            column = self._load(column_id)
            if keep:
                self.keep(column_id, column)
        return column

    def keep(self, column_id: int, column: Vector) -> None:
        self.remember(column_id, column, column.nbytes)

    def _load(self, column_id: int) -> Vector:
        column = self._reader().read(column_id)
        # Generated code reads a column as one array, whose offsets have 32 bits.
        return as_chunk(column) if column.nbytes < 2**31 else column

    def take(self, attribute: Attribute, positions: Integers, *, keep: bool = True) -> Chunk:
        """Unless the column is at hand or most of it is needed, only some row groups are read."""
        layout = self.manifest.layout
        if (column := self.recall(attribute.id)) is not None:
            return take(cast("Vector", column), positions)
        if layout.group_rows and len(positions) and attribute.id in layout.columns:
            groups, offsets = np.divmod(positions, layout.group_rows)
            needed = distinct(groups)
            if 2 * len(needed) * layout.group_rows <= self.row_count:
                chunks = [self._row_group(attribute.id, it, keep) for it in needed.tolist()]
                places = needed.searchsorted(groups) * layout.group_rows + offsets
                return take(chunked(chunks, chunks[0].type), places)
        return super().take(attribute, positions, keep=keep)

    def value(self, attribute: Attribute, position: int) -> Vector:
        layout = self.manifest.layout
        if (column := self.recall(attribute.id)) is not None:
            return cast("Vector", column).slice(position, 1)
        if layout.group_rows and attribute.id in layout.columns:
            group, offset = divmod(position, layout.group_rows)
            return self._row_group(attribute.id, group, keep=True).slice(offset, 1)
        return self.take(attribute, np.array([position]))

    def read_path(self, attribute: Attribute, path: KeyPath, *, keep: bool = True) -> Vector:
        name = path, reading_of(attribute)
        if (texts := cast("Vector | None", self.recall(name))) is None:
            if stored := self._path_column(path):
                texts = as_texts(as_chunk(self._load(stored.id)))
            else:
                texts = super().read_path(attribute, path)
            if keep:
                self.remember(name, texts, texts.nbytes)
        return texts

    def path_summary(self, path: KeyPath) -> tuple[Summary, JsonType] | None:
        stored = self._path_column(path)
        return stored and (self.manifest.summaries[stored.id], stored.shape)

    def _path_column(self, path: KeyPath) -> PathColumn | None:
        return next((each for each in self.manifest.paths if each.serves(path)), None)

    def _row_group(self, column_id: int, group: int, keep: bool) -> Chunk:
        chunk = cast("Chunk | None", self.recall((column_id, group)))
        if chunk is None:
            chunk = as_chunk(self._reader().read(column_id, group))
            if keep:
                self.remember((column_id, group), chunk, chunk.get_total_buffer_size())
        return chunk

    def _reader(self) -> parquet.SegmentReader:
        reader = cast("parquet.SegmentReader | None", self.recall("reader"))
        if reader is None:
            layout = self.manifest.layout
            reader = parquet.SegmentReader(self._folder.place, self.name, layout)
            self.remember("reader", reader, _PARSED_FOOTER * layout.footer.ranges[0][1])
        return reader

    def _stored_summary(self, attribute: Attribute) -> Summary | None:
        return self.manifest.summaries.get(attribute.id)

    def kept_index(self, name: Hashable) -> KeyIndex | None:
        return cast("KeyIndex | None", self.recall(("index", name)))

    def keep_index(self, name: Hashable, index: KeyIndex) -> KeyIndex:
        self.remember(("index", name), index, index.nbytes)
        return index


class SegmentFolder:
    def __init__(
        self, place: Place, cache: Cache, segment_bytes: int, keys: KeyFolder | None = None
    ) -> None:
        self.keys = keys
        self.segment_bytes = segment_bytes
        self.place = place
        self.cache = cache
        self.newly_retired: set[str] = set()
        """The files that have come to wait for their removal since `release_forgotten`."""

    def write(self, columns: Columns, table: Table) -> FileSegment:
        """A durable file of these rows, which no commit names yet."""
        attributes = [ROW_ID_ATTRIBUTE, *table.columns]
        columns = {each.id: _narrowest(columns[each.id], each) for each in attributes}
        memory_size = sum(each.nbytes for each in columns.values())
        paths: list[PathColumn] = []
        for source in table.columns if len(columns[ROW_ID]) >= _PATH_COLUMN_ROWS else ():
            for keys, shape, values in (
                shredded(columns[source.id]) if source.type.is_a(JSONB) else ()
            ):
                paths.append(path := PathColumn(-1 - len(paths), source.id, keys, shape))
                attributes.append(
                    Attribute(path.id, ".".join([source.name, *keys]), type_of(values))
                )
                columns[path.id] = values
        with ThreadPoolExecutor(1) as beside:
            encoding = beside.submit(parquet.encode, columns, attributes, table.name)
            summaries = {each.id: Summary.of(columns[each.id], each.type) for each in attributes}
            samples = {each.id: sample_of(columns[each.id], each.type) for each in table.columns}
            # New rows are likely to be read soon, but must not push out those that are being read.
            room = min(self.cache.budget * 3 // 4 - self.cache.used, 2**31 - 1)
            kept = table.columns if memory_size <= room else ()
            whole = {each.id: pa.concat_arrays(chunks_of(columns[each.id])) for each in kept}
            content, layout = encoding.result()
        manifest = Manifest(
            # A name is never used twice, so whoever has copied a file can trust the copy.
            file=f"{table.oid}-{secrets.token_hex(8)}{SUFFIX}",
            row_count=len(columns[ROW_ID]),
            memory_size=memory_size,
            ids=IdRange.of(as_integers(columns[ROW_ID])),
            layout=layout,
            summaries=summaries,
            samples={id: each for id, each in samples.items() if each},
            paths=tuple(paths),
        )
        self.place.write(manifest.file, content)
        segment = FileSegment(manifest, self)
        segment.retire()
        for column_id, column in whole.items():
            segment.keep(column_id, column)
        return segment

    def settle(self, data: TableData, table: Table, catalog: Catalog) -> TableData:
        """`data` with its recent rows in a file."""
        columns, _ = clustered(read_parts(data.recent, table), table, catalog)
        return TableData((*data.settled, LiveSegment(self.write(columns, table))))

    def remove(self, file: str) -> None:
        self.newly_retired.discard(file)
        self.cache.forget(file)
        self.place.remove(file)

    def release_forgotten(self) -> None:
        """Remove the files that only garbage holds. A quiet process would never collect that."""
        if self.newly_retired:
            self.newly_retired.clear()
            gc.collect()

    def sweep(self, named: Collection[str]) -> None:
        """Remove the files of transactions that never committed, and those that were replaced."""
        for name in self.place.names():
            if name.endswith(SUFFIX) and name not in named:
                self.remove(name)


def _narrowest(column: Vector, attribute: Attribute) -> Vector:
    """A numeric column in the fastest form that holds its values, whatever form it came in."""
    if not attribute.type.is_a(NUMERIC) or pa.types.is_decimal64(column.type):
        return column
    return concatenate([_narrowest_chunk(each) for each in chunks_of(column)], NUMERIC)


def _narrowest_chunk(chunk: Chunk) -> Chunk:
    if pa.types.is_decimal(chunk.type):
        return narrowed(chunk)
    decimals = from_plain_texts(to_general(chunk))
    return chunk if decimals is None else decimals
