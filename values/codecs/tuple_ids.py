"""`tid`, the type of `ctid`: a block number, and an offset in the low 16 bits."""

import re

import pyarrow as pa

from ..columns import Chunk
from ..integers import invalid_input
from ..kernels import compute, recast
from ..types import TID
from .base import Codec
from .registry import codec_for
from .wire import exactly

OFFSET_BITS = 16
OFFSET_MASK = 2**OFFSET_BITS - 1

# PostgreSQL looks at nothing outside the parentheses.
_TEXT = re.compile(r"[^(,)]*\((\s*[-+]?[0-9]{1,20}|),(\s*[-+]?[0-9]{1,20}|)\)")


@codec_for(TID)
class TupleIdCodec(Codec[int]):
    key_is_value = True

    @property
    def arrow_type(self) -> pa.DataType:
        return pa.int64()

    def parse(self, text: str) -> int:
        if match := _TEXT.match(text):
            block, offset = (int(each or 0) for each in match.groups())
            if -(2**31) <= block < 2**32 and 0 <= offset <= OFFSET_MASK:
                return block % 2**32 << OFFSET_BITS | offset
        raise invalid_input(self.type, text)

    def render(self, value: int) -> str:
        return f"({value >> OFFSET_BITS},{value & OFFSET_MASK})"

    def unpack(self, data: bytes) -> int:
        return int.from_bytes(exactly(6, data))

    def pack(self, value: int) -> bytes:
        return value.to_bytes(6)

    def key_bytes(self, value: int) -> bytes:
        return self.pack(value)

    def key(self, value: int) -> int:
        return value

    def render_column(self, column: Chunk) -> Chunk:
        blocks = recast(compute("shift_right", column, OFFSET_BITS), pa.string())
        offsets = recast(compute("bit_wise_and", column, OFFSET_MASK), pa.string())
        return compute("binary_join_element_wise", "(", blocks, ",", offsets, ")", "")
