"""Connecting to a subscription's source, and what is checked, made and removed there."""

import sys
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ..catalog.objects import Subscription
from ..planner.parse import quote_identifier
from ..values.environment import Environment
from ..values.errors import Notice, SqlError, SqlState
from .client import Connection, current_setting, one_line
from .first_copy import SETTINGS
from .stream import POLL_SECONDS, Stream

SESSION_SETTINGS = SETTINGS | {
    "timezone": "UTC",
    "bytea_output": "hex",
    "lock_timeout": "0",
    "idle_session_timeout": "0",
    "transaction_timeout": "0",
    "default_transaction_read_only": "off",
    "default_transaction_isolation": "read committed",
}
"""Under these, both sides write a value alike, and neither tires of the other."""
_SOURCE_SETTINGS = SESSION_SETTINGS | {
    "row_security": "off",
    "jit": "off",
    # TCP notices a follower that is gone. One that is only busy must not be cut off.
    "wal_sender_timeout": "0",
    "tcp_keepalives_idle": "15",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
}
_GIVING_WAY = {"lock_timeout": "500ms"}
"""It is below deadlock_timeout, so that in a deadlock we give way, and not the source's users.
A replication connection locks no table, and must outwait every open transaction to make a slot."""
_CONNECTION_DEFAULTS = {
    "connect_timeout": "10",
    "fallback_application_name": "howdah",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
_OLDEST_VERSION = 140000
_SECONDS_TO_RELEASE_SLOT = 10

_IDENTITY_PROBLEM = """CASE
    WHEN relreplident = 'f' THEN (
        SELECT 'its replica identity has a virtual column; use a primary key' FROM pg_attribute
        WHERE attrelid = c.oid AND attgenerated = 'v' LIMIT 1)
    WHEN NOT EXISTS (
        SELECT FROM pg_index WHERE indrelid = c.oid AND indisvalid AND indimmediate
        AND CASE relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END)
        THEN 'it has no replica identity; add a primary key, or run: ALTER TABLE '
             || c.oid::regclass || ' REPLICA IDENTITY FULL'
END"""
_ENDANGERED = f"""
SELECT c.oid::regclass::text FROM pg_publication p JOIN pg_publication_rel ON prpubid = p.oid
JOIN pg_class c ON c.oid = prrelid WHERE pubname = %s AND {_IDENTITY_PROBLEM} IS NOT NULL
"""
_CANDIDATES = f"""
WITH leaves AS (
    SELECT c.oid, coalesce(pg_partition_root(c.oid)::oid, c.oid) AS root, CASE
        WHEN relkind = 'f' THEN 'its rows are on another server'
        WHEN relpersistence = 'u' THEN 'it is unlogged'
        WHEN NOT pg_has_role(relowner, 'USAGE') THEN 'only its owner can publish it'
        WHEN NOT has_schema_privilege(n.oid, 'USAGE') OR NOT has_table_privilege(c.oid, 'SELECT')
            THEN 'this role cannot read it'
        WHEN row_security_active(c.oid) THEN 'row security hides rows; give the role BYPASSRLS'
        ELSE {_IDENTITY_PROBLEM}
        END AS obstacle
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE (relkind = 'r' OR relkind = 'f' AND relispartition)
      AND nspname !~ '^pg_' AND nspname <> 'information_schema'
      AND NOT EXISTS (SELECT FROM pg_depend
                      WHERE (classid, objid, deptype) = (c.tableoid, c.oid, 'e'))
)
SELECT oid::regclass::text, root::regclass::text, min(obstacle) OVER (PARTITION BY root) FROM leaves
"""
_LISTED = """
SELECT prrelid::regclass::text FROM pg_publication p
LEFT JOIN pg_publication_rel ON prpubid = p.oid WHERE pubname = %s
"""
_MAY_REPLICATE = """
SELECT quote_ident(rolname), rolsuper OR rolreplication OR EXISTS (
    SELECT FROM pg_roles r WHERE r.rolname = 'rds_replication' AND pg_has_role(r.oid, 'USAGE'))
FROM pg_roles WHERE rolname = current_user
"""
_FREE_SLOTS = """
SELECT current_setting('max_replication_slots')::int - count(*) FROM pg_replication_slots
"""
_SLOT = """
SELECT (confirmed_flush_lsn - '0/0')::int8, wal_status = 'lost' OR restart_lsn IS NULL,
       plugin = 'pgoutput' AND database = current_database()
FROM pg_replication_slots WHERE slot_name = %s
"""


class Slot(NamedTuple):
    confirmed: int | None
    is_lost: bool
    is_suitable: bool | None


def ask(connection: Connection, query: str, *parameters: object) -> list[Any]:
    return connection.execute(query.encode(), parameters or None).fetchall()


def parse_connection(text: str) -> dict[str, Any]:
    try:
        return conninfo_to_dict(text)
    except psycopg.Error:
        # libpq's own message would quote the password.
        hint = "Use the form postgresql://user:password@host/database, or host=... dbname=..."
        message = "invalid connection string syntax"
        raise SqlError(SqlState.SYNTAX_ERROR, message, hint=hint) from None


def connect(text: str, *, replication: bool = False, as_it_is: bool = False) -> Connection:
    fixed = {"client_encoding": "UTF8", "replication": "database" if replication else "false"}
    dsn = make_conninfo("", **(_CONNECTION_DEFAULTS | parse_connection(text) | fixed))
    try:
        # Only what asks for it is prepared.
        connection = psycopg.connect(dsn, autocommit=True, prepare_threshold=sys.maxsize)
    except psycopg.Error as error:
        message = f"could not connect to the publisher: {one_line(error)}"
        raise SqlError(SqlState.CONNECTION_FAILURE, message) from None
    if not as_it_is:
        configure(connection, _SOURCE_SETTINGS | ({} if replication else _GIVING_WAY))
    return connection


def configure(connection: Connection, settings: Mapping[str, str]) -> None:
    """Those that the server has. A replication connection takes no parameters."""
    pairs = ", ".join(f"('{name}', '{value}')" for name, value in settings.items())
    connection.execute(
        f"SELECT pg_catalog.set_config(name, value, false) FROM (VALUES {pairs}) v (name, value)"
        " WHERE pg_catalog.current_setting(name, true) IS NOT NULL".encode()
    )


def find_slot(source: Connection, name: str) -> Slot | None:
    slot = next((Slot(*row) for row in ask(source, _SLOT, name)), None)
    if slot and not slot.is_suitable:
        raise _unready(f'replication slot "{name}" is not a pgoutput slot of this database')
    return slot


def require_publications(source: Connection, subscription: Subscription) -> None:
    for name in subscription.publications:
        if not ask(source, _LISTED, name):
            message = f'publication "{name}" does not exist on the publisher'
            raise SqlError(SqlState.UNDEFINED_OBJECT, message)


def obstacles(source: Connection) -> dict[str, str]:
    """Why each table that a publication of our own must leave out cannot be in it."""
    return {root: why for _, root, why in ask(source, _CANDIDATES) if why}


def publication_edits(source: Connection, name: str) -> list[str]:
    """What makes our own publication list just the tables whose writes it cannot make fail."""
    wanted = {leaf for leaf, _, why in ask(source, _CANDIDATES) if not why}
    found = {leaf for (leaf,) in ask(source, _LISTED, name)}
    listed, name = found - {None}, quote_identifier(name)
    edits: list[str] = []
    if not found:
        options = " WITH (publish_generated_columns = stored)"
        edits.append(f"CREATE PUBLICATION {name}{options * (source.info.server_version >= 180000)}")
    for verb, leaves in (("DROP", listed - wanted), ("ADD", wanted - listed)):
        edits += [f"ALTER PUBLICATION {name} {verb} TABLE ONLY {it}" for it in sorted(leaves)]
    return edits


def update_publication(source: Connection, subscription: Subscription) -> None:
    if subscription.owns_publication:
        for edit in publication_edits(source, subscription.publications[0]):
            _edit_publication(source, edit)


def unpublish_keyless(source: Connection, publication: str) -> None:
    """While a table without a replica identity is published, its updates and deletes fail."""
    for (table,) in source.execute(_ENDANGERED.encode(), [publication], prepare=True).fetchall():
        name = quote_identifier(publication)
        _edit_publication(source, f"ALTER PUBLICATION {name} DROP TABLE ONLY {table}")


def _edit_publication(source: Connection, statement: str) -> None:
    try:
        # Only after deadlock_timeout does autovacuum give way.
        source.execute(f"SET LOCAL lock_timeout = '10s'; {statement}".encode())
    except (psycopg.errors.UndefinedObject, psycopg.errors.UndefinedTable):
        pass  # The table is gone, or the follower's other thread came first.
    except psycopg.errors.LockNotAvailable:
        message = f"a lock on the source holds up this statement: {statement}"
        raise SqlError(SqlState.LOCK_NOT_AVAILABLE, message) from None


def prepare(subscription: Subscription, environment: Environment, *, creates_slot: bool) -> None:
    with _reporting(), closing(connect(subscription.connection)) as source:
        _check(source, needed_slots=1 + creates_slot)
        if subscription.owns_publication:
            _check_own_publication(source, subscription)
        else:
            require_publications(source, subscription)
        if current_setting(source, "max_slot_wal_keep_size") == "-1":
            message = (
                "the source keeps WAL for a slot without limit, so its disk fills up while nobody"
                " follows; set max_slot_wal_keep_size there"
            )
            environment.notify(Notice(message, SqlState.WARNING, severity="WARNING"))
        if creates_slot and subscription.slot:
            with closing(connect(subscription.connection, replication=True)) as connection:
                Stream(connection, environment.check_cancelled).create_slot(subscription.slot)
            environment.notify(
                Notice(f'created replication slot "{subscription.slot}" on publisher')
            )


def retire(subscription: Subscription, check_cancelled: Callable[[], None]) -> None:
    hint = (
        "To leave the slot on the source, run ALTER SUBSCRIPTION ... DISABLE, and then"
        " ALTER SUBSCRIPTION ... SET (slot_name = NONE)."
    )
    with _reporting(hint), closing(connect(subscription.connection)) as source:
        # The source takes a moment to notice that the follower has gone.
        deadline = time.monotonic() + _SECONDS_TO_RELEASE_SLOT
        while subscription.slot and find_slot(source, subscription.slot):
            with suppress(*[psycopg.errors.ObjectInUse] * (time.monotonic() < deadline)):
                ask(source, "SELECT pg_drop_replication_slot(%s)", subscription.slot)
                break
            check_cancelled()
            time.sleep(POLL_SECONDS)
        if subscription.owns_publication:
            name = quote_identifier(subscription.publications[0])
            source.execute(f"DROP PUBLICATION IF EXISTS {name}".encode())


def _check(source: Connection, needed_slots: int) -> None:
    if source.info.server_version < _OLDEST_VERSION:
        message = "following a PostgreSQL older than 14 is not supported"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    if (level := current_setting(source, "wal_level")) != "logical":
        hint = "There, run ALTER SYSTEM SET wal_level = logical, and restart PostgreSQL."
        raise _unready(f"wal_level is {level} on the source, and must be logical", hint)
    [(role, may_replicate)] = ask(source, _MAY_REPLICATE)
    if not may_replicate:
        raise SqlError(
            SqlState.INSUFFICIENT_PRIVILEGE,
            f"role {role} may not replicate from the source",
            hint=f"There, run: ALTER ROLE {role} REPLICATION",
        )
    if current_setting(source, "max_wal_senders") == "0":
        hint = "There, run ALTER SYSTEM SET max_wal_senders = 10, and restart PostgreSQL."
        raise _unready("max_wal_senders is 0 on the source", hint)
    [(free,)] = ask(source, _FREE_SLOTS)
    if free < needed_slots:
        message = f"following needs {needed_slots} free replication slots; the source has {free}"
        raise _unready(message, "There, raise max_replication_slots, and restart PostgreSQL.")


def _check_own_publication(source: Connection, subscription: Subscription) -> None:
    """The follower makes it, so a statement that fails leaves none behind."""
    name, *others = subscription.publications
    if others:
        raise SqlError(SqlState.SYNTAX_ERROR, "create_publication takes one publication's name")
    if ask(source, _LISTED, name):
        message = f'publication "{name}" already exists on the publisher'
        raise SqlError(SqlState.DUPLICATE_OBJECT, message)
    if not ask(source, "SELECT WHERE has_database_privilege(current_database(), 'CREATE')"):
        database, role = map(quote_identifier, (source.info.dbname, source.info.user))
        raise SqlError(
            SqlState.INSUFFICIENT_PRIVILEGE,
            f"role {role} may not create a publication on the source",
            hint=f"Name one, or run there: GRANT CREATE ON DATABASE {database} TO {role}",
        )


def _unready(message: str, hint: str | None = None) -> SqlError:
    return SqlError(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, message, hint=hint)


@contextmanager
def _reporting(hint: str | None = None) -> Generator[None]:
    try:
        yield
    except psycopg.Error as error:
        state = next((it for it in SqlState if it == error.sqlstate), SqlState.CONNECTION_FAILURE)
        raise SqlError(state, f"on the publisher: {one_line(error)}", hint=hint) from None
    except SqlError as error:
        error.hint = error.hint or hint
        raise
