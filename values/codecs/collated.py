"""Text under a collation."""

from typing import Any, cast

import pyarrow as pa

from ..collations import COLLATED, Collated
from ..collators import collator
from ..columns import Chunk
from ..environment import Environment
from ..json.tree import sort_key
from ..kernels import compute, recast
from ..types import JSONB, Type
from .base import Codec
from .registry import codec, codec_for


@codec_for(COLLATED)
class CollatedCodec(Codec[str]):
    def __init__(self, type: Type, environment: Environment) -> None:
        super().__init__(type, environment)
        self._base = codec(cast(Collated, type).base, environment)
        self._locale = cast(Collated, type).locale

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.string()

    def parse(self, text: str) -> str:
        return self._base.parse(text)

    def render(self, value: str) -> str:
        return value

    def unpack(self, data: bytes) -> str:
        return self._base.unpack(data)

    def pack(self, value: str) -> bytes:
        return value.encode()

    def key_bytes(self, value: str) -> bytes:
        if self._base.type.is_a(JSONB):
            return sort_key(value, self._text_key)
        return self._text_key(cast(str, self._base.key(value)))

    def _text_key(self, text: str) -> bytes:
        """A deterministic collation breaks its ties by the bytes."""
        locale = self._locale
        order = b"" if locale.orders_bytes else collator(locale).key(text) + b"\0"
        return order + text.encode() + b"\0" if locale.deterministic else order

    def key_column(self, column: Chunk) -> Chunk:
        texts = recast(column, pa.string())
        distinct: Any = compute("unique", texts)
        places = compute("index_in", texts, value_set=distinct)
        return compute("take", super().key_column(distinct), places)
