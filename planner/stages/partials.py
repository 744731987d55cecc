"""Splits an aggregate into one over each task's rows, and one that combines their results."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ...values.functions import builtin
from ...values.types import ANY, FLOAT4, FLOAT8, FLOATS, INT4, INT8, INTERVAL, NUMERIC, Type
from ..plan.expressions import AggregateCall, Call, Cast, Column, Expr, Ref
from ..plan.operators import Aggregate, Binding, Plan, Project

_COMBINE_THEMSELVES = frozenset(
    ["min", "max", "any_value", "bool_and", "bool_or", "every", "bit_and", "bit_or", "bit_xor"]
)
_SPLITTABLE = _COMBINE_THEMSELVES | {"count", "sum", "avg"}


@dataclass(frozen=True, slots=True)
class Split:
    partial: Aggregate
    keys: tuple[Column, ...]
    """Those of its columns that the rest groups by."""
    finish: Callable[[Plan], Plan]
    """The rest, given the partial rows."""


def calls_of(node: Aggregate) -> list[AggregateCall]:
    return [each.expression for each in node.calls if isinstance(each.expression, AggregateCall)]


def is_splittable(node: Aggregate) -> bool:
    """With DISTINCT, equal arguments must also go to the same task."""
    return all(each.function.name in _SPLITTABLE and not each.order for each in calls_of(node))


def split(node: Aggregate) -> Split:
    """Each task gives a row for an empty grouping set even if it has no rows, so a count is never
    the sum of nothing."""
    parts = _Parts()
    results = [
        Binding(each.column, parts.result(call))
        for each, call in zip(node.calls, calls_of(node), strict=True)
    ]
    keys = tuple(replace(each, column=each.column.renewed()) for each in node.keys)
    final_keys = [Binding(a.column, Ref(b.column)) for a, b in zip(node.keys, keys, strict=True)]
    set_number = None
    if node.grouping_sets is not None:
        set_number = Column.new("set", INT4)
        final_keys.append(Binding(node.set_number or set_number.renewed(), Ref(set_number)))
    partial = Aggregate(node.input, keys, tuple(parts.partial), node.grouping_sets, set_number)

    def finish(rows: Plan) -> Plan:
        final = Aggregate(rows, tuple(final_keys), tuple(parts.final))
        computed = {each.column: each for each in results}
        bindings = tuple(computed.get(each) or Binding.passing(each) for each in node.output)
        return final if final.output == node.output else Project(final, bindings)

    grouped = (*(each.column for each in keys), *filter(None, [set_number]))
    return Split(partial, grouped, finish)


class _Parts:
    """The calls of the two aggregates. One that is wanted twice, as by `sum` and `avg`, is one."""

    def __init__(self) -> None:
        self.partial: list[Binding] = []
        self.final: list[Binding] = []
        self._known: dict[AggregateCall, Expr] = {}

    def result(self, call: AggregateCall) -> Expr:
        match call.function.name:
            case "count":
                return _as(self._combined(call), INT8)
            case "sum":
                return _as(self._total(call), call.type)
            case "avg":
                return self._average(call)
            case _:
                return self._combined(call)

    def _total(self, call: AggregateCall) -> Expr:
        [argument] = call.arguments
        if argument.type.is_a(FLOAT4):
            # One machine also adds in double precision, and rounds once.
            argument = Cast(argument, FLOAT8)
        total = builtin("sum", argument.type.plain)
        return self._combined(
            replace(call, function=total, arguments=(argument,), type=total.result)
        )

    def _average(self, call: AggregateCall) -> Expr:
        total = self._total(call)
        counted = replace(call, function=builtin("count", ANY), type=INT8)
        count = self._combined(counted)
        if total.type.is_a(*FLOATS):
            return Call(builtin("$average"), (total, _as(count, FLOAT8)), call.type)
        divisor = FLOAT8 if total.type.is_a(INTERVAL) else NUMERIC
        divide = builtin("/", total.type.plain, divisor)
        return Call(divide, (total, _as(count, divisor)), call.type)

    def _combined(self, call: AggregateCall) -> Expr:
        if call not in self._known:
            name = call.function.name
            partial = Column.new(f"partial_{name}", call.type)
            if name in _COMBINE_THEMSELVES:
                combining = AggregateCall(call.function, (Ref(partial),), call.type)
            else:
                total = builtin("sum", call.type.plain)
                combining = AggregateCall(total, (Ref(partial),), total.result)
            final = Column.new(name, combining.type)
            self.partial.append(Binding(partial, call))
            self.final.append(Binding(final, combining))
            self._known[call] = Ref(final)
        return self._known[call]


def _as(value: Expr, type: Type) -> Expr:
    return value if value.type.is_a(type) else Cast(value, type)
