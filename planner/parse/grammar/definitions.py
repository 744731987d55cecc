"""CREATE, DROP, TRUNCATE, COMMENT and VACUUM."""

from typing import Any

from ....values.errors import SqlError, SqlState, unsupported
from ....values.keywords import RESERVED
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import (
    columns,
    indexes,
    objects,
    options,
    policies,
    relations,
    routines,
    sources,
    subscriptions,
    triggers,
    types,
)

_ROLE_FLAGS = (
    "superuser",
    "createdb",
    "createrole",
    "inherit",
    "login",
    "replication",
    "bypassrls",
)
_MEMBERSHIPS = ("in role", "in group", "role", "user", "admin")


def create(p: Parser) -> s.Definition:
    position = p.position
    p.expect("create")
    or_replace = p.begins("or replace")
    if not or_replace and p.accept("extension"):
        return _create_extension(p, position)
    if not or_replace and p.accept("subscription"):
        return subscriptions.create(p, position)
    objects.refuse_out_of_scope(p, "CREATE", position)
    if p.key in ("function", "procedure"):
        return routines.create_routine(p, position, or_replace=or_replace)
    if p.key in ("trigger", "constraint"):
        return triggers.create_trigger(p, position, or_replace=or_replace)
    if p.key == "aggregate":
        return routines.create_aggregate(p, position, or_replace=or_replace)
    first = p.key
    temporary = sources.temporariness(p)
    if first == "unlogged" and p.key in ("view", "materialized"):
        message = "views cannot be unlogged because they do not have storage"
        state = SqlState.SYNTAX_ERROR if p.key == "view" else SqlState.FEATURE_NOT_SUPPORTED
        raise SqlError(state, message, position)
    if or_replace or p.key in ("view", "recursive"):
        return relations.create_view(p, position, temporary=temporary, or_replace=or_replace)
    if p.accept("table"):
        return relations.create_table(p, position, temporary=temporary)
    if p.accept("sequence"):
        return relations.create_sequence(p, position, temporary=temporary)
    if p.key != first:
        raise p.error()
    if p.key in ("unique", "index"):
        return indexes.create_index(p, position)
    if p.key in ("role", "user", "group"):
        return _create_role(p, position)
    return p.choose(_CREATES)(p, position)


def _create_database(p: Parser, position: int) -> s.CreateDatabase:
    return s.CreateDatabase(p.name(), database_options(p), position=position)


def database_options(p: Parser) -> tuple[s.Option, ...]:
    p.accept("with")
    found: list[s.Option] = []
    while p.key != ";":
        start = p.position
        option = "connection_limit" if p.begins("connection limit") else p.name()
        p.accept("=")
        value = None if p.accept("default") else options.option_value(p)
        found.append(s.Option(option, value, position=start))
    return tuple(found)


def _create_collation(p: Parser, position: int) -> s.CreateCollation:
    if_not_exists, name = p.accept("if not exists"), p.object_name()
    if p.accept("from"):
        return s.CreateCollation(name, (), p.dotted_name(), if_not_exists, position=position)
    given = options.storage_options(p)
    return s.CreateCollation(name, given, None, if_not_exists, position=position)


def _create_extension(p: Parser, position: int) -> s.CreateExtension:
    if_not_exists = p.accept("if not exists")
    name, schema = p.name(), None
    p.accept("with")
    while option := p.accept_any("schema", "version", "cascade"):
        if option == "schema":
            schema = p.name()
        elif option == "version":
            p.word_or_string()  # A later version only adds to an earlier one.
    return s.CreateExtension(name, schema, if_not_exists, position=position)


def _create_schema(p: Parser, position: int) -> s.CreateSchema:
    if_not_exists = p.accept("if not exists")
    name = None if p.key == "authorization" else p.name()
    owner = options.role(p) if p.accept("authorization") else None
    elements: list[s.Definition] = []
    while p.key == "create":
        if if_not_exists:
            raise unsupported("CREATE SCHEMA IF NOT EXISTS with schema elements", p.position)
        elements.append(create(p))
    return s.CreateSchema(name, owner, if_not_exists, tuple(elements), position=position)


def _create_type(p: Parser, position: int) -> s.CreateEnum | s.CreateComposite | s.CreateRange:
    name = p.object_name()
    if p.at("as ("):
        p.advance()
        fields = () if p.accept("( )") else p.enclosed_list(columns.field_definition)
        return s.CreateComposite(name, fields, position=position)
    if p.accept("as range"):
        given = p.enclosed_list(_range_option)
        if len(said := dict(given)) < len(given) or "subtype" not in said:
            raise syntax_error("a range type needs a subtype, and each option only once", position)
        return s.CreateRange(name, **said, position=position)
    if not p.accept("as enum"):
        raise unsupported("a base type of your own", position)
    labels = () if p.accept("( )") else p.enclosed_list(Parser.string)
    return s.CreateEnum(name, labels, position=position)


def _range_option(p: Parser) -> tuple[str, Any]:
    position, name = p.position, p.label()
    p.expect("=")
    if name in ("canonical", "subtype_opclass"):
        raise unsupported(f"a range type with {name.upper()}", position)
    if name not in ("subtype", "collation", "subtype_diff", "multirange_type_name"):
        raise syntax_error(f'type attribute "{name}" not recognized', position)
    if name == "multirange_type_name":
        return name, s.ObjectName(types.type_name(p).name)
    return name, types.type_name(p) if name == "subtype" else p.object_name()


