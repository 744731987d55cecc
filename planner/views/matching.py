"""Matches an aggregate with the groups that a view keeps, and rewrites it to read those."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, cast

from ...catalog.objects import Table
from ...values.functions import builtin
from ...values.types import INT8, NUMERIC
from ..explain.expressions import show
from ..facts import Facts
from ..facts.canonical import canonical
from ..facts.equality import ignores_form
from ..plan.build import filtered
from ..plan.expressions import (
    AggregateCall,
    Call,
    Case,
    Cast,
    Column,
    Compare,
    Comparison,
    Expr,
    IsNull,
    Literal,
    Not,
    Ref,
)
from ..plan.operators import Aggregate, Filter, Join, JoinKind, Plan, Project
from ..plan.properties import (
    conjunction,
    conjuncts,
    free_columns,
    has_subquery,
    ignores_duplicates,
    is_lateral,
    substitute,
)
from ..plan.tree import bottom_up
from ..rules.build import definitions, restored
from ..rules.fold_constants import fold_constants
from .definition import Layer, scan_of, scans_of
from .grains import at_grain
from .states import (
    EXTREMES,
    Regrouping,
    combines,
    from_parts,
    is_exact_sum,
    is_plain,
    row_count,
)

_MOST_PAIRINGS = 24
"""Of a view's scans with a query's, which are several only where a table is read twice."""


class MismatchError(Exception):
    """Its text says why a view cannot answer."""


class OuterJoin(NamedTuple):
    """The nullable side of a left join. Filters and inner joins can be moved above it."""

    table: Plan
    conditions: tuple[Expr, ...]


@dataclass(frozen=True, slots=True)
class AggregateBlock:
    """An aggregate over the product of some inputs, left-joined to some tables, and then filtered.

    Its expressions read only the columns of those.
    """

    node: Aggregate
    inputs: tuple[Plan, ...]
    outer: tuple[OuterJoin, ...]
    conditions: tuple[Expr, ...]

    @staticmethod
    def of(node: Aggregate, facts: Facts) -> AggregateBlock:
        inputs: list[Plan] = []
        outer: list[OuterJoin] = []
        conditions: list[Expr] = []
        values: dict[Column, Expr] = {}

        def fold(each: Expr) -> Expr:
            is_foldable = isinstance(each, fold_constants.targets)
            return cast("Expr | None", is_foldable and fold_constants.apply(each, facts)) or each

        def inlined(each: Expr) -> Expr:
            return bottom_up(substitute(each, values), Expr, fold)

        def gather(plan: Plan) -> None:
            match plan:
                case Project(input):
                    gather(input)
                    values.update({it: inlined(to) for it, to in definitions(plan).items()})
                case Filter(input, condition):
                    gather(input)
                    conditions.extend(conjuncts(inlined(condition)))
                case Join(JoinKind.INNER, left, right, condition) if not is_lateral(plan):
                    gather(left)
                    gather(right)
                    conditions.extend(conjuncts(inlined(condition)))
                case Join(JoinKind.RIGHT, left, right, condition) if _filtered_table(left):
                    gather(Join(JoinKind.LEFT, right, left, condition))
                case Join(JoinKind.LEFT, left, right, condition) if found := _filtered_table(right):
                    gather(left)
                    on = conjunction([*found.conditions, condition])
                    outer.append(OuterJoin(found.table, tuple(conjuncts(inlined(on)))))
                case _:
                    inputs.append(plan)

        gather(node.input)
        return AggregateBlock(
            node.map_parts(Expr, inlined), tuple(inputs), tuple(outer), tuple(conditions)
        )

    @property
    def outer_tables(self) -> list[Plan]:
        return [each.table for each in self.outer]


def _filtered_table(plan: Plan) -> OuterJoin | None:
    conditions: list[Expr] = []
    while isinstance(plan, Filter) or (isinstance(plan, Project) and not definitions(plan)):
        conditions += [plan.condition] if isinstance(plan, Filter) else []
        plan = plan.input
    return OuterJoin(plan, tuple(conditions)) if scans_of(plan) else None


def answer(query: AggregateBlock, layer: Layer, alias: str, facts: Facts) -> Plan:
    """The query's aggregate, from the table of a layer that keeps groups."""
    assert layer.states is not None
    view = AggregateBlock.of(layer.states.node, facts)
    if not all(map(scans_of, view.inputs)) or has_subquery(layer.plan):
        raise MismatchError("it has more than inner and left joins of tables below its groups")
    scans = (it for each in (*view.inputs, *view.outer_tables) for it in scans_of(each))
    if any(facts.catalog.policies(cast(Table, it.relation), None) is not None for it in scans):
        raise MismatchError("row security applies")
    mismatch = MismatchError("its tables are not among those that the query joins in the same way")
    pairings = (
        (*inner, *outer)
        for inner in islice(_pairings(view.inputs, query.inputs), _MOST_PAIRINGS)
        for outer in _pairings(view.outer_tables, query.outer_tables)
    )
    for pairing in islice(pairings, _MOST_PAIRINGS):
        try:
            return _Match(query, view, layer, pairing, facts).plan(alias)
        except MismatchError as error:
            mismatch = error
    raise mismatch


