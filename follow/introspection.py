"""What a PostgreSQL database holds, as the statements that would make it again.

The search path is empty while these queries run, so every name comes out with its schema.
"""

from collections.abc import Sequence
from typing import Any, LiteralString, NamedTuple

from .client import Connection

_OWN = """
WITH RECURSIVE schemas AS (
    SELECT oid, quote_ident(nspname) AS name FROM pg_namespace
    WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
      AND (cardinality(%(schemas)s::name[]) = 0 OR nspname = ANY (%(schemas)s::name[]))
), extended AS (
    SELECT classid, objid FROM pg_depend WHERE deptype = 'e'
       OR (deptype = 'i' AND classid = 'pg_proc'::regclass)
), relations AS (
    SELECT c.*, c.oid::regclass::text AS name FROM pg_class c JOIN schemas s ON s.oid = relnamespace
    WHERE (c.tableoid, c.oid) NOT IN (TABLE extended)
      AND (relkind NOT IN ('r', 'p') OR coalesce(c.oid = ANY (%(tables)s::oid[]), true))
), tables AS (
    -- A partition is a table of its own only if no table above it is copied.
    SELECT * FROM relations r WHERE relkind IN ('r', 'p') AND (%(families)s OR NOT EXISTS (
        SELECT FROM pg_partition_ancestors(r.oid) a JOIN relations above ON above.oid = a.relid
        WHERE a.relid <> r.oid))
), columns AS (
    SELECT a.*, t.name AS tablename, t.relkind, t.reltype, quote_ident(attname) AS name,
           coalesce(pg_get_expr(adbin, adrelid), pg_get_expr(typdefaultbin, 0)) AS expression,
           coalesce(adbin, typdefaultbin)::text AS tree
    FROM (TABLE tables UNION ALL SELECT * FROM relations WHERE relkind = 'm') t
    JOIN pg_attribute a ON attrelid = t.oid AND attnum > 0 AND NOT attisdropped
    JOIN pg_type ON pg_type.oid = atttypid
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
), layers (attrelid, attnum, type, modifier, is_array) AS (
    -- Each column's type, then what that is a domain over, down to the base type.
    SELECT attrelid, attnum, atttypid, atttypmod, false FROM columns
    UNION ALL
    SELECT attrelid, attnum, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
           CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END, is_array OR typtype <> 'd'
    FROM layers JOIN pg_type t ON t.oid = type
    WHERE typtype = 'd' OR typelem IN (SELECT oid FROM pg_type WHERE typtype = 'd')
), enums AS (
    SELECT * FROM pg_type WHERE typtype = 'e' AND (
        typnamespace IN (SELECT oid FROM schemas)
        OR oid IN (SELECT type FROM layers) OR typarray IN (SELECT type FROM layers))
), collations AS (
    SELECT c.*, format('%%s.%%I', collnamespace::regnamespace, collname) AS name FROM pg_collation c
), own_collations AS (
    SELECT * FROM collations WHERE oid >= 16384 AND collnamespace <> 'pg_catalog'::regnamespace
       AND (collnamespace IN (SELECT oid FROM schemas) OR oid IN (SELECT attcollation FROM columns))
), sequences AS (
    SELECT r.oid, r.name, deptype, c.tablename, c.name AS owner,
           c.attidentity, format_type(seqtypid, NULL) AS type,
           format('INCREMENT %%s MINVALUE %%s MAXVALUE %%s START %%s CACHE %%s %%s', seqincrement,
                  seqmin, seqmax, seqstart, seqcache,
                  CASE WHEN seqcycle THEN 'CYCLE' ELSE 'NO CYCLE' END) AS options
    FROM relations r JOIN pg_sequence ON seqrelid = r.oid
    LEFT JOIN pg_depend ON (classid, objid) = ('pg_class'::regclass, r.oid)
                       AND deptype IN ('a', 'i') AND refobjsubid > 0
    LEFT JOIN columns c ON (attrelid, attnum) = (refobjid, refobjsubid)
    WHERE deptype IS NULL OR refobjid IN (SELECT oid FROM relations)
), late_keys AS (
    -- A partitioned table has no rows to refer to until its partitions are attached.
    SELECT c.* FROM pg_constraint c JOIN pg_partitioned_table ON partrelid = confrelid
    WHERE %(families)s
), indexes AS (
    SELECT indrelid, 'index ' || indexrelid::regclass AS what,
           replace(pg_get_indexdef(indexrelid), ' ON ONLY ', ' ON ') AS statement,
           CASE WHEN indisunique THEN concat(indexprs, ' ', indpred) END AS tree
    FROM pg_index WHERE indisvalid AND NOT EXISTS (
        SELECT FROM pg_constraint WHERE conindid = indexrelid AND contype IN ('p', 'u', 'x'))
)
"""

