"""CREATE INDEX, the clauses that key constraints share with it, REINDEX and extended statistics."""

from .. import syntax as s
from ..parser import Parser
from . import calls, expressions, options, sources

_REINDEXED = {
    **{kind: s.ObjectKind(kind.upper()) for kind in ("index", "table", "schema", "database")},
    "system": s.ObjectKind.DATABASE,
}


def create_index(p: Parser, position: int) -> s.CreateIndex:
    unique = p.accept("unique")
    p.expect("index")
    concurrently = p.accept("concurrently")
    if_not_exists = p.accept("if not exists")
    name = p.name() if if_not_exists or p.key != "on" else None
    p.expect("on")
    table = sources.relation(p)
    method = p.name() if p.accept("using") else "btree"
    elements = p.enclosed_list(index_element)
    include = p.names() if p.accept("include") else ()
    distinct = nulls_distinct(p)
    storage = options.with_storage_options(p)
    if p.accept("tablespace"):
        options.tablespace(p)
    return s.CreateIndex(
        name,
        table,
        elements,
        unique=unique,
        nulls_distinct=distinct,
        method=method,
        include=include,
        predicate=p.source(expressions.expression) if p.accept("where") else None,
        if_not_exists=if_not_exists,
        concurrently=concurrently,
        options=storage,
        position=position,
    )


def nulls_distinct(p: Parser) -> bool:
    return not p.accept("nulls") or p.choose({"distinct": True, "not distinct": False})


def index_element(p: Parser) -> s.IndexElement:
    position = p.position
    key = _key(p)
    collation = options.collation(p)
    has_class = p.at_name() and not (p.key == "nulls" and p.peek() in ("first", "last"))
    operator_class = p.dotted_name() if has_class else None
    if has_class and p.key == "(":
        options.storage_options(p)  # Such as `siglen`, which only sizes the index.
    return s.IndexElement(
        key, calls.direction(p), calls.nulls_order(p), collation, operator_class, position=position
    )


def _key(p: Parser) -> str | s.Spelled[s.Expression]:
    position = p.position
    if p.key == "(":
        return p.enclosed(lambda p: p.source(expressions.expression))
    if call := sources.windowless_call(p):
        return s.Spelled(call, p.sql[position : p.end], position=position)
    return p.name()


def reindex(p: Parser) -> s.Reindex:
    position = p.position
    p.advance()
    if p.key == "(":
        options.utility_options(p)
    kind = p.choose(_REINDEXED)
    p.accept("concurrently")
    is_unnamed = kind is s.ObjectKind.DATABASE and p.key == ";"
    return s.Reindex(kind, None if is_unnamed else p.object_name(), position=position)


def create_statistics(p: Parser, position: int) -> s.StatisticsHint:
    if p.accept("if not exists") or p.key not in ("on", "("):
        p.object_name()
    if p.key == "(":
        p.names()
    p.expect("on")
    keys = p.list_of(_key)
    p.expect("from")
    return s.StatisticsHint("CREATE STATISTICS", p.object_name(), keys, position=position)


def alter_statistics(p: Parser, position: int) -> s.StatisticsHint:
    p.accept("if exists")
    p.object_name()
    match p.expect_any("owner to", "rename to", "set schema", "set statistics"):
        case "owner to":
            options.role(p)
        case "set statistics":
            if not p.accept("default"):
                p.signed_integer()
        case _:
            p.name()
    return s.StatisticsHint("ALTER STATISTICS", position=position)


def drop_statistics(p: Parser, position: int) -> s.StatisticsHint:
    p.accept("if exists")
    p.list_of(Parser.object_name)
    options.cascades(p)
    return s.StatisticsHint("DROP STATISTICS", position=position)


def comment_on_statistics(p: Parser, position: int) -> s.StatisticsHint:
    p.object_name()
    p.expect("is")
    if not p.accept("null"):
        p.string()
    return s.StatisticsHint("COMMENT", position=position)
