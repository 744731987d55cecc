"""sqlglot's tokenizer, held to PostgreSQL's words, numbers, strings and operators.

No word is a keyword here, because what PostgreSQL allows as a name depends on where it stands.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import ClassVar

from sqlglot import tokens
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenizerCore, TokenType

from ...values.errors import SqlError, SqlState
from .escapes import decode_backslashes, decode_unicode
from .names import fold

_LETTER = r"A-Za-z_\x80-\U0010ffff"
_DIGITS = r"[0-9]++(?:_[0-9]++)*+"
_LINE_BREAK = r"(?:[ \t\f\v]|--[^\n\r]*+)*+[\n\r](?:[ \t\n\r\f\v]|--[^\n\r]*+)*+"
_PLAIN_PART = r"'((?:[^']++|'')*+)'"
_ESCAPED_PART = r"'((?:[^'\\]++|''|\\.)*+)'"

_LEXEME = re.compile(
    rf"""(?P<string>[eEnNbBxX]?'|[uU]&')
    |(?P<identifier>(?:[uU]&)?")
    |(?P<word>[{_LETTER}][{_LETTER}0-9$]*)
    |(?P<radix>0(?:[xX](?:_?[0-9A-Fa-f])+|[oO](?:_?[0-7])+|[bB](?:_?[01])+))
    |(?P<number>(?:{_DIGITS}(?:\.(?!\.)(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?{_DIGITS})?)
    |(?P<parameter>\$[0-9]+)
    |(?P<comment>/\*)
    |(?P<operator>(?:(?!--|/\*)[-+*/<>=~!@\#%^&|`?])+)
    |(?P<punctuation>::|:=|\.\.|[^-$])""",
    re.VERBOSE,
)
_JUNK = re.compile(rf"[{_LETTER}][{_LETTER}0-9$]*")
_COMMENT_MARK = re.compile(r"/\*|\*/")
_CONTINUATION = re.compile(rf"{_LINE_BREAK}(?=')")
_PLAIN = re.compile(_PLAIN_PART)
_ESCAPED = re.compile(_ESCAPED_PART, re.DOTALL)
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_UESCAPE = re.compile(r"(?:\s|--[^\n\r]*+|/\*.*?\*/)*+uescape\b\s*", re.IGNORECASE | re.DOTALL)
_NOT_STANDARD = frozenset("~!@#%^&|`?")
_MAX_PARAMETER = 2**31 - 1


class _Scanner(TokenizerCore):
    """Leaves white space, line comments and dollar quotes to sqlglot."""

    __slots__ = ()

    def tokenize(self, sql: str) -> list[Token]:
        try:
            return super().tokenize(sql)
        except TokenError as error:
            cause = error.__cause__
            if isinstance(cause, SqlError):
                raise cause.at(self._start) from None
            if isinstance(cause, TokenError | IndexError):
                raise self._error("unterminated dollar-quoted string") from None
            raise cause or error from None

    def _scan_keywords(self) -> None:
        found = _LEXEME.match(self.sql, self._start)
        if found and found.lastgroup:
            _SCANNERS[found.lastgroup](self, found[0], found.end())
        else:
            super()._scan_keywords()

    def _scan_number(self) -> None:
        self._scan_keywords()

    def _scan_identifier(self, identifier_end: str) -> None:
        self._scan_keywords()

    def _emit(self, kind: TokenType, text: str, end: int) -> None:
        if end > self._current:
            self._advance(end - self._current)
        self.tokens.append(Token(kind, text, start=self._start, end=end - 1))

    def _error(self, message: str, end: int | None = None) -> SqlError:
        message = f'{message} at or near "{self.sql[self._start : end]}"'
        return SqlError(SqlState.SYNTAX_ERROR, message, self._start)

    def _refuse_junk(self, after: str, end: int) -> None:
        if junk := _JUNK.match(self.sql, end):
            raise self._error(f"trailing junk after {after}", junk.end())

    def word(self, text: str, end: int) -> None:
        self._emit(TokenType.VAR, fold(text), end)

    def punctuation(self, text: str, end: int) -> None:
        self._emit(TokenType.UNKNOWN, text, end)

    def number(self, text: str, end: int) -> None:
        self._refuse_junk("numeric literal", end)
        digits = text.replace("_", "")
        self._emit(
            TokenType.NUMBER, (digits.lstrip("0") or "0") if digits.isdigit() else digits, end
        )

    def radix(self, text: str, end: int) -> None:
        # Decimal prints an integer of any length, which `str` refuses to do.
        self.number(str(Decimal(int(text, 0))), end)

    def parameter(self, text: str, end: int) -> None:
        self._refuse_junk("parameter", end)
        if Decimal(text[1:]) > _MAX_PARAMETER:
            raise self._error("parameter number too large", end)
        self._emit(TokenType.PARAMETER, text[1:].lstrip("0") or "0", end)

    def operator(self, text: str, end: int) -> None:
        # So that `a=-1` reads as the standard says, only an unusual operator may end in a sign.
        if _NOT_STANDARD.isdisjoint(text):
            text = text.rstrip("+-") or text[0]
        kind = TokenType.FARROW if text == "=>" else TokenType.OPERATOR
        self._emit(kind, "<>" if text == "!=" else text, self._start + len(text))

    def comment(self, text: str, end: int) -> None:
        depth = 1
        for mark in _COMMENT_MARK.finditer(self.sql, end):
            depth += 1 if mark[0] == text else -1
            if not depth:
                self._advance(mark.end() - self._current)
                return
        raise self._error("unterminated /* comment")

    def identifier(self, opening: str, end: int) -> None:
        found = _QUOTED.match(self.sql, end - 1)
        if not found:
            raise self._error("unterminated quoted identifier")
        name, end = found[1].replace('""', '"'), found.end()
        if not name:
            raise self._error("zero-length delimited identifier", end)
        if opening != '"':
            name, end = self._unicode(name, end)
        self._emit(TokenType.IDENTIFIER, name, end)

    def string(self, opening: str, end: int) -> None:
        prefix = opening[:-1].lower()
        if prefix == "n":
            self._emit(TokenType.VAR, "nchar", end - 1)
            return
        value, end = self._string_value(end - 1, escaped=prefix == "e")
        if prefix in ("b", "x"):
            self._emit(TokenType.BIT_STRING, prefix + value, end)
            return
        if prefix == "u&":
            value, end = self._unicode(value, end)
        self._emit(TokenType.STRING, value, end)

    def _string_value(self, start: int, *, escaped: bool) -> tuple[str, int]:
        """The string whose quote is at `start`, with the parts that continue it on later lines."""
        parts: list[str] = []
        while found := (_ESCAPED if escaped else _PLAIN).match(self.sql, start):
            parts.append(found[1])
            more = _CONTINUATION.match(self.sql, found.end())
            if not more:
                value = decode_backslashes(parts) if escaped else "".join(parts).replace("''", "'")
                return value, found.end()
            start = more.end()
        raise self._error("unterminated quoted string")

    def _unicode(self, text: str, end: int) -> tuple[str, int]:
        mark = "\\"
        if clause := _UESCAPE.match(self.sql, end):
            escaped = self.sql.startswith(("e'", "E'"), clause.end())
            if not escaped and not self.sql.startswith("'", clause.end()):
                message = "UESCAPE must be followed by a simple string literal"
                raise SqlError(SqlState.SYNTAX_ERROR, message, clause.end())
            mark, end = self._string_value(clause.end() + escaped, escaped=escaped)
        return decode_unicode(text, mark), end


_SCANNERS: dict[str, Callable[[_Scanner, str, int], None]] = {
    group: getattr(_Scanner, group) for group in _LEXEME.groupindex
}


class Tokenizer(tokens.Tokenizer):
    KEYWORDS: ClassVar[dict[str, TokenType]] = {}
    SINGLE_TOKENS: ClassVar[dict[str, TokenType]] = {
        "$": TokenType.HEREDOC_STRING,
        "-": TokenType.OPERATOR,
    }
    HEREDOC_STRINGS: ClassVar[list[str | tuple[str, str]]] = ["$"]
    HEREDOC_TAG_IS_IDENTIFIER = True
    HEREDOC_STRING_ALTERNATIVE = TokenType.UNKNOWN

    def _init_core(self) -> TokenizerCore:
        core = super()._init_core()
        # sqlglot has no hook for the scanner's class, and its constructor takes 33 arguments.
        core.__class__ = _Scanner
        return core
