"""Cutting a text into tokens, as PostgreSQL's default parser does.

That parser is an automaton that backtracks. Each alternative of `_TOKEN` is one of its ways to
accept, in the order in which it tries them.
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

import regex

from .vectors import LONGEST_LEXEME


class TokenKind(Enum):
    WORD = auto()
    """Or a part of a hyphenated one."""
    COMPOUND = auto()
    """A hyphenated word. Its parts follow."""
    URL = auto()
    """Its host and its path follow."""
    ADDRESS = auto()
    """A host, a mail address or a path."""
    NUMBER = auto()
    TAG = auto()
    SIGN = auto()
    """An XML entity, or the protocol before a URL."""
    BLANK = auto()


class Token(NamedTuple):
    kind: TokenKind
    text: str


_regex: Any = regex
_LETTER, _MARK = r"[[\p{Alphabetic}\p{Nd}]--[0-9]]", r"\p{Mn}\p{Me}\p{Cf}\p{Mc}"
_SPACE = r"[\s--[\x85\xa0\u2007\u202f]]"
_REST = rf"[{_LETTER}{_MARK}0-9]*+"
_RUN = rf"(?:[0-9]*+{_LETTER}|[0-9]++[{_MARK}]){_REST}"
"""Letters and digits, but not digits alone."""
_EXPONENT = r"[eE][\-+]?[0-9]++"
_LABELS = r"[a-zA-Z0-9]++(?:[\-._][a-zA-Z0-9]++)*"
_HOST = rf"(?![0-9]++{_EXPONENT})(?>{_LABELS}\.[a-zA-Z]{{2,}}+(?![0-9])(?::[0-9]++)?)"
_NAME = "[a-zA-Z0-9_][a-zA-Z0-9_\\-]*+"
_STEP = rf"(?:\.\./|\./|~/)*(?:[.~]?{_NAME}|\.\.(?=[/{_SPACE}]|\Z))"
_STEPS = rf"(?:\.{_NAME}|/{_STEP})"
_ATTRIBUTES = rf"""(?:[\-a-zA-Z0-9=_#/:.&?%~{_SPACE}]++|'(?:\\.|[^'])*+'|"(?:\\.|[^"])*+")*+>"""
_TOKEN = _regex.compile(
    rf"""(?P<TAG><(?:(?:/[a-zA-Z]|[a-zA-Z:_])[\-{_LETTER}0-9:_.]*+(?:/?>|[{_SPACE}]{_ATTRIBUTES})
        |(?:\?x|![dD]){_ATTRIBUTES}|!--.*?-->))
    |(?P<SIGN>&(?:[a-zA-Z:_][\-{_LETTER}0-9:_.]*+|\#[0-9]++|\#[xX][0-9a-fA-F]++);|[a-zA-Z]++://)
    |(?P<NUMBER>[0-9]++{_EXPONENT})
    |(?P<ADDRESS>(?:(?>{_LABELS})|(?=[{_LETTER}{_MARK}]*+[0-9]){_RUN})@(?!(?>{_LABELS})@{_HOST}){_HOST})
    |(?P<URL>(?P<host>{_HOST})(?P<path>/[!\#-;=?-\[\]_a-z~]++))
    |(?P<ADDRESS>{_HOST})
    |(?P<NUMBER>[0-9]++(?:\.[0-9]++){{2,}})
    |(?P<BLANK>[\-+](?=[0-9]++\.[0-9]++\.[0-9]))
    |(?P<NUMBER>[\-+]?[0-9]++(?:\.[0-9]++(?:{_EXPONENT})?|{_EXPONENT})|[\-+][0-9]++)
    |(?P<ADDRESS>(?:[a-zA-Z]++|(?=[{_LETTER}{_MARK}]*+[0-9]){_RUN}|[0-9]*+(?=/)){_STEPS}++
        |(?=~|\.[./]){_STEP}{_STEPS}*+)
    |(?P<COMPOUND>{_RUN}(?:-{_RUN})++)(?P<BLANK_AFTER>-(?=[0-9{_MARK}]))?
    |(?P<WORD>{_RUN})
    |(?P<NUMBER>[0-9]++)
    |(?P<BLANK>.[^\-<+&/0-9{_LETTER}]*+)""",
    regex.VERBOSE | regex.DOTALL | regex.VERSION1,
)
_SCRIPT = _regex.compile(r"<(/?)(?:script|style)[\s>]", regex.IGNORECASE)
_UP_TO_TAG = _regex.compile(r"(?P<BLANK>.[^<]*+)", regex.DOTALL)


def tokens(text: str) -> Iterator[Token]:
    """The tokens of a text, except those that are too long for a lexeme."""
    return (each for each in _tokens(text) if len(each.text.encode()) <= LONGEST_LEXEME)


def _tokens(text: str) -> Iterator[Token]:
    at, is_in_script = 0, False
    while at < len(text):
        if script := _SCRIPT.match(text, at):
            is_in_script = not script[1]
        found = _TOKEN.match(text, at)
        if is_in_script and not found["TAG"]:
            found = _UP_TO_TAG.match(text, at)
        at = found.end()
        if found.lastgroup in ("COMPOUND", "BLANK_AFTER"):
            yield Token(TokenKind.COMPOUND, found["COMPOUND"])
            for each in filter(None, _regex.split("(-)", found[0])):
                yield Token(TokenKind.BLANK if each == "-" else TokenKind.WORD, each)
            continue
        yield Token(TokenKind[found.lastgroup], found[0])
        if found.lastgroup == "URL":
            yield from (Token(TokenKind.ADDRESS, found[each]) for each in ("host", "path"))
