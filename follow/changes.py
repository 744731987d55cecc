"""Gathers the stream's transactions, and writes their net effect: some deletes, then some inserts.

However often a row changes in a batch, it costs at most one delete and one insert.
"""

import struct
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import TypeAlias

import psycopg

from ..catalog.objects import Table
from ..planner.parse import quote_identifier
from ..values import types
from ..values.errors import SqlError, SqlState
from .client import one_line
from .layout import Feed, PublishedTable
from .replica import Replica
from .stream import NULL, UNCHANGED, ReplicaIdentity, Row, read_identity, read_row

_MOST_BYTES = 32 << 20
_BYTES_PER_MESSAGE = 250
"""What Python's objects add to a row."""
_BODY = 25
"""Where a message of `pgoutput` starts within the XLogData around it."""
_INT32, _INT64 = struct.Struct("!I").unpack_from, struct.Struct("!Q").unpack_from
_BEGIN, _COMMIT, _RELATION, _INSERT, _UPDATE, _DELETE, _TRUNCATE, _NEW, _KEEPALIVE = b"BCRIUDTNk"
_IGNORED = b"OY"
"""Origin and Type."""
_ESCAPES = ((b"\\", b"\\\\"), (b"\t", b"\\t"), (b"\n", b"\\n"), (b"\r", b"\\r"))
_MARKS = ((b"\xfe", b"\t"), (b"\xfd", b"\n"), (NULL, b"\\N"))
_SEARCHABLE = (types.INT2, types.INT4, types.INT8, types.TEXT, types.VARCHAR, types.UUID)
_Reader: TypeAlias = Callable[[bytes, int, int], tuple[Row, int]]


class Diverged(Exception):
    """The stream does not fit a table's rows, so the table must be copied again."""

    def __init__(self, table: PublishedTable, reason: str) -> None:
        super().__init__(f"{table.name}: {reason}")
        self.table = table


