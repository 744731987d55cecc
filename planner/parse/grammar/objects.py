"""The kinds of object that CREATE, ALTER, DROP and COMMENT can name."""

from ....values.errors import unsupported
from ....values.keywords import RESERVED
from .. import syntax as s
from ..parser import Parser
from . import routines

_KINDS = {
    **{
        kind.lower(): kind
        for kind in s.ObjectKind
        if kind not in ("COLUMN", "CONSTRAINT", "POLICY", "TRIGGER")
    },
    "user": s.ObjectKind.ROLE,
    "group": s.ObjectKind.ROLE,
}
_OUT_OF_SCOPE = (
    *("access method", "cast", "conversion"),
    *("default conversion", "event trigger"),
    *("foreign data wrapper", "foreign table", "language", "large object", "operator"),
    *("procedural language", "publication", "rule"),
    *("server", "subscription", "system", "tablespace", "text search", "transform"),
    *("trusted", "user mapping for"),
)
UNQUALIFIED = (s.ObjectKind.DATABASE, s.ObjectKind.SCHEMA, s.ObjectKind.ROLE)


def refuse_out_of_scope(p: Parser, verb: str, position: int) -> None:
    if kind := p.accept_any(*_OUT_OF_SCOPE):
        raise unsupported(f"{verb} {kind.upper()}", position)


def object_kind(p: Parser, verb: str, position: int) -> s.ObjectKind:
    refuse_out_of_scope(p, verb, position)
    return p.choose(_KINDS)


def name_of(p: Parser, kind: s.ObjectKind) -> s.ObjectName:
    if kind in s.ROUTINE_KINDS:
        return routines.routine_name(p)
    if kind not in UNQUALIFIED:
        return p.object_name()
    position = p.position
    name = p.name(RESERVED) if kind is s.ObjectKind.ROLE else p.name()
    return s.ObjectName((name,), position=position)
