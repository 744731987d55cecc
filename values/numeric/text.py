"""Numeric's text form."""

import re
from decimal import Decimal

from ..integers import DIGITS, SPACES, WITH_RADIX, invalid_input
from ..types import NUMERIC
from .scale import MAX_SCALE, NAN, fit_numeric, normal, scale_of, too_large

_DECIMAL = re.compile(rf"[-+]?(?:{DIGITS}(?:\.(?:{DIGITS})?)?|\.{DIGITS})(?:[eE]([-+]?{DIGITS}))?")
_WITH_RADIX = re.compile(rf"[-+]?(?:{WITH_RADIX})")
_INFINITY = re.compile(r"[-+]?inf(?:inity)?", re.I | re.A)
_MAX_EXPONENT = 2**30 - 1


def parse_numeric(text: str, modifier: int = -1) -> Decimal:
    written = text.strip(SPACES)
    if match := _DECIMAL.fullmatch(written):
        if match[1] and Decimal(match[1]).copy_abs() > _MAX_EXPONENT:
            raise too_large()
        value = Decimal(written)
    elif _WITH_RADIX.fullmatch(written):
        value = Decimal(int(written, 0))
    elif _INFINITY.fullmatch(written):
        value = Decimal(written)
    elif written.lower() == "nan":
        return NAN
    else:
        raise invalid_input(NUMERIC, text)
    if modifier < 0 and scale_of(value) > MAX_SCALE:
        raise too_large()
    return fit_numeric(normal(value), modifier)


def render_numeric(value: Decimal) -> str:
    text = str(value)
    return format(value, "f") if "E" in text else text
