"""Windows that stand one above another with only projections between them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..plan.build import selected
from ..plan.expressions import Column, Expr
from ..plan.operators import Plan, Project, Window
from ..plan.properties import free_columns, has_subquery, is_volatile
from .build import definitions, inline, listed, restored


@dataclass(frozen=True, slots=True)
class WindowStack:
    """All of `windows` see the same rows, so they can run in any order that their reads allow."""

    top: Window
    base: Plan
    windows: Sequence[Window]
    """From the bottom up, with the projections' columns inlined. Their inputs mean nothing."""
    projected: dict[Column, Expr]

    @staticmethod
    def under(top: Window) -> "WindowStack":
        layers: list[Window | Project] = []
        node: Plan = top
        while isinstance(node, Window | Project) and _can_move(node):
            layers.append(node)
            node = node.input
        while layers and isinstance(layers[-1], Project):
            node = layers.pop()
        windows: list[Window] = []
        projected: dict[Column, Expr] = {}
        for layer in reversed(layers):
            inlined = inline(layer, projected)
            if isinstance(inlined, Window):
                windows.append(inlined)
            else:
                projected |= definitions(inlined)
        return WindowStack(top, node, windows, projected)

    def rebuilt(self, windows: Iterable[Window]) -> Plan:
        """A replacement for `top` that runs these windows, from the bottom up."""
        plan = self.base
        for each in windows:
            plan = replace(each, input=plan)
        if self.projected:
            return restored(plan, self.top.output, self.projected)
        return selected(plan, self.top.output)


def reads_result(window: Window, other: Window) -> bool:
    results = [call.column for call in other.calls]
    return any(not free_columns(each).isdisjoint(results) for each in window.expressions)


def sort_keys(window: Window) -> str:
    return listed([*window.partition, *(key.expression for key in window.order)]) or "nothing"


def _can_move(node: Window | Project) -> bool:
    inlined = isinstance(node, Project)
    return not any(is_volatile(e) or (inlined and has_subquery(e)) for e in node.expressions)
