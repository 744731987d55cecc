"""One plan for all statements that differ only in their constants.

A BI tool sends the same query again and again with other dates and names in its text. Each is
optimized for its own constants. But if that gives a plan of a shape that has run before, the
earlier one runs, with the constants as parameters, and the code written for it is used again.
"""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import fields
from functools import cache
from typing import Any, NamedTuple, cast

from ..values.datum import Datum
from ..values.types import BOOL, Type
from .plan.expressions import Call, Column, Compare, Expr, InList, Literal, Parameter, Subquery
from .plan.operators import LockRows, Plan, Write
from .plan.properties import map_children, node_kinds
from .plan.tree import Node, memoized

_KEPT = 256
_TAKE_PARAMETERS = (Call, Compare, InList)


class TemplatedPlan(NamedTuple):
    plan: Plan
    constants: Sequence[Datum]
    """To put after the statement's own parameters. They are `$0`, `$-1` and so on, from the end."""


@memoized
def templated(plan: Plan) -> TemplatedPlan:
    # The runtime plans a write's rechecks from the operator, and knows only the user's parameters.
    if not node_kinds(plan).isdisjoint((Write, LockRows)):
        return TemplatedPlan(plan, ())
    shape = _Shape(plan)
    key = tuple(shape.tokens)
    with _lock:
        template = _templates.pop(key, None) or cast(Plan, shape.lifted(plan))
        _templates[key] = template
        if len(_templates) > _KEPT:
            _templates.popitem(last=False)
    return TemplatedPlan(template, [each.value for each in reversed(shape.constants)])


_lock = threading.Lock()
_templates: OrderedDict[Hashable, Plan] = OrderedDict()


class _Shape:
    """All that a plan's execution depends on, but for its constants and the ids of its columns.

    Tables and functions stand in it by their identity. The template keeps them alive.
    """

    def __init__(self, plan: Plan) -> None:
        self.tokens: list[Hashable] = []
        self.constants: dict[Literal, int] = {}
        self._ids: dict[int, int] = {}
        self._subqueries: dict[int, int] = {}
        self._lifted: dict[int, Expr | Plan] = {}
        self._add(plan, False)

    def _add(self, value: Any, may_be_lifted: bool) -> None:
        tokens, kind = self.tokens, cast("type[object]", type(value))
        if kind is Column:
            tokens += self._id(value.id), value.type, value.type.name
        elif kind is Literal:
            if may_be_lifted and _is_liftable(value):
                tokens += Parameter, self.constants.setdefault(value, len(self.constants))
            else:
                tokens.append(value)
            tokens += value.type, value.type.name
        elif kind is tuple:
            tokens.append(len(value))
            for each in value:
                self._add(each, may_be_lifted)
        elif isinstance(value, Node):
            tokens.append(kind)
            if kind is Subquery:  # One that stands in two places runs once.
                tokens.append(self._subqueries.setdefault(id(value), len(self._subqueries)))
            for name in _field_names(kind):
                own = getattr(value, name)
                self._add(self._id(own) if name == "cte_id" else own, kind in _TAKE_PARAMETERS)
        elif isinstance(value, Type):
            tokens += value, value.name
        else:
            tokens.append(value if isinstance(value, int | str | None) else (id(value),))

    def _id(self, own: int) -> int:
        return self._ids.setdefault(own, len(self._ids))

    def lifted(self, node: Expr | Plan) -> Expr | Plan:
        def child(each: Expr | Plan) -> Expr | Plan:
            if type(node) in _TAKE_PARAMETERS and isinstance(each, Literal) and _is_liftable(each):
                return Parameter(-self.constants[each], each.type)
            return self.lifted(each)

        if id(node) not in self._lifted:
            self._lifted[id(node)] = map_children(node, child)
        return self._lifted[id(node)]


def _is_liftable(literal: Literal) -> bool:
    return literal.value is not None and not literal.type.is_a(BOOL)


@cache
def _field_names(kind: Any) -> Sequence[str]:
    return [each.name for each in fields(kind) if each.init]
