"""Operands: constants, columns, rows, arrays, CASE, subqueries, and what subscripts them."""

from collections.abc import Callable
from itertools import groupby

from ....values.keywords import COLUMN_NAMES, FUNCTION_NAMES, RESERVED
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import calls, expressions, queries, special, types


def primary(p: Parser) -> s.Expression:
    key = p.key
    if not key and not p.at_name():
        return _parameter(p) if p.at_parameter() else constant(p)
    if key in _BY_FIRST_KEY:
        return _BY_FIRST_KEY[key](p)
    if key in _BEFORE_PARENTHESIS and p.peek() == "(":
        return _BEFORE_PARENTHESIS[key](p)
    if types.at_typed_literal(p):
        return types.typed_literal(p)
    return special.special_call(p) or _named(p)


def constant(p: Parser) -> s.Literal:
    if p.at_bit_string():
        return s.Literal(s.LiteralKind.BITS, position=p.position, text=p.take())
    if not p.at_number():
        return types.string_literal(p)
    position, text = p.position, p.take()
    kind = s.LiteralKind.INTEGER if text.isdigit() else s.LiteralKind.DECIMAL
    return s.Literal(kind, text, position=position)


def _keyword_constant(p: Parser) -> s.Literal:
    position, word = p.position, p.take()
    if word == "null":
        return s.Literal(s.LiteralKind.NULL, position=position)
    return s.Literal(s.LiteralKind.BOOLEAN, word, position=position)


def _parameter(p: Parser) -> s.Expression:
    position, number = p.position, int(p.take())
    p.parameter_count = max(p.parameter_count, number)
    return _selected(p, s.Parameter(number, position=position))


def _named(p: Parser) -> s.Expression:
    """A column, a call, or a constant after its type's name."""
    position, first = p.position, p.key
    parts = [p.name(RESERVED)]
    if first not in FUNCTION_NAMES:
        while p.accept("."):
            if p.accept("*"):
                return _last_star(p, s.Star(tuple(parts), position=position))
            parts.append(p.label())
    name = tuple(parts)
    if first not in COLUMN_NAMES or len(name) > 1:
        if p.key == "(":
            return _call_or_literal(p, name, position)
        if p.at_string() or first in FUNCTION_NAMES:
            type_name = s.TypeName(name, position=position)
            return s.Cast(types.string_literal(p), type_name, position=position)
    return _selected(p, s.ColumnRef(name, position=position))


def _call_or_literal(p: Parser, name: s.Name, position: int) -> s.Expression:
    call = calls.application(p, name, position)
    if p.at_string() and call.arguments and call == s.Call(name, call.arguments):
        type_name = s.TypeName(name, tuple(map(types.modifier, call.arguments)), position=position)
        return s.Cast(types.string_literal(p), type_name, position=position)
    return calls.with_aggregate_clauses(p, call)


def _last_star(p: Parser, star: s.Expression) -> s.Expression:
    if p.key in (".", "["):
        raise p.error('improper use of "*"')
    return star


def _selected(p: Parser, operand: s.Expression) -> s.Expression:
    """`operand` with the subscripts and field names that follow it."""
    if p.key not in (".", "["):
        return operand
    position = operand.position
    for _, run in groupby(path(p), type):
        steps = tuple(run)
        if bounds := tuple(step for step in steps if isinstance(step, s.Bounds)):
            operand = s.Subscript(operand, bounds, position=position)
        for name in (step for step in steps if isinstance(step, str)):
            operand = s.FieldSelect(operand, name, position=position)
    if p.accept(". *"):
        return _last_star(p, s.FieldSelect(operand, None, position=position))
    return operand


def path(p: Parser) -> tuple[s.Bounds | str, ...]:
    steps: list[s.Bounds | str] = []
    while p.key == "[" or (p.key == "." and p.peek() != "*"):
        steps.append(p.label() if p.accept(".") else _bounds(p))
    return tuple(steps)


def _bounds(p: Parser) -> s.Bounds:
    position = p.position
    p.advance()
    first = None if p.key == ":" else expressions.expression(p)
    if p.accept("]"):
        return s.Bounds(None, first, position=position)
    p.expect(":")
    second = None if p.key == "]" else expressions.expression(p)
    p.expect("]")
    return s.Bounds(first, second, is_slice=True, position=position)


def _parenthesized(p: Parser) -> s.Expression:
    position = p.position
    if queries.at_subquery(p):
        return _selected(p, s.ScalarQuery(queries.subquery(p), position=position))
    items = p.enclosed_list(expressions.expression)
    if len(items) == 1:
        return _selected(p, items[0])
    return _overlaps(p, s.Row(items, position=position))


def _row(p: Parser) -> s.Row:
    position = p.position
    explicit = p.accept("row")
    fields = () if explicit and p.accept("( )") else p.enclosed_list(expressions.expression)
    return s.Row(fields, explicit, position=position)


def _overlaps(p: Parser, left: s.Row) -> s.Expression:
    position = p.position
    if not p.accept("overlaps"):
        return left
    right = _row(p)
    for side, row in (("left", left), ("right", right)):
        if len(row.fields) != 2:
            message = f"wrong number of parameters on {side} side of OVERLAPS expression"
            raise syntax_error(message, row.position)
    return expressions.builtin_call("overlaps", position, *left.fields, *right.fields)


def _exists(p: Parser) -> s.Exists:
    position = p.position
    p.advance()
    return s.Exists(queries.subquery(p), position=position)


def _array(p: Parser) -> s.Expression:
    position = p.position
    p.advance()
    if p.key == "(":
        return s.ArrayQuery(queries.subquery(p), position=position)
    return s.Array(_bracketed(p).elements, position=position)


def _bracketed(p: Parser) -> s.Array:
    position = p.position
    p.expect("[")
    elements: tuple[s.Expression, ...] = ()
    if p.key != "]":
        elements = p.list_of(_bracketed if p.key == "[" else expressions.expression)
    p.expect("]")
    return s.Array(elements, position=position)


def _case(p: Parser) -> s.Case:
    position = p.position
    p.advance()
    operand = None if p.key == "when" else expressions.expression(p)
    whens = [_when(p)]
    while p.key == "when":
        whens.append(_when(p))
    otherwise = expressions.expression(p) if p.accept("else") else None
    p.expect("end")
    return s.Case(operand, tuple(whens), otherwise, position=position)


def _when(p: Parser) -> s.When:
    position = p.position
    p.expect("when")
    condition = expressions.expression(p)
    p.expect("then")
    return s.When(condition, expressions.expression(p), position=position)


_BY_FIRST_KEY: dict[str, Callable[[Parser], s.Expression]] = {
    "(": _parenthesized,
    "array": _array,
    "case": _case,
    **dict.fromkeys(("true", "false", "null"), _keyword_constant),
}
_BEFORE_PARENTHESIS: dict[str, Callable[[Parser], s.Expression]] = {
    "exists": _exists,
    "row": lambda p: _overlaps(p, _row(p)),
}
