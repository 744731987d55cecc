"""Joins a lateral item of FROM to the tables that it reads, before the others join them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

from ..facts import Facts
from ..joins.estimates import Estimator
from ..plan.build import filtered, selected
from ..plan.expressions import TRUE, Expr
from ..plan.operators import Join, JoinKind, Plan
from ..plan.properties import conjuncts, free_columns, is_lateral, is_volatile, output_set
from .declare import rule

Places = frozenset[int]

_MOST_GROWTH = 4
"""A join stays below the lateral item unless it is expected to multiply its input by more."""


@rule(Join)
def bind_laterals_first(node: Join, facts: Facts) -> Plan | None:
    """In `FROM a, b, unnest(b.ids) x WHERE a.id = x`, unnest `b` alone, and then join `a`.

    As it is written, the call runs for every pair of `a` and `b`. Its rows depend only on the
    tables that it reads, so any other table may join later. One that is joined to those may
    remove rows, and then stays.
    """
    if node.kind is not JoinKind.INNER or not is_lateral(node) or is_volatile(node):
        return None
    if (
        isinstance(right := node.right, Join)
        and right.kind in (JoinKind.INNER, JoinKind.LEFT)
        and free_columns(right.condition).isdisjoint(output_set(node.left))
    ):
        # This is `FROM a, b JOIN LATERAL`. Conditions on `a` and `b` can now get below the item.
        left = Join(JoinKind.INNER, node.left, right.left, TRUE)
        return filtered(replace(right, left=left), [node.condition])
    items = _From(node)
    lateral = frozenset([len(items.plans) - 1])
    own = items.needed_by(lateral)
    partners = Places().union(*(each for each in items.links if lateral <= each)) - own
    every = frozenset(range(len(items.plans)))
    if own == every:
        return None
    rows = Estimator(node, facts.catalog).rows

    def fewer(many: Places, few: Places) -> Places:
        growth = rows(items.joined(many - lateral)) / max(rows(items.joined(few - lateral)), 1)
        return few if growth > _MOST_GROWTH else many

    linked = items.linked_to(own, Places())
    first = linked if partners - linked else fewer(every, linked)
    first = fewer(first, items.linked_to(own, partners))
    if not (rest := every - first) or items.needed_by(rest) != rest:
        return None
    both = Join(JoinKind.INNER, items.product(rest), items.product(first), TRUE)
    return selected(filtered(both, items.conditions), node.output)


class _From:
    """The items that a chain of inner joins combines. Each is known by its place."""

    def __init__(self, join: Join) -> None:
        self.plans: list[Plan] = []
        self.conditions: list[Expr] = []
        self._add(join)
        self.links = [self.needed_by(self._read_by(each)) for each in self.conditions]
        """For each condition, the items that it needs."""

    def needed_by(self, places: Iterable[int]) -> Places:
        """These, and all that they read."""
        found = set(places)
        for at in reversed(range(len(self.plans))):
            if at in found:
                found |= self._read_by(self.plans[at])
        return frozenset(found)

    def linked_to(self, places: Places, barred: Places) -> Places:
        """These, and what joins or reads them before the last item, but not through `barred`."""
        last = len(self.plans) - 1
        links = [*self.links, *(self.needed_by([at]) for at in range(last))]
        links = [each for each in links if each.isdisjoint(barred | {last})]
        while more := [each for each in links if each & places and each - places]:
            places = places.union(*more)
        return places

    def product(self, places: Places) -> Plan:
        plans = (self.plans[at] for at in sorted(places))
        return reduce(lambda left, right: Join(JoinKind.INNER, left, right, TRUE), plans)

    def joined(self, places: Places) -> Plan:
        pairs = zip(self.conditions, self.links, strict=True)
        return filtered(self.product(places), [it for it, needs in pairs if needs <= places])

    def _add(self, plan: Plan) -> None:
        if isinstance(plan, Join) and plan.kind is JoinKind.INNER:
            self._add(plan.left)
            self.plans.append(plan.right)
            self.conditions += conjuncts(plan.condition)
        else:
            self.plans.append(plan)

    def _read_by(self, node: Expr | Plan) -> Places:
        columns = free_columns(node)
        return frozenset(at for at, each in enumerate(self.plans) if columns & output_set(each))
