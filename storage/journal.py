"""`catalog.sqlite`: the objects, which segments make up each table, deletes and small writes."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from ..catalog.objects import FIRST_USER_OID, CatalogObject
from ..catalog.stored.objects import decode_object, encode_object
from ..values.errors import SqlError, SqlState
from . import manifests
from .arrays import Integers
from .disk import damaged
from .files import Manifest
from .reserve import Reserve
from .segment import Columns

FILE_NAME = "catalog.sqlite"
FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"Hwdh")

_SCHEMA = f"""
    CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
    CREATE TABLE objects (oid INTEGER PRIMARY KEY, definition TEXT NOT NULL,
        crc32 INTEGER NOT NULL);
    CREATE TABLE sequences (oid INTEGER PRIMARY KEY, value INTEGER NOT NULL,
        called INTEGER NOT NULL);
    CREATE TABLE segments (file TEXT NOT NULL UNIQUE, table_oid INTEGER NOT NULL,
        manifest TEXT NOT NULL, crc32 INTEGER NOT NULL);
    CREATE TABLE deletes (file TEXT NOT NULL, positions BLOB NOT NULL, crc32 INTEGER NOT NULL);
    CREATE TABLE log (position INTEGER PRIMARY KEY, table_oid INTEGER NOT NULL,
        deleted BLOB NOT NULL, inserted BLOB NOT NULL, crc32 INTEGER NOT NULL);
    INSERT INTO counters VALUES ('next_oid', {FIRST_USER_OID});
    PRAGMA application_id = {APPLICATION_ID};
    PRAGMA user_version = {FORMAT_VERSION}
