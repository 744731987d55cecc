"""A tree of joins taken apart into its inputs and conditions, which can be joined in any order.

A set of inputs is a bit mask.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ..plan.expressions import TRUE, Column, Compare, Comparison, Expr, Ref
from ..plan.operators import Filter, Join, JoinKind, Plan, Project
from ..plan.properties import (
    can_fail,
    conjunction,
    conjuncts,
    free_columns,
    is_lateral,
    is_volatile,
)

MIRRORED = {
    JoinKind.INNER: JoinKind.INNER,
    JoinKind.FULL: JoinKind.FULL,
    JoinKind.LEFT: JoinKind.RIGHT,
    JoinKind.RIGHT: JoinKind.LEFT,
    JoinKind.SEMI: JoinKind.RIGHT_SEMI,
    JoinKind.RIGHT_SEMI: JoinKind.SEMI,
    JoinKind.ANTI: JoinKind.RIGHT_ANTI,
    JoinKind.RIGHT_ANTI: JoinKind.ANTI,
}


@dataclass(frozen=True, slots=True)
class Attachment:
    """How the right input of a left, semi or anti join is joined.

    Such a join commutes with every other in the graph, so it can apply to any set of inputs that
    has those which its condition reads.
    """

    kind: JoinKind
    condition: Expr
    required: int


@dataclass(frozen=True, slots=True)
class Input:
    plan: Plan
    attachment: Attachment | None = None


@dataclass(frozen=True, slots=True)
class Condition:
    """A join condition, which applies as soon as all of `inputs` are joined."""

    expression: Expr
    inputs: int
    is_link: bool = False
    """It reads all of them, so it is a reason to join them."""


@dataclass(slots=True)
class KeyClass:
    """Values of different inputs that must all be equal, so that any two can be a join's key."""

    operator: Comparison
    members: dict[int, Expr]
    """By the bit of their input."""

    @property
    def inputs(self) -> int:
        return sum(self.members)


@dataclass(slots=True)
class JoinGraph:
    inputs: list[Input] = field(default_factory=list[Input])
    classes: list[KeyClass] = field(default_factory=list[KeyClass])
    conditions: list[Condition] = field(default_factory=list[Condition])


def is_movable(plan: Plan) -> bool:
    """Whether `plan` is a join that can change places, or a filter or pruning above one."""
    match plan:
        case Join(kind, condition=condition):
            return kind is not JoinKind.FULL and not is_volatile(condition) and not is_lateral(plan)
        case Filter(input, condition):
            return not is_volatile(condition) and is_movable(input)
        case Project(input, bindings):
            return all(each.expression == Ref(each.column) for each in bindings) and is_movable(
                input
            )
        case _:
            return False


def join_graph(plan: Plan, prepare: Callable[[Plan], Plan]) -> JoinGraph:
    """The graph of a movable `plan`, with `prepare` applied to each input."""
    builder = _Builder(prepare)
    builder.add(plan)
    return builder.graph


class _Builder:
    def __init__(self, prepare: Callable[[Plan], Plan]) -> None:
        self.graph = JoinGraph()
        self._prepare = prepare
        self._owners: dict[Column, int] = {}

    def add(self, plan: Plan) -> int:
        """Add the inputs under `plan`, and return them."""
        match plan:
            case _ if not is_movable(plan):
                return self._add_input(plan, None)
            case Join(JoinKind.RIGHT | JoinKind.RIGHT_SEMI | JoinKind.RIGHT_ANTI):
                return self.add(Join(MIRRORED[plan.kind], plan.right, plan.left, plan.condition))
            case Join(JoinKind.INNER, left, right, condition):
                return self._add_conditions(condition, self.add(left) | self.add(right))
            case Join(kind, left, right, condition):
                preserved = self.add(left)
                attachment = Attachment(kind, condition, self._read_by(condition) & preserved)
                return preserved | self._add_input(right, attachment)
            case Filter(input, condition):
                return self._add_conditions(condition, self.add(input))
            case _:
                return self.add(plan.inputs[0])

    def _add_input(self, plan: Plan, attachment: Attachment | None) -> int:
        bit = 1 << len(self.graph.inputs)
        self.graph.inputs.append(Input(self._prepare(plan), attachment))
        self._owners.update(dict.fromkeys(plan.output, bit))
        return bit

    def _add_conditions(self, condition: Expr, below: int) -> int:
        for each in conjuncts(condition):
            read = self._read_by(each)
            if self._add_key(each):
                continue
            if read.bit_count() > 1:
                self.graph.conditions.append(Condition(each, read, is_link=True))
            elif not read or can_fail(each):
                # It was left above these joins, which may remove the rows that it fails for.
                self.graph.conditions.append(Condition(each, below))
            else:
                self._add_filter(each, read)
        return below

    def _add_filter(self, condition: Expr, bit: int) -> None:
        at = bit.bit_length() - 1
        input = self.graph.inputs[at]
        if input.attachment:
            self.graph.conditions.append(Condition(condition, bit))
        else:
            self.graph.inputs[at] = Input(_filtered(input.plan, condition))

    def _add_key(self, condition: Expr) -> bool:
        """Record an equality between two inputs, if that is what `condition` is."""
        if not isinstance(condition, Compare):
            return False
        left, right = self._read_by(condition.left), self._read_by(condition.right)
        is_equality = condition.operator in (Comparison.EQ, Comparison.NOT_DISTINCT)
        if not is_equality or left == right or (left.bit_count(), right.bit_count()) != (1, 1):
            return False
        merged = KeyClass(condition.operator, {left: condition.left, right: condition.right})
        apart: list[KeyClass] = []
        for other in self.graph.classes:
            if _can_merge(other, merged):
                merged.members = other.members | merged.members
            else:
                apart.append(other)
        self.graph.classes = [*apart, merged]
        return True

    def _read_by(self, expression: Expr) -> int:
        return _union(self._owners.get(column, 0) for column in free_columns(expression))


def _can_merge(a: KeyClass, b: KeyClass) -> bool:
    """They share a member, and together have at most one for each input."""
    shared = a.members.keys() & b.members.keys()
    return (
        bool(shared)
        and a.operator is b.operator
        and all(a.members[bit] == b.members[bit] for bit in shared)
    )


def _filtered(plan: Plan, condition: Expr) -> Plan:
    input, earlier = (plan.input, plan.condition) if isinstance(plan, Filter) else (plan, TRUE)
    return Filter(input, conjunction([earlier, condition]))


def _union(masks: Iterable[int]) -> int:
    union = 0
    for mask in masks:
        union |= mask
    return union
