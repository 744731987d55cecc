"""Casts among the numbers, and between them and booleans, OIDs and bytes."""

import math
from decimal import Decimal
from functools import partial
from itertools import permutations

from ..errors import SqlError, SqlState
from ..floats import exact_to_single, narrowed, parse_float
from ..integers import checked, out_of_range, wrapped
from ..numeric import normal, render_numeric, round_to
from ..types import (
    BOOL,
    BYTEA,
    FLOAT4,
    FLOAT8,
    FLOATS,
    INT2,
    INT4,
    INT8,
    INTEGERS,
    NUMERIC,
    OBJECT_NAMES,
    OID,
    REGOPER,
    REGOPERATOR,
    REGPROC,
    REGPROCEDURE,
    XID,
    XID8,
    Type,
)
from .declare import CastContext, cast, unchanged

IMPLICIT, ASSIGNMENT, EXPLICIT = CastContext


def _float_to_integer(target: Type, value: float) -> int:
    if not math.isfinite(value):
        raise out_of_range(target)
    return checked(round(value), target)


def numeric_to_integer(target: Type, value: Decimal) -> int:
    if not value.is_finite():
        message = f"cannot convert {'NaN' if value.is_nan() else 'infinity'} to {target.sql_name}"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message)
    if value.adjusted() > 19:
        raise out_of_range(target)
    return checked(int(round_to(value, 0)), target)


def _bytea_to_integer(target: Type, value: bytes) -> int:
    if len(value) > target.size:
        raise out_of_range(target)
    return wrapped(int.from_bytes(value), target)


def _integer_to_bytea(source: Type, value: int) -> bytes:
    return value.to_bytes(source.size, signed=True)


for narrow, wide in ((INT2, INT4), (INT2, INT8), (INT4, INT8)):
    cast(narrow, wide, IMPLICIT, can_fail=False, lossless=True)(unchanged)
    cast(wide, narrow, ASSIGNMENT)(partial(checked, type=narrow))

for integer in INTEGERS:
    cast(integer, NUMERIC, IMPLICIT, can_fail=False, lossless=True)(Decimal)
    cast(integer, FLOAT4, IMPLICIT, can_fail=False, lossless=integer is INT2)(exact_to_single)
    cast(integer, FLOAT8, IMPLICIT, can_fail=False, lossless=integer is not INT8)(float)
    cast(integer, BYTEA, EXPLICIT, can_fail=False)(partial(_integer_to_bytea, integer))
    cast(NUMERIC, integer, ASSIGNMENT)(partial(numeric_to_integer, integer))
    cast(BYTEA, integer, EXPLICIT)(partial(_bytea_to_integer, integer))
    for source in FLOATS:
        cast(source, integer, ASSIGNMENT)(partial(_float_to_integer, integer))

cast(FLOAT4, FLOAT8, IMPLICIT, can_fail=False, lossless=True)(unchanged)
cast(FLOAT8, FLOAT4, ASSIGNMENT)(narrowed)
cast(INT4, BOOL, EXPLICIT, can_fail=False)(bool)
cast(BOOL, INT4, EXPLICIT, can_fail=False, lossless=True)(int)


@cast(FLOAT4, NUMERIC, ASSIGNMENT, can_fail=False)
def real_to_numeric(value: float) -> Decimal:
    return normal(Decimal(f"{value:.6g}"))


@cast(FLOAT8, NUMERIC, ASSIGNMENT, can_fail=False)
def double_to_numeric(value: float) -> Decimal:
    return normal(Decimal(f"{value:.15g}"))


@cast(NUMERIC, FLOAT4, IMPLICIT)
def numeric_to_real(value: Decimal) -> float:
    return parse_float(render_numeric(value), FLOAT4)


@cast(NUMERIC, FLOAT8, IMPLICIT)
def numeric_to_double(value: Decimal) -> float:
    double = float(value)
    return double if 0 < abs(double) < math.inf else parse_float(render_numeric(value), FLOAT8)


def _integer_to_oid(value: int) -> int:
    return value % 2**32


def _bigint_to_oid(value: int) -> int:
    if not 0 <= value < 2**32:
        raise SqlError(SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "OID out of range")
    return value


for identifier in (OID, *OBJECT_NAMES):
    cast(INT2, identifier, IMPLICIT, can_fail=False)(_integer_to_oid)
    cast(INT4, identifier, IMPLICIT, can_fail=False)(_integer_to_oid)
    cast(INT8, identifier, IMPLICIT)(_bigint_to_oid)
    cast(identifier, INT4, ASSIGNMENT, can_fail=False)(partial(wrapped, type=INT4))
    cast(identifier, INT8, ASSIGNMENT, can_fail=False, lossless=True)(unchanged)

for alike in (
    *((OID, each) for each in OBJECT_NAMES),
    (REGPROC, REGPROCEDURE),
    (REGOPER, REGOPERATOR),
):
    for source, target in permutations(alike):
        cast(source, target, IMPLICIT, can_fail=False, lossless=True)(unchanged)

cast(XID8, XID, CastContext.EXPLICIT, can_fail=False)(_integer_to_oid)
