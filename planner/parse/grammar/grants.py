"""GRANT and REVOKE."""

from ....values.errors import unsupported
from ....values.keywords import NOT_COLUMNS
from .. import syntax as s
from ..parser import Parser
from . import objects, options

_KINDS = {
    "table": s.ObjectKind.TABLE,
    "sequence": s.ObjectKind.SEQUENCE,
    "schema": s.ObjectKind.SCHEMA,
    "database": s.ObjectKind.DATABASE,
    "type": s.ObjectKind.TYPE,
}
_WHOLE_SCHEMAS = {"tables": s.ObjectKind.TABLE, "sequences": s.ObjectKind.SEQUENCE}
_OUT_OF_SCOPE = (
    *("all functions", "all procedures", "all routines", "domain", "foreign data wrapper"),
    *("foreign server", "function", "language", "large object", "parameter", "procedure"),
    *("routine", "tablespace"),
)
_NOT_PRIVILEGES = frozenset(NOT_COLUMNS) - {"select", "references", "create"}


def grant_or_revoke(p: Parser) -> s.Grant:
    position = p.position
    verb = p.take().upper()
    revoke = verb == "REVOKE"
    grant_option = revoke and p.accept("grant option for")
    privileges = _privileges(p)
    if p.key in ("to", "from", "option"):
        raise unsupported(f"{verb} of a role", position)
    p.expect("on")
    target = _target(p, verb)
    p.expect("from" if revoke else "to")
    grantees = p.list_of(_grantee)
    if not revoke:
        grant_option = p.begins("with grant option")
    grantor = options.role(p) if p.begins("granted by") else None
    cascade = revoke and p.accept_any("cascade", "restrict") == "cascade"
    return s.Grant(
        revoke, privileges, target, grantees, grant_option, grantor, cascade, position=position
    )


def _privileges(p: Parser) -> tuple[s.GrantedPrivilege, ...]:
    position = p.position
    if p.accept_any("all privileges", "all"):
        return (s.GrantedPrivilege(None, p.optional_names(), position=position),)
    return p.list_of(_privilege)


def _privilege(p: Parser) -> s.GrantedPrivilege:
    position = p.position
    name = p.accept_any("alter system") or p.name(_NOT_PRIVILEGES)
    return s.GrantedPrivilege(name, p.optional_names(), position=position)


def _target(p: Parser, verb: str) -> s.GrantTarget:
    position = p.position
    # Most words for kinds are not reserved, so a table may have one as its name.
    names_kind = p.key == "table" or p.peek() not in ("to", "from", ",", ".")
    if names_kind and (refused := p.accept_any(*_OUT_OF_SCOPE)):
        raise unsupported(f"{verb} ON {refused.upper()}", position)
    if p.accept("all"):
        kind = p.choose(_WHOLE_SCHEMAS)
        p.expect("in schema")
        schemas = p.list_of(lambda p: objects.name_of(p, s.ObjectKind.SCHEMA))
        return s.GrantTarget(kind, schemas, whole_schemas=True, position=position)
    kind = p.choose(_KINDS) if names_kind and p.key in _KINDS else s.ObjectKind.TABLE
    return s.GrantTarget(kind, p.list_of(lambda p: objects.name_of(p, kind)), position=position)


def _grantee(p: Parser) -> s.RoleSpec:
    p.accept("group")
    return options.role(p)
