"""The columns and files of a version of a Delta table, from the library `deltalake`."""

import glob
import json
import os
import re
import tempfile
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable
from numpy.typing import NDArray

from ...storage.filesystems import (
    Check,
    file_errors,
    is_remote,
    locate,
    s3_settings,
    without_scheme,
)
from ...values.errors import SqlError, SqlState, unsupported
from ...values.kernels import to_numpy
from ..listing import children
from ..options import ReadOptions
from ..sources import FileVersion
from .scan import FileBounds, LakeColumn, LakeFile

_FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",  # A column of that type is refused by itself.
}
_TYPES: Mapping[str, Any] = {
    "boolean": pa.bool_(),
    "byte": pa.int8(),
    "short": pa.int16(),
    "integer": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "binary": pa.binary(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "timestamp_ntz": pa.timestamp("us"),
    "void": pa.null(),
}
_EXACT_DIGITS = 15
"""The log is JSON, and some writers put a decimal there by way of a float."""
_EXACT_BYTES = 32
"""Longer strings are cut short there."""
_UUID_CHARACTERS = 20

_arrow: Any = pa
_parquet: Any = pq


def log_files(location: str, check: Check) -> tuple[FileVersion, ...]:
    """The library opens these itself, so each is checked here."""
    log = f"{location}/_delta_log"
    filesystem, path = locate(check(log))
    with file_errors(location):
        found = children(filesystem, path)
        found += [
            it for each in found if not each.is_file for it in children(filesystem, each.path)
        ]
    if not found:
        raise SqlError(SqlState.UNDEFINED_FILE, f'there is no Delta table in "{location}"')
    names = (log + each.path[len(path) :] for each in found)
    return tuple(
        FileVersion(each.path, check(name), name, each.size or 0, each.mtime_ns)
        for each, name in zip(found, names, strict=True)
    )


def snapshot(
    location: str, log: Sequence[FileVersion], options: ReadOptions, check: Check
) -> tuple[list[LakeColumn], list[LakeFile]]:
    root = check(location)
    for each in log:
        _refuse_distant_sidecars(each)
    commits = (re.search(r"/_delta_log/(\d{20})\.[^/]*(?:json|parquet)$", it.path) for it in log)
    newest = max((int(each[1]) for each in commits if each), default=None)
    with _for_library(root) as alias:
        return _snapshot(_table(root, alias, options, newest), root, alias, check)


def _snapshot(
    table: Any, root: str, alias: str, check: Check
) -> tuple[list[LakeColumn], list[LakeFile]]:
    for feature in table.protocol().reader_features or ():
        if feature.removesuffix("-preview") not in _FEATURES:
            raise unsupported(f'"{root}": the Delta feature {feature}')
    mode = table.metadata().configuration.get("delta.columnMapping.mode", "none")
    columns = [_column(each, mode) for each in json.loads(table.schema().to_json())["fields"]]
    added = _arrow.table(table.get_add_actions(flatten=False))
    if not added.num_rows:
        return columns, []
    added = added.sort_by([(it, "ascending") for it in ("modification_time", "path")])
    added = added.combine_chunks()
    parts = {name: added[name].chunk(0) for name in added.column_names}
    keys = _members(parts.get("partition"))
    partitioned = [each for each in columns if each.name in table.metadata().partition_columns]
    statistics = [_members(parts.get(each)) for each in ("min", "max", "null_count")]
    paths = [_full_path(root, unquote(each)) for each in parts["path"].to_pylist()]
    vectors: list[Any] = parts["deletion_vector"].to_pylist() if "deletion_vector" in parts else []
    deleted = _deleted_rows(table, root, alias, dict(zip(paths, vectors, strict=False)), check)
    sizes, counts = parts["size_bytes"].to_pylist(), parts["num_records"].to_pylist()
    return columns, [
        LakeFile(
            FileVersion(path, check(path), path, sizes[at]),
            counts[at],
            {each: keys[each.name].slice(at, 1).cast(each.arrow) for each in partitioned},
            partial(_bounds, statistics, at),
            deleted.get(path),
        )
        for at, path in enumerate(paths)
    ]


def _refuse_distant_sidecars(file: FileVersion) -> None:
    """The library would open a checkpoint's sidecar wherever it is. Delta has them in the log's
    folder `_sidecars`, whose files have been checked."""
    folder, _, name = file.name.rpartition("/")
    if not folder.endswith("_delta_log") or "checkpoint" not in name or not file.size:
        return
    with replace(file, version=None).opened() as stream:
        if name.endswith(".parquet"):
            rows = _parquet.ParquetFile(stream).read(["sidecar.path"])
            found = rows.flatten().drop_null().columns
            paths = [path for column in found for path in column.to_pylist()]
        elif name.endswith((".json", "_last_checkpoint")):
            paths = [*_sidecars_in(stream.read())]
        else:
            return
    for path in map(unquote, paths):
        own = without_scheme(path).removeprefix(f"{file.real.rpartition('/')[0]}/_sidecars/")
        if not re.fullmatch(r"\w[-.\w]*", own):
            raise file.fault(f'its sidecar "{path}" is not in the folder _delta_log/_sidecars')


def _sidecars_in(text: bytes) -> Iterator[str]:
    """From the lines of a checkpoint, or from the note of the last one."""
    for line in filter(bytes.strip, text.splitlines()):
        action = json.loads(line)
        listed: list[Any] = action.get("v2Checkpoint", {}).get("sidecarFiles") or []
        yield from (each["path"] for each in (action.get("sidecar"), *listed) if each)


@contextmanager
def _for_library(root: str) -> Generator[str]:
    """A name for the table's folder. The library takes a `%20` in one for a space, however it is
    quoted, and would read another table's log."""
    if unquote(root) == root:
        yield root
        return
    if is_remote(root):
        raise unsupported(f'"{root}": a Delta table on S3 whose location has a percent escape')
    with tempfile.TemporaryDirectory(prefix="howdah-") as alias:
        for name in os.listdir(root):
            os.symlink(f"{root}/{name}", f"{alias}/{name}")
        yield os.path.realpath(alias)


def _table(root: str, alias: str, options: ReadOptions, newest: int | None) -> Any:
    """No later than the `newest` commit that was listed, though more may have come since."""
    settings = {}
    if is_remote(root):
        settings = {name: value for name, value in s3_settings().items() if value}
        settings["AWS_ALLOW_HTTP"] = str(settings.get("AWS_ENDPOINT_URL", "").startswith("http:"))
    uri = root if is_remote(root) else f"file://{_quoted(alias)}"
    version = newest if options.version is None else options.version
    table: Any = DeltaTable(uri, version=version, storage_options=settings or None)
    if options.as_of is not None:
        moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=options.as_of)
        times = {each["version"]: each["timestamp"] for each in table.history()}
        earlier = [version for version, it in times.items() if it * 1000 <= options.as_of]
        if not earlier:
            message = f'"{root}" has no version from {moment} or before'
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
        table.load_as_version(min(max(earlier), table.version()))
    return table


