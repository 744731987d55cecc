"""Lifts the costly subexpressions that an operator repeats into a projection below it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from ...values.functions.declare import Kind
from ..explain.expressions import show
from ..facts.canonical import canonical
from ..plan.expressions import (
    AggregateCall,
    And,
    Call,
    Case,
    Cast,
    Coalesce,
    Column,
    Expr,
    InList,
    Let,
    Or,
    Quantified,
    Ref,
    Subquery,
)
from ..plan.operators import Aggregate, Binding, Filter, Project
from ..plan.properties import can_fail, free_columns, is_volatile, node_kinds, output_set
from .build import listed
from .declare import Miss, Rewritten

_COSTLY = frozenset([Call, Case, Quantified, Subquery])


@dataclass(slots=True)
class _Uses:
    written: Expr
    """An occurrence without a guard, if there is one."""
    guarded: bool
    count: int = 1


def share_subexpressions(node: Project | Aggregate | Filter) -> Rewritten | Miss | None:
    """An expression that can fail is lifted only if some occurrence runs for every row."""
    uses: dict[str, _Uses] = {}
    for each in node.expressions:
        _count(each, False, output_set(node.input), uses)
    repeated = {key: each for key, each in uses.items() if each.count > 1}
    if not repeated:
        return None
    lifted = {
        key: Binding(Column.new(show(each.written), each.written.type), each.written)
        for key, each in repeated.items()
        if not (each.guarded and can_fail(each.written))
    }
    if not lifted:
        first = next(iter(repeated.values())).written
        return Miss(f"{show(first)} can fail, and a condition guards each of its uses")
    return _with_lifted(node, lifted)


def first_to_share(conditions: Sequence[Expr], row: frozenset[Column]) -> int | None:
    """The place of the first conjunct that always computes something that is used again."""
    uses: dict[str, _Uses] = {}
    places: dict[str, int] = {}
    for place, each in enumerate(conditions):
        known = len(uses)
        _count(each, False, row, uses)
        new = islice(reversed(uses.items()), len(uses) - known)
        places |= {key: place for key, found in new if not found.guarded}
    return min((place for key, place in places.items() if uses[key].count > 1), default=None)


def is_costly(expression: Expr) -> bool:
    """Whether it does more than compare and widen columns."""
    kinds = node_kinds(expression)
    return not _COSTLY.isdisjoint(kinds) or (Cast in kinds and can_fail(expression))


def _count(expression: Expr, guarded: bool, row: frozenset[Column], uses: dict[str, _Uses]) -> None:
    if not is_costly(expression):
        return
    if _is_candidate(expression, row):
        if known := uses.get(canonical(expression)):
            known.count += 1
            if known.guarded and not guarded:
                known.written, known.guarded = expression, False
            return
        uses[canonical(expression)] = _Uses(expression, guarded)
    for operand, conditional in _operands(expression):
        _count(operand, guarded or conditional, row, uses)


def _is_candidate(expression: Expr, row: frozenset[Column]) -> bool:
    if isinstance(expression, AggregateCall):
        return False
    varies = not row.isdisjoint(free_columns(expression))
    return varies and is_costly(expression) and not is_volatile(expression)


def _operands(expression: Expr) -> Iterator[tuple[Expr, bool]]:
    """The operands computed from the input row, each with whether only some rows compute it."""
    if _is_closed(expression):
        return
    operands = expression.parts(Expr)
    match expression:
        case AggregateCall(filter=Expr() as filter):
            yield from ((each, each is not filter) for each in operands)
        case And() | Or() | Case() | Coalesce() | InList():
            yield from ((each, place > 0) for place, each in enumerate(operands))
        case _:
            yield from ((each, False) for each in operands)


def _is_closed(expression: Expr) -> bool:
    """Whether its operands read something besides the input row."""
    if isinstance(expression, AggregateCall):
        return expression.function.kind is Kind.ORDERED_SET
    return isinstance(expression, Ref | Let | Subquery)


def _with_lifted(node: Project | Aggregate | Filter, lifted: dict[str, Binding]) -> Rewritten:
    row = output_set(node.input)
    used: dict[Column, Binding] = {}

    def visit(expression: Expr) -> Expr:
        if _is_candidate(expression, row) and (binding := lifted.get(canonical(expression))):
            used[binding.column] = binding
            return Ref(binding.column)
        return expression if _is_closed(expression) else expression.map_parts(Expr, visit)

    above = node.map_parts(Expr, visit)
    read = frozenset[Column]().union(*map(free_columns, above.expressions))
    if isinstance(node, Filter):
        read = row
    passed = [Binding.passing(each) for each in node.input.output if each in read]
    below = Project(node.input, (*passed, *used.values()))
    detail = f"computes {listed(each.expression for each in used.values())} once"
    return Rewritten(replace(above, input=below), detail)
