"""SQL types: their identities, categories and modifiers."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import StrEnum


class Category(StrEnum):
    """PostgreSQL's `typcategory`, which steers implicit casts."""

    ARRAY = "A"
    BIT_STRING = "V"
    BOOLEAN = "B"
    COMPOSITE = "C"
    DATETIME = "D"
    ENUM = "E"
    NETWORK = "I"
    NUMERIC = "N"
    PSEUDO = "P"
    RANGE = "R"
    STRING = "S"
    TIMESPAN = "T"
    USER = "U"
    UNKNOWN = "X"
    INTERNAL = "Z"


@dataclass(frozen=True, slots=True)
class Field:
    """One field of a row type."""

    name: str
    type: Type


@dataclass(frozen=True, slots=True)
class Type:
    """A type with its modifier. `==` sees the modifier; `is_a` does not."""

    oid: int
    name: str = field(compare=False)
    """The name in `pg_type`, such as `int4`."""
    sql_name: str = field(compare=False)
    """The name in messages, such as `integer`."""
    category: Category = field(compare=False)
    size: int = field(default=-1, compare=False)
    array_oid: int = field(default=0, compare=False)
    preferred: bool = field(default=False, compare=False)
    modifier: int = -1
    """PostgreSQL's `typmod`, in its encoding. An array repeats its element's."""
    element: Type | None = None
    fields: tuple[Field, ...] = ()
    labels: tuple[str, ...] = ()
    """An enum's values, in their order."""
    relation_oid: int = field(default=0, compare=False)
    """The table or view whose row this is. It gives the type its name, and changes nothing else."""
    domain: int = field(default=0, compare=False)
    """The OID of the domain that it is declared as. It is that one's base type in all else."""
    family: tuple[Type, ...] = ()
    """Of a user's range or multirange: the subtype, the range and the multirange."""

    def is_a(self, *others: Type) -> bool:
        for other in others:  # noqa: SIM110 - It is called too often for a generator.
            if self.oid == other.oid:
                return True
        return False

    def with_modifier(self, modifier: int) -> Type:
        if modifier == self.modifier:
            return self
        element = self.element and self.element.with_modifier(modifier)
        return replace(self, modifier=modifier, element=element)

    @property
    def plain(self) -> Type:
        """This type without its modifier or its domain."""
        element = self.element
        if self.domain or (element and element.domain):
            return replace(self, modifier=-1, domain=0, element=element and element.plain)
        return self.with_modifier(-1)

    @property
    def domains(self) -> tuple[int, int]:
        """Its own and its element's, which `==` does not see."""
        return self.domain, self.element.domain if self.element else 0

    @property
    def unmodified(self) -> Type:
        """This type without its modifier, unless that is a domain's."""
        return self if any(self.domains) else self.with_modifier(-1)

    @property
    def members(self) -> tuple[Type, ...]:
        """The types that it is made of: its element, its fields or its subtype."""
        if self.element:
            return (self.element,)
        return self.family[:1] or tuple(each.type for each in self.fields)

    @property
    def has_domain(self) -> bool:
        return bool(self.domain) or any(each.has_domain for each in self.members)

    def __repr__(self) -> str:
        return self.name if self.modifier < 0 else f"{self.name}/{self.modifier}"


def array_of(element: Type) -> Type:
    """The array type of `element`. An array of arrays is the same type, with more dimensions."""
    if not element.array_oid and element.element is not None:
        return element
    return Type(
        element.array_oid,
        f"_{element.name}",
        f"{element.sql_name}[]",
        Category.ARRAY,
        modifier=element.modifier,
        element=element,
    )


def record_of(fields: tuple[Field, ...], relation_oid: int = 0) -> Type:
    """The type of a row with these fields."""
    return replace(RECORD, fields=fields, relation_oid=relation_oid)


BOOL = Type(16, "bool", "boolean", Category.BOOLEAN, 1, 1000, preferred=True)
INT2 = Type(21, "int2", "smallint", Category.NUMERIC, 2, 1005)
INT4 = Type(23, "int4", "integer", Category.NUMERIC, 4, 1007)
INT8 = Type(20, "int8", "bigint", Category.NUMERIC, 8, 1016)
FLOAT4 = Type(700, "float4", "real", Category.NUMERIC, 4, 1021)
FLOAT8 = Type(701, "float8", "double precision", Category.NUMERIC, 8, 1022, preferred=True)
NUMERIC = Type(1700, "numeric", "numeric", Category.NUMERIC, -1, 1231)

