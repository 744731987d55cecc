"""The columns and files of a snapshot of an Iceberg table, from the library `pyiceberg`."""

import re
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from io import BytesIO
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyiceberg import catalog, conversions, manifest, transforms
from pyiceberg.avro.file import AvroFile
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.table.metadata import TableMetadataUtil
from pyroaring import BitMap64

from ...storage.filesystems import (
    CATALOG,
    Check,
    file_errors,
    listed_version,
    locate,
    without_scheme,
)
from ...values.errors import SqlError, SqlState, unsupported
from ...values.kernels import compute, to_numpy
from ..listing import METADATA_FILE, children, list_files
from ..options import ReadOptions
from ..sources import FileVersion
from .scan import EqualityDelete, FileBounds, LakeColumn, LakeFile

_VECTOR_MARK = b"\xd1\xd3\x39\x64"
_REFERENCED_FILE, _CONTENT_OFFSET, _CONTENT_SIZE = 17, 18, 19
"""Places in a manifest's record of a file, for which the library has no names."""
_DELETED_PATH = LakeColumn("file_path", pa.string(), 2147483546, ["file_path"])
_DELETED_POSITION = LakeColumn("pos", pa.int64(), 2147483545, ["pos"])

_arrow: Any = pa
_manifest: Any = manifest
_catalogs: Any = catalog
_conversions: Any = conversions


def metadata_file(location: str, check: Check) -> FileVersion:
    """The newest: by the catalog, or by the version hint, or by the highest number."""
    if location.startswith(CATALOG):
        name, *identifier = location.removeprefix(CATALOG).split("/")
        try:
            path = without_scheme(_catalog(name).load_table(tuple(identifier)).metadata_location)
        except (NoSuchTableError, NoSuchNamespaceError):
            raise SqlError(SqlState.UNDEFINED_FILE, f'there is no table "{location}"') from None
        return FileVersion(path, check(path), path, 1)
    if METADATA_FILE.search(location):
        return list_files([location], check=check).sources[0]
    folder = f"{location}/metadata"
    with file_errors(location):
        found = {each.base_name: each for each in children(*locate(check(folder)))}

    def source(name: str) -> FileVersion:
        path = f"{folder}/{name}"
        return FileVersion(path, check(path), path, found[name].size)

    stems = {re.sub(r"(\.gz)?\.metadata\.json(\.gz)?$", "", it): it for it in found}
    stems = {stem: name for stem, name in stems.items() if stem != name}
    if "version-hint.text" in found:
        hint = _content(source("version-hint.text")).decode().strip()
        # The hint is written after the commit, so a later version may be there already.
        while hint.isdigit() and f"v{int(hint) + 1}" in stems:
            hint = str(int(hint) + 1)
        newest = [stems[each] for each in (f"v{hint}", hint) if each in stems][:1]
        newest = newest or [it for it in stems.values() if it == hint or f"{_number(it)}" == hint]
    else:
        highest = max(map(_number, stems), default=0)
        newest = [name for stem, name in stems.items() if _number(stem) == highest]
    if not newest:
        raise SqlError(SqlState.UNDEFINED_FILE, f'there is no Iceberg table in "{location}"')
    if len(newest) > 1:
        raise source(newest[0]).fault(
            f'it has the same number as "{newest[1]}", and only the catalog knows which counts',
            "Give the path of the right one, or read the table through its catalog.",
        )
    chosen = source(newest[0])
    version = listed_version(chosen.real, found[newest[0]])
    return FileVersion(chosen.path, chosen.real, chosen.name, chosen.size, version)


def tables_at(location: str) -> list[str]:
    name, *identifier = location.removeprefix(CATALOG).split("/")
    if len(identifier) > 1 and _catalog(name).table_exists(tuple(identifier)):
        return [location]
    spaces = [tuple(identifier)] if identifier else _catalog(name).list_namespaces()
    tables = [each for space in spaces for each in _catalog(name).list_tables(space)]
    if not tables:
        raise SqlError(SqlState.UNDEFINED_FILE, f'there is no table in "{location}"')
    return [f"{CATALOG}{name}/{'/'.join(each)}" for each in tables]


def snapshot(
    location: str, described: FileVersion, options: ReadOptions, check: Check
) -> tuple[list[LakeColumn], list[LakeFile]]:
    metadata: Any = TableMetadataUtil.parse_raw(_content(described).decode())
    chosen, schema = _chosen(metadata, options, location), metadata.schema()
    if chosen and (options.version, options.as_of) != (None, None):
        schema = metadata.schema_by_id(chosen.schema_id) or schema
    folder = None if location.startswith(CATALOG) else described.name.rpartition("metadata/")[0]
    table = _Table(metadata, schema, folder, check)
    return table.columns, list(table.files(chosen)) if chosen else []


