"""The functions of `information_schema`, which drivers borrow for their own queries."""

from collections.abc import Callable, Iterator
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


def _of_attribute(name: str, site: CallSite, attribute: tuple[Datum, ...], _type: Datum) -> Datum:
    """There are no domains, so a column's true type is the one that its own row gives."""
    names = [each.name for each in site.argument_types[0].fields]
    if name not in names:
        message = "the first argument must be a row of pg_attribute"
        raise SqlError(SqlState.DATATYPE_MISMATCH, message)
    return attribute[names.index(name)]


for _name, _fact in _TYPE_FACTS.items():
    function(_name, (t.OID, t.INT4), t.INT4)(partial(_type_fact, _fact))
function("_pg_interval_type", (t.OID, t.INT4), t.TEXT)(
    partial(_type_fact, type_facts.interval_type)
)
for _name, _field, _result in (
    ("_pg_truetypid", "atttypid", t.OID),
    ("_pg_truetypmod", "atttypmod", t.INT4),
):
    function(_name, (t.RECORD, t.RECORD), _result, contextual=True)(partial(_of_attribute, _field))
