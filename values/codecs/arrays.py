"""Arrays, and the vectors of the system catalogs."""

import math
import struct
from collections.abc import Callable
from functools import cached_property
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from ..columns import Chunk
from ..datum import Array, Datum
from ..errors import SqlError, SqlState
from ..kernels import compute, recast, to_numpy
from ..types import INT2VECTOR, OIDVECTOR, Category
from .array_syntax import check_shape, read_array, write_array
from .nested import NestedCodec, member_key
from .registry import AnyCodec, codec, codec_for
from .wire import Reader, invalid_binary, sized

_MANY = 32


@codec_for(Category.ARRAY)
class ArrayCodec(NestedCodec[Array]):
    @cached_property
    def _element(self) -> AnyCodec:
        assert self.type.element
        return codec(self.type.element, self.environment)

    def parse(self, text: str) -> Array:
        return _map(self._element.parse, read_array(text))

    def render(self, value: Array) -> str:
        render = self._element.render
        return write_array(value, [None if v is None else render(v) for v in value.elements])

    def unpack(self, data: bytes) -> Array:
        reader = Reader(data)
        lengths, lower_bounds = self._unpack_header(reader)
        elements = tuple(reader.sized() for _ in range(math.prod(lengths) if lengths else 0))
        reader.finish()
        array = Array(elements, lengths, lower_bounds) if elements else Array()
        return _map(self._element.unpack, array)

    def _unpack_header(self, reader: Reader) -> tuple[tuple[int, ...], tuple[int, ...]]:
        dimensions, flags, oid = reader.int4(), reader.int4(), reader.int4() % 2**32
        if dimensions < 0:
            raise invalid_binary(f"invalid number of dimensions: {dimensions}")
        if flags not in (0, 1):
            raise invalid_binary("invalid array flags")
        expected = self._element.type
        if oid != expected.oid:
            message = (
                f"binary data has array element type {oid} "
                f"instead of expected {expected.oid} ({expected.sql_name})"
            )
            raise SqlError(SqlState.DATATYPE_MISMATCH, message)
        numbers = tuple(reader.int4() for _ in range(2 * dimensions))
        check_shape(numbers[::2], numbers[1::2])
        return numbers[::2], numbers[1::2]

    def pack(self, value: Array) -> bytes:
        bounds = chain.from_iterable(zip(value.lengths, value.lower_bounds, strict=True))
        dimensions = len(value.lengths)
        has_null = any(each is None for each in value.elements)
        header = struct.pack(
            f">iiI{2 * dimensions}i", dimensions, has_null, self._element.type.oid, *bounds
        )
        pack = self._element.pack
        return header + b"".join(sized(None if v is None else pack(v)) for v in value.elements)

    def key_bytes(self, value: Array) -> bytes:
        """Elements decide first, and then the shape."""
        shape = (len(value.lengths), *value.lengths, *value.lower_bounds)
        members = b"".join(member_key(self._element, each) for each in value.elements)
        return members + b"\0" + b"".join((number + 2**31).to_bytes(4) for number in shape)

    def fit(self, value: Array, *, explicit: bool = False) -> Array:
        if self.type.modifier < 0:
            return value
        return _map(lambda each: self._element.fit(each, explicit=explicit), value)

    def from_column(self, column: Chunk) -> list[Array | None]:
        """Lists without quotes or NULLs are split by Arrow, and their elements read together."""
        if len(column) < _MANY or not _is_plain(column):
            return super().from_column(column)
        inner = compute("utf8_slice_codeunits", recast(column, pa.string()), start=1, stop=-1)
        lists = compute(
            "split_pattern",
            compute("if_else", compute("equal", inner, ""), None, inner),
            pattern=",",
        )
        element = codec(self._element.type.plain)
        elements = iter(element.from_column(element.parse_column(compute("list_flatten", lists))))
        counts = to_numpy(compute("list_value_length", lists)).tolist()
        present = to_numpy(compute("is_valid", column)).tolist()
        return [
            Array.of(tuple(islice(elements, count))) if is_present else None
            for count, is_present in zip(counts, present, strict=True)
        ]


def _is_plain(column: Chunk) -> bool:
    intricate = compute("match_substring_regex", column, pattern=r'"|NULL|^[^{]|^\{\{|^$')
    return not to_numpy(intricate, False).any()


@codec_for(INT2VECTOR, OIDVECTOR)
class VectorCodec(ArrayCodec):
    """Numbers with spaces between them, counted from 0."""

    def parse(self, text: str) -> Array:
        elements = tuple(map(self._element.parse, text.split()))
        return Array(elements, (len(elements),), (0,)) if elements else Array()

    def render(self, value: Array) -> str:
        return " ".join(map(str, value.elements))


def _map(convert: Callable[[Any], Datum], array: Array) -> Array:
    elements = tuple([None if each is None else convert(each) for each in array.elements])
    return Array(elements, array.lengths, array.lower_bounds)
