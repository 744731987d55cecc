"""How much room things take on disk."""

import re
from decimal import ROUND_HALF_UP, Decimal

from ...catalog.objects import Database, Table
from ...catalog.privileges import Privilege
from ...catalog.roles import Predefined
from ...values.errors import SqlError, SqlState
from ...values.functions.declare import function
from ...values.numeric import EXACT
from ...values.types import INT8, NAME, NUMERIC, OID, REGCLASS, TEXT
from ...values.volatility import Volatility
from ..context import SystemContext
from ..inventory import Inventory, inventory_of
from ..tables.cluster import DEFAULT_TABLESPACE_OID
from ..tables.relations import row_count
from .declare import catalog_function

_UNITS = ("bytes", "kB", "MB", "GB", "TB", "PB")
_POWERS = {unit.lower(): power for power, unit in enumerate(_UNITS)} | {"": 0, "b": 0}
_SIZE = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,4})?)\s*(\S*)\s*", re.ASCII)
_FORKS = ("main", "fsm", "vm", "init")


@catalog_function("pg_relation_size", (REGCLASS,), INT8, volatility=Volatility.VOLATILE)
@catalog_function("pg_table_size", (REGCLASS,), INT8, volatility=Volatility.VOLATILE)
@catalog_function("pg_total_relation_size", (REGCLASS,), INT8, volatility=Volatility.VOLATILE)
def relation_size(context: SystemContext, oid: int) -> int | None:
    relation = inventory_of(context).relation(oid)
    return relation and (
        context.transaction.snapshot.size(oid) if isinstance(relation, Table) else 0
    )


@catalog_function("pg_relation_size", (REGCLASS, TEXT), INT8, volatility=Volatility.VOLATILE)
def fork_size(context: SystemContext, oid: int, fork: str) -> int | None:
    if fork not in _FORKS:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "invalid fork name")
    size = relation_size(context, oid)
    return size and (size if fork == "main" else 0)


@catalog_function("pg_stat_get_live_tuples", (OID,), INT8)
def live_rows(context: SystemContext, oid: int) -> int:
    table = inventory_of(context).get(oid, Table)
    return row_count(table, context) if table else 0


@catalog_function("pg_indexes_size", (REGCLASS,), INT8, volatility=Volatility.VOLATILE)
def indexes_size(context: SystemContext, oid: int) -> int | None:
    """An index is no file of its own, so whatever room it takes counts for its table."""
    return inventory_of(context).relation(oid) and 0


@catalog_function("pg_database_size", (OID,), INT8, volatility=Volatility.VOLATILE)
@catalog_function("pg_database_size", (NAME,), INT8, volatility=Volatility.VOLATILE)
def database_size(context: SystemContext, name: str | int) -> int:
    db = inventory_of(context)
    database = db.catalog.database(name) if isinstance(name, str) else db.get(name, Database)
    if database is None:
        raise SqlError(SqlState.INVALID_CATALOG_NAME, f'database "{name}" does not exist')
    authority = context.authority
    if not (
        authority.allows(database, Privilege.CONNECT)
        or authority.has_privileges_of(Predefined.READ_ALL_STATS)
    ):
        message = f"permission denied for database {database.name}"
        raise SqlError(SqlState.INSUFFICIENT_PRIVILEGE, message)
    return _size_of(database, context)


def _size_of(database: Database, context: SystemContext) -> int:
    tables = Inventory(inventory_of(context).catalog, database.oid).all_of(Table)
    return sum(context.transaction.snapshot.size(each.oid) for each in tables)


@catalog_function("pg_tablespace_size", (OID,), INT8, volatility=Volatility.VOLATILE)
@catalog_function("pg_tablespace_size", (NAME,), INT8, volatility=Volatility.VOLATILE)
def tablespace_size(context: SystemContext, name: str | int) -> int:
    if name not in ("pg_default", DEFAULT_TABLESPACE_OID):
        raise SqlError(SqlState.UNDEFINED_OBJECT, f'tablespace "{name}" does not exist')
    return sum(_size_of(each, context) for each in inventory_of(context).databases)


@function("pg_size_pretty", (INT8,), TEXT)
@function("pg_size_pretty", (NUMERIC,), TEXT)
def size_pretty(size: int | Decimal) -> str:
    """A size as text, in the largest unit that leaves ten or more."""
    exact = Decimal(size)
    if not exact.is_finite():
        return f"{size} {_UNITS[-1]}"
    if exact.copy_abs() < 10 * 1024:
        return f"{exact:f} bytes"
    halves, power = abs(int(size)) // 512, 1
    while halves >= 20 * 1024 - 1 and power < len(_UNITS) - 1:
        halves, power = halves // 1024, power + 1
    return f"{'-' if size < 0 else ''}{Decimal((halves + 1) // 2)} {_UNITS[power]}"


@function("pg_size_bytes", (TEXT,), INT8)
def size_bytes(text: str) -> int:
    found = _SIZE.fullmatch(text)
    if not found or found[2].lower() not in _POWERS:
        hint = f"Valid units are {', '.join(_UNITS)}."
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f'invalid size: "{text}"', hint=hint)
    exact = EXACT.multiply(Decimal(found[1]), 1024 ** _POWERS[found[2].lower()])
    size = int(exact.to_integral_value(ROUND_HALF_UP))
    if not -(2**63) <= size < 2**63:
        raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "bigint out of range")
    return size
