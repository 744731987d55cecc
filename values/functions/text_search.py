"""Functions and operators of text search."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import product
from typing import Any

from numpy import float32

from ...native import strings
from ...native.registers import Flag
from ...native.strings import Text
from ..codecs import codec
from ..compiled.site import Partial, Site, SiteFacts, constant_text
from ..datum import Array
from ..errors import SqlError, SqlState
from ..json.parts import JsonType, elements, shape_of, tokens, unquoted
from ..json.syntax import check_escapes
from ..text_search.headlines import headline, read_options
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
    terms,
    without_stop_words,
)
from ..text_search.ranks import USUAL_WEIGHTS, Weights, cover_density, rank
from ..text_search.vectors import (
    WEIGHTS,
    Vector,
    concatenated,
    gathered,
    quoted,
    read_vector,
    vector_text,
)
from ..text_search.words import configuration_named, lexemes
from ..types import (
    BOOL,
    CHAR,
    FLOAT4,
    INT2,
    INT4,
    JSON,
    JSONB,
    RECORD,
    REGCONFIG,
    TEXT,
    TSQUERY,
    TSVECTOR,
    Field,
    array_of,
)
from ..volatility import Volatility
from .declare import CallSite, function, operator, set_returning

_MOST_COMPILED_NODES = 64
_WEB_TOKEN = re.compile(r'"([^"]*)"?|(-)|([^\s"!&|()<:-][^\s"!&|()<:]*)')
_WEB_OR = re.compile(r"or[^-\w]\s*\S", re.IGNORECASE)
_ENTRY = (
    Field("lexeme", TEXT),
    Field("positions", array_of(INT2)),
    Field("weights", array_of(TEXT)),
)
_JSON_PARTS = {
    "string": JsonType.STRING,
    "numeric": JsonType.NUMBER,
    "boolean": JsonType.BOOLEAN,
    "key": None,
}


def to_vector(configuration: int, text: str) -> str:
    return _vector_of(lexemes(configuration, text))


def _vector_of(words: Sequence[str]) -> str:
    """PostgreSQL keeps one position fewer of a word in a text than a vector can hold."""
    return vector_text(gathered((it, [(at, 0)]) for at, it in enumerate(words, 1) if it), 255)


def json_to_vector(configuration: int, json: str, wanted: str = '"string"') -> str:
    """A position is left empty after each text that has a lexeme."""
    check_escapes(json)
    words: list[str] = []
    for text in _json_texts(json, _json_parts(wanted)):
        found = lexemes(configuration, text)
        words += found + [""] * any(found)
    return _vector_of(words)


def _json_parts(jsonb: str) -> set[JsonType | None]:
    """None stands for keys."""
    parts: set[JsonType | None] = set()
    for each in elements(jsonb) if shape_of(jsonb) is JsonType.ARRAY else [jsonb]:
        name = unquoted(each).lower() if shape_of(each) is JsonType.STRING else each
        if name != "all" and name not in _JSON_PARTS:
            hint = 'Possible values are: "string", "numeric", "boolean", "key", and "all".'
            message = f"wrong flag in flag array: {each}"
            raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message, hint=hint)
        parts.update(_JSON_PARTS.values() if name == "all" else [_JSON_PARTS[name]])
    return parts


def _json_texts(json: str, wanted: Collection[JsonType | None]) -> Iterator[str]:
    for key, token in tokens(json):
        if key is not None and None in wanted:
            yield key
        if token not in ("]", "}") and (shape := shape_of(token)) in wanted:
            yield unquoted(token) if shape is JsonType.STRING else token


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


def _by_default(convert: Callable[..., str], site: CallSite, *texts: str) -> str:
    return convert(_default(site), *texts)


for name, parameters, result, convert in (
    ("to_tsvector", [TEXT], TSVECTOR, to_vector),
    *(("to_tsvector", [each], TSVECTOR, json_to_vector) for each in (JSON, JSONB)),
    *((f"{it.name}_to_tsvector", [it, JSONB], TSVECTOR, json_to_vector) for it in (JSON, JSONB)),
    ("to_tsquery", [TEXT], TSQUERY, to_query),
    ("plainto_tsquery", [TEXT], TSQUERY, to_plain_query),
    ("phraseto_tsquery", [TEXT], TSQUERY, to_phrase_query),
    ("websearch_to_tsquery", [TEXT], TSQUERY, to_web_query),
):
    function(name, [REGCONFIG, *parameters], result)(convert)
    function(name, parameters, result, contextual=True, volatility=Volatility.STABLE)(
        partial(_by_default, convert)
    )


def _is_by_presence(place: int, facts: SiteFacts) -> bool:
    """The query, at `place`, is a constant that asks only which lexemes a vector has."""
    parts = list(nodes(read_query(str(facts.known(place) or ""))))
    return 0 < len(parts) <= _MOST_COMPILED_NODES and all(
        each.lexeme[0].isalnum() and not each.weights
        if isinstance(each, Term)
        else isinstance(each, Negation) or each.operator != "<"
        for each in parts
    )


def _match_form(place: int, site: Site, *arguments: Text) -> Flag:
    """Quotes within a lexeme are doubled, so a space, a quote and a letter start an entry."""
    space = Text.static(site.code, b" ")
    entries = strings.concatenated(space, arguments[1 - place], space)

    def has(text: str) -> Flag:
        return entries.find(constant_text(site, f" {text}".encode())) >= 0

    def holds(query: Query) -> Flag:
        match query:
            case Term(lexeme, is_prefix=True):
                return has(quoted(lexeme)[:-1])
            case Term(lexeme):
                return has(f"{quoted(lexeme)}:") | has(f"{quoted(lexeme)} ")
            case Negation(operand):
                return ~holds(operand)
            case Pair(sign, left, right):
                return holds(left) & holds(right) if sign == "&" else holds(left) | holds(right)

    query = read_query(str(site.known(place)))
    assert query
    return holds(query)


_MATCH_FORMS = [Partial(partial(_is_by_presence, at), partial(_match_form, at)) for at in (0, 1)]


@operator("@@", [TSVECTOR, TSQUERY], BOOL, can_fail=False, compiled=_MATCH_FORMS[1])
@operator("@@@", [TSVECTOR, TSQUERY], BOOL, can_fail=False, compiled=_MATCH_FORMS[1])
def is_match(vector: str, query: str) -> bool:
    return (read := read_query(query)) is not None and matches(read_vector(vector), read)


@operator("@@", [TSQUERY, TSVECTOR], BOOL, can_fail=False, compiled=_MATCH_FORMS[0])
@operator("@@@", [TSQUERY, TSVECTOR], BOOL, can_fail=False, compiled=_MATCH_FORMS[0])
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


def _present(array: Array, noun: str) -> tuple[Any, ...]:
    if None in array.elements:
        raise SqlError(SqlState.NULL_VALUE_NOT_ALLOWED, f"{noun} array may not contain nulls")
    return array.elements


@function("array_to_tsvector", [array_of(TEXT)], TSVECTOR)
def from_array(words: Array) -> str:
    if "" in _present(words, "lexeme"):
        message = "lexeme array may not contain empty strings"
        raise SqlError(SqlState.ZERO_LENGTH_CHARACTER_STRING, message)
    return codec(TSVECTOR).parse(vector_text({str(each): {} for each in words.elements}))


@set_returning("unnest", [TSVECTOR], RECORD, columns=_ENTRY, names=("tsvector",))
def entries(vector: str) -> Iterator[tuple[str, Array | None, Array | None]]:
    for lexeme, places in read_vector(vector).items():
        letters = Array.of(tuple(WEIGHTS[each] for each in places.values()))
        yield (lexeme, Array.of(tuple(places)), letters) if places else (lexeme, None, None)


def _weight(letter: str) -> int:
    if letter.upper() not in set(WEIGHTS):
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f'unrecognized weight: "{letter}"')
    return WEIGHTS.index(letter.upper())


@function("setweight", [TSVECTOR, CHAR], TSVECTOR)
@function("setweight", [TSVECTOR, CHAR, array_of(TEXT)], TSVECTOR)
def weighted(text: str, letter: str, words: Array | None = None) -> str:
    vector, weight = read_vector(text), _weight(letter)
    chosen = vector.keys() & words.elements if words else vector
    return vector_text({**vector, **{it: dict.fromkeys(vector[it], weight) for it in chosen}})


@function("ts_filter", [TSVECTOR, array_of(CHAR)], TSVECTOR)
def filtered(vector: str, letters: Array) -> str:
    wanted = set(map(_weight, _present(letters, "weight")))
    kept = {
        lexeme: {position: weight for position, weight in places.items() if weight in wanted}
        for lexeme, places in read_vector(vector).items()
    }
    return vector_text({lexeme: places for lexeme, places in kept.items() if places})


@function("ts_delete", [TSVECTOR, TEXT], TSVECTOR, can_fail=False)
@function("ts_delete", [TSVECTOR, array_of(TEXT)], TSVECTOR, can_fail=False)
def without(vector: str, words: str | Array) -> str:
    unwanted = set(words.elements) if isinstance(words, Array) else {words}
    return vector_text({it: of for it, of in read_vector(vector).items() if it not in unwanted})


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


@operator("@>", [TSQUERY, TSQUERY], BOOL, can_fail=False)
def has_lexemes(outer: str, inner: str) -> bool:
    have, wanted = ({it.lexeme for it in terms(read_query(each))} for each in (outer, inner))
    return have >= wanted


@operator("<@", [TSQUERY, TSQUERY], BOOL, can_fail=False)
def is_among_lexemes(inner: str, outer: str) -> bool:
    return has_lexemes(outer, inner)


def _weights(array: Array) -> Weights:
    if len(array.lengths) != 1 or array.lengths[0] < len(WEIGHTS):
        problem = "is too short" if len(array.lengths) == 1 else "must be one-dimensional"
        raise SqlError(SqlState.ARRAY_SUBSCRIPT_ERROR, f"array of weight {problem}")
    given = zip(_present(array, "weight"), USUAL_WEIGHTS, strict=False)
    weights = [float32(own) if own >= 0 else usual for own, usual in given]
    if any(each > 1 for each in weights):
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, "weight out of range")
    return weights


def _ranked(measure: Callable[[Vector, Query, Weights, int], float], *arguments: Any) -> float:
    has_weights = isinstance(arguments[0], Array)
    weights = _weights(arguments[0]) if has_weights else USUAL_WEIGHTS
    text, written, normalization, *_ = *arguments[has_weights:], 0
    vector, query = read_vector(text), read_query(written)
    return measure(vector, query, weights, normalization) if vector and query else 0.0


for name, measure in {"ts_rank": rank, "ts_rank_cd": cover_density}.items():
    for first, last in product(([], [array_of(FLOAT4)]), ([], [INT4])):
        function(name, [*first, TSVECTOR, TSQUERY, *last], FLOAT4, can_fail=bool(first))(
            partial(_ranked, measure)
        )


def _headline(site: CallSite, *arguments: Any) -> str:
    has_configuration = site.argument_types[0].is_a(REGCONFIG)
    configuration = arguments[0] if has_configuration else _default(site)
    text, query, options, *_ = *arguments[has_configuration:], ""
    check = site.environment.check_cancelled
    return headline(configuration, text, read_query(query), read_options(options), check)


for first, last in product(([], [REGCONFIG]), ([], [TEXT])):
    volatility = Volatility.IMMUTABLE if first else Volatility.STABLE
    function(
        "ts_headline", [*first, TEXT, TSQUERY, *last], TEXT, contextual=True, volatility=volatility
    )(_headline)
