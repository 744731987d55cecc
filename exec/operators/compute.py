"""Filters and projections, and the columns that other operators have computed for them."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial, reduce

from ...native.registers import Flag
from ...planner.physical import keyed
from ...planner.plan.expressions import Column, Expr, Ref, SortKey
from ...planner.plan.operators import Binding, Plan
from ...planner.plan.properties import conjunction, conjuncts, free_columns, is_volatile, output_set
from ...planner.plan.tree import memoized
from ...values.compiled.decimals import Varying
from ...values.compiled.forms import Form, Value
from ...values.compiled.keys import cheap_to_key
from .expressions import Expressions
from .pipeline import Columns, Emitter, Step

_MOST_CUTS = 2


def fixed(value: Value) -> Callable[[], Value]:
    return lambda: value


@dataclass(frozen=True, eq=False)
class Compute(Step):
    bindings: Sequence[Binding]
    keeps_input: bool = False
    """Then a binding may also read those before it."""

    @staticmethod
    def renaming(columns: Sequence[Column], sources: Sequence[Column]) -> Compute:
        return Compute([*map(Binding, columns, map(Ref, sources))])

    @cached_property
    def sources(self) -> Mapping[Column, Column] | None:
        """Where each column comes from, if it only passes columns on."""
        found = {
            it.column: it.expression.column
            for it in self.bindings
            if isinstance(it.expression, Ref)
        }
        return found if len(found) == len({each.column for each in self.bindings}) else None

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        made = dict(row if self.keeps_input else {})
        expressions = Expressions(p, made if self.keeps_input else row)
        for each in self.bindings:
            expression, type = each.expression, each.column.type
            if not isinstance(expression, Ref) or expression.column not in row:
                made[each.column] = fixed(expressions.value(expression).relabelled(type))
            elif expression.type == type:
                made[each.column] = row[expression.column]
            else:
                made[each.column] = lambda load=row[expression.column], to=type: load().relabelled(
                    to
                )
        yield made


@dataclass(frozen=True, slots=True, eq=False)
class Keep(Step):
    """Cheap conditions are tested without a branch, which data in no order would mispredict."""

    condition: Expr

    @staticmethod
    def of(condition: Expr, tested: frozenset[int] = frozenset()) -> Keep:
        """The same step each time, for the conjuncts other than those at these places."""
        known = _keeps(condition)
        if tested not in known:
            rest = (it for at, it in enumerate(conjuncts(condition)) if at not in tested)
            known[tested] = Keep(conjunction(rest))
        return known[tested]

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        expressions, cuts = Expressions(p, row), 0
        waiting: list[Expr] = conjuncts(self.condition)
        with ExitStack() as branches:
            while waiting:
                if not expressions.is_cheap(waiting[0]):
                    branches.enter_context(p.code.when(expressions.holds(waiting.pop(0))))
                    continue
                cuts, columns = cuts + 1, free_columns(waiting[0])
                together = [
                    each
                    for each in waiting
                    if (cuts >= _MOST_CUTS or free_columns(each) <= columns)
                    and expressions.is_cheap(each)
                ]
                waiting = [each for each in waiting if not any(each is it for it in together)]
                holds = reduce(Flag.__and__, map(expressions.holds, together))
                if not holds.is_always:
                    p.stages.cut(holds)
            yield row


@memoized
def _keeps(_: Expr) -> dict[frozenset[int], Keep]:
    return {}


@dataclass(frozen=True, slots=True)
class Conform(Step):
    """Gives the rows of several pipelines the same forms, for one operator to hold them."""

    columns: tuple[Column, ...]
    forms: tuple[Form, ...]

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        yield {
            it: partial(_conformed, form, row[it])
            for it, form in zip(self.columns, self.forms, strict=True)
        }


def _conformed(form: Form, load: Callable[[], Value]) -> Value:
    return form.exactly(form.conform(load()))


@dataclass(frozen=True, slots=True, eq=False)
class SortColumn:
    column: Column
    descending: bool = False
    nulls_first: bool = False


class Inputs(Step):
    """What an operator needs of each row, as columns. As a step, it adds those that are keys."""

    def __init__(self, available: Iterable[Column]) -> None:
        self.needed: dict[Column, None] = {}
        self._available = frozenset(available)
        self._computed: dict[Expr, Column] = {}
        self._bindings: list[Binding] = []
        self._keys: dict[Column, Column] = {}
        self.compute = Compute(self._bindings, keeps_input=True)

    @staticmethod
    def of(input: Plan) -> Inputs:
        return Inputs(output_set(input))

    def column(self, expression: Expr) -> Column:
        if isinstance(expression, Ref) and expression.column in self._available:
            column = expression.column
        elif (column := self._computed.get(expression)) is None:
            column = Column.new("", expression.type)
            self._bindings.append(Binding(column, expression))
            if not is_volatile(expression):
                self._computed[expression] = column
        self.needed[column] = None
        return column

    def key(self, column: Column, *, ordered: bool = False) -> Column:
        """A column that is equal, or also ordered, as this one is."""
        source = keyed(Ref(column), ordered=ordered)
        if not isinstance(source, Ref):
            column = self.column(source)
        return self._keys.setdefault(column, column.renewed())

    def sort_key(self, key: SortKey) -> SortColumn:
        column = self.key(self.column(key.expression), ordered=True)
        return SortColumn(column, key.descending, key.nulls_first)

    @contextmanager
    def emit(self, p: Emitter, row: Columns) -> Generator[Columns]:
        keys = {
            key: fixed(cheap_to_key(value))
            if isinstance((value := row[it]()).data, Varying)
            else row[it]
            for it, key in self._keys.items()
        }
        yield {**row, **keys}
