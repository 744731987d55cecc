"""Casts between json and jsonb, and from jsonb's scalars."""

from decimal import Decimal

from ..datum import Datum
from ..errors import SqlError, SqlState
from ..json.parts import Shape, shape_of
from ..json.tree import normalize
from ..types import BOOL, FLOATS, INTEGERS, JSON, JSONB, NUMERIC
from .declare import CastContext, CastSite, cast, unchanged
from .lookup import converter

cast(JSON, JSONB, CastContext.ASSIGNMENT)(normalize)
cast(JSONB, JSON, CastContext.ASSIGNMENT, can_fail=False)(unchanged)


def _from_scalar(site: CastSite, jsonb: str) -> Datum:
    shape = shape_of(jsonb)
    if shape is Shape.NULL:
        return None
    if shape is Shape.BOOLEAN and site.target.is_a(BOOL):
        return jsonb == "true"
    if shape is Shape.NUMBER and not site.target.is_a(BOOL):
        return converter(NUMERIC, site.target.plain)(Decimal(jsonb))
    name = "numeric" if shape is Shape.NUMBER else shape
    message = f"cannot cast jsonb {name} to type {site.target.sql_name}"
    raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)


for target in (BOOL, NUMERIC, *INTEGERS, *FLOATS):
    cast(JSONB, target, CastContext.EXPLICIT, contextual=True)(_from_scalar)
