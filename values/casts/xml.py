"""Casts of xml. As a string it keeps the declaration that its text form leaves out."""

from ..codecs import codec
from ..types import BPCHAR, TEXT, VARCHAR, XML
from ..volatility import Volatility
from .declare import CastContext, CastSite, cast, unchanged


def _parsed(site: CastSite, text: str) -> str:
    return codec(XML, site.environment).parse(text)


for each in (TEXT, VARCHAR, BPCHAR):
    cast(XML, each, CastContext.ASSIGNMENT, can_fail=False)(unchanged)
    cast(each, XML, CastContext.EXPLICIT, volatility=Volatility.STABLE, contextual=True)(_parsed)
