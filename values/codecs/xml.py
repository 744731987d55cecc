"""Xml, which is held as it was written."""

import pyarrow as pa

from .. import xml
from ..errors import SqlError, SqlState
from ..types import XML
from .base import Codec
from .registry import codec_for
from .wire import decode_utf8


@codec_for(XML)
class XmlCodec(Codec[str]):
    @property
    def arrow_type(self) -> pa.DataType:
        return pa.string()

    def parse(self, text: str) -> str:
        xml.check(text, is_document=self.environment.settings["xmloption"] == "document")
        return text

    def render(self, value: str) -> str:
        return xml.printed(value)

    def unpack(self, data: bytes) -> str:
        return self.parse(decode_utf8(data))

    def pack(self, value: str) -> bytes:
        return self.render(value).encode()

    def key_bytes(self, value: str) -> bytes:
        message = "could not identify an equality operator for type xml"
        raise SqlError(SqlState.UNDEFINED_FUNCTION, message)
