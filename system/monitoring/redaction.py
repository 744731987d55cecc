"""Taking the passwords out of SQL that will be logged or shown.

It has a scanner of its own, because a mistyped statement holds a password as much as a sound one.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

_HIDDEN = "'********'"
_SECRET_NAME = re.compile(r"pas++_?w(?:o?r?d|rod)|pwd|secret|identified", re.IGNORECASE)
_SIGN = re.compile(rf"{_SECRET_NAME.pattern}|://", re.IGNORECASE)
_CREDENTIAL = re.compile(
    rf"""(?:{_SECRET_NAME.pattern})\w{{,32}}+"?\s*+[=:]\s*+
        (?P<value>'(?:[^'\\]++|\\.)*+'?|"[^"]*+"?|\S++)
    |://[^:/@\s]*+:(?P<in_url>[^/\s]*)@""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
"""As a connection string, a URL or a JSON document holds one."""
_PAIR = re.compile(r"(?<!\S)[^\s=:]*+[=:]\S++")
_TOKEN = re.compile(
    r"""\s++|--[^\n\r]*+|(?P<comment>/\*)
    |(?P<string>[eE]'(?:[^'\\]++|''|\\.?)*+'?|(?:[uU]&|[nN])?'(?:[^']++|'')*+'?
        |(?P<tag>\$(?:[^\W\d]\w*+)?\$).*?(?:(?P=tag)|\Z))
    |(?P<other>"(?:[^"]++|"")*+"?|[\w$]++|.)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_ROLE_COMMAND = re.compile(r"\b(?:create|alter)\s++(?:role|user|group)\b", re.IGNORECASE)
_ROLE_FLAG = "(?:no)?(?:superuser|createdb|createrole|inherit|login|replication|bypassrls)"
_NEXT_OPTION = re.compile(f"{_ROLE_FLAG}|connection|valid|in|role|user|admin")
_ROLE_WORD = re.compile(rf"{_ROLE_FLAG}|with|encrypted|password|null|connection|valid")
_BEFORE_ARGUMENT = frozenset({"until", "limit", "sysid", "-"})
_BEFORE_NAMES = re.compile("in|role|group|user|admin|add|drop|rename|reset")
_ASSIGNING = frozenset({"=", ">", ":", ",", "to", "by"})


def redacted(sql: str) -> str:
    """`sql`, with a mask in place of each password."""
    if not (_SIGN.search(sql) or _ROLE_COMMAND.search(sql)):
        return sql
    parts: list[str] = []
    done = 0
    for start, end in sorted(span for each in _statements(sql) for span in _secrets(each)):
        if start >= done:
            parts += (_outside_strings(sql[done:start]), _HIDDEN)
        done = max(done, end)
    return "".join((*parts, _outside_strings(sql[done:])))


def without_credentials(text: str) -> str:
    """Text that is not SQL, such as a message that quotes a connection string."""

    def masked(found: re.Match[str]) -> str:
        start, end = found.span(found.lastgroup or 0)
        return f"{text[found.start() : start]}********{text[end : found.end()]}"

    return _CREDENTIAL.sub(masked, text)


def names_a_secret(sql: str) -> bool:
    """If so, the values of its parameters may be passwords."""
    return _SECRET_NAME.search(sql) is not None


def _outside_strings(sql: str) -> str:
    """A connection string may be in a comment, or be pasted where SQL was due."""
    return _PAIR.sub(lambda it: without_credentials(it[0]), sql)


def _secrets(tokens: Sequence[re.Match[str]]) -> Iterator[tuple[int, int]]:
    """The start and the end of each secret in one statement."""
    if _ROLE_COMMAND.fullmatch(" ".join(each[0] for each in tokens[:2])):
        yield from _stray_role_options(tokens[3:])
    is_expected = False
    for token in tokens:
        text, is_string = token[0], token["string"] is not None
        is_named = names_a_secret(text)
        holds_one = _CREDENTIAL.search(text) or (is_named and _ROLE_COMMAND.search(text))
        if (is_string and is_expected) or holds_one:
            is_expected = False
            yield token.span()
        elif text.lower() not in _ASSIGNING:
            is_expected = is_named


def _stray_role_options(tokens: Sequence[re.Match[str]]) -> Iterator[tuple[int, int]]:
    """All that is no option of a role, as it may be a password after a mistyped keyword."""
    secret: tuple[int, int] | None = None
    previous, takes_names = "", False
    for token in tokens:
        word = token[0].lower()
        if secret and token.start() > secret[1] and _NEXT_OPTION.fullmatch(word):
            yield secret
            secret = None
        if secret:
            secret = (secret[0], token.end())
        elif previous == "password" and word != "null":
            secret = token.span()
        elif word == "set":
            return
        elif _BEFORE_NAMES.fullmatch(word):
            takes_names = True
        elif not (
            _ROLE_WORD.fullmatch(word)
            or _BEFORE_ARGUMENT & {previous, word}
            or (takes_names and not token["string"] and not names_a_secret(word))
        ):
            secret = token.span()
        previous = word
    if secret:
        yield secret


def _statements(sql: str) -> Iterator[Sequence[re.Match[str]]]:
    runs = groupby(_tokens(sql), lambda it: it[0] == ";")
    return (list(tokens) for is_end, tokens in runs if not is_end)


def _tokens(sql: str) -> Iterator[re.Match[str]]:
    position = 0
    while token := _TOKEN.match(sql, position):
        position = _after_comment(sql, token.end()) if token["comment"] else token.end()
        if token["string"] or token["other"]:
            yield token


def _after_comment(sql: str, position: int) -> int:
    depth = 1
    for mark in _COMMENT_MARK.finditer(sql, position):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return len(sql)
