"""`name[n]`. PostgreSQL treats a name as an array of 64 bytes, and pg_dump relies on that."""

from ..types import CHAR, INT4, NAME
from .declare import syntax


@syntax("$name_byte", (NAME, INT4), CHAR, can_fail=False)
def name_byte(name: str, offset: int) -> str | None:
    if not 0 <= offset < NAME.size:
        return None
    return name.encode()[offset : offset + 1].decode("latin-1")
