"""Functions and operators of text search."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import combinations, product

from numpy import float32

from ..datum import Array
from ..errors import SqlError, SqlState
from ..text_search.queries import (
    Negation,
    Pair,
    Query,
    Term,
    expanded_query,
    following,
    matches,
    nodes,
    query_text,
    read_query,
    without_stop_words,
)
from ..text_search.vectors import (
    LAST_POSITION,
    WEIGHTS,
    Vector,
    concatenated,
    gathered,
    read_vector,
    vector_text,
)
from ..text_search.words import configuration_named, lexemes
from ..types import BOOL, CHAR, FLOAT4, INT4, REGCONFIG, TEXT, TSQUERY, TSVECTOR, array_of
from ..volatility import Volatility
from .declare import CallSite, function, operator

_WEB_TOKEN = re.compile(r'"([^"]*)"?|(-)|([^\s"!&|()<:-][^\s"!&|()<:]*)')
_WEB_OR = re.compile(r"or[^-\w]\s*\S", re.IGNORECASE)
_RANKS = [float32(each) for each in (0.1, 0.2, 0.4, 1.0)]


def to_vector(configuration: int, text: str) -> str:
    words = enumerate(lexemes(configuration, text), 1)
    return vector_text(gathered((lexeme, [(at, 0)]) for at, lexeme in words if lexeme))


def _phrase(configuration: int, term: Term) -> Query:
    found = lexemes(configuration, term.lexeme)
    kept = [at for at, each in enumerate(found) if each]
    words: list[Query] = [
        replace(term, lexeme=it) for it in (found[kept[0] : kept[-1] + 1] if kept else [""])
    ]
    return reduce(following, words)


def _finished(query: Query | None) -> str:
    return query_text(query and without_stop_words(query)[0])


def _joined(sign: str, parts: Sequence[Query]) -> Query | None:
    return reduce(partial(Pair, sign), parts[1:], parts[0]) if parts else None


def to_query(configuration: int, text: str) -> str:
    return _finished(expanded_query(text, partial(_phrase, configuration)))


def to_plain_query(configuration: int, text: str) -> str:
    return _finished(_joined("&", [*map(Term, lexemes(configuration, text))]))


def to_phrase_query(configuration: int, text: str) -> str:
    return _finished(_phrase(configuration, Term(text)))


def to_web_query(configuration: int, text: str) -> str:
    alternatives: list[list[Query]] = [[]]
    negations = at = 0
    while found := _WEB_TOKEN.search(text, at):
        at = found.end()
        if found[2]:
            negations += 1
        elif alternatives[-1] and not negations and _WEB_OR.match(text, found.start()):
            alternatives.append([])
            at = found.start() + len("or")
        else:
            operand = _phrase(configuration, Term(found[1] or found[3] or ""))
            for _ in range(negations):
                operand = Negation(operand)
            alternatives[-1].append(operand)
            negations = 0
    return _finished(_joined("|", [*filter(None, (_joined("&", each) for each in alternatives))]))


@function("get_current_ts_config", [], REGCONFIG, contextual=True, volatility=Volatility.STABLE)
def _default(site: CallSite) -> int:
    return configuration_named(site.environment.settings["default_text_search_config"])


def _by_default(convert: Callable[[int, str], str], site: CallSite, text: str) -> str:
    return convert(_default(site), text)


for name, result, convert in (
    ("to_tsvector", TSVECTOR, to_vector),
    ("to_tsquery", TSQUERY, to_query),
    ("plainto_tsquery", TSQUERY, to_plain_query),
    ("phraseto_tsquery", TSQUERY, to_phrase_query),
    ("websearch_to_tsquery", TSQUERY, to_web_query),
):
    function(name, [REGCONFIG, TEXT], result)(convert)
    function(name, [TEXT], result, contextual=True, volatility=Volatility.STABLE)(
        partial(_by_default, convert)
    )


@operator("@@", [TSVECTOR, TSQUERY], BOOL, can_fail=False)
def is_match(vector: str, query: str) -> bool:
    return (read := read_query(query)) is not None and matches(read_vector(vector), read)


@operator("@@", [TSQUERY, TSVECTOR], BOOL, can_fail=False)
def is_matched(query: str, vector: str) -> bool:
    return is_match(vector, query)


@operator("@@", [TEXT, TSQUERY], BOOL, contextual=True, volatility=Volatility.STABLE)
def text_matches(site: CallSite, text: str, query: str) -> bool:
    return is_match(to_vector(_default(site), text), query)


@operator("@@", [TEXT, TEXT], BOOL, contextual=True, volatility=Volatility.STABLE)
def has_words(site: CallSite, text: str, words: str) -> bool:
    return text_matches(site, text, to_plain_query(_default(site), words))


@operator("||", [TSVECTOR, TSVECTOR], TSVECTOR)
def concatenation(left: str, right: str) -> str:
    return vector_text(concatenated(read_vector(left), read_vector(right)))


@function("length", [TSVECTOR], INT4, can_fail=False)
def lexeme_count(vector: str) -> int:
    return len(read_vector(vector))


@function("strip", [TSVECTOR], TSVECTOR, can_fail=False)
def stripped(vector: str) -> str:
    return vector_text({each: {} for each in read_vector(vector)})


@function("tsvector_to_array", [TSVECTOR], array_of(TEXT), can_fail=False)
def as_array(vector: str) -> Array:
    return Array.of(tuple(read_vector(vector)))


@function("setweight", [TSVECTOR, CHAR], TSVECTOR)
def weighted(vector: str, letter: str) -> str:
    if letter.upper() not in set(WEIGHTS):
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f"unrecognized weight: {letter}")
    weight = WEIGHTS.index(letter.upper())
    return vector_text({it: dict.fromkeys(of, weight) for it, of in read_vector(vector).items()})


def _combined(sign: str, left: str, right: str, distance: int = 1) -> str:
    one, other = read_query(left), read_query(right)
    if not (one and other):
        return left or right
    return query_text(following(one, other, distance) if sign == "<" else Pair(sign, one, other))


for name, sign in {"&&": "&", "||": "|", "<->": "<"}.items():
    operator(name, [TSQUERY, TSQUERY], TSQUERY)(partial(_combined, sign))
for more in ([], [INT4]):
    function("tsquery_phrase", [TSQUERY, TSQUERY, *more], TSQUERY)(partial(_combined, "<"))


@operator("!!", [TSQUERY], TSQUERY, can_fail=False)
def negated(query: str) -> str:
    return query_text((read := read_query(query)) and Negation(read))


@function("numnode", [TSQUERY], INT4, can_fail=False)
def node_count(query: str) -> int:
    return sum(1 for _ in nodes(read_query(query)))


@function("ts_rank", [TSVECTOR, TSQUERY], FLOAT4, can_fail=False)
def rank(text: str, written: str) -> float:
    """It rounds to a real at each step where PostgreSQL does."""
    vector, query = read_vector(text), read_query(written)
    if not (vector and query):
        return 0.0
    by_lexeme = {it.lexeme: it for it in reversed([*nodes(query)]) if isinstance(it, Term)}
    terms = [by_lexeme[each] for each in sorted(by_lexeme)]
    needs_all = isinstance(query, Pair) and query.operator != "|" and len(terms) > 1
    return float((_closeness if needs_all else _frequency)(vector, terms))


def _frequency(vector: Vector, terms: Sequence[Term]) -> float32:
    total = float32(0)
    for lexeme in (each for term in terms for each in term.lexemes(vector)):
        ranks = [_RANKS[each] for each in vector[lexeme].values()] or _RANKS[:1]
        shares = [each / float32(at * at) for at, each in enumerate(ranks, 1)]
        own = max(ranks) + sum(shares, float32(0)) - shares[ranks.index(max(ranks))]
        total = float32(float(total) + float(own) / 1.64493406685)
    return total / float32(len(terms))


def _closeness(vector: Vector, terms: Sequence[Term]) -> float32:
    total: float32 | None = None
    found = [term.lexemes(vector) for term in terms]
    for earlier, later in sorted(combinations(range(len(terms)), 2), key=lambda it: it[::-1]):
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
                    own = float32(math.sqrt(_RANKS[one] * _RANKS[other] * float32(near)))
                    total = (
                        own if total is None else float32(1 - (1 - float(total)) * (1 - float(own)))
                    )
    return float32(1e-20) if total is None else total
