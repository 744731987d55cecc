"""The casts to and from strings that do more, or apply sooner, than printing and reading."""

from ..codecs import codec
from ..codecs.strings import char_of_byte, clip_name
from ..integers import checked, wrapped
from ..types import BOOL, BPCHAR, CHAR, INT4, NAME, PG_NODE_TREE, REGCLASS, TEXT, VARCHAR
from ..volatility import Volatility
from .declare import CastContext, CastSite, cast, unchanged

IMPLICIT, ASSIGNMENT, EXPLICIT = CastContext

for source, target in ((TEXT, VARCHAR), (VARCHAR, TEXT), (NAME, TEXT), (PG_NODE_TREE, TEXT)):
    cast(source, target, IMPLICIT, can_fail=False, lossless=True)(unchanged)
cast(NAME, VARCHAR, ASSIGNMENT, can_fail=False, lossless=True)(unchanged)
cast(NAME, BPCHAR, ASSIGNMENT, can_fail=False)(unchanged)


@cast(BPCHAR, TEXT, IMPLICIT, can_fail=False, lossless=True)
@cast(BPCHAR, VARCHAR, IMPLICIT, can_fail=False, lossless=True)
def without_padding(value: str) -> str:
    return value.rstrip(" ")


@cast(BPCHAR, NAME, IMPLICIT, can_fail=False)
def padded_to_name(value: str) -> str:
    return clip_name(value).rstrip(" ")


def _look_up_relation(site: CastSite, value: str) -> int:
    return site.environment.object_oid(REGCLASS, value)


for source in (TEXT, VARCHAR):
    cast(source, BPCHAR, IMPLICIT, can_fail=False)(unchanged)
    cast(source, NAME, IMPLICIT, can_fail=False)(clip_name)
    cast(source, REGCLASS, IMPLICIT, volatility=Volatility.STABLE, contextual=True)(
        _look_up_relation
    )


def _boolean_to_string(value: bool) -> str:
    return "true" if value else "false"


def _byte_to_string(value: str) -> str:
    return codec(CHAR).render(value)


def _string_to_byte(value: str) -> str:
    return codec(CHAR).parse(value)


for string in (TEXT, VARCHAR, BPCHAR):
    cast(BOOL, string, ASSIGNMENT, can_fail=False, lossless=True)(_boolean_to_string)
    cast(CHAR, string, IMPLICIT if string is TEXT else ASSIGNMENT, can_fail=False)(_byte_to_string)
    cast(string, CHAR, ASSIGNMENT, can_fail=False)(_string_to_byte)


@cast(CHAR, INT4, EXPLICIT, can_fail=False)
def byte_to_integer(value: str) -> int:
    return wrapped(ord(value or "\0"), CHAR)


@cast(INT4, CHAR, EXPLICIT)
def integer_to_byte(value: int) -> str:
    return char_of_byte(checked(value, CHAR) % 256)
