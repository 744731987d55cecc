"""Operators and predicates, by precedence climbing."""

from collections.abc import Callable
from enum import IntEnum, auto

from ....values.errors import unsupported
from .. import syntax as s
from ..parser import Parser
from . import json, primaries, queries, types


class _Level(IntEnum):
    """PostgreSQL's precedence, from the loosest."""

    NONE = auto()
    OR = auto()
    AND = auto()
    NOT = auto()
    IS = auto()
    COMPARISON = auto()
    PREDICATE = auto()
    OTHER_OPERATOR = auto()
    SUM = auto()
    PRODUCT = auto()
    POWER = auto()
    AT = auto()
    COLLATE = auto()
    SIGN = auto()
    CAST = auto()


_PREDICATES = ("between", "in", "like", "ilike", "similar")
_SYMBOLS = {
    **dict.fromkeys(("=", "<>", "<", ">", "<=", ">="), _Level.COMPARISON),
    **dict.fromkeys("+-", _Level.SUM),
    **dict.fromkeys("*/%", _Level.PRODUCT),
    "^": _Level.POWER,
    "::": _Level.CAST,
}
_WORDS = {
    "or": _Level.OR,
    "and": _Level.AND,
    **dict.fromkeys(("is", "isnull", "notnull"), _Level.IS),
    **dict.fromkeys(("not", *_PREDICATES), _Level.PREDICATE),
    "operator": _Level.OTHER_OPERATOR,
    "at": _Level.AT,
    "collate": _Level.COLLATE,
}
_NOT_ASSOCIATIVE = (_Level.IS, _Level.COMPARISON, _Level.PREDICATE)
_QUANTIFIERS = ("any", "some", "all")
_TRUTHS = {truth.lower(): truth for truth in s.Truth}
_LIKES = {"like": "~~", "ilike": "~~*"}
NORMAL_FORMS = ("nfc", "nfd", "nfkc", "nfkd")


def expression(p: Parser) -> s.Expression:
    return _climb(p, _Level.NONE)


def restricted_expression(p: Parser) -> s.Expression:
    """Without the keyword operators, which would be ambiguous in BETWEEN, POSITION and DEFAULT."""
    return _climb(p, _Level.NONE, restricted=True)


def target_expression(p: Parser) -> s.Expression:
    """In a select list, where a last word such as `and` is the column's label."""
    left = _prefixed(p, restricted=False)
    while (level := _level_here(p, restricted=False)) is not _Level.NONE:
        if p.key in _WORDS and not p.key.endswith("null") and p.peek() in queries.AFTER_TARGET:
            break
        left = _continue(p, left, level, restricted=False)
    return left


def where_clause(p: Parser) -> s.Expression | None:
    return expression(p) if p.accept("where") else None


def builtin_call(name: str, position: int, *arguments: s.Expression) -> s.Call:
    return s.Call(("pg_catalog", name), arguments, position=position)


def _climb(p: Parser, above: _Level, *, restricted: bool = False) -> s.Expression:
    left = _prefixed(p, restricted=restricted)
    while (level := _level_here(p, restricted=restricted)) > above:
        left = _continue(p, left, level, restricted=restricted)
    return left


def _level_here(p: Parser, *, restricted: bool) -> _Level:
    key = p.key
    if key not in _WORDS:
        return _SYMBOLS.get(key) or (_Level.OTHER_OPERATOR if p.at_operator() else _Level.NONE)
    if restricted and key not in ("is", "operator"):
        return _Level.NONE
    # Otherwise these belong to `DEFAULT 1 NOT NULL` and `substring(a SIMILAR b ESCAPE c)`.
    if (key == "not" and p.peek() not in _PREDICATES) or (key == "similar" and p.peek() != "to"):
        return _Level.NONE
    return _WORDS[key]


def _right_operand(p: Parser, level: _Level, *, restricted: bool = False) -> s.Expression:
    right = _climb(p, level, restricted=restricted)
    if level in _NOT_ASSOCIATIVE and _level_here(p, restricted=restricted) is level:
        raise p.error()
    return right


def _prefixed(p: Parser, *, restricted: bool) -> s.Expression:
    key, position = p.key, p.position
    if key in ("-", "+"):
        p.advance()
        return _signed(key, _climb(p, _Level.SIGN, restricted=restricted), position)
    if (p.at_operator() and key not in _SYMBOLS) or (key == "operator" and p.peek() == "("):
        schema, name = operator_name(p)
        operand = _climb(p, _Level.OTHER_OPERATOR, restricted=restricted)
        return s.Operator(name, None, operand, schema, position=position)
    if key == "not" and not restricted:
        p.advance()
        return s.Not(_climb(p, _Level.NOT), position=position)
    if key == "default" and not restricted:
        p.advance()
        return s.Default(position=position)
    return primaries.primary(p)


def _signed(sign: str, operand: s.Expression, position: int) -> s.Expression:
    match operand:
        case s.Literal(s.LiteralKind.INTEGER | s.LiteralKind.DECIMAL as kind, text) if sign == "-":
            negated = text.removeprefix("-") if text[0] == "-" or text == "0" else f"-{text}"
            return s.Literal(kind, negated, position=position)
        case _:
            return s.Operator(sign, None, operand, position=position)


