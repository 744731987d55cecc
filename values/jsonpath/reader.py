"""Reading the text of a path."""

import re
from collections.abc import Iterator
from decimal import Decimal
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from ..errors import SqlError, SqlState, unsupported
from ..integers import input_out_of_range, invalid_input
from ..numeric import normal, parse_numeric
from ..regular import Expression, Flags, compile_expression
from ..types import INT4, JSONPATH
from .tree import (
    DEEPEST,
    PRIORITIES,
    Binary,
    Chain,
    Constant,
    Descendants,
    Filter,
    LikeRegex,
    Member,
    Method,
    Node,
    Path,
    Signed,
    Step,
    Subscripts,
    Symbol,
    Test,
    Variable,
    Wildcard,
    is_predicate,
)

_LETTER = r"""[^-?%$.\[\]{}()|&!=<>@\#,*:+/\\" \t\n\r\f]"""
_DIGITS = "[0-9](?:_?[0-9])*+"
_WHOLE = "(?:0|[1-9](?:_?[0-9])*+)"
_QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(
    rf"""[ \t\n\r\f]++|/\*.*?\*/
    |(?P<INTEGER>0[xX][0-9a-fA-F](?:_?[0-9a-fA-F])*+|0[oO][0-7](?:_?[0-7])*+|0[bB][01](?:_?[01])*+
        |{_WHOLE}(?![.eE]))(?!{_LETTER})
    |(?P<NUMBER>(?>(?:{_WHOLE}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?{_DIGITS})?))
        (?P<junk>{_LETTER})?
    |(?P<STRING>{_QUOTED})
    |\$(?P<VARIABLE>{_QUOTED}|{_LETTER}++)
    |(?P<WORD>(?:{_LETTER}++|\\u\{{\w*+\}}|\\.)++)
    |(?P<SYMBOL>&&|\|\||\*\*|[<>=!]=|<>|.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,6})\}|x([0-9a-fA-F]{2})|(.))", re.S)
_CONTROLS = dict(zip("bfnrtv", "\b\f\n\r\t\v", strict=True))
_CONSTANTS = {"null": None, "true": True, "false": False}
_CLOCK_METHODS = ("time", "time_tz", "timestamp", "timestamp_tz")
_METHODS = (
    *("abs", "bigint", "boolean", "ceiling", "date", "datetime", "decimal", "double", "floor"),
    *("integer", "keyvalue", "number", "size", "string", "type", *_CLOCK_METHODS),
)
_FLAGS = "ismxq"
_COMPARING = PRIORITIES["=="]


class _Kind(Enum):
    INTEGER = auto()
    NUMBER = auto()
    STRING = auto()
    VARIABLE = auto()
    WORD = auto()
    SYMBOL = auto()
    END = auto()


class _Token(NamedTuple):
    kind: _Kind
    text: str


@lru_cache(maxsize=256)
def read_path(text: str) -> Path:
    tokens = list(_tokens(text))
    if not tokens:
        raise invalid_input(JSONPATH, text)
    return _Reader(tokens).path()


def expression_of(test: LikeRegex) -> Expression:
    is_literal = "q" in test.flags
    if "x" in test.flags and not is_literal:
        raise unsupported('the XQuery flag "x", for expanded regular expressions,')
    flags = Flags("i" in test.flags, "s" not in test.flags, "m" in test.flags, literal=is_literal)
    return compile_expression(test.pattern, flags)


def _syntax_error(problem: str, near: str = "") -> SqlError:
    place = f'at or near "{near}"' if near else "at end"
    return SqlError(SqlState.SYNTAX_ERROR, f"{problem} {place} of jsonpath input")


def _tokens(text: str) -> Iterator[_Token]:
    for found in _TOKEN.finditer(text):
        if found["junk"]:
            raise _syntax_error("trailing junk after numeric literal", found[0])
        if name := found.lastgroup:
            kind, spelled = _Kind[name], found[name]
            is_quoted = kind is not _Kind.SYMBOL and spelled.startswith('"')
            yield _Token(kind, _unescaped(spelled[1:-1] if is_quoted else spelled))


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if (letter := escape[4]) is not None:
            if letter in "ux":
                raise _syntax_error("invalid escape sequence", escape[0])
            return _CONTROLS.get(letter, letter)
        point = int(escape[1] or escape[2] or escape[3], 16)
        if not point:
            message = "unsupported Unicode escape sequence"
            detail = "\\u0000 cannot be converted to text."
            raise SqlError(SqlState.UNTRANSLATABLE_CHARACTER, message, detail=detail)
        if point > 0x10FFFF:
            raise _syntax_error("invalid Unicode code point", escape[0])
        return chr(point)

    try:
        return _ESCAPE.sub(character, text).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        message = "invalid input syntax for type jsonpath"
        detail = "Unicode surrogates must come in pairs."
        raise SqlError(SqlState.INVALID_TEXT_REPRESENTATION, message, detail=detail) from None


class _Reader:
    """One grammar reads values and predicates, and each operator checks which it was given."""

    def __init__(self, tokens: list[_Token]) -> None:
        self._tokens = [_Token(_Kind.END, ""), *reversed(tokens)]
        self._filters = self._subscripts = 0

    def path(self) -> Path:
        is_lax = self._accept("strict", "lax") != "strict"
        root = self._expression()
        self._take(_Kind.END)
        return Path(root, is_lax)

    @property
    def _key(self) -> str:
        kind, text = self._tokens[-1]
        is_keyword = kind is _Kind.WORD and text.isascii() and text.isidentifier()
        return text.lower() if is_keyword or kind is _Kind.SYMBOL else ""

    def _at(self, *kinds: _Kind) -> bool:
        return self._tokens[-1].kind in kinds

    def _error(self) -> SqlError:
        return _syntax_error("syntax error", self._tokens[-1].text)

    def _take(self, *kinds: _Kind) -> str:
        if not self._at(*kinds):
            raise self._error()
        return self._tokens.pop().text

    def _accept(self, *keys: str) -> str | None:
        if (key := self._key) not in keys:
            return None
        self._tokens.pop()
        return key

    def _expect(self, key: str) -> None:
        if not self._accept(key):
            raise self._error()

    def _checked(self, node: Node, *, predicate: bool) -> Node:
        if is_predicate(node) != predicate:
            raise self._error()
        return node

    def _enclosed(self, *, predicate: bool) -> Node:
        self._expect("(")
        node = self._checked(self._expression(), predicate=predicate)
        self._expect(")")
        return node

    def _expression(self, least: int = 0) -> Node:
        left = self._signed()
        while True:
            name = {"<>": "!=", "starts": "starts with"}.get(self._key, self._key)
            priority = _COMPARING if name == "like_regex" else PRIORITIES.get(name, -1)
            if priority < least:
                return left
            is_logical = priority < _COMPARING
            self._checked(left, predicate=is_logical)
            self._tokens.pop()
            if name == "like_regex":
                left = self._like_regex(left)
            elif name == "starts with":
                self._expect("with")
                make = Variable if self._at(_Kind.VARIABLE) else Constant
                left = Binary(name, left, make(self._take(_Kind.VARIABLE, _Kind.STRING)))
            else:
                right = self._checked(self._expression(priority + 1), predicate=is_logical)
                left = Binary(name, left, right)

    def _like_regex(self, operand: Node) -> LikeRegex:
        pattern = self._take(_Kind.STRING)
        flags = self._take(_Kind.STRING) if self._accept("flag") else ""
        if wrong := flags.strip(_FLAGS):
            detail = f'Unrecognized flag character "{wrong[0]}" in LIKE_REGEX predicate.'
            message = "invalid input syntax for type jsonpath"
            raise SqlError(SqlState.SYNTAX_ERROR, message, detail=detail)
        test = LikeRegex(operand, pattern, "".join(each for each in _FLAGS if each in flags))
        expression_of(test)
        return test

    def _signed(self) -> Node:
        if sign := self._accept("+", "-"):
            match operand := self._checked(self._signed(), predicate=False):
                case Constant(Decimal() as number):
                    return Constant(_with_sign(sign, number))
                case _:
                    return Signed(sign, operand)
        if self._accept("!"):
            return Test("!", self._exists() or self._enclosed(predicate=True))
        if test := self._exists():
            return test
        if not self._accept("("):
            return self._chain(self._primary())
        inner = self._expression()
        self._expect(")")
        if is_predicate(inner) and self._accept("is"):
            self._expect("unknown")
            return Test("is unknown", inner)
        return self._chain(inner)

    def _exists(self) -> Test | None:
        return Test("exists", self._enclosed(predicate=False)) if self._accept("exists") else None

    def _primary(self) -> Node:
        if symbol := self._accept(*Symbol):
            if symbol == Symbol.CURRENT and not self._filters:
                raise SqlError(SqlState.SYNTAX_ERROR, "@ is not allowed in root expressions")
            if symbol == Symbol.LAST and not self._subscripts:
                raise SqlError(SqlState.SYNTAX_ERROR, "LAST is allowed only in array subscripts")
            return Symbol(symbol)
        if self._at(_Kind.WORD) and self._tokens[-1].text in _CONSTANTS:
            return Constant(_CONSTANTS[self._take(_Kind.WORD)])
        if self._at(_Kind.VARIABLE):
            return Variable(self._take(_Kind.VARIABLE))
        if self._at(_Kind.STRING):
            return Constant(self._take(_Kind.STRING))
        return Constant(parse_numeric(self._take(_Kind.INTEGER, _Kind.NUMBER)))

    def _chain(self, head: Node) -> Node:
        steps: list[Step] = []
        while opener := self._accept(".", "[", "?"):
            steps.append({".": self._dotted, "[": self._bracketed, "?": self._filter}[opener]())
        if isinstance(head, Chain):
            return Chain(head.head, (*head.steps, *steps))
        return Chain(head, tuple(steps)) if steps else head

    def _filter(self) -> Step:
        self._filters += 1
        condition = self._enclosed(predicate=True)
        self._filters -= 1
        return Filter(condition)

    def _bracketed(self) -> Step:
        if self._accept("*"):
            self._expect("]")
            return Wildcard.ELEMENTS
        self._subscripts += 1
        ranges: list[tuple[Node, ...]] = []
        while not ranges or self._accept(","):
            ends = [self._expression(), *([self._expression()] if self._accept("to") else [])]
            ranges.append(tuple(self._checked(each, predicate=False) for each in ends))
        self._subscripts -= 1
        self._expect("]")
        return Subscripts(tuple(ranges))

    def _dotted(self) -> Step:
        if self._accept("*"):
            return Wildcard.MEMBERS
        if self._accept("**"):
            return self._descendants()
        key, name = self._key, self._take(_Kind.WORD, _Kind.STRING)
        if key not in _METHODS or not self._accept("("):
            return Member(name)
        if self._accept(")"):
            return Method(key)
        method = Method(key, self._arguments(key))
        self._expect(")")
        return method

    def _arguments(self, method: str) -> tuple[Decimal | str, ...]:
        def signed() -> Decimal:
            return _with_sign(self._accept("+", "-"), parse_numeric(self._take(_Kind.INTEGER)))

        if method == "decimal":
            return signed(), *([signed()] if self._accept(",") else [])
        if method == "datetime":
            return (self._take(_Kind.STRING),)
        return (parse_numeric(self._take(_Kind.INTEGER)),) if method in _CLOCK_METHODS else ()

    def _descendants(self) -> Descendants:
        def level() -> int:
            if self._accept("last"):
                return DEEPEST
            if (number := parse_numeric(text := self._take(_Kind.INTEGER))) >= 2**31:
                raise input_out_of_range(INT4, text)
            return int(number)

        if not self._accept("{"):
            return Descendants()
        first = level()
        last = level() if self._accept("to") else first
        self._expect("}")
        return Descendants(first, last)


def _with_sign(sign: str | None, number: Decimal) -> Decimal:
    return normal(number.copy_negate()) if sign == "-" else number
