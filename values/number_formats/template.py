"""Reading a number's template, such as `FM9,990.00PR`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ..errors import SqlError, SqlState

DIGIT_PLACES = ("9", "0", ".")

_KEYWORDS = "EEEE|FM|MI|PL|PR|RN|SG|SP|TH|[BCDGLSV]"
_PIECE = re.compile(
    rf'([90.,]|{_KEYWORDS}|{_KEYWORDS.lower()})|"((?:[^"\\]|\\.?)*)"?|\\(")|(.)', re.S
)
_ESCAPE = re.compile(r"\\(.)", re.S)
# In the C locale, the locale's point and separator are the plain ones.
_SYNONYMS = {"D": ".", "G": ","}

_MAY_NOT_FOLLOW = {
    "9": {"PR"},
    "0": {"PR"},
    ".": {".", "V"},
    "V": {"."},
    "S": {"S", "MI", "PL", "SG", "PR"},
    "MI": {"S"},
    "PL": {"S"},
    "SG": {"S"},
    "PR": {"S", "MI", "PL", "SG"},
    "RN": {"RN"},
    "EEEE": {"FM", "S", "MI", "PL", "SG", "PR", "RN", "V"},
}
_NOT_WITH_ROMAN = {"0", ".", "V", "S", "MI", "PL", "SG", "PR", "EEEE"}


class TemplatePart(NamedTuple):
    keyword: str | None
    """In upper case, or None for a character that stands for itself."""
    written: str


@dataclass(frozen=True, slots=True)
class Template:
    pieces: tuple[TemplatePart, ...]
    keywords: frozenset[str]
    before: int
    """The digits before the point or the `V`."""
    after: int
    shift: int
    """The digits after `V`, by which the point moves."""
    first_zero: int | None
    """The place, counted from 0, from which leading zeros are written."""
    zeros_end: int
    """The number of places up to the last `0`."""
    sign_place: int | None
    """How many digits precede the `S`, if there is one before the point."""

    def has(self, *keywords: str) -> bool:
        return not self.keywords.isdisjoint(keywords)


@lru_cache(maxsize=256)
def read_template(text: str) -> Template:
    pieces = tuple(_pieces(text))
    keywords = [each.keyword for each in pieces if each.keyword]
    _check(keywords)
    places = "".join(each for each in keywords if each in (*DIGIT_PLACES, "V"))
    unshifted, _, shifted = places.partition("V")
    # A 0 after V counts among the digits before it.
    whole, _, fraction = (unshifted + "0" * shifted.count("0")).partition(".")
    ahead_of_sign = keywords[: keywords.index("S")] if "S" in keywords else ["."]
    return Template(
        pieces,
        frozenset(keywords),
        before=len(whole),
        after=len(fraction),
        shift=shifted.count("9"),
        first_zero=whole.index("0") if "0" in whole else None,
        zeros_end=(whole + fraction).rfind("0") + 1,
        sign_place=None if "." in ahead_of_sign else _count_before(ahead_of_sign),
    )


def _count_before(keywords: list[str]) -> int:
    unshifted = keywords[: keywords.index("V")] if "V" in keywords else keywords
    return unshifted.count("9") + keywords.count("0")


def _pieces(text: str) -> Iterator[TemplatePart]:
    for match in _PIECE.finditer(text):
        keyword, quoted, escaped, plain = match.groups()
        if keyword:
            yield TemplatePart(_SYNONYMS.get(keyword.upper(), keyword.upper()), keyword)
        else:
            literal = escaped or plain or _ESCAPE.sub(r"\1", quoted)
            yield from (TemplatePart(None, character) for character in literal)


def _check(keywords: Sequence[str]) -> None:
    seen: set[str] = set()
    for keyword in keywords:
        if "EEEE" in seen:
            raise _invalid('"EEEE" must be the last pattern used')
        if clashes := _MAY_NOT_FOLLOW.get(keyword, set()) & seen:
            raise _invalid(f'cannot use "{keyword}" after "{min(clashes)}"')
        seen.add(keyword)
    if "RN" in seen and seen & _NOT_WITH_ROMAN:
        raise _invalid('"RN" is incompatible with other formats')


def _invalid(message: str) -> SqlError:
    return SqlError(SqlState.SYNTAX_ERROR, message)
