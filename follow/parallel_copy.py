"""Reads several tables of one snapshot at once, for a target that takes them in one transaction.

A transaction has one connection. So each reader hands over its rows in chunks, and the writer
loads each chunk as it comes, whichever table it is of.
"""

import queue
import select
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import NamedTuple

import psycopg

from ..planner.parse import quote_literal
from ..values.errors import SqlError, SqlState
from .client import Connection, flush, one_line, set_locally
from .first_copy import SOURCE_SETTINGS, Progress

_CHUNK_BYTES = 16 << 20
_SENT_AT_ONCE = 1 << 20
_PATIENCE = 0.2
"""So many seconds pass before a reader that waits sees that the copy has been given up."""


class TableCopy(NamedTuple):
    table: str
    estimated_rows: int
    read: str
    write: str


class _Chunk(NamedTuple):
    copy: TableCopy
    data: bytes
    is_last: bool


@contextmanager
def sharing_snapshot(
    source: Connection, connect: Callable[[], Connection], tables: Sequence[str], count: int
) -> Generator[list[Connection]]:
    """Up to `count` connections that see what `source` does, with that one first.

    There are fewer if the server has no room for more, or if something waits to alter a table: it
    waits for `source`, so a reader that queued behind it would wait for ever.
    """
    readers = [source]
    with ExitStack() as opened:
        with suppress(psycopg.OperationalError):
            while len(readers) < count:
                [(snapshot,)] = source.execute("SELECT pg_catalog.pg_export_snapshot()")
                reader = opened.enter_context(closing(connect()))
                reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
                reader.execute(f"SET TRANSACTION SNAPSHOT {quote_literal(str(snapshot))}".encode())
                set_locally(reader, SOURCE_SETTINGS)
                reader.execute(f"LOCK {', '.join(tables)} IN ACCESS SHARE MODE NOWAIT".encode())
                readers.append(reader)
        yield readers


def copy_tables(
    copies: Sequence[TableCopy],
    readers: Sequence[Connection],
    target: Connection,
    progress: Progress,
) -> dict[str, int]:
    """Gives the number of rows of each table."""
    waiting = deque(sorted(copies, key=lambda each: -each.estimated_rows))
    chunks: queue.Queue[_Chunk | Exception] = queue.Queue(1)
    is_over, rows = threading.Event(), dict.fromkeys((each.table for each in copies), 0)

    def hand_over(chunk: _Chunk | Exception) -> None:
        while not is_over.is_set():
            with suppress(queue.Full):
                chunks.put(chunk, timeout=_PATIENCE)
                return

    def read(reader: Connection) -> None:
        while not is_over.is_set():
            try:
                copy = waiting.popleft()
            except IndexError:
                return
            try:
                with _naming(copy):
                    for chunk in _chunks(reader, copy, is_over):
                        hand_over(chunk)
            except Exception as error:
                hand_over(error)
                return

    total = sum(each.estimated_rows for each in copies) or None
    with ThreadPoolExecutor(len(readers)) as pool, progress("Copying", total) as advance:
        try:
            for each in readers:
                pool.submit(read, each)
            left = len(copies)
            while left:
                if isinstance(chunk := chunks.get(), Exception):
                    raise chunk
                rows[chunk.copy.table] += (count := _write(target, chunk))
                advance(count)
                left -= chunk.is_last
        finally:
            is_over.set()
    return rows


@contextmanager
def _naming(copy: TableCopy) -> Generator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise SqlError(SqlState.DATA_EXCEPTION, f"{copy.table}: {one_line(error)}") from None


def _chunks(reader: Connection, copy: TableCopy, is_over: threading.Event) -> Iterator[_Chunk]:
    """It asks libpq itself, because psycopg takes several times as long over each row."""
    link, held = reader.pgconn, bytearray()
    link.send_query(copy.read.encode())
    flush(reader)
    _require(reader, psycopg.pq.ExecStatus.COPY_OUT)
    while not is_over.is_set():
        size, line = link.get_copy_data(1)
        if size > 0:
            held += line
            if len(held) >= _CHUNK_BYTES:
                yield _Chunk(copy, bytes(held), is_last=False)
                held.clear()
        elif size == 0:
            select.select([link.socket], [], [], _PATIENCE)
            link.consume_input()
        else:
            _require(reader, psycopg.pq.ExecStatus.COMMAND_OK)
            link.get_result()
            yield _Chunk(copy, bytes(held), is_last=True)
            return


def _require(reader: Connection, status: psycopg.pq.ExecStatus) -> None:
    link = reader.pgconn
    while link.is_busy():
        select.select([link.socket], [], [])
        link.consume_input()
    result = link.get_result()
    assert result is not None
    if result.status != status:
        raise psycopg.errors.error_from_result(result)


def _write(target: Connection, chunk: _Chunk) -> int:
    if not chunk.data:
        return 0
    with _naming(chunk.copy), target.cursor() as cursor:
        with cursor.copy(chunk.copy.write.encode()) as copy:
            for start in range(0, len(chunk.data), _SENT_AT_ONCE):
                copy.write(chunk.data[start : start + _SENT_AT_ONCE])
                flush(target)
        return cursor.rowcount
