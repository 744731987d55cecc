"""The functions to which SQL gives a syntax of their own."""

from collections.abc import Callable

from ....values.errors import unsupported
from ....values.keywords import COLUMN_NAMES, NOT_COLUMNS, UNRESERVED
from ....values.temporal.modifiers import INTERVAL_FIELDS
from .. import syntax as s
from ..parser import Parser
from . import calls, expressions, json, json_queries, types

_CLOCKS = {
    "current_timestamp": "timestamptz",
    "current_time": "timetz",
    "localtimestamp": "timestamp",
    "localtime": "time",
}
_BARE = frozenset(
    (
        *_CLOCKS,
        *("current_date", "current_catalog", "current_schema"),
        *("current_user", "current_role", "session_user", "system_user", "user"),
    )
)
_NOT_FIELDS = (NOT_COLUMNS | COLUMN_NAMES | UNRESERVED).difference(INTERVAL_FIELDS)
_TRIMS = {"leading": "ltrim", "trailing": "rtrim", "both": "btrim"}
_XML = frozenset(word for word in COLUMN_NAMES if word.startswith("xml"))


def special_call(p: Parser) -> s.Expression | None:
    key, position = p.key, p.position
    if key in _BARE and not p.at("current_schema ("):
        return _bare(p)
    if key == "collation" and p.peek() == "for":
        p.expect("collation for (")
        value = expressions.expression(p)
        p.expect(")")
        return s.Call(("pg_collation_for",), (value,), position=position)
    if p.peek() != "(" and key != "cast":
        return None
    if json.at_constructor(p):
        return json.constructor(p)
    if _at_ordinary_call(p):
        p.advance()
        return calls.application(p, (key,), position)
    if key not in _INSIDES:
        if key in _XML:
            raise unsupported(f"{key.upper()}()", position)
        return None
    p.advance()
    p.expect("(")
    call = _INSIDES[key](p, key, position)
    p.expect(")")
    return call


def _at_ordinary_call(p: Parser) -> bool:
    """These three keywords also name ordinary functions."""
    if p.key == "json_object":
        return True
    return p.key in ("substring", "overlay") and (p.peek(2) == ")" or calls.at_named_argument(p, 2))


def _bare(p: Parser) -> s.Expression:
    position, name = p.position, p.take()
    call = expressions.builtin_call(name, position)
    if name in _CLOCKS and (precision := types.precision(p)):
        return s.Cast(
            call, types.builtin_type(_CLOCKS[name], position, precision), position=position
        )
    return call


def _cast(p: Parser, word: str, position: int) -> s.Expression:
    operand = expressions.expression(p)
    p.expect("as")
    return s.Cast(operand, types.type_name(p), position=position)


def _list_form(p: Parser, word: str, position: int) -> s.Expression:
    return s.SpecialForm(s.Form(word), p.list_of(expressions.expression), position=position)


def _nullif(p: Parser, word: str, position: int) -> s.Expression:
    first = expressions.expression(p)
    p.expect(",")
    return s.SpecialForm(s.Form(word), (first, expressions.expression(p)), position=position)


def _merge_action(p: Parser, word: str, position: int) -> s.Expression:
    return s.SpecialForm(s.Form(word), (), position=position)


def _extract(p: Parser, word: str, position: int) -> s.Expression:
    start = p.position
    name = p.string() if p.at_string() else p.name(_NOT_FIELDS)
    field = s.Literal(s.LiteralKind.STRING, name, position=start)
    p.expect("from")
    return expressions.builtin_call(word, position, field, expressions.expression(p))


def _normalize(p: Parser, word: str, position: int) -> s.Expression:
    text = expressions.expression(p)
    form = (expressions.normal_form(p),) if p.accept(",") else ()
    return expressions.builtin_call(word, position, text, *form)


