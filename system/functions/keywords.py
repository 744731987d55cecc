"""The list of SQL's keywords."""

from collections.abc import Iterator

from ...values import keywords
from ...values.functions.declare import set_returning
from ...values.types import BOOL, CHAR, RECORD, TEXT, Field
from ...values.volatility import Volatility

_CATEGORIES = (
    ("R", "reserved", keywords.RESERVED),
    ("T", "reserved (can be function or type name)", keywords.FUNCTION_NAMES),
    ("C", "unreserved (cannot be function or type name)", keywords.COLUMN_NAMES),
    ("U", "unreserved", keywords.UNRESERVED),
)
_KEYWORD_COLUMNS = (
    Field("word", TEXT),
    Field("catcode", CHAR),
    Field("barelabel", BOOL),
    Field("catdesc", TEXT),
    Field("baredesc", TEXT),
)


@set_returning(
    "pg_get_keywords", (), RECORD, columns=_KEYWORD_COLUMNS, volatility=Volatility.STABLE
)
def all_keywords() -> Iterator[tuple[str, str, bool, str, str]]:
    listed = ((word, code, meaning) for code, meaning, words in _CATEGORIES for word in words)
    for word, code, meaning in sorted(listed):
        bare = word not in keywords.NEED_AS
        yield word, code, bare, meaning, "can be bare label" if bare else "requires AS"
