"""Takes what every alternative of an OR requires out of it."""

from ..facts import Facts
from ..facts.canonical import identity
from ..plan.expressions import And, Expr, Or
from ..plan.properties import can_fail, conjunction, conjuncts, disjunction, is_volatile
from .declare import rule


@rule(Or, essential=True)
def factor_conditions(node: Or, facts: Facts) -> Expr | None:
    """Turn `(a AND b) OR (a AND c)` into `a AND (b OR c)`, so that `a` can be a join's key.

    AND distributes over OR with NULLs too. `a` now comes first, so it must be unable to fail,
    unless it came first before.
    """
    if not any(isinstance(each, And) for each in node.operands) or is_volatile(node):
        return None
    alternatives = [{identity(each): each for each in conjuncts(one)} for one in node.operands]
    common = {
        key: each
        for place, (key, each) in enumerate(alternatives[0].items())
        if all(key in other for other in alternatives) and (place == 0 or not can_fail(each))
    }
    if not common:
        return None
    rests = [[each for key, each in one.items() if key not in common] for one in alternatives]
    remainder = [disjunction(map(conjunction, rests))] if all(rests) else []
    return conjunction([*common.values(), *remainder])
