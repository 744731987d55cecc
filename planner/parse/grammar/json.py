"""SQL/JSON's constructors and predicate."""

from collections.abc import Callable
from dataclasses import replace

from ....values.errors import SqlError, SqlState, unsupported
from .. import syntax as s
from ..parser import Parser
from . import calls, expressions, queries, types

_Arguments = tuple[s.Expression, ...]


def at_constructor(p: Parser) -> bool:
    return p.key in _ARGUMENTS and p.peek() == "(" and not _at_ordinary_call(p)


def _at_ordinary_call(p: Parser) -> bool:
    """`json_object` also names a function of arrays, whose first argument no value follows."""
    if p.key != "json_object" or p.peek(2) in (")", "returning"):
        return False
    offset, depth = 2, 0
    while (key := p.peek(offset)) != ";" and (depth or key not in (",", ")")):
        is_keyword = key == "value" and offset > 2 and p.peek(offset - 1) != "."
        if not depth and (key == ":" or is_keyword):
            return False
        depth += (key in ("(", "[")) - (key in (")", "]"))
        offset += 1
    return True


def constructor(p: Parser) -> s.JsonConstructor:
    position, word = p.position, p.take()
    p.expect("(")
    node = s.JsonConstructor(s.Call((word,), position=position), position=position)
    if word == "json_array" and p.key in ("select", "with", "table", "values"):
        node = replace(node, query=queries.query(p), absent_on_null=True)
    else:
        node = _with_arguments(p, node)
    if word not in ("json", "json_scalar") and p.accept("returning"):
        node = replace(node, returning=types.type_name(p))
        format_clause(p)
    p.expect(")")
    if word.endswith("agg") and p.key != "within":
        return replace(node, call=calls.with_aggregate_clauses(p, node.call))
    return node


def _with_arguments(p: Parser, node: s.JsonConstructor) -> s.JsonConstructor:
    word = node.call.name[0]
    is_array, is_object = word.startswith("json_array"), word.startswith("json_object")
    arguments = _ARGUMENTS[word](p)
    order_by = calls.order_clause(p) if word == "json_arrayagg" else ()
    on_null = (is_array or is_object) and p.accept_any("null on null", "absent on null")
    return replace(
        node,
        call=replace(node.call, arguments=arguments, order_by=order_by),
        absent_on_null=on_null == "absent on null" if on_null else is_array,
        unique_keys=(is_object or word == "json") and _unique_keys(p),
    )


def format_clause(p: Parser) -> bool:
    if not p.accept("format json"):
        return False
    if p.accept("encoding"):
        position, name = p.position, p.name()
        if name in ("utf16", "utf32"):
            raise unsupported(f"the JSON encoding {name.upper()}", position)
        if name != "utf8":
            message = f"unrecognized JSON encoding: {name}"
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message, position)
    return True


def _unique_keys(p: Parser) -> bool:
    clause = p.accept_any("with unique", "without unique")
    if clause:
        p.accept("keys")
    return clause == "with unique"


def value(p: Parser) -> s.Expression:
    operand = expressions.expression(p)
    has_encoding = p.at("format json encoding")
    if format_clause(p):
        return s.JsonFormatted(operand, has_encoding, position=operand.position)
    return operand


def _value(p: Parser) -> _Arguments:
    return (value(p),)


def _member(p: Parser) -> _Arguments:
    key = expressions.expression(p)
    p.expect_any(":", "value")
    return (key, *_value(p))


def _any_number_of(item: Callable[[Parser], _Arguments]) -> Callable[[Parser], _Arguments]:
    return lambda p: () if p.key in (")", "returning") else sum(p.list_of(item), ())


_ARGUMENTS: dict[str, Callable[[Parser], _Arguments]] = {
    "json": _value,
    "json_scalar": lambda p: (expressions.expression(p),),
    "json_serialize": _value,
    "json_object": _any_number_of(_member),
    "json_objectagg": _member,
    "json_array": _any_number_of(_value),
    "json_arrayagg": _value,
}


def predicate(p: Parser, operand: s.Expression, negated: bool, position: int) -> s.Expression:
    """From the JSON of `IS [NOT] JSON`."""
    p.expect("json")
    shape = p.accept_any("value", "scalar", "array", "object") or "value"
    test = s.IsJson(operand, shape, _unique_keys(p), position=position)
    return s.Not(test, position=position) if negated else test
