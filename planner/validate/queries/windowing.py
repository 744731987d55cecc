"""The `Window` operators of a query: one for each call, which the rules then merge."""

from collections.abc import Sequence
from dataclasses import replace

from ...plan.expressions import Expr, Ref
from ...plan.operators import Binding, Plan, Window
from ..building import can_repeat, column_for, extended
from ..expressions.set_calls import set_call_depth
from ..names.scopes import WindowUse
from ..provenance import written_form
from .set_returning import with_set_calls


def with_windows(
    plan: Plan, uses: Sequence[WindowUse], values: Sequence[Expr]
) -> tuple[Plan, list[Expr]]:
    """A key that must not be computed twice gets a column, which like keys and items share."""
    keys = (key for use in uses for key in (*use.partition, *(k.expression for k in use.order)))
    once = {written_form(key): key for key in keys if not can_repeat(key) or set_call_depth(key)}
    plan, computed = with_set_calls(plan, list(once.values()))
    bindings = {
        form: Binding(column_for(key), key) for form, key in zip(once, computed, strict=True)
    }
    plan = extended(plan, bindings.values())

    def shared(value: Expr) -> Expr:
        binding = bindings.get(written_form(value)) if bindings else None
        return Ref(binding.column) if binding else value

    for use in uses:
        order = tuple(replace(key, expression=shared(key.expression)) for key in use.order)
        plan = Window(
            plan, tuple(map(shared, use.partition)), order, (Binding(use.column, use.call),)
        )
    return plan, [shared(each) for each in values]