SCHEMAS = "SELECT name FROM schemas ORDER BY oid"

BEFORE_TABLES = """
SELECT what, statement, NULL FROM (
    SELECT 1, 'schema ' || oid::regnamespace, 'CREATE SCHEMA IF NOT EXISTS ' || oid::regnamespace
    FROM (SELECT typnamespace FROM enums UNION SELECT collnamespace FROM own_collations) s (oid)
    UNION ALL
    SELECT 2, 'collation ' || name, format('CREATE COLLATION %%s (%%s)', name, concat_ws(', ',
           'provider = ' || CASE collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin'
                                              ELSE 'libc' END,
           CASE collprovider WHEN 'c'
                THEN format('lc_collate = %%L, lc_ctype = %%L', collcollate, collctype)
                ELSE 'locale = ' || quote_literal(
                    coalesce(j ->> 'colllocale', j ->> 'colliculocale', collcollate)) END,
           'rules = ' || quote_literal(j ->> 'collicurules'),
           'deterministic = ' || collisdeterministic))
    FROM own_collations c, to_jsonb(c) j
    UNION ALL
    SELECT 2, 'type ' || t.oid::regtype, format('CREATE TYPE %%s AS ENUM (%%s)', t.oid::regtype,
           (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)
            FROM pg_enum WHERE enumtypid = t.oid))
    FROM enums t
    UNION ALL
    SELECT 3, 'sequence ' || name, format('CREATE SEQUENCE %%s AS %%s %%s', name, type, options)
    FROM sequences WHERE deptype IS DISTINCT FROM 'i'
) steps (turn, what, statement) ORDER BY turn, what
"""

AFTER_ROWS = """
SELECT what, statement, tree FROM (
    SELECT 1, format('the default of %%s.%%s', tablename, name),
           format('ALTER TABLE %%s ALTER %%s SET DEFAULT %%s', tablename, name, expression), tree
    FROM columns WHERE atthasdef AND attgenerated = '' AND relkind <> 'm'
    UNION ALL
    SELECT 2, format('the identity of %%s.%%s', tablename, owner),
           format('ALTER TABLE %%s ALTER %%s ADD GENERATED %%s AS IDENTITY (SEQUENCE NAME %%s %%s)',
                  tablename, owner, CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END,
                  name, options), NULL
    FROM sequences WHERE deptype = 'i' AND owner IS NOT NULL
    UNION ALL
    SELECT 2, 'the owner of ' || name,
           format('ALTER SEQUENCE %%s OWNED BY %%s.%%s', name, tablename, owner), NULL
    FROM sequences WHERE deptype = 'a' AND owner IS NOT NULL
    UNION ALL
    SELECT CASE contype WHEN 'f' THEN 6 ELSE 4 END, format('constraint %%I on %%s', conname, name),
           format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s',
                  name, conname, pg_get_constraintdef(c.oid)), conbin::text
    FROM tables t JOIN pg_constraint c ON conrelid = t.oid
    -- A foreign key has a child for each partition of the table that it refers to.
    WHERE contype <> 't' AND (contype <> 'n' OR NOT convalidated)
      AND c.oid NOT IN (SELECT oid FROM late_keys)
      AND NOT EXISTS (SELECT FROM pg_constraint WHERE (oid, conrelid) = (c.conparentid, t.oid))
    UNION ALL
    SELECT 5, what, statement, tree FROM indexes WHERE indrelid IN (SELECT oid FROM tables)
) steps (turn, what, statement, tree) ORDER BY turn, what
"""

DOMAIN_RULES = """
SELECT tablename, name,
       format('the default of domain %%s on %%s.%%s', atttypid::regtype, tablename, name),
       format('ALTER TABLE %%s ALTER %%s SET DEFAULT %%s', tablename, name, expression), tree
FROM columns WHERE NOT atthasdef AND expression IS NOT NULL AND relkind <> 'm'
UNION ALL
SELECT tablename, name,
       format('the NOT NULL of domain %%s on %%s.%%s', type::regtype, tablename, name),
       format('ALTER TABLE %%s ALTER %%s SET NOT NULL', tablename, name), NULL
FROM columns JOIN layers USING (attrelid, attnum) JOIN pg_type t ON t.oid = type
WHERE typnotnull AND NOT is_array AND relkind <> 'm'
"""

