"""An import: the first copy, with the types, functions, triggers, policies and grants around it."""

from functools import cached_property
from itertools import starmap
from typing import Any, LiteralString

from . import introspection
from .client import set_locally
from .first_copy import DatabaseCopy
from .introspection import SchemaStep

_HAS_FAMILIES = """
SELECT WHERE cardinality(%(schemas)s::name[]) = 0
AND NOT EXISTS (SELECT FROM pg_inherits JOIN pg_class c ON c.oid IN (inhrelid, inhparent)
                WHERE relkind = 'f' OR inhdetachpending OR relpersistence = 't')
AND NOT EXISTS (
    SELECT FROM pg_partitioned_table, unnest(partclass::oid[]) class
    JOIN pg_opclass c ON c.oid = class
    WHERE NOT opcdefault OR opcintype <> ALL (
        '{int2,int4,int8,date,timestamp,timestamptz,text,bpchar,uuid}'::regtype[] ||
        CASE WHEN partstrat <> 'h' THEN '{bool,numeric,float8,anyenum}'::regtype[] END))
"""
"""Has a row if every partition and child can be brought as what it is."""
HAS_PLAIN_FAMILIES = f"""{_HAS_FAMILIES}
AND NOT EXISTS (SELECT FROM pg_constraint JOIN pg_partitioned_table ON partrelid = confrelid)
"""
"""The same for a follower, which detaches partitions while foreign keys are there."""

_EXTENSIONS = """
SELECT 'extension ' || quote_ident(extname),
       CASE WHEN extnamespace <> 'pg_catalog'::regnamespace
            THEN format('CREATE SCHEMA IF NOT EXISTS %%s; ', extnamespace::regnamespace) ELSE '' END
       || format('CREATE EXTENSION IF NOT EXISTS %%I SCHEMA %%s', extname,
           extnamespace::regnamespace)
FROM pg_extension WHERE extname <> 'plpgsql' ORDER BY oid
"""

_TYPES = """
SELECT 'domain ' || t.oid::regtype,
       concat_ws('; ', concat_ws(' ', 'CREATE DOMAIN', t.oid::regtype, format_type(typbasetype,
           typtypmod),
                   (SELECT 'COLLATE ' || typcollation::regcollation WHERE typcollation NOT IN (0,
                       100)),
                   'DEFAULT ' || pg_get_expr(typdefaultbin, 0), CASE WHEN typnotnull
                       THEN 'NOT NULL' END),
                 checks),
       concat(typdefaultbin, ' ', trees)
FROM pg_type t JOIN schemas s ON s.oid = typnamespace, LATERAL (
    SELECT string_agg(format('ALTER DOMAIN %%s ADD CONSTRAINT %%I %%s', t.oid::regtype, conname,
                             pg_get_constraintdef(oid)), '; '), string_agg(conbin::text, ' ')
    FROM pg_constraint WHERE contypid = t.oid AND contype = 'c') c (checks, trees)
WHERE typtype = 'd' AND (t.tableoid, t.oid) NOT IN (TABLE extended)
UNION ALL
SELECT 'type ' || name, format('CREATE TYPE %%s AS (%%s)', name, (
    SELECT string_agg(concat_ws(' ', quote_ident(attname), format_type(atttypid, atttypmod),
        (SELECT 'COLLATE ' || attcollation::regcollation WHERE attcollation NOT IN (0, 100))),
        ', ' ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = r.oid AND attnum > 0 AND NOT attisdropped)), NULL
FROM relations r WHERE relkind = 'c'
UNION ALL
SELECT 'type ' || t.oid::regtype, format('CREATE TYPE %%s AS RANGE (%%s)', t.oid::regtype,
       concat_ws(', ', 'subtype = ' || rngsubtype::regtype,
                 'multirange_type_name = ' || (to_jsonb(r) ->> 'rngmultitypid')::oid::regtype,
                 (SELECT 'collation = ' || name FROM collations WHERE oid = rngcollation),
                 (SELECT 'subtype_opclass = ' || opcname FROM pg_opclass
                  WHERE oid = rngsubopc AND NOT opcdefault),
                 'canonical = ' || nullif(rngcanonical::oid, 0)::regproc)), NULL
FROM pg_range r JOIN pg_type t ON t.oid = rngtypid JOIN schemas s ON s.oid = typnamespace
WHERE (t.tableoid, t.oid) NOT IN (TABLE extended)
"""

_DOMAIN_COLUMNS = """
SELECT tablename, name, atttypid::regtype::text FROM columns
WHERE atttypid IN (SELECT unnest(ARRAY[oid, typarray]) FROM pg_type WHERE typtype = 'd')
AND relkind <> 'm' AND NOT EXISTS (
    SELECT FROM layers l JOIN pg_constraint ON contypid = l.type
    WHERE (l.attrelid, l.attnum) = (columns.attrelid, columns.attnum) AND NOT convalidated)
"""
"""A NOT VALID check would refuse rows that the source has."""

