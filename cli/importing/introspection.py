"""What a PostgreSQL database holds, as the statements that would make it again.

The search path is empty while these queries run, so every name comes out with its schema.
"""

from collections.abc import Sequence
from typing import Any, LiteralString, NamedTuple

from ..target import Connection

_OWN = """
WITH schemas AS (
    SELECT oid, quote_ident(nspname) AS name FROM pg_namespace
    WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
      AND (cardinality(%(schemas)s::name[]) = 0 OR nspname = ANY (%(schemas)s::name[]))
), extended AS (
    SELECT classid, objid FROM pg_depend WHERE deptype = 'e'
), relations AS (
    SELECT c.*, c.oid::regclass::text AS name FROM pg_class c JOIN schemas s ON s.oid = relnamespace
    WHERE (c.tableoid, c.oid) NOT IN (TABLE extended)
), tables AS (
    SELECT * FROM relations WHERE relkind IN ('r', 'p') AND NOT relispartition
), columns AS (
    SELECT a.*, t.name AS tablename, quote_ident(attname) AS name,
           pg_get_expr(adbin, adrelid) AS expression
    FROM tables t JOIN pg_attribute a ON attrelid = t.oid AND attnum > 0 AND NOT attisdropped
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
), sequences AS (
    SELECT r.name, pg_sequence_last_value(r.oid) AS last, deptype, c.tablename, c.name AS owner,
           c.attidentity, format_type(seqtypid, NULL) AS type,
           format('INCREMENT %%s MINVALUE %%s MAXVALUE %%s START %%s %%s', seqincrement, seqmin,
                  seqmax, seqstart, CASE WHEN seqcycle THEN 'CYCLE' END) AS options
    FROM relations r JOIN pg_sequence ON seqrelid = r.oid
    LEFT JOIN pg_depend ON (classid, objid) = ('pg_class'::regclass, r.oid)
                       AND deptype IN ('a', 'i') AND refobjsubid > 0
    LEFT JOIN columns c ON (attrelid, attnum) = (refobjid, refobjsubid)
)
"""

SCHEMAS = "SELECT name, 'CREATE SCHEMA IF NOT EXISTS ' || name FROM schemas ORDER BY oid"

BEFORE_TABLES = """
SELECT 'type ' || t.oid::regtype, format('CREATE TYPE %%s AS ENUM (%%s)', t.oid::regtype,
       (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
        FROM pg_enum WHERE enumtypid = t.oid))
FROM pg_type t JOIN schemas s ON s.oid = typnamespace WHERE typtype = 'e'
UNION ALL
SELECT 'sequence ' || name, format('CREATE SEQUENCE %%s AS %%s %%s', name, type, options)
FROM sequences WHERE deptype IS DISTINCT FROM 'i'
"""

AFTER_ROWS = """
SELECT what, statement FROM (
    SELECT 1, format('the default of %%s.%%s', tablename, name),
           format('ALTER TABLE %%s ALTER %%s SET DEFAULT %%s', tablename, name, expression)
    FROM columns WHERE expression IS NOT NULL AND attgenerated = ''
    UNION ALL
    SELECT 2, format('the identity of %%s.%%s', tablename, owner),
           format('ALTER TABLE %%s ALTER %%s ADD GENERATED %%s AS IDENTITY (SEQUENCE NAME %%s %%s)',
                  tablename, owner, CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END,
                  name, options)
    FROM sequences WHERE deptype = 'i' AND owner IS NOT NULL
    UNION ALL
    SELECT 2, 'the owner of ' || name,
           format('ALTER SEQUENCE %%s OWNED BY %%s.%%s', name, tablename, owner)
    FROM sequences WHERE deptype = 'a' AND owner IS NOT NULL
    UNION ALL
    SELECT 3, 'the value of ' || name, format('SELECT setval(%%L, %%s)', name, last)
    FROM sequences WHERE last IS NOT NULL
    UNION ALL
    SELECT CASE contype WHEN 'f' THEN 6 ELSE 4 END, format('constraint %%I on %%s', conname, name),
           format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s',
                  name, conname, pg_get_constraintdef(c.oid))
    FROM tables t JOIN pg_constraint c ON conrelid = t.oid
    WHERE contype NOT IN ('n', 't') AND conparentid = 0
    UNION ALL
    SELECT CASE r.relkind WHEN 'm' THEN 8 ELSE 5 END, 'index ' || indexrelid::regclass,
           replace(pg_get_indexdef(indexrelid), ' ON ONLY ', ' ON ')
    FROM relations r JOIN pg_index ON indrelid = r.oid
    WHERE indisvalid AND NOT relispartition AND NOT EXISTS (
        SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype IN ('p', 'u', 'x'))
    UNION ALL
    SELECT 7, lower(kind) || ' ' || name,
           format('CREATE %%s %%s %%s AS %%s %%s', kind, name,
                  CASE relkind WHEN 'v' THEN 'WITH (' || array_to_string(reloptions, ',') || ')'
                  END,
                  rtrim(pg_get_viewdef(oid), ';'),
                  CASE WHEN NOT relispopulated THEN 'WITH NO DATA' END)
    FROM relations, LATERAL (
        SELECT CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'MATERIALIZED VIEW' END) k (kind)
    WHERE relkind IN ('v', 'm')
    UNION ALL
    SELECT 9, 'the comment on ' || target,
           format('COMMENT ON %%s %%s IS %%L', kind, target, description)
    FROM relations r JOIN pg_description ON (classoid, objoid) = ('pg_class'::regclass, r.oid)
    LEFT JOIN pg_attribute ON (attrelid, attnum) = (r.oid, objsubid),
    LATERAL (SELECT concat_ws('.', name, quote_ident(attname)),
                    CASE WHEN objsubid > 0 THEN 'COLUMN' WHEN relkind = 'v' THEN 'VIEW'
                         WHEN relkind = 'm' THEN 'MATERIALIZED VIEW' ELSE 'TABLE' END
    ) k (target, kind)
    WHERE relkind IN ('r', 'p', 'v', 'm') AND NOT relispartition
) steps (turn, what, statement) ORDER BY turn, what
"""

