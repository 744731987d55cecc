"""Cursors and prepared statements."""

from ....values.errors import SqlError, SqlState
from .. import syntax as s
from ..parser import Parser
from . import expressions, options, queries, types

_Direction = s.FetchDirection
_STEPS = {
    "next": (_Direction.FORWARD, 1),
    "prior": (_Direction.BACKWARD, 1),
    "first": (_Direction.ABSOLUTE, 1),
    "last": (_Direction.ABSOLUTE, -1),
}


def declare(p: Parser) -> s.DeclareCursor:
    position = p.position
    p.advance()
    name = p.name()
    said: set[str] = set()
    while word := p.accept_any("binary", "insensitive", "asensitive", "scroll", "no scroll"):
        said.add(word)
    for one, other in (("scroll", "no scroll"), ("asensitive", "insensitive")):
        if {one, other} <= said:
            message = f"cannot specify both {one.upper()} and {other.upper()}"
            raise SqlError(SqlState.INVALID_CURSOR_DEFINITION, message, position)
    p.expect("cursor")
    hold = not p.begins("without hold") and p.begins("with hold")
    p.expect("for")
    scroll = False if "no scroll" in said else ("scroll" in said or None)
    return s.DeclareCursor(
        name, queries.query(p), scroll, hold, "binary" in said, position=position
    )


def fetch(p: Parser) -> s.Fetch:
    position, move = p.position, p.take() == "move"
    # A last word is the cursor's name, even if it could be a direction.
    direction, count = (_Direction.FORWARD, 1) if p.peek() == ";" else _movement(p)
    p.accept_any("from", "in")
    return s.Fetch(p.name(), direction, count, move, position=position)


def _movement(p: Parser) -> tuple[s.FetchDirection, int | None]:
    if p.key in _STEPS:
        return _STEPS[p.take()]
    if p.key in ("absolute", "relative"):
        return _Direction(p.take().upper()), p.signed_integer()
    direction = _Direction((p.accept_any("forward", "backward") or "forward").upper())
    if p.accept("all"):
        return direction, None
    return direction, p.signed_integer() if options.at_signed_number(p) else 1


def close(p: Parser) -> s.CloseCursor:
    position = p.position
    p.advance()
    return s.CloseCursor(None if p.accept("all") else p.name(), position=position)


def prepare(p: Parser) -> s.Prepare:
    position = p.position
    p.advance()
    name = p.name()
    parameter_types = p.enclosed_list(types.type_name) if p.key == "(" else ()
    p.expect("as")
    statement = p.source(queries.query_or_write)
    # Its parameters are EXECUTE's to give, not this statement's.
    p.parameter_count = 0
    return s.Prepare(name, statement, parameter_types, position=position)


def execute(p: Parser) -> s.Execute:
    position = p.position
    p.advance()
    name = p.name()
    arguments = p.enclosed_list(expressions.expression) if p.key == "(" else ()
    return s.Execute(name, arguments, position=position)


def deallocate(p: Parser) -> s.Deallocate:
    position = p.position
    p.advance()
    if p.peek() != ";":
        p.accept("prepare")
    return s.Deallocate(None if p.accept("all") else p.name(), position=position)