_PARTITION_KEYS = """
SELECT name, 'PARTITION BY ' || pg_get_partkeydef(oid) FROM tables
WHERE relkind = 'p' AND %(families)s
"""

_LINKS = """
SELECT CASE WHEN relispartition
       THEN format('ALTER TABLE %%s ATTACH PARTITION %%s %%s', inhparent::regclass, name,
                   pg_get_expr(relpartbound, t.oid))
       ELSE format('ALTER TABLE %%s INHERIT %%s', name, inhparent::regclass) END
FROM tables t JOIN pg_inherits ON inhrelid = t.oid
WHERE %(families)s AND inhparent IN (SELECT oid FROM tables) ORDER BY t.oid, inhseqno
"""

_TRIGGERS = """
SELECT format('trigger %%I on %%s', tgname, name),
       pg_get_triggerdef(g.oid) || CASE tgenabled WHEN 'O' THEN '' ELSE format(
           '; ALTER TABLE %%s %%s TRIGGER %%I', name, CASE tgenabled WHEN 'D' THEN 'DISABLE'
           WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE ALWAYS' END, tgname) END, tgqual::text
FROM pg_trigger g JOIN relations r ON r.oid = tgrelid
WHERE NOT tgisinternal AND tgparentid = 0 AND (relkind = 'v' OR r.oid IN (SELECT oid FROM tables))
"""

_OWNED = """
, owned (kind, name, owner, acl, relkind) AS (
    SELECT CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END, name, relowner, relacl, relkind
    FROM relations WHERE relkind IN ('v', 'm', 'S') OR oid IN (SELECT oid FROM tables)
    UNION ALL
    SELECT 'ROUTINE', p.oid::regprocedure::text, proowner, proacl, 'f'
    FROM pg_proc p JOIN schemas s ON s.oid = pronamespace
    WHERE (p.tableoid, p.oid) NOT IN (TABLE extended)
    UNION ALL
    SELECT 'SCHEMA', name, nspowner, nspacl, 'n' FROM schemas JOIN pg_namespace USING (oid)
), grants AS (
    SELECT kind, name, NULL AS col, a.* FROM owned, aclexplode(acl) a WHERE grantee <> owner
    UNION ALL
    SELECT 'TABLE', r.name, quote_ident(attname), a.*
    FROM relations r JOIN pg_attribute ON attrelid = r.oid AND NOT attisdropped,
        aclexplode(attacl) a
), named (oid) AS (
    SELECT owner FROM owned UNION SELECT grantee FROM grants
    UNION SELECT unnest(polroles) FROM pg_policy WHERE polrelid IN (SELECT oid FROM tables)
    UNION SELECT member FROM pg_auth_members JOIN named ON named.oid = roleid
), roles AS (
    SELECT r.*, quote_ident(rolname) AS name FROM pg_roles r JOIN named USING (oid)
)
"""

_ROLES = (
    _OWNED
    + """
SELECT rolname::text, format('CREATE ROLE %%s NOLOGIN %%s %%s', name,
       CASE WHEN rolbypassrls THEN 'BYPASSRLS' END, CASE WHEN NOT rolinherit THEN 'NOINHERIT' END)
FROM roles ORDER BY oid
"""
)
_MEMBERSHIPS = (
    _OWNED
    + """
SELECT r.rolname::text, m.rolname::text,
       format('GRANT %%s TO %%s WITH INHERIT %%s', r.name, m.name,
              coalesce(to_jsonb(a) ->> 'inherit_option', m.rolinherit::text))
FROM pg_auth_members a JOIN roles r ON r.oid = roleid JOIN roles m ON m.oid = member
"""
)
_OWNERS = (
    _OWNED
    + """
SELECT o.name, format('ALTER %%s %%s OWNER TO %%s', kind, o.name, r.name)
FROM owned o JOIN roles r ON r.oid = owner
WHERE NOT rolsuper AND rolname !~ '^pg_' AND (relkind <> 'S' OR o.name NOT IN (
    SELECT name FROM sequences WHERE deptype IS NOT NULL))
ORDER BY kind <> 'SCHEMA'
"""
)
_GRANTS = (
    _OWNED
    + """
SELECT name, string_agg(statement, '; ' ORDER BY turn) FROM (
    SELECT 1, name, format('REVOKE ALL ON ROUTINE %%s FROM PUBLIC', name)
    FROM owned WHERE kind = 'ROUTINE' AND acl IS NOT NULL
    UNION ALL
    SELECT 2, g.name, format('GRANT %%s %%s ON %%s %%s TO %%s %%s', privilege_type,
        '(' || col || ')',
           kind, g.name, coalesce(r.name, 'PUBLIC'), CASE WHEN is_grantable
               THEN 'WITH GRANT OPTION' END)
    FROM grants g LEFT JOIN roles r ON r.oid = grantee
) steps (turn, name, statement) GROUP BY name ORDER BY name
"""
)

