"""GRANT, REVOKE, ALTER DEFAULT PRIVILEGES and REASSIGN OWNED."""

from ....catalog.privileges import Creatable
from ....values.errors import unsupported
from ....values.keywords import NOT_COLUMNS
from .. import syntax as s
from ..parser import Parser
from . import objects, options

_KINDS = {
    "domain": s.ObjectKind.DOMAIN,
    "table": s.ObjectKind.TABLE,
    "sequence": s.ObjectKind.SEQUENCE,
    "schema": s.ObjectKind.SCHEMA,
    "database": s.ObjectKind.DATABASE,
    "type": s.ObjectKind.TYPE,
    "function": s.ObjectKind.FUNCTION,
    "procedure": s.ObjectKind.PROCEDURE,
    "routine": s.ObjectKind.ROUTINE,
}
_WHOLE_SCHEMAS = {
    "tables": s.ObjectKind.TABLE,
    "sequences": s.ObjectKind.SEQUENCE,
    "functions": s.ObjectKind.FUNCTION,
    "procedures": s.ObjectKind.PROCEDURE,
    "routines": s.ObjectKind.ROUTINE,
}
_OUT_OF_SCOPE = (
    *("foreign data wrapper", "foreign server", "language", "large object"),
    *("parameter", "tablespace"),
)
_CREATABLE = {
    "tables": Creatable.RELATION,
    "sequences": Creatable.SEQUENCE,
    "functions": Creatable.FUNCTION,
    "routines": Creatable.FUNCTION,
    "types": Creatable.TYPE,
    "schemas": Creatable.SCHEMA,
}
_ROLE_OPTIONS = ("admin", "inherit", "set")
_NOT_PRIVILEGES = frozenset(NOT_COLUMNS) - {"select", "references", "create"}


def grant_or_revoke(p: Parser) -> s.Grant | s.GrantRole:
    position = p.position
    verb = p.take().upper()
    if verb == "REVOKE" and p.key in _ROLE_OPTIONS and p.peek() == "option":
        option = s.Option(p.take(), "false", position=p.position)
        p.expect("option for")
        return _of_roles(p, verb, _privileges(p), (option,), position)
    grant_option = verb == "REVOKE" and p.accept("grant option for")
    privileges = _privileges(p)
    if p.key in ("to", "from") and not grant_option:
        return _of_roles(p, verb, privileges, (), position)
    p.expect("on")
    return _to_grantees(p, verb, privileges, _target(p, verb), grant_option, position)


def _to_grantees(
    p: Parser,
    verb: str,
    privileges: tuple[s.GrantedPrivilege, ...],
    target: s.GrantTarget,
    grant_option: bool,
    position: int,
) -> s.Grant:
    revoke = verb == "REVOKE"
    p.expect("from" if revoke else "to")
    grantees = p.list_of(_grantee)
    if not revoke:
        grant_option = p.begins("with grant option")
    grantor = options.role(p) if p.begins("granted by") else None
    cascade = revoke and options.cascades(p)
    return s.Grant(
        revoke, privileges, target, grantees, grant_option, grantor, cascade, position=position
    )


def _of_roles(
    p: Parser,
    verb: str,
    named: tuple[s.GrantedPrivilege, ...],
    given: tuple[s.Option, ...],
    position: int,
) -> s.GrantRole:
    revoke = verb == "REVOKE"
    if any(each.name is None or each.columns for each in named):
        raise p.error()
    p.expect("from" if revoke else "to")
    roles, members = tuple(str(each.name) for each in named), p.list_of(options.role)
    if not revoke and p.accept("with"):
        given = p.list_of(_role_option)
    grantor = options.role(p) if p.begins("granted by") else None
    cascade = revoke and options.cascades(p)
    return s.GrantRole(revoke, roles, members, given, grantor, cascade, position=position)


def _role_option(p: Parser) -> s.Option:
    position, name = p.position, p.expect_any(*_ROLE_OPTIONS)
    value = p.choose({"option": "true", "true": "true", "false": "false"})
    return s.Option(name, value, position=position)


def alter_default_privileges(p: Parser, position: int) -> s.AlterDefaultPrivileges:
    roles: tuple[s.RoleSpec, ...] = ()
    schemas: tuple[str, ...] = ()
    while p.key not in ("grant", "revoke"):
        if not roles and p.accept_any("for role", "for user"):
            roles = p.list_of(options.role)
        elif not schemas and p.begins("in schema"):
            schemas = p.list_of(Parser.name)
        else:
            raise p.error()
    verb = p.take().upper()
    grant_option = verb == "REVOKE" and p.accept("grant option for")
    privileges = _privileges(p)
    p.expect("on")
    if p.at("large objects"):
        raise unsupported("large objects", p.position)
    kind, nothing = p.choose(_CREATABLE), s.GrantTarget(s.ObjectKind.TABLE, ())
    grant = _to_grantees(p, verb, privileges, nothing, grant_option, position)
    return s.AlterDefaultPrivileges(roles, schemas, kind, grant, position=position)


def reassign_owned(p: Parser) -> s.ReassignOwned:
    position = p.position
    p.expect("reassign owned by")
    roles = p.list_of(options.role)
    p.expect("to")
    return s.ReassignOwned(roles, options.role(p), position=position)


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