"""

_STATES = {
    sqlite3.SQLITE_FULL: SqlState.DISK_FULL,
    sqlite3.SQLITE_CORRUPT: SqlState.DATA_CORRUPTED,
    sqlite3.SQLITE_NOTADB: SqlState.DATA_CORRUPTED,
}


class OpenMode(StrEnum):
    """How SQLite is to open the file."""

    WRITE = "mode=rw"
    READ = "mode=ro"
    AT_REST = "mode=ro&immutable=1"
    """Read a file that no one writes and that has no WAL. Nothing is created beside it."""


@dataclass(frozen=True, slots=True)
class LogEntry:
    """A small write: first rows of earlier entries are deleted by id, then rows are added."""

    table_oid: int
    deleted: Integers
    inserted: Columns | None


@dataclass(slots=True)
class Edits:
    """What one commit does to the journal."""

    statements: list[tuple[str, tuple[object, ...]]] = field(
        default_factory=list[tuple[str, tuple[object, ...]]]
    )
    removes: bool = False
    """It drops an object or a segment, or trims a log."""
    adds_rows: bool = False

    def _add(self, sql: str, *values: object) -> None:
        self.statements.append((sql, values))

    def create_schema(self) -> None:
        for statement in _SCHEMA.split(";"):
            self._add(statement)

    def set_next_oid(self, oid: int) -> None:
        self._add("UPDATE counters SET value = ? WHERE name = 'next_oid'", oid)

    def put_object(self, object: CatalogObject) -> None:
        text = encode_object(object)
        self._add("REPLACE INTO objects VALUES (?, ?, ?)", object.oid, text, _checksum(text))

    def drop_object(self, oid: int) -> None:
        self.removes = True
        self._add("DELETE FROM objects WHERE oid = ?", oid)
        self._add("DELETE FROM sequences WHERE oid = ?", oid)

    def set_sequence(self, oid: int, value: int, called: bool) -> None:
        self._add("REPLACE INTO sequences VALUES (?, ?, ?)", oid, value, called)

    def add_segment(self, table_oid: int, manifest: Manifest) -> None:
        text = manifests.encode_manifest(manifest)
        values = (manifest.file, table_oid, text, _checksum(text))
        self.adds_rows = True
        self._add("INSERT INTO segments VALUES (?, ?, ?, ?)", *values)

    def drop_segment(self, file: str) -> None:
        self.removes = True
        self._add("DELETE FROM segments WHERE file = ?", file)
        self.clear_deletes(file)

    def add_deletes(self, file: str, positions: Integers) -> None:
        data = manifests.encode_integers(positions)
        self._add("INSERT INTO deletes VALUES (?, ?, ?)", file, data, _checksum(data))

    def clear_deletes(self, file: str) -> None:
        self._add("DELETE FROM deletes WHERE file = ?", file)

    def log(self, position: int, entry: LogEntry) -> None:
        deleted = manifests.encode_integers(entry.deleted)
        inserted = manifests.encode_rows(entry.inserted) if entry.inserted else b""
        values = (position, entry.table_oid, deleted, inserted, _checksum(deleted + inserted))
        self.adds_rows = True
        self._add("INSERT INTO log VALUES (?, ?, ?, ?, ?)", *values)

    def trim_log(self, table_oid: int, last_position: int) -> None:
        self.removes = True
        self._add("DELETE FROM log WHERE table_oid = ? AND position <= ?", table_oid, last_position)


class Journal:
    """The SQLite database of objects, segments and logged rows. One thread at a time."""

    def __init__(self, path: Path, access: OpenMode) -> None:
        """Open `path`, and refuse it without a write if it is not of a format that we know."""
        self.path = path
        self._reserve = Reserve(path.parent)
        with self._reporting("open"):
            self._connection = sqlite3.connect(
                f"{path.absolute().as_uri()}?{access}",
                uri=True,
                isolation_level=None,
                check_same_thread=False,
            )
        try:
            self.version = self._check_format()
            self.is_new = not self.version
            if access is OpenMode.WRITE:
                self._configure()
        except SqlError:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def commit(self, edits: Edits) -> None:
        """Make all of `edits` durable, or none."""
        try:
            self._write(edits)
        except SqlError as error:
            if error.state is not SqlState.DISK_FULL or edits.adds_rows or not edits.removes:
                raise
            self._reserve.release()
            self._write(edits)
        self._reserve.hold()

    def upgrade(self) -> None:
        """Bring an older journal to today's version, in one commit.

        Version 2 only adds keys to the records, so none is rewritten. But a release that ignored
        those keys would, for one, show the rows that a policy hides. The number keeps it out.
        """
        if 0 < self.version < FORMAT_VERSION:
            # `removes` lets it use the reserve, so that a full disk can still be opened.
            self.commit(Edits([(f"PRAGMA user_version = {FORMAT_VERSION}", ())], removes=True))
            self.version = FORMAT_VERSION

    def _write(self, edits: Edits) -> None:
        with self._reporting("write to"):
            if len(edits.statements) == 1:
                self._connection.execute(*edits.statements[0])
                return
            try:
                self._connection.execute("BEGIN IMMEDIATE")
                for sql, values in edits.statements:
                    self._connection.execute(sql, values)
                self._connection.execute("COMMIT")
            finally:
                self._connection.rollback()

    def copy_to(self, path: Path) -> None:
        """Write the journal as it is at one moment to a new file."""
        with self._reporting("copy"):
            self._connection.execute("VACUUM INTO ?", [str(path)])

    @contextmanager
    def one_moment(self) -> Generator[None]:
        """Keep what is read inside from changing, though a server writes meanwhile."""
        self._query("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()

    def structural_faults(self) -> list[str]:
        return [text for (text,) in self._query("PRAGMA integrity_check") if text != "ok"]

    def next_oid(self) -> int:
        return self._query("SELECT value FROM counters WHERE name = 'next_oid'")[0][0]

    def last_log_position(self) -> int:
        return self._query("SELECT coalesce(max(position), 0) FROM log")[0][0]

    def log_lengths(self) -> dict[int, int]:
        """How many entries each table has in the log, by its OID."""
        return dict(self._query("SELECT table_oid, count(*) FROM log GROUP BY table_oid"))

    def files(self) -> set[str]:
        return {file for (file,) in self._query("SELECT file FROM segments")}

    def files_with_scattered_deletes(self) -> set[str]:
        """The segment files whose deletes are worth rewriting as one record."""
        query = "SELECT file FROM deletes GROUP BY file HAVING count(*) > 256"
        return {file for (file,) in self._query(query)}

    def objects(self) -> Iterator[CatalogObject]:
        for text, checksum in self._query("SELECT definition, crc32 FROM objects ORDER BY oid"):
            self._verify(text, checksum, "an object")
            yield decode_object(text)

    def sequences(self) -> Iterator[tuple[int, int, bool]]:
        for oid, value, called in self._query("SELECT oid, value, called FROM sequences"):
            yield oid, value, bool(called)

    def segments(self) -> Iterator[tuple[int, Manifest]]:
        """Every segment with its table's OID, oldest first."""
        query = "SELECT table_oid, manifest, crc32 FROM segments ORDER BY rowid"
        for table_oid, text, checksum in self._query(query):
            self._verify(text, checksum, "a segment's manifest")
            yield table_oid, manifests.decode_manifest(text)

    def deletes(self) -> Iterator[tuple[str, Integers]]:
        for file, data, checksum in self._query("SELECT file, positions, crc32 FROM deletes"):
            self._verify(data, checksum, "a list of deleted rows")
            yield file, manifests.decode_integers(data)

    def log(self) -> Iterator[LogEntry]:
        query = "SELECT table_oid, deleted, inserted, crc32 FROM log ORDER BY position"
        for table_oid, deleted, inserted, checksum in self._query(query):
            self._verify(deleted + inserted, checksum, "a logged write")
            rows = manifests.decode_rows(inserted) if inserted else None
            yield LogEntry(table_oid, manifests.decode_integers(deleted), rows)

    def _check_format(self) -> int:
        """The format version, or 0 if the file is still empty."""
        ((application,),) = self._query("PRAGMA application_id")
        ((version,),) = self._query("PRAGMA user_version")
        if not application and not self._query("SELECT 1 FROM sqlite_master"):
            return 0
        if application != APPLICATION_ID:
            message = f'"{self.path}" is not a Howdah catalog'
            raise SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message)
        if version > FORMAT_VERSION:
            raise SqlError(
                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                f'data directory "{self.path.parent}" has format version {version}, and this '
                f"release reads up to version {FORMAT_VERSION}: upgrade Howdah",
            )
        return version

    def _configure(self) -> None:
        for setting in ("journal_mode = WAL", "synchronous = FULL", "fullfsync = ON"):
            self._query(f"PRAGMA {setting}")
        # Some builds write zeros over what is deleted, which takes room that a full disk lacks.
        self._query("PRAGMA secure_delete = FAST")

    def _query(self, sql: str) -> list[Any]:
        with self._reporting("read"):
            return self._connection.execute(sql).fetchall()

    def _verify(self, data: str | bytes, checksum: int, what: str) -> None:
        if _checksum(data) != checksum:
            raise damaged(self.path, f"the checksum of {what} does not match")

    @contextmanager
    def _reporting(self, action: str) -> Generator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            state = _STATES.get(code, SqlState.IO_ERROR)
            raise SqlError(state, f'could not {action} "{self.path}": {error}') from error


def _checksum(data: str | bytes) -> int:
    return zlib.crc32(data.encode() if isinstance(data, str) else data)
