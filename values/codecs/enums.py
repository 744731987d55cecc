"""Enums, which are held as their labels and ordered by their place in the type."""

from functools import cached_property

import pyarrow as pa

from ..columns import Chunk
from ..errors import SqlError, SqlState
from ..kernels import compute, patched, recast, to_numpy
from ..temporal.vectors import by_distinct_value
from ..types import Category
from .base import Codec
from .registry import codec_for
from .wire import decode_utf8


@codec_for(Category.ENUM)
class EnumCodec(Codec[str]):
    @property
    def arrow_type(self) -> pa.DataType:
        return pa.string()

    @cached_property
    def _places(self) -> dict[str, int]:
        return {label: place for place, label in enumerate(self.type.labels)}

    def parse(self, text: str) -> str:
        if text in self._places and text in self.environment.uncommitted_labels(self.type):
            raise SqlError(
                SqlState.UNSAFE_NEW_ENUM_VALUE_USAGE,
                f'unsafe use of new value "{text}" of enum type {self.type.sql_name}',
                hint="New enum values must be committed before they can be used.",
            )
        return self._known(text)

    def _known(self, text: str) -> str:
        if text not in self._places:
            message = f'invalid input value for enum {self.type.sql_name}: "{text}"'
            raise SqlError(SqlState.INVALID_TEXT_REPRESENTATION, message)
        return text

    def render(self, value: str) -> str:
        return value

    def unpack(self, data: bytes) -> str:
        return self.parse(decode_utf8(data))

    def pack(self, value: str) -> bytes:
        return value.encode()

    def key_bytes(self, value: str) -> bytes:
        return self.key(value).to_bytes(4)

    def key(self, value: str) -> int:
        return self._places[self._known(value)]

    def unpack_column(self, binaries: Chunk) -> Chunk:
        return by_distinct_value(binaries, super().unpack_column)

    def parse_column(self, texts: Chunk) -> Chunk:
        if self.environment.uncommitted_labels(self.type):
            return super().parse_column(texts)
        texts = recast(texts, pa.string())
        unknown = to_numpy(self.key_column(texts), -1) < 0
        return patched(texts, unknown, texts, super().parse_column)

    def render_column(self, column: Chunk) -> Chunk:
        return recast(column, pa.string())

    def key_column(self, column: Chunk) -> Chunk:
        """Each label's position in the enum, as an int32."""
        labels = pa.array(self.type.labels, pa.string())
        return compute("index_in", recast(column, pa.string()), value_set=labels)
