"""PostgreSQL's operator classes for our types. Whichever it names, a key compares by its type."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ..values import types as t
from ..values.ranges import is_multirange
from ..values.types import Category, Type

_SCALARS = (
    *(t.BYTEA, t.TEXT, t.BPCHAR, t.UUID, t.OID, t.NUMERIC, *t.INTEGERS, *t.FLOATS),
    *(t.DATE, t.TIME, t.TIMESTAMP, t.TIMESTAMPTZ, t.INTERVAL, t.TIMETZ),
    *(t.INET, t.MACADDR, t.BIT, t.VARBIT),
)
_SUMMARIZED = (*_SCALARS, t.CHAR, t.NAME, t.PG_LSN, t.TID)
_RANGES = (t.ANYRANGE, t.ANYMULTIRANGE)
_SEARCHED = (t.TSVECTOR, t.TSQUERY)
_UNHASHED = (t.BIT, t.VARBIT, t.MONEY, *_SEARCHED)
_ORDERED = (
    *(*_SUMMARIZED, *_RANGES, *_SEARCHED, t.MONEY),
    *(t.BOOL, t.JSONB, t.OIDVECTOR, t.XID8, t.ANYARRAY, t.ANYENUM, t.RECORD),
)
_WITHOUT_DISTANCE = (t.BYTEA, t.TEXT, t.BPCHAR, t.CHAR, t.NAME, t.BIT, t.VARBIT)
_FAMILIES = {
    **dict.fromkeys(t.INTEGERS, "integer"),
    **dict.fromkeys(t.FLOATS, "float"),
    t.INET: "network",
}
_BTREE_FAMILIES = dict.fromkeys((t.DATE, t.TIMESTAMP, t.TIMESTAMPTZ), "datetime")


@dataclass(frozen=True, slots=True)
class OperatorClass:
    method: str
    name: str
    family: str
    type: Type
    is_default: bool = True
    extension: str | None = None

    def takes(self, type: Type) -> bool:
        return self.type.is_a(type, _indexed_as(type)) or (
            self.type.is_a(t.TEXT, t.BPCHAR) and type.is_a(t.TEXT, t.VARCHAR, t.CITEXT)
        )


def _built_in() -> Iterator[OperatorClass]:
    for type in _ORDERED:
        stem = _stem(type)
        hashed = _FAMILIES.get(type, "text" if type is t.NAME else stem)
        ordered = _BTREE_FAMILIES.get(type, hashed)
        yield OperatorClass("btree", f"{stem}_ops", f"{ordered}_ops", type)
        if type not in _UNHASHED:
            yield OperatorClass("hash", f"{stem}_ops", f"{hashed}_ops", type)
        if type in _SUMMARIZED:
            yield from _summaries(type, stem if type is t.NAME else ordered)
    for method in ("btree", "hash"):
        yield OperatorClass(method, "cidr_ops", "network_ops", t.INET, False)
        yield OperatorClass(method, "varchar_ops", "text_ops", t.TEXT, False)
        yield OperatorClass(method, "varchar_pattern_ops", "text_pattern_ops", t.TEXT, False)
        for type in (t.TEXT, t.BPCHAR):
            name = f"{type.name}_pattern_ops"
            yield OperatorClass(method, name, name, type, False)
    yield from _one_each("gin", "{}_ops", (t.ANYARRAY, t.JSONB, t.TSVECTOR))
    yield OperatorClass("gin", "jsonb_path_ops", "jsonb_path_ops", t.JSONB, False)
    yield from _one_each("gist", "{}_ops", (*_RANGES, *_SEARCHED))
    yield OperatorClass("gist", "inet_ops", "network_ops", t.INET, False)
    yield from _one_each("spgist", "{}_ops", (t.TEXT, t.ANYRANGE))
    yield OperatorClass("spgist", "inet_ops", "network_ops", t.INET)
    yield from _one_each("brin", "{}_inclusion_ops", (t.ANYRANGE,))


def _summaries(type: Type, family: str) -> Iterator[OperatorClass]:
    """Those of BRIN."""
    default = "inclusion" if type is t.INET else "minmax"
    kinds = {default, "minmax"}
    if type not in _WITHOUT_DISTANCE:
        kinds.add("minmax_multi")
    if type.category is not Category.BIT_STRING:
        kinds.add("bloom")
    for kind in sorted(kinds):
        name = f"{type.name}_{kind}_ops"
        yield OperatorClass("brin", name, f"{family}_{kind}_ops", type, kind == default)


def _of_extensions() -> Iterator[OperatorClass]:
    both = (*_SCALARS, t.BOOL, t.CIDR, t.ANYENUM)
    yield from _one_each("gin", "{}_ops", (*both, t.CHAR, t.NAME, t.MONEY, t.VARCHAR), "btree_gin")
    stems = {**{each: _stem(each) for each in both}, t.MONEY: "cash", t.VARBIT: "vbit"}
    for type, stem in stems.items():
        name = f"gist_{stem}_ops"
        yield OperatorClass("gist", name, name, type, extension="btree_gist")
    for method in ("btree", "hash"):
        yield from _one_each(method, "{}_ops", (t.CITEXT,), "citext")
    yield from _one_each("btree", "{}_pattern_ops", (t.CITEXT,), "citext", is_default=False)
    for method in ("btree", "hash", "gin", "gist"):
        yield from _one_each(method, method + "_{}_ops", (t.HSTORE,), "hstore")
    for method in ("gin", "gist"):
        yield from _one_each(method, f"{method}_trgm_ops", (t.TEXT,), "pg_trgm", is_default=False)


def _one_each(
    method: str,
    pattern: str,
    types: Iterable[Type],
    extension: str | None = None,
    *,
    is_default: bool = True,
) -> Iterator[OperatorClass]:
    """Each is alone in a family of its own name."""
    for type in types:
        name = pattern.format(_stem(type))
        yield OperatorClass(method, name, name, type, is_default, extension)


def _stem(type: Type) -> str:
    return type.name.removeprefix("any")


OPERATOR_CLASSES = {(it.method, it.name): it for it in (*_built_in(), *_of_extensions())}
_DEFAULTS = {(it.method, it.type.oid): it for it in OPERATOR_CLASSES.values() if it.is_default}


def default_class(method: str, type: Type) -> OperatorClass | None:
    return _DEFAULTS.get((method, type.oid)) or _DEFAULTS.get((method, _indexed_as(type).oid))


def key_class(method: str, name: str | None, type: Type | None) -> OperatorClass | None:
    """That of an index's key, which has a `name` unless it is the default for its `type`."""
    return OPERATOR_CLASSES.get((method, name)) if name else type and default_class(method, type)


def _indexed_as(type: Type) -> Type:
    if type.element and not type.is_a(t.OIDVECTOR):
        return t.ANYARRAY
    if type.is_a(*t.OBJECT_NAMES):
        return t.OID
    if type.category is Category.ENUM:
        return t.ANYENUM
    if type.category is Category.RANGE:
        return t.ANYMULTIRANGE if is_multirange(type) else t.ANYRANGE
    if type.is_a(t.CIDR):
        return t.INET
    return t.TEXT if type.is_a(t.VARCHAR) else type