def _pairings(tables: Sequence[Plan], inputs: Sequence[Plan]) -> Iterator[tuple[Plan, ...]]:
    """Each way to give every one of `tables` an input of its own that reads the same."""
    if not tables:
        yield ()
        return
    wanted = [each.relation.oid for each in scans_of(tables[0])]
    for each in inputs:
        if [it.relation.oid for it in scans_of(each)] == wanted:
            others = [it for it in inputs if it is not each]
            yield from ((each, *rest) for rest in _pairings(tables[1:], others))


def _origins(table: Plan) -> Iterator[tuple[Column, tuple[int, ...]]]:
    """Each column, with the id that it has in each of the scans."""
    ids = zip(*(each.attribute_ids for each in scans_of(table)), strict=True)
    return zip(table.output, ids, strict=True)


class _Match:
    def __init__(
        self,
        query: AggregateBlock,
        view: AggregateBlock,
        layer: Layer,
        pairing: Sequence[Plan],
        facts: Facts,
    ) -> None:
        assert layer.states is not None
        self._query, self._facts = query, facts
        paired = set(map(id, pairing))
        self._others = [each for each in query.inputs if id(each) not in paired]
        self._other_outer = [each for each in query.outer if id(each.table) not in paired]
        self._replaced = frozenset(column for each in pairing for column in each.output)
        names: dict[Column, Expr] = {}
        for ours, theirs in zip((*view.inputs, *view.outer_tables), pairing, strict=True):
            by_ids = {ids: Ref(column) for column, ids in _origins(theirs)}
            names.update({column: by_ids[ids] for column, ids in _origins(ours) if ids in by_ids})
        self._conditions = [substitute(each, names) for each in view.conditions]
        asked = {id(each.table): set(map(canonical, each.conditions)) for each in query.outer}
        for join, theirs in zip(view.outer, pairing[len(view.inputs) :], strict=True):
            if {canonical(substitute(it, names)) for it in join.conditions} != asked[id(theirs)]:
                raise MismatchError("its left join has another condition")

        columns = tuple(each.renewed() for each in view.node.output)
        self._scan = scan_of(layer.table, columns)
        stored = dict(zip(view.node.output, map(Ref, columns), strict=True))
        self._keys = [
            (substitute(it.expression, names), stored[it.column]) for it in view.node.keys
        ]
        self._by_form = {canonical(key): column for key, column in self._keys}
        for each in self._conditions:
            if isinstance(each, Compare) and each.operator is Comparison.EQ:
                for a, b in ((each.left, each.right), (each.right, each.left)):
                    if a.type == b.type and is_plain(a.type) and canonical(a) in self._by_form:
                        self._by_form.setdefault(canonical(b), self._by_form[canonical(a)])
        self._states = {
            canonical(substitute(each.expression, names)): stored[each.column]
            for each in view.node.calls
            if each.column in layer.states.asked
        }
        self._regrouping = Regrouping()
        self._is_regrouped = True

    def plan(self, alias: str) -> Plan:
        query, node = self._query, self._query.node
        asked = set(map(canonical, query.conditions))
        if lacking := [each for each in self._conditions if canonical(each) not in asked]:
            raise MismatchError(f"it holds only the rows with {show(lacking[0])}")
        met = set(map(canonical, self._conditions))
        rest = [self._value(each) for each in query.conditions if canonical(each) not in met]
        keys = tuple(replace(it, expression=self._key(it.expression)) for it in node.keys)
        is_finest = {column for _, column in self._keys} <= {each.expression for each in keys}
        self._is_regrouped = not (is_finest and keys and node.grouping_sets is None) or bool(
            self._others or self._other_outer
        )
        results = {
            each.column: from_parts(cast(AggregateCall, each.expression), self._aggregate)
            for each in node.calls
        }
        if not self._keys:
            # Its one row is there even for no rows, which must make no group and match nothing.
            count = self._states[canonical(row_count())]
            rest.insert(0, Compare(Comparison.GT, count, Literal(0, INT8)))
        rows: Plan = replace(self._scan, alias=alias)
        for each in self._others:
            rows = Join(JoinKind.INNER, rows, each)
        for table, conditions in self._other_outer:
            rows = Join(JoinKind.LEFT, rows, table, conjunction(map(self._value, conditions)))
        groups = replace(node, input=filtered(rows, rest), keys=keys, calls=self._regrouping.calls)
        return restored(groups, node.output, results)

    def _key(self, wanted: Expr) -> Expr:
        return self._by_form.get(canonical(wanted)) or self._value(wanted)

    def _value(self, wanted: Expr) -> Expr:
        """`wanted` from the view's keys and the other inputs."""
        value = self._from_keys(wanted)
        loose = {column.column for _, column in self._keys if not is_plain(column.type)}
        if not (loose.isdisjoint(free_columns(value)) or ignores_form(value)):
            raise MismatchError(f"{show(wanted)} may tell equal keys apart")
        return value

    def _from_keys(self, wanted: Expr) -> Expr:
        if self._replaced.isdisjoint(free_columns(wanted)):
            return wanted
        if found := self._by_form.get(canonical(wanted)):
            return found
        for key, column in self._keys:
            if found := at_grain(wanted, key, column, self._facts.environment):
                return found
        if isinstance(wanted, Ref) or has_subquery(wanted):
            raise MismatchError(f"its keys do not determine {show(wanted)}")
        return wanted.map_parts(Expr, self._from_keys)

    def _aggregate(self, call: AggregateCall) -> Expr:
        if state := self._states.get(canonical(call)):
            return self._combined(call, state, None)
        if state := self._states.get(canonical(_without_case(call))):
            return self._combined(call, state, None)
        plain = _without_case(call)
        if plain.filter and (state := self._states.get(canonical(replace(plain, filter=None)))):
            return self._combined(call, state, self._value(plain.filter))
        try:
            return self._of_keys(call)
        except MismatchError:
            raise MismatchError(f"it does not have {show(call)}") from None

    def _combined(self, call: AggregateCall, state: Expr, filter: Expr | None) -> Expr:
        if combines(call):
            return self._regrouping.combined(call, state, filter)
        if self._is_regrouped or filter:
            raise MismatchError(f"{show(call)} cannot be put together from parts")
        return self._regrouping.result(AggregateCall(builtin("any_value"), (state,), call.type))

    def _of_keys(self, call: AggregateCall) -> Expr:
        """An aggregate of what the keys determine, in which each group counts for all its rows."""
        arguments = tuple(map(self._value, call.arguments))
        filter = call.filter and self._value(call.filter)
        count = self._states[canonical(row_count())]
        if call.order:
            raise MismatchError
        if ignores_duplicates(call) and call.function.name in (*EXTREMES, "count", "sum"):
            return self._regrouping.result(replace(call, arguments=arguments, filter=filter))
        if call.function.name == "count":
            tests = [*([filter] if filter else []), *(Not(IsNull(it)) for it in arguments)]
            return self._combined(call, count, conjunction(tests) if tests else None)
        if is_exact_sum(call):
            factors = Cast(arguments[0], NUMERIC), Cast(count, NUMERIC)
            product = Call(builtin("*", NUMERIC, NUMERIC), factors, NUMERIC)
            return self._combined(call, product, filter)
        raise MismatchError


def _without_case(call: AggregateCall) -> AggregateCall:
    """`sum(case when c then x end)` as `sum(x) filter (where c)`, for those that skip NULLs."""
    match call.arguments:
        case (Case((arm,), Literal(None)),) if combines(call):
            filter = conjunction([*([call.filter] if call.filter else []), arm.condition])
            return replace(call, arguments=(arm.result,), filter=filter)
        case _:
            return call
