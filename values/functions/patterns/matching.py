"""The `~` operators, and the functions that find, replace and split by a regular expression."""

import dataclasses
import re
from collections.abc import Callable, Iterator
from itertools import islice

from ...columns import Chunk
from ...datum import Array, Datum
from ...errors import SqlError, SqlState
from ...kernels import compute
from ...locales import Alphabet
from ...regular import Expression, Flags, Spans, columns, compile_expression, with_options
from ...sizes import require_room
from ...types import BOOL, BPCHAR, INT4, NAME, TEXT, Type, array_of
from ..declare import CallSite, Declarator, function, operator, set_returning
from ..vectorize import Kernel
from . import searches
from .kernels import ascii_kernel

_NO_FLAGS = Flags()
_NUMBERS = ("start", "N", "endoption", "subexpr")


def _declare_operator(name: str, flags: Flags, *, wanted: bool) -> None:
    by_alphabet = {each: dataclasses.replace(flags, alphabet=each) for each in Alphabet}

    def matches(site: CallSite, text: str, pattern: str) -> bool:
        return (
            compile_expression(pattern, by_alphabet[site.alphabet]).occurs_in(
                text, site.environment
            )
            == wanted
        )

    def search(texts: Chunk, pattern: str) -> Chunk | None:
        found = columns.occurrences(compile_expression(pattern, flags), texts)
        return found if wanted or found is None else compute("invert", found)

    kernel = ascii_kernel(search, matches)
    compiled = searches.form(
        searches.OCCURS if wanted else searches.IS_ABSENT, options="i" * flags.ignore_case
    )
    for subject in (TEXT, NAME):
        operator(name, (subject, TEXT), BOOL, contextual=True, kernel=kernel, compiled=compiled)(
            matches
        )
    # A column of char(n) is held without the padding that the pattern must see.
    operator(name, (BPCHAR, TEXT), BOOL, contextual=True, compiled=compiled)(matches)


_declare_operator("~", _NO_FLAGS, wanted=True)
_declare_operator("!~", _NO_FLAGS, wanted=False)
_declare_operator("~*", Flags(ignore_case=True), wanted=True)
_declare_operator("!~*", Flags(ignore_case=True), wanted=False)


def _require(name: str, value: int, least: int, most: int | None = None) -> None:
    if value < least or (most is not None and value > most):
        message = f'invalid value for parameter "{name}": {value}'
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, message)


def _cut(text: str, span: tuple[int, int] | None) -> str | None:
    return span and text[span[0] : span[1]]


def _groups(text: str, spans: Spans) -> Array:
    return Array.of(tuple(_cut(text, span) for span in spans[1:] or spans))


def first_match(site: CallSite, text: str, pattern: str) -> str | None:
    """The first group, or the whole match if there are no groups."""
    spans = next(
        with_options(pattern, "", alphabet=site.alphabet).matches(text, site.environment), None
    )
    return None if spans is None else _cut(text, (spans[1:] or spans)[0])


def like(site: CallSite, text: str, pattern: str, options: str = "") -> bool:
    return with_options(pattern, options, "regexp_like", alphabet=site.alphabet).occurs_in(
        text, site.environment
    )


def match(site: CallSite, text: str, pattern: str, options: str = "") -> Array | None:
    found = with_options(pattern, options, "regexp_match", alphabet=site.alphabet).matches(
        text, site.environment
    )
    return next((_groups(text, spans) for spans in found), None)


def each_match(site: CallSite, text: str, pattern: str, options: str = "") -> Iterator[Array]:
    found = with_options(pattern, options, alphabet=site.alphabet).matches(text, site.environment)
    return (_groups(text, spans) for spans in islice(found, None if "g" in options else 1))


def count(site: CallSite, text: str, pattern: str, start: int = 1, options: str = "") -> int:
    _require("start", start, 1)
    expression = with_options(pattern, options, "regexp_count", alphabet=site.alphabet)
    return sum(1 for _ in expression.matches(text, site.environment, start - 1))


def _nth_span(
    site: CallSite, text: str, expression: Expression, start: int, nth: int, group: int
) -> tuple[int, int] | None:
    _require("start", start, 1)
    _require("n", nth, 1)
    _require("subexpr", group, 0)
    spans = next(islice(expression.matches(text, site.environment, start - 1), nth - 1, None), None)
    if spans is None or group > max(expression.group_count, 1):
        return None
    return spans[min(group, expression.group_count)]


def position(
    site: CallSite,
    text: str,
    pattern: str,
    start: int = 1,
    nth: int = 1,
    after: int = 0,
    options: str = "",
    group: int = 0,
) -> int:
    _require("endoption", after, 0, 1)
    span = _nth_span(
        site,
        text,
        with_options(pattern, options, "regexp_instr", alphabet=site.alphabet),
        start,
        nth,
        group,
    )
    return 0 if span is None else span[after] + 1


