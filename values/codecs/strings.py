"""Text, its bounded and padded kin, and the types that are only text to us."""

from collections.abc import Sequence

import pyarrow as pa

from ..columns import Chunk
from ..environment import Environment
from ..errors import SqlError, SqlState
from ..kernels import byte_lengths, compute, patched, recast, string_bytes, to_numpy
from ..letter_case import folded
from ..types import (
    ACLITEM,
    ANYARRAY,
    BPCHAR,
    CHAR,
    CITEXT,
    NAME,
    PG_NODE_TREE,
    REFCURSOR,
    TEXT,
    UNKNOWN,
    VARCHAR,
    VOID,
    Type,
)
from .base import Codec
from .registry import codec_for
from .wire import decode_utf8, exactly

MAX_NAME_BYTES = 63
_MODIFIER_OFFSET = 4


@codec_for(TEXT, UNKNOWN, ACLITEM, PG_NODE_TREE, ANYARRAY, REFCURSOR)
class TextCodec(Codec[str]):
    key_is_value = True

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.string()

    def parse(self, text: str) -> str:
        return self.fit(text)

    def render(self, value: str) -> str:
        return value

    def unpack(self, data: bytes) -> str:
        return self.parse(decode_utf8(data))

    def pack(self, value: str) -> bytes:
        return value.encode()

    def key_bytes(self, value: str) -> bytes:
        return self.key(value).encode() + b"\0"

    def key(self, value: str) -> str:
        return value

    def parse_column(self, texts: Chunk) -> Chunk:
        return recast(texts, pa.string())

    def render_column(self, column: Chunk) -> Chunk:
        return recast(column, pa.string())

    def unpack_column(self, binaries: Chunk) -> Chunk:
        # A name is refused where its text would be cut, and a "char" is no UTF-8.
        if self.type.is_a(NAME, CHAR) or not string_bytes(binaries).all():
            return super().unpack_column(binaries)
        try:
            return self.parse_column(recast(binaries, pa.string()))
        except pa.ArrowInvalid:
            return super().unpack_column(binaries)

    def pack_column(self, column: Chunk) -> Chunk:
        return recast(self.render_column(column), pa.binary())

    def _parse_those_longer(self, texts: Chunk, size: int) -> Chunk:
        """Leave to `parse` the texts of more than `size` bytes."""
        texts = recast(texts, pa.string())
        return patched(texts, byte_lengths(texts) > size, texts, super().parse_column)


@codec_for(CITEXT)
class CaselessCodec(TextCodec):
    key_is_value = False

    def key(self, value: str) -> str:
        return folded(value)


@codec_for(VARCHAR)
class VarcharCodec(TextCodec):
    @property
    def length(self) -> int:
        """Negative if there is no limit."""
        return self.type.modifier - _MODIFIER_OFFSET

    def fit(self, value: str, *, explicit: bool = False) -> str:
        length = self.length
        if not 0 <= length < len(value):
            return value
        if not explicit and value[length:].strip(" "):
            message = f"value too long for type {self.type.sql_name}({length})"
            raise SqlError(SqlState.STRING_DATA_RIGHT_TRUNCATION, message)
        return value[:length]

    def parse_column(self, texts: Chunk) -> Chunk:
        if self.length < 0:
            return super().parse_column(texts)
        return self._parse_those_longer(texts, self.length)


@codec_for(BPCHAR)
class PaddedCodec(VarcharCodec):
    """char(n). Without a length its columns keep their trailing spaces, as nothing else can."""

    def __init__(self, type: Type, environment: Environment) -> None:
        super().__init__(type, environment)
        self.key_is_value = self.length >= 0

    def fit(self, value: str, *, explicit: bool = False) -> str:
        return super().fit(value, explicit=explicit).ljust(self.length)

    def key(self, value: str) -> str:
        return value.rstrip(" ")

    def to_column(self, values: Sequence[str | None], *, general: bool = False) -> Chunk:
        return self._unpadded(super().to_column(values))

    def from_column(self, column: Chunk) -> list[str | None]:
        return self.render_column(column).to_pylist()

    def parse_column(self, texts: Chunk) -> Chunk:
        return self._unpadded(super().parse_column(texts))

    def render_column(self, column: Chunk) -> Chunk:
        column = recast(column, pa.string())
        return column if self.length < 0 else compute("utf8_rpad", column, width=self.length)

    def key_column(self, column: Chunk) -> Chunk:
        return column if self.key_is_value else _without_trailing_spaces(column)

    def _unpadded(self, column: Chunk) -> Chunk:
        return column if self.length < 0 else _without_trailing_spaces(column)


def _without_trailing_spaces(column: Chunk) -> Chunk:
    return compute("ascii_rtrim", recast(column, pa.string()), characters=" ")


def clip_name(text: str) -> str:
    """As much of `text` as a name holds, in whole characters."""
    return text.encode()[:MAX_NAME_BYTES].decode(errors="ignore")


@codec_for(NAME)
class NameCodec(TextCodec):
    def parse(self, text: str) -> str:
        return clip_name(text)

    def unpack(self, data: bytes) -> str:
        if len(data) > MAX_NAME_BYTES:
            detail = f"Identifier must be less than {MAX_NAME_BYTES + 1} characters."
            raise SqlError(SqlState.NAME_TOO_LONG, "identifier too long", detail=detail)
        return super().unpack(data)

    def parse_column(self, texts: Chunk) -> Chunk:
        return self._parse_those_longer(texts, MAX_NAME_BYTES)


def char_of_byte(byte: int) -> str:
    """A `"char"` is held as the character whose code is its byte, or as '' for 0."""
    return chr(byte) if byte else ""


@codec_for(CHAR)
class ByteCodec(TextCodec):
    """`"char"`: one byte."""

    def parse(self, text: str) -> str:
        if len(text) == 4 and text[0] == "\\" and not text[1:].strip("01234567"):
            return char_of_byte(int(text[1:], 8) % 256)
        return char_of_byte(text.encode()[0]) if text else ""

    def render(self, value: str) -> str:
        return value if value.isascii() else f"\\{ord(value):o}"

    def unpack(self, data: bytes) -> str:
        return char_of_byte(exactly(1, data)[0])

    def pack(self, value: str) -> bytes:
        return value.encode("latin-1") or b"\0"

    def parse_column(self, texts: Chunk) -> Chunk:
        return self._parse_those_longer(texts, 1)

    def render_column(self, column: Chunk) -> Chunk:
        column = recast(column, pa.string())
        escaped = ~to_numpy(compute("string_is_ascii", column), True)
        return patched(column, escaped, column, super(TextCodec, self).render_column)

    def pack_column(self, column: Chunk) -> Chunk:
        return super(TextCodec, self).pack_column(column)


@codec_for(VOID)
class VoidCodec(TextCodec):
    """The result of a function that has none. Its one value is the empty string."""

    def parse(self, text: str) -> str:
        return ""

    def parse_column(self, texts: Chunk) -> Chunk:
        return self._parse_those_longer(texts, 0)
