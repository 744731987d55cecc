"""Queries: SELECT, VALUES, set operations, WITH, and the clauses after them."""

from collections.abc import Callable
from dataclasses import replace

from ....values.keywords import NEED_AS
from .. import syntax as s
from ..parser import Into, Parser, syntax_error
from . import calls, expressions, primaries, sources, writes

_CONTINUATIONS = frozenset(
    (")", "union", "intersect", "except", "order", "limit", "offset", "fetch", "for")
)
_AFTER_TARGETS = _CONTINUATIONS | {
    *(";", "into", "from", "where", "group", "having", "window", "on", "returning", "with")
}
AFTER_TARGET = _AFTER_TARGETS | {","}
_STRENGTHS = {strength.lower(): strength for strength in s.LockStrength}
_WAITS = {"nowait": s.LockWait.NOWAIT, "skip locked": s.LockWait.SKIP_LOCKED}


def at_subquery(p: Parser) -> bool:
    """Whether parentheses open here around a query, as opposed to `((SELECT 1) + 1)`."""
    if p.key != "(":
        return False
    if p.index not in p.opens_query:
        _look_into_parentheses(p)
    return p.opens_query[p.index]


def _look_into_parentheses(p: Parser) -> None:
    """Answer for all that open in a row, innermost first, so that deep nesting takes one pass."""
    depth = 0
    while p.peek(depth) == "(":
        depth += 1
    first = p.peek(depth)
    is_query = first in ("select", "with", "table") or (
        first == "values" and p.peek(depth + 1) == "("
    )
    for offset in reversed(range(depth)):
        p.opens_query[p.index + offset] = is_query
        is_query = is_query and p.after_parentheses(offset) in _CONTINUATIONS


def subquery(p: Parser) -> s.Query:
    return p.enclosed(query)


def query(p: Parser) -> s.Query:
    return _query_after(p, _with_clause(p))


def query_or_write(p: Parser) -> s.Query | s.Write:
    with_ = _with_clause(p)
    return writes.write(p, with_) or _query_after(p, with_)


def _query_after(p: Parser, with_: s.With | None) -> s.Query:
    result = _set_operations(p, ("union", "except"), _intersections)
    if order_by := calls.order_clause(p):
        _refuse_second("ORDER BY", result.order_by or None, order_by[0])
        result = replace(result, order_by=order_by)
    locking = _locking(p)
    result = _limits(p, result)
    if locking := locking or _locking(p):
        result = replace(result, locking=result.locking + locking)
    if with_:
        _refuse_second("WITH", result.with_, with_)
        result = replace(result, with_=with_, position=with_.position)
    return result


def _refuse_second(clause: str, first: object, second: s.Node) -> None:
    if first is not None:
        raise syntax_error(f"multiple {clause} clauses not allowed", second.position)


def _intersections(p: Parser) -> s.Query:
    return _set_operations(p, ("intersect",), _simple_query)


def _set_operations(
    p: Parser, words: tuple[str, ...], operand: Callable[[Parser], s.Query]
) -> s.Query:
    left = operand(p)
    while p.key in words:
        word, position, keeps_all = p.key, p.position, p.peek() == "all"
        operands = [left]
        while p.key == word and (p.peek() == "all") == keeps_all:
            p.advance()
            p.accept_any("all", "distinct")
            operands.append(operand(p))
        operator = s.SetOperator(word.upper())
        body = s.SetOperation(operator, keeps_all, tuple(operands), position=position)
        left = s.Query(body, position=left.position)
    return left


def _simple_query(p: Parser) -> s.Query:
    position = p.position
    if p.key == "(":
        return subquery(p)
    if p.accept("values"):
        body = s.Values(p.list_of(values_row), position=position)
    elif p.accept("table"):
        table = s.TableRef(name := sources.relation(p), position=name.position)
        star = s.Target(s.Star(position=position), position=position)
        body = s.Select((star,), (table,), position=position)
    else:
        body = _select(p)
    return s.Query(body, position=position)


def values_row(p: Parser) -> tuple[s.Expression, ...]:
    return p.enclosed_list(expressions.expression)


def _select(p: Parser) -> s.Select:
    position = p.position
    p.expect("select")
    distinct = p.accept_any("all", "distinct") == "distinct"
    distinct_on = p.enclosed_list(expressions.expression) if distinct and p.accept("on") else ()
    targets = p.list_of(target) if distinct or p.key not in _AFTER_TARGETS else ()
    if p.key == "into":
        p.intos.append(_into(p, position))
    from_ = p.list_of(sources.from_item) if p.accept("from") else ()
    where = expressions.where_clause(p)
    grouped = p.begins("group by")
    group_distinct = grouped and p.accept_any("all", "distinct") == "distinct"
    return s.Select(
        targets,
        from_,
        where,
        group_by=p.list_of(_grouping_item) if grouped else (),
        group_distinct=group_distinct,
        having=expressions.expression(p) if p.accept("having") else None,
        windows=p.list_of(_named_window) if p.accept("window") else (),
        distinct=distinct and not distinct_on,
        distinct_on=distinct_on,
        position=position,
    )