class Batch:
    """What has been received and is not yet written. Changes of other tables are skipped."""

    def __init__(
        self,
        tables: Iterable[PublishedTable],
        position: int,
        *,
        is_exact: bool,
        before: Mapping[int, PublishedTable] | None = None,
    ) -> None:
        """`before` has the tables as they were at `position`, by OID, if their columns differ."""
        self.position = position
        """Every transaction before it has been received whole."""
        self.in_transaction = False
        self.sent_time: int | None = None
        self.xids: list[int] = []
        self.end: int | None = None
        """No transaction is taken that commits at or after it."""
        self._is_exact, self._bytes = is_exact, 0
        self._feeds = {feed.oid: (table, feed) for table in tables for feed in table.feeds}
        self._before, self._truncated = before or {}, set[int]()
        self._identities: dict[int, ReplicaIdentity] = {}
        self._rounds: list[dict[int, _Changes]] = [{}]
        """A new one starts when a relation's identity changes."""

    @property
    def is_full(self) -> bool:
        return self._bytes >= _MOST_BYTES

    @property
    def is_empty(self) -> bool:
        return not self._bytes

    def add(self, message: bytes) -> None:
        try:
            self._add(message)
        except (LookupError, ValueError, struct.error):
            problem = "the source sent a replication message that is damaged or out of place"
            raise SqlError(SqlState.PROTOCOL_VIOLATION, problem) from None

    def _add(self, message: bytes) -> None:
        if message[0] == _KEEPALIVE:
            self.sent_time = _INT64(message, 9)[0]
            if not self.in_transaction:
                self.position = max(self.position, _INT64(message, 1)[0])
            return
        kind = message[_BODY]
        if kind in (_INSERT, _UPDATE, _DELETE):
            oid = _INT32(message, _BODY + 1)[0]
            if changes := self._rounds[-1].get(oid) or self._open(oid):
                self._bytes += len(message) + _BYTES_PER_MESSAGE
                width, old = changes.identity.width, None
                row, at = changes.read(message, _BODY + 6, width)
                if kind == _UPDATE and message[_BODY + 5] != _NEW:
                    old, (row, at) = row, changes.read(message, at + 1, width)
                if at != len(message):
                    raise ValueError("the row does not end with its message")
                if kind == _INSERT:
                    changes.insert(row)
                elif kind == _DELETE:
                    changes.delete(row)
                else:
                    changes.update(old, row)
        elif kind == _BEGIN:
            if self.end is not None and _INT64(message, _BODY + 1)[0] >= self.end:
                self.position = self.end
            else:
                self.in_transaction = True
                self.xids.append(_INT32(message, _BODY + 17)[0])
        elif kind == _COMMIT:
            self.in_transaction = False
            self.position, self.sent_time = _INT64(message, _BODY + 10)[0], _INT64(message, 17)[0]
        elif kind == _RELATION:
            oid, identity = _INT32(message, _BODY + 1)[0], read_identity(message, _BODY + 5)
            if self._identities.setdefault(oid, identity) != identity:
                self._identities[oid] = identity
                self._rounds.append({})
        elif kind == _TRUNCATE:
            count = _INT32(message, _BODY + 1)[0]
            for oid in self._feeds.keys() & struct.unpack_from(f"!{count}I", message, _BODY + 6):
                self._bytes += len(message)
                self._truncated.add(self._feeds[oid][0].local_oid)
                for round in self._rounds:
                    round.pop(oid, None)
        elif kind not in _IGNORED:
            raise ValueError("the message is of no known kind")

    def write(self, replica: Replica) -> None:
        replica.begin()
        while self._truncated:
            replica.run(f"TRUNCATE ONLY {replica.name(replica.table(self._truncated.pop()))}")
        for round in self._rounds:
            # A row may have moved from one partition to another, with its key.
            steps = [(it, (it.complete, it.remove, it.append)) for it in round.values()]
            for turn in range(3):
                for changes, own in steps:
                    self._write(own[turn], changes, replica)
        self._rounds, self._bytes, self.xids = [{}], 0, []

    def _write(
        self, step: Callable[[Replica], bool], changes: "_Changes", replica: Replica
    ) -> None:
        if changes.identity.width != len(changes.feed.columns):
            raise Diverged(changes.table, "the columns of the stream cannot be told")
        try:
            has_matched = step(replica)
        except (psycopg.DataError, psycopg.IntegrityError) as error:
            if not self._is_exact:
                raise
            raise Diverged(changes.table, one_line(error)) from None
        if self._is_exact and not has_matched:
            raise Diverged(changes.table, "a changed row was not found exactly once")

    def _open(self, oid: int) -> "_Changes | None":
        if oid not in self._feeds:
            return None
        (table, feed), identity, read = self._feeds[oid], self._identities[oid], read_row
        if identity.width != len(feed.columns) and (old := self._before.get(oid)):
            identity, read = _converting(old, table, identity)
        kind = _Keyed if identity.key and not identity.is_full else _Keyless
        changes = self._rounds[-1][oid] = kind(table, feed, identity)
        changes.read = read
        return changes


def _converting(
    old: PublishedTable, new: PublishedTable, identity: ReplicaIdentity
) -> tuple[ReplicaIdentity, _Reader]:
    """Reads the rows that were sent before some columns came or went as if they had been after."""
    had, wanted = ([it for it in of.columns if it.name in of.feeds[0].columns] for of in (old, new))
    known = had if len(had) > len(wanted) else wanted[: identity.width]
    sent, numbers = [each.number for each in known], [each.number for each in wanted]
    key = () if identity.is_full else [sent[at] for at in identity.key if at < len(sent)]
    if not len(had) <= len(sent) == identity.width or not set(key) <= set(numbers):
        raise Diverged(new, "the columns of the stream cannot be told")
    pick = _picker([sent.index(each) for each in numbers if each in sent])
    rest = tuple(NULL if it.missing is None else it.missing.encode() for it in wanted[len(sent) :])

    def read(message: bytes, at: int, _width: int) -> tuple[Row, int]:
        row, end = read_row(message, at, identity.width)
        return pick(row) + rest, end

    return ReplicaIdentity(len(wanted), tuple(map(numbers.index, key)), identity.is_full), read


