"""Small functions that clients' catalog queries lean on."""

from collections.abc import Callable, Iterator
from functools import partial

from ....catalog.objects import Sequence, Table
from ....values import types as t
from ....values.datum import Array, Datum
from ....values.functions.declare import Volatility, function, set_returning
from ....values.types import Field, Type
from ...context import StatementContext
from .. import type_facts
from ..inventory import inventory_of
from ..tables.cluster import DEFAULT_TABLESPACE_OID, UTF8
from .declare import catalog_function

_ENCODINGS = {0: "SQL_ASCII", UTF8: "UTF8", 8: "LATIN1", 24: "WIN1252"}
_EVERY_WRITE = 28
"""The bits of UPDATE, INSERT and DELETE."""
_SEQUENCE_DATA = (Field("last_value", t.INT8), Field("is_called", t.BOOL))
_TYPE_FACTS = {
    "_pg_char_max_length": type_facts.character_length,
    "_pg_char_octet_length": type_facts.octet_length,
    "_pg_numeric_precision": type_facts.numeric_precision,
    "_pg_numeric_precision_radix": type_facts.numeric_radix,
    "_pg_numeric_scale": type_facts.numeric_scale,
    "_pg_datetime_precision": type_facts.datetime_precision,
}


@function("pg_encoding_to_char", (t.INT4,), t.NAME, volatility=Volatility.STABLE)
def encoding_name(number: int) -> str:
    return _ENCODINGS.get(number, "")


@function("pg_char_to_encoding", (t.NAME,), t.INT4, volatility=Volatility.STABLE)
def encoding_number(name: str) -> int:
    wanted = name.upper().replace("-", "")
    return next((number for number, each in _ENCODINGS.items() if each == wanted), -1)


@function("pg_tablespace_location", (t.OID,), t.TEXT, volatility=Volatility.STABLE)
def tablespace_location(oid: int) -> str | None:
    return "" if oid in (0, DEFAULT_TABLESPACE_OID) else None


@catalog_function("pg_relation_is_publishable", (t.REGCLASS,), t.BOOL)
def is_publishable(context: StatementContext, oid: int) -> bool | None:
    return inventory_of(context).relation(oid) and False


@catalog_function("pg_relation_is_updatable", (t.REGCLASS, t.BOOL), t.INT4)
def updatable_events(context: StatementContext, oid: int, _with_triggers: bool) -> int:
    table = inventory_of(context).get(oid, Table)
    return _EVERY_WRITE if table and not table.query else 0


@catalog_function(
    "pg_get_sequence_data",
    (t.REGCLASS,),
    t.RECORD,
    columns=_SEQUENCE_DATA,
    volatility=Volatility.VOLATILE,
)
def sequence_data(context: StatementContext, oid: int) -> tuple[int | None, bool | None]:
    sequence = inventory_of(context).get(oid, Sequence)
    return context.transaction.sequences.state(sequence) if sequence else (None, None)


@set_returning(
    "pg_options_to_table",
    (t.array_of(t.TEXT),),
    t.RECORD,
    columns=(Field("option_name", t.TEXT), Field("option_value", t.TEXT)),
)
def options_to_table(options: Array) -> Iterator[tuple[str, str | None]]:
    for option in filter(None, options.elements):
        name, equals, value = str(option).partition("=")
        yield name, value if equals else None


@set_returning(
    "_pg_expandarray",
    (t.ANYARRAY,),
    t.RECORD,
    columns=(Field("x", t.ANYELEMENT), Field("n", t.INT4)),
)
def expand_array(array: Array) -> Iterator[tuple[Datum, int]]:
    return ((element, place) for place, element in enumerate(array.elements, 1))


def _type_fact(fact: Callable[[Type], int | None], oid: int, modifier: int) -> int | None:
    type = t.TYPES_BY_OID.get(oid)
    return type and fact(type.with_modifier(modifier))


for _name, _fact in _TYPE_FACTS.items():
    function(_name, (t.OID, t.INT4), t.INT4)(partial(_type_fact, _fact))