def extract(
    site: CallSite,
    text: str,
    pattern: str,
    start: int = 1,
    nth: int = 1,
    options: str = "",
    group: int = 0,
) -> str | None:
    expression = with_options(pattern, options, "regexp_substr", alphabet=site.alphabet)
    return _cut(text, _nth_span(site, text, expression, start, nth, group))


def replace(site: CallSite, text: str, pattern: str, replacement: str, options: str = "") -> str:
    return replace_nth(site, text, pattern, replacement, 1, 0 if "g" in options else 1, options)


def replace_nth(
    site: CallSite,
    text: str,
    pattern: str,
    replacement: str,
    start: int = 1,
    nth: int = 1,
    options: str = "",
) -> str:
    """An `nth` of 0 is every match."""
    _require("start", start, 1)
    _require("n", nth, 0)
    found = with_options(pattern, options, alphabet=site.alphabet).matches(
        text, site.environment, start - 1
    )
    pieces: list[str] = []
    done = size = 0
    for spans in islice(found, nth - 1, nth) if nth else found:
        begin, end = spans[0] or (0, 0)
        pieces += (text[done:begin], _expand(replacement, text, spans))
        done, size = end, size + len(pieces[-1])
        require_room(size)
    return "".join(pieces) + text[done:]


def _expand(replacement: str, text: str, spans: Spans) -> str:
    def meaning(reference: re.Match[str]) -> str:
        if reference[1] == "\\":
            return "\\"
        number = 0 if reference[1] == "&" else int(reference[1])
        return (_cut(text, spans[number]) if number < len(spans) else None) or ""

    return searches.REFERENCE.sub(meaning, replacement) if "\\" in replacement else replacement


def split(site: CallSite, text: str, pattern: str, options: str = "") -> Iterator[str]:
    """An empty match splits nothing at either end, nor right after another match."""
    done = 0
    for spans in with_options(pattern, options, "regexp_split", alphabet=site.alphabet).matches(
        text, site.environment
    ):
        begin, end = spans[0] or (0, 0)
        if begin < len(text) and end > done:
            yield text[done:begin]
            done = end
    yield text[done:]


def split_to_array(site: CallSite, text: str, pattern: str, options: str = "") -> Array:
    return Array.of(tuple(split(site, text, pattern, options)))


def _first_matches(texts: Chunk, pattern: str) -> Chunk | None:
    return columns.first_matches(compile_expression(pattern, _NO_FLAGS), texts)


def _likes(texts: Chunk, pattern: str, options: str = "") -> Chunk | None:
    return columns.occurrences(with_options(pattern, options, "regexp_like"), texts)


def _replacements(texts: Chunk, pattern: str, replacement: str, options: str = "") -> Chunk | None:
    expression = with_options(pattern, options)
    return columns.replacements(expression, texts, replacement, every="g" in options)


def _declare(
    kind: Declarator,
    name: str,
    result: Type,
    definition: Callable[..., Datum],
    parameters: str,
    search: Kernel | None = None,
    use: searches.MatchUse | None = None,
) -> None:
    """An overload for each number of parameters. Those after the bar may be left out."""
    required, optional = (part.split() for part in f"string pattern {parameters}".split("|"))
    for extra in range(len(optional) + 1):
        names = (*required, *optional[:extra])
        types = [INT4 if each in _NUMBERS else TEXT for each in names]
        kernel = search and ascii_kernel(search, definition)
        compiled = searches.form(use, names) if use else None
        kind(name, types, result, contextual=True, names=names, kernel=kernel, compiled=compiled)(
            definition
        )


_declare(function, "substring", TEXT, first_match, "|", _first_matches, searches.FIRST_GROUP)
_declare(function, "regexp_like", BOOL, like, "| flags", _likes, searches.OCCURS)
_declare(function, "regexp_match", array_of(TEXT), match, "| flags", use=searches.GROUPS)
_declare(
    set_returning, "regexp_matches", array_of(TEXT), each_match, "| flags", use=searches.EACH_GROUPS
)
_declare(function, "regexp_count", INT4, count, "| start flags", use=searches.COUNT)
_declare(
    function,
    "regexp_instr",
    INT4,
    position,
    "| start N endoption flags subexpr",
    use=searches.POSITION,
)
_declare(
    function, "regexp_substr", TEXT, extract, "| start N flags subexpr", use=searches.SUBSTRING
)
_declare(
    function,
    "regexp_replace",
    TEXT,
    replace,
    "replacement | flags",
    _replacements,
    searches.REPLACED,
)
_declare(function, "regexp_replace", TEXT, replace_nth, "replacement start | N flags")
_declare(
    function,
    "regexp_split_to_array",
    array_of(TEXT),
    split_to_array,
    "| flags",
    use=searches.FIELDS,
)
_declare(set_returning, "regexp_split_to_table", TEXT, split, "| flags", use=searches.EACH_FIELD)
