"""The published tables at one moment, with the versions that show what has changed since another.

A catalog row's `xmin` changes with every change of it, even with one that is undone later. So two
equal versions mean that nothing happened in between, which equal definitions would not.
"""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from ..catalog.objects import Subscription
from ..values.errors import unsupported
from .client import Connection
from .source import ask

_PULSE = """
WITH wal (now) AS (
    SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
                ELSE pg_current_wal_flush_lsn() END
), r AS (
    SELECT oid, xmin, relkind FROM pg_class
    WHERE oid >= 16384 AND relpersistence <> 't' AND relkind <> 't'
), n AS (SELECT oid, xmin FROM pg_namespace WHERE nspname !~ '^pg_')
SELECT count(*) || ' ' || coalesce(sum(hashtextextended(id || ' ' || xmin, 0)), 0),
       pg_current_snapshot()::text, (SELECT now - '0/0' FROM wal)::int8,
       (SELECT now - restart_lsn FROM pg_replication_slots, wal WHERE slot_name = %s)::int8
FROM (
    SELECT oid, xmin FROM r UNION ALL TABLE n
    UNION ALL SELECT attrelid, xmin FROM pg_attribute
        WHERE attrelid >= 16384 AND attnum > 0
          AND attrelid IN (SELECT oid FROM r WHERE relkind IN ('r', 'p', 'v', 'm'))
    UNION ALL SELECT oid, xmin FROM pg_attrdef WHERE adrelid IN (SELECT oid FROM r)
    UNION ALL SELECT indexrelid, xmin FROM pg_index WHERE indrelid IN (SELECT oid FROM r)
    UNION ALL SELECT inhrelid, xmin FROM pg_inherits WHERE inhrelid IN (SELECT oid FROM r)
    UNION ALL SELECT oid, xmin FROM pg_rewrite WHERE ev_class IN (SELECT oid FROM r)
    UNION ALL SELECT oid, xmin FROM pg_constraint
        WHERE oid >= 16384 AND connamespace IN (SELECT oid FROM n)
    UNION ALL SELECT oid, xmin FROM pg_type WHERE oid >= 16384 AND typtype IN ('e', 'd')
    UNION ALL SELECT objoid, xmin FROM pg_description WHERE objoid >= 16384
    UNION ALL SELECT oid, xmin FROM pg_proc
        WHERE oid >= 16384 AND pronamespace IN (SELECT oid FROM n)
    UNION ALL SELECT oid, xmin FROM pg_enum
    UNION ALL SELECT oid, xmin FROM pg_policy
    UNION ALL SELECT oid, xmin FROM pg_publication
    UNION ALL SELECT oid, xmin FROM pg_publication_rel
    {schemas}
) entries (id, xmin)
"""
_FEEDS = """
SELECT coalesce(pg_partition_root(c.oid)::oid, c.oid)::int8, c.oid::int8, c.oid::regclass::text,
       relkind = 'p',
       ARRAY(SELECT quote_ident(attname) FROM pg_attribute
             WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
               AND (attgenerated = '' OR attgenerated = 's' AND {has_generated})
               AND coalesce(t.facts -> 'attnames' ? attname, true) ORDER BY attnum),
       t.facts ->> 'rowfilter'
FROM (SELECT *, to_jsonb(t) FROM pg_publication_tables t WHERE pubname = ANY (%s))
     t (pubname, schemaname, tablename{columns}, facts)
JOIN pg_namespace n ON nspname = schemaname
JOIN pg_class c ON (relnamespace, relname) = (n.oid, tablename)
-- A partition that is also published through a table above it comes as that table.
WHERE NOT EXISTS (
    SELECT FROM pg_partition_ancestors(c.oid) a, pg_publication_tables above
    WHERE c.relispartition AND a.relid <> c.oid AND above.pubname = ANY (%s)
      AND format('%%I.%%I', above.schemaname, above.tablename) = a.relid::text)
ORDER BY c.oid
"""
_TABLES = """
SELECT t.oid::int8, t.oid::regclass::text,
       relkind = 'p' AND NOT EXISTS (SELECT FROM pg_partition_tree(t.oid) WHERE isleaf),
       (SELECT count(*) FROM pg_partition_tree(t.oid) WHERE isleaf),
       (SELECT json_agg(json_build_array(attnum, quote_ident(attname), attgenerated <> '',
                                         atttypid >= 16384) ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped),
       md5(concat(
           ARRAY(SELECT (oid, relfilenode) FROM pg_class WHERE oid = ANY (family) ORDER BY oid),
           ARRAY(SELECT (inhrelid, xmin) FROM pg_inherits WHERE inhrelid = ANY (family)
                 ORDER BY inhrelid, inhseqno),
           ARRAY(SELECT (attnum, atttypid, atttypmod, attcollation, attgenerated, d.xmin)
                 FROM pg_attribute LEFT JOIN pg_attrdef d
                   ON (adrelid, adnum) = (attrelid, attnum) AND attgenerated <> ''
                 WHERE attrelid = t.oid AND attnum > 0 ORDER BY attnum),
           ARRAY(SELECT oid FROM pg_publication_rel
                 WHERE prrelid = ANY (family) AND prpubid = ANY (publications) ORDER BY oid),
           ARRAY(SELECT (oid, xmin) FROM pg_publication WHERE oid = ANY (publications) ORDER BY 1),
           {schemas})),
       md5(concat(t.oid::regclass, t.xmin,
           ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = t.oid ORDER BY attnum),
           ARRAY(SELECT xmin FROM pg_attrdef WHERE adrelid = t.oid ORDER BY adnum),
           ARRAY(SELECT (xmin, indexrelid::regclass) FROM pg_index WHERE indrelid = t.oid
                 ORDER BY indexrelid),
           ARRAY(SELECT xmin FROM pg_constraint WHERE conrelid = t.oid OR contypid IN (
                     SELECT atttypid FROM pg_attribute WHERE attrelid = t.oid AND atttypid <> 0)
                 ORDER BY oid))),
       EXISTS (SELECT FROM pg_publication WHERE oid = ANY (publications) AND puballtables)
       OR EXISTS (SELECT FROM pg_publication_rel
                  WHERE prrelid = t.oid AND prpubid = ANY (publications))
FROM pg_class t JOIN pg_namespace n ON n.oid = relnamespace,
     LATERAL (SELECT t.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(t.oid))) f (family),
     (SELECT ARRAY(SELECT oid FROM pg_publication WHERE pubname = ANY (%s))) p (publications)
WHERE relkind IN ('r', 'p') AND NOT relispartition
  AND nspname !~ '^pg_' AND nspname <> 'information_schema'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (t.tableoid, t.oid, 'e'))
ORDER BY 2
"""
_PUBLISHED_SCHEMAS = """
ARRAY(SELECT (s.oid, c.xmin) FROM pg_publication_namespace s JOIN pg_class c
      ON c.oid = ANY (family) AND pnnspid = c.relnamespace AND pnpubid = ANY (publications)
      ORDER BY s.oid, c.oid)
"""
_ENUMS = """
SELECT t.oid::int8, t.oid::regtype::text, coalesce((
    SELECT json_object_agg(oid, enumlabel ORDER BY enumsortorder) FROM pg_enum
    WHERE enumtypid = t.oid), '{}')
FROM pg_type t WHERE typtype = 'e'
"""
_HAS_ALL_WRITES = """
SELECT bool_and(pubinsert AND pubupdate AND pubdelete) FROM pg_publication WHERE pubname = ANY (%s)
"""


