"""The shape of a statement: its text with parameters where the constants were.

This runs for every statement, so it is one regular expression rather than a walk of the syntax
tree, and all that follows from the text between the constants is cached.
"""

import hashlib
import re
from dataclasses import dataclass
from functools import lru_cache

from ...planner.parse import syntax as s
from .redaction import redacted

LONGEST_TEXT = 16_384
"""What is kept of a statement, in characters."""
_CACHED = 1024

_WORD = r"[^\W\d][\w$]*+"
_COMMENT = r"--[^\n\r]*+|/\*.*?\*/"
_QUOTED_NAME = r'"[^"]*+"'
_CONSTANT = r"""
    [eE]'(?:[^'\\]++|''|\\.)*+' | (?:[nNbBxX]|[uU]&)?(?:'[^']*+')++
    | \$(?P<tag>(?:[^\W\d]\w*+)?)\$.*?\$(?P=tag)\$
    | 0[xXoObB]\w++ | (?:\d[\d_]*+\.?[\d_]*+|\.\d[\d_]*+)(?:[eE][-+]?\d++)?
"""
_ORDINAL = r"\d++(?:\s++(?:asc|desc|nulls|first|last)\b)*+"
_NOT_A_VALUE = rf"""(?i:
    by\s++{_ORDINAL}(?:\s*+,\s*+{_ORDINAL})*+(?![.\w])
    | (?:numeric|decimal|varchar|char|character|varying|timestamp|timestamptz|time)\s*+\([\d\s,]++\)
)"""
_UP_TO_A_CONSTANT = re.compile(
    rf"""(
        (?: [^\w'"$./-]++ | {_NOT_A_VALUE} | (?![eEnNbBxX]'|[uU]&'){_WORD} | {_QUOTED_NAME}
          | {_COMMENT} | \$\d++ | [-/] | \.(?!\d) )*+
    )(?:{_CONSTANT}|\Z|.)""",
    re.VERBOSE | re.DOTALL,
)
_SIGN = re.compile(r"(?:(?<=[(\[,=<>+*/])|(?<=\bselect)|(?<=\band)|(?<=\bbetween))(\s*)-\Z", re.I)
_OPENS_LIST = re.compile(r"\b(?:in\s*\(|array\s*\[)\s*\Z", re.IGNORECASE)
_PARAMETER = re.compile(r"(?<![\w$])\$(\d{1,9})")
_TOKEN = re.compile(rf"{_COMMENT}|({_QUOTED_NAME}|'[^']*+')|({_WORD}|\S)", re.DOTALL)
_TAIL = 32

_WITH_CONSTANTS = s.Query | s.Write | s.Explain | s.Execute | s.DeclareCursor | s.CreateTableAs


@dataclass(frozen=True, slots=True)
class StatementShape:
    id: int
    """The same whatever the constants, comments, white space and case."""
    text: str


def shape_of(statement: s.Statement) -> StatementShape:
    text, has_constants = statement.text, isinstance(statement.command, _WITH_CONSTANTS)
    if len(text) <= LONGEST_TEXT:
        return _shape_of_text(text, has_constants)
    if not has_constants:
        return _shape(redacted(text))
    return _shape_of_pieces.__wrapped__(_pieces(text))


@lru_cache(_CACHED)
def _shape_of_text(text: str, has_constants: bool) -> StatementShape:
    return _shape_of_pieces(_pieces(text)) if has_constants else _shape(redacted(text))


def _pieces(text: str) -> tuple[str, ...]:
    """What stands before, between and after the constants."""
    # The space gives a text that ends in a constant its last piece, which is then never empty.
    return tuple([piece for piece, _ in _UP_TO_A_CONSTANT.findall(text + " ")[:-1]])


@lru_cache(_CACHED)
def _shape_of_pieces(pieces: tuple[str, ...]) -> StatementShape:
    number = max(map(int, _PARAMETER.findall(" ".join(pieces))), default=0)
    parts: list[str] = []
    index = length = 0
    while index < len(pieces) - 1 and length < LONGEST_TEXT:
        before = _without_sign(pieces[index])
        index += 1
        number += 1
        after = _end_of_list(pieces, index) if _OPENS_LIST.search(before[-_TAIL:]) else index
        # As in PostgreSQL, lists of constants have one shape however long they are.
        parts.append(f"{before}${number}{' /*, ... */' if after > index else ''}")
        index, length = after, length + len(parts[-1])
    return _shape("".join([*parts, pieces[index]]).rstrip())


def _without_sign(piece: str) -> str:
    return _SIGN.sub(r"\1", piece) if piece.endswith("-") else piece


def _end_of_list(pieces: tuple[str, ...], start: int) -> int:
    """The piece that closes a list of nothing but constants, or `start` if there is more in it."""
    index = start
    while pieces[index].rstrip("-").strip() == ",":
        index += 1
    return index if pieces[index].lstrip().startswith((")", "]")) else start


def _shape(text: str) -> StatementShape:
    text = text[:LONGEST_TEXT]
    tokens = (
        exact or word.lower() for exact, word in _TOKEN.findall(text.replace("/*, ... */", "…"))
    )
    digest = hashlib.blake2b(" ".join(filter(None, tokens)).encode(errors="replace"), digest_size=8)
    return StatementShape(int.from_bytes(digest.digest(), signed=True), text)
