"""Boolean."""

import pyarrow as pa

from ..columns import Chunk
from ..integers import SPACES, invalid_input
from ..kernels import compute, from_big_endian, patched, recast, to_numpy
from ..types import BOOL
from .base import Codec
from .registry import codec_for
from .wire import exactly

_WORDS = {True: ("true", "yes", "on", "1"), False: ("false", "no", "off", "0")}
_SPELLINGS = {
    word[:length]: value
    for value, words in _WORDS.items()
    for word in words
    for length in range(1, len(word) + 1)
    if word[:length] != "o"
}
"""Each word, and each of its prefixes that is not also another's."""

_TEXTS = pa.array(list(_SPELLINGS), pa.string())
_VALUES = pa.array(list(_SPELLINGS.values()), pa.bool_())


@codec_for(BOOL)
class BooleanCodec(Codec[bool]):
    key_is_value = True

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.bool_()

    def parse(self, text: str) -> bool:
        value = _SPELLINGS.get(text.strip(SPACES).lower())
        if value is None:
            raise invalid_input(self.type, text)
        return value

    def render(self, value: bool) -> str:
        return "t" if value else "f"

    def unpack(self, data: bytes) -> bool:
        return exactly(1, data) != b"\0"

    def pack(self, value: bool) -> bytes:
        return b"\1" if value else b"\0"

    def key_bytes(self, value: bool) -> bytes:
        return self.pack(value)

    def key(self, value: bool) -> bool:
        return value

    def parse_column(self, texts: Chunk) -> Chunk:
        found = compute("index_in", compute("ascii_lower", texts), value_set=_TEXTS)
        unknown = to_numpy(compute("is_null", found)) & to_numpy(compute("is_valid", texts))
        return patched(compute("take", _VALUES, found), unknown, texts, super().parse_column)

    def render_column(self, column: Chunk) -> Chunk:
        return compute("if_else", column, "t", "f")

    def unpack_column(self, binaries: Chunk) -> Chunk:
        flags = from_big_endian(binaries, pa.int8())
        return super().unpack_column(binaries) if flags is None else recast(flags, pa.bool_())

    def pack_column(self, column: Chunk) -> Chunk:
        return compute("if_else", column, b"\1", b"\0")
