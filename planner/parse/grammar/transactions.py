"""Transaction control and LOCK."""

from dataclasses import replace

from .. import syntax as s
from ..parser import Parser
from . import sources

_LEVELS = ("read uncommitted", "read committed", "repeatable read", "serializable")
_MODE_WORDS = ("isolation", "read", "deferrable", "not")
_LOCK_MODES = (
    *("access share", "row share", "row exclusive", "share update exclusive"),
    *("share row exclusive", "share", "exclusive", "access exclusive"),
)


def begin(p: Parser) -> s.Begin:
    position = p.position
    tag = p.expect_any("begin", "start transaction").upper()
    if tag == "BEGIN":
        p.accept_any("work", "transaction")
    return s.Begin(s.TransactionModes() if p.key == ";" else modes(p), tag, position=position)


def modes(p: Parser) -> s.TransactionModes:
    found = _with_mode(p, s.TransactionModes(position=p.position))
    while p.accept(",") or p.key in _MODE_WORDS:
        found = _with_mode(p, found)
    return found


def _with_mode(p: Parser, found: s.TransactionModes) -> s.TransactionModes:
    if p.begins("isolation level"):
        return replace(found, isolation=p.expect_any(*_LEVELS))
    if p.accept("read"):
        return replace(found, read_only=p.choose({"only": True, "write": False}))
    return replace(found, deferrable=p.choose({"deferrable": True, "not deferrable": False}))


def finish(p: Parser) -> s.Commit | s.Rollback | s.RollbackTo:
    position, verb = p.position, p.take()
    p.accept_any("work", "transaction")
    if verb == "rollback" and p.accept("to"):
        return s.RollbackTo(_savepoint_name(p), position=position)
    chain = p.accept("and") and p.choose({"chain": True, "no chain": False})
    return (s.Commit if verb in ("commit", "end") else s.Rollback)(chain, position=position)


def savepoint(p: Parser) -> s.Savepoint:
    position = p.position
    p.advance()
    return s.Savepoint(p.name(), position=position)


def release(p: Parser) -> s.Release:
    position = p.position
    p.advance()
    return s.Release(_savepoint_name(p), position=position)


def _savepoint_name(p: Parser) -> str:
    if p.peek() != ";":
        p.accept("savepoint")
    return p.name()


def lock(p: Parser) -> s.Lock:
    position = p.position
    p.advance()
    p.accept("table")
    tables = p.list_of(sources.relation)
    mode = "access exclusive"
    if p.accept("in"):
        mode = p.expect_any(*_LOCK_MODES)
        p.expect("mode")
    return s.Lock(tables, mode.upper(), p.accept("nowait"), position=position)
