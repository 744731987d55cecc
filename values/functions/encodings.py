"""Bytes as text, text as bytes, and the bits and digests of bytes."""

import base64
import hashlib
import re
import string
import zlib
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import pyarrow as pa

from ...native.arenas import allocate
from ...native.code import Code
from ...native.digests import hexadecimal, md5_text, sha256
from ...native.registers import Int
from ...native.routines import routine
from ...native.strings import Text
from ..casts.strings import from_hex_form
from ..codecs.binary import from_escaped, from_hex
from ..columns import Chunk
from ..compiled.site import Site, SiteFacts, only_if
from ..encodings import client_encoding
from ..errors import SqlError, SqlState
from ..kernels import compute, to_numpy
from ..types import BYTEA, INT4, INT8, NAME, TEXT
from ..volatility import Volatility
from .declare import function
from .vectorize import on_first

_BASE64_SPACE = re.compile(r"[ \t\r\n]")
_NOT_BASE64 = re.compile(r"[^A-Za-z0-9+/=]")
_ESCAPED = {byte: f"\\{byte:03o}" for byte in (0, *range(128, 256))} | {ord("\\"): "\\\\"}
_BASE64_LINE = 76
_UTF8 = ("UTF8", "UTF-8")
_BASE64_SYMBOLS = f"{string.ascii_uppercase}{string.ascii_lowercase}{string.digits}+/".encode()
_CASTAGNOLI = 0x82F63B78


def _invalid(message: str, hint: str | None = None) -> SqlError:
    return SqlError(SqlState.INVALID_PARAMETER_VALUE, message, hint=hint)


