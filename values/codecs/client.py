"""The text and binary formats of parameters, results and binary COPY, in the client's encoding."""

import pyarrow as pa

from ..columns import Chunk
from ..datum import Datum
from ..encodings import UTF8, Encoding, client_encoding
from ..environment import Environment
from ..errors import unsupported
from ..kernels import recast, string_bytes
from ..types import HSTORE, JSON, JSONB, JSONPATH, TSQUERY, TSVECTOR, XML, Category, Type
from .registry import codec


class WireFormat:
    """How the values of one type cross the wire."""

    def __init__(self, type: Type, binary: bool, environment: Environment) -> None:
        self.codec = codec(type, environment)
        self._binary = binary
        self._encoding = _encoding_for(type, binary, environment)

    def read(self, data: bytes) -> Datum:
        if not self._binary:
            return self.codec.parse(self._encoding.decode(data))
        if not self._encoding.is_utf8:
            data = self._encoding.decode(data).encode()
        return self.codec.unpack(data)

    def read_column(self, binaries: Chunk) -> Chunk:
        """Values in the binary format."""
        if self._encoding.is_utf8:
            return self.codec.unpack_column(binaries)
        values = binaries.to_pylist()
        return self.codec.to_column([None if it is None else self.read(it) for it in values])

    def write_all(self, column: Chunk) -> list[bytes | None]:
        values = self.codec.from_column(column)
        return [None if value is None else self._write(value) for value in values]

    def write_column(self, column: Chunk) -> Chunk:
        """The same as `write_all`, as a binary array."""
        convert = self.codec.pack_column if self._binary else self.codec.render_column
        written = convert(column)
        if not self._encoding.is_utf8 and not _is_ascii(written):
            return pa.array(self.write_all(column), pa.binary())
        return recast(written, pa.binary())

    def _write(self, value: Datum) -> bytes:
        if not self._binary:
            return self._encoding.encode(self.codec.render(value))
        data = self.codec.pack(value)
        return data if self._encoding.is_utf8 else self._encoding.encode(data.decode())


def _encoding_for(type: Type, binary: bool, environment: Environment) -> Encoding:
    """What the bytes are converted to. Codecs use UTF-8, so that one means no conversion."""
    encoding = client_encoding(environment.settings["client_encoding"])
    if not binary or encoding.is_utf8 or _is_text(type):
        return encoding
    if _holds_text(type):
        raise unsupported(f"the binary format of {type.sql_name} in encoding {encoding.name}")
    return UTF8


def _is_text(type: Type) -> bool:
    return type.category in (Category.STRING, Category.ENUM) or type.is_a(
        JSON, JSONB, JSONPATH, XML
    )


def _holds_text(type: Type) -> bool:
    parts = [type.element] if type.element else [field.type for field in type.fields]
    return _is_text(type) or type.is_a(HSTORE, TSQUERY, TSVECTOR) or any(map(_holds_text, parts))


def _is_ascii(values: Chunk) -> bool:
    return bool((string_bytes(values) < 0x80).all())
