"""Type names, with the SQL standard's spellings turned into PostgreSQL's names."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

from ....values.errors import SqlError, SqlState, unsupported
from ....values.keywords import NOT_FUNCTIONS
from ....values.temporal.modifiers import ALL_FIELDS, INTERVAL_FIELDS, field_mask
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import expressions

_Spelling: TypeAlias = tuple[str, tuple[int, ...]]

_LAST_FIELDS = {
    "year": INTERVAL_FIELDS[1:2],
    "day": INTERVAL_FIELDS[3:],
    "hour": INTERVAL_FIELDS[4:],
    "minute": INTERVAL_FIELDS[5:],
}
_FLOAT4_BITS, _FLOAT8_BITS = 24, 53


def builtin_type(name: str, position: int, modifiers: tuple[int, ...] = ()) -> s.TypeName:
    return s.TypeName(("pg_catalog", name), modifiers, position=position)


def type_name(p: Parser) -> s.TypeName:
    if p.key == "setof":
        raise unsupported("SETOF", p.position)
    element = _simple_type(p)
    if p.accept("array"):
        if p.accept("["):
            p.integer()
            p.expect("]")
        return replace(element, is_array=True)
    while p.accept("["):
        if p.key != "]":
            p.integer()
        p.expect("]")
        element = replace(element, is_array=True)
    return element


def _simple_type(p: Parser) -> s.TypeName:
    position = p.position
    if not _at_standard_type(p):
        return s.TypeName(p.dotted_name(NOT_FUNCTIONS), _modifiers(p), position=position)
    name, modifiers = _STANDARD_TYPES[p.key](p)
    if name in ("bpchar", "bit"):
        modifiers = modifiers or (1,)
    elif name == "interval":
        modifiers = modifiers or interval_fields(p)
    return builtin_type(name, position, modifiers)


def _at_standard_type(p: Parser) -> bool:
    return p.key in _STANDARD_TYPES and (p.key != "double" or p.peek() == "precision")


def at_typed_literal(p: Parser) -> bool:
    """Whether a standard type name, which could also name a column, begins a constant."""
    if not _at_standard_type(p):
        return False
    following = p.peek()
    if following in ("with", "without"):
        return p.peek(2) == "time"
    if p.key == "json":
        return p.at_string(1)
    return p.at_string(1) or following in ("(", "varying", "precision", "char", "character")


def typed_literal(p: Parser) -> s.Cast:
    position = p.position
    name, modifiers = _STANDARD_TYPES[p.key](p)
    literal = string_literal(p)
    if name == "interval":
        modifiers = modifiers or interval_fields(p)
    return s.Cast(literal, builtin_type(name, position, modifiers), position=position)


def string_literal(p: Parser) -> s.Literal:
    position = p.position
    return s.Literal(s.LiteralKind.STRING, p.string(), position=position)


def modifier(argument: s.Expression) -> int:
    match argument:
        case s.Literal(s.LiteralKind.INTEGER | s.LiteralKind.DECIMAL | s.LiteralKind.STRING, text):
            pass
        case s.ColumnRef((text,)):
            pass
        case _:
            message = "type modifiers must be simple constants or identifiers"
            raise syntax_error(message, argument.position)
    try:
        return int(text)
    except ValueError:
        message = f'invalid input syntax for type integer: "{text}"'
        raise SqlError(SqlState.INVALID_TEXT_REPRESENTATION, message, argument.position) from None


def _modifiers(p: Parser) -> tuple[int, ...]:
    if p.key != "(":
        return ()
    return tuple(map(modifier, p.enclosed_list(expressions.expression)))


def precision(p: Parser) -> tuple[int, ...]:
    return (p.enclosed(Parser.integer),) if p.key == "(" else ()


def interval_fields(p: Parser) -> tuple[int, ...]:
    first = last = p.accept_any(*INTERVAL_FIELDS)
    if first is None or last is None:
        return ()
    if first in _LAST_FIELDS and p.accept("to"):
        last = p.expect_any(*_LAST_FIELDS[first])
    mask = field_mask(first, last)
    return (mask, *precision(p)) if last == "second" else (mask,)


def _one_word(name: str) -> Callable[[Parser], _Spelling]:
    def spell(p: Parser) -> _Spelling:
        p.advance()
        return name, ()

    return spell


def _double(p: Parser) -> _Spelling:
    p.expect("double precision")
    return "float8", ()


def _float(p: Parser) -> _Spelling:
    position = p.position
    p.advance()
    (bits,) = precision(p) or (_FLOAT8_BITS,)
    if not 1 <= bits <= _FLOAT8_BITS:
        limit = "at least 1 bit" if bits < 1 else f"less than {_FLOAT8_BITS + 1} bits"
        message = f"precision for type float must be {limit}"
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message, position)
    return "float4" if bits <= _FLOAT4_BITS else "float8", ()


def _numeric(p: Parser) -> _Spelling:
    p.advance()
    return "numeric", _modifiers(p)


def _bit(p: Parser) -> _Spelling:
    p.advance()
    return "varbit" if p.accept("varying") else "bit", _modifiers(p)


def _character(p: Parser) -> _Spelling:
    word = p.take()
    if word == "national":
        p.expect_any("character", "char")
    return "varchar" if word == "varchar" or p.accept("varying") else "bpchar", precision(p)


def _datetime(p: Parser) -> _Spelling:
    name = p.take()
    modifiers = precision(p)
    zone = p.accept_any("with time", "without time")
    if zone:
        p.expect("zone")
    return f"{name}tz" if zone == "with time" else name, modifiers


def _interval(p: Parser) -> _Spelling:
    p.advance()
    return "interval", (ALL_FIELDS, *precision(p)) if p.key == "(" else ()


_STANDARD_TYPES: dict[str, Callable[[Parser], _Spelling]] = {
    "smallint": _one_word("int2"),
    "int": _one_word("int4"),
    "integer": _one_word("int4"),
    "bigint": _one_word("int8"),
    "real": _one_word("float4"),
    "boolean": _one_word("bool"),
    "json": _one_word("json"),
    "double": _double,
    "float": _float,
    "bit": _bit,
    "interval": _interval,
    **dict.fromkeys(("numeric", "decimal", "dec"), _numeric),
    **dict.fromkeys(("character", "char", "varchar", "national", "nchar"), _character),
    **dict.fromkeys(("time", "timestamp"), _datetime),
}
