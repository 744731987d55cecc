"""Makes a plan return the ids of the rows that it locks, after its own columns."""

from dataclasses import dataclass, replace

from ...catalog.objects import Table
from ...planner.plan import operators as plans
from ...planner.plan.expressions import Column
from ...planner.plan.operators import Binding, Plan
from ...planner.plan.tree import Node, descendants


@dataclass(frozen=True, slots=True)
class LockedIds:
    table: Table
    column: Column | None
    """None if the result's rows cannot be traced to the locked ones."""
    skippable: bool = False
    """To leave out a locked row is only to leave out the result's rows that have its id."""


def with_locked_ids(plan: Plan) -> tuple[Plan, list[LockedIds]]:
    """The new plan, and an entry for each of its `LockRows`."""
    carrying, traced = _carry(plan, is_top=True)
    columns = [each.column for each in traced if each.column]
    untraced = [
        LockedIds(each.table, None)
        for each in descendants(plan, Node)
        if isinstance(each, plans.LockRows) and each.row_id.column not in columns
    ]
    bindings = tuple(map(Binding.passing, (*plan.output, *columns)))
    return plans.Project(carrying, bindings), traced + untraced


def _carry(plan: Plan, *, is_top: bool = False) -> tuple[Plan, list[LockedIds]]:
    match plan:
        case plans.Project():
            input, locks = _carry(plan.input, is_top=is_top)
            ids = (each.column for each in locks if each.column and each.column not in plan.output)
            return plans.Project(input, (*plan.bindings, *map(Binding.passing, ids))), locks
        case plans.LockRows():
            input, locks = _carry(plan.input)
            own = LockedIds(plan.table, plan.row_id.column, skippable=True)
            return replace(plan, input=input), [*locks, own]
        case plans.Filter() | plans.With():
            input, locks = _carry(plan.input, is_top=is_top and isinstance(plan, plans.With))
            return replace(plan, input=input), locks
        case plans.Limit() if not is_top:
            return plan, []
        case plans.Limit() | plans.Sort() | plans.ProjectSet():
            input, locks = _carry(plan.input)
            return replace(plan, input=input), _unskippable(locks)
        case plans.Join(kind=plans.JoinKind.INNER):
            (left, ours), (right, theirs) = _carry(plan.left), _carry(plan.right)
            return replace(plan, left=left, right=right), _unskippable(ours + theirs)
        case _:
            return plan, []


def _unskippable(locks: list[LockedIds]) -> list[LockedIds]:
    return [replace(each, skippable=False) for each in locks]
