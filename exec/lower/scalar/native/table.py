"""The table of native lowerings of functions and operators."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeAlias

from .....planner.plan.expressions import Call
from ...engine import Engine
from ..forms import constant
from ..value import Value

Lowering: TypeAlias = Callable[[Engine, Call, Sequence[Value]], Value | None]
"""Returns None for overloads, forms and bounds that it cannot vouch for."""

_LOWERINGS: defaultdict[str, list[Lowering]] = defaultdict(list)


def native(*names: str) -> Callable[[Lowering], Lowering]:
    def register(lowering: Lowering) -> Lowering:
        for name in names:
            _LOWERINGS[name].append(lowering)
        return lowering

    return register


def lower_call(engine: Engine, call: Call, arguments: Sequence[Value]) -> Value | None:
    if call.function.strict and any(each.is_null for each in arguments):
        return constant(None, call.type)
    for lowering in _LOWERINGS.get(call.function.name, ()):
        if result := lowering(engine, call, arguments):
            return result
    return None
