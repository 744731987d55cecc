"""Narrows a union to the columns that vary."""

from ..explain.expressions import show
from ..facts import Facts
from ..facts.predicates import common_constants
from ..plan.build import selected
from ..plan.expressions import Ref
from ..plan.operators import Union
from .build import restored
from .declare import Miss, Rewritten, rule


@rule(Union)
def pull_up_union_constants(node: Union, facts: Facts) -> Rewritten | Miss | None:
    """Take a column that holds the same value in every branch out, and project it above.

    The values must be identical, not just equal, and are already of the column's type. One column
    always stays, to carry the rows.
    """
    shared = common_constants(node)
    if not shared:
        return _near_miss(node, facts)
    if len(shared) == len(node.columns):
        del shared[0]
    if not shared:
        return Miss(f"{_named(node, 0)} is the last column of the union")
    kept = [place for place in range(len(node.columns)) if place not in shared]
    branches = tuple(selected(one, [one.output[place] for place in kept]) for one in node.branches)
    narrowed = Union(tuple(node.columns[place] for place in kept), branches)
    pulled = {node.columns[place]: value for place, value in shared.items()}
    detail = ", ".join(f"{_named(node, at)} is always {show(each)}" for at, each in shared.items())
    return Rewritten(restored(narrowed, node.columns, pulled), detail)


def _near_miss(node: Union, facts: Facts) -> Miss | None:
    for place in range(len(node.columns)):
        reason = f"{_named(node, place)} is a different constant in some branch"
        for branch in node.branches:
            own = branch.output[place]
            if own not in facts.constants(branch):
                if not (why := facts.why_not_constant(Ref(own), branch)):
                    break
                reason = why
        else:
            return Miss(reason)
    return None


def _named(node: Union, place: int) -> str:
    name = node.columns[place].name
    return f"column {place + 1}" if name == "?column?" else name