TEXT = Type(25, "text", "text", Category.STRING, -1, 1009, preferred=True)
VARCHAR = Type(1043, "varchar", "character varying", Category.STRING, -1, 1015)
BPCHAR = Type(1042, "bpchar", "character", Category.STRING, -1, 1014)
NAME = Type(19, "name", "name", Category.STRING, 64, 1003)
CHAR = Type(18, "char", '"char"', Category.INTERNAL, 1, 1002)
BYTEA = Type(17, "bytea", "bytea", Category.USER, -1, 1001)
UUID = Type(2950, "uuid", "uuid", Category.USER, 16, 2951)
JSON = Type(114, "json", "json", Category.USER, -1, 199)
JSONB = Type(3802, "jsonb", "jsonb", Category.USER, -1, 3807)
JSONPATH = Type(4072, "jsonpath", "jsonpath", Category.USER, -1, 4073)
REFCURSOR = Type(1790, "refcursor", "refcursor", Category.USER, -1, 2201)
XML = Type(142, "xml", "xml", Category.USER, -1, 143)
BIT = Type(1560, "bit", "bit", Category.BIT_STRING, -1, 1561)
VARBIT = Type(1562, "varbit", "bit varying", Category.BIT_STRING, -1, 1563, preferred=True)

DATE = Type(1082, "date", "date", Category.DATETIME, 4, 1182)
TIME = Type(1083, "time", "time without time zone", Category.DATETIME, 8, 1183)
TIMETZ = Type(1266, "timetz", "time with time zone", Category.DATETIME, 12, 1270)
TIMESTAMP = Type(1114, "timestamp", "timestamp without time zone", Category.DATETIME, 8, 1115)
TIMESTAMPTZ = Type(
    1184, "timestamptz", "timestamp with time zone", Category.DATETIME, 8, 1185, preferred=True
)
INTERVAL = Type(1186, "interval", "interval", Category.TIMESPAN, 16, 1187, preferred=True)

MONEY = Type(790, "money", "money", Category.NUMERIC, 8, 791)
TSVECTOR = Type(3614, "tsvector", "tsvector", Category.USER, -1, 3643)
TSQUERY = Type(3615, "tsquery", "tsquery", Category.USER, -1, 3645)
REGCONFIG = Type(3734, "regconfig", "regconfig", Category.NUMERIC, 4, 3735)
INET = Type(869, "inet", "inet", Category.NETWORK, -1, 1041, preferred=True)
CIDR = Type(650, "cidr", "cidr", Category.NETWORK, -1, 651)
MACADDR = Type(829, "macaddr", "macaddr", Category.USER, 6, 1040)

INT4RANGE = Type(3904, "int4range", "int4range", Category.RANGE, -1, 3905)
NUMRANGE = Type(3906, "numrange", "numrange", Category.RANGE, -1, 3907)
TSRANGE = Type(3908, "tsrange", "tsrange", Category.RANGE, -1, 3909)
TSTZRANGE = Type(3910, "tstzrange", "tstzrange", Category.RANGE, -1, 3911)
DATERANGE = Type(3912, "daterange", "daterange", Category.RANGE, -1, 3913)
INT8RANGE = Type(3926, "int8range", "int8range", Category.RANGE, -1, 3927)
INT4MULTIRANGE = Type(4451, "int4multirange", "int4multirange", Category.RANGE, -1, 6150)
NUMMULTIRANGE = Type(4532, "nummultirange", "nummultirange", Category.RANGE, -1, 6151)
TSMULTIRANGE = Type(4533, "tsmultirange", "tsmultirange", Category.RANGE, -1, 6152)
TSTZMULTIRANGE = Type(4534, "tstzmultirange", "tstzmultirange", Category.RANGE, -1, 6153)
DATEMULTIRANGE = Type(4535, "datemultirange", "datemultirange", Category.RANGE, -1, 6155)
INT8MULTIRANGE = Type(4536, "int8multirange", "int8multirange", Category.RANGE, -1, 6157)

