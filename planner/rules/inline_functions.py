"""Puts the bodies of users' functions into the query, where they run on whole batches."""

from ...catalog.routines import routine_of
from ..facts import Facts
from ..inlining import NotInlined, inlined
from ..plan.expressions import Call, Expr
from .declare import Miss, rule


@rule(Call)
def inline_functions(call: Call, facts: Facts) -> Expr | Miss | None:
    """Replace a call of your own function by the expression that its body amounts to."""
    routine = routine_of(call.function)
    if routine is None or call.function.name.startswith("$"):
        return None
    try:
        return inlined(call, facts)
    except NotInlined as why:
        return Miss(f"{routine.name}() {why}")
