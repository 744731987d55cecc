"""sqlglot's parser as the cursor that our grammar moves over the tokens."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from sqlglot import parser
from sqlglot.tokenizer_core import Token, TokenType

from ...values.errors import Notice, SqlError, SqlState
from ...values.keywords import NOT_COLUMNS, RESERVED
from . import syntax as s
from .names import MAX_NAME_BYTES, truncate

T = TypeVar("T")
N = TypeVar("N", bound=s.Node)

_KEYED = (TokenType.VAR, TokenType.OPERATOR, TokenType.UNKNOWN, TokenType.FARROW)
_STRINGS = (TokenType.STRING, TokenType.HEREDOC_STRING)
_LOOKAHEAD = 6
_MAX_INTEGER = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Into:
    """An INTO clause, which waits for the statement around it to say if it is allowed."""

    select: int
    """The position of its SELECT."""
    start: int
    end: int
    table: s.ObjectName
    temporary: bool


def syntax_error(message: str, position: int | None, hint: str | None = None) -> SqlError:
    return SqlError(SqlState.SYNTAX_ERROR, message, position, hint=hint)


class Parser(parser.Parser):
    """Tokens are matched by key: an unquoted word in lower case, or a symbol.

    Quoted names and constants have the key "", and the end of the text has the key ";". A phrase
    is several keys with spaces between them.
    """

    def start(self, sql: str, tokens: list[Token]) -> None:
        self.sql = sql
        end = Token(TokenType.UNKNOWN, ";", start=len(sql), end=len(sql))
        self._tokens = tokens + [end] * _LOOKAHEAD
        self._tokens_size = len(self._tokens)
        self._keys = [each.text if each.token_type in _KEYED else "" for each in self._tokens]
        self.notices: list[Notice] = []
        self.parameter_count = 0
        self.intos: list[Into] = []
        self.opens_query: dict[int, bool] = {}
        """By the index of a parenthesis that has been looked into."""
        self.advance(0)

    def advance(self, count: int = 1) -> None:
        self._advance(count)
        self.key = self._keys[self._index]
        self.position = self._curr.start

    @property
    def index(self) -> int:
        return self._index

    @property
    def at_end(self) -> bool:
        return self.position == len(self.sql)

    @property
    def end(self) -> int:
        """Where the last token that was taken ends."""
        return self._prev.end + 1

    def peek(self, offset: int = 1) -> str:
        return self._keys[self._index + offset]

    @cached_property
    def _closers(self) -> dict[int, int]:
        closers: dict[int, int] = {}
        opened: list[int] = []
        for index, key in enumerate(self._keys):
            if key == "(":
                opened.append(index)
            elif key == ")" and opened:
                closers[opened.pop()] = index
        return closers

    def after_parentheses(self, offset: int) -> str:
        """The key that follows the parentheses which open at `offset`."""
        return self._keys[self._closers.get(self._index + offset, -2) + 1]

    def error(self, message: str = "syntax error") -> SqlError:
        near = f'at or near "{self.sql[self.position : self._curr.end + 1]}"'
        return syntax_error(
            f"{message} {'at end of input' if self.at_end else near}", self.position
        )

    def at(self, phrase: str) -> bool:
        keys = phrase.split()
        return self._keys[self._index : self._index + len(keys)] == keys

    def accept(self, phrase: str) -> bool:
        if self.key == phrase:
            self.advance()
            return True
        if " " in phrase and self.at(phrase):
            self.advance(phrase.count(" ") + 1)
            return True
        return False

    def expect(self, phrase: str) -> None:
        for key in phrase.split():
            if self.key != key:
                raise self.error()
            self.advance()

    def begins(self, phrase: str) -> bool:
        """Take `phrase` if its first word is here. Then anything but the rest is an error."""
        if self.key != phrase.partition(" ")[0]:
            return False
        self.expect(phrase)
        return True

    def accept_any(self, *phrases: str) -> str | None:
        return next((phrase for phrase in phrases if self.accept(phrase)), None)

    def expect_any(self, *phrases: str) -> str:
        """Take the first of `phrases` that is here, or point at the word that ends all hope."""
        if found := self.accept_any(*phrases):
            return found
        hopeful = [phrase.split() for phrase in phrases]
        while hopeful := [keys[1:] for keys in hopeful if keys[:1] == [self.key]]:
            self.advance()
        raise self.error()

    def choose(self, choices: Mapping[str, T]) -> T:
        return choices[self.expect_any(*choices)]

    def at_name(self, excluded: Collection[str] = NOT_COLUMNS, offset: int = 0) -> bool:
        token = self._tokens[self._index + offset]
        if token.token_type is TokenType.VAR:
            return token.text not in excluded
        return token.token_type is TokenType.IDENTIFIER

    def name(self, excluded: Collection[str] = NOT_COLUMNS) -> str:
        """An identifier, or a keyword that is not `excluded`. By default, a column's name."""
        if not self.at_name(excluded):
            raise self.error()
        written = self._curr.text
        self.advance()
        if len(written.encode()) <= MAX_NAME_BYTES:
            return written
        name = truncate(written)
        message = f'identifier "{written}" will be truncated to "{name}"'
        self.notices.append(Notice(message, SqlState.NAME_TOO_LONG))
        return name

    def label(self) -> str:
        return self.name(())

    def word_or_string(self) -> str:
        return self.string() if self.at_string() else self.name(RESERVED)

    def dotted_name(self, excluded: Collection[str] = NOT_COLUMNS) -> s.Name:
        parts = [self.name(excluded)]
        while self.accept("."):
            parts.append(self.label())
        return tuple(parts)

    def object_name(self) -> s.ObjectName:
        position = self.position
        name = s.ObjectName(self.dotted_name(), position=position)
        if len(name.parts) > 3:
            raise syntax_error(f"improper qualified name (too many dotted names): {name}", position)
        return name

    def names(self) -> tuple[str, ...]:
        return self.enclosed_list(Parser.name)

    def optional_names(self) -> tuple[str, ...]:
        return self.names() if self.key == "(" else ()

    def at_string(self, offset: int = 0) -> bool:
        return self._tokens[self._index + offset].token_type in _STRINGS

    def at_number(self) -> bool:
        return self._curr.token_type is TokenType.NUMBER

    def at_bit_string(self) -> bool:
        return self._curr.token_type is TokenType.BIT_STRING

    def at_parameter(self) -> bool:
        return self._curr.token_type is TokenType.PARAMETER

    def at_operator(self) -> bool:
        return self._curr.token_type is TokenType.OPERATOR

    def take(self) -> str:
        text = self._curr.text
        self.advance()
        return text

    def string(self) -> str:
        if not self.at_string():
            raise self.error()
        return self.take()

    def integer(self) -> int:
        """An unsigned constant of 32 bits."""
        text = self._curr.text
        if not (self.at_number() and text.isdigit() and float(text) <= _MAX_INTEGER):
            raise self.error()
        return int(self.take())

    def signed_integer(self) -> int:
        return -self.integer() if self.accept_any("+", "-") == "-" else self.integer()

    def signed_number(self) -> str:
        sign = "-" if self.accept_any("+", "-") == "-" else ""
        if not self.at_number():
            raise self.error()
        return sign + self.take()

    def list_of(self, item: Callable[["Parser"], T]) -> tuple[T, ...]:
        items = [item(self)]
        while self.key == ",":
            self.advance()
            items.append(item(self))
        return tuple(items)

    def enclosed(self, item: Callable[["Parser"], T]) -> T:
        self.expect("(")
        result = item(self)
        self.expect(")")
        return result

    def enclosed_list(self, item: Callable[["Parser"], T]) -> tuple[T, ...]:
        self.expect("(")
        items = self.list_of(item)
        self.expect(")")
        return items

    def source(self, item: Callable[["Parser"], N]) -> s.Spelled[N]:
        start = self.position
        node = item(self)
        return s.Spelled(node, self.sql[start : self.end], position=start)
