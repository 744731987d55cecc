"""JSON_EXISTS, JSON_VALUE, JSON_QUERY and JSON_TABLE."""

from dataclasses import replace

from ....values.errors import SqlError, SqlState
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import expressions, json, types

_BEHAVIORS = ("error", "null", "true", "false", "unknown", "default", "empty array", "empty object")


def query(p: Parser, word: str, position: int) -> s.Expression:
    """What stands between the parentheses."""
    document = json.value(p)
    p.expect(",")
    path, variables = expressions.expression(p), _variables(p)
    output = s.JsonOutput(word, position=position)
    if word != "json_exists" and p.accept("returning"):
        output = replace(output, type=types.type_name(p), is_formatted=json.format_clause(p))
    if word == "json_value" and output.is_formatted:
        message = "cannot specify FORMAT JSON in RETURNING clause of JSON_VALUE()"
        raise syntax_error(message, position)
    if word == "json_query":
        output = _with_form(p, output)
    return s.JsonQuery(document, path, variables, _with_behaviors(p, output), position=position)


def _variables(p: Parser) -> tuple[s.JsonVariable, ...]:
    def variable(p: Parser) -> s.JsonVariable:
        value = json.value(p)
        p.expect("as")
        return s.JsonVariable(value, p.label(), position=value.position)

    return p.list_of(variable) if p.accept("passing") else ()


def _with_form(p: Parser, output: s.JsonOutput) -> s.JsonOutput:
    if wrapper := p.accept_any("with", "without"):
        if wrapper == "with":
            wrapper = p.accept_any("conditional", "unconditional") or "unconditional"
        p.accept("array")
        p.expect("wrapper")
    if quotes := p.accept_any("keep", "omit"):
        p.expect("quotes")
        p.accept("on scalar string")
    if quotes == "omit" and wrapper not in (None, "without"):
        message = "SQL/JSON QUOTES behavior must not be specified when WITH WRAPPER is used"
        raise syntax_error(message, output.position)
    return replace(output, wrapper=wrapper, quotes=quotes)


def _behavior(p: Parser) -> s.JsonBehavior | None:
    position = p.position
    kind = p.accept_any(*_BEHAVIORS) or ("empty array" if p.accept("empty") else None)
    if kind is None:
        return None
    value = expressions.expression(p) if kind == "default" else None
    return s.JsonBehavior(kind, value, position=position)


def _with_behaviors(p: Parser, output: s.JsonOutput) -> s.JsonOutput:
    behavior = _behavior(p)
    if behavior and output.function != "json_exists" and p.accept("on empty"):
        output, behavior = replace(output, on_empty=behavior), _behavior(p)
    if behavior:
        p.expect("on error")
    return replace(output, on_error=behavior)


def table(p: Parser) -> s.JsonTable:
    position = p.position
    p.expect("json_table (")
    document = json.value(p)
    p.expect(",")
    path = expressions.expression(p)
    name, variables = p.name() if p.accept("as") else None, _variables(p)
    columns = _columns(p)
    if on_error := _behavior(p):
        p.expect("on error")
    p.expect(")")
    if on_error and on_error.kind not in ("error", "empty array"):
        raise syntax_error("invalid ON ERROR behavior", on_error.position)
    if not (isinstance(path, s.Literal) and path.kind is s.LiteralKind.STRING):
        message = "only string constants are supported in JSON_TABLE path specification"
        raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, path.position)
    rows = s.JsonRows(path.text, name, columns, position=path.position)
    raises = on_error == s.JsonBehavior("error")
    return s.JsonTable(document, variables, rows, raises, position=position)


def _columns(p: Parser) -> tuple[s.JsonColumn | s.JsonRows, ...]:
    p.expect("columns")
    return p.enclosed_list(_column)


def _column(p: Parser) -> s.JsonColumn | s.JsonRows:
    position = p.position
    if p.accept("nested path") or (p.at_string(1) and p.accept("nested")):
        path, name = p.string(), p.name() if p.accept("as") else None
        return s.JsonRows(path, name, _columns(p), position=position)
    name = p.name()
    if p.begins("for ordinality"):
        return s.JsonColumn(name, position=position)
    type, exists = types.type_name(p), p.accept("exists")
    is_formatted = not exists and json.format_clause(p)
    path = p.string() if p.accept("path") else None
    output = s.JsonOutput(
        "json_exists" if exists else "json_query", type, is_formatted, position=position
    )
    output = _with_behaviors(p, output if exists else _with_form(p, output))
    return s.JsonColumn(name, output, path, position=position)
