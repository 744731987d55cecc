"""Scripts, and each statement by its first word."""

from collections.abc import Callable

from ....values.errors import unsupported
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import (
    alterations,
    copy,
    cursors,
    definitions,
    grants,
    indexes,
    options,
    queries,
    relations,
    routines,
    settings,
    transactions,
)

_OUT_OF_SCOPE = (
    *("import foreign schema", "load"),
    *("security label", "commit prepared", "rollback prepared"),
)
_EXPLAINABLE = ("execute", "declare", "create", "refresh")


def script(p: Parser) -> list[s.Statement]:
    statements: list[s.Statement] = []
    while not p.at_end:
        if not p.accept(";"):
            statements.append(_statement(p))
    return statements


def _statement(p: Parser) -> s.Statement:
    start = p.position
    p.parameter_count = 0
    p.notices.clear()
    if refused := p.accept_any(*_OUT_OF_SCOPE):
        raise unsupported(refused.upper(), start)
    if p.at("prepare transaction") and p.at_string(2):
        raise unsupported("PREPARE TRANSACTION", start)
    command = _STATEMENTS.get(p.key, _query_or_write)(p)
    if p.key != ";":
        raise p.error()
    if p.intos:
        raise syntax_error("SELECT ... INTO is not allowed here", p.intos[0].table.position)
    text = p.sql[start : p.end]
    return s.Statement(command, text, p.parameter_count, tuple(p.notices), position=start)


def _query_or_write(p: Parser) -> s.Query | s.Write | s.CreateTableAs:
    """A query whose first SELECT has INTO creates a table."""
    start = p.position
    command = queries.query_or_write(p)
    if len(p.intos) != 1 or not isinstance(command, s.Query):
        return command
    first = command.body
    while isinstance(first, s.SetOperation):
        first = first.operands[0].body
    if p.intos[0].select != first.position:
        return command
    into = p.intos.pop()
    query = s.Spelled(
        command, f"{p.sql[start : into.start]} {p.sql[into.end : p.end]}", position=start
    )
    return s.CreateTableAs(into.table, query, temporary=into.temporary, position=start)


def _explain(p: Parser) -> s.Explain:
    position = p.position
    p.advance()
    if p.key == "(" and not queries.at_subquery(p):
        found = options.utility_options(p)
    else:
        found = options.flags(p, "analyze", "verbose")
    start = p.position
    command = (_STATEMENTS[p.key] if p.key in _EXPLAINABLE else _query_or_write)(p)
    if not isinstance(command, s.Explainable):
        raise syntax_error("this statement has no plan to explain", start)
    return s.Explain(command, found, position=position)


def _listen(p: Parser) -> s.Listen:
    position = p.position
    p.advance()
    return s.Listen(p.name(), position=position)


def _unlisten(p: Parser) -> s.Unlisten:
    position = p.position
    p.advance()
    return s.Unlisten(None if p.accept("*") else p.name(), position=position)


def _notify(p: Parser) -> s.Notify:
    position = p.position
    p.advance()
    return s.Notify(p.name(), p.string() if p.accept(",") else "", position=position)


def _checkpoint(p: Parser) -> s.Checkpoint:
    position = p.position
    p.advance()
    return s.Checkpoint(position=position)


_STATEMENTS: dict[str, Callable[[Parser], s.Command]] = {
    "create": definitions.create,
    "alter": alterations.alter,
    "drop": definitions.drop,
    "truncate": definitions.truncate,
    "comment": definitions.comment,
    **dict.fromkeys(("grant", "revoke"), grants.grant_or_revoke),
    "reassign": grants.reassign_owned,
    "refresh": relations.refresh,
    **dict.fromkeys(("vacuum", "analyze", "analyse"), definitions.vacuum),
    "cluster": definitions.cluster,
    "reindex": indexes.reindex,
    "copy": copy.copy,
    "explain": _explain,
    "set": settings.set_,
    **dict.fromkeys(("reset", "show"), settings.reset_or_show),
    "discard": settings.discard,
    **dict.fromkeys(("begin", "start"), transactions.begin),
    **dict.fromkeys(("commit", "end", "rollback", "abort"), transactions.finish),
    "savepoint": transactions.savepoint,
    "release": transactions.release,
    "lock": transactions.lock,
    "declare": cursors.declare,
    **dict.fromkeys(("fetch", "move"), cursors.fetch),
    "close": cursors.close,
    "prepare": cursors.prepare,
    "execute": cursors.execute,
    "deallocate": cursors.deallocate,
    "listen": _listen,
    "unlisten": _unlisten,
    "notify": _notify,
    "checkpoint": _checkpoint,
    "do": routines.do,
    "call": routines.call,
}
