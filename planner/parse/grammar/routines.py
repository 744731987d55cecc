"""CREATE FUNCTION, PROCEDURE and AGGREGATE, the names of routines, DO and CALL."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ....catalog.objects import Mode
from ....values.errors import SqlError, SqlState, unsupported
from ....values.keywords import NOT_FUNCTIONS
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import calls, expressions, queries, settings, types

_MODES = {
    "in out": Mode.INOUT,
    "in": Mode.IN,
    "out": Mode.OUT,
    "inout": Mode.INOUT,
    "variadic": Mode.VARIADIC,
}
_AFTER_TYPE = (",", ")", "default", "=")
_FLAGS: dict[str, tuple[str, object]] = {
    **{each: ("volatility", each) for each in ("immutable", "stable", "volatile")},
    "called on null input": ("strict", False),
    "returns null on null input": ("strict", True),
    "strict": ("strict", True),
    **dict.fromkeys(("security definer", "external security definer"), ("security_definer", True)),
    **dict.fromkeys(("security invoker", "external security invoker"), ("security_definer", False)),
    "leakproof": ("leakproof", True),
    "not leakproof": ("leakproof", False),
}
_AGGREGATE_HINTS = frozenset(
    {"sspace", "finalfunc_modify", "combinefunc", "serialfunc", "deserialfunc", "parallel"}
    | {"msfunc", "minvfunc", "mstype", "msspace", "mfinalfunc", "mfinalfunc_extra", "minitcond"}
    | {"mfinalfunc_modify", "sortop"}
)
"""They say how to get the same result faster."""


def routine_name(p: Parser) -> s.RoutineName:
    position, parts = p.position, _name(p).parts
    if p.accept("( * )"):
        return s.RoutineName(parts, (), position=position)
    return s.RoutineName(parts, _parameters(p) if p.key == "(" else None, position=position)


def _name(p: Parser) -> s.ObjectName:
    position = p.position
    if p.peek() == "." or not p.at_name(NOT_FUNCTIONS):
        return p.object_name()
    return s.ObjectName((p.name(NOT_FUNCTIONS),), position=position)


def _parameters(p: Parser) -> tuple[s.RoutineParameter, ...]:
    return () if p.accept("( )") else p.enclosed_list(_parameter)


def _parameter(p: Parser) -> s.RoutineParameter:
    position, mode, name = p.position, p.accept_any(*_MODES), ""
    if not _at_bare_type(p):
        name = p.name(NOT_FUNCTIONS)
        mode = mode or p.accept_any(*_MODES)
    type = declared_type(p)
    default = p.source(expressions.expression) if p.accept_any("default", "=") else None
    return s.RoutineParameter(name, type, _MODES.get(mode or ""), default, position=position)


def _at_bare_type(p: Parser) -> bool:
    """Whether the parameter has no name. A type can have several words, so this tries it."""
    start = p.index
    try:
        declared_type(p)
        return p.key in _AFTER_TYPE or p.at("order by")
    except SqlError:
        return False
    finally:
        p.advance(start - p.index)


def declared_type(p: Parser) -> s.TypeName | s.TypeOf:
    position, type = p.position, types.type_name(p)
    if not p.accept("%"):
        return type
    is_row = p.expect_any("type", "rowtype") == "rowtype"
    is_array = p.accept("array")
    while p.accept("["):
        if p.key != "]":
            p.integer()
        p.expect("]")
        is_array = True
    return s.TypeOf(type.name, is_row, is_array, position=position)


def create_routine(p: Parser, position: int, *, or_replace: bool) -> s.CreateRoutine:
    is_procedure = p.take() == "procedure"
    name, parameters = _name(p), _parameters(p)
    result, returns_set = None, False
    if not is_procedure and p.peek() != "null" and p.accept("returns"):
        if p.accept("table"):
            parameters, returns_set = parameters + p.enclosed_list(_table_column), True
        else:
            returns_set, result = p.accept("setof"), declared_type(p)
    given = options(p)
    start, script = p.position, _standard_body(p)
    body = None if script is None else p.sql[start : p.end]
    p.parameter_count = 0
    return s.CreateRoutine(
        name,
        is_procedure,
        or_replace,
        parameters,
        result,
        returns_set,
        given,
        body,
        script or "",
        position=position,
    )


def _table_column(p: Parser) -> s.RoutineParameter:
    position = p.position
    return s.RoutineParameter(
        p.name(NOT_FUNCTIONS), declared_type(p), Mode.TABLE, position=position
    )


def _standard_body(p: Parser) -> str | None:
    if p.key == "return":
        return _body_statement(p)
    if not p.begins("begin atomic"):
        return None
    statements: list[str] = []
    while not p.accept("end"):
        if p.key != ";":
            statements.append(_body_statement(p))
        if p.at_end:
            raise p.error()
        p.expect(";")
    return ";\n".join(statements)


def _body_statement(p: Parser) -> str:
    if p.accept("return"):
        return f"SELECT {p.source(expressions.expression).text}"
    if p.key in ("create", "alter", "drop", "call", "set", "truncate", "explain", "notify"):
        raise unsupported(f"{p.key.upper()} in an unquoted SQL function body", p.position)
    return p.source(queries.query_or_write).text


def options(p: Parser) -> s.RoutineOptions:
    found: dict[str, Any] = {}
    changes: list[s.RoutineSetting] = []
    while True:
        position = p.position
        if p.key in ("set", "reset"):
            changes.append(_setting(p))
            continue
        if phrase := p.accept_any(*_FLAGS):
            name, value = _FLAGS[phrase]
        elif word := p.accept_any(*_VALUED):
            name, read = _VALUED[word]
            value = read(p)
        elif p.key in ("window", "support", "transform"):
            raise unsupported(f"a function with {p.key.upper()}", position)
        else:
            return s.RoutineOptions(**found, settings=tuple(changes))
        if name in found:
            raise syntax_error("conflicting or redundant options", position)
        found[name] = value


def _setting(p: Parser) -> s.RoutineSetting:
    if p.accept("reset"):
        return s.RoutineSetting(None if p.accept("all") else ".".join(p.dotted_name()))
    start = p.index
    p.advance()
    if p.at_name() and (name := p.dotted_name()) and p.accept("from current"):
        return s.RoutineSetting(".".join(name), None)
    p.advance(start - p.index)
    command = settings.set_(p)
    if not isinstance(command, s.Set):
        raise syntax_error("this form of SET cannot belong to a function", command.position)
    return s.RoutineSetting(command.name, command.values)


def _body(p: Parser) -> str:
    body = p.string()
    if p.key == ",":
        raise unsupported("a function in C", p.position)
    return body


_VALUED: dict[str, tuple[str, Callable[[Parser], object]]] = {
    "as": ("body", _body),
    "language": ("language", Parser.word_or_string),
    "parallel": ("parallel", lambda p: p.expect_any("unsafe", "restricted", "safe")),
    "cost": ("cost", lambda p: float(p.signed_number())),
    "rows": ("rows", lambda p: float(p.signed_number())),
}


def create_aggregate(p: Parser, position: int, *, or_replace: bool) -> s.CreateAggregate:
    p.advance()
    name, parameters = _name(p), None
    if p.accept("( * )"):
        parameters = ()
    elif p.peek(2) != "=":
        p.expect("(")
        parameters = () if p.key == "order" else p.list_of(_parameter)
        if p.key == "order":
            raise unsupported("an ordered-set aggregate of your own", p.position)
        p.expect(")")
    given = dict(p.enclosed_list(_aggregate_option))
    if parameters is None:
        if (base := given.get("basetype")) is None:
            raise _incomplete("input type")
        takes_any = isinstance(base, s.TypeName) and base.name[-1].lower() == "any"
        parameters = () if takes_any else (s.RoutineParameter("", base),)
    for option in ("stype", "sfunc"):
        if option not in given:
            raise _incomplete(option)
    return s.CreateAggregate(
        name,
        or_replace,
        parameters,
        given["stype"],
        given["sfunc"],
        given.get("finalfunc"),
        given.get("finalfunc_extra", False),
        given.get("initcond"),
        position=position,
    )


def _aggregate_option(p: Parser) -> tuple[str, Any]:
    position, name = p.position, p.label().removesuffix("1")
    if not p.accept("="):
        value = True
    elif name in ("stype", "mstype", "basetype"):
        value = s.TypeName((p.string(),)) if p.at_string() else declared_type(p)
    elif name.endswith("func"):
        value = s.ObjectName((p.string(),)) if p.at_string() else _name(p)
    elif name == "finalfunc_extra":
        value = p.choose({"true": True, "false": False})
    elif name == "sortop":
        value = expressions.operator_name(p)
    else:
        value = p.word_or_string() if p.at_string() or p.at_name() else p.signed_number()
    known = ("stype", "basetype", "sfunc", "finalfunc", "finalfunc_extra", "initcond")
    if name not in known and name not in _AGGREGATE_HINTS:
        raise unsupported(f"the attribute {name} of an aggregate", position)
    return name, value


def _incomplete(part: str) -> SqlError:
    return SqlError(SqlState.INVALID_FUNCTION_DEFINITION, f"aggregate {part} must be specified")


def do(p: Parser) -> s.Do:
    position = p.position
    p.advance()
    language = p.word_or_string() if p.accept("language") else None
    body = p.string()
    if language is None:
        language = p.word_or_string() if p.accept("language") else "plpgsql"
    return s.Do(body, language, position=position)


def call(p: Parser) -> s.CallProcedure:
    position = p.position
    p.advance()
    name = _name(p)
    applied = calls.application(p, name.parts, name.position)
    return s.CallProcedure(replace(applied, is_procedure=True), position=position)
