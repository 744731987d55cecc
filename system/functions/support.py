"""Small functions that clients' catalog queries lean on."""

from collections.abc import Iterator
from typing import cast

from ...catalog.objects import Domain, Event, Index, Relation, Sequence, Table, Timing, View
from ...catalog.privileges import Privilege
from ...values import types as t
from ...values.datum import Array
from ...values.functions.declare import function, set_returning
from ...values.types import Field
from ...values.volatility import Volatility
from ..context import SystemContext
from ..inventory import inventory_of
from ..members import RelationKind, relation_kind
from ..object_names import object_name
from ..tables.cluster import ACCESS_METHODS, DEFAULT_TABLESPACE_OID, UTF8
from .declare import catalog_function

_ENCODINGS = {0: "SQL_ASCII", UTF8: "UTF8", 8: "LATIN1", 24: "WIN1252"}
_EVENT_BITS = {Event.UPDATE: 4, Event.INSERT: 8, Event.DELETE: 16}
_WITHOUT_FILES = (RelationKind.VIEW, RelationKind.COMPOSITE, RelationKind.PARTITIONED)
_SEQUENCE_DATA = (Field("last_value", t.INT8), Field("is_called", t.BOOL))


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
def is_publishable(context: SystemContext, oid: int) -> bool | None:
    return inventory_of(context).relation(oid) and False


def _triggered(relation: Relation | None) -> set[Event]:
    triggers = relation.triggers if isinstance(relation, View) else ()
    return {it for each in triggers if each.timing is Timing.INSTEAD_OF for it in each.events}


@catalog_function("pg_relation_is_updatable", (t.REGCLASS, t.BOOL), t.INT4)
def updatable_events(context: SystemContext, oid: int, with_triggers: bool) -> int:
    db = inventory_of(context)
    events = _triggered(db.relation(oid) if with_triggers else None)
    if (columns := db.writable_columns(db.relation(oid))) is not None:
        events.update(_EVENT_BITS if columns or db.get(oid, Table) else [Event.DELETE])
    return sum(_EVENT_BITS[each] for each in events)


@catalog_function("pg_column_is_updatable", (t.REGCLASS, t.INT2, t.BOOL), t.BOOL)
def is_updatable(context: SystemContext, oid: int, column: int, with_triggers: bool) -> bool:
    db = inventory_of(context)
    if with_triggers and {Event.UPDATE, Event.DELETE} <= _triggered(db.relation(oid)):
        return column > 0
    return column in (db.writable_columns(db.relation(oid)) or ())


@catalog_function("pg_relation_filenode", (t.REGCLASS,), t.OID)
def file_node(context: SystemContext, oid: int) -> int | None:
    relation = inventory_of(context).relation(oid)
    return oid if relation and relation_kind(relation) not in _WITHOUT_FILES else None


@catalog_function("pg_basetype", (t.REGTYPE,), t.REGTYPE)
def base_type(context: SystemContext, oid: int) -> int | None:
    db = inventory_of(context)
    if domain := db.get(oid, Domain):
        return base_type(context, db.declared_type(domain.base).oid)
    return oid if oid in db.types else None


@catalog_function("_pg_index_position", (t.OID, t.INT2), t.INT4)
def index_position(context: SystemContext, oid: int, column: int) -> int | None:
    index = inventory_of(context).get(oid, Index)
    columns = [*(each.column for each in index.columns), *index.include] if index else []
    return columns.index(column) + 1 if column in columns else None


@catalog_function(
    "pg_get_sequence_data",
    (t.REGCLASS,),
    t.RECORD,
    columns=_SEQUENCE_DATA,
    volatility=Volatility.VOLATILE,
)
def sequence_data(context: SystemContext, oid: int) -> tuple[int | None, bool | None]:
    sequence = inventory_of(context).get(oid, Sequence)
    if sequence is None or not context.authority.allows(sequence, Privilege.SELECT):
        return None, None
    return context.transaction.sequences.state(sequence)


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


@catalog_function("oidvectortypes", (t.OIDVECTOR,), t.TEXT)
def type_names(context: SystemContext, oids: Array) -> str:
    return ", ".join(object_name(t.REGTYPE, cast(int, oid), context) for oid in oids.elements)


@catalog_function("pg_index_column_has_property", (t.REGCLASS, t.INT4, t.TEXT), t.BOOL)
def index_order(context: SystemContext, oid: int, place: int, name: str) -> bool | None:
    index = inventory_of(context).get(oid, Index)
    if index is None or not 0 < place <= len(index.columns):
        return None
    key, ordered = index.columns[place - 1], index.method == "btree"
    properties = {
        "orderable": True,
        "asc": not key.descending,
        "desc": key.descending,
        "nulls_first": key.nulls_first,
        "nulls_last": not key.nulls_first,
    }
    return properties.get(name.lower()) and ordered


@function("pg_indexam_has_property", (t.OID, t.TEXT), t.BOOL, volatility=Volatility.STABLE)
def method_property(oid: int, name: str) -> bool | None:
    is_index = oid in ACCESS_METHODS.values() and oid != ACCESS_METHODS["heap"]
    known = is_index and name.lower() in ("can_order", "can_unique")
    return oid == ACCESS_METHODS["btree"] if known else None
