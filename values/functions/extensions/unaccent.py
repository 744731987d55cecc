"""unaccent: letters without their accents, by ICU's Latin-ASCII and Unicode's decompositions."""

import unicodedata
from functools import cache
from typing import Any

from ...errors import SqlError, SqlState
from ...libraries import icu
from ...types import TEXT
from ...volatility import Volatility
from ..declare import function

_LEFT_ALONE = """
A0 1E2-1E3 1FC-1FF 2B1 374-37E 3D3-3D4 1D2D 1D4B 1D51 1D9D-1D9E 1DA1-1DB9 1DBC-1DBD 1E9B 2000-200A
205F 2107 210F 2190-2194 2329-232A 3000 A7F8-AB5E 10783-107A3 107A8-107B2 1D6A4-1D6A5 1D6B9
1D6DC-1D6E1 1D6F3 1D716-1D71B 1D72D 1D750-1D755 1D767 1D78A-1D78F 1D7A1 1D7C4-1D7C9
"""
"""The code points that those two sources would change, and PostgreSQL's rules do not."""
_SPECIAL = {0x401: "\u0415", 0x451: "\u0435", 0x2103: "°C", 0x2109: "°F", 0x210C: "H"}
_MARKS = (*range(0x300, 0x363), *range(0x20DD, 0x20E1), *range(0x20E2, 0x20E5))


@cache
def _latin_to_ascii() -> Any:
    return icu().Transliterator.createInstance("Latin-ASCII")


def _is_plain(letter: str) -> bool:
    is_greek = 0x391 <= ord(letter) <= 0x3A9 or 0x3B1 <= ord(letter) <= 0x3C9
    return is_greek or (letter.isascii() and letter.isalpha())


def _derived(character: str) -> str:
    if (spelled := _latin_to_ascii().transliterate(character)) and spelled.isascii():
        return spelled
    codes = unicodedata.decomposition(character).split()
    parts = [chr(int(each, 16)) for each in codes if each[0] != "<"]
    if parts[1:] and unicodedata.category(parts[1])[0] == "M":
        parts = parts[:1]
    letters = "".join(each if _is_plain(each) else _derived(each) for each in parts)
    is_letter = character.isalpha() and letters and all(map(_is_plain, letters))
    return letters if is_letter else character


class _Rules(dict[int, str]):
    """A table for `str.translate` that is filled as characters are met."""

    def __missing__(self, code: int) -> str:
        spans = ([int(end, 16) for end in each.split("-")] for each in _LEFT_ALONE.split())
        is_kept = any(span[0] <= code <= span[-1] for span in spans)
        return self.setdefault(code, chr(code) if is_kept else _derived(chr(code)))


_RULES = _Rules(_SPECIAL | dict.fromkeys(_MARKS, ""))


@function.of("unaccent")("unaccent", [TEXT], TEXT, can_fail=False, volatility=Volatility.STABLE)
def unaccent(text: str) -> str:
    return text.translate(_RULES)


@function.of("unaccent")("unaccent", [TEXT, TEXT], TEXT, volatility=Volatility.STABLE)
def unaccent_by(dictionary: str, text: str) -> str:
    """The extension's own dictionary is the only one, whichever schema it is in."""
    if dictionary.rpartition(".")[2].lower() not in ("unaccent", '"unaccent"'):
        message = f'text search dictionary "{dictionary}" does not exist'
        raise SqlError(SqlState.UNDEFINED_OBJECT, message)
    return unaccent(text)
