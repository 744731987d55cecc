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
from . import introspection
from .access import Addition
from .client import Connection
from .importing import HAS_PLAIN_FAMILIES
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
          AND attrelid IN (SELECT oid FROM r WHERE relkind IN ('r', 'p', 'v', 'm', 'c'))
    UNION ALL SELECT oid, xmin FROM pg_attrdef WHERE adrelid IN (SELECT oid FROM r)
    UNION ALL SELECT indexrelid, xmin FROM pg_index WHERE indrelid IN (SELECT oid FROM r)
    UNION ALL SELECT inhrelid, xmin FROM pg_inherits WHERE inhrelid IN (SELECT oid FROM r)
    UNION ALL SELECT oid, xmin FROM pg_rewrite WHERE ev_class IN (SELECT oid FROM r)
    UNION ALL SELECT oid, xmin FROM pg_constraint
        WHERE oid >= 16384 AND connamespace IN (SELECT oid FROM n)
    UNION ALL SELECT oid, xmin FROM pg_type WHERE oid >= 16384 AND typtype NOT IN ('b', 'c')
    UNION ALL SELECT objoid, xmin FROM pg_description WHERE objoid >= 16384
    UNION ALL SELECT oid, xmin FROM pg_proc
        WHERE oid >= 16384 AND pronamespace IN (SELECT oid FROM n)
    UNION ALL SELECT oid, xmin FROM pg_enum
    UNION ALL SELECT oid, xmin FROM pg_policy
    UNION ALL SELECT oid, xmin FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM r)
    UNION ALL SELECT oid, xmin FROM pg_collation WHERE oid >= 16384
    UNION ALL SELECT oid, xmin FROM pg_extension
    UNION ALL SELECT member, xmin FROM pg_auth_members
    UNION ALL SELECT hashtext((rolname, rolsuper, rolinherit, rolbypassrls)::text)::oid, '0'
        FROM pg_roles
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
_UNUSUAL_FAMILIES = """
SELECT pg_partition_root(partrelid)::oid::int8 FROM pg_partitioned_table
WHERE %s OR EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = ('pg_class'::regclass, partrelid)
                    AND refclassid = 'pg_proc'::regclass)
"""
"""Each becomes one table. A key that calls a function would have the follower run it."""
_TABLES = """
SELECT t.oid::int8, t.oid::regclass::text, root::int8, relkind = 'p',
       (SELECT count(*) FROM pg_partition_tree(t.oid) WHERE isleaf),
       (SELECT coalesce(json_agg(json_build_array(
                   quote_ident(attname), attnum, atttypid::int8, attgenerated <> '',
                   (atttypmod, attcollation, d.xmin)::text, array_to_string(attmissingval, '')
               ) ORDER BY attnum), '[]')
        FROM pg_attribute LEFT JOIN pg_attrdef d
          ON (adrelid, adnum) = (attrelid, attnum) AND attgenerated <> ''
        WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped),
       relnatts,
       md5(concat(t.oid = ANY (flat),
           ARRAY(SELECT (inhrelid, xmin) FROM pg_inherits WHERE inhrelid = ANY (family)
                 AND (relispartition OR relkind = 'p') ORDER BY inhrelid),
           ARRAY(SELECT oid FROM pg_publication_rel
                 WHERE prrelid = ANY (family) AND prpubid = ANY (publications) ORDER BY oid),
           ARRAY(SELECT (oid, xmin) FROM pg_publication WHERE oid = ANY (publications) ORDER BY 1),
           {schemas})),
       md5(ARRAY(SELECT relfilenode FROM pg_class WHERE oid = ANY (family) ORDER BY oid)::text),
       -- A table that a publication names cannot be made unlogged.
       CASE WHEN relkind = 'r' AND EXISTS (
           SELECT FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
           WHERE prrelid = t.oid AND prpubid = ANY (publications)
             AND pubtruncate AND NOT (pubviaroot AND relispartition)
       ) THEN md5(attributes) END,
       md5(concat(t.oid::regclass, relfilenode, attributes,
           ARRAY(SELECT xmin FROM pg_attrdef WHERE adrelid = t.oid ORDER BY adnum),
           ARRAY(SELECT (xmin, indexrelid::regclass) FROM pg_index WHERE indrelid = t.oid
                 ORDER BY indexrelid),
           ARRAY(SELECT xmin FROM pg_constraint WHERE conrelid = t.oid ORDER BY oid))),
       EXISTS (SELECT FROM pg_publication WHERE oid = ANY (publications) AND puballtables)
       OR EXISTS (SELECT FROM pg_publication_rel
                  WHERE prrelid = t.oid AND prpubid = ANY (publications))
FROM pg_class t JOIN pg_namespace n ON n.oid = relnamespace,
     (SELECT ARRAY(SELECT oid FROM pg_publication WHERE pubname = ANY (%s)), %s::oid[])
         p (publications, flat),
     LATERAL (SELECT
         coalesce(pg_partition_root(t.oid)::oid, t.oid),
         t.oid || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(t.oid) UNION
                        SELECT relid::oid FROM pg_partition_tree(t.oid) WHERE t.oid = ANY (flat)),
         ARRAY(SELECT xmin FROM pg_attribute WHERE attrelid = t.oid ORDER BY attnum)::text
     ) f (root, family, attributes)
WHERE relkind IN ('r', 'p') AND NOT (relispartition AND root = ANY (flat))
  AND nspname !~ '^pg_' AND nspname <> 'information_schema'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (t.tableoid, t.oid, 'e'))
ORDER BY relispartition, 2
"""
_PUBLISHED_SCHEMAS = """
ARRAY(SELECT (s.oid, c.xmin) FROM pg_publication_namespace s JOIN pg_class c
      ON c.oid = ANY (family) AND pnnspid = c.relnamespace AND pnpubid = ANY (publications)
      ORDER BY s.oid, c.oid)
"""
_TYPES = """
SELECT t.oid::int8, t.oid::regtype::text, typarray::int8, shape,
       (parts || typbasetype || (SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid))::int8[],
       (SELECT coalesce(json_object_agg(oid, enumlabel ORDER BY enumsortorder), '{}')
        FROM pg_enum WHERE enumtypid = t.oid),
       ARRAY(SELECT xmin FROM pg_constraint WHERE contypid = t.oid ORDER BY oid)::text || t.xmin
FROM pg_type t LEFT JOIN pg_class c ON c.oid = typrelid, LATERAL (
    SELECT array_agg((attnum, attname, atttypid, atttypmod, attcollation) ORDER BY attnum)::text,
           array_agg(atttypid)
    FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0) a (shape, parts)
WHERE t.oid >= 16384 AND typtype IN ('e', 'd', 'r', 'c')
  AND (typtype <> 'c' OR relkind = 'c' OR t.oid IN (SELECT atttypid FROM pg_attribute)
       OR typarray IN (SELECT atttypid FROM pg_attribute))
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (t.tableoid, t.oid, 'e'))
ORDER BY t.oid
"""
_COLLATIONS = """
SELECT format('%s.%I', collnamespace::regnamespace, collname), oid::int8 FROM pg_collation
WHERE oid >= 16384 AND collnamespace <> 'pg_catalog'::regnamespace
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


class PublishedColumn(NamedTuple):
    name: str
    number: int
    type_oid: int
    is_generated: bool
    version: str
    missing: str | None
    """Its value in the rows that are older than it."""


@dataclass(slots=True)
class PublishedTable:
    oid: int
    name: str
    columns: list[PublishedColumn]
    last_number: int
    """Dropped and unpublished columns count."""
    stream_version: str
    """While it is the same, the table has been published all along, in the same way."""
    file_version: str
    """TRUNCATE and every rewrite change it."""
    values_version: str | None
    """If it has one, every rewrite that the stream would miss changes it."""
    definition_version: str
    feeds: list[Feed]
    is_flat: bool
    """It is partitioned, and here it is one table."""
    local_oid: int = 0

    def continues(self, old: "PublishedTable") -> bool:
        """Whether the stream can make its rows of those of `old`.

        The stream does not number its columns. So they can be told only if all that came or went
        since have come, or all have gone.
        """
        has_same_values = self.file_version == old.file_version or (
            self.values_version is not None and self.values_version == old.values_version
        )
        if not has_same_values or (self.oid, self.stream_version) != (old.oid, old.stream_version):
            return False
        had, has = (
            {it.number: (it.type_oid, it.is_generated, it.version) for it in each.columns}
            for each in (old, self)
        )
        added = range(old.last_number + 1, self.last_number + 1)
        if had == has and not added:
            return True
        if [each.oid for each in self.feeds] != [self.oid] or self.is_flat:
            return False
        if not added:
            return has.items() < had.items()
        plain = [it.number for it in self.columns[len(had) :] if not it.is_generated]
        return had.items() < has.items() and plain == list(added)


@dataclass(slots=True)
class PublishedType:
    oid: int
    name: str
    array_oid: int
    shape: str | None
    """The attributes of a composite type."""
    parts: list[int | None]
    """The OIDs of the types that it is made of."""
    labels: dict[str, str]
    """Those of an enum, by OID and in order."""
    rules_version: str
    """That of a domain's default and constraints."""
    local_oid: int = 0


