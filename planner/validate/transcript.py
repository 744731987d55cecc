"""What the validator made of each piece of syntax, kept in order to print stored SQL again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...values.functions.declare import Function
from ...values.types import Type
from ..parse import syntax as s
from ..plan.expressions import Expr

if TYPE_CHECKING:
    from .names.namespaces import Namespace
    from .names.scopes import ClauseScope
    from .queries.select_list import SelectList


@dataclass(slots=True)
class Reading:
    """One expression as it was validated."""

    node: s.Expression
    value: Expr
    scope: ClauseScope
    wanted: Type | None = None
    """The type that whatever is around it first asked of it."""


class Transcript:
    """It knows nodes by identity, since equal ones can mean different things."""

    def __init__(self) -> None:
        self._by_node: dict[int, Reading] = {}
        self._by_value: dict[int, Reading] = {}
        self._functions: dict[int, tuple[s.Call, Function]] = {}
        self._selects: dict[int, SelectList] = {}
        self._stand_ins: dict[int, s.Query] = {}
        self._writes: dict[int, Sequence[Namespace]] = {}

    def note_expression(self, node: s.Expression, value: Expr, scope: ClauseScope) -> None:
        reading = Reading(node, value, scope)
        self._by_node.setdefault(id(node), reading)
        self._by_value[id(value)] = reading

    def note_function(self, node: s.Call, function: Function) -> None:
        self._functions.setdefault(id(node), (node, function))

    def note_coercion(self, value: Expr, target: Type) -> None:
        if (reading := self._by_value.get(id(value))) and reading.wanted is None:
            reading.wanted = target

    def note_select(self, query: s.Query, items: SelectList) -> None:
        self._selects.setdefault(id(query.body), items)

    def note_stand_in(self, query: s.Query, validated: s.Query) -> None:
        """In place of `query`, one is validated that selects more."""
        self._stand_ins.setdefault(id(query.body), validated)

    def note_write(self, node: s.Write, sources: Sequence[Namespace]) -> None:
        """`sources` are its target, and then the items of its FROM or USING."""
        self._writes.setdefault(id(node), sources)

    def sources(self, node: s.Write) -> Sequence[Namespace]:
        return self._writes[id(node)]

    def reading(self, node: s.Expression) -> Reading | None:
        """None for syntax that is taken apart without being an expression of its own."""
        return self._by_node.get(id(node))

    def function(self, node: s.Call) -> Function | None:
        """What the name meant. The call's value need not show it: an aggregate's is a column."""
        found = self._functions.get(id(node))
        return found and found[1]

    def select_list(self, query: s.Query) -> SelectList:
        return self._selects[id(self._stand_ins.get(id(query.body), query).body)]
