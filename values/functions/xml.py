"""Checking xml, and making it from text."""

from functools import partial
from xml.sax.saxutils import escape

from .. import xml
from ..errors import SqlError, SqlState
from ..types import BOOL, TEXT, XML
from ..volatility import Volatility
from .declare import CallSite, function

for name in ("document", "content"):
    function(f"xml_is_well_formed_{name}", [TEXT], BOOL, can_fail=False)(
        partial(xml.is_well_formed, is_document=name == "document")
    )


@function("xml_is_well_formed", [TEXT], BOOL, volatility=Volatility.STABLE, contextual=True)
def is_well_formed(site: CallSite, text: str) -> bool:
    is_document = site.environment.settings["xmloption"] == "document"
    return xml.is_well_formed(text, is_document=is_document)


@function("xmlparse", [TEXT, TEXT], XML)
def parsed(kind: str, text: str) -> str:
    xml.check(text, is_document=kind == "document")
    return text


@function("xmlserialize", [TEXT, XML], TEXT)
def serialized(kind: str, text: str) -> str:
    if kind == "document" and not xml.is_well_formed(text, is_document=True):
        raise SqlError(SqlState.NOT_AN_XML_DOCUMENT, "not an XML document")
    return text


@function("xmlcomment", [TEXT], XML)
def comment(text: str) -> str:
    if "--" in text or text.endswith("-"):
        raise SqlError(SqlState.INVALID_XML_COMMENT, "invalid XML comment")
    return f"<!--{text}-->"


@function("xmltext", [TEXT], XML, can_fail=False)
def text_node(text: str) -> str:
    return escape(text, {'"': "&quot;", "\r": "&#13;"})
