"""Functions about kinds of object that Howdah does not have, which clients call all the same.

PostgreSQL answers NULL for an OID that names no such object, and here none does.
"""

from decimal import Decimal
from typing import cast

from ...values.codecs import codec
from ...values.errors import SqlError, SqlState
from ...values.functions.declare import function, operator, set_returning
from ...values.numeric import EXACT, round_to
from ...values.types import (
    BOOL,
    INT8,
    NUMERIC,
    OID,
    PG_LSN,
    RECORD,
    TEXT,
    TIMESTAMPTZ,
    Field,
    Type,
    array_of,
)
from ...values.volatility import Volatility

_NO_SUCH_OBJECT: tuple[tuple[str, tuple[Type, ...], Type], ...] = (
    ("pg_last_xact_replay_timestamp", (), TIMESTAMPTZ),
    ("pg_last_wal_receive_lsn", (), PG_LSN),
    ("pg_last_wal_replay_lsn", (), PG_LSN),
    ("pg_get_statisticsobjdef", (OID,), TEXT),
    ("pg_get_statisticsobjdef_columns", (OID,), TEXT),
    ("pg_get_statisticsobjdef_expressions", (OID,), array_of(TEXT)),
    ("pg_statistics_obj_is_visible", (OID,), BOOL),
    ("pg_conversion_is_visible", (OID,), BOOL),
    ("pg_ts_dict_is_visible", (OID,), BOOL),
    ("pg_ts_parser_is_visible", (OID,), BOOL),
    ("pg_ts_template_is_visible", (OID,), BOOL),
    # As in the statistics views, a counter that is not kept is NULL.
    ("pg_stat_get_numscans", (OID,), INT8),
    ("pg_stat_get_dead_tuples", (OID,), INT8),
)
_FILE_COLUMNS = (Field("name", TEXT), Field("size", INT8), Field("modification", TIMESTAMPTZ))


def _nothing(*arguments: object) -> None:
    return None


for _name, _parameters, _result in _NO_SUCH_OBJECT:
    function(_name, _parameters, _result, volatility=Volatility.STABLE)(_nothing)


@set_returning("pg_ls_waldir", (), RECORD, columns=_FILE_COLUMNS)
def _no_rows(*arguments: object) -> tuple[()]:
    return ()


@function("pg_is_in_recovery", (), BOOL, volatility=Volatility.VOLATILE)
@function("pg_jit_available", (), BOOL, volatility=Volatility.VOLATILE)
def _never(*arguments: object) -> bool:
    return False


@function("pg_current_wal_lsn", (), PG_LSN, volatility=Volatility.VOLATILE)
def _log_position() -> int:
    """There is no write-ahead log to ship, so its end stays at its start."""
    return 0


@function("pg_wal_lsn_diff", (PG_LSN, PG_LSN), NUMERIC)
@operator("-", (PG_LSN, PG_LSN), NUMERIC)
def _log_distance(end: int, start: int) -> Decimal:
    return Decimal(end - start)


@operator("+", (PG_LSN, NUMERIC), PG_LSN)
def _later_position(position: int, size: Decimal) -> int:
    if not size.is_finite():
        name = "NaN" if size.is_nan() else "infinity"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, f"cannot convert {name} to pg_lsn")
    if not 0 <= (moved := round_to(EXACT.add(position, size), 0)) < 2**64:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "pg_lsn out of range")
    return cast(int, codec(PG_LSN).unpack(int(moved).to_bytes(8)))


@operator("+", (NUMERIC, PG_LSN), PG_LSN)
def _position_after(size: Decimal, position: int) -> int:
    return _later_position(position, size)


@operator("-", (PG_LSN, NUMERIC), PG_LSN)
def _earlier_position(position: int, size: Decimal) -> int:
    return _later_position(position, size.copy_negate())
