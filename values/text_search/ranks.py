"""How well a vector matches a query. A rank is rounded to a real wherever PostgreSQL rounds it."""

import math
from collections.abc import Iterator, Sequence
from enum import IntFlag
from itertools import combinations, pairwise, product
from typing import NamedTuple, TypeAlias

from numpy import float32

from .queries import Pair, Query, Term, matches, terms
from .vectors import LAST_POSITION, Vector

Weights: TypeAlias = Sequence[float32]
"""What the letters D, C, B and A are worth."""
USUAL_WEIGHTS: Weights = [float32(each) for each in (0.1, 0.2, 0.4, 1.0)]


class Divisor(IntFlag):
    """The bits of the normalization."""

    LOG_LENGTH = 1
    LENGTH = 2
    SPREAD = 4
    LEXEMES = 8
    LOG_LEXEMES = 16
    RANK_PLUS_ONE = 32


def rank(vector: Vector, query: Query, weights: Weights, normalization: int) -> float:
    by_lexeme = {each.lexeme: each for each in reversed(terms(query))}
    sought = [by_lexeme[each] for each in sorted(by_lexeme)]
    needs_all = isinstance(query, Pair) and query.operator != "|" and len(sought) > 1
    result = (_closeness if needs_all else _frequency)(vector, sought, weights)
    for each in _divisors(vector, normalization, math.log2(_length(vector) + 1), 1):
        result = float32(float(result) / each)
    return float(
        result / (result + float32(1)) if normalization & Divisor.RANK_PLUS_ONE else result
    )


def _length(vector: Vector) -> int:
    return sum(len(each) or 1 for each in vector.values())


def _divisors(vector: Vector, normalization: int, log_length: float, spread: float) -> list[float]:
    every = {
        Divisor.LOG_LENGTH: log_length,
        Divisor.LENGTH: _length(vector),
        Divisor.SPREAD: spread,
        Divisor.LEXEMES: len(vector),
        Divisor.LOG_LEXEMES: math.log2(len(vector) + 1),
    }
    return [divisor for bit, divisor in every.items() if normalization & bit]


def _frequency(vector: Vector, sought: Sequence[Term], weights: Weights) -> float32:
    total = float32(0)
    for lexeme in (each for term in sought for each in term.lexemes(vector)):
        ranks = [weights[each] for each in vector[lexeme].values()] or weights[:1]
        shares = [each / float32(at * at) for at, each in enumerate(ranks, 1)]
        own = max(ranks) + sum(shares, float32(0)) - shares[ranks.index(max(ranks))]
        total = float32(float(total) + float(own) / 1.64493406685)
    return total / float32(len(sought))


def _closeness(vector: Vector, sought: Sequence[Term], weights: Weights) -> float32:
    total: float32 | None = None
    found = [term.lexemes(vector) for term in sought]
    for earlier, later in sorted(combinations(range(len(sought)), 2), key=lambda it: it[::-1]):
        for ours, theirs in product(found[later], found[earlier][-1:]):
            places = [(vector[each] or {LAST_POSITION: 0}).items() for each in (ours, theirs)]
            for (here, one), (there, other) in product(*places):
                if here != there or not (vector[ours] and vector[theirs]):
                    distance = abs(here - there) or LAST_POSITION
                    near = (
                        1e-30
                        if distance > 100
                        else 1 / (1.005 + 0.05 * math.exp(distance / 1.5 - 2))
                    )
                    own = float32(math.sqrt(weights[one] * weights[other] * float32(near)))
                    total = (
                        own if total is None else float32(1 - (1 - float(total)) * (1 - float(own)))
                    )
    return float32(1e-20) if total is None else total


class _Occurrence(NamedTuple):
    position: int
    weight: int
    lexeme: str


def cover_density(vector: Vector, query: Query, weights: Weights, normalization: int) -> float:
    """Each shortest stretch that matches adds to it, and the more the fewer other words it has."""
    found = {
        _Occurrence(position, weight, lexeme)
        for term in terms(query)
        for lexeme in term.lexemes(vector)
        for position, weight in vector[lexeme].items()
        if weight in term.weights or not term.weights
    }
    total, middles = 0.0, list[float]()
    for cover in _covers(sorted(found), query):
        first, last, gaps = cover[0].position, cover[-1].position, len(cover) - 1
        inverse = sum(
            1 / float(it) if it else math.inf for it in (weights[it.weight] for it in cover)
        )
        noise = last - first - gaps
        total += len(cover) / inverse / (1 + (noise if noise >= 0 else gaps // 2))
        middles.append((first + last) / 2)
    nearness = sum(1 / (later - earlier) for earlier, later in pairwise(middles) if later > earlier)
    spread = len(middles) / nearness if nearness else 1
    for each in _divisors(vector, normalization, math.log(_length(vector) + 1), spread):
        total /= each
    return float(float32(total / (total + 1) if normalization & Divisor.RANK_PLUS_ONE else total))


def _covers(found: Sequence[_Occurrence], query: Query) -> Iterator[Sequence[_Occurrence]]:
    def reach(indexes: range) -> int | None:
        """The first index with which those so far match."""
        seen: dict[str, dict[int, int]] = {}
        for index in indexes:
            position, weight, lexeme = found[index]
            seen.setdefault(lexeme, {})[position] = weight
            if matches(seen, query):
                return index
        return None

    start = 0
    while (last := reach(range(start, len(found)))) is not None:
        if (first := reach(range(last, start - 1, -1))) is not None:
            yield found[first : last + 1]
        start = (start if first is None else first) + 1
