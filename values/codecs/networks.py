"""Inet, cidr and macaddr."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa

from ...native.buffers import Output, run_over
from ...native.code import Code
from ...native.registers import Int
from ...native.routines import NativeRoutine, routine
from ..columns import Chunk
from ..errors import SqlError, SqlState
from ..integers import invalid_input
from ..kernels import (
    binary_column,
    byte_lengths,
    compute,
    patched,
    recast,
    reinterpret,
    string_bytes,
    to_numpy,
)
from ..networks import (
    LONGEST_DATUM,
    LONGEST_TEXT,
    Address,
    parse_address,
    read_address,
    write_address,
)
from ..types import CIDR, INET, MACADDR
from .binary import MANY, BytesCodec
from .registry import codec_for
from .wire import Reader, exactly, invalid_binary

_FAMILIES = {32: 2, 128: 3}
_MAC_FORMS = tuple(
    re.compile(form.replace("x", "([0-9a-f]+)").replace("b", "([0-9a-f]{2})"), re.IGNORECASE)
    for form in ("x:x:x:x:x:x", "x-x-x-x-x-x", "bbb[:-]?bbb", r"bb\.bb\.bb", "bb-bb-bb")
)


@codec_for(INET, CIDR)
class AddressCodec(BytesCodec):
    def parse(self, text: str) -> bytes:
        return parse_address(text, self.type).datum

    def render(self, value: bytes) -> str:
        address = Address.of(value)
        is_bare = address.length == address.width and self.type.is_a(INET)
        return address.host if is_bare else f"{address.host}/{address.length}"

    def unpack(self, data: bytes) -> bytes:
        reader = Reader(data)
        family, length, _, size = reader.take(4)
        if _FAMILIES.get(8 * size) != family or length > 8 * size:
            raise invalid_binary(f'invalid external "{self.type.name}" value')
        address = Address(8 * size, int.from_bytes(reader.take(size)), length)
        reader.finish()
        if self.type.is_a(CIDR) and address != address.network:
            raise invalid_binary('invalid external "cidr" value')
        return address.datum

    def pack(self, value: bytes) -> bytes:
        width, number, length = Address.of(value)
        header = bytes([_FAMILIES[width], length, self.type.is_a(CIDR), width // 8])
        return header + number.to_bytes(width // 8)

    def parse_column(self, texts: Chunk) -> Chunk:
        if len(texts) < MANY:
            return super().parse_column(texts)
        read = self._converted(_read_addresses, recast(texts, pa.string()), LONGEST_DATUM)
        is_left = to_numpy(compute("binary_length", read), 1) == 0
        return patched(read, is_left, texts, super().parse_column)

    def render_column(self, column: Chunk) -> Chunk:
        if len(column) < MANY:
            return super().render_column(column)
        written = self._converted(_write_addresses, recast(column, pa.binary()), LONGEST_TEXT)
        return reinterpret(written, pa.string())

    def _converted(self, convert: NativeRoutine[..., Int], column: Chunk, longest: int) -> Chunk:
        given, lengths = compute("drop_null", column), np.zeros(len(column), np.int32)
        source, data = string_bytes(given), Output(longest * len(given))
        sizes, is_cidr = Output(len(given), np.int32), int(self.type.is_a(CIDR))
        end = run_over(convert, len(given), source, byte_lengths(given), data, sizes, is_cidr)
        lengths[to_numpy(compute("is_valid", column))] = sizes.array
        return binary_column(data.array[:end], lengths, column)


def _for_each(
    count: Int, source: Int, lengths: Int, data: Int, sizes: Int, convert: Callable[..., Int]
) -> Int:
    """`convert` takes where to write, and a value's address and length. It gives the new size."""
    start, end = count.code.variable(source), count.code.variable(data)
    with count.code.count(0, 4 * count, 4) as at:
        size = convert(end.value, start.value, (lengths + at).load(4))
        (sizes + at).store(size, 4)
        start.value += (lengths + at).load(4)
        end.value += size
    return end.value - data


@routine
def _read_addresses(
    code: Code, count: Int, source: Int, lengths: Int, data: Int, sizes: Int, is_cidr: Int
) -> Int:
    def read(target: Int, text: Int, length: Int) -> Int:
        return read_address(target, text, length, is_cidr != 0)

    return _for_each(count, source, lengths, data, sizes, read)


@routine
def _write_addresses(
    code: Code, count: Int, source: Int, lengths: Int, data: Int, sizes: Int, is_cidr: Int
) -> Int:
    def write(target: Int, datum: Int, _: Int) -> Int:
        return write_address(target, datum, -is_cidr)

    return _for_each(count, source, lengths, data, sizes, write)


@codec_for(MACADDR)
class MacCodec(BytesCodec):
    def parse(self, text: str) -> bytes:
        found = next(filter(None, (form.fullmatch(text.strip()) for form in _MAC_FORMS)), None)
        if found is None:
            raise invalid_input(self.type, text)
        octets = [int(each, 16) for each in found.groups()]
        if max(octets) > 255:
            message = f'invalid octet value in "macaddr" value: "{text}"'
            raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, message)
        return bytes(octets)

    def render(self, value: bytes) -> str:
        return value.hex(":")

    def unpack(self, data: bytes) -> bytes:
        return bytes(exactly(6, data))

    def pack(self, value: bytes) -> bytes:
        return value
