"""XML text: whether it is well formed, and its declaration."""

import re
from xml.parsers import expat

from .errors import SqlError, SqlState

_SPACE = r"[ \t\r\n]"
_EQUALS = rf"{_SPACE}*={_SPACE}*"
_DECLARATION = re.compile(
    rf"""<\?xml{_SPACE}+version{_EQUALS}(['"])(?P<version>[^'"]*)\1
    (?:{_SPACE}+encoding{_EQUALS}(['"])[^'"]*\3)?
    (?:{_SPACE}+standalone{_EQUALS}(['"])(?P<standalone>yes|no)\4)?{_SPACE}*\?>""",
    re.VERBOSE,
)
_DOCTYPE = re.compile(rf"(?:{_SPACE}++|(?><!--.*?-->|<\?.*?\?>))*+<!DOCTYPE", re.DOTALL)


def check(text: str, *, is_document: bool) -> None:
    """Content may have any number of elements, and text around them. Nothing is fetched."""
    declaration = _DECLARATION.match(text)
    body = text[declaration.end() :] if declaration else text
    is_whole = is_document or _DOCTYPE.match(body)
    try:
        expat.ParserCreate("utf-8").Parse((text if is_whole else f"<_>{body}</_>").encode(), True)
    except expat.ExpatError as error:
        state = SqlState.INVALID_XML_DOCUMENT if is_document else SqlState.INVALID_XML_CONTENT
        message = f"invalid XML {'document' if is_document else 'content'}"
        detail = f"line {error.lineno}: {expat.ErrorString(error.code)}"
        raise SqlError(state, message, detail=detail) from None


def is_well_formed(text: str, *, is_document: bool) -> bool:
    try:
        check(text, is_document=is_document)
    except SqlError:
        return False
    return True


def printed(text: str) -> str:
    """The declaration loses its encoding, and is left out if it then says nothing."""
    found = _DECLARATION.match(text)
    body = text[found.end() :] if found else text
    if found and (found["version"] != "1.0" or found["standalone"]):
        standalone = f' standalone="{found["standalone"]}"' if found["standalone"] else ""
        return f'<?xml version="{found["version"]}"{standalone}?>{body}'
    return body.removeprefix("\n")