class _Entry(NamedTuple):
    file: Any
    sequence: int
    spec: int

    @property
    def partition(self) -> tuple[int, tuple[object, ...]]:
        values: Any = self.file.partition
        return self.spec, tuple(values[at] for at in range(len(values)))


@dataclass(frozen=True, slots=True)
class _Input:
    """As much of the library's InputFile as it needs to read a manifest."""

    content: bytes

    def open(self, seekable: bool = True) -> BytesIO:
        return BytesIO(self.content)


class _Table:
    def __init__(self, metadata: Any, schema: Any, folder: str | None, check: Check) -> None:
        self._metadata, self._folder, self._check = metadata, folder, check
        mapping = metadata.name_mapping()
        self._names = None if mapping is None else dict(_mapped_names(mapping.root))
        self.columns = [self._column(each) for each in schema.fields]
        self._by_id = {each.id: each for each in self.columns}
        self._types = {each.field_id: each.field_type for each in schema.fields}
        self._equality_delete = cache(self._read_equality_delete)

    def files(self, snapshot: Any) -> Iterator[LakeFile]:
        data: list[_Entry] = []
        positions: defaultdict[str, list[tuple[int, NDArray[np.int64]]]] = defaultdict(list)
        equalities: defaultdict[object, list[int]] = defaultdict(list)
        self._entries = list(self._read_entries(snapshot))
        for at, entry in enumerate(self._entries):
            content, kind = entry.file.content, entry.file.file_format.name
            if kind != "PARQUET" and (kind, content) != ("PUFFIN", 1):
                raise unsupported(f'"{entry.file.file_path}": an Iceberg file in the format {kind}')
            if content == _manifest.DataFileContent.DATA:
                data.append(entry)
            elif content == _manifest.DataFileContent.POSITION_DELETES:
                for path, rows in self._positions(entry):
                    positions[path].append((entry.sequence, rows))
            else:
                is_global = self._metadata.specs()[entry.spec].is_unpartitioned()
                equalities[None if is_global else entry.partition].append(at)
        for entry in sorted(data, key=lambda each: each.sequence):
            found = positions.get(entry.file.file_path, ())
            rows = [each for sequence, each in found if sequence >= entry.sequence]
            near = [*equalities.get(None, ()), *equalities.get(entry.partition, ())]
            later = tuple(at for at in near if self._entries[at].sequence > entry.sequence)
            yield LakeFile(
                self._source(entry.file.file_path, entry.file.file_size_in_bytes),
                entry.file.record_count,
                self._constants(entry),
                partial(_bounds, entry.file, self._types),
                np.concatenate(rows) if rows else None,
                [self._equality_delete(at) for at in later],
            )

    def _read_entries(self, snapshot: Any) -> Iterator[_Entry]:
        for listed in _manifest.read_manifest_list(self._input(snapshot.manifest_list)):
            # The library's own reader leaves out the fields of version 3, for deletion vectors.
            reader: Any = AvroFile[Any](
                self._input(listed.manifest_path),
                _manifest.MANIFEST_ENTRY_SCHEMAS[3],
                read_types={-1: _manifest.ManifestEntry, 2: _manifest.DataFile},
                read_enums={0: _manifest.ManifestEntryStatus, 101: _manifest.FileFormat},
            )
            with reader as entries:
                for each in entries:
                    if each.status != _manifest.ManifestEntryStatus.DELETED:
                        own = each.sequence_number
                        sequence = (listed.sequence_number or 0) if own is None else own
                        yield _Entry(each.data_file, sequence, listed.partition_spec_id)

    def _positions(self, entry: _Entry) -> Iterator[tuple[str, NDArray[np.int64]]]:
        """The path of each data file that it deletes from, and the rows."""
        record = entry.file
        if record.file_format.name == "PUFFIN":
            source = self._source(record.file_path, record.file_size_in_bytes)
            with source.opened() as file:
                blob: bytes = file.read_at(record[_CONTENT_SIZE], record[_CONTENT_OFFSET])
            if blob[4:8] != _VECTOR_MARK or zlib.crc32(blob[4:-4]) != int.from_bytes(blob[-4:]):
                raise source.fault("its deletion vector is damaged")
            rows = BitMap64.deserialize(blob[8:-4]).to_array()
            yield record[_REFERENCED_FILE], np.array(rows, np.int64)
            return
        file = self._delete_file(entry)
        paths: Any = compute("dictionary_encode", file.whole(_DELETED_PATH))
        codes, rows = to_numpy(paths.indices), to_numpy(file.whole(_DELETED_POSITION))
        parts = np.split(rows[codes.argsort()], np.bincount(codes).cumsum()[:-1])
        yield from zip(paths.dictionary.to_pylist(), parts, strict=False)

    def _read_equality_delete(self, at: int) -> EqualityDelete:
        entry = self._entries[at]
        columns = [self._by_id.get(id) or self._dropped(id) for id in entry.file.equality_ids]
        file = self._delete_file(entry)
        return EqualityDelete(columns, [file.whole(each) for each in columns])

    def _dropped(self, id: int) -> LakeColumn:
        """The deletes of a column that is gone still count."""
        fields = (it for each in reversed(self._metadata.schemas) for it in each.fields)
        if (field := next((each for each in fields if each.field_id == id), None)) is None:
            raise unsupported("an Iceberg equality delete on a field of a struct")
        return self._column(field)

    def _delete_file(self, entry: _Entry) -> LakeFile:
        source = self._source(entry.file.file_path, entry.file.file_size_in_bytes)
        return LakeFile(source, None, {}, lambda _: FileBounds(None, None))

    def _constants(self, entry: _Entry) -> dict[LakeColumn, Any]:
        pairs = zip(self._metadata.specs()[entry.spec].fields, entry.partition[1], strict=True)
        return {
            column: column.constant(_for_arrow(value))
            for field, value in pairs
            if isinstance(field.transform, transforms.IdentityTransform)
            and (column := self._by_id.get(field.source_id))
        }

    def _column(self, field: Any) -> LakeColumn:
        type = field.field_type
        parts = [
            it
            for name in ("element", "key", "value")
            if (it := getattr(type, f"{name}_field", None))
        ]
        inner = [self._column(each) for each in getattr(type, "fields", parts)]
        if type.is_primitive:
            arrow: Any = schema_to_pyarrow(type)
            arrow = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}.get(
                arrow, arrow
            )
        elif type.is_struct:
            arrow = _arrow.struct([(each.name, each.arrow) for each in inner])
        else:
            arrow = (_arrow.list_ if len(inner) == 1 else _arrow.map_)(*(it.arrow for it in inner))
        names = None if self._names is None else self._names.get(field.field_id, ())
        default = _for_arrow(field.initial_default)
        return LakeColumn(field.name, arrow, field.field_id, names, inner, default)

    def _source(self, path: str, size: int) -> FileVersion:
        """A table that has been moved still has its old location at the start of its paths."""
        path, old = without_scheme(path), without_scheme(self._metadata.location).rstrip("/") + "/"
        if self._folder is not None and path.startswith(old):
            path = self._folder + path[len(old) :]
        return FileVersion(path, self._check(path), path, size)

    def _input(self, path: str) -> Any:
        return _Input(_content(self._source(path, 0)))