class _Changes(ABC):
    """Those of one relation. Each step of writing them says if it found the rows it expected."""

    def __init__(self, table: PublishedTable, feed: Feed, identity: ReplicaIdentity) -> None:
        self.table, self.feed, self.identity = table, feed, identity
        self.read: _Reader = read_row

    @abstractmethod
    def insert(self, row: Row) -> None: ...

    @abstractmethod
    def delete(self, old: Row) -> None: ...

    @abstractmethod
    def update(self, old: Row | None, new: Row) -> None: ...

    def complete(self, replica: Replica) -> bool:
        return True

    @abstractmethod
    def remove(self, replica: Replica) -> bool: ...

    @abstractmethod
    def added(self) -> Sequence[Row]: ...

    def append(self, replica: Replica) -> bool:
        if rows := self.added():
            table = replica.table(self.table.local_oid)
            names, rows = self._stored(table, rows)
            replica.load(replica.name(table), names, _lines(rows))
        return True

    def _stored(self, table: Table, rows: Sequence[Row]) -> tuple[tuple[str, ...], Sequence[Row]]:
        """Without the columns that Howdah computes."""
        stored = stored_columns(table)
        places = [at for at, name in enumerate(self.feed.columns) if name in stored]
        if len(places) < len(self.feed.columns):
            rows = list(map(_picker(places), rows))
        return tuple(self.feed.columns[at] for at in places), rows


class _Keyed(_Changes):
    def __init__(self, table: PublishedTable, feed: Feed, identity: ReplicaIdentity) -> None:
        super().__init__(table, feed, identity)
        self._key = _picker(identity.key)
        self._removed: list[Row] = []
        """The keys of stored rows."""
        self._added: dict[Row, Row] = {}
        self._origins: dict[Row, Row] = {}
        """For an added row with unchanged values, the key of the stored row that has them."""

    def insert(self, row: Row) -> None:
        self._added[self._key(row)] = row

    def delete(self, old: Row) -> None:
        if self._added.pop(key := self._key(old), None) is None:
            self._removed.append(key)
        else:
            self._origins.pop(key, None)

    def update(self, old: Row | None, new: Row) -> None:
        key = self._key(old or new)
        if (before := self._added.pop(key, None)) is None:
            self._removed.append(key)
        origin = self._origins.pop(key, key)
        if UNCHANGED in new:
            if old:
                # Outside the key, an old row has NULL for what was not sent.
                new = _filled(new, [UNCHANGED if each == NULL else each for each in old])
            if UNCHANGED in (new := _filled(new, before or new)):
                self._origins[self._key(new)] = origin
        self._added[self._key(new)] = new

    def complete(self, replica: Replica) -> bool:
        if not self._origins:
            return True
        keys, columns = list(self._origins), self.feed.columns
        rows = [self._added[key] for key in keys]
        places = sorted({at for row in rows for at, it in enumerate(row) if it == UNCHANGED})
        wanted = ", ".join(f"t.{columns[at]}" for at in (*self.identity.key, *places))
        table, stage, condition = self._match(replica, list(self._origins.values()))
        query = f"SELECT {wanted} FROM {table} t JOIN {stage} s ON {condition}"
        result = replica.connection.execute(query.encode()).pgresult
        assert result is not None
        width = len(self.identity.key)
        found: dict[Row, Row] = {}
        for number in range(result.ntuples):
            values = (result.get_value(number, at) for at in range(result.nfields))
            stored = tuple(NULL if each is None else bytes(each) for each in values)
            found[stored[:width]] = stored[width:]
        for key, row in zip(keys, rows, strict=True):
            if (values := found.get(self._origins[key])) is None:
                del self._added[key]
            else:
                known = dict(zip(places, values, strict=True))
                self._added[key] = _filled(row, [known.get(at, NULL) for at in range(len(row))])
        return result.ntuples == len(keys) and all(key in self._added for key in keys)

    def remove(self, replica: Replica) -> bool:
        if not self._removed:
            return True
        table, stage, condition = self._match(replica, self._removed)
        count = replica.run(f"DELETE FROM {table} t USING {stage} s WHERE {condition}")
        return count == len(self._removed)

    def added(self) -> Sequence[Row]:
        return list(self._added.values())

    def _match(self, replica: Replica, keys: Sequence[Row]) -> tuple[str, str, str]:
        table, names = replica.table(self.table.local_oid), self._key_names()
        condition = " AND ".join(f"t.{each} = s.{each}" for each in names)
        return f"ONLY {replica.name(table)}", replica.stage(table, names, _lines(keys)), condition

    def _key_names(self) -> tuple[str, ...]:
        return tuple(self.feed.columns[at] for at in self.identity.key)