def _quoted(path: str) -> str:
    return re.sub(r"[%#?]", lambda it: f"%{ord(it[0]):02X}", path)


def _column(field: Mapping[str, Any], mode: str) -> LakeColumn:
    type, metadata = field["type"], field.get("metadata", {})
    inner: Sequence[LakeColumn] = ()
    if isinstance(type, str):
        if decimal := re.fullmatch(r"decimal\((\d+), *(\d+)\)", type):
            arrow = pa.decimal128(int(decimal[1]), int(decimal[2]))
        elif (arrow := _TYPES.get(type)) is None:
            raise unsupported(f'column "{field["name"]}": the Delta type {type}')
    elif type["type"] == "struct":
        inner = [_column(each, mode) for each in type["fields"]]
        arrow = _arrow.struct([(each.name, each.arrow) for each in inner])
    else:
        parts = ["elementType"] if type["type"] == "array" else ["keyType", "valueType"]
        inner = [_column({"name": field["name"], "type": type[each]}, mode) for each in parts]
        arrow = (_arrow.list_ if len(inner) == 1 else _arrow.map_)(*(it.arrow for it in inner))
    physical = metadata.get("delta.columnMapping.physicalName") if mode != "none" else None
    id = metadata.get("delta.columnMapping.id") if mode == "id" else None
    return LakeColumn(field["name"], arrow, id, [physical or field["name"]], inner)


def _members(struct: Any) -> dict[str, Any]:
    if struct is None or not pa.types.is_struct(struct.type):
        return {}
    return dict(zip(struct.type.names, struct.flatten(), strict=True))


def _full_path(root: str, path: str) -> str:
    is_relative = not re.match(r"/|\w+:/", path)
    return f"{root}/{path}" if is_relative else without_scheme(path)


def _deleted_rows(
    table: Any, root: str, alias: str, vectors: Mapping[str, Any], check: Check
) -> dict[str, NDArray[np.int64]]:
    """By the path of a file, from the log's description of each file's deletion vector."""
    expected = {path: each for path, each in vectors.items() if each}
    if not expected:
        return {}
    _check_vector_files(root, expected.values(), check)
    found: dict[str, NDArray[np.int64]] = {}
    for batch in _arrow.RecordBatchReader.from_stream(table.deletion_vectors()):
        for uri, is_kept in zip(batch["filepath"], batch["selection_vector"], strict=True):
            path = without_scheme(unquote(uri.as_py()))
            path = root + path[len(alias) :] if path.startswith(f"{alias}/") else path
            found[path] = np.flatnonzero(~to_numpy(is_kept.values))
    for path, each in expected.items():
        if path not in found or len(found[path]) != each["cardinality"]:
            raise ValueError(
                f"the deletion vector of {os.path.basename(path)} differs from the log"
            )
    return found


def _check_vector_files(root: str, vectors: Iterable[Any], check: Check) -> None:
    """The library opens them itself. A relative one is named by a folder and an encoded UUID."""
    places = {(each["storageType"], each["pathOrInlineDv"]) for each in vectors}
    for path in (path for kind, path in places if kind == "p"):
        check(without_scheme(unquote(path)))
    for prefix in {path[:-_UUID_CHARACTERS] for kind, path in places if kind == "u"}:
        folder = check(_full_path(root, unquote(prefix)))
        if not is_remote(folder):
            for name in glob.glob("deletion_vector_*", root_dir=folder):
                check(f"{folder}/{name}")


def _bounds(statistics: Sequence[Mapping[str, Any]], at: int, column: LakeColumn) -> FileBounds:
    name, arrow = (column.stored_names or [""])[0], column.arrow
    if column.children:
        return FileBounds(None, None)
    lower, upper, nulls = (each[name].slice(at, 1) if name in each else None for each in statistics)
    null_count = None if nulls is None else nulls[0].as_py()
    if lower is None or upper is None or not upper[0].is_valid:
        return FileBounds(None, null_count)
    ends = _arrow.concat_arrays([lower, upper]).cast(arrow)
    if pa.types.is_timestamp(arrow):  # They are cut to milliseconds.
        ends = _arrow.array(to_numpy(ends.cast(pa.int64())) + np.array([-999, 999]), arrow)
    is_rounded = pa.types.is_decimal(arrow) and arrow.precision > _EXACT_DIGITS
    is_cut = arrow == pa.string() and len(upper[0].as_py().encode()) >= _EXACT_BYTES
    return FileBounds(None if is_rounded or is_cut or lower.null_count else ends, null_count)
