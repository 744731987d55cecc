"""Proves that a plan is well formed, and that a rewrite kept what its parent relies on."""

import os
from collections.abc import Iterable, Mapping, Sequence

from ...values.errors import SqlError, SqlState
from ...values.types import BOOL, Type
from .expressions import (
    AggregateCall,
    And,
    Case,
    Coalesce,
    Column,
    Compare,
    Expr,
    InList,
    Not,
    Or,
    Ref,
    Subquery,
    WindowCall,
)
from .operators import (
    Aggregate,
    Binding,
    CteScan,
    Definer,
    Filter,
    Join,
    Plan,
    Project,
    RecursiveUnion,
    SetOperation,
    Union,
    Values,
    Window,
    With,
)
from .properties import children, free_columns, output_set


def checks_enabled() -> bool:
    return bool(os.environ.get("HOWDAH_CHECK_PLANS"))


def check_plan(plan: Plan) -> None:
    """Raise unless every column is defined once, before it is read, and the types agree."""
    _require_defined(free_columns(plan))
    _Checker(whole=True).check(plan, {})


def check_rewrite(before: Expr | Plan, after: Expr | Plan) -> None:
    """Raise unless `after` is well formed and can stand wherever `before` stood."""
    _require_defined(free_columns(after) - free_columns(before))
    if isinstance(before, Plan) and isinstance(after, Plan):
        same = [(c, c.type) for c in before.output] == [(c, c.type) for c in after.output]
        _require(same, f"the output {_names(before.output)} became {_names(after.output)}")
    elif isinstance(before, Expr) and isinstance(after, Expr):
        _require_types([after.type], [before.type], "a rewritten expression")
    else:
        _require(False, "an expression and an operator cannot replace each other")
    _Checker(whole=False).check(after, {})


class _Checker:
    def __init__(self, *, whole: bool) -> None:
        self._whole = whole
        self._types: dict[Column, Type] = {}
        self._subqueries: set[int] = set()

    def check(self, node: Expr | Plan, ctes: Mapping[int, Sequence[Column]]) -> None:
        if isinstance(node, Subquery):
            # One object may stand in several places, to be run once.
            if id(node) in self._subqueries:
                return
            self._subqueries.add(id(node))
        match node:
            case With(cte_id=cte_id, body=body):
                ctes = {**ctes, cte_id: body.output}
            case RecursiveUnion(columns, cte_id):
                ctes = {**ctes, cte_id: columns}
            case CteScan(columns, cte_id, name, positions) if cte_id in ctes:
                _require(all(each < len(ctes[cte_id]) for each in positions), f"{name} is narrower")
                _require_columns(columns, [ctes[cte_id][each] for each in positions], name)
            case CteScan(name=name):
                _require(not self._whole, f"nothing defines the CTE {name}")
            case _:
                pass
        for child in sorted(children(node), key=lambda each: isinstance(each, Expr)):
            self.check(child, ctes)
        if isinstance(node, Plan):
            self._define(node)
            _check_operator(node)
        else:
            self._check_reference(node)
            _check_expression(node)

    def _define(self, plan: Plan) -> None:
        _require(len(output_set(plan)) == len(plan.output), f"{_names(plan.output)} has a repeat")
        for column in _defined_by(plan):
            _require(column not in self._types, f"{_names([column])} is defined twice")
            self._types[column] = column.type

    def _check_reference(self, expression: Expr) -> None:
        if isinstance(expression, Ref):
            defined = self._types.get(expression.column, expression.type)
            _require_types([expression.type], [defined], _names([expression.column]))


def _defined_by(plan: Plan) -> Iterable[Column]:
    match plan:
        case Definer(columns):
            return columns
        case Project(_, bindings):
            return [each.column for each in bindings if each.expression != Ref(each.column)]
        case Aggregate():
            return plan.output
        case _:
            passed = {column for each in plan.inputs for column in each.output}
            return [each for each in plan.output if each not in passed]


def _check_operator(plan: Plan) -> None:
    match plan:
        case Filter(condition=condition) | Join(condition=condition):
            _require_types([condition.type], [BOOL], "a condition")
        case Project(_, bindings):
            _check_bindings(bindings, None)
        case Aggregate(_, keys, calls, grouping_sets):
            _check_bindings(keys, None)
            _check_bindings(calls, AggregateCall)
            places = [place for each in grouping_sets or () for place in each]
            _require(all(place < len(keys) for place in places), "a grouping set lacks its key")
        case Window(input, calls=calls, reuses_sort=reuses_sort):
            _check_bindings(calls, WindowCall)
            _require(isinstance(input, Window) or not reuses_sort, "there is no sort to reuse")
        case Union(columns) | SetOperation(columns) | RecursiveUnion(columns):
            for branch in plan.inputs:
                _require_columns(branch.output, columns, "a branch")
        case Values(columns, rows):
            for row in rows:
                _require_types([each.type for each in row], [c.type for c in columns], "a row")
        case _:
            pass


def _check_bindings(bindings: Iterable[Binding], call: type[Expr] | None) -> None:
    for each in bindings:
        name = _names([each.column])
        _require_types([each.expression.type], [each.column.type], name)
        found = type(each.expression)
        in_place = found is call if call else found not in (AggregateCall, WindowCall)
        _require(in_place, f"{name} cannot be a {found.__name__} here")


def _check_expression(expression: Expr) -> None:
    match expression:
        case Compare(_, left, right):
            operands, expected = [right], left.type
        case InList(operand, items):
            operands, expected = items, operand.type
        case And(operands) | Or(operands):
            expected = BOOL
        case Not(operand):
            operands, expected = [operand], BOOL
        case Case(arms, otherwise, expected):
            operands = [*(arm.result for arm in arms), otherwise]
        case Coalesce(operands, expected):
            pass
        case _:
            return
    place = f"the operands of {type(expression).__name__}"
    _require_types([each.type for each in operands], [expected] * len(operands), place)


def _require_defined(undefined: frozenset[Column]) -> None:
    _require(not undefined, f"nothing defines {_names(undefined)}")


def _require_columns(found: Sequence[Column], expected: Sequence[Column], place: str) -> None:
    _require_types([each.type for each in found], [each.type for each in expected], place)


def _require_types(found: Sequence[Type], expected: Sequence[Type], place: str) -> None:
    """Modifiers may differ: a `numeric(8,2)` is a `numeric`."""
    if [each.oid for each in found] != [each.oid for each in expected]:
        _require(False, f"{place} has {list(found)} where {list(expected)} is due")


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise SqlError(SqlState.INTERNAL_ERROR, f"malformed plan: {fault}")


def _names(columns: Iterable[Column]) -> str:
    return f"({', '.join(f'{each.name}#{each.id}' for each in columns)})"
