"""COPY, with its options in both their forms."""

from ....values.errors import unsupported
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import expressions, options, queries

_STRING_OPTIONS = ("delimiter", "null", "quote", "escape", "encoding")
_COLUMN_OPTIONS = ("force quote", "force not null", "force null")


def copy(p: Parser) -> s.CopyFrom | s.CopyTo:
    position = p.position
    p.advance()
    if p.key == "(":
        query = p.enclosed(queries.query_or_write)
        if p.intos:
            raise unsupported("COPY (SELECT INTO)", position)
        p.expect("to")
        return s.CopyTo(query, (), _file(p), _options(p), position=position)
    binary = (s.Option("format", "binary", position=position),) if p.accept("binary") else ()
    table, columns = p.object_name(), p.optional_names()
    direction = p.expect_any("from", "to")
    file, found = _file(p), binary + _options(p)
    if direction == "from":
        where = p.source(expressions.expression) if p.accept("where") else None
        return s.CopyFrom(table, columns, file, found, where, position=position)
    if p.key == "where":
        raise syntax_error("WHERE clause not allowed with COPY TO", p.position)
    return s.CopyTo(table, columns, file, found, position=position)


def _file(p: Parser) -> str | None:
    if p.key == "program":
        raise unsupported("COPY with PROGRAM", p.position)
    return None if p.accept_any("stdin", "stdout") else p.string()


def _options(p: Parser) -> tuple[s.Option, ...]:
    found: list[s.Option] = []
    position = p.position
    if p.accept_any("using delimiters", "delimiters"):
        found.append(s.Option("delimiter", p.string(), position=position))
    p.accept("with")
    if p.key == "(":
        return (*found, *p.enclosed_list(_option))
    while p.key not in (";", "where"):
        found.append(_old_option(p))
    return tuple(found)


def _option(p: Parser) -> s.Option:
    position, name = p.position, p.label()
    if p.key in (",", ")"):
        value = None
    elif p.key == "(":
        value = p.enclosed_list(options.word_value)
    else:
        value = p.accept_any("*", "default") or options.option_value(p)
    return s.Option(name, value, position=position)


def _old_option(p: Parser) -> s.Option:
    position = p.position
    name = p.expect_any("binary", "csv", "freeze", "header", *_STRING_OPTIONS, *_COLUMN_OPTIONS)
    if name in ("binary", "csv"):
        return s.Option("format", name, position=position)
    value = None
    if name in _STRING_OPTIONS:
        p.accept("as")
        value = p.string()
    elif name in _COLUMN_OPTIONS:
        value = p.accept_any("*") or p.list_of(Parser.name)
    return s.Option(name.replace(" ", "_"), value, position=position)