def _create_domain(p: Parser, position: int) -> s.CreateDomain:
    name = p.object_name()
    p.accept("as")
    return s.CreateDomain(name, columns.domain_definition(p), position=position)


def _create_role(p: Parser, position: int) -> s.CreateRole:
    logs_in = p.take() == "user"
    name, found = p.name(RESERVED), role_options(p)
    if logs_in and all(option.name != "login" for option in found):
        found += (s.Option("login", "true", position=position),)
    return s.CreateRole(name, found, position=position)


def role_options(p: Parser) -> tuple[s.Option, ...]:
    p.accept("with")
    found: dict[str, s.Option] = {}
    while p.key != ";":
        position = p.position
        name, value = _role_option(p)
        if name in found:
            raise syntax_error("conflicting or redundant options", position)
        found[name] = s.Option(name, value, position=position)
    return tuple(found.values())


def _role_option(p: Parser) -> tuple[str, str | tuple[str, ...] | None]:
    if p.accept_any("password", "encrypted password"):
        return "password", None if p.accept("null") else p.string()
    if p.begins("connection limit"):
        return "connection_limit", str(p.signed_integer())
    if p.begins("valid until"):
        return "valid_until", p.string()
    if membership := p.accept_any(*_MEMBERSHIPS):
        return membership.replace(" ", "_"), p.list_of(options.role)
    if p.key.removeprefix("no") not in _ROLE_FLAGS:
        raise p.error()
    flag = p.take()
    return flag.removeprefix("no"), "true" if flag in _ROLE_FLAGS else "false"


_CREATES = {
    "materialized view": relations.create_materialized_view,
    "incremental materialized view": relations.create_incremental_view,
    "external table": relations.create_external_table,
    "database": _create_database,
    "schema": _create_schema,
    "type": _create_type,
    "domain": _create_domain,
    "collation": _create_collation,
    "policy": policies.create_policy,
    "statistics": indexes.create_statistics,
}


def drop(p: Parser) -> s.Definition:
    position = p.position
    p.advance()
    if p.accept("trigger"):
        return triggers.drop_trigger(p, position)
    if p.accept("policy"):
        return policies.drop_policy(p, position)
    if p.accept("subscription"):
        return subscriptions.drop(p, position)
    if p.accept("statistics"):
        return indexes.drop_statistics(p, position)
    if p.begins("owned by"):
        return s.DropOwned(p.list_of(options.role), options.cascades(p), position=position)
    kind = objects.object_kind(p, "DROP", position)
    concurrently = kind is s.ObjectKind.INDEX and p.accept("concurrently")
    if_exists = p.accept("if exists")
    if kind is s.ObjectKind.DATABASE:
        name = objects.name_of(p, kind)
        force = p.begins("with ( force )") or p.begins("( force )")
        return s.Drop(kind, (name,), if_exists, force=force, position=position)
    names = p.list_of(lambda p: objects.name_of(p, kind))
    cascade = kind is not s.ObjectKind.ROLE and options.cascades(p)
    return s.Drop(kind, names, if_exists, cascade, concurrently=concurrently, position=position)


def truncate(p: Parser) -> s.Truncate:
    position = p.position
    p.advance()
    p.accept("table")
    tables = p.list_of(sources.relation)
    restart = not p.begins("continue identity") and p.begins("restart identity")
    return s.Truncate(tables, restart, options.cascades(p), position=position)


def comment(p: Parser) -> s.Comment | s.StatisticsHint:
    position = p.position
    p.expect("comment on")
    if p.accept("statistics"):
        return indexes.comment_on_statistics(p, position)
    if p.accept("column"):
        kind, start = s.ObjectKind.COLUMN, p.position
        *table, member = p.dotted_name()
        if not table:
            raise syntax_error("column name must be qualified", start)
        name = s.ObjectName(tuple(table), position=start)
    elif p.key == "constraint" and p.peek(3) == "domain" and p.peek(4) != "is":
        p.advance()
        kind, member = s.ObjectKind.DOMAIN, p.name()
        p.expect("on domain")
        name = p.object_name()
    elif word := p.accept_any("constraint", "policy", "trigger"):
        kind = s.ObjectKind(word.upper())
        member, name = policies.name_and_table(p)
    else:
        kind = objects.object_kind(p, "COMMENT ON", position)
        name, member = objects.name_of(p, kind), None
    p.expect("is")
    text = None if p.accept("null") else p.string()
    return s.Comment(kind, name, text, member, position=position)


def cluster(p: Parser) -> s.Cluster:
    position = p.position
    p.advance()
    found = options.utility_options(p) if p.key == "(" else options.flags(p, "verbose")
    if p.key == ";":
        return s.Cluster(options=found, position=position)
    name = sources.relation(p)
    if len(name.parts) == 1 and p.accept("on"):
        return s.Cluster(sources.relation(p), name.parts[0], found, position=position)
    return s.Cluster(name, p.name() if p.accept("using") else None, found, position=position)


def vacuum(p: Parser) -> s.Vacuum:
    position, vacuums = p.position, p.take() == "vacuum"
    words = ("full", "freeze", "verbose", "analyze") if vacuums else ("verbose",)
    found = options.utility_options(p) if p.key == "(" else options.flags(p, *words)
    tables = () if p.key == ";" else p.list_of(lambda p: (sources.relation(p), p.optional_names()))
    return s.Vacuum(vacuums, tables, found, position=position)
