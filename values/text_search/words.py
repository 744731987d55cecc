"""From a text to its lexemes, as PostgreSQL's default parser and its dictionaries have them.

That parser is a large automaton. This one knows its words, numbers, addresses and simple paths, and
refuses a run of characters that is none of those.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import regex

from ..errors import SqlError, SqlState, unsupported
from ..letter_case import folded
from ..libraries import stemmers
from .vectors import LONGEST_LEXEME

SIMPLE, ENGLISH = 3748, 13283
CONFIGURATIONS = {SIMPLE: "simple", ENGLISH: "english"}
_UNBUILT = """
arabic armenian basque catalan danish dutch estonian finnish french german greek hindi hungarian
indonesian irish italian lithuanian nepali norwegian portuguese romanian russian serbian spanish
swedish tamil turkish yiddish
"""
_STOP_WORDS = """
a about above after again against all am an and any are as at be because been before being below
between both but by can did do does doing don down during each few for from further had has have
having he her here hers herself him himself his how i if in into is it its itself just me more most
my myself no nor not now of off on once only or other our ours ourselves out over own s same she
should so some such t than that the their theirs them themselves then there these they this those
through to too under until up very was we were what when where which while who whom why will with
you your yours yourself yourselves
"""
_STOPPED = frozenset(_STOP_WORDS.split())
_LONGEST_STEMMED = 1000

_regex: Any = regex
_LETTER, _ALNUM = r"\p{Alphabetic}", r"[\p{Alphabetic}\p{Mn}0-9]"
_PART = rf"[0-9]*+{_LETTER}{_ALNUM}*+"
_LABEL = r"[a-zA-Z][a-zA-Z0-9]*+(?:[-_][a-zA-Z0-9]++)*+"
_HOST = rf"(?:{_LABEL}\.)+[a-zA-Z]{{2,}}+"
_MARKUP = (
    r"""</?[a-zA-Z][a-zA-Z0-9]*(?:\s(?:[\w\s=/:.%#?&-]|"[^"\\]*"|'[^'\\]*')*+|/)?>"""
    r"|&(?:[a-zA-Z][a-zA-Z0-9]*|#[0-9]+|#[xX][0-9a-fA-F]+);"
)
_RUN = _regex.compile(
    rf"{_MARKUP}"
    rf"|(?:[a-zA-Z]+://|(?={_HOST}/))(?P<url>(?P<host>{_HOST})(?P<path>/[!#-;=?-\[\]_a-z~]++)?)(?![\w.:@-]\w|\w)"
    rf"|(?P<run>(?:{_ALNUM}|[-+._@/~]|:(?=//)|(?<=\.[a-zA-Z]{{2,}}):(?=[0-9])"
    rf"|(?!{_MARKUP})(?:<(?=[!?/\w:][^>]*>)|&(?=[\w:.-]+;)))+)"
)
_WHOLE = _regex.compile(
    rf"(?:{_LABEL}(?:\.{_LABEL})*@)?{_HOST}|[-+]?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
    r"|[0-9]+(?:\.[0-9]+){2,}|[a-zA-Z0-9]+(?:/[a-zA-Z0-9]+)+|[a-zA-Z]+(?:\.[a-zA-Z])+"
)
_DOUBLED = _regex.compile(r"([aeo]([bdfgmnprt])\2)(?:ed|ing)(?:ly|s)?")
"""PostgreSQL's stemmer differs from the library's in one rule: "added" gives "add", not "ad"."""
_PLAIN = _regex.compile(rf"(?:{_ALNUM}|[-+_])*")
_EXPONENT = _regex.compile(r"(?<!\p{Alphabetic}[0-9]*)[0-9][eE][-+]?[0-9]|-[0-9]+\p{Alphabetic}")
_WORD = _regex.compile(rf"{_PART}(?:-{_PART})*|[-+]?[0-9]+")


def configuration_named(name: str) -> int:
    bare = name.strip().lower().removeprefix("pg_catalog.")
    if found := next((oid for oid, each in CONFIGURATIONS.items() if each == bare), None):
        return found
    if bare in _UNBUILT.split():
        raise unsupported(f'the text search configuration "{bare}"')
    raise SqlError(SqlState.UNDEFINED_OBJECT, f'text search configuration "{name}" does not exist')


def lexemes(configuration: int, text: str) -> list[str]:
    """One for each position. That of a stop word is empty."""
    tokens = (it for it in _tokens(text) if len(it.encode()) <= LONGEST_LEXEME)
    return list(map(_english if configuration == ENGLISH else folded, tokens))


def _tokens(text: str) -> Iterator[str]:
    for found in _RUN.finditer(text):
        if found["url"]:
            yield from found.group("url", "host", "path") if found["path"] else [found["host"]]
        elif found["run"] == ".." or "._" in (found["run"] or ""):
            raise _unknown(found["run"])
        elif found["run"]:
            for run in found["run"].rstrip(".-+_/@").split("..."):
                yield from _in_run(run)


def _in_run(run: str) -> Iterator[str]:
    if _WHOLE.fullmatch(run):
        yield run
    elif _PLAIN.fullmatch(bare := run.removeprefix("@")) and not _EXPONENT.search(bare):
        last_end = -1
        for found in _WORD.finditer(bare):
            word: str = found[0]
            parts = word.split("-") if "-" in word[1:] else []
            # A hyphenated word takes the hyphen after it along.
            yield word.removeprefix("-") if found.start() == last_end else word
            yield from parts
            last_end = found.end() if parts else -1
    else:
        raise _unknown(run)


def _unknown(run: str) -> SqlError:
    return unsupported(f'splitting "{run}" into words for text search')


@lru_cache(maxsize=65536)
def _english(token: str) -> str:
    word = folded(token)
    if (
        not _regex.fullmatch(rf"[{_LETTER}\p{{Mn}}-]+", word)
        or len(word.encode()) > _LONGEST_STEMMED
    ):
        return word
    if short := _DOUBLED.fullmatch(word):
        return short[1]
    return "" if word in _STOPPED else stemmers().Stemmer("english", 0).stemWord(word)
