"""Raises the error of a constant expression while planning, as PostgreSQL does.

So `CASE WHEN n < 0 THEN 1 / 0 END` fails even if no row takes that arm. Only a guard that is
constant itself protects what follows it.
"""

from collections.abc import Iterable
from enum import Enum, auto
from typing import TypeAlias

from ..values.environment import Environment
from ..values.functions.declare import Kind, Volatility
from .plan.evaluate import evaluate
from .plan.expressions import (
    And,
    Bound,
    Call,
    Case,
    Cast,
    Coalesce,
    Column,
    Compare,
    Expr,
    InList,
    IsNull,
    Let,
    Literal,
    Not,
    Or,
    Parameter,
    Quantified,
    Ref,
    Subquery,
    SubqueryKind,
)
from .plan.operators import Aggregate, Filter, Plan, Project, Scan, Values, With, Write
from .plan.properties import can_fail, children, is_routine_call, node_kinds, volatility
from .rules.cte_scans import scans_of


class _Open(Enum):
    VARIES = auto()
    """It is computed for each row or each execution."""
    MAY_FOLD = auto()
    """PostgreSQL may know it while planning, as a parameter or a subquery's constant column."""


_Value: TypeAlias = Literal | _Open


def raise_constant_errors(plan: Plan, environment: Environment) -> None:
    if can_fail(plan):
        _Folder(environment).plan(plan)


class _Folder:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._varying: set[Column] = set()

    def plan(self, plan: Plan) -> None:
        match plan:
            case Scan():
                self._varying.update(plan.columns)
            case Values(columns, rows) if len(rows) > 1:
                # An INSERT may have very many rows, and computes them all anyway.
                self._varying.update(columns)
            case With(input, cte_id, body=body):
                if scans_of(cte_id, input) or Write in node_kinds(body):
                    self.plan(body)
                self.plan(input)
            case Filter(input, Literal(False | None)) if not isinstance(input, Scan):
                pass  # PostgreSQL does not plan a subquery whose rows it knows not to need.
            case Project(input, bindings):
                self.plan(input)
                values = self._each(plan.expressions)
                pairs = zip(bindings, values, strict=True)
                self._varying.update(each.column for each, it in pairs if it is _Open.VARIES)
            case _:
                for each in plan.inputs:
                    self.plan(each)
                self._each(plan.expressions)
                if isinstance(plan, Aggregate):
                    self._varying.update(plan.output)

    def _each(self, expressions: Iterable[Expr]) -> list[_Value]:
        return list(map(self._value, expressions))

    def _value(self, node: Expr) -> _Value:
        match node:
            case Literal():
                return node
            case Ref(column):
                return _Open.VARIES if column in self._varying else _Open.MAY_FOLD
            case Parameter() | Bound():
                return _Open.MAY_FOLD
            case Subquery(kind, plan):
                while kind is SubqueryKind.EXISTS and isinstance(plan, Project):
                    plan = plan.input
                self.plan(plan)
                return _Open.VARIES
            case Call(function) if function.name == "$refuse_value":
                return _Open.VARIES  # A domain's checks wait for a row.
            case Case():
                return self._case(node)
            case And() | Or() | Coalesce():
                return self._up_to_decisive(node)
            case Let():
                return self._each([node.value, node.body])[-1]
            case _:
                return self._applied(node)

    def _case(self, case: Case) -> _Value:
        varies = False
        for arm in case.arms:
            match self._value(arm.condition):
                case _Open.MAY_FOLD:
                    return _Open.MAY_FOLD
                case _Open.VARIES:
                    varies = True
                    self._value(arm.result)
                case Literal(True):
                    result = self._value(arm.result)
                    return _Open.VARIES if varies else result
                case _:
                    pass
        result = self._value(case.otherwise)
        return _Open.VARIES if varies else result

    def _up_to_decisive(self, node: And | Or | Coalesce) -> _Value:
        values: list[_Value] = []
        for operand in node.operands:
            values.append(value := self._value(operand))
            if value is _Open.MAY_FOLD:
                return value
            if isinstance(value, Literal) and value.value is not None:
                if isinstance(node, Coalesce):
                    return _Open.VARIES if _Open.VARIES in values else value
                if value.value == isinstance(node, Or):
                    return value
        return _Open.VARIES if _Open.VARIES in values else self._folded(node, values)

    def _applied(self, node: Expr) -> _Value:
        values = self._each(each for each in children(node) if isinstance(each, Expr))
        if _Open.VARIES in values:
            # A strict function of NULL is NULL.
            has_null = any(isinstance(each, Literal) and each.value is None for each in values)
            return _Open.MAY_FOLD if has_null else _Open.VARIES
        if _Open.MAY_FOLD in values:
            return _Open.MAY_FOLD
        if is_routine_call(node) or (
            isinstance(node, Call) and node.function.kind is Kind.SET_RETURNING
        ):
            return _Open.VARIES
        if isinstance(node, Call | Cast | Compare | Not | IsNull | InList | Quantified):
            return self._folded(node, values)
        return _Open.VARIES

    def _folded(self, node: Expr, values: Iterable[_Value]) -> _Value:
        literals = (each for each in values if isinstance(each, Literal))
        node = node.map_parts(Expr, lambda _: next(literals))
        if volatility(node) is not Volatility.IMMUTABLE:
            return _Open.VARIES
        return Literal(evaluate(node, self._environment), node.type)
