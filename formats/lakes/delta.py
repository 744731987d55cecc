"""The columns and files of a version of a Delta table, from the library `deltalake`."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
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
from ..sources import Source
from .scan import Bounds, LakeColumn, LakeFile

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

_arrow: Any = pa


def log_files(location: str, check: Check) -> tuple[Source, ...]:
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
        Source(each.path, check(name), name, each.size or 0, each.mtime_ns)
        for each, name in zip(found, names, strict=True)
    )


def snapshot(
    location: str, options: ReadOptions, check: Check
) -> tuple[list[LakeColumn], list[LakeFile]]:
    root = check(location)
    table = _table(root, options)
    for feature in table.protocol().reader_features or ():
        if feature.removesuffix("-preview") not in _FEATURES:
            raise unsupported(f'"{location}": the Delta feature {feature}')
    mode = table.metadata().configuration.get("delta.columnMapping.mode", "none")
    columns = [_column(each, mode) for each in json.loads(table.schema().to_json())["fields"]]
    added = _arrow.table(table.get_add_actions(flatten=False)).combine_chunks()
    if not added.num_rows:
        return columns, []
    parts = {name: added[name].chunk(0) for name in added.column_names}
    keys = _members(parts.get("partition"))
    partitioned = [each for each in columns if each.name in table.metadata().partition_columns]
    statistics = [_members(parts.get(each)) for each in ("min", "max", "null_count")]
    paths = [_full_path(root, unquote(each)) for each in parts["path"].to_pylist()]
    vectors: list[Any] = parts["deletion_vector"].to_pylist() if "deletion_vector" in parts else []
    deleted = _deleted_rows(table, dict(zip(paths, vectors, strict=False)), check)
    sizes, counts = parts["size_bytes"].to_pylist(), parts["num_records"].to_pylist()
    return columns, [
        LakeFile(
            Source(path, check(path), path, sizes[at]),
            counts[at],
            {each: keys[each.name].slice(at, 1).cast(each.arrow) for each in partitioned},
            partial(_bounds, statistics, at),
            deleted.get(path),
        )
        for at, path in enumerate(paths)
    ]


def _table(root: str, options: ReadOptions) -> Any:
    settings = {}
    if is_remote(root):
        settings = {name: value for name, value in s3_settings().items() if value}
        settings["AWS_ALLOW_HTTP"] = str(settings.get("AWS_ENDPOINT_URL", "").startswith("http:"))
    uri = root if is_remote(root) else f"file://{_quoted(root)}"
    table: Any = DeltaTable(uri, version=options.version, storage_options=settings or None)
    if options.as_of is not None:
        moment = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=options.as_of)
        times = {each["version"]: each["timestamp"] for each in table.history()}
        earlier = [version for version, it in times.items() if it * 1000 <= options.as_of]
        if not earlier:
            message = f'"{root}" has no version from {moment} or before'
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
        table.load_as_version(max(earlier))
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
    table: Any, vectors: Mapping[str, Any], check: Check
) -> dict[str, NDArray[np.int64]]:
    """By the path of a file, from the log's description of each file's deletion vector."""
    expected = {path: each for path, each in vectors.items() if each}
    if not expected:
        return {}
    for each in expected.values():
        if each["storageType"] == "p":
            check(without_scheme(unquote(each["pathOrInlineDv"])))
    found: dict[str, NDArray[np.int64]] = {}
    for batch in _arrow.RecordBatchReader.from_stream(table.deletion_vectors()):
        for uri, is_kept in zip(batch["filepath"], batch["selection_vector"], strict=True):
            found[without_scheme(unquote(uri.as_py()))] = np.flatnonzero(~to_numpy(is_kept.values))
    for path, each in expected.items():
        if path not in found or len(found[path]) != each["cardinality"]:
            raise ValueError(
                f"the deletion vector of {os.path.basename(path)} differs from the log"
            )
    return found


def _bounds(statistics: Sequence[Mapping[str, Any]], at: int, column: LakeColumn) -> Bounds:
    name, arrow = (column.stored_names or [""])[0], column.arrow
    if column.children:
        return Bounds(None, None)
    lower, upper, nulls = (each[name].slice(at, 1) if name in each else None for each in statistics)
    null_count = None if nulls is None else nulls[0].as_py()
    if lower is None or upper is None or not upper[0].is_valid:
        return Bounds(None, null_count)
    ends = _arrow.concat_arrays([lower, upper]).cast(arrow)
    if pa.types.is_timestamp(arrow):  # They are cut to milliseconds.
        ends = _arrow.array(to_numpy(ends.cast(pa.int64())) + np.array([-999, 999]), arrow)
    is_rounded = pa.types.is_decimal(arrow) and arrow.precision > _EXACT_DIGITS
    is_cut = arrow == pa.string() and len(upper[0].as_py().encode()) >= _EXACT_BYTES
    return Bounds(None if is_rounded or is_cut or lower.null_count else ends, null_count)
