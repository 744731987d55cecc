"""Takes the calls of users' functions out of the operators that work on whole batches.

Such a function runs statements in the session, so only the statement's own thread may call it,
and for one row after another. A `ProjectSet` does that. It gets the whole expression around a
call, so that whatever guards the call still does.

So does a `set_config` in a select list over a table, along with the items that read a setting. And
so does a built-in function with effects, which a batch would call for rows that no reader wants.
"""

from dataclasses import replace
from typing import cast

from ...values.errors import unsupported
from ...values.functions import builtin
from ..decorrelate.building import SharedPlans, numbered
from ..facts import Facts
from ..plan.build import filtered, selected
from ..plan.copy import renew
from ..plan.expressions import (
    AggregateCall,
    Bound,
    Call,
    Case,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    Literal,
    Or,
    Ref,
    Subquery,
    SubqueryKind,
    When,
    WindowCall,
    map_fixed_parts,
)
from ..plan.operators import (
    ONE_ROW,
    Aggregate,
    Binding,
    Filter,
    Join,
    JoinKind,
    Plan,
    Project,
    ProjectSet,
    SetCall,
    Sort,
    Window,
)
from ..plan.properties import (
    calls_routine,
    changes_settings,
    conjunction,
    conjuncts,
    free_columns,
    has_effects,
    has_subquery,
    is_builtin_call,
    is_effect,
    is_lateral,
    is_routine_call,
    is_sequence_call,
    is_volatile,
    map_children,
    node_kinds,
    output_set,
)
from .declare import rule


@rule(Plan, essential=True)
def isolate_routine_calls(plan: Plan, facts: Facts) -> Plan | None:
    """Compute the expressions that call users' functions a row at a time."""
    return cast(Plan, _visit(plan))


def _visit(node: Expr | Plan) -> Expr | Plan:
    if not (calls_routine(node) or changes_settings(node) or has_effects(node)):
        return node
    node = map_children(node, _visit)
    if not isinstance(node, Project | Filter | Sort | Window | Aggregate | Join):
        return node  # The other operators compute single values.
    node = node.map_parts(Expr, _with_fixed_parts)
    if any(each != ONE_ROW for each in node.inputs):
        node = node.map_parts(Expr, _once)
    elif not calls_routine(node):
        return node
    sets_each_row = isinstance(node, Project) and node.input != ONE_ROW
    sets_each_row = sets_each_row and any(map(changes_settings, node.expressions))
    if not (sets_each_row or any(map(_calls, node.expressions))):
        return node
    if isinstance(node, Join):
        return selected(_join(node), node.output)
    if isinstance(node, Filter):
        return selected(_filter(node.input, conjuncts(node.condition)), node.output)
    if isinstance(node, Project):
        return computed_in_turn(node)
    lifted = _Lifted()
    lighter = node.map_parts(Expr, lifted.take)
    if isinstance(lighter, Window):
        lighter = replace(lighter, reuses_sort=False)
    return selected(replace(lighter, input=lifted.over(node.input)), node.output)


def computed_in_turn(node: Project) -> Plan:
    """The items that call a function or use the session are computed for one row after another."""
    lifted = _Lifted()
    lighter = node.map_parts(Expr, lifted.take_in_turn)
    return replace(lighter, input=lifted.over(node.input))


def _calls(expression: Expr) -> bool:
    """A subquery's calls are its own plan's business, unless they have effects and a guard."""
    if is_routine_call(expression) or is_effect(expression):
        return True
    if isinstance(expression, Case | Coalesce | Or) and has_effects(expression):
        return True
    may_hold_one = calls_routine(expression) or has_effects(expression)
    return may_hold_one and any(map(_calls, expression.parts(Expr)))


def _uses_session(expression: Expr) -> bool:
    if is_builtin_call(expression, "set_config", "current_setting", "clock_timestamp", "timeofday"):
        return True
    return is_sequence_call(expression) or any(map(_uses_session, expression.parts(Expr)))


def _with_fixed_parts(call: Expr) -> Expr:
    def apart(part: Expr) -> Expr:
        if not _calls(part):
            return part
        if isinstance(call, AggregateCall) and (free_columns(part) or is_volatile(part)):
            raise unsupported("a direct argument that calls one of your functions for each group")
        return _as_subquery(part)

    return map_fixed_parts(call, apart)


def _once(expression: Expr) -> Expr:
    """A call that gives all rows the same value becomes a subquery, which runs once."""
    if not _calls(expression):
        return expression
    varies = free_columns(expression) or is_volatile(expression) or has_subquery(expression)
    if varies or Bound in node_kinds(expression) or not is_routine_call(expression):
        return expression.map_parts(Expr, _once)
    return _as_subquery(expression)


