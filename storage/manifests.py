"""The stored forms of a segment's manifest, of logged rows, and of lists of numbers."""

import base64
import json
import zlib
from typing import Any

import numpy as np
import pyarrow as pa

from ..catalog.samples import Sample
from ..catalog.stored.forms import PLAIN, JsonForm, choice, record, tuple_of
from ..catalog.stored.values import DATUM
from ..values.json.parts import JsonType
from .arrays import Integers, as_chunk
from .files import Manifest
from .parquet import Extent, FileLayout
from .parquet_types import StoredAs
from .path_columns import PathColumn
from .segment import Columns, IdRange
from .sketch import Sketch
from .summary import Summary

_arrow: Any = pa


def _by_column(form: JsonForm) -> JsonForm:
    return JsonForm(
        lambda values: {str(id): form.write(value) for id, value in values.items()},
        lambda stored: {int(id): form.read(value) for id, value in stored.items()},
    )


_SKETCH = JsonForm(
    lambda sketch: base64.b64encode(zlib.compress(sketch.registers)).decode(),
    lambda stored: Sketch(zlib.decompress(base64.b64decode(stored))),
)
_SUMMARY = record(
    Summary,
    {
        "min": ("minimum", DATUM),
        "max": ("maximum", DATUM),
        "nulls": ("null_count", PLAIN),
        "values": ("value_count", PLAIN),
        "sketch": ("sketch", _SKETCH),
    },
)
_SAMPLE = record(
    Sample,
    {
        "size": ("size", PLAIN),
        "common": ("common", tuple_of(JsonForm(list, tuple))),
        "placed": ("placed", PLAIN),
        "histogram": ("histogram", JsonForm(list, tuple)),
    },
)
_EXTENT = record(
    Extent,
    {
        "ranges": ("ranges", tuple_of(tuple_of(PLAIN))),
        "crc32": ("checksum", PLAIN),
        "group_crc32": ("group_checksums", tuple_of(PLAIN)),
    },
)
_LAYOUT = record(
    FileLayout,
    {
        "size": ("size", PLAIN),
        "crc32": ("checksum", PLAIN),
        "footer": ("footer", _EXTENT),
        "columns": ("columns", _by_column(_EXTENT)),
        "group_rows": ("group_rows", PLAIN),
        "types": ("conversions", _by_column(choice({it.name.lower(): it for it in StoredAs}))),
    },
)
_IDS = record(
    IdRange, {"first": ("first", PLAIN), "last": ("last", PLAIN), "dense": ("is_dense", PLAIN)}
)
_PATH = record(
    PathColumn,
    {
        "id": ("id", PLAIN),
        "column": ("source_id", PLAIN),
        "keys": ("keys", tuple_of(PLAIN)),
        "shape": ("shape", choice({it.value: it for it in JsonType})),
    },
)
_MANIFEST = record(
    Manifest,
    {
        "file": ("file", PLAIN),
        "rows": ("row_count", PLAIN),
        "memory_size": ("memory_size", PLAIN),
        "row_ids": ("ids", _IDS),
        "layout": ("layout", _LAYOUT),
        "statistics": ("summaries", _by_column(_SUMMARY)),
        "samples": ("samples", _by_column(_SAMPLE)),
        "paths": ("paths", tuple_of(_PATH)),
    },
)


def encode_manifest(manifest: Manifest) -> str:
    return json.dumps(_MANIFEST.write(manifest), separators=(",", ":"))


def decode_manifest(text: str) -> Manifest:
    return _MANIFEST.read(json.loads(text))


def encode_rows(columns: Columns) -> bytes:
    """An Arrow IPC stream, with each column named by its id."""
    chunks = [as_chunk(each) for each in columns.values()]
    batch = _arrow.RecordBatch.from_arrays(chunks, names=[str(id) for id in columns])
    return b"".join([batch.schema.serialize(), batch.serialize()])


def decode_rows(data: bytes) -> Columns:
    batch = _arrow.ipc.open_stream(data).read_next_batch()
    return {int(name): batch.column(at) for at, name in enumerate(batch.schema.names)}


def encode_integers(values: Integers) -> bytes:
    return values.astype("<i8", copy=False).tobytes()


def decode_integers(data: bytes) -> Integers:
    return np.frombuffer(data, "<i8")
