"""GROUP BY: its keys and grouping sets, the `Aggregate`, and the expressions above that."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, product
from math import prod
from typing import TypeAlias

from ....catalog.objects import Table
from ....values.errors import SqlError, SqlState
from ....values.functions import builtin
from ....values.functions.declare import Kind
from ....values.types import INT4
from ...parse import syntax as s
from ...plan.expressions import (
    AggregateCall,
    Case,
    Column,
    Compare,
    Comparison,
    Expr,
    Literal,
    Ref,
    Subquery,
    When,
)
from ...plan.operators import Aggregate, Binding, Plan
from ...plan.properties import free_columns, is_volatile, substitute
from ..building import can_repeat, column_for, extended, only_if
from ..collating import equality_type, grouped_as
from ..collation import written_collation
from ..expressions.set_calls import set_call_depth
from ..names.namespaces import Namespace, TableNamespace
from ..names.scopes import SelectScope, WindowUse
from ..provenance import position_of, written_domains, written_form
from ..types.comparisons import check_groupable
from .select_list import GroupByScope
from .set_returning import with_set_calls

_MAX_SETS = 4096
_MAX_CUBE_ITEMS = 12

KeySet: TypeAlias = tuple[int, ...]


@dataclass(frozen=True, slots=True)
class GroupByClause:
    keys: tuple[Expr, ...]
    sets: tuple[KeySet, ...]
    """Each set's keys, by position. A plain GROUP BY has one set."""
    places: Mapping[int, int]
    """From a place in the select list to its key. Two like items are two keys."""


def group_by(node: s.Select, scope: GroupByScope) -> GroupByClause:
    reader = _KeyReader(scope)
    factors = [reader.sets(each) for each in node.group_by]
    if prod(map(len, factors)) > _MAX_SETS:
        message = f"too many grouping sets present (maximum {_MAX_SETS})"
        raise SqlError(SqlState.STATEMENT_TOO_COMPLEX, message, node.group_by[0].position)
    sets = [_union(each) for each in product(*factors)]
    kept = tuple(dict.fromkeys(sets) if node.group_distinct else sets)
    return GroupByClause(
        tuple(scope.items.values[each] for each in reader.places), kept, reader.places
    )


class _KeyReader:
    def __init__(self, scope: GroupByScope) -> None:
        self._scope = scope
        self.places: dict[int, int] = {}

    def sets(self, node: s.Expression | s.GroupingSet) -> list[KeySet]:
        if not isinstance(node, s.GroupingSet):
            return [self._keys(node)]
        if node.kind is s.GroupingKind.SETS:
            return [each for item in node.items for each in self.sets(item)]
        items = [self.sets(item)[0] for item in node.items]
        sizes = range(len(items), -1, -1)
        if node.kind is not s.GroupingKind.CUBE:
            return [_union(items[:size]) for size in sizes]
        if len(items) > _MAX_CUBE_ITEMS:
            message = f"CUBE is limited to {_MAX_CUBE_ITEMS} elements"
            raise SqlError(SqlState.TOO_MANY_COLUMNS, message, node.position)
        return [_union(each) for size in sizes for each in combinations(items, size)]

    def _keys(self, node: s.Expression) -> KeySet:
        if isinstance(node, s.Row) and not node.explicit:
            return _union([self._keys(each) for each in node.fields])
        place = self._scope.place(node)
        check_groupable(self._scope.items.values[place])
        return (self.places.setdefault(place, len(self.places)),)


def _union(sets: Iterable[KeySet]) -> KeySet:
    return tuple(sorted(set(chain.from_iterable(sets))))


