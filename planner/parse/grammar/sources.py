"""The items of FROM, and their joins."""

from dataclasses import replace

from ....values.errors import unsupported
from ....values.keywords import COLUMN_NAMES, FUNCTION_NAMES, RESERVED
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import calls, expressions, json_queries, queries, special, types

_JOIN_WORDS = ("join", "cross", "natural", "inner", "left", "right", "full")


def relation(p: Parser) -> s.ObjectName:
    """A table's name, with ONLY or `*`."""
    if p.accept("only"):
        return replace(
            p.enclosed(Parser.object_name) if p.key == "(" else p.object_name(), only=True
        )
    name = p.object_name()
    p.accept("*")
    return name


def temporariness(p: Parser) -> bool:
    """Whether a new relation is temporary. UNLOGGED is only a hint."""
    if p.accept_any("local", "global"):
        return bool(p.expect_any("temporary", "temp"))
    return p.accept_any("temporary", "temp", "unlogged") in ("temporary", "temp")


def from_item(p: Parser) -> s.FromItem:
    item = _single_item(p)
    while p.key in _JOIN_WORDS:
        item = _join(p, item)
    return item


def _join(p: Parser, left: s.FromItem) -> s.Join:
    position = p.position
    if p.begins("cross join"):
        return s.Join(s.JoinKind.INNER, left, _single_item(p), position=position)
    natural = p.accept("natural")
    kind = s.JoinKind((p.accept_any("inner", "left", "right", "full") or "inner").upper())
    if kind is not s.JoinKind.INNER:
        p.accept("outer")
    p.expect("join")
    if natural:
        return s.Join(kind, left, _single_item(p), natural=True, position=position)
    # This join waits for its condition, so any that comes first belongs to its right side.
    right = from_item(p)
    if p.expect_any("on", "using") == "on":
        return s.Join(kind, left, right, expressions.expression(p), position=position)
    using = p.names()
    using_alias = p.name() if p.accept("as") else None
    return s.Join(kind, left, right, using=using, using_alias=using_alias, position=position)


def _single_item(p: Parser) -> s.FromItem:
    position = p.position
    lateral = p.accept("lateral")
    if queries.at_subquery(p) or (lateral and p.key == "("):
        return s.SubqueryRef(queries.subquery(p), _alias(p), lateral, position=position)
    if p.accept("("):
        join = from_item(p)
        if not isinstance(join, s.Join) or join.alias:
            raise p.error()
        p.expect(")")
        return replace(join, alias=_alias(p))
    if p.at("json_table ("):
        return replace(json_queries.table(p), alias=_alias(p))
    if p.accept("rows from"):
        return _function_ref(p, p.enclosed_list(_listed_function), position)
    if call := special.special_call(p) or (_plain_call(p) if lateral or _at_call(p) else None):
        return _function_ref(p, (s.TableFunction(call, position=position),), position)
    return s.TableRef(relation(p), _alias(p), _sample(p), position=position)


def _at_call(p: Parser) -> bool:
    length = 1
    while p.peek(length) == ".":
        length += 2
    is_keyword = length == 1 and p.key in COLUMN_NAMES
    return p.key in FUNCTION_NAMES or (p.peek(length) == "(" and p.at_name() and not is_keyword)


def _plain_call(p: Parser) -> s.Call:
    position = p.position
    return calls.application(p, p.dotted_name(RESERVED), position)


def windowless_call(p: Parser) -> s.Expression | None:
    """A call in FROM or in an index, if one is here."""
    return special.special_call(p) or (_plain_call(p) if _at_call(p) else None)


def _listed_function(p: Parser) -> s.TableFunction:
    position = p.position
    call = special.special_call(p) or _plain_call(p)
    columns = p.enclosed_list(_typed_column) if p.accept("as") else ()
    return s.TableFunction(call, columns, position=position)


def _function_ref(
    p: Parser, functions: tuple[s.TableFunction, ...], position: int
) -> s.FunctionRef:
    ordinality = p.accept("with ordinality")
    start = p.position
    alias = None
    if p.accept("as") or p.at_name():
        alias = None if p.key == "(" else s.Alias(p.name(), position=start)
        if alias and p.key == "(" and p.peek(2) in (",", ")"):
            alias = replace(alias, columns=p.names())
        elif p.key == "(":
            functions = (_with_columns(p, functions, ordinality=ordinality),)
    return s.FunctionRef(functions, alias, ordinality, position=position)


def _with_columns(
    p: Parser, functions: tuple[s.TableFunction, ...], *, ordinality: bool
) -> s.TableFunction:
    position = p.position
    columns = p.enclosed_list(_typed_column)
    function, *others = functions
    if others:
        message = "ROWS FROM() with multiple functions cannot have a column definition list"
    elif function.columns:
        message = "multiple column definition lists are not allowed for the same function"
    elif ordinality:
        message = "WITH ORDINALITY cannot be used with a column definition list"
    else:
        return replace(function, columns=columns)
    raise syntax_error(message, position)


def _typed_column(p: Parser) -> s.TypedColumn:
    position = p.position
    column = s.TypedColumn(p.name(), types.type_name(p), position=position)
    if p.key == "collate":
        raise unsupported("COLLATE in a column definition list")
    return column


def _alias(p: Parser) -> s.Alias | None:
    position = p.position
    if p.accept("as") or p.at_name():
        return s.Alias(p.name(), p.optional_names(), position=position)
    return None


def _sample(p: Parser) -> s.Sample | None:
    if not p.accept("tablesample"):
        return None
    method = p.object_name()
    arguments = p.enclosed_list(expressions.expression)
    seed = p.enclosed(expressions.expression) if p.accept("repeatable") else None
    return s.Sample(method, arguments, seed, position=method.position)
