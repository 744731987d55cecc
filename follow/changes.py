"""Gathers the stream's transactions, and writes their net effect: some deletes, then some inserts.

However often a row changes in a batch, it costs at most one delete and one insert.
"""

import struct
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import psycopg

from ..catalog.objects import Table
from ..planner.parse import quote_identifier
from ..storage.arrays import Integers
from ..values import types
from ..values.errors import SqlError, SqlState
from .client import one_line
from .layout import Feed, PublishedTable
from .messages import (
    BEGIN,
    BETWEEN,
    BODY,
    COMMIT,
    DELETE,
    END,
    INSERT,
    KEEPALIVE,
    NULL,
    RELATION,
    TRUNCATE,
    UNCHANGED,
    UPDATE,
    Messages,
    ReplicaIdentity,
    Row,
    Tuples,
)
from .replica import Replica
from .stream import Received

_MOST_BYTES = 32 << 20
_ROWS_AT_ONCE = 4096
_BYTES_PER_MESSAGE = 120
"""What Python's objects add to a row."""
_ESCAPES = ((b"\\", b"\\\\"), (b"\t", b"\\t"), (b"\n", b"\\n"), (b"\r", b"\\r"))
_MARKS = ((BETWEEN, b"\t"), (END, b"\n"), (NULL, b"\\N"))
_SEARCHABLE = (types.INT2, types.INT4, types.INT8, types.TEXT, types.VARCHAR, types.UUID)


class Diverged(Exception):
    """The stream does not fit a table's rows, so the table must be copied again."""

    def __init__(self, table: PublishedTable, reason: str) -> None:
        super().__init__(f"{table.name}: {reason}")
        self.table = table