def operator_name(p: Parser) -> tuple[s.Name, str]:
    """A symbol or `OPERATOR(schema.symbol)`, as its schema and its symbol."""
    schema: list[str] = []
    spelled_out = p.begins("operator (")
    while spelled_out and p.at_name():
        schema.append(p.name())
        p.expect(".")
    if not p.at_operator():
        raise p.error()
    name = p.take()
    if spelled_out:
        p.expect(")")
    return tuple(schema), name


def _continue(p: Parser, left: s.Expression, level: _Level, *, restricted: bool) -> s.Expression:
    if restricted and p.key == "is":
        return _is_distinct(p, left, restricted=True)
    if production := _CONTINUATIONS.get(level):
        return production(p, left)
    position = p.position
    schema, name = operator_name(p)
    if p.key in _QUANTIFIERS and not restricted:
        return _quantified(p, name, left, position)
    right = _right_operand(p, level, restricted=restricted)
    return s.Operator(name, left, right, schema, position=position)


def _quantified(p: Parser, operator: str, left: s.Expression, position: int) -> s.Expression:
    every = p.take() == "all"
    if queries.at_subquery(p):
        return s.QuantifiedQuery(operator, left, queries.subquery(p), every, position=position)
    return s.QuantifiedArray(operator, left, p.enclosed(expression), every, position=position)


def _junction(p: Parser, left: s.Expression) -> s.Expression:
    word, position = p.key, p.position
    kind = s.And if word == "and" else s.Or
    operands: list[s.Expression] = list(left.operands) if isinstance(left, kind) else [left]
    while p.accept(word):
        operands.append(_climb(p, _WORDS[word]))
    return kind(tuple(operands), position=position)


def _is(p: Parser, left: s.Expression) -> s.Expression:
    position = p.position
    if short := p.accept_any("isnull", "notnull"):
        return s.Is(left, s.Truth.NULL, short == "notnull", position=position)
    if p.at("is distinct") or p.at("is not distinct"):
        return _is_distinct(p, left, restricted=False)
    p.advance()
    negated = p.accept("not")
    if p.key in _TRUTHS:
        return s.Is(left, _TRUTHS[p.take()], negated, position=position)
    if p.key == "json":
        return json.predicate(p, left, negated, position)
    if p.key == "document":
        raise unsupported("IS DOCUMENT", position)
    form = (normal_form(p),) if p.key in NORMAL_FORMS else ()
    p.expect("normalized")
    test = builtin_call("is_normalized", position, left, *form)
    return s.Not(test, position=position) if negated else test


def normal_form(p: Parser) -> s.Literal:
    position = p.position
    return s.Literal(s.LiteralKind.STRING, p.expect_any(*NORMAL_FORMS).upper(), position=position)


def _is_distinct(p: Parser, left: s.Expression, *, restricted: bool) -> s.Expression:
    position = p.position
    p.advance()
    negated = p.accept("not")
    p.expect("distinct from")
    right = _right_operand(p, _Level.IS, restricted=restricted)
    return s.IsDistinct(left, right, negated, position=position)


def _predicate(p: Parser, left: s.Expression) -> s.Expression:
    position = p.position
    negated = p.accept("not")
    if p.accept("between"):
        symmetric = p.accept_any("symmetric", "asymmetric") == "symmetric"
        low = restricted_expression(p)
        p.expect("and")
        high = _right_operand(p, _Level.PREDICATE)
        return s.Between(left, low, high, negated, symmetric, position=position)
    if not p.accept("in"):
        return _pattern_match(p, left, "!" if negated else "", position)
    if not queries.at_subquery(p):
        return s.InList(left, p.enclosed_list(expression), negated, position=position)
    test = s.QuantifiedQuery("=", left, queries.subquery(p), position=position)
    return s.Not(test, position=position) if negated else test


def _pattern_match(p: Parser, left: s.Expression, negation: str, position: int) -> s.Expression:
    similar = p.begins("similar to")
    operator = negation + ("~" if similar else _LIKES[p.take()])
    if p.key in _QUANTIFIERS and not similar:
        return _quantified(p, operator, left, position)
    pattern = _right_operand(p, _Level.PREDICATE)
    escape = (_right_operand(p, _Level.PREDICATE),) if p.accept("escape") else ()
    if similar or escape:
        function = "similar_to_escape" if similar else "like_escape"
        pattern = builtin_call(function, position, pattern, *escape)
    return s.Operator(operator, left, pattern, position=position)


def _at_zone(p: Parser, left: s.Expression) -> s.Expression:
    position = p.position
    if p.expect_any("at local", "at time zone") == "at local":
        return builtin_call("timezone", position, left)
    return builtin_call("timezone", position, _climb(p, _Level.AT), left)


def _collate(p: Parser, left: s.Expression) -> s.Expression:
    position = p.position
    p.advance()
    return s.Collate(left, p.dotted_name(), position=position)


def _cast(p: Parser, left: s.Expression) -> s.Expression:
    position = p.position
    p.advance()
    return s.Cast(left, types.type_name(p), position=position)


_CONTINUATIONS: dict[_Level, Callable[[Parser, s.Expression], s.Expression]] = {
    _Level.OR: _junction,
    _Level.AND: _junction,
    _Level.IS: _is,
    _Level.PREDICATE: _predicate,
    _Level.AT: _at_zone,
    _Level.COLLATE: _collate,
    _Level.CAST: _cast,
}
