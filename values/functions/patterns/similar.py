"""SIMILAR TO, which is rewritten as a regular expression."""

from functools import lru_cache

from ...errors import SqlError, SqlState
from ...types import TEXT
from ..declare import CallSite, function
from .matching import first_match

_REWRITTEN = {"%": ".*", "_": ".", "(": "(?:", **{each: f"\\{each}" for each in "\\.^$"}}

# The part before the wanted one takes as little as it can, and that one as much.
_SEPARATORS = ("){1,1}?(", "){1,1}(?:")


@function("similar_to_escape", (TEXT,), TEXT)
@function("similar_to_escape", (TEXT, TEXT), TEXT)
@lru_cache(maxsize=256)
def as_regular_expression(pattern: str, escape: str = "\\") -> str:
    if len(escape) > 1:
        hint = "Escape string must be empty or one character."
        raise SqlError(SqlState.INVALID_ESCAPE_SEQUENCE, "invalid escape string", hint=hint)
    pieces: list[str] = []
    separators, characters = iter(_SEPARATORS), iter(pattern)
    depth, in_bracket = 0, ""
    for character in characters:
        if character == escape:
            escaped = next(characters, "")
            if escaped == '"' and not depth:
                pieces.append(next(separators, None) or _too_many_separators())
            elif escaped:
                pieces.append(f"\\{escaped}")
            in_bracket += character
        elif depth:
            pieces.append("\\\\" if character == "\\" else character)
            closes = character == "]" and in_bracket not in ("", "^")
            depth += (character == "[") - closes
            in_bracket += character
        else:
            pieces.append(_REWRITTEN.get(character, character))
            depth, in_bracket = int(character == "["), ""
    return f"^(?:{''.join(pieces)})$"


@function("substring", (TEXT, TEXT, TEXT), TEXT, contextual=True)
def similar_part(site: CallSite, text: str, pattern: str, escape: str) -> str | None:
    return first_match(site, text, as_regular_expression(pattern, escape))


def _too_many_separators() -> str:
    message = "SQL regular expression may not contain more than two escape-double-quote separators"
    raise SqlError(SqlState.INVALID_USE_OF_ESCAPE_CHARACTER, message)