def _as_subquery(expression: Expr) -> Expr:
    lifted = _Lifted()
    value = lifted.take(expression)
    plan = Project(lifted.over(ONE_ROW), (Binding(Column.new("value", value.type), value),))
    return Subquery(SubqueryKind.SCALAR, plan, expression.type)


class _Lifted:
    def __init__(self) -> None:
        self._calls: list[SetCall] = []

    def take(self, expression: Expr) -> Expr:
        if not _calls(expression):
            return expression
        if isinstance(expression, AggregateCall | WindowCall):
            guard = expression.filter and self.take(expression.filter)
            if guard and any(map(_calls, replace(expression, filter=None).parts(Expr))):
                return self._guarded(replace(expression, filter=None), expression.filter, guard)
            return replace(expression, filter=guard).map_parts(Expr, self.take)
        return self._computed(expression)

    def take_in_turn(self, expression: Expr) -> Expr:
        """A function may change a sequence, a setting or the time for the expressions beside it."""
        return self._computed(expression) if _uses_session(expression) else self.take(expression)

    def _computed(self, expression: Expr) -> Expr:
        column = Column.new("value", expression.type)
        call = Call(builtin("$row_by_row"), (expression,), expression.type)
        self._calls.append(SetCall((column,), call))
        return Ref(column)

    def _guarded(self, call: AggregateCall | WindowCall, test: Expr | None, guard: Expr) -> Expr:
        """The arguments are computed only for the rows that pass the FILTER."""
        assert test is not None
        if is_volatile(test):
            raise unsupported("a volatile FILTER on an aggregate of one of your functions")

        def take(each: Expr) -> Expr:
            only_if = Case((When(test, each),), Literal(None, each.type), each.type)
            return self.take(only_if) if _calls(each) else each

        return replace(call.map_parts(Expr, take), filter=guard)

    def over(self, input: Plan) -> Plan:
        return ProjectSet(input, tuple(self._calls)) if self._calls else input


def _filter(input: Plan, conditions: list[Expr]) -> Plan:
    """The conditions before the first call stay where a scan can use them."""
    first = next((at for at, each in enumerate(conditions) if _calls(each)), len(conditions))
    lifted = _Lifted()
    rest = lifted.take(conjunction(conditions[first:]))
    return filtered(lifted.over(filtered(input, conditions[:first])), [rest])


def _join(join: Join) -> Plan:
    if join.kind is not JoinKind.INNER and is_lateral(join):
        return Join(join.kind, join.left, _filter(join.right, conjuncts(join.condition)))
    sides = {output_set(join.left): _Lifted(), output_set(join.right): _Lifted()}
    both = frozenset[Column]().union(*sides)

    def on_its_side(expression: Expr) -> Expr:
        for columns, lifted in sides.items() if not is_volatile(expression) else ():
            if free_columns(expression) & both <= columns:
                return lifted.take(expression)
        return expression

    conditions = [
        each.map_parts(Expr, on_its_side) if isinstance(each, Compare) else on_its_side(each)
        for each in conjuncts(join.condition)
    ]
    left, right = (sides[output_set(each)].over(each) for each in (join.left, join.right))
    rest = [each for each in conditions if _calls(each)]
    plain = Join(join.kind, left, right, conjunction(it for it in conditions if not _calls(it)))
    if rest and join.kind is not JoinKind.INNER:
        return _through_pairs(plain, rest)
    return _filter(plain, rest)


def _through_pairs(join: Join, conditions: list[Expr]) -> Plan:
    """An inner join finds the numbers of the matching rows. The inputs are joined to those."""
    shared = SharedPlans()
    (left, ours), (right, theirs) = numbered(join.left), numbered(join.right)
    left, right = shared.share(left, "left"), shared.share(right, "right")
    matching = _filter(Join(JoinKind.INNER, left, right, join.condition), conditions)
    pairs = renew(selected(matching, (ours, theirs)))
    to_left, to_right = (
        Compare(Comparison.EQ, Ref(a), Ref(b))
        for a, b in zip((ours, theirs), pairs.output, strict=True)
    )
    if join.kind in (JoinKind.SEMI, JoinKind.ANTI):
        return shared.around(Join(join.kind, left, pairs, to_left))
    return shared.around(
        Join(join.kind, Join(JoinKind.LEFT, left, pairs, to_left), right, to_right)
    )