class ChangeBatch:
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
        self._untold: PublishedTable | None = None
        self._held = Received()
        """The start of a transaction, kept back so that those before it can be committed."""
        self._identities: dict[int, ReplicaIdentity] = {}
        self._rounds: list[dict[int, _Changes]] = [{}]
        """A new one starts when a relation's identity changes."""

    def is_full(self, replica: Replica) -> bool:
        return self._bytes >= min(replica.budget.operator // 2, _MOST_BYTES)

    @property
    def is_empty(self) -> bool:
        return not self._bytes

    def add(self, received: Received) -> None:
        if not received.sizes:
            return
        data, sizes = self._held.data + received.data, [*self._held.sizes, *received.sizes]
        try:
            messages = Messages(data, sizes)
            count = self._follow_transactions(messages)
            self._gather(messages, count)
        except (LookupError, ValueError, struct.error):
            problem = "the source sent a replication message that is damaged or out of place"
            raise SqlError(SqlState.PROTOCOL_VIOLATION, problem) from None
        self._held = Received(data[messages.sizes[:count].sum() :], sizes[count:])

    def _follow_transactions(self, messages: Messages) -> int:
        """Gives the number of messages to take now."""
        begins, commits, count = messages.of(BEGIN), messages.of(COMMIT), len(messages.sizes)
        late = begins[:0] if self.end is None else begins[messages.int64(begins, BODY) >= self.end]
        if len(late):
            count = int(late[0])
        elif len(begins) and len(commits) and begins[-1] > commits[-1]:
            count = int(begins[-1])
        begins, commits = begins[begins < count], commits[commits < count][-1:]
        self.xids += messages.int32(begins, BODY + 16).tolist()
        self.in_transaction = not len(commits) and (self.in_transaction or bool(len(begins)))
        if len(commits):
            [self.position] = messages.int64(commits, BODY + 9).tolist()
            [self.sent_time] = messages.int64(commits, 17).tolist()
        # Within a transaction, a keepalive's position may be past rows that are yet to come.
        if count and messages.kinds[count - 1] == KEEPALIVE:
            [self.sent_time] = messages.int64(last := np.array([count - 1]), 9).tolist()
            if not self.in_transaction:
                self.position = max(self.position, int(messages.int64(last, 1)[0]))
        if self.end is not None and (len(late) or self.position > self.end):
            self.position = self.end
        return count

    def _gather(self, messages: Messages, count: int) -> None:
        rows, start = messages.of(INSERT, UPDATE, DELETE), 0
        breaks: list[int] = messages.of(RELATION, TRUNCATE).tolist()
        for number in (*(each for each in breaks if each < count), count):
            self._take(messages, rows[start : (start := int(rows.searchsorted(number)))])
            if number < count and messages.kinds[number] == RELATION:
                oid, identity = messages.identity(number)
                if self._identities.setdefault(oid, identity) != identity:
                    self._identities[oid] = identity
                    self._rounds.append({})
            elif number < count:
                for oid in self._feeds.keys() & messages.truncated(number):
                    self._bytes += _BYTES_PER_MESSAGE
                    self._truncated.add(self._feeds[oid][0].local_oid)
                    for round in self._rounds:
                        round.pop(oid, None)

    def _take(self, messages: Messages, numbers: Integers) -> None:
        oids = messages.int32(numbers, BODY)
        for oid in self._feeds.keys() & np.unique(oids).tolist():
            own = numbers[oids == oid]
            self._bytes += int(messages.sizes[own].sum()) + len(own) * _BYTES_PER_MESSAGE
            if changes := self._rounds[-1].get(oid) or self._open(oid):
                changes.take(messages.kinds[own].tobytes(), *messages.rows(own, changes.identity))

    def write(self, replica: Replica) -> None:
        if self._untold:
            raise Diverged(self._untold, "the columns of the stream cannot be told")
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
        try:
            has_matched = step(replica)
        except (psycopg.DataError, psycopg.IntegrityError) as error:
            if not self._is_exact:
                raise
            raise Diverged(changes.table, one_line(error)) from None
        if self._is_exact and not has_matched:
            raise Diverged(changes.table, "a changed row was not found exactly once")

    def _open(self, oid: int) -> "_Changes | None":
        (table, feed), identity = self._feeds[oid], self._identities[oid]
        kind = _Keyed if identity.key and not identity.is_full else _Keyless
        if shape := _shape(self._before.get(oid), table, feed, identity):
            changes = self._rounds[-1][oid] = kind(table, feed, identity, shape)
            return changes
        self._untold = table
        return None


class _Shape(NamedTuple):
    """How a row of the stream becomes one with the columns that its table has now."""

    places: Sequence[int]
    """Of the columns that stay."""
    rest: bytes = b""
    """The values of those that came later."""

    def rows(self, tuples: Tuples) -> list[Row]:
        rows = tuples.pick(self.places)
        return [each + self.rest for each in rows] if self.rest else rows


def _shape(
    old: PublishedTable | None, new: PublishedTable, feed: Feed, identity: ReplicaIdentity
) -> _Shape | None:
    """None if the stream's columns cannot be told. That matters only if its rows are written."""
    if identity.width == len(feed.columns):
        return _Shape(range(identity.width))
    if old is None:
        return None
    had, has = ([it for it in of.columns if it.name in of.feeds[0].columns] for of in (old, new))
    if len(had) <= identity.width < len(has):
        later = (
            NULL if it.missing is None else it.missing.encode() for it in has[identity.width :]
        )
        return _Shape(range(identity.width), BETWEEN * bool(identity.width) + BETWEEN.join(later))
    numbers = {each.number for each in has}
    places = [at for at, each in enumerate(had) if each.number in numbers]
    has_key = identity.is_full or set(identity.key) <= set(places)
    return _Shape(places) if identity.width == len(had) and has_key else None


class _Changes(ABC):
    """Those of one relation. Each step of writing them says if it found the rows it expected."""

    def __init__(
        self, table: PublishedTable, feed: Feed, identity: ReplicaIdentity, shape: _Shape
    ) -> None:
        self.table, self.feed, self.identity, self.shape = table, feed, identity, shape

    @abstractmethod
    def take(self, kinds: bytes, old: Tuples, new: Tuples) -> None: ...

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
            rows = [_picked(each, places) for each in rows]
        return tuple(self.feed.columns[at] for at in places), rows


class _Keyed(_Changes):
    def __init__(
        self, table: PublishedTable, feed: Feed, identity: ReplicaIdentity, shape: _Shape
    ) -> None:
        super().__init__(table, feed, identity, shape)
        self._key = [shape.places.index(each) for each in identity.key]
        self._removed: list[Row] = []
        """The keys of stored rows."""
        self._added: dict[Row, Row] = {}
        self._origins: dict[Row, Row] = {}
        """For an added row with unchanged values, the key of the stored row that has them."""

    def take(self, kinds: bytes, old: Tuples, new: Tuples) -> None:
        keys, rows, added = old.pick(self.identity.key), self.shape.rows(new), self._added
        if kinds.count(INSERT) == len(kinds):
            added.update(zip(keys, rows, strict=True))
            return
        new_keys, olds = (
            (keys, rows) if new is old else (new.pick(self.identity.key), self.shape.rows(old))
        )
        for kind, key, new_key, row, sent in zip(kinds, keys, new_keys, rows, olds, strict=True):
            if kind != INSERT:
                if (before := added.pop(key, None)) is None:
                    self._removed.append(key)
                origin = self._origins.pop(key, key)
                if kind == DELETE:
                    continue
                if UNCHANGED in row:
                    # Outside the key, an old row has NULL for what was not sent.
                    row = _filled(row, sent.replace(NULL, UNCHANGED))
                    row = row if before is None else _filled(row, before)
                    new_key = _picked(row, self._key)
                    if UNCHANGED in row:
                        self._origins[new_key] = origin
            added[new_key] = row

    def complete(self, replica: Replica) -> bool:
        if not self._origins:
            return True
        keys, columns = list(self._origins), self.feed.columns
        rows = [self._added[key] for key in keys]
        places = sorted(
            {at for row in rows for at, it in enumerate(row.split(BETWEEN)) if it == UNCHANGED}
        )
        wanted = ", ".join(f"t.{columns[at]}" for at in (*self._key, *places))
        table, stage, condition = self._match(replica, list(self._origins.values()))
        query = f"SELECT {wanted} FROM {table} t JOIN {stage} s ON {condition}"
        result = replica.connection.execute(query.encode()).pgresult
        assert result is not None
        width = len(self._key)
        found: dict[Row, tuple[bytes, ...]] = {}
        for number in range(result.ntuples):
            values = (result.get_value(number, at) for at in range(result.nfields))
            stored = tuple(NULL if each is None else bytes(each) for each in values)
            found[BETWEEN.join(stored[:width])] = stored[width:]
        for key, row in zip(keys, rows, strict=True):
            if (values := found.get(self._origins[key])) is None:
                del self._added[key]
            else:
                known = dict(zip(places, values, strict=True))
                self._added[key] = _filled(
                    row, BETWEEN.join(known.get(at, NULL) for at in range(len(columns)))
                )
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
        return tuple(self.feed.columns[at] for at in self._key)


class _Keyless(_Changes):
    """A multiset: of several equal rows, a change concerns one."""

    def __init__(
        self, table: PublishedTable, feed: Feed, identity: ReplicaIdentity, shape: _Shape
    ) -> None:
        super().__init__(table, feed, identity, shape)
        self._counts = Counter[Row]()

    def take(self, kinds: bytes, old: Tuples, new: Tuples) -> None:
        rows = self.shape.rows(new)
        if kinds.count(INSERT) == len(kinds):
            self._counts.update(rows)
            return
        for kind, before, row in zip(kinds, self.shape.rows(old), rows, strict=True):
            if kind != INSERT:
                self._counts[before] -= 1
            if kind != DELETE:
                self._counts[_filled(row, before) if UNCHANGED in row else row] += 1

    def remove(self, replica: Replica) -> bool:
        if not (rows := list((-self._counts).elements())):
            return True
        table = replica.table(self.table.local_oid)
        names, rows = self._stored(table, rows)
        target, stage = f"ONLY {replica.name(table)}", replica.stage(table, names, _lines(rows))
        # Text tells 1.0 from 1.00, and serves the types that have no equality.
        image = f"ROW({', '.join(names)})::text"
        stored = stored_columns(table)
        split = (row.split(BETWEEN) for row in rows if NULL in row)
        nullable = {at for values in split for at, it in enumerate(values) if it == NULL}
        searches = [
            f"{name} IN (SELECT {name} FROM {stage})"
            for at, name in enumerate(names)
            if stored[name].is_a(*_SEARCHABLE) and at not in nullable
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


def _picked(row: Row, places: Iterable[int]) -> Row:
    values = row.split(BETWEEN)
    return BETWEEN.join(values[at] for at in places)


def _filled(row: Row, known: Row) -> Row:
    pairs = zip(row.split(BETWEEN), known.split(BETWEEN), strict=True)
    return BETWEEN.join(old if new == UNCHANGED else new for new, old in pairs)


def _lines(rows: Sequence[Row]) -> Iterator[bytes]:
    """COPY's text form. The marks let many values be escaped at once."""
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        text = END.join(rows[start : start + _ROWS_AT_ONCE]) + END
        for plain, written in (*_ESCAPES, *_MARKS):
            text = text.replace(plain, written)
        yield text
