"""The values of `tsquery`, which are held as their text in normal form, and what they match."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from ..errors import SqlError, SqlState
from .vectors import LAST_POSITION, QUOTED, WEIGHTS, Vector, quoted, unquoted


@dataclass(frozen=True, slots=True)
class Term:
    lexeme: str
    """Empty for a stop word, which only takes up a position."""
    weights: frozenset[int] = frozenset()
    is_prefix: bool = False

    def lexemes(self, vector: Vector) -> list[str]:
        if self.is_prefix:
            return [each for each in sorted(vector) if each.startswith(self.lexeme)]
        return [self.lexeme] if self.lexeme in vector else []


@dataclass(frozen=True, slots=True)
class Negation:
    operand: Query


@dataclass(frozen=True, slots=True)
class Pair:
    operator: str
    """`|`, `&`, or `<` for one that follows the other."""
    left: Query
    right: Query
    distance: int = 0


Query: TypeAlias = Term | Negation | Pair

_LEVELS = "|&<"
_ONES = 2**32 - 1
_TERM = re.compile(
    rf"({QUOTED}|(?:[^\s'\\!&|()<:]|\\.)(?:[^\s\\!&|()<:]|\\.)*+)(?::([A-Da-d*]*))?", re.DOTALL
)
_OPERATOR = re.compile(r"[|&]|<(?:-|([0-9]{1,9}))>")


def following(left: Query, right: Query, distance: int = 1) -> Pair:
    if not 0 <= distance <= LAST_POSITION + 1:
        message = (
            "distance in phrase operator must be an integer value between zero and 16384 inclusive"
        )
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)
    return Pair("<", left, right, distance)


class _Reader:
    def __init__(self, text: str, expand: Callable[[Term], Query]) -> None:
        self._text, self._rest, self._expand = text, text.lstrip(), expand

    def whole(self) -> Query | None:
        query = self._pairs(0) if self._rest else None
        if self._rest:
            raise self._error()
        return query

    def _error(self) -> SqlError:
        return SqlError(SqlState.SYNTAX_ERROR, f'syntax error in tsquery: "{self._text}"')

    def _skip(self, count: int) -> None:
        self._rest = self._rest[count:].lstrip()

    def _pairs(self, level: int) -> Query:
        if level == len(_LEVELS):
            return self._operand()
        left = self._pairs(level + 1)
        while (found := _OPERATOR.match(self._rest)) and found[0][0] == _LEVELS[level]:
            self._skip(found.end())
            right = self._pairs(level + 1)
            is_phrase = found[0][0] == "<"
            left = (
                following(left, right, int(found[1] or 1))
                if is_phrase
                else Pair(found[0], left, right)
            )
        return left

    def _operand(self) -> Query:
        if self._rest.startswith("!"):
            self._skip(1)
            return Negation(self._operand())
        if self._rest.startswith("("):
            self._skip(1)
            inner = self._pairs(0)
            if not self._rest.startswith(")"):
                raise self._error()
            self._skip(1)
            return inner
        if not (found := _TERM.match(self._rest)):
            raise self._error()
        self._skip(found.end())
        marks = (found[2] or "").upper()
        weights = frozenset(WEIGHTS.index(each) for each in marks if each != "*")
        return self._expand(Term(unquoted(found[1]), weights, "*" in marks))


def expanded_query(text: str, expand: Callable[[Term], Query]) -> Query | None:
    return _Reader(text, expand).whole()


@lru_cache(maxsize=64)
def read_query(text: str) -> Query | None:
    """None is the empty query, which matches nothing."""
    return expanded_query(text, lambda term: term)


def query_text(query: Query | None, level: int = 0) -> str:
    match query:
        case None:
            return ""
        case Term(lexeme, weights, is_prefix):
            marks = "*" * is_prefix + "".join(WEIGHTS[it] for it in sorted(weights, reverse=True))
            return quoted(lexeme) + (marks and f":{marks}")
        case Negation(operand):
            return "!" + query_text(operand, len(_LEVELS))
        case Pair(operator, left, right, distance):
            own = _LEVELS.index(operator)
            sign = operator if operator != "<" else "<->" if distance == 1 else f"<{distance}>"
            text = f"{query_text(left, own)} {sign} {query_text(right, own + (operator == '<'))}"
            return f"( {text} )" if own < level else text


def nodes(query: Query | None) -> Iterator[Query]:
    """In the order in which PostgreSQL stores them: an operator, its right operand, its left."""
    if query:
        yield query
    if isinstance(query, Negation):
        yield from nodes(query.operand)
    elif isinstance(query, Pair):
        yield from (*nodes(query.right), *nodes(query.left))


def without_stop_words(query: Query) -> tuple[Query | None, int, int]:
    """With how many positions the words that are gone took up before it and after it."""
    if isinstance(query, Term):
        return query if query.lexeme else None, 0, 0
    if isinstance(query, Negation):
        operand, before, after = without_stop_words(query.operand)
        return operand and Negation(operand), before, after
    left, before, gap = without_stop_words(query.left)
    right, more, after = without_stop_words(query.right)
    is_phrase, distance = query.operator == "<", query.distance
    if left and right:
        kept = replace(query, left=left, right=right, distance=(distance + gap + more) * is_phrase)
        return (kept, before, after) if is_phrase else (kept, 0, 0)
    if left:
        return left, before, (gap + distance + after) if is_phrase else gap
    if right:
        return right, (before + distance + more) if is_phrase else more, after
    taken = before + distance + more if is_phrase else max(before, more)
    return None, taken, taken


def matches(vector: Vector, query: Query) -> bool:
    match query:
        case Term(_, weights):
            found = (vector[each].values() for each in query.lexemes(vector))
            return any(not (weights and it) or not weights.isdisjoint(it) for it in found)
        case Negation(operand):
            return not matches(vector, operand)
        case Pair("&", left, right):
            return matches(vector, left) and matches(vector, right)
        case Pair("|", left, right):
            return matches(vector, left) or matches(vector, right)
        case Pair():
            return (places := places_of(vector, query)) is not None and places.is_found


class Places(NamedTuple):
    """Where the matches of a part of a phrase end, and how far before that they begin."""

    ends: frozenset[int] = frozenset()
    is_negated: bool = False
    width: int = 0

    @property
    def is_found(self) -> bool:
        return self.is_negated or bool(self.ends)


def places_of(vector: Vector, query: Query) -> Places | None:
    """None if that depends on positions that the vector lacks."""
    if isinstance(query, Term):
        found = [vector[each] for each in query.lexemes(vector)]
        weights = query.weights or range(len(WEIGHTS))
        ends = frozenset(at for each in found for at, weight in each.items() if weight in weights)
        return Places(ends) if all(found) else None
    if isinstance(query, Negation):
        inner = places_of(vector, query.operand)
        return inner and inner._replace(is_negated=not inner.is_negated)
    left, right, is_or = (
        places_of(vector, query.left),
        places_of(vector, query.right),
        query.operator == "|",
    )
    if (all if is_or else any)(each and not each.is_found for each in (left, right)):
        return Places()
    if left is None or right is None:
        return None
    widths = [each.width * each.is_found for each in (left, right)]
    width = query.distance + sum(widths) if query.operator == "<" else max(widths)
    shifts = (width - widths[0], 0 if query.operator == "<" else width - widths[1])
    ours, theirs = (
        {at + by for at in it.ends} for it, by in zip((left, right), shifts, strict=True)
    )
    combine = any if is_or else all
    is_negated = combine((left.is_negated, right.is_negated))
    ends = frozenset(
        at
        for at in ours | theirs
        if combine(((at in ours) != left.is_negated, (at in theirs) != right.is_negated))
        != is_negated
    )
    return Places(ends, is_negated, width)


def terms(query: Query | None) -> list[Term]:
    return [each for each in nodes(query) if isinstance(each, Term)]


def query_key(query: Query | None) -> bytes:
    """PostgreSQL's order: by size, and then node by node. Weights and prefixes do not count."""
    parts = list(nodes(query))
    size = sum(len(each.lexeme.encode()) + 1 for each in terms(query))
    return len(parts).to_bytes(4) + size.to_bytes(4) + (_node_key(query) if query else b"")


def _node_key(node: Query) -> bytes:
    match node:
        case Term(lexeme):
            checksum = (2**31 - 1 - _checksum(lexeme.encode())) % 2**32
            return b"\4" + checksum.to_bytes(4) + lexeme.encode() + b"\0"
        case Negation(operand):
            return b"\3" + _node_key(operand)
        case Pair(operator, left, right, distance):
            operands = _node_key(right) + _node_key(left)
            return bytes(["<|&".index(operator)]) + operands + (0xFFFF - distance).to_bytes(2)


def _checksum(data: bytes) -> int:
    """PostgreSQL's legacy CRC-32, which runs the usual table in the other direction."""
    remainder = _ONES
    for byte in data:
        entry = zlib.crc32(bytes([remainder >> 24 ^ byte]), _ONES) ^ _ONES
        remainder = entry ^ remainder << 8 & _ONES
    return remainder ^ _ONES
