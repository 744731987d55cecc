"""CREATE INDEX, and the clauses that key constraints share with it."""

from .. import syntax as s
from ..parser import Parser
from . import calls, expressions, options, sources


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
    return s.IndexElement(
        key, calls.direction(p), calls.nulls_order(p), collation, operator_class, position=position
    )


def _key(p: Parser) -> str | s.Source[s.Expression]:
    position = p.position
    if p.key == "(":
        return p.enclosed(lambda p: p.source(expressions.expression))
    if call := sources.windowless_call(p):
        return s.Source(call, p.sql[position : p.end], position=position)
    return p.name()
