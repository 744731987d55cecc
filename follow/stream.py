"""A replication connection: slots, and the stream of `pgoutput` in version 1 of its protocol.

In that version the source sends only committed transactions, whole and in order. It spills a large
one to its own disk, so nothing that is received ever has to be taken back.
"""

import selectors
import struct
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import psycopg
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult

from ..planner.parse import quote_identifier
from .client import Connection, TextResult, flush

POLL_SECONDS = 0.05
_PAUSES = (0.1, 0.01)
"""Between reads, while little comes and while much does. Each takes the GIL from the queries."""
_LITTLE_BYTES = 64 << 10
_BYTES_AT_ONCE = 2 << 20
_FEEDBACK = struct.Struct("!cQQQq?")


class ExportedSnapshot(NamedTuple):
    position: int
    """It has the transactions whose commit records start before this."""
    name: str


class Received(NamedTuple):
    """Messages, one after the other."""

    data: bytes = b""
    sizes: Sequence[int] = ()

    @property
    def is_cut_off(self) -> bool:
        """More may be waiting."""
        return len(self.data) >= _BYTES_AT_ONCE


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

    def receive(self, seconds: float = 0) -> Received:
        """What arrives in about that time, or less if that is much."""
        deadline, read = time.monotonic() + seconds, self._link.get_copy_data
        data, sizes, is_last, is_drained = bytearray(), list[int](), False, False
        while len(data) < _BYTES_AT_ONCE:
            size, message = read(1)
            if size > 0:
                data += message
                sizes.append(size)
                is_drained = False
                continue
            if size < 0:
                if (result := self._link.get_result()) and result.status == ExecStatus.FATAL_ERROR:
                    raise error_from_result(result)
                raise psycopg.OperationalError("the source ended the stream")
            if is_drained and not self._is_readable(0):
                if is_last:
                    break
                self._check_cancelled()
                pause = min(_PAUSES[len(data) > _LITTLE_BYTES], deadline - time.monotonic())
                time.sleep(max(pause, min(_PAUSES)))
                is_last = time.monotonic() >= deadline
            self._link.consume_input()
            is_drained = True
        return Received(bytes(data), sizes)

    def wait(self) -> None:
        self._check_cancelled()
        self._is_readable(POLL_SECONDS)

    def acknowledge(self, position: int) -> None:
        """Let the source forget what comes before `position`."""
        self._link.put_copy_data(_FEEDBACK.pack(b"r", position, position, position, 0, False))
        flush(self._connection)

    def ask_position(self) -> None:
        """The source answers with a keepalive, which says how far it has read."""
        self._link.put_copy_data(_FEEDBACK.pack(b"r", 0, 0, 0, 0, True))
        flush(self._connection)

    def _is_readable(self, seconds: float) -> bool:
        with selectors.DefaultSelector() as selector:
            selector.register(self._link.socket, selectors.EVENT_READ)
            return bool(selector.select(seconds))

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
