"""pg_trgm: how alike two texts are, by the runs of three characters that their words share."""

from functools import lru_cache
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
_THRESHOLD = "pg_trgm.similarity_threshold"


@lru_cache(maxsize=16)
def _trigrams(text: str) -> frozenset[str]:
    words = (f"  {each} " for each in _WORD.findall(folded(text)))
    return frozenset(word[at : at + 3] for word in words for at in range(len(word) - 2))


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
    written = site.environment.settings.changed.get(_THRESHOLD) or "0.3"
    try:
        return similarity(left, right) >= float(written)
    except ValueError:
        message = f'invalid value for parameter "{_THRESHOLD}": "{written}"'
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message) from None
