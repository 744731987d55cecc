"""Constraints, on a table or on one column."""

from dataclasses import replace

from ....catalog.objects import ReferentialAction
from ....values.errors import SqlError, SqlState, unsupported
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import expressions, indexes, options

_ACTIONS = {action.name.lower().replace("_", " "): action for action in ReferentialAction}
_SETTING_ACTIONS = (ReferentialAction.SET_NULL, ReferentialAction.SET_DEFAULT)
_HARMLESS = ("not deferrable", "initially immediate", "enforced", "no inherit")
_REFUSED = {
    "deferrable": "a deferrable constraint",
    "initially deferred": "a deferred constraint",
    "not enforced": "NOT ENFORCED",
}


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
    skip_attributes(p)
    if p.accept("not valid"):
        constraint = _not_valid(constraint)
        skip_attributes(p)
    return constraint


def column_constraint(p: Parser, name: str | None, column: str, position: int) -> s.Constraint:
    if p.key == "check":
        return _check(p, name, position)
    if p.key == "references":
        return _references(p, name, (column,), position)
    return _key(p, name, column, position)


def skip_attributes(p: Parser) -> None:
    """Pass over those that say what is so anyway, and refuse the others."""
    while p.accept_any(*_HARMLESS):
        pass
    position = p.position
    if refused := p.accept_any(*_REFUSED):
        raise unsupported(_REFUSED[refused], position)


def _not_valid(constraint: s.Constraint) -> s.Constraint:
    match constraint:
        case s.CheckConstraint() | s.ForeignKeyConstraint():
            return replace(constraint, valid=False)
        case s.NotNullConstraint():
            raise unsupported("NOT NULL ... NOT VALID", constraint.position)
        case s.KeyConstraint(primary=primary):
            kind = "PRIMARY KEY" if primary else "UNIQUE"
            message = f"{kind} constraints cannot be marked NOT VALID"
            raise SqlError(SqlState.FEATURE_NOT_SUPPORTED, message, constraint.position)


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
