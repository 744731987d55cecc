"""Cuts a client's bytes into messages."""

import struct
from collections.abc import Callable, Mapping
from functools import lru_cache

from ...values.errors import SqlError, SqlState
from . import frontend as f

_CANCEL_CODE = 80877102
_TLS_CODE, _GSS_CODE = 80877103, 80877104

_SMALL_LIMIT = 10_000
_LARGE_LIMIT = 2**30
_HEADER = struct.Struct("!cI")
_ROUTINE_KINDS = frozenset((b"B", b"D", b"E", b"S"))
"""A client sends the very same ones again and again."""
_ROUTINE_LIMIT = 48
_LARGE_KINDS = frozenset((b"Q", b"P", b"B", b"F", b"d"))


def violation(message: str) -> SqlError:
    return SqlError(SqlState.PROTOCOL_VIOLATION, message)


class Body:
    """Reads the fields of one message in order."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._offset = 0

    def take(self, count: int) -> bytes:
        start, self._offset = self._offset, self._offset + count
        if count < 0 or self._offset > len(self._data):
            raise violation("insufficient data left in message")
        return self._data[start : self._offset]

    def rest(self) -> bytes:
        return self.take(len(self._data) - self._offset)

    def unsigned(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def int32(self) -> int:
        return int.from_bytes(self.take(4), signed=True)

    def string(self) -> bytes:
        end = self._data.find(0, self._offset)
        if end < 0:
            raise violation("invalid string in message")
        start, self._offset = self._offset, end + 1
        return self._data[start:end]

    def numbers(self, size: int) -> tuple[int, ...]:
        count = int.from_bytes(self.take(2))
        return struct.unpack(f"!{count}{'H' if size == 2 else 'I'}", self.take(count * size))

    def value(self) -> bytes | None:
        length = self.int32()
        return None if length == -1 else self.take(length)

    def finish(self) -> None:
        if self._offset != len(self._data):
            raise violation("invalid message format")


class Decoder:
    """Raises only for a stream that cannot be followed any further."""

    def __init__(self) -> None:
        self.authenticated = False
        """Until then every message must be small, so that a stranger cannot fill our memory."""
        self._started = False
        self._buffer = bytearray()

    @property
    def has_unread(self) -> bool:
        return bool(self._buffer)

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def next(self) -> f.Message | None:
        """The next message, or None until all of it has arrived."""
        return self._next_message() if self._started else self._next_packet()

    def _next_packet(self) -> f.Message | None:
        if len(self._buffer) < 4:
            return None
        length = int.from_bytes(self._buffer[:4])
        if not 8 <= length <= _SMALL_LIMIT:
            raise violation("invalid length of startup packet")
        if (data := self._cut(4, length)) is None:
            return None
        packet = _read_packet(Body(data))
        self._started = isinstance(packet, f.Startup)
        return packet

    def _next_message(self) -> f.Message | None:
        if len(self._buffer) < 5:
            return None
        kind, length = _HEADER.unpack_from(self._buffer)
        if kind not in _READERS:
            raise violation(f"invalid frontend message type {kind[0]}")
        limit = _LARGE_LIMIT if self.authenticated and kind in _LARGE_KINDS else _SMALL_LIMIT
        if not 4 <= length <= limit:
            raise violation("invalid message length")
        if (data := self._cut(5, length + 1)) is None:
            return None
        is_routine = kind in _ROUTINE_KINDS and length < _ROUTINE_LIMIT
        return (_read_routine if is_routine else _read_message)(kind, data)

    def _cut(self, start: int, end: int) -> bytes | None:
        if len(self._buffer) < end:
            return None
        data = bytes(self._buffer[start:end])
        del self._buffer[:end]
        return data


def _read_message(kind: bytes, data: bytes) -> f.Message:
    try:
        message = _READERS[kind](body := Body(data))
        body.finish()
    except SqlError as error:
        return f.Malformed(kind, error.message)
    return message


_read_routine = lru_cache(1024)(_read_message)


def _read_packet(body: Body) -> f.Message:
    code = body.unsigned(4)
    if code in (_TLS_CODE, _GSS_CODE):
        return f.EncryptionRequest(is_tls=code == _TLS_CODE)
    if code == _CANCEL_CODE:
        return f.CancelRequest(body.int32(), body.rest())
    major, minor = divmod(code, 2**16)
    if major != 3:
        raise SqlError(
            SqlState.FEATURE_NOT_SUPPORTED,
            f"unsupported frontend protocol {major}.{minor}: server supports 3.0 to 3.2",
        )
    parameters: dict[str, str] = {}
    while name := body.string():
        parameters[name.decode(errors="replace")] = body.string().decode(errors="replace")
    body.finish()
    return f.Startup(minor, parameters)


def _read_bind(body: Body) -> f.Bind:
    portal, statement, formats = body.string(), body.string(), body.numbers(2)
    values = tuple([body.value() for _ in range(body.unsigned(2))])
    return f.Bind(portal, statement, formats, values, body.numbers(2))


def _read_execute(body: Body) -> f.Execute:
    portal, limit = body.string(), body.int32()
    return f.Execute(portal, limit if limit > 0 else None)


def _read_function_call(body: Body) -> f.FunctionCall:
    body.rest()
    return f.FunctionCall()


def _read_target(body: Body) -> f.DescribeTarget:
    letter = body.take(1)
    try:
        return f.DescribeTarget(letter)
    except ValueError:
        raise violation(f"invalid message subtype {letter[0]}") from None


_READERS: Mapping[bytes, Callable[[Body], f.Message]] = {
    b"p": lambda body: f.Password(body.rest()),
    b"Q": lambda body: f.Query(body.string()),
    b"P": lambda body: f.Parse(body.string(), body.string(), body.numbers(4)),
    b"B": _read_bind,
    b"D": lambda body: f.Describe(_read_target(body), body.string()),
    b"E": _read_execute,
    b"C": lambda body: f.Close(_read_target(body), body.string()),
    b"H": lambda _: f.Flush(),
    b"S": lambda _: f.Sync(),
    b"d": lambda body: f.CopyData(body.rest()),
    b"c": lambda _: f.CopyDone(),
    b"f": lambda body: f.CopyFail(body.string()),
    b"F": _read_function_call,
    b"X": lambda _: f.Terminate(),
}
