"""Replaces each tree of joins in a plan by the cheapest that the search finds."""

from dataclasses import replace

from ...catalog.reader import CatalogReader
from ..plan.build import filtered, selected
from ..plan.expressions import Compare, Expr, Subquery
from ..plan.operators import Join, JoinKind, Plan
from ..plan.properties import conjunction, is_lateral, map_children, node_kinds
from .estimates import Estimator
from .graph import MIRRORED, JoinGraph, KeyClass, is_movable, join_graph
from .search import cheapest_tree
from .trees import CostModel, JoinedSet, JoinTree, is_held, newly_applicable


def order_joins(plan: Plan, catalog: CatalogReader) -> Plan:
    """`plan` with its joins in a cheap order, and the smaller input of each on the right."""
    if Join not in node_kinds(plan):
        return plan
    return _Reorderer(Estimator(plan, catalog)).plan(plan)


class _Reorderer:
    def __init__(self, estimator: Estimator) -> None:
        self._estimator = estimator
        self._subqueries: dict[int, Expr] = {}
        """By identity, because the executor runs a subquery once for all places that share it."""

    def plan(self, plan: Plan) -> Plan:
        if Join not in node_kinds(plan):
            return plan
        if not is_movable(plan):
            return self._with_smaller_right(map_children(plan, self._child))
        graph = join_graph(self._in_conditions(plan), self.plan)
        tree = cheapest_tree(CostModel(graph, self._estimator))
        return selected(_Assembler(graph, self._estimator).plan(tree), plan.output)

    def _child(self, node: Expr | Plan) -> Expr | Plan:
        return self.plan(node) if isinstance(node, Plan) else self._expression(node)

    def _expression(self, expression: Expr) -> Expr:
        if Join not in node_kinds(expression):
            return expression
        if not isinstance(expression, Subquery):
            return expression.map_parts(Expr, self._expression)
        if id(expression) not in self._subqueries:
            self._subqueries[id(expression)] = expression.map_parts(Plan, self.plan)
        return self._subqueries[id(expression)]

    def _in_conditions(self, plan: Plan) -> Plan:
        """Order the joins of the subqueries in the conditions of a tree of joins."""
        if Subquery not in node_kinds(plan) or not is_movable(plan):
            return plan
        return plan.map_parts(Expr, self._expression).map_parts(Plan, self._in_conditions)

    def _with_smaller_right(self, plan: Plan) -> Plan:
        if not isinstance(plan, Join) or is_lateral(plan):
            return plan
        if self._estimator.rows(plan.right) <= self._estimator.rows(plan.left):
            return plan
        return selected(_mirrored(plan), plan.output)


class _Assembler:
    """Makes the operators for a tree, with each condition at the lowest place it can have."""

    def __init__(self, graph: JoinGraph, estimator: Estimator) -> None:
        self._graph = graph
        self._estimator = estimator

    def plan(self, tree: JoinTree) -> Plan:
        if tree.sides is None:
            return self._input(tree.joined.inputs)
        a, b = tree.sides
        if a.joined.pending:
            a, b = b, a
        conditions = self._conditions(a.joined, b.joined)
        if pending := b.joined.pending:
            kind, condition = pending.attachment.kind, pending.attachment.condition
        else:
            kind, condition, conditions = JoinKind.INNER, conjunction(conditions), []
        join = Join(kind, self.plan(a), self.plan(b), condition)
        if is_held(a.joined, b.joined):
            join = _mirrored(join)
        return filtered(join, conditions)

    def _input(self, bit: int) -> Plan:
        return self._graph.inputs[bit.bit_length() - 1].plan

    def _conditions(self, a: JoinedSet, b: JoinedSet) -> list[Expr]:
        classes = (self._graph.classes[index] for index in sorted(a.keys.keys() & b.keys.keys()))
        keys = (Compare(c.operator, self._member(c, a), self._member(c, b)) for c in classes)
        others = (c.expression for c in self._graph.conditions if newly_applicable(c, a, b))
        return [*keys, *others]

    def _member(self, key: KeyClass, side: JoinedSet) -> Expr:
        """The key's expression on the largest input, so that small ones need not pass theirs on."""
        bits = (bit for bit in key.members if bit & side.inputs)
        return key.members[max(bits, key=lambda bit: self._estimator.rows(self._input(bit)))]


def _mirrored(join: Join) -> Join:
    return replace(join, kind=MIRRORED[join.kind], left=join.right, right=join.left)
