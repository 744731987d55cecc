"""The state that is kept for each group of an aggregate, and how changes merge into it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from ...values.collations import COLLATED, bare
from ...values.functions import builtin
from ...values.types import ANY, BOOL, BPCHAR, INT4, INT8, INTEGERS, NUMERIC, TEXT, Type
from ..facts.canonical import canonical
from ..facts.equality import has_one_form
from ..plan.expressions import (
    FALSE,
    AggregateCall,
    And,
    Call,
    Case,
    Cast,
    Coalesce,
    Column,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Not,
    Or,
    Ref,
    When,
)
from ..plan.operators import Aggregate, Binding, Filter, Plan, Project
from ..plan.properties import disjunction
from ..rules.build import restored

EXTREMES = ("min", "max", "bool_and", "bool_or", "every")
_ZERO = Literal(0, INT8)


def is_plain(type: Type) -> bool:
    """Whether equal values of the type, with its modifier, are identical."""
    return has_one_form(type) or (type.is_a(NUMERIC, BPCHAR) and type.modifier >= 0)


def cast(value: Expr, type: Type) -> Expr:
    return value if value.type == type else Cast(value, type)


def aggregate_call(name: str, argument: Expr, filter: Expr | None = None) -> AggregateCall:
    function = builtin(name, ANY if name == "count" else bare(argument.type).plain)
    is_collated = name in EXTREMES and argument.type.is_a(COLLATED)
    result = argument.type if is_collated else function.result
    return AggregateCall(function, (argument,), result, filter=filter)


def row_count(filter: Expr | None = None) -> AggregateCall:
    return AggregateCall(builtin("count"), (), INT8, filter=filter)


def is_exact_sum(call: AggregateCall) -> bool:
    """Whether it is a sum or an average that can be added up in parts, in any order."""
    is_sum = call.function.name in ("sum", "avg") and not call.distinct
    return is_sum and call.arguments[0].type.is_a(NUMERIC, *INTEGERS)


def combines(call: AggregateCall) -> bool:
    name = call.function.name
    return name in EXTREMES or is_exact_sum(call) or (name == "count" and not call.distinct)


def from_parts(call: AggregateCall, part: Callable[[AggregateCall], Expr]) -> Expr:
    """The value of `call`, where that of an average comes from a sum and a count."""
    if call.function.name != "avg" or not is_exact_sum(call):
        return part(call)
    parts = (part(aggregate_call(it, call.arguments[0], call.filter)) for it in ("sum", "count"))
    return Call(builtin("/", NUMERIC, NUMERIC), tuple(cast(it, NUMERIC) for it in parts), call.type)


class Regrouping:
    """Collects the calls of an aggregate over states."""

    def __init__(self) -> None:
        self._calls: dict[AggregateCall, Column] = {}

    @property
    def calls(self) -> tuple[Binding, ...]:
        return tuple(Binding(column, call) for call, column in self._calls.items())

    def result(self, call: AggregateCall) -> Expr:
        return Ref(self._calls.setdefault(call, Column.new(call.function.name, call.type)))

    def combined(self, call: AggregateCall, state: Expr, filter: Expr | None = None) -> Expr:
        """The value of `call`, which `combines`, from its values for finer groups."""
        name = call.function.name
        if name in EXTREMES:
            return self.result(AggregateCall(call.function, (state,), call.type, filter=filter))
        total = cast(self.result(aggregate_call("sum", state, filter)), call.type)
        return Coalesce((total, _ZERO), INT8) if name == "count" else total


def from_finest_groups(node: Aggregate) -> Plan | None:
    """Grouping sets as a regrouping of the groups of all keys, if the calls allow that."""
    if not all(combines(call) for _, call in _calls(node.calls)):
        return None
    parts, regrouping = Regrouping(), Regrouping()
    results = {
        column: from_parts(call, lambda part: regrouping.combined(part, parts.result(part)))
        for column, call in _calls(node.calls)
    }
    keys = tuple(replace(each, column=each.column.renewed()) for each in node.keys)
    coarse = (Binding(a.column, Ref(b.column)) for a, b in zip(node.keys, keys, strict=True))
    finest = Aggregate(node.input, keys, parts.calls)
    groups = replace(node, input=finest, keys=tuple(coarse), calls=regrouping.calls)
    return restored(groups, node.output, results)


def _bounds(value: Expr, filter: Expr | None = None) -> tuple[AggregateCall, AggregateCall]:
    return aggregate_call("min", value, filter), aggregate_call("max", value, filter)


def _scale(value: Expr) -> Expr:
    return Call(builtin("scale"), (value,), INT4)


def _scales(total: AggregateCall) -> tuple[AggregateCall, ...]:
    """A sum is shown at the greatest scale of its terms, so these tell when that may fall."""
    [term] = total.arguments
    return () if is_plain(term.type) else _bounds(_scale(term), total.filter)


def _spellings(key: Expr) -> tuple[AggregateCall, ...]:
    """These differ if a group has its key in several forms, such as 1.5 and 1.50."""
    return () if is_plain(key.type) else _bounds(Cast(key, TEXT, True))


@dataclass(frozen=True, slots=True)
class GroupStates:
    node: Aggregate
    """Gives a row of the states: the keys, the number of rows, and what the calls need."""
    results: tuple[Binding, ...]
    """The columns of the aggregate that it stands for, from those of `node`."""
    asked: frozenset[Column]
    """The states that are read. The others only serve merging."""

    @staticmethod
    def of(node: Aggregate) -> GroupStates:
        states: dict[str, Binding] = {}

        def state(call: AggregateCall) -> Expr:
            new = Binding(Column.new(call.function.name, call.type), call)
            return Ref(states.setdefault(canonical(call), new).column)

        state(row_count())
        results = [Binding.passing(each.column) for each in node.keys]
        for each in node.calls:
            assert isinstance(each.expression, AggregateCall)
            results.append(Binding(each.column, from_parts(each.expression, state)))
        for _, call in list(_calls(tuple(states.values()))):
            if is_exact_sum(call):
                state(aggregate_call("count", call.arguments[0], call.filter))
        asked = frozenset(each.column for each in states.values())
        for _, call in list(_calls(tuple(states.values()))):
            for bound in _scales(call) if is_exact_sum(call) else ():
                state(bound)
        for bound in (it for key in node.keys for it in _spellings(key.expression)):
            state(bound)
        return GroupStates(replace(node, calls=tuple(states.values())), tuple(results), asked)

    @property
    def merges(self) -> bool:
        return all(combines(call) for _, call in _calls(self.node.calls))

    def merged(self, rows: Plan) -> Plan:
        """The new states of some groups, each followed by whether it must be recomputed.

        `rows` has their old states and those of the added and of the removed rows, each followed
        by whether it is of removed rows.
        """
        return _Merge(self, rows).plan()


def _calls(bindings: tuple[Binding, ...]) -> Iterator[tuple[Column, AggregateCall]]:
    return (
        (it.column, it.expression) for it in bindings if isinstance(it.expression, AggregateCall)
    )


class _Merge:
    def __init__(self, states: GroupStates, rows: Plan) -> None:
        self._states, self._rows = states, rows
        self._is_removed = Ref(rows.output[-1])
        node = states.node
        pairs = zip(node.calls, rows.output[len(node.keys) : -1], strict=True)
        self._inputs = {canonical(state.expression): Ref(column) for state, column in pairs}
        self._regrouping = Regrouping()

    def plan(self) -> Plan:
        node = self._states.node
        keys = [Binding(it.renewed(), Ref(it)) for it in self._rows.output[: len(node.keys)]]
        values = [
            *(Ref(it.column) for it in keys),
            *(self._new(it) for _, it in _calls(node.calls)),
        ]
        doubts = [
            self._doubt(it) for column, it in _calls(node.calls) if column in self._states.asked
        ]
        for key in node.keys:
            if bounds := _spellings(key.expression):
                has_lost_rows = Not(IsNull(self._removed(row_count())))
                doubts.append(And((has_lost_rows, self._differ(*bounds))))
        values.append(Coalesce((disjunction(doubts), FALSE), BOOL))
        has_rows = Compare(Comparison.GT, self._new(row_count()), _ZERO)
        groups = Aggregate(self._rows, tuple(keys), self._regrouping.calls)
        bindings = tuple(Binding(Column.new("state", it.type), it) for it in values)
        return Project(Filter(groups, has_rows) if keys else groups, bindings)

    def _over(self, state: AggregateCall, filter: Expr) -> Expr:
        value = self._inputs[canonical(state)]
        if state.function.name in EXTREMES:
            call = AggregateCall(state.function, (value,), state.type, filter=filter)
        else:
            call = aggregate_call("sum", value, filter)
        return self._regrouping.result(call)

    def _held(self, state: AggregateCall) -> Expr:
        """Over the old and the added rows, of which the removed ones are some."""
        return self._over(state, Not(self._is_removed))

    def _removed(self, state: AggregateCall) -> Expr:
        return self._over(state, self._is_removed)

    def _new(self, state: AggregateCall) -> Expr:
        if state.function.name in EXTREMES:
            return self._held(state)
        held = self._held(state)
        removed = Coalesce((self._removed(state), Cast(_ZERO, NUMERIC)), NUMERIC)
        rest = cast(Call(builtin("-", NUMERIC, NUMERIC), (held, removed), NUMERIC), state.type)
        if state.function.name == "count":
            return rest
        return Case((When(self._has_terms(state), rest),), Literal(None, state.type), state.type)

    def _has_terms(self, total: AggregateCall) -> Expr:
        count = aggregate_call("count", total.arguments[0], total.filter)
        return Compare(Comparison.GT, self._new(count), _ZERO)

    def _differ(self, least: AggregateCall, greatest: AggregateCall) -> Expr:
        return Compare(Comparison.NE, self._held(least), self._held(greatest))

    def _is_lost(self, extreme: AggregateCall) -> Expr:
        return Compare(Comparison.EQ, self._held(extreme), self._removed(extreme))

    def _doubt(self, state: AggregateCall) -> Expr:
        if state.function.name in EXTREMES:
            return self._is_lost(state)
        if state.function.name == "count" or not state.arguments[0].type.is_a(NUMERIC):
            return FALSE
        # Nothing can be taken back out of NaN or an infinity, which have no scale.
        doubt = IsNull(_scale(self._held(state)))
        if scales := _scales(state):
            may_fall = Or((self._differ(*scales), Not(self._has_terms(state))))
            doubt = Or((doubt, And((self._is_lost(scales[1]), may_fall))))
        return And((Not(IsNull(self._removed(state))), doubt))