def _to_base64(data: bytes) -> str:
    """A line ends after every 57 bytes, even if nothing follows."""
    text = base64.encodebytes(data).decode()
    return text if len(data) % (_BASE64_LINE // 4 * 3) == 0 else text.removesuffix("\n")


def _from_base64(text: str) -> bytes:
    symbols = _BASE64_SPACE.sub("", text)
    if wrong := _NOT_BASE64.search(symbols):
        raise _invalid(f'invalid symbol "{wrong[0]}" found while decoding base64 sequence')
    padding = symbols.find("=")
    if padding >= 0 and padding % 4 < 2:
        raise _invalid('unexpected "=" while decoding base64 sequence')
    if len(symbols) % 4:
        hint = "Input data is missing padding, is truncated, or is otherwise corrupted."
        raise _invalid("invalid base64 end sequence", hint)
    data = base64.b64decode(symbols.replace("=", "A"))
    if padding < 0:
        return data
    # From the first padding on, PostgreSQL takes as few bytes from every group.
    whole, kept = padding // 4 * 3, padding % 4 - 1
    return data[:whole] + b"".join(data[at : at + kept] for at in range(whole, len(data), 3))


def _to_escaped(data: bytes) -> str:
    return data.decode("latin-1").translate(_ESCAPED)


class _Format(NamedTuple):
    encode: Callable[[bytes], str]
    decode: Callable[[str], bytes]


_FORMATS = {
    "hex": _Format(bytes.hex, from_hex),
    "base64": _Format(_to_base64, _from_base64),
    "escape": _Format(_to_escaped, from_escaped),
}


def _format(name: str) -> _Format:
    if name.lower() not in _FORMATS:
        raise _invalid(f'unrecognized encoding: "{name}"')
    return _FORMATS[name.lower()]


@routine
def _base64(code: Code, address: Int, length: Int) -> tuple[Int, Int]:
    line = _BASE64_LINE // 4 * 3
    target = allocate(code, (length + 2) // 3 * 4 + length // line)
    end = code.variable(target)
    with code.count(0, length, 3) as at:
        count = (length - at).min(3)
        group = (address + at).load(4).byte_swapped() & code.int(-1) << 64 - 8 * count
        for place in range(4):
            symbol = (code.static(_BASE64_SYMBOLS) + (group >> 58 - 6 * place & 63)).load(1)
            (end.value + place).store((count >= place).pick(symbol, ord("=")), 1)
        (end.value + 4).store(ord("\n"), 1)
        end.value += 4 + ((at + count) % line == 0).as_int()
    return target, end.value - target


@only_if(lambda facts: facts.known(1) in ("hex", "base64"))
def _encode(site: Site, data: Text, _: Text) -> Text:
    if site.known(1) == "hex":
        return hexadecimal(data)
    return Text(*_base64(data.address, data.length))


@function("encode", [BYTEA, TEXT], TEXT, compiled=_encode)
def encode(data: bytes, name: str) -> str:
    return _format(name).encode(data)


@only_if(lambda facts: facts.known(1) == "hex")
def _decode(site: Site, text: Text, _: Text) -> Text:
    return from_hex_form(site, text)


@function("decode", [TEXT, TEXT], BYTEA, compiled=_decode)
def decode(text: str, name: str) -> bytes:
    return _format(name).decode(text)


@on_first
def _from_utf8(column: Chunk, source: str) -> Chunk | None:
    if (
        source.upper() not in _UTF8
        or to_numpy(compute("match_substring", column, pattern="\0"), False).any()
    ):
        return None
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid:
        return None


@function("convert_from", [BYTEA, NAME], TEXT, volatility=Volatility.STABLE, kernel=_from_utf8)
def convert_from(data: bytes, source: str) -> str:
    return client_encoding(source).decode(data)


def _is_to_utf8(facts: SiteFacts) -> bool:
    return str(facts.known(1)).upper() in _UTF8


@only_if(_is_to_utf8)
def _to_utf8(site: Site, text: Text, _: Text) -> Text:
    return text


@function("convert_to", [TEXT, NAME], BYTEA, volatility=Volatility.STABLE, compiled=_to_utf8)
def convert_to(text: str, target: str) -> bytes:
    return client_encoding(target).encode(text)


@function("convert", [BYTEA, NAME, NAME], BYTEA, volatility=Volatility.STABLE)
def convert(data: bytes, source: str, target: str) -> bytes:
    return convert_to(convert_from(data, source), target)


@function("length", [BYTEA, NAME], INT4, volatility=Volatility.STABLE)
def length_in(data: bytes, source: str) -> int:
    return len(convert_from(data, source))


def _check_index(index: int, count: int) -> None:
    if not 0 <= index < count:
        message = f"index {index} out of valid range, 0..{count - 1}"
        raise SqlError(SqlState.ARRAY_SUBSCRIPT_ERROR, message)


def _byte(site: Site, data: Text, index: Int) -> Int:
    site.fail_if(~index.below(data.length))
    return data.byte(index)


@function("get_byte", [BYTEA, INT4], INT4, compiled=_byte)
def get_byte(data: bytes, index: int) -> int:
    _check_index(index, len(data))
    return data[index]


@function("set_byte", [BYTEA, INT4, INT4], BYTEA)
def set_byte(data: bytes, index: int, byte: int) -> bytes:
    _check_index(index, len(data))
    return data[:index] + bytes([byte % 256]) + data[index + 1 :]


@function("get_bit", [BYTEA, INT8], INT4)
def get_bit(data: bytes, index: int) -> int:
    _check_index(index, 8 * len(data))
    return data[index // 8] >> index % 8 & 1


@function("set_bit", [BYTEA, INT8, INT4], BYTEA)
def set_bit(data: bytes, index: int, bit: int) -> bytes:
    change = get_bit(data, index) ^ bit
    if bit not in (0, 1):
        raise _invalid("new bit must be 0 or 1")
    return set_byte(data, index // 8, data[index // 8] ^ change << index % 8)


@function("bit_count", [BYTEA], INT8, can_fail=False)
def bit_count(data: bytes) -> int:
    return int.from_bytes(data).bit_count()


def _md5(site: Site, value: Text) -> Text:
    return md5_text(value)


@function("md5", [TEXT], TEXT, can_fail=False, compiled=_md5)
@function("md5", [BYTEA], TEXT, can_fail=False, compiled=_md5)
def md5(value: str | bytes) -> str:
    data = value.encode() if isinstance(value, str) else value
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def _digest(algorithm: str, data: bytes) -> bytes:
    return hashlib.new(algorithm, data).digest()


def _sha256(site: Site, data: Text) -> Text:
    return sha256(data)


for name, form in {"sha224": None, "sha256": _sha256, "sha384": None, "sha512": None}.items():
    function(name, [BYTEA], BYTEA, can_fail=False, compiled=form)(partial(_digest, name))

function("crc32", [BYTEA], INT8, can_fail=False)(zlib.crc32)


@cache
def _castagnoli_step(remainder: int) -> int:
    for _ in range(8):
        remainder = remainder >> 1 ^ _CASTAGNOLI * (remainder & 1)
    return remainder


@function("crc32c", [BYTEA], INT8, can_fail=False)
def crc32c(data: bytes) -> int:
    remainder = 0xFFFFFFFF
    for byte in data:
        remainder = _castagnoli_step((remainder ^ byte) & 0xFF) ^ remainder >> 8
    return remainder ^ 0xFFFFFFFF
