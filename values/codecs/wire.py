"""Reading the protocol's binary forms."""

from ..columns import Chunk
from ..errors import SqlError, SqlState
from ..kernels import big_endian, compute, from_numpy, to_numpy


class Reader:
    """Takes a value's bytes from the front, and refuses too few or too many."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._position = 0

    def take(self, size: int) -> bytes:
        end = self._position + size
        if size < 0 or end > len(self._data):
            raise SqlError(SqlState.PROTOCOL_VIOLATION, "insufficient data left in message")
        taken, self._position = self._data[self._position : end], end
        return taken

    def int4(self) -> int:
        return int.from_bytes(self.take(4), signed=True)

    def sized(self) -> bytes | None:
        """A length and so many bytes, or NULL."""
        size = self.int4()
        if not -1 <= size <= len(self._data) - self._position:
            raise invalid_binary("insufficient data left in message")
        return None if size == -1 else self.take(size)

    @property
    def is_finished(self) -> bool:
        return self._position == len(self._data)

    def finish(self) -> None:
        if not self.is_finished:
            raise invalid_binary("incorrect binary data format")


def exactly(size: int, data: bytes) -> bytes:
    """`data`, if it is `size` bytes long."""
    if len(data) != size:
        reader = Reader(data)
        reader.take(size)
        reader.finish()
    return data


def sized(data: bytes | None) -> bytes:
    """What `Reader.sized` reads."""
    return b"\xff\xff\xff\xff" if data is None else len(data).to_bytes(4) + data


def sized_column(binaries: Chunk) -> Chunk:
    """`sized` of each."""
    sizes = big_endian(from_numpy(to_numpy(compute("binary_length", binaries), -1)))
    return compute("binary_join_element_wise", sizes, compute("coalesce", binaries, b""), b"")


def invalid_binary(message: str) -> SqlError:
    return SqlError(SqlState.INVALID_BINARY_REPRESENTATION, message)


def decode_utf8(data: bytes) -> str:
    """The text of these bytes, which may hold no NUL."""
    try:
        text = data.decode()
    except UnicodeDecodeError as error:
        first = data[error.start]
        size = 1 + (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0) if first < 0xF8 else 1
        raise invalid_bytes("UTF8", data[error.start : error.start + size]) from None
    if "\0" in text:
        raise invalid_bytes("UTF8", b"\0")
    return text


def invalid_bytes(encoding: str, data: bytes) -> SqlError:
    shown = " ".join(f"{byte:#04x}" for byte in data)
    message = f'invalid byte sequence for encoding "{encoding}": {shown}'
    return SqlError(SqlState.CHARACTER_NOT_IN_REPERTOIRE, message)
