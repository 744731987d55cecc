"""Copies of a plan that can stand beside the original, as each column has one definition."""

from dataclasses import replace
from typing import TypeVar

from .expressions import Column, Expr, Subquery, new_id
from .operators import CteScan, Plan, RecursiveUnion, With
from .properties import free_columns

N = TypeVar("N", Plan, Expr)


def renew(node: N) -> N:
    """A copy with new ids for the columns and CTEs defined inside. Its output matches by position.

    Correlations, and scans of CTEs that are defined outside, still mean the same.
    """
    return _Renewal(free_columns(node)).copy(node)


class _Renewal:
    def __init__(self, kept: frozenset[Column]) -> None:
        self._columns = {column: column for column in kept}
        self._ctes: dict[int, int] = {}
        self._subqueries: dict[int, Expr] = {}
        """By identity, so that a subquery which stands in several places is still one."""

    def expression(self, expression: Expr) -> Expr:
        if not isinstance(expression, Subquery):
            return self.copy(expression)
        if id(expression) not in self._subqueries:
            self._subqueries[id(expression)] = self.copy(expression)
        return self._subqueries[id(expression)]

    def copy(self, node: N) -> N:
        copied = self._with_cte_id(node) if isinstance(node, Plan) else node
        copied = copied.map_parts(Column, self._column)
        copied = copied.map_parts(Expr, self.expression)
        return copied.map_parts(Plan, self.copy)

    def _with_cte_id(self, plan: Plan) -> Plan:
        match plan:
            case With() | RecursiveUnion():
                # A recursive CTE may use one id for both nodes.
                return replace(plan, cte_id=self._ctes.setdefault(plan.cte_id, new_id()))
            case CteScan() if plan.cte_id in self._ctes:
                return replace(plan, cte_id=self._ctes[plan.cte_id])
            case _:
                return plan

    def _column(self, column: Column) -> Column:
        if column not in self._columns:
            self._columns[column] = column.renewed()
        return self._columns[column]
