"""The text and binary formats of parameters, results and binary COPY, in the client's encoding."""

from collections.abc import Callable, Sequence
from itertools import cycle

import pyarrow as pa

from ..columns import Chunk
from ..datum import Datum
from ..encodings import UTF8, Encoding, client_encoding
from ..environment import Environment
from ..errors import unsupported
from ..kernels import recast, string_bytes
from ..ranges import family_of, is_multirange
from ..types import HSTORE, JSON, JSONB, JSONPATH, TEXT, TSQUERY, TSVECTOR, XML, Category, Type
from .registry import codec
from .wire import Reader, sized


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
            data = _recoded(data, self.codec.type, lambda it: self._encoding.decode(it).encode())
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
        if self._encoding.is_utf8:
            return data
        return _recoded(data, self.codec.type, lambda it: self._encoding.encode(it.decode()))


def _encoding_for(type: Type, binary: bool, environment: Environment) -> Encoding:
    """What the bytes are converted to. Codecs use UTF-8, so that one means no conversion."""
    encoding = client_encoding(environment.settings["client_encoding"])
    if not binary or encoding.is_utf8:
        return encoding
    if _holds(type, lambda it: it.is_a(TSQUERY, TSVECTOR)):
        raise unsupported(f"the binary format of {type.sql_name} in encoding {encoding.name}")
    return encoding if _holds_text(type) else UTF8


def _recoded(data: bytes, type: Type, convert: Callable[[bytes], bytes]) -> bytes:
    """A value in the binary format, with each text in it converted. The codec checks its shape."""
    if _is_text(type):
        return convert(data)
    if not _holds_text(type):
        return data
    header_size, types = _layout(data, type)
    reader, members = Reader(data), cycle(types)
    parts = [reader.take(header_size)]
    while not reader.is_finished:
        oid, value, member = reader.take(4 if type.fields else 0), reader.sized(), next(members)
        parts += oid, sized(value and _recoded(value, member, convert))
    return b"".join(parts)


def _layout(data: bytes, type: Type) -> tuple[int, Sequence[Type]]:
    """The bytes before a value's members, and the types of those, which repeat."""
    if type.element:
        return 12 + 8 * int.from_bytes(data[:4]), type.members
    if is_multirange(type):
        return 4, [family_of(type)[1]]
    return 1 if type.family else 4, type.members or [TEXT]


def _is_text(type: Type) -> bool:
    return type.category in (Category.STRING, Category.ENUM) or type.is_a(
        JSON, JSONB, JSONPATH, XML
    )


def _holds_text(type: Type) -> bool:
    return _holds(type, lambda it: _is_text(it) or it.is_a(HSTORE))


def _holds(type: Type, wanted: Callable[[Type], bool]) -> bool:
    return wanted(type) or any(_holds(each, wanted) for each in type.members)


def _is_ascii(values: Chunk) -> bool:
    return bool((string_bytes(values) < 0x80).all())