@lru_cache(maxsize=16)
def _catalog(name: str) -> Any:
    """Only the process's own configuration says where it is, so no SQL can name a host."""
    try:
        return _catalogs.load_catalog(name, type="rest")
    except (KeyError, ValueError):
        raise SqlError(
            SqlState.UNDEFINED_OBJECT,
            f'no Iceberg REST catalog "{name}" is configured',
            hint=f"Set PYICEBERG_CATALOG__{name.upper()}__URI for the server's process.",
        ) from None


def _chosen(metadata: Any, options: ReadOptions, location: str) -> Any:
    wanted = options.version
    if options.as_of is not None:
        earlier = [it for it in metadata.snapshot_log if it.timestamp_ms * 1000 <= options.as_of]
        wanted = earlier[-1].snapshot_id if earlier else -1
    if wanted is None:
        return metadata.current_snapshot()
    if found := metadata.snapshot_by_id(wanted):
        return found
    latest = ", ".join(str(each.snapshot_id) for each in metadata.snapshots[-5:])
    raise SqlError(
        SqlState.INVALID_PARAMETER_VALUE,
        f'"{location}" has no ' + ("snapshot so old" if options.as_of else f"snapshot {wanted}"),
        hint=f"Its latest snapshots are {latest}." if latest else None,
    )


def _bounds(record: Any, types: Mapping[int | None, Any], column: LakeColumn) -> FileBounds:
    null_count = record.null_value_counts.get(column.id) if record.null_value_counts else None
    try:
        stored = (record.lower_bounds[column.id], record.upper_bounds[column.id])
        ends = [_conversions.from_bytes(types[column.id], each) for each in stored]
        return FileBounds(_arrow.array(ends, column.arrow), null_count)
    except (TypeError, KeyError, ValueError, struct.error, pa.ArrowException):
        return FileBounds(None, null_count)


def _mapped_names(fields: Sequence[Any]) -> Iterator[tuple[int, Sequence[str]]]:
    for each in fields:
        yield each.field_id, each.names
        yield from _mapped_names(each.fields)


def _for_arrow(value: object) -> object:
    return value.bytes if isinstance(value, UUID) else value


def _number(name: str) -> int:
    """The version in a metadata file's name, such as `v12` or `00012-<uuid>`."""
    return int(found[1]) if (found := re.match(r"v?(\d+)", name)) else -1


def _content(source: FileVersion) -> bytes:
    with source.unpacked() as (stream, _):
        return stream.read()
