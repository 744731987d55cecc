"""Carries what is known of a join key over to the key that equals it."""

from collections.abc import Iterator
from dataclasses import replace

from ..facts import Facts
from ..facts.canonical import canonical
from ..facts.equality import ignores_form
from ..facts.predicates import Identical, equated_columns, equivalence_classes
from ..plan.build import filtered
from ..plan.expressions import Compare, Comparison, Expr, InList, Literal, Or, Ref
from ..plan.operators import Join, Plan
from ..plan.properties import can_fail, conjuncts, free_columns, output_set, substitute
from .build import listed
from .declare import Rewritten, rule
from .place_join_conditions import FILTERS_LEFT, FILTERS_RIGHT


@rule(Join)
def infer_predicates(node: Join, facts: Facts) -> Rewritten | None:
    """Filter one side of a join by what is known of the equal column on the other.

    From `a = b` and `a < 5` follows `b < 5` for every match. Only tests that cannot fail, and
    cannot tell equal values apart, carry over.
    """
    to_left = _inferred(node, node.right, node.left, facts) if node.kind in FILTERS_LEFT else []
    to_right = _inferred(node, node.left, node.right, facts) if node.kind in FILTERS_RIGHT else []
    if not to_left and not to_right:
        return None
    inferred = replace(
        node, left=filtered(node.left, to_left), right=filtered(node.right, to_right)
    )
    return Rewritten(inferred, f"adds {listed(to_left + to_right)}")


def _inferred(join: Join, source: Plan, target: Plan, facts: Facts) -> list[Expr]:
    tests = list(_portable(source, facts))
    if not tests:
        return []
    inputs = [*facts.known_predicates(source), *facts.known_predicates(target)]
    classes = equivalence_classes([*conjuncts(join.condition), *inputs])
    known = {canonical(each) for each in _portable(target, facts)}
    inferred: dict[str, Expr] = {}
    for test in tests:
        (column,) = free_columns(test)
        for member in classes.get(column, ()):
            if member in output_set(target):
                carried = substitute(test, {column: Ref(member)})
                inferred.setdefault(canonical(carried), carried)
    return [each for key, each in inferred.items() if key not in known]


def _portable(plan: Plan, facts: Facts) -> Iterator[Expr]:
    for each in facts.known_predicates(plan):
        if isinstance(each, Identical):
            if isinstance(each.value, Literal) and each.value.value is None:
                continue
            each = Compare(Comparison.EQ, each.operand, each.value)
        is_test = isinstance(each, Compare | InList | Or) and not equated_columns(each)
        if is_test and ignores_form(each) and not can_fail(each):
            yield each
