"""Takes an earlier import of the same source off the target, keeping what was built on it.

Everything in a database is a `_Fact`, known by the statement that would undo it. The database keeps
a digest of each fact that an import has added. All the others are local. An imported object that a
local one needs is held: it stays, and the next import fills it or replaces it in place.
"""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from enum import IntEnum
from itertools import starmap
from typing import Any, NamedTuple, cast

import psycopg

from ..planner.parse import quote_literal
from ..values.errors import SqlError, SqlState
from .client import Connection, alter_database, one_line


class _Turn(IntEnum):
    """In this order they are undone."""

    TRIGGER = 1
    FOREIGN_KEY = 2
    POLICY = 3
    LINK = 4
    RULE = 5
    """A constraint, an index or a default."""
    NOT_NULL = 6
    REMARK = 7
    """A grant, an owner or a comment."""
    OBJECT = 8
    ROLE = 9
    """It is never undone."""


class _Fact(NamedTuple):
    turn: int
    schema: str | None
    holder: str
    """The object that it is, or belongs to. That of a foreign key is the table referred to."""
    undo: str
    redo: str | None


_FACTS = """
WITH schemas AS (
    SELECT oid, nspname::text AS schema, nspacl FROM pg_namespace
    WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
), relations AS (
    SELECT c.*, schema, c.oid::regclass::text AS name,
           CASE relkind WHEN 'v' THEN 'VIEW' WHEN 'm' THEN 'MATERIALIZED VIEW' WHEN 'c' THEN 'TYPE'
                        WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END AS kind
    FROM pg_class c JOIN schemas s ON s.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'c', 'S') AND c.oid NOT IN (
        SELECT objid FROM pg_depend WHERE deptype = 'i' AND refobjsubid > 0)
), columns AS (
    SELECT a.*, schema, name, format('ALTER TABLE %s ALTER %I', name, attname) AS altering
    FROM relations r JOIN pg_attribute a ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped
), objects (oid, schema, kind, name, owner, acl) AS (
    SELECT oid, schema, kind, name, relowner, relacl FROM relations
    UNION ALL
    SELECT p.oid, schema, 'ROUTINE', p.oid::regprocedure::text, proowner, proacl
    FROM pg_proc p JOIN schemas s ON s.oid = pronamespace
    UNION ALL
    SELECT t.oid, schema, 'TYPE', t.oid::regtype::text, typowner, NULL
    FROM pg_type t JOIN schemas s ON s.oid = typnamespace WHERE typtype IN ('e', 'd', 'r')
    UNION ALL
    SELECT c.oid, schema, 'COLLATION', format('%I.%I', schema, collname), collowner, NULL
    FROM pg_collation c JOIN schemas s ON s.oid = collnamespace
), grants AS (
    SELECT schema, name, privilege_type || target AS what, is_grantable,
           CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS whom
    FROM (
        SELECT schema, name, acl, owner, format(' ON %s %s', CASE WHEN kind IN ('ROUTINE',
            'SEQUENCE') THEN kind ELSE 'TABLE' END, name) FROM objects WHERE kind <> 'TYPE'
        UNION ALL
        SELECT schema, name, attacl, 0, format(' (%I) ON %s', attname, name) FROM columns
        UNION ALL
        SELECT schema, schema, nspacl, 0, format(' ON SCHEMA %I', schema) FROM schemas
    ) listed (schema, name, acl, owner, target), aclexplode(acl)
    WHERE grantee <> owner OR owner = 0
)
SELECT 1, schema, name, format('DROP TRIGGER %I ON %s', tgname, name),
       pg_get_triggerdef(g.oid) || CASE tgenabled WHEN 'O' THEN '' ELSE format(
           '; ALTER TABLE %s %s TRIGGER %I', name, CASE tgenabled WHEN 'D' THEN 'DISABLE'
           WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE ALWAYS' END, tgname) END
FROM pg_trigger g JOIN relations r ON r.oid = tgrelid WHERE NOT tgisinternal AND tgparentid = 0
UNION ALL
SELECT CASE contype WHEN 'f' THEN 2 ELSE 5 END, schema,
       CASE contype WHEN 'f' THEN confrelid::regclass::text ELSE name END,
       format('ALTER TABLE %s DROP CONSTRAINT %I', name, conname),
       CASE contype WHEN 'f' THEN format('ALTER TABLE %s ADD CONSTRAINT %I %s', name, conname,
                                         pg_get_constraintdef(c.oid)) END
FROM pg_constraint c JOIN relations r ON r.oid = conrelid
WHERE contype IN ('p', 'u', 'c', 'x') OR (contype = 'f' AND conparentid = 0)
UNION ALL
SELECT 3, schema, name, format('DROP POLICY %I ON %s', polname, name), NULL
FROM pg_policy JOIN relations r ON r.oid = polrelid
UNION ALL
SELECT 3, schema, name, format('ALTER TABLE %s %s ROW LEVEL SECURITY', name, verb), NULL
FROM relations, (VALUES ('DISABLE'), ('NO FORCE')) v (verb)
WHERE CASE verb WHEN 'DISABLE' THEN relrowsecurity ELSE relforcerowsecurity END
UNION ALL
SELECT 4, schema, inhparent::regclass::text, CASE WHEN relispartition
       THEN format('ALTER TABLE %s DETACH PARTITION %s', inhparent::regclass, name)
       ELSE format('ALTER TABLE %s NO INHERIT %s', name, inhparent::regclass) END, NULL
FROM pg_inherits JOIN relations r ON r.oid = inhrelid
UNION ALL
SELECT 5, schema, name, 'DROP INDEX ' || indexrelid::regclass, NULL
FROM pg_index JOIN relations r ON r.oid = indrelid
WHERE indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE contype IN ('p', 'u', 'x'))
UNION ALL
SELECT 5, schema, name,
       altering || CASE attidentity WHEN '' THEN ' DROP DEFAULT' ELSE ' DROP IDENTITY' END, NULL
FROM columns WHERE attidentity <> '' OR (atthasdef AND attgenerated = '')
UNION ALL
SELECT 6, schema, name, altering || ' DROP NOT NULL', NULL
FROM columns WHERE attnotnull AND attrelid IN (SELECT oid FROM relations WHERE kind = 'TABLE')
UNION ALL
SELECT 7, schema, name, format('REVOKE %s FROM %s CASCADE', what, whom),
       format('GRANT %s TO %s %s', what, whom, CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
FROM grants
UNION ALL
SELECT 7, schema, name, format('SELECT %L', name || ' of ' || owner::regrole),
       format('ALTER %s %s OWNER TO %s', kind, name, owner::regrole)
FROM objects
UNION ALL
SELECT 7, schema, name, format('COMMENT ON %s IS NULL -- %s', target, md5(description)),
       format('COMMENT ON %s IS %L', target, description)
FROM relations r JOIN pg_description ON (classoid, objoid) = ('pg_class'::regclass, r.oid)
LEFT JOIN pg_attribute ON (attrelid, attnum) = (r.oid, objsubid),
LATERAL (SELECT CASE objsubid WHEN 0 THEN kind || ' ' || name
                ELSE format('COLUMN %s.%I', name, attname) END) t (target)
UNION ALL
SELECT 7, NULL, '', format('REVOKE %s FROM %s', roleid::regrole, member::regrole), NULL
FROM pg_auth_members
UNION ALL
-- With its OID, so that a local object which has taken the name is not taken for it.
SELECT 8, schema, name, format('DROP %s %s -- %s', kind, name, oid), NULL FROM objects
UNION ALL
SELECT 9, NULL, rolname::text, format('DROP ROLE %I', rolname), NULL FROM pg_roles
"""
_LABELS = """
SELECT format('%I.%I', nspname, typname), array_agg(enumlabel::text ORDER BY enumsortorder), t.oid
FROM pg_catalog.pg_enum JOIN pg_catalog.pg_type t ON t.oid = enumtypid
JOIN pg_catalog.pg_namespace n ON n.oid = typnamespace GROUP BY 1, 3
"""
_IDENTITY = "SELECT system_identifier || ' ' || current_database() FROM pg_control_system()"


