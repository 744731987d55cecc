"""The text and binary formats of parameters and results, in the client's encoding."""

from collections.abc import Sequence

import pyarrow as pa

from ...values.codecs import codec
from ...values.columns import Chunk
from ...values.datum import Datum
from ...values.encodings import UTF8, Encoding, client_encoding
from ...values.environment import Environment
from ...values.errors import SqlError, SqlState, unsupported
from ...values.kernels import recast, string_bytes
from ...values.types import HSTORE, JSON, JSONB, JSONPATH, XML, Category, Type
from .decoder import violation


def binary_flags(codes: Sequence[int], count: int, what: str) -> tuple[bool, ...]:
    """Whether each of `count` values is binary. No code means text, and one code goes for all."""
    for code in codes:
        if code > 1:
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f"unsupported format code: {code}")
    if len(codes) <= 1:
        return (any(codes),) * count
    if len(codes) != count:
        raise violation(f"bind message has {len(codes)} {what} formats but {count} are needed")
    return tuple(map(bool, codes))


class WireFormat:
    """How the values of one type cross the wire."""

    def __init__(self, type: Type, binary: bool, environment: Environment) -> None:
        self._codec = codec(type, environment)
        self._binary = binary
        self._encoding = _encoding_for(type, binary, environment)

    def read(self, data: bytes) -> Datum:
        if not self._binary:
            return self._codec.parse(self._encoding.decode(data))
        if not self._encoding.is_utf8:
            data = self._encoding.decode(data).encode()
        return self._codec.unpack(data)

    def write_all(self, column: Chunk) -> list[bytes | None]:
        values = self._codec.from_column(column)
        return [None if value is None else self._write(value) for value in values]

    def write_column(self, column: Chunk) -> Chunk:
        """The same as `write_all`, as a binary array."""
        convert = self._codec.pack_column if self._binary else self._codec.render_column
        written = convert(column)
        if not self._encoding.is_utf8 and not _is_ascii(written):
            return pa.array(self.write_all(column), pa.binary())
        return recast(written, pa.binary())

    def _write(self, value: Datum) -> bytes:
        if not self._binary:
            return self._encoding.encode(self._codec.render(value))
        data = self._codec.pack(value)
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
    return _is_text(type) or type.is_a(HSTORE) or any(map(_holds_text, parts))


def _is_ascii(values: Chunk) -> bool:
    return bool((string_bytes(values) < 0x80).all())