class Pulse(NamedTuple):
    version: str
    """That of the whole catalog, and of which publications are followed."""
    snapshot: str
    position: int
    retained_bytes: int | None

    def sees(self, xids: list[int]) -> bool:
        """A commit is sent once it is on disk, which is a moment before queries see it."""
        _, limit, running = self.snapshot.split(":")
        hidden, end = {int(each) % 2**32 for each in running.split(",") if each}, int(limit)
        return hidden.isdisjoint(xids) and all((each - end) % 2**32 >= 2**31 for each in xids)


@dataclass(slots=True)
class Feed:
    """A relation that the stream names: a table, or one of its partitions."""

    oid: int
    name: str
    is_partitioned: bool
    columns: list[str]
    """In the order of the stream."""
    filter: str | None


@dataclass(slots=True)
class PublishedTable:
    oid: int
    name: str
    columns: dict[str, int]
    """Each one's `attnum`."""
    has_user_types: bool
    rows_version: str
    """While it is the same, the stream has every change of the rows, in the same columns."""
    definition_version: str
    feeds: list[Feed]
    local_oid: int = 0


@dataclass(slots=True)
class PublishedEnum:
    oid: int
    name: str
    labels: dict[str, str]
    """By OID, in order."""
    local_oid: int = 0


@dataclass(slots=True)
class Layout:
    """Names are quoted, and have their schemas."""

    identity: str = ""
    version: str = ""
    tables: list[PublishedTable] = field(default_factory=list[PublishedTable])
    enums: list[PublishedEnum] = field(default_factory=list[PublishedEnum])
    unpublished: dict[str, int] = field(default_factory=dict[str, int])
    has_all_writes: bool = True
    has_all_rows: bool = True
    left_out: list[tuple[str, str]] = field(default_factory=list[tuple[str, str]])
    """What, and why."""

    def encode(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def decode(text: str) -> "Layout":
        stored = json.loads(text or '{"tables": [], "enums": []}')
        for table in stored["tables"]:
            table["feeds"] = [Feed(**each) for each in table["feeds"]]
        stored["tables"] = [PublishedTable(**each) for each in stored["tables"]]
        stored["enums"] = [PublishedEnum(**each) for each in stored["enums"]]
        return Layout(**stored)


def read_pulse(source: Connection, subscription: Subscription) -> Pulse:
    schemas = "UNION ALL SELECT oid, xmin FROM pg_publication_namespace"
    query = _PULSE.format(schemas=schemas * (source.info.server_version >= 150000))
    found = source.execute(query.encode(), [subscription.slot], prepare=True)
    pulse = Pulse._make(found.fetchall()[0])
    return pulse._replace(version=f"{pulse.version} {subscription.publications}")


def read_layout(source: Connection, subscription: Subscription, identity: str) -> Layout:
    names, version = list(subscription.publications), source.info.server_version
    layout = Layout(identity, read_pulse(source, subscription).version)
    layout.has_all_rows = layout.has_all_writes = ask(source, _HAS_ALL_WRITES, names)[0][0]
    layout.enums = [PublishedEnum(*row) for row in ask(source, _ENUMS)]
    feeds = _feeds(source, names)
    query = _TABLES.format(schemas=_PUBLISHED_SCHEMAS if version >= 150000 else "''")
    for oid, name, is_bare, leaves, columns, rows, definition, is_named in ask(
        source, query, names
    ):
        own = feeds[oid]
        if not own and not (is_bare and (is_named or subscription.owns_publication)):
            layout.unpublished[name] = oid
            continue
        is_whole = len(own) >= leaves or any(each.oid == oid for each in own)
        layout.has_all_rows &= is_whole and not any(each.filter for each in own)
        sent = {it for _, it, *_ in columns or () if all(it in each.columns for each in own)}
        has_all = all(it in sent or is_generated for _, it, is_generated, _ in columns or ())
        kept = [it for it in columns or () if has_all or it[1] in sent]
        numbers = {column: number for number, column, *_ in kept}
        rows += str([(each.oid, len(each.columns)) for each in own])
        has_user_types = any(is_users for *_, is_users in kept)
        table = PublishedTable(oid, name, numbers, has_user_types, rows, definition, own)
        layout.tables.append(table)
    return layout


def _feeds(source: Connection, publications: list[str]) -> defaultdict[int, list[Feed]]:
    """By the OID of the table that they fill."""
    version = source.info.server_version
    query = _FEEDS.format(
        has_generated=version >= 180000, columns=", attnames, rowfilter" * (version >= 150000)
    )
    feeds: defaultdict[int, list[Feed]] = defaultdict(list)
    for root, *fields in ask(source, query, publications, publications):
        feed, own = Feed(*fields), feeds[root]
        if not own or own[-1].oid != feed.oid:
            own.append(feed)
        elif own[-1].columns != feed.columns:
            raise unsupported(f"publishing {feed.name} with different lists of columns")
        else:
            own[-1].filter = own[-1].filter and feed.filter and f"{own[-1].filter} OR {feed.filter}"
    return feeds
