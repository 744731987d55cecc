"""A replication connection: slots, and the messages of `pgoutput` in version 1 of its protocol.

In that version the source sends only committed transactions, whole and in order. It spills a large
one to its own disk, so nothing that is received ever has to be taken back.
"""

import selectors
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeAlias

import psycopg
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from ..planner.parse import quote_identifier
from .client import Connection, TextResult, flush

Row: TypeAlias = tuple[bytes, ...]
"""Values in their text form. That is UTF-8, so the bytes from F8 up are free to be marks."""
NULL = b"\xff"
UNCHANGED = b"\xfc"
"""A TOASTed value that an update left alone is not sent again."""
_MARKS = {ord("n"): NULL, ord("u"): UNCHANGED}

POLL_SECONDS = 0.05
_LENGTH = struct.Struct("!I").unpack_from
_FEEDBACK = struct.Struct("!cQQQq?")


class ExportedSnapshot(NamedTuple):
    position: int
    """It has the transactions whose commit records start before this."""
    name: str


class Stream:
    def __init__(self, connection: Connection, check_cancelled: Callable[[], None]) -> None:
        self._connection, self._link = connection, connection.pgconn
        self._check_cancelled = check_cancelled

    def identity(self) -> str:
        """What tells this cluster from all others, which may have the same OIDs."""
        return str(TextResult.of(self._run("IDENTIFY_SYSTEM")).rows[0][0])

    def create_slot(self, name: str) -> None:
        self._run(f'CREATE_REPLICATION_SLOT "{name}" LOGICAL pgoutput NOEXPORT_SNAPSHOT')

    def export_snapshot(self) -> ExportedSnapshot:
        """It lasts until the next command. Like a slot, it waits for the open transactions."""
        name = f"howdah_snapshot_{self._link.backend_pid}"
        command = f"CREATE_REPLICATION_SLOT {name} TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT"
        [(_, position, snapshot, _)] = TextResult.of(self._run(command)).rows
        high, _, low = str(position).partition("/")
        return ExportedSnapshot(int(high, 16) << 32 | int(low, 16), str(snapshot))

    def start(self, slot: str, publications: Sequence[str], position: int) -> None:
        names = ",".join(map(quote_identifier, publications)).replace("'", "''")
        self._run(
            f'START_REPLICATION SLOT "{slot}" LOGICAL {position_text(position)}'
            f" (proto_version '1', publication_names '{names}')"
        )

    def receive(self) -> bytes | None:
        """A message, if one has arrived."""
        length, data = self._link.get_copy_data(1)
        if length == 0:
            self._link.consume_input()
            length, data = self._link.get_copy_data(1)
        if length < 0:
            if (result := self._link.get_result()) and result.status == ExecStatus.FATAL_ERROR:
                raise error_from_result(result)
            raise psycopg.OperationalError("the source ended the stream")
        return bytes(data) if length else None

    def wait(self) -> None:
        self._check_cancelled()
        with selectors.DefaultSelector() as selector:
            selector.register(self._link.socket, selectors.EVENT_READ)
            selector.select(POLL_SECONDS)

    def acknowledge(self, position: int) -> None:
        """Let the source forget what comes before `position`."""
        self._link.put_copy_data(_FEEDBACK.pack(b"r", position, position, position, 0, False))
        flush(self._connection)

    def ask_position(self) -> None:
        """The source answers with a keepalive, which says how far it has read."""
        self._link.put_copy_data(_FEEDBACK.pack(b"r", 0, 0, 0, 0, True))
        flush(self._connection)

    def _run(self, command: str) -> PGresult:
        link = self._link
        link.send_query(command.encode())
        flush(self._connection)
        try:
            while link.is_busy():
                self.wait()
                link.consume_input()
        except BaseException:
            with suppress(psycopg.Error):
                self._connection.cancel_safe(timeout=1)
            raise
        result = link.get_result()
        assert result is not None
        if result.status != ExecStatus.COPY_BOTH:
            link.get_result()
        if result.status == ExecStatus.FATAL_ERROR:
            raise error_from_result(result)
        return result


def position_text(position: int) -> str:
    return f"{position >> 32:X}/{position & 0xFFFFFFFF:X}"


def read_row(message: bytes, at: int, width: int) -> tuple[Row, int]:
    """The TupleData at an offset, and the offset after it."""
    values: list[bytes] = []
    count, at = message[at] << 8 | message[at + 1], at + 2
    if count != width:
        raise ValueError("the row has other columns than its relation")
    for _ in range(count):
        kind = message[at]
        if kind == 116:  # t
            start = at + 5
            at = start + _LENGTH(message, at + 1)[0]
            values.append(message[start:at])
        else:
            values.append(_MARKS[kind])
            at += 1
    return tuple(values), at


class ReplicaIdentity(NamedTuple):
    """How the updates and deletes of a relation say which row they mean."""

    width: int
    key: tuple[int, ...]
    """Positions of columns. Without any, only inserts come."""
    is_full: bool
    """The key is the whole row, which need not be unique."""


def read_identity(message: bytes, at: int) -> ReplicaIdentity:
    """From a Relation message, whose schema's name is at an offset."""
    at = message.index(0, message.index(0, at) + 1) + 1
    kind, width = struct.unpack_from("!cH", message, at)
    at += 3
    key: list[int] = []
    for column in range(width):
        if message[at] & 1:
            key.append(column)
        at = message.index(0, at + 1) + 9
    return ReplicaIdentity(width, tuple(key), kind == b"f")
