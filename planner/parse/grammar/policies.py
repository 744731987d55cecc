"""CREATE, ALTER and DROP POLICY. Each begins after the word POLICY."""

from ....catalog.objects import PolicyCommand
from ....values.errors import SqlError, SqlState
from .. import syntax as s
from ..parser import Parser
from . import columns, options

_COMMANDS = {each.name.lower(): each for each in PolicyCommand}


def create_policy(p: Parser, position: int) -> s.CreatePolicy:
    name, table = name_and_table(p)
    permissive = not p.accept("as") or p.choose({"permissive": True, "restrictive": False})
    command = p.choose(_COMMANDS) if p.accept("for") else PolicyCommand.ALL
    try:
        clauses, unsupported = _clauses(p, name, table, position), None
    except SqlError as error:
        if permissive or error.state is not SqlState.FEATURE_NOT_SUPPORTED:
            raise
        clauses, unsupported = s.AlterPolicy(name, table), error.message
        while p.key != ";":
            p.advance()
    return s.CreatePolicy(clauses, command, permissive, unsupported, position=position)


def alter_policy(p: Parser, position: int) -> s.AlterPolicy:
    name, table = name_and_table(p)
    if p.begins("rename to"):
        return s.AlterPolicy(name, table, new_name=p.name(), position=position)
    return _clauses(p, name, table, position)


def drop_policy(p: Parser, position: int) -> s.DropPolicy:
    if_exists = p.accept("if exists")
    name, table = name_and_table(p)
    options.cascades(p)  # Nothing can depend on a policy.
    return s.DropPolicy(name, table, if_exists, position=position)


def name_and_table(p: Parser) -> tuple[str, s.ObjectName]:
    name = p.name()
    p.expect("on")
    return name, p.object_name()


def _clauses(p: Parser, name: str, table: s.ObjectName, position: int) -> s.AlterPolicy:
    roles = p.list_of(options.role) if p.accept("to") else ()
    using = columns.enclosed_source(p) if p.accept("using") else None
    check = columns.enclosed_source(p) if p.begins("with check") else None
    return s.AlterPolicy(name, table, roles, using, check, position=position)