_ROW_SECURITY = """
SELECT format('ALTER TABLE %%s ENABLE ROW LEVEL SECURITY %%s', name,
              CASE WHEN relforcerowsecurity THEN ', FORCE ROW LEVEL SECURITY' END)
FROM tables WHERE relrowsecurity
"""

_POLICIES = """
SELECT name, polpermissive, format('policy %%I on %%s', polname, name),
       concat_ws(' ', format('CREATE POLICY %%I ON %%s', polname, name),
           CASE WHEN NOT polpermissive THEN 'AS RESTRICTIVE' END,
           'FOR ' || CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w'
               THEN 'UPDATE'
                                 WHEN 'd' THEN 'DELETE' END,
           'TO ' || (SELECT string_agg(quote_ident(rolname), ', ') FROM pg_roles
                     WHERE oid = ANY (polroles)),
           'USING (' || pg_get_expr(polqual, polrelid) || ')',
           'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')'),
       concat(polqual, ' ', polwithcheck)
FROM pg_policy JOIN tables t ON t.oid = polrelid ORDER BY polpermissive, name, polname
"""


class Import(DatabaseCopy):
    def _ask(self, query: LiteralString) -> list[Any]:
        return introspection.ask(self._source, query, self._schemas, families=self._has_families)

    @cached_property
    def _has_families(self) -> bool:
        return bool(introspection.ask(self._source, _HAS_FAMILIES, self._schemas))

    def _before_tables(self) -> None:
        self._try_each(starmap(SchemaStep, self._ask(_EXTENSIONS)))
        types = [*starmap(SchemaStep, self._ask(_TYPES))]
        refused = self._rounds([*self._computing_functions(), *types])
        refused = {step: why for step, why in refused.items() if step in types}
        self._report.left_out += [(step.what, why) for step, why in refused.items()]
        missing = {step.what for step in refused}
        self._domains = {
            (table, column): domain
            for table, column, domain in self._ask(_DOMAIN_COLUMNS)
            if f"domain {domain.removesuffix('[]')}" not in missing and self._has_type(domain)
        }
        self._partition_keys: dict[str, str] = dict(self._ask(_PARTITION_KEYS))

    def _computing_functions(self) -> list[SchemaStep]:
        """Those that must be there before the types and the tables. They come again later."""
        return []

    def _partition_clause(self, table: str) -> str:
        return self._partition_keys.get(table, "")

    def _before_rules(self) -> None:
        self._functions = self._rounds(self._portable_functions())

    def _before_views(self) -> None:
        for (statement,) in self._ask(_LINKS):
            self._target.execute(statement.encode())

    def _finish(self) -> None:
        self._report.left_out += [
            (it.what, why) for it, why in self._rounds([*self._functions]).items()
        ]
        self._try_each(starmap(SchemaStep, self._ask(_TRIGGERS)))
        self._bring_roles()
        # Under another owner, a view or a function would read with other rights.
        disowned = self._for_existing(_OWNERS, "the owner of")
        self._bring_policies()
        if disowned:
            self._report.left_out.append(("the grants", "some objects have another owner"))
        else:
            self._for_existing(_GRANTS, "the grants on")

    def _bring_roles(self) -> None:
        """A role that the target has already gains no member, and so lends nobody its rights."""
        existing = self._local_roles()
        roles = self._ask(_ROLES)
        self._try_each(
            SchemaStep(f"role {name}", sql) for name, sql in roles if name not in existing
        )
        held = self._target.execute(
            "SELECT pg_get_userbyid(roleid), pg_get_userbyid(member) FROM pg_auth_members"
        ).fetchall()
        for role, member, statement in self._ask(_MEMBERSHIPS):
            what = f"the membership of {member} in {role}"
            if role not in existing:
                self._try_each([SchemaStep(what, statement)])
            elif (role, member) not in held:
                self._report.left_out.append((what, f"{role} was here before"))

    def _local_roles(self) -> set[object]:
        return {name for (name,) in self._target.execute("SELECT rolname FROM pg_roles")}

    def _for_existing(self, query: LiteralString, what: str) -> bool:
        """Run the statement for each object that was brought. Tells whether any is refused."""
        absent = {each.partition(" ")[2] for each, _ in self._report.left_out}
        before = len(self._report.left_out)
        self._try_each(
            SchemaStep(f"{what} {it}", sql) for it, sql in self._ask(query) if it not in absent
        )
        return len(self._report.left_out) > before

    def _bring_policies(self) -> None:
        """The restrictive ones come first: without one, the others would show rows that it hid."""
        set_locally(self._target, {"check_function_bodies": "on"})
        for (statement,) in self._ask(_ROW_SECURITY):
            self._target.execute(statement.encode())
        closed: dict[str, str] = {}
        for table, is_permissive, what, statement, tree in self._ask(_POLICIES):
            if why := (is_permissive and closed.get(table)) or self._refusal(statement, tree):
                self._report.left_out.append((what, why))
                if not is_permissive:
                    closed[table] = f"it would show rows that {what} hides"