@dataclass(slots=True)
class PublishedSchema:
    """Names are quoted, and have their schemas."""

    identity: str = ""
    version: str = ""
    tables: list[PublishedTable] = field(default_factory=list[PublishedTable])
    types: list[PublishedType] = field(default_factory=list[PublishedType])
    collations: dict[str, int] = field(default_factory=dict[str, int])
    additions: list[Addition] = field(default_factory=list[Addition])
    unpublished: dict[str, int] = field(default_factory=dict[str, int])
    has_all_writes: bool = True
    has_all_rows: bool = True
    left_out: list[tuple[str, str]] = field(default_factory=list[tuple[str, str]])
    """What, and why."""

    def encode(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def decode(text: str) -> "PublishedSchema":
        stored = json.loads(text or PublishedSchema().encode())
        for table in stored["tables"]:
            table["feeds"] = [Feed(**each) for each in table["feeds"]]
            table["columns"] = [PublishedColumn(*each) for each in table["columns"]]
        kinds = {"tables": PublishedTable, "types": PublishedType, "additions": Addition}
        for name, kind in kinds.items():
            stored[name] = [kind(**each) for each in stored[name]]
        return PublishedSchema(**stored)


def read_pulse(source: Connection, subscription: Subscription) -> Pulse:
    schemas = "UNION ALL SELECT oid, xmin FROM pg_publication_namespace"
    query = _PULSE.format(schemas=schemas * (source.info.server_version >= 150000))
    found = source.execute(query.encode(), [subscription.slot], prepare=True)
    pulse = Pulse._make(found.fetchall()[0])
    return pulse._replace(version=f"{pulse.version} {subscription.publications}")


def read_layout(source: Connection, subscription: Subscription, identity: str) -> PublishedSchema:
    names, version = list(subscription.publications), source.info.server_version
    layout = PublishedSchema(identity, read_pulse(source, subscription).version)
    layout.has_all_rows = layout.has_all_writes = ask(source, _HAS_ALL_WRITES, names)[0][0]
    layout.types = [PublishedType(*row) for row in ask(source, _TYPES)]
    layout.collations = dict(ask(source, _COLLATIONS))
    families = _feeds(source, names)
    is_unusual = not introspection.ask(source, HAS_PLAIN_FAMILIES, ())
    flat = {root for (root,) in ask(source, _UNUSUAL_FAMILIES, is_unusual)}
    # The stream of a table that is published through its root does not name the partitions.
    flat |= {root for root, feeds in families.items() if any(it.is_partitioned for it in feeds)}
    by_oid = {feed.oid: feed for feeds in families.values() for feed in feeds}
    query = _TABLES.format(schemas=_PUBLISHED_SCHEMAS if version >= 150000 else "''")
    roots: set[int] = set()
    for oid, name, root, is_partitioned, leaves, found, last, *versions, is_named in ask(
        source, query, names, list(flat)
    ):
        feeds = families[root]
        is_bare = is_partitioned and not leaves and (is_named or subscription.owns_publication)
        if oid == root and (feeds or is_bare):
            roots.add(oid)
            is_whole = len(feeds) >= leaves or any(each.oid == oid for each in feeds)
            layout.has_all_rows &= is_whole and not any(each.filter for each in feeds)
        if root not in roots or not (is_partitioned or oid in by_oid):
            if oid == root or root in roots:
                layout.unpublished[name] = oid
            continue
        columns = [PublishedColumn(*each) for each in found]
        sent = [it for it in columns if all(it.name in each.columns for each in feeds)]
        has_all = all(it in sent or it.is_generated for it in columns)
        own = feeds if oid in flat else [] if is_partitioned else [by_oid[oid]]
        stream, file, values, definition = versions
        stream += str([each.oid for each in own])
        facts = columns if has_all else sent, last, stream, file, values, definition
        layout.tables.append(PublishedTable(oid, name, *facts, own, oid in flat))
    return layout


def _feeds(source: Connection, publications: list[str]) -> defaultdict[int, list[Feed]]:
    """By the OID of their table, or of the root of its partitions."""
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