class _Keyless(_Changes):
    """A multiset: of several equal rows, a change concerns one."""

    def __init__(self, table: PublishedTable, feed: Feed, identity: ReplicaIdentity) -> None:
        super().__init__(table, feed, identity)
        self._counts = Counter[Row]()

    def insert(self, row: Row) -> None:
        self._counts[row] += 1

    def delete(self, old: Row) -> None:
        self._counts[old] -= 1

    def update(self, old: Row | None, new: Row) -> None:
        if old is None:
            raise ValueError("an update without a key has no old row")
        self.delete(old)
        self.insert(_filled(new, old) if UNCHANGED in new else new)

    def remove(self, replica: Replica) -> bool:
        if not (rows := list((-self._counts).elements())):
            return True
        table = replica.table(self.table.local_oid)
        names, rows = self._stored(table, rows)
        target, stage = f"ONLY {replica.name(table)}", replica.stage(table, names, _lines(rows))
        # Text tells 1.0 from 1.00, and serves the types that have no equality.
        image = f"ROW({', '.join(names)})::text"
        stored = stored_columns(table)
        searches = [
            f"{name} IN (SELECT {name} FROM {stage})"
            for at, name in enumerate(names)
            if stored[name].is_a(*_SEARCHABLE) and all(row[at] != NULL for row in rows)
        ]
        return len(rows) == replica.run(f"""
            DELETE FROM {target} WHERE ctid IN (
                SELECT place FROM (
                    SELECT place, wanted, row_number() OVER (PARTITION BY image) AS number
                    FROM (SELECT ctid AS place, {image} AS image FROM {target}
                          WHERE {" AND ".join(searches[:3]) or "true"}) t
                    JOIN (SELECT {image} AS image, count(*) AS wanted FROM {stage} GROUP BY 1) s
                    USING (image)
                ) matches WHERE number <= wanted)""")

    def added(self) -> Sequence[Row]:
        return list(self._counts.elements())


def stored_columns(table: Table) -> dict[str, types.Type]:
    return {quote_identifier(it.name): it.type for it in table.columns if not it.generated}


def _picker(places: Sequence[int]) -> Callable[[Row], Row]:
    if len(places) > 1:
        return itemgetter(*places)
    return itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


def _filled(row: Row, known: Sequence[bytes]) -> Row:
    return tuple(old if new == UNCHANGED else new for new, old in zip(row, known, strict=True))


def _lines(rows: Iterable[Row]) -> bytes:
    """COPY's text form. The marks let all the values be escaped at once."""
    text = b"\xfd".join(map(b"\xfe".join, rows)) + b"\xfd"
    for plain, written in (*_ESCAPES, *_MARKS):
        text = text.replace(plain, written)
    return text
