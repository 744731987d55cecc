"""PostgreSQL's operator classes for our types. Whichever it names, a key compares by its type."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..values import types as t
from ..values.types import Category, Type

_ORDERED = (
    *(t.BYTEA, t.CHAR, t.NAME, t.TEXT, t.BPCHAR, t.UUID, t.OID, t.PG_LSN, t.NUMERIC),
    *(*t.INTEGERS, *t.FLOATS, t.DATE, t.TIME, t.TIMESTAMP, t.TIMESTAMPTZ, t.INTERVAL),
    *(t.INET, t.MACADDR, t.TIMETZ, t.BIT, t.VARBIT),
)
_UNSUMMARIZED = (t.BOOL, t.JSONB, t.OIDVECTOR, t.XID8, t.ANYARRAY, t.ANYENUM, t.RECORD)
_FAMILIES = {
    **dict.fromkeys(t.INTEGERS, "integer"),
    **dict.fromkeys(t.FLOATS, "float"),
}
_BTREE_FAMILIES = dict.fromkeys((t.DATE, t.TIMESTAMP, t.TIMESTAMPTZ), "datetime")


@dataclass(frozen=True, slots=True)
class OperatorClass:
    method: str
    name: str
    family: str
    type: Type
    is_default: bool = True

    def takes(self, type: Type) -> bool:
        return self.type.is_a(_indexed_as(type)) or (
            self.type.is_a(t.BPCHAR) and type.is_a(t.TEXT, t.VARCHAR)
        )


def _all() -> Iterator[OperatorClass]:
    for type in (*_ORDERED, *_UNSUMMARIZED):
        stem = type.name.removeprefix("any")
        hashed = _FAMILIES.get(type, "text" if type is t.NAME else stem)
        ordered = _BTREE_FAMILIES.get(type, hashed)
        yield OperatorClass("btree", f"{stem}_ops", f"{ordered}_ops", type)
        if type.category is not Category.BIT_STRING:
            yield OperatorClass("hash", f"{stem}_ops", f"{hashed}_ops", type)
        if type in _ORDERED:
            family = stem if type is t.NAME else ordered
            yield OperatorClass("brin", f"{stem}_minmax_ops", f"{family}_minmax_ops", type)
    for method in ("btree", "hash"):
        yield OperatorClass(method, "varchar_ops", "text_ops", t.TEXT, False)
        yield OperatorClass(method, "varchar_pattern_ops", "text_pattern_ops", t.TEXT, False)
        for type in (t.TEXT, t.BPCHAR):
            name = f"{type.name}_pattern_ops"
            yield OperatorClass(method, name, name, type, False)
    yield OperatorClass("gin", "array_ops", "array_ops", t.ANYARRAY)
    yield OperatorClass("gin", "jsonb_ops", "jsonb_ops", t.JSONB)
    yield OperatorClass("gin", "jsonb_path_ops", "jsonb_path_ops", t.JSONB, False)
    yield OperatorClass("spgist", "text_ops", "text_ops", t.TEXT)


OPERATOR_CLASSES = {(each.method, each.name): each for each in _all()}
_DEFAULTS = {(it.method, it.type.oid): it for it in OPERATOR_CLASSES.values() if it.is_default}


def default_class(method: str, type: Type) -> OperatorClass | None:
    return _DEFAULTS.get((method, _indexed_as(type).oid))


def _indexed_as(type: Type) -> Type:
    if type.element and not type.is_a(t.OIDVECTOR):
        return t.ANYARRAY
    if type.is_a(*t.OBJECT_NAMES):
        return t.OID
    if type.category is Category.ENUM:
        return t.ANYENUM
    if type.is_a(t.CIDR):
        return t.INET
    return t.TEXT if type.is_a(t.VARCHAR) else type
