"""Json, jsonb and jsonpath."""

import pyarrow as pa

from ..columns import Chunk
from ..errors import SqlError, SqlState
from ..json.columns import normalized_column
from ..json.syntax import read
from ..json.tree import normalize, sort_key
from ..jsonpath.reader import read_path
from ..jsonpath.tree import path_text
from ..kernels import compute, patched, recast, to_numpy, without_start
from ..types import JSON, JSONB, JSONPATH, TEXT
from .base import CanonicalCodec, Codec
from .registry import codec, codec_for
from .wire import Reader, decode_utf8, invalid_binary

_VERSION = b"\1"
_MANY = 256
"""The rows from which it pays to start machine code."""


@codec_for(JSON)
class JsonCodec(Codec[str]):
    @property
    def arrow_type(self) -> pa.DataType:
        return pa.string()

    def parse(self, text: str) -> str:
        read(text)
        return text

    def render(self, value: str) -> str:
        return value

    def unpack(self, data: bytes) -> str:
        return self.parse(decode_utf8(data))

    def pack(self, value: str) -> bytes:
        return value.encode()

    def key_bytes(self, value: str) -> bytes:
        message = "could not identify an equality operator for type json"
        raise SqlError(SqlState.UNDEFINED_FUNCTION, message)

    def parse_column(self, texts: Chunk) -> Chunk:
        if len(texts) < _MANY:
            return super().parse_column(texts)
        texts = recast(texts, pa.string())
        jsonb, is_left = normalized_column(texts)
        result = jsonb if self.type.is_a(JSONB) else texts
        return patched(result, is_left, texts, super().parse_column)

    def unpack_column(self, binaries: Chunk) -> Chunk:
        return self.parse_column(codec(TEXT).unpack_column(binaries))

    def render_column(self, column: Chunk) -> Chunk:
        return recast(column, pa.string())

    def pack_column(self, column: Chunk) -> Chunk:
        return recast(column, pa.binary())


@codec_for(JSONB)
class JsonbCodec(JsonCodec):
    def parse(self, text: str) -> str:
        return normalize(text)

    def unpack(self, data: bytes) -> str:
        if Reader(data).take(1) != _VERSION:
            raise invalid_binary(f"unsupported jsonb version number {data[0]}")
        return super().unpack(data[1:])

    def pack(self, value: str) -> bytes:
        return _VERSION + value.encode()

    def key_bytes(self, value: str) -> bytes:
        return sort_key(value)

    def unpack_column(self, binaries: Chunk) -> Chunk:
        if not to_numpy(compute("starts_with", binaries, pattern=_VERSION), True).all():
            return Codec[str].unpack_column(self, binaries)
        return super().unpack_column(without_start(binaries, 1))

    def pack_column(self, column: Chunk) -> Chunk:
        return compute("binary_join_element_wise", _VERSION, super().pack_column(column), b"")


@codec_for(JSONPATH)
class PathCodec(CanonicalCodec):
    def parse(self, text: str) -> str:
        return path_text(read_path(text))

    def unpack(self, data: bytes) -> str:
        if Reader(data).take(1) != _VERSION:
            raise invalid_binary(f"unsupported jsonpath version number: {data[0]}")
        return self.parse(decode_utf8(data[1:]))

    def pack(self, value: str) -> bytes:
        return _VERSION + value.encode()
