"""Makes one union of nested ones."""

from ..facts import Facts
from ..plan.build import selected
from ..plan.expressions import Ref
from ..plan.operators import Plan, Project, Union
from .declare import rule


@rule(Union)
def flatten_unions(node: Union, facts: Facts) -> Plan | None:
    """Replace a branch that is a UNION ALL by its branches. The operation is associative."""
    branches = tuple(each for branch in node.branches for each in _branches(branch))
    return Union(node.columns, branches) if len(branches) > len(node.branches) else None


def _branches(branch: Plan) -> list[Plan]:
    match branch:
        case Union(_, branches):
            return list(branches)
        case Project(Union(columns, branches), bindings):
            read = [each.expression.column for each in bindings if isinstance(each.expression, Ref)]
            if len(set(read).intersection(columns)) < len(bindings):
                return [branch]
            places = [columns.index(each) for each in read]
            return [selected(one, [one.output[place] for place in places]) for one in branches]
        case _:
            return [branch]
