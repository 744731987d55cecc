"""Settings that hold a list of names, such as `search_path`."""

import re
import string
from functools import lru_cache

_NAME = re.compile(r'\s*(?:"((?:[^"]|"")*)"|([^\s,"][^\s,]*))\s*(,|\Z)')
_FOLD = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


@lru_cache(maxsize=256)
def split_names(text: str) -> tuple[str, ...] | None:
    """The names, folded unless they are quoted; None if `text` is no list."""
    if not text.strip():
        return ()
    names: list[str] = []
    offset = 0
    while found := _NAME.match(text, offset):
        quoted, plain, comma = found.groups()
        names.append(plain.translate(_FOLD) if plain else quoted.replace('""', '"'))
        if not comma:
            return tuple(names)
        offset = found.end()
    return None
