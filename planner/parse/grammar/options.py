"""Lists of options, and the small clauses that many statements share."""

from ....values.errors import SqlError, SqlState
from ....values.keywords import RESERVED
from .. import syntax as s
from ..parser import Parser

_RESERVED_OPTIONS = RESERVED - {"analyze", "analyse"}
_COLUMN_STORAGE = {
    "storage": ("storage type", ("plain", "external", "extended", "main")),
    "compression": ("compression method", ("pglz", "lz4")),
}
_SESSION_ROLES = {
    "current_user": s.SessionRole.CURRENT_USER,
    "current_role": s.SessionRole.CURRENT_USER,
    "session_user": s.SessionRole.SESSION_USER,
}


def at_signed_number(p: Parser) -> bool:
    return p.at_number() or p.key in ("+", "-")


def word_value(p: Parser) -> str:
    return p.accept_any("true", "false", "on") or p.word_or_string()


def option_value(p: Parser) -> str:
    return p.signed_number() if at_signed_number(p) else word_value(p)


def utility_options(p: Parser) -> tuple[s.Option, ...]:
    """`(name [value], ...)`, as EXPLAIN and VACUUM have it."""
    return p.enclosed_list(_utility_option)


def _utility_option(p: Parser) -> s.Option:
    position, name = p.position, p.name(_RESERVED_OPTIONS)
    value = None if p.key in (",", ")") else option_value(p)
    return s.Option("analyze" if name == "analyse" else name, value, position=position)


def flags(p: Parser, *words: str) -> tuple[s.Option, ...]:
    """Options in the old form: any of `words`, in that order."""
    found: list[s.Option] = []
    for word in words:
        position = p.position
        if p.accept(word) or (word == "analyze" and p.accept("analyse")):
            found.append(s.Option(word, position=position))
    return tuple(found)


def storage_options(p: Parser) -> tuple[s.Option, ...]:
    """`(name [= value], ...)`, as a table has it."""
    return p.enclosed_list(_storage_option)


def with_storage_options(p: Parser) -> tuple[s.Option, ...]:
    return storage_options(p) if p.accept("with") else ()


def _storage_option(p: Parser) -> s.Option:
    position, name = p.position, ".".join(p.dotted_name(()))
    value = None
    if p.accept("="):
        value = p.label() if p.at_name(()) else option_value(p)
    return s.Option(name, value, position=position)


def tablespace(p: Parser) -> None:
    """There is only the default one."""
    position, name = p.position, p.name()
    if name != "pg_default":
        raise SqlError(SqlState.UNDEFINED_OBJECT, f'tablespace "{name}" does not exist', position)


def access_method(p: Parser) -> None:
    """A table's. There is only the default one."""
    position, name = p.position, p.name()
    if name != "heap":
        message = f'access method "{name}" does not exist'
        raise SqlError(SqlState.UNDEFINED_OBJECT, message, position)


def column_storage(p: Parser, kind: str) -> None:
    """The word after STORAGE or COMPRESSION, which is a hint."""
    position, word = p.position, p.label()
    what, known = _COLUMN_STORAGE[kind]
    if word != "default" and word not in known:
        raise SqlError(SqlState.INVALID_PARAMETER_VALUE, f'invalid {what} "{word}"', position)


def cascades(p: Parser) -> bool:
    return p.accept_any("cascade", "restrict") == "cascade"


def collation(p: Parser) -> s.Name | None:
    return p.dotted_name() if p.accept("collate") else None


def role(p: Parser) -> s.RoleSpec:
    if p.key in _SESSION_ROLES:
        return _SESSION_ROLES[p.take()]
    name = p.name(RESERVED)
    return s.SessionRole.PUBLIC if name == "public" else name
