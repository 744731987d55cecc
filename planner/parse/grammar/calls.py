"""Calls, with their aggregate clauses and windows, and sort keys."""

from dataclasses import replace

from ....values.errors import SqlError, SqlState
from ....values.keywords import NOT_FUNCTIONS
from .. import syntax as s
from ..parser import Parser, syntax_error
from . import expressions

_ORDERING_OPERATORS = ("<", ">", "~<~", "~>~")
_UNITS = {unit.lower(): unit for unit in s.FrameUnit}
_EXCLUSIONS = {exclusion.lower(): exclusion for exclusion in s.Exclusion}
_OFFSET_BOUNDS = {"preceding": s.BoundKind.PRECEDING, "following": s.BoundKind.FOLLOWING}
_FIXED_BOUNDS = {kind.lower(): kind for kind in s.BoundKind if kind not in _OFFSET_BOUNDS.values()}
_BOUND_ORDER = tuple(s.BoundKind)


def application(p: Parser, name: s.Name, position: int) -> s.Call:
    """What stands in the parentheses after a function's name."""
    p.expect("(")
    if p.accept(")"):
        return s.Call(name, position=position)
    if p.begins("* )"):
        return s.Call(name, star=True, position=position)
    quantifier = p.accept_any("all", "distinct")
    arguments: list[s.Expression] = []
    names: list[str] = []
    variadic = False
    while not arguments or (not variadic and p.accept(",")):
        variadic = not quantifier and p.accept("variadic")
        arguments.append(_argument(p, names))
    order_by = order_clause(p)
    p.expect(")")
    return s.Call(
        name,
        tuple(arguments),
        tuple(names),
        distinct=quantifier == "distinct",
        variadic=variadic,
        order_by=order_by,
        position=position,
    )


def at_named_argument(p: Parser, offset: int = 0) -> bool:
    if p.peek(offset + 1) not in ("=>", ":="):
        return False
    # Two options of read_csv are keywords.
    return p.at_name(NOT_FUNCTIONS, offset) or p.peek(offset) in ("decimal", "null")


def _argument(p: Parser, names: list[str]) -> s.Expression:
    position = p.position
    if at_named_argument(p):
        name = p.label()
        if name in names:
            raise syntax_error(f'argument name "{name}" used more than once', position)
        names.append(name)
        p.advance()
    elif names:
        raise syntax_error("positional argument cannot follow named argument", position)
    return expressions.expression(p)


def with_aggregate_clauses(p: Parser, call: s.Call) -> s.Call:
    if p.key == "within":
        call = _within_group(p, call)
    if p.begins("filter ( where"):
        call = replace(call, filter=expressions.expression(p))
        p.expect(")")
    if p.accept("over"):
        position = p.position
        over = window_spec(p) if p.key == "(" else s.WindowName(p.name(), position=position)
        call = replace(call, over=over)
    return call


def _within_group(p: Parser, call: s.Call) -> s.Call:
    position = p.position
    p.expect("within group ( order by")
    keys = p.list_of(sort_key)
    p.expect(")")
    clashes = {
        "multiple ORDER BY clauses": bool(call.order_by),
        "DISTINCT": call.distinct,
        "VARIADIC": call.variadic,
    }
    for clause, present in clashes.items():
        if present:
            raise syntax_error(f"cannot use {clause} with WITHIN GROUP", position)
    return replace(call, order_by=keys, within_group=True)


def order_clause(p: Parser) -> tuple[s.SortKey, ...]:
    return p.list_of(sort_key) if p.begins("order by") else ()


def sort_key(p: Parser) -> s.SortKey:
    position = p.position
    key = expressions.expression(p)
    operator = _ordering_operator(p) if p.accept("using") else ">" if direction(p) else "<"
    return s.SortKey(key, ">" in operator, nulls_order(p), "~" in operator, position=position)


def direction(p: Parser) -> bool:
    """Whether the order is descending."""
    return p.accept_any("asc", "desc") == "desc"


def nulls_order(p: Parser) -> bool | None:
    """Whether NULLs come first, if that is said."""
    order = p.accept_any("nulls first", "nulls last")
    return None if order is None else order == "nulls first"


def _ordering_operator(p: Parser) -> str:
    position = p.position
    _, name = expressions.operator_name(p)
    if name not in _ORDERING_OPERATORS:
        message = f"operator {name} is not a valid ordering operator"
        raise SqlError(SqlState.WRONG_OBJECT_TYPE, message, position)
    return name


def window_spec(p: Parser) -> s.WindowSpec:
    position = p.position
    p.expect("(")
    base = p.name() if p.at_name() and p.key != "partition" and p.key not in _UNITS else None
    partition_by = p.list_of(expressions.expression) if p.begins("partition by") else ()
    order_by = order_clause(p)
    frame = _frame(p) if p.key in _UNITS else None
    p.expect(")")
    return s.WindowSpec(base, partition_by, order_by, frame, position=position)


def _frame(p: Parser) -> s.Frame:
    position = p.position
    unit = p.choose(_UNITS)
    between = p.accept("between")
    start = _frame_bound(p)
    end = s.FrameBound(s.BoundKind.CURRENT_ROW, position=start.position)
    if between:
        p.expect("and")
        end = _frame_bound(p)
    _check_bounds(start, end)
    exclusion = p.choose(_EXCLUSIONS) if p.accept("exclude") else s.Exclusion.NO_OTHERS
    return s.Frame(unit, start, end, exclusion, between, position=position)


def _frame_bound(p: Parser) -> s.FrameBound:
    position = p.position
    if fixed := p.accept_any(*_FIXED_BOUNDS):
        return s.FrameBound(_FIXED_BOUNDS[fixed], position=position)
    offset = expressions.expression(p)
    return s.FrameBound(p.choose(_OFFSET_BOUNDS), offset, position=position)


def _check_bounds(start: s.FrameBound, end: s.FrameBound) -> None:
    if start.kind is s.BoundKind.UNBOUNDED_FOLLOWING:
        message, position = "frame start cannot be UNBOUNDED FOLLOWING", start.position
    elif end.kind is s.BoundKind.UNBOUNDED_PRECEDING:
        message, position = "frame end cannot be UNBOUNDED PRECEDING", end.position
    elif _BOUND_ORDER.index(start.kind) > _BOUND_ORDER.index(end.kind):
        row = "current" if start.kind is s.BoundKind.CURRENT_ROW else "following"
        message, position = (
            f"frame starting from {row} row cannot have preceding rows",
            end.position,
        )
    else:
        return
    raise SqlError(SqlState.WINDOWING_ERROR, message, position)