class AggregatedQuery:
    def __init__(self, grouping: GroupByClause, select: SelectScope) -> None:
        self._grouping = grouping
        self._select = select
        self._forms: dict[Expr, list[int]] = {}
        for position, key in enumerate(grouping.keys):
            self._forms.setdefault(written_form(key), []).append(position)
        self._columns = [column_for(each) for each in grouping.keys]
        self._set_number = Column.new("set", INT4) if len(grouping.sets) > 1 else None
        self._dependents: dict[Column, Binding] = {}
        """The columns that a grouped primary key determines, and the calls that fetch them."""

    def items_above(self, values: Sequence[Expr]) -> list[Expr]:
        places = self._grouping.places
        return [
            Ref(self._columns[places[place]]) if place in places else self.above(each)
            for place, each in enumerate(values)
        ]

    def above(self, value: Expr) -> Expr:
        """`value` as it is computed from a group. Keys are matched as they were written."""
        if not (free_columns(value) or is_volatile(value) or set_call_depth(value)):
            return value  # ROLLUP over the item `1` leaves the `1` in `a + 1` alone.
        if key := self._key(value):
            return key
        if isinstance(value, Ref):
            return self._ungrouped(value.column, value) or value
        if isinstance(value, Subquery):
            value = replace(value, plan=substitute(value.plan, self._correlations(value)))
        return value.map_parts(Expr, self.above)

    def window_above(self, use: WindowUse) -> WindowUse:
        def window_key(value: Expr) -> Expr:
            return self._key(value) or self.above(value)

        return WindowUse(
            use.column,
            use.call.map_parts(Expr, self.above),
            tuple(map(window_key, use.partition)),
            tuple(key.map_parts(Expr, window_key) for key in use.order),
        )

    def plan(self, input: Plan) -> Plan:
        input, keys = with_set_calls(input, self._grouping.keys)
        calls: list[Binding] = []
        for column, call in self._select.aggregates.items():
            input, call = _sorting_by_arguments(input, self._with_direct_arguments(call))
            calls.append(Binding(column, call))
        aggregate = Aggregate(
            input,
            tuple(map(Binding, self._columns, keys)),
            (*calls, *self._dependents.values()),
            self._grouping.sets if self._set_number else None,
            self._set_number,
        )
        masks = [Binding(c, self._mask(each)) for c, each in self._select.groupings.items()]
        catalog = self._select.context.resolver.catalog
        types = [equality_type([each], catalog) for each in self._grouping.keys]
        return extended(grouped_as(aggregate, types), masks)

    def _position(self, value: Expr) -> int | None:
        """That of the key that is written alike, or else of one that differs only in domains."""
        keys, alike = self._grouping.keys, self._forms.get(written_form(value), [])
        exact = (at for at in alike if written_domains(keys[at]) == written_domains(value))
        return next(chain(exact, alike), None)

    def _key(self, value: Expr) -> Ref | None:
        position = self._position(value)
        if position is None and written_collation(value):
            position = self._position(replace(value))  # Without its COLLATE.
        if position is None:
            return None
        column = self._columns[position]
        is_declared_alike = column.type.domains == value.type.domains
        return Ref(column if is_declared_alike else replace(column, type=value.type))

    def _correlations(self, subquery: Subquery) -> dict[Column, Expr]:
        """Inside a subquery, only keys that are plain columns are recognised."""
        found: dict[Column, Expr] = {}
        for column in sorted(free_columns(subquery.plan), key=lambda each: each.id):
            if result := self._key(Ref(column)) or self._ungrouped(column, subquery):
                found[column] = result
        return found

    def _ungrouped(self, column: Column, user: Expr) -> Ref | None:
        """A column that is no key. None if it is not of this query's input."""
        owner = self._select.owner(column)
        if owner is None:
            return None
        if not self._has_primary_key(owner):
            name = f"{owner.name or 'unnamed_subquery'}.{owner.column_name(column)}"
            message = (
                f'subquery uses ungrouped column "{name}" from outer query'
                if isinstance(user, Subquery)
                else f'column "{name}" must appear in the GROUP BY clause '
                "or be used in an aggregate function"
            )
            raise SqlError(SqlState.GROUPING_ERROR, message, position_of(user))
        if column not in self._dependents:
            call = AggregateCall(builtin("any_value"), (Ref(column),), column.type)
            self._dependents[column] = Binding(column.renewed(), call)
        return Ref(self._dependents[column].column)

    def _has_primary_key(self, owner: Namespace) -> bool:
        """Whether every grouping set holds the whole primary key of `owner`."""
        if not (isinstance(owner, TableNamespace) and isinstance(owner.relation, Table)):
            return False
        sets = self._grouping.sets
        everywhere = [form for form, (at, *_) in self._forms.items() if all(at in s for s in sets)]
        grouped = {each.origin[1] for each in owner.fields if each.expression in everywhere}
        for key in owner.relation.keys:
            if key.primary and not key.deferrable and grouped >= set(key.columns):
                self._select.context.resolver.note_key(key)
                return True
        return False

    def _with_direct_arguments(self, call: AggregateCall) -> AggregateCall:
        if call.function.kind is not Kind.ORDERED_SET:
            return call
        return replace(call, arguments=tuple(map(self.above, call.arguments)))

    def _mask(self, arguments: tuple[Expr, ...]) -> Expr:
        """GROUPING(): a bit for each argument, set where the row's grouping set lacks it."""
        keys: list[int] = []
        for each in arguments:
            if (position := self._position(each)) is None:
                raise SqlError(
                    SqlState.GROUPING_ERROR,
                    "arguments to GROUPING must be grouping expressions "
                    "of the associated query level",
                    position_of(each),
                )
            keys.insert(0, position)
        *masks, last = (
            Literal(sum((key not in members) << bit for bit, key in enumerate(keys)), INT4)
            for members in self._grouping.sets
        )
        if self._set_number is None:
            return last
        arms = tuple(
            When(Compare(Comparison.EQ, Ref(self._set_number), Literal(number, INT4)), mask)
            for number, mask in enumerate(masks)
            if mask != last
        )
        return Case(arms, last, INT4) if arms else last


def _sorting_by_arguments(input: Plan, call: AggregateCall) -> tuple[Plan, AggregateCall]:
    """`array_agg(random() ORDER BY random())` sorts the very values that it collects."""
    keys = [written_form(key.expression) for key in call.order]
    once = {
        written_form(a): a for a in call.arguments if written_form(a) in keys and not can_repeat(a)
    }
    if not once or call.function.kind is Kind.ORDERED_SET:
        return input, call
    if call.filter:
        kept = Binding(column_for(call.filter), call.filter)
        input, call = extended(input, [kept]), replace(call, filter=Ref(kept.column))
        once = {form: only_if(Ref(kept.column), value) for form, value in once.items()}
    columns = {form: column_for(value) for form, value in once.items()}

    def shared(value: Expr) -> Expr:
        column = columns.get(written_form(value))
        return Ref(column) if column else value

    return extended(input, map(Binding, columns.values(), once.values())), call.map_parts(
        Expr, shared
    )