OUT_OF_SCOPE = """
SELECT 'function ' || p.oid::regprocedure, 'functions are not supported'
FROM pg_proc p JOIN schemas s ON s.oid = pronamespace
WHERE (p.tableoid, p.oid) NOT IN (TABLE extended)
UNION ALL
SELECT format('trigger %%I on %%s', tgname, name), 'triggers are not supported'
FROM pg_trigger JOIN tables t ON t.oid = tgrelid WHERE NOT tgisinternal
UNION ALL
SELECT format('rule %%I on %%s', rulename, name), 'rules are not supported'
FROM pg_rewrite JOIN relations r ON r.oid = ev_class WHERE rulename <> '_RETURN'
UNION ALL
SELECT format('policy %%I on %%s', polname, name), 'policies are not imported'
FROM pg_policy JOIN tables t ON t.oid = polrelid
UNION ALL
SELECT 'extension ' || quote_ident(extname), 'extensions are not supported'
FROM pg_extension WHERE extname <> 'plpgsql'
UNION ALL
SELECT 'foreign table ' || name, 'its rows are on another server' FROM relations WHERE relkind = 'f'
UNION ALL
SELECT 'the partitions of ' || name, 'their rows are in that one table'
FROM tables WHERE relkind = 'p'
UNION ALL
SELECT format('the inheritance of %%s from %%s', name, inhparent::regclass),
       'each table has only its own rows'
FROM tables t JOIN pg_inherits ON inhrelid = t.oid
UNION ALL
SELECT 'domain ' || t.oid::regtype, 'its columns have its base type, without its constraints'
FROM pg_type t JOIN schemas s ON s.oid = typnamespace WHERE typtype = 'd'
UNION ALL
SELECT format('the collation of %%s.%%s', tablename, name), 'text compares by code point'
FROM columns JOIN pg_collation c ON c.oid = attcollation
WHERE collname NOT IN ('default', 'C', 'POSIX', 'ucs_basic', 'pg_c_utf8')
UNION ALL
SELECT 'the collation of the database', 'text compares by code point, so its order may differ'
FROM schemas WHERE 'a' < 'B' GROUP BY ()  HAVING count(*) > 0
UNION ALL
SELECT 'the grants on ' || count(*) || ' relations', 'roles are not imported'
FROM relations WHERE cardinality(relacl) > 1 HAVING count(*) > 0
"""

TABLES = """
SELECT name, relkind = 'p', greatest(reltuples, 0)::bigint FROM tables ORDER BY name
"""

COLUMNS = """
SELECT tablename, name, attnotnull, CASE WHEN attgenerated <> '' THEN expression END, (
    WITH RECURSIVE base (type, modifier, is_array) AS (
        SELECT atttypid, atttypmod, false
        UNION ALL
        SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
               CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END, is_array OR typtype <> 'd'
        FROM base JOIN pg_type t ON t.oid = type
        WHERE typtype = 'd' OR typelem IN (SELECT oid FROM pg_type WHERE typtype = 'd')
    )
    SELECT format_type(type, modifier) || CASE WHEN is_array THEN '[]' ELSE '' END
    FROM base JOIN pg_type t ON t.oid = type
    WHERE typtype <> 'd' AND typelem NOT IN (SELECT oid FROM pg_type WHERE typtype = 'd'))
FROM columns ORDER BY attrelid, attnum
"""


class SourceColumn(NamedTuple):
    table: str
    name: str
    not_null: bool
    generated: str | None
    type: str
    """That of a domain is its base type."""


def ask(source: Connection, query: LiteralString, schemas: Sequence[str]) -> list[Any]:
    return source.execute(_OWN + query, {"schemas": list(schemas)}).fetchall()
