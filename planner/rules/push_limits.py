"""Cuts rows early where a limit above would drop them anyway."""

from dataclasses import replace

from ...values.types import INT8
from ..facts import Facts
from ..plan.alike_scans import is_many_scans
from ..plan.expressions import TRUE, Literal, Ref, SortKey
from ..plan.operators import Join, JoinKind, Limit, Plan, Project, Sort, Union, With
from ..plan.properties import (
    free_columns,
    has_one_row,
    has_subquery,
    is_volatile,
    output_set,
    substitute,
)
from .declare import Rewritten, rule

_MOST_ROWS = 2**63 - 1


@rule(Limit)
def push_limits(node: Limit, facts: Facts) -> Plan | Rewritten | None:
    """Repeat a limit, and the sort below it, in union branches and the kept side of a left join.

    The first n rows come from the first n of each branch, and each kept row gives one at least.
    A limit passes a projection, but never a filter, a window or a set-returning call.
    """
    below = node.input
    if isinstance(below, With) or (
        isinstance(below, Project) and not (node.offset and _has_volatile_column(below))
    ):
        return replace(below, input=replace(node, input=below.input))
    count = _rows_read(node)
    keys = below.keys if isinstance(below, Sort) else ()
    if count is None or any(is_volatile(each) or has_subquery(each) for each in keys):
        return None
    source = below.input if isinstance(below, Sort) else below
    cut = _cut_inputs(source, keys, count, facts)
    if cut is source:
        return None
    place = "each union branch" if isinstance(source, Union) else "the left join's kept side"
    limited = replace(node, input=Sort(cut, keys) if keys else cut)
    return Rewritten(limited, f"{place} stops after {count} rows")


def _has_volatile_column(project: Project) -> bool:
    return any(map(is_volatile, project.expressions))


def _rows_read(limit: Limit) -> int | None:
    match limit.count, limit.offset or Literal(0, INT8):
        case Literal(int(count)), Literal(int(offset)) if count >= 0 and offset >= 0:
            return min(count + offset, _MOST_ROWS)
        case _:
            return None


def _keeps_left(join: Join) -> bool:
    if join.kind is JoinKind.INNER:
        return join.condition == TRUE and has_one_row(join.right)
    return join.kind is JoinKind.LEFT


def _cut_inputs(source: Plan, keys: tuple[SortKey, ...], count: int, facts: Facts) -> Plan:
    def cut(input: Plan, own_keys: tuple[SortKey, ...]) -> Plan:
        bound = facts.row_bound(input)
        if (bound is not None and bound <= count) or is_volatile(input):
            return input
        return Limit(Sort(input, own_keys) if own_keys else input, Literal(count, INT8))

    def cut_branch(branch: Plan) -> Plan:
        own = dict(zip(source.output, map(Ref, branch.output), strict=True))
        return cut(branch, tuple(substitute(each, own) for each in keys))

    match source:
        case Union() if not is_many_scans(source):
            return source.map_parts(Plan, cut_branch)
        case Join(left=left) if _keeps_left(source) and all(
            free_columns(each) <= output_set(left) for each in keys
        ):
            limited = cut(left, keys)
            return source if limited is left else replace(source, left=limited)
        case _:
            return source
