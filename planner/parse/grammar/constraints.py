"""Constraints, on a table or on one column."""

from dataclasses import dataclass, replace

from ....catalog.objects import ReferentialAction
from ....values.errors import unsupported
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import expressions, indexes, options

_ACTIONS = {action.name.lower().replace("_", " "): action for action in ReferentialAction}
_SETTING_ACTIONS = (ReferentialAction.SET_NULL, ReferentialAction.SET_DEFAULT)
_IMMEDIATE = ("not deferrable", "initially immediate")
_DEFERRING = ("deferrable", "initially deferred")
_CONFLICTS = (
    {"enforced", "not enforced"},
    {"deferrable", "not deferrable"},
    {"initially deferred", "initially immediate"},
)


@dataclass(frozen=True, slots=True)
class Attributes:
    """What follows a constraint."""

    enforced: bool | None = None
    valid: bool = True
    deferrable: bool | None = None
    initially_deferred: bool = False
    inheritable: bool = True


def at_table_constraint(p: Parser) -> bool:
    if p.key == "exclude":
        return p.peek() in ("(", "using")
    return p.key in ("constraint", "check", "not", "unique", "primary", "foreign")


def table_constraint(p: Parser) -> s.Constraint:
    position = p.position
    name = p.name() if p.accept("constraint") else None
    if p.key == "exclude":
        raise unsupported("an exclusion constraint", position)
    if p.begins("not null"):
        constraint = s.NotNullConstraint(name, p.name(), position=position)
    elif p.begins("foreign key"):
        constraint = _references(p, name, _columns(p), position)
    else:
        constraint = (
            _check(p, name, position) if p.key == "check" else _key(p, name, None, position)
        )
    return _with_attributes(constraint, attributes(p, "not valid"))


def column_constraint(p: Parser, name: str | None, column: str, position: int) -> s.Constraint:
    if p.key == "check":
        constraint = _check(p, name, position)
    elif p.key == "references":
        constraint = _references(p, name, (column,), position)
    else:
        constraint = _key(p, name, column, position)
    said = attributes(p)
    if said.enforced is not None and isinstance(constraint, s.KeyConstraint):
        raise syntax_error("misplaced ENFORCED clause", position)
    return _with_attributes(constraint, said)


def attributes(p: Parser, *also_allowed: str) -> Attributes:
    position = p.position
    said: set[str] = set()
    while phrase := p.accept_any(
        "enforced", "not enforced", "no inherit", *_IMMEDIATE, *_DEFERRING, *also_allowed
    ):
        said.add(phrase)
    if {"not deferrable", "initially deferred"} <= said:
        raise syntax_error("constraint declared INITIALLY DEFERRED must be DEFERRABLE", position)
    if any(each <= said for each in _CONFLICTS):
        raise syntax_error("conflicting constraint properties", position)
    enforced = False if "not enforced" in said else ("enforced" in said or None)
    is_timed = not said.isdisjoint(_IMMEDIATE + _DEFERRING)
    deferrable = not said.isdisjoint(_DEFERRING) if is_timed else None
    valid, inheritable = "not valid" not in said, "no inherit" not in said
    return Attributes(enforced, valid, deferrable, "initially deferred" in said, inheritable)


def _with_attributes(constraint: s.Constraint, said: Attributes) -> s.Constraint:
    if said.deferrable:
        if not isinstance(constraint, s.ForeignKeyConstraint | s.KeyConstraint):
            raise unsupported("DEFERRABLE on anything but a key", constraint.position)
        constraint = replace(
            constraint, deferrable=True, initially_deferred=said.initially_deferred
        )
    if isinstance(constraint, s.CheckConstraint):
        return replace(
            constraint, valid=said.valid, enforced=said.enforced, inheritable=said.inheritable
        )
    if isinstance(constraint, s.ForeignKeyConstraint):
        return replace(constraint, valid=said.valid, enforced=said.enforced is not False)
    if isinstance(constraint, s.NotNullConstraint) and said.enforced is None:
        return replace(constraint, valid=said.valid, inheritable=said.inheritable)
    if said.enforced is not None or not said.valid:
        clause = "[NOT] ENFORCED" if said.valid else "NOT VALID"
        raise unsupported(f"{clause} on this kind of constraint", constraint.position)
    return constraint


def _check(p: Parser, name: str | None, position: int) -> s.CheckConstraint:
    p.expect("check (")
    condition = p.source(expressions.expression)
    p.expect(")")
    return s.CheckConstraint(name, condition, position=position)


def _columns(p: Parser) -> tuple[str, ...]:
    return p.enclosed_list(_key_column)


def _key_column(p: Parser) -> str:
    if p.peek() == "without" or (p.key == "period" and p.at_name(offset=1)):
        raise unsupported("a temporal key", p.position)
    return p.name()


def _key(p: Parser, name: str | None, column: str | None, position: int) -> s.KeyConstraint:
    primary = p.choose({"primary key": True, "unique": False})
    if column is None and p.begins("using index"):
        return s.KeyConstraint(name, (), primary, using_index=p.name(), position=position)
    distinct = primary or indexes.nulls_distinct(p)
    columns = _columns(p) if column is None else (column,)
    include = p.names() if column is None and p.accept("include") else ()
    options.with_storage_options(p)
    if p.begins("using index tablespace"):
        options.tablespace(p)
    return s.KeyConstraint(name, columns, primary, distinct, include, position=position)


def _references(
    p: Parser, name: str | None, columns: tuple[str, ...], position: int
) -> s.ForeignKeyConstraint:
    p.expect("references")
    target = p.object_name()
    target_columns = _columns(p) if p.key == "(" else ()
    match = p.expect_any("full", "simple", "partial") if p.accept("match") else "simple"
    if match == "partial":
        raise unsupported("MATCH PARTIAL", position)
    actions: dict[str, ReferentialAction] = {}
    on_delete_columns = ()
    while p.accept("on"):
        start, event = p.position, p.expect_any("delete", "update")
        if event in actions:
            raise syntax_error(f"ON {event.upper()} is given twice", start)
        actions[event] = p.choose(_ACTIONS)
        if p.key == "(" and actions[event] in _SETTING_ACTIONS:
            if event == "update":
                raise unsupported("a column list in ON UPDATE", p.position)
            on_delete_columns = p.names()
    return s.ForeignKeyConstraint(
        name,
        columns,
        target,
        target_columns,
        on_delete=actions.get("delete", ReferentialAction.NO_ACTION),
        on_update=actions.get("update", ReferentialAction.NO_ACTION),
        match_full=match == "full",
        on_delete_columns=on_delete_columns,
        position=position,
    )
