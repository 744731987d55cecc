"""INSERT, UPDATE, DELETE and MERGE."""

from collections.abc import Callable

from ....values.errors import SqlError, SqlState, unsupported
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import expressions, indexes, primaries, queries, sources

_OVERRIDINGS = {"system value": s.Overriding.SYSTEM, "user value": s.Overriding.USER}
_MATCHES = {
    "matched": s.MergeMatch.MATCHED,
    "not matched by source": s.MergeMatch.NOT_MATCHED_BY_SOURCE,
    "not matched by target": s.MergeMatch.NOT_MATCHED_BY_TARGET,
    "not matched": s.MergeMatch.NOT_MATCHED_BY_TARGET,
}


def write(p: Parser, with_: s.With | None) -> s.Write | None:
    production = _WRITES.get(p.key)
    return production and production(p, with_, with_.position if with_ else p.position)


def _insert(p: Parser, with_: s.With | None, position: int) -> s.Insert:
    p.expect("insert into")
    name = p.object_name()
    alias = s.Alias(p.name(), position=name.position) if p.accept("as") else None
    table = s.TableRef(name, alias, position=name.position)
    columns, overriding, source = (), None, None
    if not p.begins("default values"):
        if p.key == "(" and not queries.at_subquery(p):
            columns = p.enclosed_list(_column_target)
        overriding = _overriding(p)
        source = queries.query(p)
    on_conflict = _on_conflict(p) if p.key == "on" else None
    return s.Insert(
        table, columns, source, overriding, on_conflict, _returning(p), with_, position=position
    )


def _overriding(p: Parser) -> s.Overriding | None:
    return p.choose(_OVERRIDINGS) if p.accept("overriding") else None


def _column_target(p: Parser) -> s.ColumnTarget:
    position = p.position
    return s.ColumnTarget(p.name(), primaries.path(p), position=position)


def _on_conflict(p: Parser) -> s.OnConflict:
    position = p.position
    p.expect("on conflict")
    keys = p.enclosed_list(_conflict_key) if p.key == "(" else ()
    predicate = expressions.where_clause(p) if keys else None
    constraint = p.name() if not keys and p.begins("on constraint") else None
    if p.expect_any("do nothing", "do update set") == "do nothing":
        return s.OnConflict(keys, predicate, constraint, position=position)
    assignments = p.list_of(_assignment)
    where = expressions.where_clause(p)
    if not keys and not constraint:
        message = "ON CONFLICT DO UPDATE requires inference specification or constraint name"
        raise syntax_error(message, position, "For example, ON CONFLICT (column_name).")
    return s.OnConflict(keys, predicate, constraint, assignments, where, position=position)


def _conflict_key(p: Parser) -> s.SortKey:
    element = indexes.index_element(p)
    position, key = element.position, element.key
    if element.descending or element.nulls_first is not None:
        message = "an ordering is not allowed in ON CONFLICT clause"
        raise SqlError(SqlState.INVALID_COLUMN_REFERENCE, message, position)
    value = s.ColumnRef((key,), position=position) if isinstance(key, str) else key.node
    return s.SortKey(value, position=position)


def _assignment(p: Parser) -> s.Assignment | s.RowAssignment:
    position = p.position
    if p.key == "(":
        targets = p.enclosed_list(_column_target)
        p.expect("=")
        return s.RowAssignment(targets, expressions.expression(p), position=position)
    column = _column_target(p)
    p.expect("=")
    return s.Assignment(column, expressions.expression(p), position=position)


def _returning(p: Parser) -> s.Returning | None:
    position = p.position
    if not p.accept("returning"):
        return None
    aliases: dict[str, str] = {}
    for start, row, alias in p.enclosed_list(_row_alias) if p.accept("with") else ():
        if row in aliases:
            raise syntax_error(f"{row.upper()} cannot be specified multiple times", start)
        aliases[row] = alias
    targets = p.list_of(queries.target)
    return s.Returning(targets, aliases.get("old"), aliases.get("new"), position=position)


def _row_alias(p: Parser) -> tuple[int, str, str]:
    position, row = p.position, p.expect_any("old", "new")
    p.expect("as")
    return position, row, p.name()


def _target_table(p: Parser) -> s.TableRef:
    name = sources.relation(p)
    position = p.position
    named = p.accept("as") or (p.at_name() and p.key != "set")
    alias = s.Alias(p.name(), position=position) if named else None
    return s.TableRef(name, alias, position=name.position)


def _where(p: Parser) -> s.Expression | None:
    if p.at("where current of"):
        raise unsupported("WHERE CURRENT OF", p.position)
    return expressions.where_clause(p)


def _update(p: Parser, with_: s.With | None, position: int) -> s.Update:
    p.expect("update")
    table = _target_table(p)
    p.expect("set")
    assignments = p.list_of(_assignment)
    from_ = p.list_of(sources.from_item) if p.accept("from") else ()
    return s.Update(table, assignments, from_, _where(p), _returning(p), with_, position=position)


def _delete(p: Parser, with_: s.With | None, position: int) -> s.Delete:
    p.expect("delete from")
    table = _target_table(p)
    using = p.list_of(sources.from_item) if p.accept("using") else ()
    return s.Delete(table, using, _where(p), _returning(p), with_, position=position)


def _merge(p: Parser, with_: s.With | None, position: int) -> s.Merge:
    p.expect("merge into")
    table = _target_table(p)
    p.expect("using")
    source = sources.from_item(p)
    p.expect("on")
    on = expressions.expression(p)
    whens = [_merge_when(p)]
    while p.key == "when":
        whens.append(_merge_when(p))
    return s.Merge(table, source, on, tuple(whens), _returning(p), with_, position=position)


def _merge_when(p: Parser) -> s.MergeWhen:
    position = p.position
    p.expect("when")
    match = p.choose(_MATCHES)
    condition = expressions.expression(p) if p.accept("and") else None
    p.expect("then")
    start = p.position
    if p.begins("do nothing"):
        action = None
    elif match is s.MergeMatch.NOT_MATCHED_BY_TARGET:
        action = _merge_insert(p)
    elif p.expect_any("delete", "update set") == "delete":
        action = s.MergeDelete(position=start)
    else:
        action = s.MergeUpdate(p.list_of(_assignment), position=start)
    return s.MergeWhen(match, condition, action, position=position)


def _merge_insert(p: Parser) -> s.MergeInsert:
    position = p.position
    p.expect("insert")
    if p.begins("default values"):
        return s.MergeInsert(position=position)
    columns = p.enclosed_list(_column_target) if p.key == "(" else ()
    overriding = _overriding(p)
    p.expect("values")
    return s.MergeInsert(columns, queries.values_row(p), overriding, position=position)


_WRITES: dict[str, Callable[[Parser, s.With | None, int], s.Write]] = {
    "insert": _insert,
    "update": _update,
    "delete": _delete,
    "merge": _merge,
}
