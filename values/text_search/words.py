"""From tokens to lexemes, as PostgreSQL's dictionaries have them."""

import re
from functools import lru_cache

from ..errors import SqlError, SqlState, unsupported
from ..letter_case import folded
from ..libraries import english_stemmer
from .tokens import Token, TokenKind, tokens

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
_LONGEST_KNOWN = 24

_DOUBLED = re.compile(r"([aeo]([bdfgmnprt])\2)(?:ed|ing)(?:ly|s)?")
"""PostgreSQL's stemmer differs from the library's in one rule: "added" gives "add", not "ad"."""
_DIGIT = re.compile("[0-9]")


def configuration_named(name: str) -> int:
    bare = name.strip().lower().removeprefix("pg_catalog.")
    if found := next((oid for oid, each in CONFIGURATIONS.items() if each == bare), None):
        return found
    if bare in _UNBUILT.split():
        raise unsupported(f'the text search configuration "{bare}"')
    raise SqlError(SqlState.UNDEFINED_OBJECT, f'text search configuration "{name}" does not exist')


def lexemes(configuration: int, text: str) -> list[str]:
    """A lexeme for each position. A stop word's is empty."""
    if "<" in text:  # Only a tag, which may hide what follows it, holds a space.
        return list(_lexemes(configuration, text))
    first, *others = text.split(" ")
    # What starts a path at the start of the text is a blank after a space.
    words = (first, *map(" ".__add__, others))
    return [
        each
        for word in words
        for each in (_known if len(word) <= _LONGEST_KNOWN else _lexemes)(configuration, word)
    ]


def _lexemes(configuration: int, text: str) -> tuple[str, ...]:
    found = (lexeme_of(configuration, each) for each in tokens(text))
    return tuple(each for each in found if each is not None)


_known = lru_cache(maxsize=32768)(_lexemes)


def lexeme_of(configuration: int, token: Token) -> str | None:
    """None if the token takes no position."""
    if token.kind in (TokenKind.BLANK, TokenKind.TAG, TokenKind.SIGN):
        return None
    is_word = token.kind in (TokenKind.WORD, TokenKind.COMPOUND) and not _DIGIT.search(token.text)
    return _english(token.text) if is_word and configuration == ENGLISH else folded(token.text)


@lru_cache(maxsize=65536)
def _english(token: str) -> str:
    word = folded(token)
    if len(token.encode()) > _LONGEST_STEMMED:
        return word
    if short := _DOUBLED.fullmatch(word):
        return short[1]
    return "" if word in _STOPPED else english_stemmer().stemWord(word)
