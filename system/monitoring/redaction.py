"""Taking the passwords out of SQL that will be logged or shown.

It has a scanner of its own, because a mistyped statement holds a password as much as a sound one.
"""

import re
from collections.abc import Iterator

_HIDDEN = "'********'"
_MENTION = re.compile("password|identified", re.IGNORECASE)
_TOKEN = re.compile(
    r"""\s++|--[^\n\r]*+|(?P<comment>/\*)
    |(?P<string>[eE]'(?:[^'\\]++|''|\\.?)*+'?|(?:[uU]&|[nN])?'(?:[^']++|'')*+'?
        |(?P<tag>\$(?:[^\W\d]\w*+)?\$).*?(?:(?P=tag)|\Z))
    |(?P<other>"(?:[^"]++|"")*+"?|[\w$]++|.)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_ROLE_WORDS = frozenset({"role", "user", "group"})
_ROLE_COMMAND = re.compile(r"\b(?:create|alter)\s++(?:role|user|group)\b", re.IGNORECASE)
_NEXT_OPTION = re.compile(
    "(?:no)?(?:superuser|createdb|createrole|inherit|login|replication|bypassrls)"
    "|connection|valid|in|role|user|admin"
)


def redacted(sql: str) -> str:
    """`sql`, with a mask in place of each password."""
    if not _MENTION.search(sql):
        return sql
    parts: list[str] = []
    done = 0
    for start, end in _secrets(sql):
        parts += (sql[done:start], _HIDDEN)
        done = end
    return "".join((*parts, sql[done:]))


def _secrets(sql: str) -> Iterator[tuple[int, int]]:
    """Where each begins and ends. It runs from its keyword to the next option of a role."""
    count, about_role, expected = 0, False, False
    secret: tuple[int, int] | None = None
    for token in _tokens(sql):
        word, is_string = token[0].lower(), token["string"] is not None
        if secret and (word == ";" or (token.start() > secret[1] and _NEXT_OPTION.fullmatch(word))):
            yield secret
            secret = None
        if secret:
            secret = (secret[0], token.end())
        elif expected and (is_string or (about_role and word not in (";", "null", "password"))):
            secret = token.span()
        elif is_string and _MENTION.search(word) and _ROLE_COMMAND.search(word):
            yield token.span()  # The body of a DO block, for one.
        count = 0 if word == ";" else count + 1
        about_role = word in _ROLE_WORDS if count <= 2 else about_role
        expected = word in ("password", "identified")
    if secret:
        yield secret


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
