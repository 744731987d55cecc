"""SET, RESET, SHOW and DISCARD."""

from ....values.errors import unsupported
from .. import syntax as s
from ..names import quote_literal
from ..parser import Parser
from . import options, transactions, types

_SPELLED_OUT = {
    "time zone": "timezone",
    "session authorization": "session_authorization",
    "transaction isolation level": "transaction_isolation",
}
_SET_WITHOUT_TO = {
    "time zone": "timezone",
    "session authorization": "session_authorization",
    "schema": "search_path",
    "names": "client_encoding",
    "role": "role",
    "xml option": "xmloption",
}
_DISCARDS = {
    **{target.lower(): target for target in s.DiscardTarget},
    "temporary": s.DiscardTarget.TEMP,
}
_ASSIGNS = ("to", "=", ".", "from")


def set_(p: Parser) -> s.Set | s.SetTransaction | s.SetSnapshot | s.SetConstraints:
    position = p.position
    p.advance()
    local = False
    if p.peek() not in (*_ASSIGNS, "authorization", "characteristics"):
        local = p.accept_any("local", "session") == "local"
    if p.peek() not in _ASSIGNS:
        return _special_set(p, position, local=local)
    name = _name(p)
    if p.at("from current"):
        raise unsupported("SET ... FROM CURRENT", position)
    p.expect_any("to", "=")
    return s.Set(name, () if p.accept("default") else p.list_of(_value), local, position=position)


def _special_set(
    p: Parser, position: int, *, local: bool
) -> s.Set | s.SetTransaction | s.SetSnapshot | s.SetConstraints:
    if p.accept("transaction snapshot"):
        return s.SetSnapshot(p.string(), position=position)
    if scope := p.accept_any("transaction", "session characteristics as transaction"):
        return s.SetTransaction(transactions.modes(p), scope != "transaction", position=position)
    if p.accept("constraints"):
        names = () if p.accept("all") else p.list_of(Parser.object_name)
        deferred = p.choose({"deferred": True, "immediate": False})
        return s.SetConstraints(names, deferred, position=position)
    phrase = p.accept_any(*_SET_WITHOUT_TO)
    if phrase is None:
        p.name()
        raise p.error()
    name = _SET_WITHOUT_TO[phrase]
    unsaid = p.key == ";" and name == "client_encoding"
    if unsaid or p.accept("default") or (name == "timezone" and p.accept("local")):
        return s.Set(name, (), local, position=position)
    value = _zone_interval(p) if name == "timezone" and p.key == "interval" else _value(p)
    return s.Set(name, (value,), local, position=position)


def _zone_interval(p: Parser) -> s.Literal:
    position = p.position
    p.advance()
    types.precision(p)
    text = p.string()
    if p.key == "hour" and p.peek() != "to" and text.lstrip("+-").isdigit():
        text += " hours"
    types.interval_fields(p)
    return s.Literal(s.LiteralKind.STRING, f"interval {quote_literal(text)}", position=position)


def _value(p: Parser) -> s.Literal:
    position = p.position
    if not options.at_signed_number(p):
        return s.Literal(s.LiteralKind.STRING, options.word_value(p), position=position)
    text = p.signed_number()
    kind = s.LiteralKind.INTEGER if text.lstrip("-").isdigit() else s.LiteralKind.DECIMAL
    return s.Literal(kind, text, position=position)


def _name(p: Parser) -> str:
    return ".".join(p.dotted_name())


def reset_or_show(p: Parser) -> s.Reset | s.Show:
    position = p.position
    statement = s.Reset if p.take() == "reset" else s.Show
    if phrase := p.accept_any(*_SPELLED_OUT):
        return statement(_SPELLED_OUT[phrase], position=position)
    return statement(None if p.accept("all") else _name(p), position=position)


def discard(p: Parser) -> s.Discard:
    position = p.position
    p.advance()
    return s.Discard(p.choose(_DISCARDS), position=position)
