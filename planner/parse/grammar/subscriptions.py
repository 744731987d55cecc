"""CREATE, ALTER and DROP SUBSCRIPTION, after those two words."""

from ....values.errors import unsupported
from .. import syntax as s
from ..parser import Parser
from . import options


def create(p: Parser, position: int) -> s.CreateSubscription:
    name = p.name()
    p.expect("connection")
    connection = p.string()
    p.expect("publication")
    publications, given = p.list_of(Parser.label), options.with_storage_options(p)
    return s.CreateSubscription(name, connection, publications, given, position=position)


def alter(p: Parser, position: int) -> s.AlterSubscription | s.VerifySubscription:
    name = p.name()
    if p.accept("verify"):
        return s.VerifySubscription(name, position=position)
    if word := p.accept_any("enable", "disable"):
        enabled = s.Option("enabled", str(word == "enable"), position=position)
        return s.AlterSubscription(name, (enabled,), position=position)
    if p.accept("connection"):
        return s.AlterSubscription(name, connection=p.string(), position=position)
    if p.begins("refresh publication"):
        return s.AlterSubscription(name, options.with_storage_options(p), position=position)
    if p.accept("set publication"):
        publications, given = p.list_of(Parser.label), options.with_storage_options(p)
        return s.AlterSubscription(name, given, publications=publications, position=position)
    if p.accept("set"):
        return s.AlterSubscription(name, options.storage_options(p), position=position)
    if p.begins("owner to"):
        return s.AlterSubscription(name, owner=options.role(p), position=position)
    if p.key in ("add", "drop", "skip", "rename"):
        raise unsupported(f"ALTER SUBSCRIPTION ... {p.key.upper()}", p.position)
    raise p.error()


def drop(p: Parser, position: int) -> s.DropSubscription:
    if_exists = p.accept("if exists")
    name = p.name()
    options.cascades(p)
    return s.DropSubscription(name, if_exists, position=position)
