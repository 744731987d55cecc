"""Recognises `LEFT JOIN ... WHERE key IS NULL` as the anti join that it is."""

from ..facts import Facts
from ..facts.nulls import rejects_nulls
from ..plan.build import filtered
from ..plan.copy import renew
from ..plan.expressions import IsNull, Ref
from ..plan.operators import Filter, Join, JoinKind
from ..plan.properties import conjuncts, output_set, substitute
from .build import padded
from .declare import Rewritten, rule


@rule(Filter)
def find_anti_joins(node: Filter, facts: Facts) -> Rewritten | None:
    """Make a left join an anti join, if a filter keeps only its rows without a match.

    The filter asks for NULL in a column that has a value in every match.
    """
    join = node.input
    if not (isinstance(join, Join) and join.kind is JoinKind.LEFT):
        return None
    conditions = conjuncts(node.condition)
    for each in conditions:
        match each:
            case IsNull(Ref(column)) if column in output_set(join.right) and (
                column in facts.not_null(join.right) or rejects_nulls(join.condition, {column})
            ):
                unmatched = padded(_anti(join), join.output)
                rest = [other for other in conditions if other is not each]
                return Rewritten(filtered(unmatched, rest), f"{column.name} is NULL in no match")
            case _:
                pass
    return None


def _anti(join: Join) -> Join:
    """On a copy of the right side, because the NULLs above take over its columns' ids."""
    right = renew(join.right)
    copies = dict(zip(join.right.output, map(Ref, right.output), strict=True))
    return Join(JoinKind.ANTI, join.left, right, substitute(join.condition, copies))