DOMAIN_CHECKS = """
SELECT tablename, name, type::regtype::text, is_array, atttypid::int8,
       pg_get_expr(conbin, 0), conbin::text
FROM columns JOIN layers USING (attrelid, attnum) JOIN pg_constraint ON contypid = type
WHERE contype = 'c' AND relkind <> 'm' ORDER BY attrelid, attnum, conname
"""

VIEWS = """
SELECT name, relkind = 'm', relispopulated,
       format('CREATE %%s %%s %%s AS %%s %%s',
              CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'MATERIALIZED VIEW' END, name,
              CASE relkind WHEN 'v' THEN 'WITH (' || array_to_string(reloptions, ',') || ')' END,
              rtrim(pg_get_viewdef(r.oid), ';'), CASE relkind WHEN 'm' THEN 'WITH NO DATA' END),
       ev_action::text, greatest(reltuples, 0)::bigint
FROM relations r JOIN pg_rewrite ON (ev_class, rulename) = (r.oid, '_RETURN') ORDER BY r.oid
"""

AFTER_VIEWS = """
SELECT format('constraint %%I on %%s', conname, name),
       format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', name, conname, pg_get_constraintdef(c.oid)),
       NULL
FROM late_keys c JOIN tables t ON t.oid = conrelid WHERE conparentid = 0
UNION ALL
SELECT what, statement, tree FROM indexes
WHERE indrelid IN (SELECT oid FROM relations WHERE relkind = 'm')
UNION ALL
SELECT format('the default of %%s.%%I', name, attname),
       format('ALTER VIEW %%s ALTER %%I SET DEFAULT %%s', name, attname,
              pg_get_expr(adbin, adrelid)), adbin::text
FROM relations r JOIN pg_attrdef ON adrelid = r.oid
JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE relkind = 'v'
UNION ALL
SELECT 'the comment on ' || target, format('COMMENT ON %%s %%s IS %%L', kind, target, description),
       NULL
FROM relations r JOIN pg_description ON (classoid, objoid) = ('pg_class'::regclass, r.oid)
LEFT JOIN pg_attribute ON (attrelid, attnum) = (r.oid, objsubid),
LATERAL (SELECT concat_ws('.', name, quote_ident(attname)),
                CASE WHEN objsubid > 0 THEN 'COLUMN' WHEN relkind = 'v' THEN 'VIEW'
                     WHEN relkind = 'm' THEN 'MATERIALIZED VIEW' ELSE 'TABLE' END
) k (target, kind)
WHERE relkind IN ('v', 'm') OR r.oid IN (SELECT oid FROM tables)
"""

SEQUENCES = """
SELECT name, has_sequence_privilege(oid, 'SELECT'),
       CASE WHEN has_sequence_privilege(oid, 'USAGE') THEN pg_sequence_last_value(oid) END
FROM sequences WHERE deptype IS DISTINCT FROM 'i' OR owner IS NOT NULL ORDER BY name
"""

OUT_OF_SCOPE = """
SELECT format('rule %%I on %%s', rulename, name), 'rules are not supported'
FROM pg_rewrite JOIN relations r ON r.oid = ev_class WHERE rulename <> '_RETURN'
UNION ALL
SELECT 'foreign table ' || name, 'its rows are on another server' FROM relations WHERE relkind = 'f'
UNION ALL
SELECT 'the partitions of ' || name, 'their rows are in that one table'
FROM tables WHERE relkind = 'p' AND NOT %(families)s
UNION ALL
SELECT format('the link of %%s to its parent %%s', name, inhparent::regclass),
       'it is a table of its own'
FROM tables t JOIN pg_inherits ON inhrelid = t.oid WHERE NOT %(families)s
UNION ALL
SELECT pg_describe_object(tableoid, oid, 0), 'Howdah has only its own'
FROM (
    SELECT tableoid, oid, oprnamespace FROM pg_operator
    UNION ALL SELECT tableoid, oid, cfgnamespace FROM pg_ts_config
    UNION ALL SELECT tableoid, oid, dictnamespace FROM pg_ts_dict
    UNION ALL SELECT c.tableoid, c.oid, typnamespace
        FROM pg_cast c JOIN pg_type t ON t.oid = greatest(castsource, casttarget)
) o (tableoid, oid, schema)
WHERE oid >= 16384 AND NOT EXISTS (
    SELECT FROM pg_depend WHERE (classid, objid) = (o.tableoid, o.oid) AND deptype IN ('e', 'i'))
  AND (schema IN (SELECT oid FROM schemas) OR schema = 'pg_catalog'::regnamespace)
UNION ALL
SELECT 'large objects (' || count(*) || ')', 'their OIDs are copied, but not their contents'
FROM pg_largeobject_metadata HAVING count(*) > 0
"""

