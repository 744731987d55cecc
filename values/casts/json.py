"""Casts between json and jsonb, and from jsonb's scalars."""

from decimal import Decimal

from ...native.registers import Flag
from ...native.strings import Text, is_among
from ..compiled.decimals import Varying
from ..compiled.forms import Value
from ..compiled.site import Site
from ..datum import Datum
from ..errors import SqlError, SqlState
from ..json.normalizing import normalized
from ..json.parts import JsonType, shape_of
from ..json.tree import normalize
from ..types import BOOL, FLOATS, INTEGERS, JSON, JSONB, NUMERIC
from .declare import READERS, CastContext, CastSite, cast, unchanged
from .lookup import converter
from .members import converted


def _normalize(site: Site, text: Text) -> Text:
    jsonb, is_given_up = normalized(text)
    site.decline_if(is_given_up)
    return jsonb


def _check(site: Site, text: Text) -> Text:
    _normalize(site, text)
    return text


READERS[JSON.oid], READERS[JSONB.oid] = _check, _normalize
cast(JSON, JSONB, CastContext.ASSIGNMENT, compiled=_normalize)(normalize)
cast(JSONB, JSON, CastContext.ASSIGNMENT, can_fail=False)(unchanged)


def _from_scalar(site: CastSite, jsonb: str) -> Datum:
    shape = shape_of(jsonb)
    if shape is JsonType.NULL:
        return None
    if shape is JsonType.BOOLEAN and site.target.is_a(BOOL):
        return jsonb == "true"
    if shape is JsonType.NUMBER and not site.target.is_a(BOOL):
        return converter(NUMERIC, site.target.plain)(Decimal(jsonb))
    name = "numeric" if shape is JsonType.NUMBER else shape
    message = f"cannot cast jsonb {name} to type {site.target.sql_name}"
    raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)


def _read_scalar(site: Site, jsonb: Text) -> Value | Flag:
    first = jsonb.byte(0)
    site.null_if(first == ord("n"))
    if site.result.is_a(BOOL):
        site.fail_if(~is_among(first, b"tf"))
        return first == ord("t")
    site.fail_if(~first.between(ord("-"), ord("9")))
    return converted(site, Value.of(NUMERIC, Varying.parse(jsonb)), site.result)


for target in (BOOL, NUMERIC, *INTEGERS, *FLOATS):
    cast(JSONB, target, CastContext.EXPLICIT, contextual=True, compiled=_read_scalar)(_from_scalar)
