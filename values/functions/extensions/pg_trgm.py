"""pg_trgm: how alike two texts are, by the runs of three characters that their words share."""

from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
import regex

from ...datum import Array
from ...errors import SqlError, SqlState, unsupported
from ...letter_case import folded
from ...types import BOOL, FLOAT4, TEXT, array_of
from ...volatility import Volatility
from ..declare import CallSite, function, operator

_function, _operator = function.of("pg_trgm"), operator.of("pg_trgm")
_WORD: Any = regex.compile(r"[\p{Alphabetic}0-9]+")


def _words(text: str) -> list[list[str]]:
    """The trigrams of each word, in order."""
    words = (f"  {each} " for each in _WORD.findall(folded(text)))
    return [[word[at : at + 3] for at in range(len(word) - 2)] for word in words]


@lru_cache(maxsize=16)
def _trigrams(text: str) -> frozenset[str]:
    return frozenset(each for word in _words(text) for each in word)


@_function("show_trgm", [TEXT], array_of(TEXT))
def shown(text: str) -> Array:
    trigrams = sorted(_trigrams(text))
    if not all(map(str.isascii, trigrams)):
        raise unsupported("show_trgm() of letters outside ASCII")
    return Array.of(tuple(trigrams))


@_function("similarity", [TEXT, TEXT], FLOAT4, can_fail=False)
def similarity(left: str, right: str) -> float:
    one, other = _trigrams(left), _trigrams(right)
    return float(np.float32(len(one & other) / (len(one | other) or 1)))


@_operator("<->", [TEXT, TEXT], FLOAT4, can_fail=False)
def distance(left: str, right: str) -> float:
    return float(np.float32(1 - similarity(left, right)))


@_operator("%", [TEXT, TEXT], BOOL, contextual=True, volatility=Volatility.STABLE)
def is_similar(site: CallSite, left: str, right: str) -> bool:
    return similarity(left, right) >= _threshold(site, "similarity", 0.3)


def _threshold(site: CallSite, measure: str, default: float) -> float:
    name = f"pg_trgm.{measure}_threshold"
    written = site.environment.settings.changed.get(name)
    try:
        return float(written or default)
    except ValueError:
        message = f'invalid value for parameter "{name}": "{written}"'
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message) from None


def _best_stretch(sought: str, text: str, *, whole_words: bool) -> float:
    """The similarity of `sought` to a run of the trigrams of `text`.

    As in PostgreSQL the search is greedy: no run starts before the best one that ended earlier.
    """
    wanted, words = _trigrams(sought), _words(text)
    run = [each for word in words for each in word]
    edges = {0, *accumulate(map(len, words))}
    hits = [at for at, each in enumerate(run) if each in wanted]
    if not hits:
        return 0.0
    first, best = 0 if whole_words else hits[0], 0.0
    for end in sorted(edges - {0}) if whole_words else (at + 1 for at in hits):
        seen: set[str] = set()
        shared, score = 0, 0.0
        for start in range(end - 1, first - 1, -1):
            shared += run[start] in wanted and run[start] not in seen
            seen.add(run[start])
            here = shared / (len(wanted) + len(seen) - shared)
            if here >= score and (not whole_words or start in edges):
                first, score = start, here
        best = max(best, score)
    return float(np.float32(best))


def _declare_stretch(name: str, arrows: int, default: float, *, whole_words: bool) -> None:
    def measure(sought: str, text: str) -> float:
        return _best_stretch(sought, text, whole_words=whole_words)

    def apart(sought: str, text: str) -> float:
        return float(np.float32(1 - measure(sought, text)))

    def apart_from(text: str, sought: str) -> float:
        return apart(sought, text)

    def is_in(site: CallSite, sought: str, text: str) -> bool:
        return measure(sought, text) >= _threshold(site, name, default)

    def has(site: CallSite, text: str, sought: str) -> bool:
        return is_in(site, sought, text)

    left, right, texts = "<" * arrows, ">" * arrows, [TEXT, TEXT]
    _function(name, texts, FLOAT4, can_fail=False)(measure)
    _operator(f"{left}<->", texts, FLOAT4, can_fail=False)(apart)
    _operator(f"<->{right}", texts, FLOAT4, can_fail=False)(apart_from)
    _operator(f"{left}%", texts, BOOL, contextual=True, volatility=Volatility.STABLE)(is_in)
    _operator(f"%{right}", texts, BOOL, contextual=True, volatility=Volatility.STABLE)(has)


_declare_stretch("word_similarity", 1, 0.6, whole_words=False)
_declare_stretch("strict_word_similarity", 2, 0.5, whole_words=True)