def _position(p: Parser, word: str, position: int) -> s.Expression:
    sought = expressions.restricted_expression(p)
    p.expect("in")
    return expressions.builtin_call(word, position, expressions.restricted_expression(p), sought)


def _after(p: Parser, word: str) -> s.Expression:
    p.expect(word)
    return expressions.expression(p)


def _other_arguments(p: Parser) -> tuple[s.Expression, ...]:
    return p.list_of(expressions.expression) if p.accept(",") else ()


def _overlay(p: Parser, word: str, position: int) -> s.Expression:
    text = expressions.expression(p)
    if p.key != "placing":
        return s.Call((word,), (text, *_other_arguments(p)), position=position)
    arguments = [text, _after(p, "placing"), _after(p, "from")]
    if p.at("for"):
        arguments.append(_after(p, "for"))
    return expressions.builtin_call(word, position, *arguments)


def _substring(p: Parser, word: str, position: int) -> s.Expression:
    text = expressions.expression(p)
    if p.key == "similar":
        rest = [_after(p, "similar"), _after(p, "escape")]
    elif p.key == "from":
        rest = [_after(p, "from")]
        if p.at("for"):
            rest.append(_after(p, "for"))
    elif p.key == "for":
        length = _after(p, "for")
        if p.at("from"):
            rest = [_after(p, "from"), length]
        else:
            # The cast keeps a string from choosing the overload that takes a pattern.
            length = s.Cast(length, types.builtin_type("int4", position), position=position)
            rest = [s.Literal(s.LiteralKind.INTEGER, "1", position=position), length]
    else:
        return s.Call((word,), (text, *_other_arguments(p)), position=position)
    return expressions.builtin_call(word, position, text, *rest)


def _trim(p: Parser, word: str, position: int) -> s.Expression:
    name = _TRIMS[p.accept_any(*_TRIMS) or "both"]
    if p.accept("from"):
        return expressions.builtin_call(name, position, *p.list_of(expressions.expression))
    first = expressions.expression(p)
    if p.accept("from"):
        return expressions.builtin_call(name, position, *p.list_of(expressions.expression), first)
    return expressions.builtin_call(name, position, first, *_other_arguments(p))


def _json_query(p: Parser, word: str, position: int) -> s.Expression:
    return json_queries.query(p, word, position)


def _xml_operands(p: Parser) -> tuple[s.Expression, s.Expression]:
    position, kind = p.position, p.expect_any("document", "content")
    return s.Literal(s.LiteralKind.STRING, kind, position=position), expressions.expression(p)


def _xml_parse(p: Parser, word: str, position: int) -> s.Expression:
    call = expressions.builtin_call(word, position, *_xml_operands(p))
    p.accept_any("preserve whitespace", "strip whitespace")  # PostgreSQL always preserves it.
    return call


def _xml_serialize(p: Parser, word: str, position: int) -> s.Expression:
    call = expressions.builtin_call(word, position, *_xml_operands(p))
    p.expect("as")
    type = types.type_name(p)
    is_whole = type.name[-1] in ("text", "varchar") and not (type.modifiers or type.is_array)
    if not is_whole or p.key == "indent":
        raise unsupported("XMLSERIALIZE with INDENT, or to a type but text or varchar,", position)
    p.accept("no indent")
    return s.Cast(call, type, position=position)


_INSIDES: dict[str, Callable[[Parser, str, int], s.Expression]] = {
    "cast": _cast,
    "treat": _cast,
    **dict.fromkeys(("coalesce", "greatest", "least", "grouping"), _list_form),
    "nullif": _nullif,
    "merge_action": _merge_action,
    "extract": _extract,
    "normalize": _normalize,
    "position": _position,
    "overlay": _overlay,
    "substring": _substring,
    "trim": _trim,
    **dict.fromkeys(("json_exists", "json_value", "json_query"), _json_query),
    "xmlparse": _xml_parse,
    "xmlserialize": _xml_serialize,
}
"""What stands between the parentheses, by the word before them."""
