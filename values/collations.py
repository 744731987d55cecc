"""The collations. All order by code point, and they differ in which characters are letters."""

from collections.abc import Sequence
from enum import Enum

from .errors import SqlError, SqlState
from .types import BPCHAR, CITEXT, NAME, PG_NODE_TREE, TEXT, VARCHAR, Type


class Collation(Enum):
    """The built-in collations, each with PostgreSQL's OID for it."""

    DEFAULT = 100
    PG_C_UTF8 = 811
    C = 950
    POSIX = 951
    UCS_BASIC = 962
    PG_UNICODE_FAST = 6411

    @property
    def sql_name(self) -> str:
        return self.name if self in (Collation.C, Collation.POSIX) else self.name.lower()

    @property
    def is_ascii(self) -> bool:
        """Only the characters of ASCII have a case, or are in a class such as `[[:alpha:]]`."""
        return self in (Collation.C, Collation.POSIX, Collation.UCS_BASIC)


_BY_NAME = {**{each.sql_name: each for each in Collation}, "C.utf8": Collation.PG_C_UTF8}


def collation_named(name: Sequence[str]) -> Collation:
    *schema, last = name
    if last not in _BY_NAME or schema not in ([], ["pg_catalog"]):
        raise SqlError(
            SqlState.UNDEFINED_OBJECT,
            f'collation "{".".join(name)}" for encoding "UTF8" does not exist',
            hint='Text is ordered by code point, as in the collation "C".',
        )
    return _BY_NAME[last]


def type_collation(type: Type) -> Collation | None:
    """What a value of `type` has unless it is given another. Most types take none."""
    scalar = type.element or type
    if scalar.is_a(NAME):
        return Collation.C
    return Collation.DEFAULT if scalar.is_a(TEXT, VARCHAR, BPCHAR, CITEXT, PG_NODE_TREE) else None