def target(p: Parser) -> s.Target:
    position = p.position
    if p.accept("*"):
        return s.Target(s.Star(position=position), position=position)
    value = expressions.target_expression(p)
    alias = p.label() if p.accept("as") or p.at_name(NEED_AS) else None
    return s.Target(value, alias, position=position)


def _into(p: Parser, select: int) -> Into:
    start = p.position
    p.advance()
    # Each of the words for a temporary table can also be the table's name.
    temporary = (p.at_name(offset=1) or p.peek() == "table") and sources.temporariness(p)
    p.accept("table")
    table = p.object_name()
    return Into(select, start, p.end, table, temporary)


def _grouping_item(p: Parser) -> s.Expression | s.GroupingSet:
    position = p.position
    if p.accept("( )"):
        return s.GroupingSet(s.GroupingKind.EMPTY, position=position)
    if p.accept("grouping sets"):
        return s.GroupingSet(
            s.GroupingKind.SETS, p.enclosed_list(_grouping_item), position=position
        )
    if p.key in ("rollup", "cube") and p.peek() == "(":
        return s.GroupingSet(s.GroupingKind(p.take().upper()), values_row(p), position=position)
    return expressions.expression(p)


def _named_window(p: Parser) -> s.NamedWindow:
    position, name = p.position, p.name()
    p.expect("as")
    return s.NamedWindow(name, calls.window_spec(p), position=position)


def _limits(p: Parser, result: s.Query) -> s.Query:
    offset = _offset(p)
    position = p.position
    if p.key in ("limit", "fetch"):
        limit, with_ties = (_limit(p), False) if p.key == "limit" else _fetch(p)
        _refuse_second("LIMIT", result.limit, limit)
        if with_ties and not result.order_by:
            raise syntax_error("WITH TIES cannot be specified without ORDER BY clause", position)
        result = replace(result, limit=limit, with_ties=with_ties)
    if offset := offset or _offset(p):
        _refuse_second("OFFSET", result.offset, offset)
        result = replace(result, offset=offset)
    return result


def _offset(p: Parser) -> s.Expression | None:
    if not p.accept("offset"):
        return None
    offset = expressions.expression(p)
    p.accept_any("row", "rows")
    return offset


def _limit(p: Parser) -> s.Expression:
    position = p.position
    p.advance()
    if p.accept("all"):
        return s.Literal(s.LiteralKind.NULL, position=position)
    limit = expressions.expression(p)
    if p.key == ",":
        hint = "Use separate LIMIT and OFFSET clauses."
        raise syntax_error("LIMIT #,# syntax is not supported", position, hint)
    return limit


def _fetch(p: Parser) -> tuple[s.Expression, bool]:
    p.expect_any("fetch first", "fetch next")
    if p.key in ("row", "rows") and p.peek() in ("only", "with"):
        count = s.Literal(s.LiteralKind.INTEGER, "1", position=p.position)
    else:
        count = expressions.expression(p) if p.key in ("+", "-") else primaries.primary(p)
    p.expect_any("row", "rows")
    return count, p.expect_any("only", "with ties") == "with ties"


def _locking(p: Parser) -> tuple[s.Locking, ...]:
    clauses: list[s.Locking] = []
    while p.key == "for" and not p.accept("for read only"):
        position, strength = p.position, p.choose(_STRENGTHS)
        tables = p.list_of(Parser.object_name) if p.accept("of") else ()
        wait = _WAITS.get(p.accept_any(*_WAITS) or "", s.LockWait.WAIT)
        clauses.append(s.Locking(strength, tables, wait, position=position))
    return tuple(clauses)


def _with_clause(p: Parser) -> s.With | None:
    position = p.position
    if not p.accept("with"):
        return None
    recursive = p.peek() not in ("as", "(") and p.accept("recursive")
    return s.With(p.list_of(_cte), recursive, position=position)


def _cte(p: Parser) -> s.Cte:
    position, name = p.position, p.name()
    columns = p.optional_names()
    p.expect("as")
    materialized = False if p.begins("not materialized") else (p.accept("materialized") or None)
    body = p.enclosed(query_or_write)
    search = _search(p) if p.key == "search" else None
    cycle = _cycle(p) if p.key == "cycle" else None
    return s.Cte(name, body, columns, materialized, search, cycle, position=position)


def _search(p: Parser) -> s.Search:
    position = p.position
    breadth_first = p.choose({"search depth first by": False, "search breadth first by": True})
    columns = p.list_of(Parser.name)
    p.expect("set")
    return s.Search(columns, breadth_first, p.name(), position=position)


def _cycle(p: Parser) -> s.Cycle:
    position = p.position
    p.advance()
    columns = p.list_of(Parser.name)
    p.expect("set")
    mark = p.name()
    value = s.Literal(s.LiteralKind.BOOLEAN, "true", position=position)
    default = s.Literal(s.LiteralKind.BOOLEAN, "false", position=position)
    if p.accept("to"):
        value = primaries.primary(p)
        p.expect("default")
        default = primaries.primary(p)
    p.expect("using")
    return s.Cycle(columns, mark, value, default, p.name(), position=position)
