"""Cuts a template into its fields and the characters between them."""

import re
from dataclasses import dataclass
from functools import lru_cache

_KEYWORDS = """
    A.D. A.M. AD AM B.C. BC CC DAY DDD DD DY D FF1 FF2 FF3 FF4 FF5 FF6 FX HH24 HH12 HH IDDD ID IW
    IYYY IYY IY I J MI MM MONTH MON MS OF P.M. PM Q RM SSSSS SSSS SS TZH TZM TZ US WW W Y,YYY YYYY
    YYY YY Y
"""
_SPELLINGS = [*_KEYWORDS.split(), *_KEYWORDS.lower().split(), "Day", "Dy", "Month", "Mon"]
_FIELD = "|".join(map(re.escape, sorted(_SPELLINGS, key=len, reverse=True)))
_PIECE = re.compile(
    rf"(?P<prefix>FM|fm|TM|tm)?(?:(?P<field>{_FIELD})(?P<suffix>TH|th|SP)?"
    r'|"(?P<quoted>(?:\\.|[^"])*)"?|(?P<plain>\\"|.)|\Z)',
    re.DOTALL,
)

_SYNONYMS = {
    "A.D.": "B.C.",
    "AD": "BC",
    "A.M.": "P.M.",
    "AM": "PM",
    "HH": "HH12",
    "SSSSS": "SSSS",
}

ROMAN_MONTHS = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII")


@dataclass(frozen=True, slots=True)
class TemplateField:
    spelling: str
    name: str
    """In capitals, and the same for all keywords of one meaning."""
    unpadded: bool
    """It has the prefix FM, or for a name TM, which asks for the locale's."""
    ordinal: str | None
    """The suffix TH, in the case in which it was written."""


@dataclass(frozen=True, slots=True)
class TemplateText:
    character: str
    quoted: bool = False


@lru_cache(maxsize=256)
def read_template(template: str) -> tuple[TemplateField | TemplateText, ...]:
    pieces: list[TemplateField | TemplateText] = []
    for found in _PIECE.finditer(template):
        if spelling := found["field"]:
            name, prefix = spelling.upper(), (found["prefix"] or "").upper()
            unpadded = prefix == "FM" or (prefix == "TM" and name in ("MONTH", "DAY"))
            ordinal = None if found["suffix"] == "SP" else found["suffix"]
            pieces.append(TemplateField(spelling, _SYNONYMS.get(name, name), unpadded, ordinal))
        elif found["plain"]:
            pieces.append(TemplateText(found["plain"][-1]))
        else:
            text = re.sub(r"\\(.)", r"\1", found["quoted"] or "", flags=re.DOTALL)
            pieces += (TemplateText(character, quoted=True) for character in text)
    return tuple(pieces)