FUNCTIONS = """
SELECT 'function ' || p.oid::regprocedure,
       CASE WHEN prokind <> 'a' THEN pg_get_functiondef(p.oid) ELSE (
           SELECT format('CREATE AGGREGATE %%s (%%s) (%%s)', p.oid::regproc,
                         coalesce(nullif(pg_get_function_arguments(p.oid), ''), '*'),
                         concat_ws(', ', 'SFUNC = ' || aggtransfn,
                             'STYPE = ' || aggtranstype::regtype,
                                   'FINALFUNC = ' || nullif(aggfinalfn::oid, 0)::regproc,
                                   CASE WHEN aggfinalextra THEN 'FINALFUNC_EXTRA' END,
                                   'INITCOND = ' || quote_literal(agginitval)))
           FROM pg_aggregate WHERE aggfnoid = p.oid) END,
       to_jsonb(p) ->> 'prosqlbody'
FROM pg_proc p JOIN schemas s ON s.oid = pronamespace
WHERE (p.tableoid, p.oid) NOT IN (TABLE extended) ORDER BY p.oid
"""

TABLE_NAMES = "SELECT name FROM tables ORDER BY name"

TABLES = """
SELECT oid::int8, name, relkind = 'p' AND NOT %(families)s, greatest(reltuples, 0)::bigint,
       CASE WHEN relkind = 'r' AND NOT %(families)s AND oid IN (SELECT inhparent FROM pg_inherits)
            THEN quote_ident('only_' || relname) END
FROM tables ORDER BY name
"""

COLUMNS = """
SELECT tablename, name, attnotnull AND coalesce(convalidated, true),
       CASE WHEN attgenerated <> '' THEN expression END, tree,
       format_type(type, modifier) || CASE WHEN is_array THEN '[]' ELSE '' END,
       atttypid::int8, reltype::int8,
       (SELECT c.name FROM collations c, pg_type own
        WHERE (c.oid, own.oid) = (attcollation, atttypid)
          AND (attcollation <> t.typcollation OR attcollation <> own.typcollation)),
       attgenerated = 'v', quote_ident(conname)
FROM columns JOIN layers USING (attrelid, attnum) JOIN pg_type t ON t.oid = type
LEFT JOIN pg_constraint ON (conrelid, contype, conkey[1]) = (attrelid, 'n', attnum)
WHERE typtype <> 'd' AND typelem NOT IN (SELECT oid FROM pg_type WHERE typtype = 'd')
ORDER BY attrelid, attnum
"""


class SchemaStep(NamedTuple):
    what: str
    statement: str
    tree: str | None = None
    """PostgreSQL's stored form of the SQL in it."""


class SourceTable(NamedTuple):
    oid: int
    name: str
    is_partitioned: bool
    estimated_rows: int
    name_without_children: str | None
    """Set if other tables inherit from it."""


class SourceView(NamedTuple):
    name: str
    is_materialized: bool
    is_populated: bool
    statement: str
    tree: str
    estimated_rows: int


class SourceColumn(NamedTuple):
    table: str
    name: str
    not_null: bool
    generated: str | None
    tree: str | None
    type: str
    """That of a domain is its base type."""
    type_oid: int
    row_type_oid: int
    collation: str | None
    """Unless it is that of both its type and the base of that."""
    is_virtual: bool
    not_null_name: str | None


def ask(
    source: Connection,
    query: LiteralString,
    schemas: Sequence[str],
    *,
    families: bool = False,
    tables: list[int] | None = None,
) -> list[Any]:
    """With `families`, each partition is a table, and a parent keeps its name.

    If the OIDs of `tables` are given, it sees no others.
    """
    parameters = {"schemas": list(schemas), "families": families, "tables": tables}
    return source.execute(_OWN + query, parameters).fetchall()
