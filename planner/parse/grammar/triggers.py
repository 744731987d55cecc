"""CREATE, ALTER and DROP TRIGGER, and switching triggers on and off."""

from ....catalog.objects import Event, Timing
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import columns, constraints, options, policies

_TIMINGS = {each.lower(): each for each in Timing}
_EVENTS = {each.lower(): each for each in Event}
_SWITCHES = {
    "enable trigger": "O",
    "enable replica trigger": "R",
    "enable always trigger": "A",
    "disable trigger": "D",
}


def create_trigger(p: Parser, position: int, *, or_replace: bool) -> s.CreateTrigger:
    is_constraint = p.accept("constraint")
    p.expect("trigger")
    name = p.name()
    timing = p.choose({"after": Timing.AFTER} if is_constraint else _TIMINGS)
    events, updated = _events(p)
    p.expect("on")
    table, said = p.object_name(), constraints.Attributes()
    if is_constraint:
        if p.accept("from"):
            p.object_name()
        said = constraints.attributes(p)
    transitions: list[tuple[str, str]] = []
    if not is_constraint and p.accept("referencing"):
        while not transitions or p.key in ("old", "new"):
            which = p.expect_any("old", "new")
            p.expect("table")
            p.accept("as")
            transitions.append((which, p.name()))
    for_each_row = False
    if is_constraint:
        p.expect("for each row")
    elif p.accept("for"):
        p.accept("each")
        for_each_row = p.choose({"row": True, "statement": False})
    when = columns.enclosed_source(p) if p.accept("when") else None
    p.expect_any("execute function", "execute procedure")
    function = p.object_name()
    arguments = () if p.accept("( )") else p.enclosed_list(_argument)
    return s.CreateTrigger(
        name,
        table,
        timing,
        events,
        updated,
        for_each_row or is_constraint,
        when,
        function,
        arguments,
        tuple(transitions),
        or_replace,
        is_constraint,
        bool(said.deferrable),
        said.initially_deferred,
        position=position,
    )


def _events(p: Parser) -> tuple[tuple[Event, ...], tuple[str, ...]]:
    events: list[Event] = []
    updated: tuple[str, ...] = ()
    while not events or p.accept("or"):
        position, event = p.position, p.choose(_EVENTS)
        if event in events:
            raise syntax_error("duplicate trigger events specified", position)
        if event is Event.UPDATE and p.accept("of"):
            updated = p.list_of(Parser.name)
        events.append(event)
    return tuple(events), updated


def _argument(p: Parser) -> str:
    return p.take() if p.at_string() or p.at_number() else p.label()


def alter_trigger(p: Parser, position: int) -> s.RenameTrigger:
    name, table = policies.name_and_table(p)
    p.expect("rename to")
    return s.RenameTrigger(name, table, p.name(), position=position)


def drop_trigger(p: Parser, position: int) -> s.DropTrigger:
    if_exists = p.accept("if exists")
    name, table = policies.name_and_table(p)
    options.cascades(p)  # Nothing can depend on a trigger.
    return s.DropTrigger(name, table, if_exists, position=position)


def switch(p: Parser) -> s.SwitchTriggers | None:
    position = p.position
    if (phrase := p.accept_any(*_SWITCHES)) is None:
        return None
    group = p.accept_any("all", "user")
    name = None if group else p.name()
    return s.SwitchTriggers(_SWITCHES[phrase], name, group == "all", position=position)