def _digest(statement: str) -> str:
    return hashlib.sha256(statement.encode()).hexdigest()[:16]


class Refresh:
    """The first import of a source is one too, with nothing to take off."""

    def __init__(self, source: Connection, target: Connection, schemas: Sequence[str]) -> None:
        self._source, self._target, self._schemas = source, target, schemas
        [(record,)] = target.execute("SELECT pg_catalog.howdah_import_record()")
        self._record: dict[str, list[str]] = json.loads(str(record or "{}"))
        self._identity = _identity_of(source)
        self._before = frozenset(self._record.get(self._identity, ()))
        self._made: set[str] = set(self._before if schemas else ())
        self._local: list[_Fact] = []
        self._lifted: list[_Fact] = []
        self.held: dict[str, str] = {}
        """By name, the statement that would drop each."""
        self.own_roles: set[str] = set()
        self._current_enums: set[str] = set()

    @property
    def is_first(self) -> bool:
        return not self._before

    def add_labels(self) -> None:
        """Before the import's transaction, because none can use a label that it has added."""
        if self.is_first:
            return
        theirs = {name: labels for name, labels, _ in cast(Any, self._source.execute(_LABELS))}
        for name, ours, oid in cast(Any, self._target.execute(_LABELS)).fetchall():
            is_own = name in theirs and self._is_own(f"DROP TYPE {name} -- {oid}")
            if not is_own or [each for each in theirs[name] if each in ours] != ours:
                continue
            self._current_enums.add(name)
            place = ""
            for label in reversed(theirs[name]):
                if label not in ours:
                    addition = f"ALTER TYPE {name} ADD VALUE {quote_literal(label)} {place}"
                    self._target.execute(addition.encode())
                place = f"BEFORE {quote_literal(label)}"

    def take_off(self) -> None:
        own: list[_Fact] = []
        for each in self._facts():
            is_chosen = not self._schemas or each.schema in self._schemas
            if not self._is_own(each.undo):
                self._local.append(each)
            elif each.turn == _Turn.ROLE:
                self.own_roles.add(each.holder)
            elif is_chosen:
                own.append(each)
        self._made -= {_digest(each.undo) for each in own}
        self.held = {each.holder: each.undo for each in own if each.turn == _Turn.OBJECT}
        attached = [each for each in self._local if each.holder in self.held]
        # These would act on the rows as they are copied, or can simply be made again.
        self._lifted = [each for each in attached if each.redo]
        acting = (each for each in self._lifted if each.turn <= _Turn.FOREIGN_KEY)
        for each in sorted([*own, *acting], key=lambda each: each.turn):
            if each.turn < _Turn.OBJECT:
                self._attempt(each.undo)
        self._drop(self.held.keys() - {each.holder for each in attached if not each.redo})

    def note(self, statement: str) -> None:
        self._made.add(_digest(statement))

    def is_in_place(self, statement: str) -> bool:
        """Whether the object that `statement` finds in its way is just what it would make."""
        is_enum = any(
            statement.startswith(f"CREATE TYPE {it} AS ENUM") for it in self._current_enums
        )
        return is_enum or self._is_own(statement)

    def finish(self, wanted: Collection[str], refused: dict[str, str]) -> None:
        """`wanted` has the names of the source's objects; `refused` those that have not come."""
        self._drop(self.held.keys() - wanted)
        for name in sorted(self.held):
            if why := refused.get(name) or (name not in wanted and "it is imported no more"):
                raise SqlError(
                    SqlState.DEPENDENT_OBJECTS_STILL_EXIST,
                    f"{name} cannot be refreshed, and something built here needs it: {why}",
                    hint="Drop that first. The copy is as it was.",
                )
        for each in self._lifted:
            why = self._attempt(each.redo or "")
            if why and each.turn != _Turn.REMARK:
                message = f"something that was built on {each.holder} no longer fits it: {why}"
                raise SqlError(SqlState.DEPENDENT_OBJECTS_STILL_EXIST, message, detail=each.redo)
        local = {each.undo for each in self._local}
        self._made |= {_digest(each.undo) for each in self._facts() if each.undo not in local}
        record = quote_literal(json.dumps(self._record | {self._identity: sorted(self._made)}))
        alter_database(self._target, f"IMPORT_RECORD {record}")

    def _is_own(self, statement: str) -> bool:
        return _digest(statement) in self._before

    def _facts(self) -> list[_Fact]:
        return [*starmap(_Fact, cast(Any, self._target.execute(_FACTS)))]

    def _drop(self, names: Iterable[str]) -> None:
        """Round after round, as each may need another. What it cannot drop stays held."""
        left = sorted(names)
        while dropped := {each for each in left if not self._attempt(self.held[each])}:
            left = [each for each in left if each not in dropped]
            self.held = {name: it for name, it in self.held.items() if name not in dropped}

    def _attempt(self, statement: str) -> str | None:
        """Gives the reason if it fails. What it drops may have gone with something else."""
        try:
            with self._target.transaction():
                self._target.execute(statement.encode())
        except psycopg.Error as error:
            if self._target.closed:
                raise
            is_gone = statement.startswith("DROP") and error.sqlstate in ("42P01", "42704", "42883")
            return None if is_gone else one_line(error)
        return None


def _identity_of(source: Connection) -> str:
    """It stays the same on a standby and after a failover, if the role may read it."""
    try:
        with source.transaction():
            [(identity,)] = source.execute(_IDENTITY)
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.UndefinedFunction):
        return f"{source.info.host}:{source.info.port} {source.info.dbname}"
    return str(identity)