OID = Type(26, "oid", "oid", Category.NUMERIC, 4, 1028, preferred=True)
TID = Type(27, "tid", "tid", Category.USER, 6, 1010)
XID = Type(28, "xid", "xid", Category.USER, 4, 1011)
XID8 = Type(5069, "xid8", "xid8", Category.USER, 8, 271)
PG_LSN = Type(3220, "pg_lsn", "pg_lsn", Category.USER, 8, 3221)
REGPROC = Type(24, "regproc", "regproc", Category.NUMERIC, 4, 1008)
REGPROCEDURE = Type(2202, "regprocedure", "regprocedure", Category.NUMERIC, 4, 2207)
REGOPER = Type(2203, "regoper", "regoper", Category.NUMERIC, 4, 2208)
REGOPERATOR = Type(2204, "regoperator", "regoperator", Category.NUMERIC, 4, 2209)
REGCOLLATION = Type(4191, "regcollation", "regcollation", Category.NUMERIC, 4, 4192)
REGCLASS = Type(2205, "regclass", "regclass", Category.NUMERIC, 4, 2210)
REGTYPE = Type(2206, "regtype", "regtype", Category.NUMERIC, 4, 2211)
REGNAMESPACE = Type(4089, "regnamespace", "regnamespace", Category.NUMERIC, 4, 4090)
REGROLE = Type(4096, "regrole", "regrole", Category.NUMERIC, 4, 4097)
INT2VECTOR = Type(22, "int2vector", "int2vector", Category.ARRAY, -1, 1006, element=INT2)
OIDVECTOR = Type(30, "oidvector", "oidvector", Category.ARRAY, -1, 1013, element=OID)
ACLITEM = Type(1033, "aclitem", "aclitem", Category.USER, 16, 1034)
PG_NODE_TREE = Type(194, "pg_node_tree", "pg_node_tree", Category.INTERNAL)

UNKNOWN = Type(705, "unknown", "unknown", Category.UNKNOWN, -2)
RECORD = Type(2249, "record", "record", Category.PSEUDO, -1, 2287)
VOID = Type(2278, "void", "void", Category.PSEUDO, 4)
TRIGGER = Type(2279, "trigger", "trigger", Category.PSEUDO, 4)
ANY = Type(2276, "any", '"any"', Category.PSEUDO, 4)
ANYELEMENT = Type(2283, "anyelement", "anyelement", Category.PSEUDO, 4)
ANYARRAY = Type(2277, "anyarray", "anyarray", Category.PSEUDO)
ANYNONARRAY = Type(2776, "anynonarray", "anynonarray", Category.PSEUDO, 4)
ANYENUM = Type(3500, "anyenum", "anyenum", Category.PSEUDO, 4)
ANYCOMPATIBLE = Type(5077, "anycompatible", "anycompatible", Category.PSEUDO, 4)
ANYCOMPATIBLEARRAY = Type(5078, "anycompatiblearray", "anycompatiblearray", Category.PSEUDO)
ANYCOMPATIBLENONARRAY = Type(
    5079, "anycompatiblenonarray", "anycompatiblenonarray", Category.PSEUDO, 4
)
ANYRANGE = Type(3831, "anyrange", "anyrange", Category.PSEUDO)
ANYMULTIRANGE = Type(4537, "anymultirange", "anymultirange", Category.PSEUDO)
ANYCOMPATIBLERANGE = Type(5080, "anycompatiblerange", "anycompatiblerange", Category.PSEUDO)
ANYCOMPATIBLEMULTIRANGE = Type(
    4538, "anycompatiblemultirange", "anycompatiblemultirange", Category.PSEUDO
)

POLYMORPHIC_FAMILIES = (
    (ANYELEMENT, ANYNONARRAY, ANYENUM, ANYARRAY, ANYRANGE, ANYMULTIRANGE),
    (
        ANYCOMPATIBLE,
        ANYCOMPATIBLENONARRAY,
        ANYCOMPATIBLEARRAY,
        ANYCOMPATIBLERANGE,
        ANYCOMPATIBLEMULTIRANGE,
    ),
)
"""In one call, all of a family stand for one type, or for its array, range or multirange."""
POLYMORPHIC_RANGES = (ANYRANGE, ANYMULTIRANGE, ANYCOMPATIBLERANGE, ANYCOMPATIBLEMULTIRANGE)

INTEGERS = (INT2, INT4, INT8)
FLOATS = (FLOAT4, FLOAT8)
OBJECT_NAMES = (
    REGPROC,
    REGPROCEDURE,
    REGCLASS,
    REGTYPE,
    REGNAMESPACE,
    REGROLE,
    REGOPER,
    REGOPERATOR,
    REGCOLLATION,
)

_DECLARED = [value for value in list(globals().values()) if isinstance(value, Type)]
BUILTIN_TYPES = (*_DECLARED, *(array_of(each) for each in _DECLARED if each.array_oid))

# An extension's type has no name until it is installed. Clients expect a user's OID of it.
CITEXT = Type(1_073_741_000, "citext", "citext", Category.STRING, -1, 1_073_741_001)
HSTORE = Type(1_073_741_002, "hstore", "hstore", Category.USER, -1, 1_073_741_003)
_EXTENDED = (CITEXT, array_of(CITEXT), HSTORE, array_of(HSTORE))

FIRST_UNFIXED_OID = 10_000
"""Those below it mean the same on every PostgreSQL server."""

TYPES_BY_OID = {each.oid: each for each in (*BUILTIN_TYPES, *_EXTENDED)}
TYPES_BY_NAME = {each.name: each for each in BUILTIN_TYPES}
