"""What `pg_type` and `information_schema` say of a type, beyond what the `Type` holds."""

from ..planner.deparse.names import LENGTH_HEADER, is_true_array
from ..values import types as t
from ..values.collations import Collation, type_collation
from ..values.numeric import precision_and_scale
from ..values.ranges import family_of, is_multirange
from ..values.temporal.modifiers import (
    MAX_PRECISION,
    interval_fields,
    interval_modifier_text,
    interval_precision,
)
from ..values.types import Category, Type

CSTRING = Type(2275, "cstring", "cstring", Category.PSEUDO, -2)
INTERNAL = Type(2281, "internal", "internal", Category.PSEUDO, 8)
_CALLBACK_RESULTS = tuple(
    Type(oid, name, name, Category.PSEUDO, 4)
    for oid, name in {
        269: "table_am_handler",
        325: "index_am_handler",
        2280: "language_handler",
        3115: "fdw_handler",
        3310: "tsm_handler",
        3838: "event_trigger",
    }.items()
)
VALUELESS_TYPES = {each.name: each for each in (CSTRING, INTERNAL, *_CALLBACK_RESULTS)}
"""They stand only in signatures, by which clients sort functions into kinds."""
LISTED_TYPES = (*t.BUILTIN_TYPES, *VALUELESS_TYPES.values())

_JOINED_NAMES = (
    *(t.BOOL, t.BYTEA, t.CHAR, t.NAME, t.TEXT, t.VARCHAR, t.BPCHAR, t.UNKNOWN, t.ACLITEM),
    *(
        t.OID,
        t.TID,
        t.XID,
        t.XID8,
        t.TSVECTOR,
        t.TSQUERY,
        t.REGCONFIG,
        t.INT2VECTOR,
        t.OIDVECTOR,
        *t.INTEGERS,
        *t.FLOATS,
        *t.OBJECT_NAMES,
    ),
)
_FAMILIES = {Category.ENUM: "enum", Category.COMPOSITE: "record"}
_TEXT_ONLY = (
    t.ACLITEM,
    t.ANY,
    t.ANYELEMENT,
    t.ANYNONARRAY,
    t.ANYENUM,
    t.ANYCOMPATIBLE,
    t.ANYCOMPATIBLENONARRAY,
    *t.POLYMORPHIC_RANGES,
    INTERNAL,
)
_MODIFIED = (
    *(t.BPCHAR, t.VARCHAR, t.BIT, t.VARBIT, t.NUMERIC, t.RECORD, *t.POLYMORPHIC_RANGES),
    *(t.TIME, t.TIMETZ, t.TIMESTAMP, t.TIMESTAMPTZ, t.INTERVAL),
)
_BINARY_PRECISIONS = {
    t.INT2.oid: 16,
    t.INT4.oid: 32,
    t.INT8.oid: 64,
    t.FLOAT4.oid: 24,
    t.FLOAT8.oid: 53,
}
_MAX_STRING_BYTES = 2**30


def io_function(type: Type, job: str) -> str | None:
    """The name of the type's function for `in`, `out`, `recv` or `send`."""
    if job in ("recv", "send") and type.is_a(*_TEXT_ONLY, t.TRIGGER, *_CALLBACK_RESULTS):
        return None
    if type.is_a(t.REFCURSOR, t.CITEXT, t.HSTORE):
        return io_function(t.TEXT, job)
    if type.is_a(*_JOINED_NAMES):
        return type.name + job
    family = "cash" if type.is_a(t.MONEY) else _FAMILIES.get(type.category, type.name)
    if type.category is Category.RANGE:
        family = "multirange" if is_multirange(type) else "range"
    return f"{'array' if is_true_array(type) else family}_{job}"


def is_read_with_modifier(type: Type) -> bool:
    """Whether its input functions also take a type's OID and a modifier."""
    return is_true_array(type) or type.category is Category.RANGE or type.is_a(*_MODIFIED)


def by_value(type: Type) -> bool:
    return type.size in (1, 2, 4, 8)


def alignment(type: Type) -> str:
    if type.element:
        return "d" if alignment(type.element) == "d" else "i"
    if type.category is Category.RANGE:
        return "d" if family_of(type)[0].size == 8 else "i"
    if type.is_a(t.MACADDR):
        return "i"
    if type.size in (1, -2) or type.is_a(t.NAME, t.UUID):
        return "c"
    is_container = type.is_a(t.RECORD, t.ANYARRAY, t.ANYCOMPATIBLEARRAY, *t.POLYMORPHIC_RANGES)
    if type.size in (8, 12, 16) or is_container or type.category is Category.COMPOSITE:
        return "d"
    return "s" if type.size in (2, 6) else "i"


def storage(type: Type) -> str:
    if type.size != -1 or type.is_a(t.INT2VECTOR, t.OIDVECTOR, t.TSQUERY):
        return "p"
    return "m" if type.is_a(t.NUMERIC, t.INET, t.CIDR) else "x"


def collation(type: Type, declared: Collation | None = None) -> int:
    found = declared or type_collation(type)
    return found.oid if found else 0


def character_length(type: Type) -> int | None:
    if type.is_a(t.BIT, t.VARBIT) and type.modifier >= 0:
        return type.modifier
    limited = type.is_a(t.BPCHAR, t.VARCHAR) and type.modifier >= 0
    return type.modifier - LENGTH_HEADER if limited else None


def octet_length(type: Type) -> int | None:
    if not type.is_a(t.TEXT, t.BPCHAR, t.VARCHAR):
        return None
    length = character_length(type)
    return _MAX_STRING_BYTES if length is None else 4 * length


def numeric_precision(type: Type) -> int | None:
    if type.is_a(t.NUMERIC) and type.modifier >= 0:
        return precision_and_scale(type.modifier)[0]
    return _BINARY_PRECISIONS.get(type.oid)


def numeric_radix(type: Type) -> int | None:
    if type.is_a(t.NUMERIC):
        return 10
    return 2 if type.oid in _BINARY_PRECISIONS else None


def numeric_scale(type: Type) -> int | None:
    if type.is_a(t.NUMERIC) and type.modifier >= 0:
        return precision_and_scale(type.modifier)[1]
    return 0 if type.is_a(*t.INTEGERS) else None


def datetime_precision(type: Type) -> int | None:
    if type.is_a(t.INTERVAL):
        precision = interval_precision(type.modifier)
        return MAX_PRECISION if precision is None else precision
    if type.is_a(t.TIME, t.TIMETZ, t.TIMESTAMP, t.TIMESTAMPTZ):
        return MAX_PRECISION if type.modifier < 0 else type.modifier
    return 0 if type.is_a(t.DATE) else None


def interval_type(type: Type) -> str | None:
    if type.is_a(t.INTERVAL) and interval_fields(type.modifier):
        return interval_modifier_text(type.modifier).strip().upper()
    return None
