"""The functions of `information_schema`, which drivers borrow for their own queries."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ...values import types as t
from ...values.datum import Array, Datum
from ...values.errors import SqlError, SqlState
from ...values.functions.declare import CallSite, function, set_returning
from ...values.types import Field, Type
from .. import type_facts

_TYPE_FACTS = {
    "_pg_char_max_length": type_facts.character_length,
    "_pg_char_octet_length": type_facts.octet_length,
    "_pg_numeric_precision": type_facts.numeric_precision,
    "_pg_numeric_precision_radix": type_facts.numeric_radix,
    "_pg_numeric_scale": type_facts.numeric_scale,
    "_pg_datetime_precision": type_facts.datetime_precision,
}
_NUMBERED = (Field("x", t.ANYELEMENT), Field("n", t.INT4))


@set_returning("_pg_expandarray", (t.ANYARRAY,), t.RECORD, columns=_NUMBERED)
def expand_array(array: Array) -> Iterator[tuple[Datum, int]]:
    return ((element, place) for place, element in enumerate(array.elements, 1))


def _type_fact(fact: Callable[[Type], Datum], oid: int, modifier: int) -> Datum:
    type = t.TYPES_BY_OID.get(oid)
    return type and fact(type.with_modifier(modifier))


def _field(site: CallSite, rows: Sequence[tuple[Datum, ...]], place: int, name: str) -> Datum:
    names = [each.name for each in site.argument_types[place].fields]
    if name not in names:
        message = "the arguments must be rows of pg_attribute and pg_type"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message)
    return rows[place][names.index(name)]


def _beneath_domain(
    of_attribute: str, of_domain: str, site: CallSite, *rows: tuple[Datum, ...]
) -> Datum:
    if _field(site, rows, 1, "typtype") == "d":
        return _field(site, rows, 1, of_domain)
    return _field(site, rows, 0, of_attribute)


for _name, _fact in _TYPE_FACTS.items():
    function(_name, (t.OID, t.INT4), t.INT4)(partial(_type_fact, _fact))
function("_pg_interval_type", (t.OID, t.INT4), t.TEXT)(
    partial(_type_fact, type_facts.interval_type)
)
for _name, _fields, _result in (
    ("_pg_truetypid", ("atttypid", "typbasetype"), t.OID),
    ("_pg_truetypmod", ("atttypmod", "typtypmod"), t.INT4),
):
    function(_name, (t.RECORD, t.RECORD), _result, contextual=True)(
        partial(_beneath_domain, *_fields)
    )
